// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include "fatal.h"
#include "matrix_reader.h"

#define ROUTE_MIN_BITS 44

struct input {
	const __u8 *data;
	size_t size;
	size_t bit;
	bool bad;
};

/* Up to 32 bits. Once the input is bad, all values are zero. */
static __u32 bits(struct input *in, unsigned int count)
{
	size_t end = (in->bit + count + 7) / 8;
	__u64 value = 0;

	in->bad |= end > in->size;
	if (in->bad)
		return 0;
	while (end > in->bit / 8)
		value = value << 8 | in->data[--end];
	value >>= in->bit % 8;
	in->bit += count;
	return value & ((1ULL << count) - 1);
}

static __u32 bounded(struct input *in, unsigned int count, size_t low, size_t high)
{
	__u32 value = bits(in, count);

	in->bad |= value < low || value > high;
	return in->bad ? 0 : value;
}

static __u64 bits64(struct input *in)
{
	__u64 low = bits(in, 32);

	return low | (__u64)bits(in, 32) << 32;
}

static const __u8 *bytes(struct input *in, size_t count)
{
	if (count)
		bounded(in, -in->bit % 8, 0, 0);
	in->bad |= in->bit / 8 + count > in->size;
	if (in->bad)
		return NULL;
	in->bit += 8 * count;
	return in->data + in->bit / 8 - count;
}

static void copy(struct input *in, void *to, size_t count)
{
	const __u8 *from = bytes(in, count);

	if (from)
		memcpy(to, from, count);
}

static float real(struct input *in)
{
	union {
		__u32 bits;
		float value;
	} both = { bits(in, 32) };

	return both.value;
}

static void read_relay(struct input *in, struct fleet_relay *relay)
{
	relay->id = bits64(in);
	if (bounded(in, 2, 0, 1)) {
		copy(in, &relay->address.address, 4);
		relay->address.port = htons(bits(in, 16));
	}
	copy(in, relay->name, bounded(in, 6, 0, FLEET_MAX_NAME));
	relay->latitude = real(in);
	relay->longitude = real(in);
	relay->datacenter_id = bits64(in);
}

static struct fleet *read_fleet(struct input *in)
{
	size_t count = bounded(in, 32, 0, FLEET_MAX_RELAYS);
	struct fleet *fleet =
		allocated(calloc(1, sizeof(*fleet) + count * sizeof(fleet->relays[0])));

	fleet->count = count;
	for (size_t i = 0; i < count; i++)
		read_relay(in, &fleet->relays[i]);
	for (size_t i = 0; i < count; i++)
		fleet->relays[i].dest = bits(in, 1);
	return fleet;
}

static struct matrix_route read_route(struct input *in, size_t relays)
{
	struct matrix_route route = {};
	__u32 hash = 0;

	route.cost = bounded(in, 9, 1, 256) - 1;
	route.count = bounded(in, 3, 0, ROUTE_MAX_RELAYS);
	route.hash = bits(in, 32);
	for (size_t i = 0; i < route.count; i++) {
		route.relays[i] = bounded(in, 31, 0, relays - 1);
		for (int shift = 24; shift >= 0; shift -= 8)
			hash = (hash ^ (route.relays[i] >> shift & 0xff)) * 16777619;
	}
	in->bad |= hash != route.hash;
	return route;
}

static void read_entries(struct input *in, struct matrix *matrix)
{
	size_t relays = matrix->fleet->count, pairs = relays * (relays - 1) / 2;

	matrix->entry_count = bounded(in, 32, pairs, pairs);
	matrix->entries = allocated(calloc(pairs + 1, sizeof(*matrix->entries)));
	matrix->routes =
		allocated(calloc(8 * in->size / ROUTE_MIN_BITS + 1, sizeof(*matrix->routes)));
	for (size_t i = 0; i < matrix->entry_count; i++) {
		struct matrix_entry *entry = &matrix->entries[i];

		entry->direct_cost = bits(in, 8);
		entry->count = bounded(in, 5, 0, MATRIX_MAX_ROUTES);
		entry->routes = &matrix->routes[matrix->route_count];
		for (size_t j = 0; j < entry->count && !in->bad; j++)
			matrix->routes[matrix->route_count++] = read_route(in, relays);
	}
}

bool matrix_read(struct matrix *matrix, const __u8 *data, size_t size)
{
	struct input in = { .data = data, .size = size };

	*matrix = (struct matrix){};
	bounded(&in, 8, 4, 4);
	matrix->created_at = bits64(&in);
	matrix->attachment_size = bounded(&in, 21, 0, 1 << 20);
	matrix->attachment = bytes(&in, matrix->attachment_size);
	matrix->fleet = read_fleet(&in);
	read_entries(&in, matrix);
	matrix->cost_matrix_size = bits(&in, 32);
	matrix->computation_ms = bits(&in, 32);
	matrix->costs = bytes(&in, matrix->entry_count);
	for (size_t i = 0; i < matrix->fleet->count; i++)
		copy(&in, &matrix->fleet->relays[i].price, 1);
	bounded(&in, -in.bit % 8, 0, 0);
	return !in.bad && in.bit / 8 == size;
}

void matrix_free(struct matrix *matrix)
{
	free(matrix->fleet);
	free(matrix->entries);
	free(matrix->routes);
}

/* Places are compared as bits, since a matrix may hold a NaN. */
static bool same_relay(const struct fleet_relay *a, const struct fleet_relay *b)
{
	return a->id == b->id && a->address.address == b->address.address &&
	       a->address.port == b->address.port && !strcmp(a->name, b->name) &&
	       load32(&a->latitude) == load32(&b->latitude) &&
	       load32(&a->longitude) == load32(&b->longitude) &&
	       a->datacenter_id == b->datacenter_id && a->price == b->price && a->dest == b->dest;
}

bool matrix_same_fleet(const struct fleet *a, const struct fleet *b)
{
	bool same = a->count == b->count;

	for (size_t i = 0; same && i < a->count; i++)
		same = same_relay(&a->relays[i], &b->relays[i]);
	return same;
}
