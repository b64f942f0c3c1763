/* SPDX-License-Identifier: GPL-2.0 */
/* Promul: what needs no memory of a packet is done here, and the daemon does the rest. */
#ifndef XRELAY_BPF_ROOM_PROMUL_H
#define XRELAY_BPF_ROOM_PROMUL_H

#include "resize.h"
#include "room/room.h"

#define FOR_DAEMON PASS(PROMUL_PASSED)

static __always_inline bool promul_opens_or_closes(__u8 kind)
{
	return kind == PROMUL_CONNECT_REQUEST || kind == PROMUL_DISCONNECT ||
	       kind == PROMUL_SHUTDOWN_OK || kind == PROMUL_PEER_NOT_FOUND;
}

static __always_inline struct outcome promul_from_stranger(const struct frame *frame,
							   struct datagram *datagram, __u8 first)
{
	bool for_daemon = promul_opens_or_closes(PROMUL_KIND(first));

	if (!room_stranger_may(frame->rooms, datagram,
			       for_daemon ? STRANGER_PASSED : STRANGER_ANSWERED))
		return DROP(ROOM_STRANGER_LIMITED);
	if (for_daemon)
		return FOR_DAEMON;
	*(__u8 *)frame->payload = PROMUL_PEER_NOT_FOUND;
	room_answer(datagram, 1);
	return SEND(PROMUL_PEER_UNKNOWN);
}

/* False if the room has gone. A member never moves, but its link is followed. */
static __noinline bool promul_settle(struct room_member *member, const struct datagram *datagram)
{
	struct room_binding *binding = &member->bindings[ROOM_PLAYER];
	__u32 number = member->room;
	struct room *room = bpf_map_lookup_elem(&room_map, &number);
	struct room_seat *seat = room_seat(room_key(number, binding->seat));

	if (!room || room->protocol != ROOM_PROMUL ||
	    !room_same_flow(&binding->path, &datagram->path))
		return false;
	words_copy(&binding->path.link, &datagram->path.link, sizeof(binding->path.link));
	if (seat && room_same_flow(&seat->path, &datagram->path)) {
		words_copy(&seat->path.link, &datagram->path.link, sizeof(seat->path.link));
		seat->heard_ns = datagram->now_ns;
	}
	binding->settled_ns = datagram->now_ns;
	if (member->stage != PROMUL_UNPROVED)
		room->active_ns = datagram->now_ns;
	return true;
}

static __always_inline struct outcome promul_ping(const struct frame *frame,
						  struct datagram *datagram, __u8 number)
{
	const __u64 clock_offset = offsetof(struct promul_pong, clock);
	__u64 clock = frame->rooms->promul_clock_at_zero + datagram->now_ns / 100;

	*(__u8 *)frame->payload = PROMUL_FIRST(PROMUL_PONG, number);
	room_answer(datagram, sizeof(struct promul_pong));
	if (!resize_tail(frame->ctx, datagram->offset + datagram->length) ||
	    bpf_xdp_store_bytes(frame->ctx, datagram->offset + clock_offset, &clock, sizeof(clock)))
		return DROP(RESIZE_FAILED);
	return SEND(PROMUL_PING_ANSWERED);
}

static __always_inline struct outcome promul_probe(const struct frame *frame,
						   struct datagram *datagram, __u8 number)
{
	__u8 *packet = frame->payload;
	__u32 size_again;

	if (datagram->length < PROMUL_SMALLEST_MTU ||
	    (void *)packet + 1 + sizeof(__u32) > frame->end ||
	    load32(packet + 1) != datagram->length ||
	    bpf_xdp_load_bytes(frame->ctx, datagram->offset + datagram->length - sizeof(size_again),
			       &size_again, sizeof(size_again)) ||
	    size_again != datagram->length)
		return DROP(PROMUL_MALFORMED);
	if (datagram->length > (frame->rooms->promul_mtu ?: PROMUL_DEFAULT_MTU))
		return DROP(PROMUL_PROBE_TOO_LARGE);
	room_rewritten(datagram, packet[0], PROMUL_FIRST(PROMUL_MTU_OK, number));
	packet[0] = PROMUL_FIRST(PROMUL_MTU_OK, number);
	return SEND(PROMUL_PROBE_ANSWERED);
}

/* The host has one sequence for all its players, so each packet gets the target's next number. */
static __always_inline bool promul_renumber(struct promul_channeled *head,
					    struct datagram *datagram, __u32 from, __u32 to)
{
	struct room_order *sender = bpf_map_lookup_elem(&room_order_map, &from);
	struct room_order *target = bpf_map_lookup_elem(&room_order_map, &to);
	__u32 old = load16(&head->sequence), new;

	if (!sender || !target || !promul_order_admit(sender, old))
		return false;
	new = promul_order_next(target);
	store16(&head->sequence, new);
	room_rewritten(datagram, room_weight(old, 1), room_weight(new, 1));
	return true;
}

