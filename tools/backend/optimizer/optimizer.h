/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The cheapest routes between every two relays, and the two matrices that carry them. */
#ifndef XRELAY_BACKEND_OPTIMIZER_H
#define XRELAY_BACKEND_OPTIMIZER_H

#include "fleet.h"

/* In milliseconds, like all costs. */
#define COST_NONE 255
#define ROUTES_PER_PAIR 16

/* Where the pair of two different relays stands in a list of all pairs. */
static inline size_t pair_index(size_t a, size_t b)
{
	return a > b ? a * (a - 1) / 2 + b : b * (b - 1) / 2 + a;
}

static inline size_t pair_count(size_t relays)
{
	return relays * (relays - 1) / 2;
}

struct route {
	__u8 cost;
	__u8 count;
	__u16 relays[ROUTE_MAX_RELAYS];
};

/* From malloc(). */
struct bytes {
	__u8 *data;
	size_t size;
};

/* Never changes once made, so any thread may read it. */
struct route_table;

/* Keeps no pointer to its arguments. @costs has one for each pair. */
struct route_table *route_table_new(const struct fleet *fleet, const __u8 *costs);
void route_table_free(struct route_table *table);
/* That of the first route, in constant time. @from and @to differ, here and below. */
__u8 route_table_cost(const struct route_table *table, size_t from, size_t to);
/* Gives those of the route matrix, by rising cost and leading from @from, and returns how many. */
size_t route_table_routes(const struct route_table *table, size_t from, size_t to,
			  struct route routes[ROUTES_PER_PAIR]);

struct bytes cost_matrix_write(const struct fleet *fleet, const __u8 *costs);
/* Returns NULL, and two things to free(); or what is wrong. */
const char *cost_matrix_read(const __u8 *data, size_t size, struct fleet **fleet, __u8 **costs);

/* @started_ns is monotonic: the matrix says how long it took from then. */
struct bytes route_matrix_write(const struct fleet *fleet, const __u8 *costs,
				const struct route_table *table, __u64 created_at,
				__u64 started_ns);

/* xrelay-backend optimize. Returns the exit status. */
int optimize_command(void);

#endif /* XRELAY_BACKEND_OPTIMIZER_H */
