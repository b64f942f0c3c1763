/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A queue of byte strings, each with a word to say whose it is, in memory of a fixed size. */
#ifndef XRELAY_SDK_QUEUE_H
#define XRELAY_SDK_QUEUE_H

#include "sdk.h"

struct queue {
	__u8 *bytes;
	size_t size;
	/* Items lie from head to tail; once it has wrapped, from head to wrap and from 0 to tail. */
	size_t head;
	size_t tail;
	size_t wrap;
};

struct queue_item {
	__u64 owner;
	__u64 size;
	__u8 bytes[];
};

static inline size_t queue_room_for(size_t size)
{
	return sizeof(struct queue_item) + (size + 15) / 16 * 16;
}

static inline void queue_clear(struct queue *queue)
{
	queue->head = 0;
	queue->tail = 0;
	queue->wrap = 0;
}

/* Where to write it, or NULL if the queue is full. */
static inline __u8 *queue_push(struct queue *queue, __u64 owner, size_t size)
{
	size_t room = queue_room_for(size);
	struct queue_item *item;

	if (!queue->wrap && queue->tail + room > queue->size) {
		if (room > queue->head)
			return NULL;
		queue->wrap = queue->tail;
		queue->tail = 0;
	}
	if (queue->wrap && queue->tail + room > queue->head)
		return NULL;
	item = (void *)(queue->bytes + queue->tail);
	queue->tail += room;
	item->owner = owner;
	item->size = size;
	return item->bytes;
}

/* Returns how much of the oldest it copied, or 0 if there is none. */
static inline int queue_pop(struct queue *queue, __u64 *owner, __u8 *buffer, size_t capacity)
{
	const struct queue_item *item = (void *)(queue->bytes + queue->head);
	size_t size;

	if (!queue->wrap && queue->head == queue->tail)
		return 0;
	size = item->size < capacity ? item->size : capacity;
	*owner = item->owner;
	memcpy(buffer, item->bytes, size);
	queue->head += queue_room_for(item->size);
	if (queue->head == queue->wrap) {
		queue->head = 0;
		queue->wrap = 0;
	} else if (!queue->wrap && queue->head == queue->tail) {
		/* Starting over keeps to the few pages that are in the cache. */
		queue_clear(queue);
	}
	return size;
}

#endif /* XRELAY_SDK_QUEUE_H */
