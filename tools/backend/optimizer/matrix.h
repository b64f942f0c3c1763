/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The parts of the two matrices. */
#ifndef XRELAY_OPTIMIZER_MATRIX_H
#define XRELAY_OPTIMIZER_MATRIX_H

#include "bit_stream.h"

/* No cost matrix is longer, and no route matrix but for its entries. */
static inline size_t matrix_size_limit(size_t relays)
{
	return 64 + relays * (40 + FLEET_MAX_NAME) + pair_count(relays);
}

/* What both matrices hold. */
void put_relays(struct bit_writer *writer, const struct fleet *fleet);
void put_dest_flags(struct bit_writer *writer, const struct fleet *fleet);
void put_costs_and_prices(struct bit_writer *writer, const struct fleet *fleet, const __u8 *costs);

/* A route matrix is a head, an entry for each pair in the order of pair_index(), and a tail. */
void route_matrix_put_head(struct bit_writer *writer, const struct fleet *fleet, __u64 created_at);
void route_matrix_put_entry(struct bit_writer *writer, __u8 direct_cost, const struct route *routes,
			    size_t count);
void route_matrix_put_tail(struct bit_writer *writer, const struct fleet *fleet, const __u8 *costs,
			   __u32 cost_matrix_size, __u32 computation_ms);

void route_matrix_put(struct bit_writer *writer, const struct fleet *fleet, const __u8 *costs,
		      const struct route_table *table, __u32 cost_matrix_size, __u64 created_at,
		      __u64 started_ns);

#define ROUTE_HASH_PRIME 16777619U

/* FNV-1a over four bytes, of which the first two are zero. A route's hash starts at zero. */
static inline __u32 route_hash_add(__u32 hash, __u16 relay)
{
	hash *= ROUTE_HASH_PRIME * ROUTE_HASH_PRIME;
	hash = (hash ^ relay >> 8) * ROUTE_HASH_PRIME;
	return (hash ^ (relay & 0xff)) * ROUTE_HASH_PRIME;
}

static inline __u32 route_hash(const struct route *route)
{
	__u32 hash = 0;

	for (size_t i = 0; i < route->count; i++)
		hash = route_hash_add(hash, route->relays[i]);
	return hash;
}

#endif /* XRELAY_OPTIMIZER_MATRIX_H */
