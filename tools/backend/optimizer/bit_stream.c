// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <unistd.h>

#include "bit_stream.h"
#include "memory.h"

/* Small enough to be in the cache still when the kernel copies it. */
#define FILE_BUFFER_SIZE (256UL << 10)

struct bit_writer bit_writer_to_memory(size_t expected_size)
{
	__u8 *buffer = allocate_large(expected_size);

	return (struct bit_writer){
		.cursor.next = buffer, .buffer = buffer, .capacity = expected_size, .fd = -1
	};
}

struct bit_writer bit_writer_to_file(int fd)
{
	struct bit_writer writer = bit_writer_to_memory(FILE_BUFFER_SIZE);

	writer.fd = fd;
	return writer;
}

static size_t buffered(const struct bit_writer *writer)
{
	return writer->cursor.next - writer->buffer;
}

static void flush(struct bit_writer *writer)
{
	const __u8 *next = writer->buffer;

	while (next < writer->cursor.next && !writer->error) {
		ssize_t written = write(writer->fd, next, writer->cursor.next - next);

		if (written >= 0)
			next += written;
		else if (errno != EINTR)
			writer->error = errno;
	}
	writer->cursor.next = writer->buffer;
}

void bit_writer_reserve(struct bit_writer *writer, size_t size)
{
	size_t used;

	/* bit_cursor_put() stores beyond what it writes. */
	size += sizeof(__u64);
	if (buffered(writer) + size > writer->capacity && writer->fd >= 0)
		flush(writer);
	used = buffered(writer);
	if (used + size <= writer->capacity)
		return;
	writer->capacity = 2 * (used + size);
	writer->buffer = allocated(realloc(writer->buffer, writer->capacity));
	writer->cursor.next = writer->buffer + used;
}

void put_bits(struct bit_writer *writer, __u32 value, unsigned int bits)
{
	bit_writer_reserve(writer, sizeof(value));
	bit_cursor_put(&writer->cursor, value, bits);
}

static void put_padding(struct bit_writer *writer)
{
	put_bits(writer, 0, -writer->cursor.pending_count % 8);
}

void put_u64(struct bit_writer *writer, __u64 value)
{
	put_bits(writer, value, 32);
	put_bits(writer, value >> 32, 32);
}

void put_float(struct bit_writer *writer, float value)
{
	__u32 bits;

	memcpy(&bits, &value, sizeof(bits));
	put_bits(writer, bits, 32);
}

void put_bytes(struct bit_writer *writer, const void *bytes, size_t size)
{
	/* An empty string is not even aligned. */
	if (!size)
		return;
	put_padding(writer);
	bit_writer_reserve(writer, size);
	writer->cursor.next = mempcpy(writer->cursor.next, bytes, size);
}

struct bytes bit_writer_take(struct bit_writer *writer)
{
	size_t size;

	put_padding(writer);
	size = buffered(writer);
	return (struct bytes){ allocated(realloc(writer->buffer, size ?: 1)), size };
}

int bit_writer_finish(struct bit_writer *writer)
{
	put_padding(writer);
	flush(writer);
	free(writer->buffer);
	return writer->error;
}

static bool have_bits(struct bit_reader *reader, size_t bits)
{
	reader->truncated |= (reader->position + bits + 7) / 8 > reader->size;
	return !reader->truncated;
}

__u32 get_bits(struct bit_reader *reader, unsigned int bits)
{
	__u32 value = 0;

	if (!have_bits(reader, bits))
		return 0;
	for (unsigned int i = 0; i < bits; i++, reader->position++)
		value |= (reader->data[reader->position / 8] >> reader->position % 8 & 1U) << i;
	return value;
}

void get_padding(struct bit_reader *reader)
{
	if (get_bits(reader, -reader->position % 8))
		reader->bad_padding = true;
}

__u64 get_u64(struct bit_reader *reader)
{
	__u64 low = get_bits(reader, 32);

	return low | (__u64)get_bits(reader, 32) << 32;
}

float get_float(struct bit_reader *reader)
{
	__u32 bits = get_bits(reader, 32);
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

void get_bytes(struct bit_reader *reader, void *bytes, size_t size)
{
	if (!size)
		return;
	get_padding(reader);
	if (!have_bits(reader, 8 * size)) {
		memset(bytes, 0, size);
		return;
	}
	memcpy(bytes, reader->data + reader->position / 8, size);
	reader->position += 8 * size;
}
