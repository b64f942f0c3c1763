/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_OPTIMIZER_ROUTE_TABLE_H
#define XRELAY_OPTIMIZER_ROUTE_TABLE_H

#include "midpoints.h"

/*
 * A path is the relays between a route's ends, from the end with the higher index:
 * their number in the lowest bits, and the first of them next.
 */
#define PATH_COUNT_BITS 2
#define PATH_RELAY_BITS 10
#define PATH_DIRECT 0

_Static_assert(FLEET_MAX_RELAYS < 1 << PATH_RELAY_BITS, "a path holds three relays");

struct pair_routes {
	__u8 count;
	__u8 costs[ROUTES_PER_PAIR];
	__u32 paths[ROUTES_PER_PAIR];
};

/* Fills @pairs, which has one for each pair. */
void search_routes(struct pair_routes *pairs, const struct fleet *fleet, const __u8 *costs,
		   const struct instruction_set *set, size_t threads);

/* route_table_new(), with its choices made by the caller. */
struct route_table *route_table_new_with(const struct fleet *fleet, const __u8 *costs,
					 const struct instruction_set *set, size_t threads);

#endif /* XRELAY_OPTIMIZER_ROUTE_TABLE_H */
