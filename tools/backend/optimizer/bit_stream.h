/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Values go in least significant bit first. Strings of bytes start on a byte boundary. */
#ifndef XRELAY_OPTIMIZER_BIT_STREAM_H
#define XRELAY_OPTIMIZER_BIT_STREAM_H

#include <endian.h>
#include <string.h>

#include "optimizer.h"

struct bit_cursor {
	__u8 *next;
	/* The bits that do not fill a byte yet. */
	__u64 pending;
	unsigned int pending_count;
};

struct bit_writer {
	struct bit_cursor cursor;
	__u8 *buffer;
	size_t capacity;
	/* Negative if the stream stays in memory. */
	int fd;
	/* The errno of the first write that failed. */
	int error;
};

struct bit_reader {
	const __u8 *data;
	size_t size;
	/* In bits. */
	size_t position;
	/* Both stay set, and reading goes on, so that a caller can check once. */
	bool truncated;
	bool bad_padding;
};

/* For up to 56 bits, in room from bit_writer_reserve(). @value has no bits above them. */
static inline void bit_cursor_put(struct bit_cursor *cursor, __u64 value, unsigned int bits)
{
	__u64 pending = cursor->pending | value << cursor->pending_count;
	unsigned int count = cursor->pending_count + bits;
	__u64 word = htole64(pending);

	/* Storing a whole word every time is cheaper than a branch. */
	memcpy(cursor->next, &word, sizeof(word));
	cursor->next += count / 8;
	cursor->pending = pending >> (count & ~7U);
	cursor->pending_count = count % 8;
}

/* The buffer grows beyond @expected_size if it must. */
struct bit_writer bit_writer_to_memory(size_t expected_size);
struct bytes bit_writer_take(struct bit_writer *writer);
struct bit_writer bit_writer_to_file(int fd);
/* Returns 0 or an errno, and leaves the file open. */
int bit_writer_finish(struct bit_writer *writer);

void bit_writer_reserve(struct bit_writer *writer, size_t size);
void put_bits(struct bit_writer *writer, __u32 value, unsigned int bits);
void put_u64(struct bit_writer *writer, __u64 value);
void put_float(struct bit_writer *writer, float value);
void put_bytes(struct bit_writer *writer, const void *bytes, size_t size);

/* Past the end, these give zeros. */
__u32 get_bits(struct bit_reader *reader, unsigned int bits);
__u64 get_u64(struct bit_reader *reader);
float get_float(struct bit_reader *reader);
void get_bytes(struct bit_reader *reader, void *bytes, size_t size);
void get_padding(struct bit_reader *reader);

#endif /* XRELAY_OPTIMIZER_BIT_STREAM_H */
