// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sodium.h>

#include "end.h"
#include "route_stamp.h"

bool end_start(struct end *end, size_t queue_size)
{
	end->datagrams = (struct queue){ .bytes = malloc(queue_size), .size = queue_size };
	end->payloads = (struct queue){ .bytes = malloc(queue_size), .size = queue_size };
	end_reset(end);
	return sodium_init() >= 0 && end->datagrams.bytes && end->payloads.bytes;
}

void end_reset(struct end *end)
{
	struct queue datagrams = end->datagrams, payloads = end->payloads;

	queue_clear(&datagrams);
	queue_clear(&payloads);
	sodium_memzero(end, sizeof(*end));
	end->now_ns = CLOCK_START_NS;
	end->datagrams = datagrams;
	end->payloads = payloads;
	end_set_magic(end, (const __u8 *)&(__u64){ 0 }, 0);
}

void end_free(struct end *end)
{
	free(end->datagrams.bytes);
	free(end->payloads.bytes);
}

void end_set_magic(struct end *end, const __u8 *magic, __be32 outside_address)
{
	end->stamp_seed = route_stamp_seed(magic);
	end->outside_address = outside_address;
}

int end_set_magic_from_text(struct end *end, const __u8 *magic, const char *outside_address)
{
	struct endpoint outside;

	if (!magic || !endpoint_from_text(&outside, outside_address))
		return RELAY_ERROR;
	end_set_magic(end, magic, outside.address);
	return 0;
}

int end_next_datagram(struct end *end, relay_Address *to, __u8 *buffer, int capacity)
{
	__u64 owner = 0;
	int size;

	if (!to || !buffer || capacity < RELAY_MAX_DATAGRAM)
		return RELAY_ERROR;
	size = queue_pop(&end->datagrams, &owner, buffer, capacity);
	*to = address_from((struct endpoint){ owner, owner >> 32 });
	return size;
}
