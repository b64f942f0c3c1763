// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A route of up to five relays is two legs that meet at a midpoint, each a link or
 * two links with a stop between them. The first pass finds the cheapest leg between
 * every two relays, and the second the cheapest ways to join two legs.
 *
 * Ties go to fewer stops, so the best way never passes a relay twice: without the
 * loop it would cost no more. Nor does a way that beats the direct link pass its
 * own ends again. That leaves one repeat to look for, the same stop on both legs.
 */
#include <sys/param.h>

#include "memory.h"
#include "parallel.h"
#include "route_table.h"

#define NO_STOP FLEET_MAX_RELAYS

/* The arrays are symmetric squares. No relay has a link or a leg to itself. */
struct search {
	const struct fleet *fleet;
	const __u8 *costs;
	const struct instruction_set *set;
	__s16 *links;
	__s16 *legs;
	__u16 *stops;
	struct pair_routes *pairs;
};

/* The pairs of relay @high with the @count relays from @low on, which are all below it. */
struct tile {
	size_t high;
	size_t low;
	size_t count;
	const __u8 *direct_costs;
	struct ranking ranking;
};

static void tile_start(struct tile *tile, const struct search *search, size_t high, size_t low)
{
	tile->high = high;
	tile->low = low;
	tile->count = MIN(high - low, LANES);
	tile->direct_costs = &search->costs[pair_index(high, low)];
}

static void spread_links(struct search *search)
{
	size_t relays = search->fleet->count;
	const __u8 *cost = search->costs;

	for (size_t high = 0; high < relays; high++) {
		for (size_t low = 0; low < high; low++, cost++) {
			search->links[high * relays + low] = leg_key(*cost, false);
			search->links[low * relays + high] = leg_key(*cost, false);
		}
		search->links[high * relays + high] = leg_key(COST_NONE, false);
		search->legs[high * relays + high] = leg_key(COST_NONE, false);
	}
}

static void keep_leg(struct search *search, const struct tile *tile, size_t lane)
{
	size_t relays = search->fleet->count, high = tile->high, low = tile->low + lane;
	__s16 key = tile->ranking.ranks[0].lane[lane];
	bool has_stop = key != KEY_NONE;
	__s16 leg = leg_key(has_stop ? key_cost(key) : tile->direct_costs[lane], has_stop);
	__u16 stop = has_stop ? ranking_midpoint(&tile->ranking, lane, key) : NO_STOP;

	search->legs[high * relays + low] = leg;
	search->legs[low * relays + high] = leg;
	search->stops[high * relays + low] = stop;
	search->stops[low * relays + high] = stop;
}

static void find_legs(void *context, size_t job)
{
	struct search *search = context;
	size_t relays = search->fleet->count, low = job * LANES;
	struct strip strip;
	struct tile tile;

	strip_fill(&strip, search->links, relays, low);
	for (size_t high = low + 1; high < relays; high++) {
		struct lanes limits = {};

		tile_start(&tile, search, high, low);
		for (size_t lane = 0; lane < tile.count; lane++)
			limits.lane[lane] = tile.direct_costs[lane];
		search->set->rank(&tile.ranking, &search->links[high * relays], &strip, &limits);
		for (size_t lane = 0; lane < tile.count; lane++)
			keep_leg(search, &tile, lane);
	}
}

/* The second leg has a stop only if the first has. */
static __u32 path_through(__u32 first_stop, __u32 midpoint, __u32 second_stop)
{
	__u32 relays = (second_stop << PATH_RELAY_BITS | midpoint) << PATH_RELAY_BITS | first_stop;

	if (first_stop == NO_STOP)
		return midpoint << PATH_COUNT_BITS | 1;
	return relays << PATH_COUNT_BITS | (second_stop == NO_STOP ? 2 : 3);
}

static void keep_routes(struct search *search, const struct tile *tile, size_t lane)
{
	size_t relays = search->fleet->count, low = tile->low + lane, count = 0;
	struct pair_routes *pair = &search->pairs[pair_index(tile->high, low)];
	const __u16 *first_stops = &search->stops[tile->high * relays];
	const __u16 *second_stops = &search->stops[low * relays];

	for (size_t rank = 0; rank < GROUPS && count < ROUTES_PER_PAIR; rank++) {
		__s16 key = tile->ranking.ranks[rank].lane[lane];
		size_t midpoint;
		__u16 first, second;

		if (key == KEY_NONE)
			break;
		midpoint = ranking_midpoint(&tile->ranking, lane, key);
		first = first_stops[midpoint];
		second = second_stops[midpoint];
		pair->costs[count] = key_cost(key);
		pair->paths[count] = path_through(first, midpoint, second);
		count += first != second || first == NO_STOP;
	}
	if (count < ROUTES_PER_PAIR && tile->direct_costs[lane] != COST_NONE) {
		pair->costs[count] = tile->direct_costs[lane];
		pair->paths[count++] = PATH_DIRECT;
	}
	pair->count = count;
}

static void find_routes(void *context, size_t job)
{
	struct search *search = context;
	const struct fleet *fleet = search->fleet;
	size_t relays = fleet->count, low = job * LANES;
	struct strip strip;
	struct tile tile;

	strip_fill(&strip, search->legs, relays, low);
	for (size_t high = low + 1; high < relays; high++) {
		/* Nothing beats a limit of zero, which leaves a pair its direct route. */
		struct lanes limits = {};

		tile_start(&tile, search, high, low);
		for (size_t lane = 0; lane < tile.count; lane++)
			if (fleet->relays[high].dest || fleet->relays[low + lane].dest)
				limits.lane[lane] = tile.direct_costs[lane];
		search->set->rank(&tile.ranking, &search->legs[high * relays], &strip, &limits);
		for (size_t lane = 0; lane < tile.count; lane++)
			keep_routes(search, &tile, lane);
	}
}

void search_routes(struct pair_routes *pairs, const struct fleet *fleet, const __u8 *costs,
		   const struct instruction_set *set, size_t threads)
{
	size_t square = fleet->count * fleet->count, strips = howmany(fleet->count, LANES);
	__s16 *squares = allocate_large(3 * square * sizeof(*squares));
	struct search search = {
		.fleet = fleet,
		.costs = costs,
		.set = set,
		.links = squares,
		.legs = squares + square,
		.stops = (__u16 *)squares + 2 * square,
		.pairs = pairs,
	};

	spread_links(&search);
	parallel_run(threads, strips, find_legs, &search);
	parallel_run(threads, strips, find_routes, &search);
	free(squares);
}
