// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The routes of every pair, packed. */
#include <sys/param.h>

#include "memory.h"
#include "parallel.h"
#include "route_table.h"

/* About a millisecond's work: less is not worth a thread. */
#define PAIRS_PER_THREAD 16384

struct route_table {
	size_t relays;
	struct pair_routes pairs[];
};

struct route_table *route_table_new_with(const struct fleet *fleet, const __u8 *costs,
					 const struct instruction_set *set, size_t threads)
{
	struct route_table *table =
		allocate_large(sizeof(*table) + pair_count(fleet->count) * sizeof(table->pairs[0]));

	table->relays = fleet->count;
	search_routes(table->pairs, fleet, costs, set, threads);
	return table;
}

struct route_table *route_table_new(const struct fleet *fleet, const __u8 *costs)
{
	size_t cpus = parallel_cpus(), worthwhile = 1 + pair_count(fleet->count) / PAIRS_PER_THREAD;
	const struct instruction_set *set = instruction_sets;

	while (!set->usable())
		set++;
	return route_table_new_with(fleet, costs, set, MIN(cpus, worthwhile));
}

void route_table_free(struct route_table *table)
{
	free(table);
}

__u8 route_table_cost(const struct route_table *table, size_t from, size_t to)
{
	const struct pair_routes *pair = &table->pairs[pair_index(from, to)];

	return pair->count ? pair->costs[0] : COST_NONE;
}

static __u16 path_relay(__u32 path, unsigned int place)
{
	return path >> (PATH_COUNT_BITS + place * PATH_RELAY_BITS) & ((1 << PATH_RELAY_BITS) - 1);
}

static void unpack(struct route *route, __u8 cost, __u32 path, size_t high, size_t low)
{
	size_t between = path & ((1 << PATH_COUNT_BITS) - 1);

	route->cost = cost;
	route->count = between + 2;
	route->relays[0] = high;
	route->relays[1] = path_relay(path, 0);
	route->relays[2] = path_relay(path, 1);
	route->relays[3] = path_relay(path, 2);
	route->relays[4] = 0;
	route->relays[between + 1] = low;
}

static void reverse(struct route *route)
{
	for (size_t i = 0, j = route->count - 1; i < j; i++, j--) {
		__u16 relay = route->relays[i];

		route->relays[i] = route->relays[j];
		route->relays[j] = relay;
	}
}

size_t route_table_routes(const struct route_table *table, size_t from, size_t to,
			  struct route routes[ROUTES_PER_PAIR])
{
	const struct pair_routes *pair = &table->pairs[pair_index(from, to)];
	size_t count = pair->count;

	for (size_t i = 0; i < count; i++)
		unpack(&routes[i], pair->costs[i], pair->paths[i], MAX(from, to), MIN(from, to));
	for (size_t i = 0; from < to && i < count; i++)
		reverse(&routes[i]);
	return count;
}