/* @at, a constant, is where the message begins. */
static __always_inline struct outcome promul_forward(const struct frame *frame,
						     struct datagram *datagram,
						     const struct room_member *member, __u32 at)
{
	const struct room_binding *binding = &member->bindings[ROOM_PLAYER];
	struct promul_message *message = frame->payload + at;
	__u32 kind = at > 1 ? PROMUL_CHANNELED : PROMUL_UNRELIABLE;
	__u8 *packet = frame->payload;
	struct outcome outcome;
	struct room_seat *seat;
	__u64 target, key, author;
	__u8 first;

	if (unlikely(datagram->length < at + sizeof(*message) ||
		     (void *)(message + 1) > frame->end))
		return DROP(PROMUL_MALFORMED);
	target = load64(&message->id);
	if (unlikely(message->type != PROMUL_DATA || member->stage != PROMUL_SEATED))
		return FOR_DAEMON;
	if (unlikely(target >> 32))
		return DROP(ROOM_NO_TARGET);
	key = room_key(member->room, target);
	seat = room_seat(key);
	/* It may be one that is still joining. */
	if (unlikely(!seat))
		return FOR_DAEMON;
	outcome = room_deliver(frame, datagram, seat, key);
	if (unlikely(outcome.action != ACTION_CONTINUE))
		return outcome;
	if (at > 1 && !promul_renumber(frame->payload, datagram, binding->order, seat->order))
		return DROP(PROMUL_STALE);
	first = PROMUL_FIRST(kind, seat->connection_number);
	author = binding->seat;
	room_rewritten(datagram, packet[0] + room_weight(target, at + 1),
		       first + room_weight(author, at + 1));
	packet[0] = first;
	store32(&message->id, author);
	return SEND(PROMUL_FORWARDED);
}

static __always_inline struct outcome promul_from_member(const struct frame *frame,
							 struct datagram *datagram,
							 struct room_member *member, __u32 first,
							 __u32 kind)
{
	const struct promul_channeled *head = frame->payload;
	__u8 number = member->connection_number;

	/* Clients put no number in their probes. */
	if (unlikely(PROMUL_NUMBER(first) != number) && kind != PROMUL_MTU_CHECK &&
	    !promul_opens_or_closes(kind))
		return DROP(PROMUL_WRONG_NUMBER);
	if (unlikely(!room_hear(member, &member->bindings[ROOM_PLAYER], frame->rooms, datagram)))
		return DROP(ROOM_SENDER_RATE);
	if (likely(kind == PROMUL_UNRELIABLE))
		return promul_forward(frame, datagram, member, 1);
	if (member->stage == PROMUL_UNPROVED)
		return FOR_DAEMON;
	if (kind == PROMUL_CHANNELED && (const void *)(head + 1) <= frame->end &&
	    head->channel == PROMUL_SEQUENCED)
		return first & PROMUL_FRAGMENT ?
			       DROP(PROMUL_MALFORMED) :
			       promul_forward(frame, datagram, member, sizeof(*head));
	if (kind == PROMUL_PING)
		return promul_ping(frame, datagram, number);
	if (kind == PROMUL_MTU_CHECK)
		return promul_probe(frame, datagram, number);
	return FOR_DAEMON;
}

/* @kind is that in @first, and in the shortcut a constant. */
static __always_inline struct outcome promul_packet(const struct frame *frame,
						    struct datagram *datagram, __u32 first,
						    __u32 kind)
{
	struct room_member *member;

	if (unlikely(kind != PROMUL_UNRELIABLE) &&
	    (!promul_header_size(first) || datagram->length < promul_header_size(first)))
		return DROP(PROMUL_MALFORMED);
	member = room_member(promul_member_key(&datagram->path, frame->rooms->address_seed));
	if (likely(member && member->protocol == ROOM_PROMUL &&
		   (room_is_settled(&member->bindings[ROOM_PLAYER], datagram) ||
		    (!frame->shortcut && promul_settle(member, datagram)))))
		return promul_from_member(frame, datagram, member, first, kind);
	return frame->shortcut ? LONG_WAY : promul_from_stranger(frame, datagram, first);
}

static __always_inline struct outcome promul_handle(const struct frame *frame,
						    struct datagram *datagram)
{
	const __u8 *packet = frame->payload;
	__u32 first;

	/* Answering pings for a daemon that is gone would keep clients waiting for ever. */
	if (unlikely(!room_within(frame->rooms->daemon_seen_ns, PROMUL_SILENCE_NS,
				  datagram->now_ns)))
		return DROP(PROMUL_NO_DAEMON);
	if (unlikely((const void *)(packet + 1) > frame->end ||
		     datagram->length - 1 >= PROMUL_MAX_DATAGRAM))
		return DROP(PROMUL_MALFORMED);
	first = packet[0];
	if (!frame->shortcut)
		return promul_packet(frame, datagram, first, PROMUL_KIND(first));
	if (likely(PROMUL_KIND(first) == PROMUL_UNRELIABLE))
		return promul_packet(frame, datagram, first, PROMUL_UNRELIABLE);
	if (PROMUL_KIND(first) == PROMUL_CHANNELED)
		return promul_packet(frame, datagram, first, PROMUL_CHANNELED);
	return LONG_WAY;
}

#endif /* XRELAY_BPF_ROOM_PROMUL_H */
