// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The route matrix: the relays, and the routes between every two. */
#include <stdlib.h>

#include "clock.h"
#include "matrix.h"

#define VERSION 4
#define ATTACHMENT_LENGTH_BITS 21

#define DIRECT_COST_BITS 8
#define ROUTE_COUNT_BITS 5
#define ENTRY_HEAD_BITS (DIRECT_COST_BITS + ROUTE_COUNT_BITS)

#define COST_BITS 9
#define RELAY_COUNT_BITS 3
#define ROUTE_HEAD_BITS (COST_BITS + RELAY_COUNT_BITS + 32)
#define RELAY_BITS 31

#define ROUTE_MAX_BITS (ROUTE_HEAD_BITS + ROUTE_MAX_RELAYS * RELAY_BITS)
#define ENTRY_MAX_SIZE ((ENTRY_HEAD_BITS + ROUTES_PER_PAIR * ROUTE_MAX_BITS + 7) / 8)

void route_matrix_put_head(struct bit_writer *writer, const struct fleet *fleet, __u64 created_at)
{
	put_bits(writer, VERSION, 8);
	put_u64(writer, created_at);
	put_bits(writer, 0, ATTACHMENT_LENGTH_BITS);
	put_relays(writer, fleet);
	put_dest_flags(writer, fleet);
	put_bits(writer, pair_count(fleet->count), 32);
}

static void put_route(struct bit_cursor *cursor, const struct route *route)
{
	__u64 head = route_hash(route);

	head = head << RELAY_COUNT_BITS | route->count;
	head = head << COST_BITS | (route->cost + 1);
	bit_cursor_put(cursor, head, ROUTE_HEAD_BITS);
	for (size_t i = 0; i < route->count; i++)
		bit_cursor_put(cursor, route->relays[i], RELAY_BITS);
}

void route_matrix_put_entry(struct bit_writer *writer, __u8 direct_cost, const struct route *routes,
			    size_t count)
{
	struct bit_cursor cursor;

	bit_writer_reserve(writer, ENTRY_MAX_SIZE);
	/* A copy can stay in registers, since no store to the buffer can alias it. */
	cursor = writer->cursor;
	bit_cursor_put(&cursor, count << DIRECT_COST_BITS | direct_cost, ENTRY_HEAD_BITS);
	for (size_t i = 0; i < count; i++)
		put_route(&cursor, &routes[i]);
	writer->cursor = cursor;
}

void route_matrix_put_tail(struct bit_writer *writer, const struct fleet *fleet, const __u8 *costs,
			   __u32 cost_matrix_size, __u32 computation_ms)
{
	put_bits(writer, cost_matrix_size, 32);
	put_bits(writer, computation_ms, 32);
	put_costs_and_prices(writer, fleet, costs);
}

void route_matrix_put(struct bit_writer *writer, const struct fleet *fleet, const __u8 *costs,
		      const struct route_table *table, __u32 cost_matrix_size, __u64 created_at,
		      __u64 started_ns)
{
	struct route routes[ROUTES_PER_PAIR];

	route_matrix_put_head(writer, fleet, created_at);
	for (size_t from = 1; from < fleet->count && !writer->error; from++)
		for (size_t to = 0; to < from; to++)
			route_matrix_put_entry(writer, costs[pair_index(from, to)], routes,
					       route_table_routes(table, from, to, routes));
	route_matrix_put_tail(writer, fleet, costs, cost_matrix_size,
			      (monotonic_ns() - started_ns) / NSEC_PER_MSEC);
}

struct bytes route_matrix_write(const struct fleet *fleet, const __u8 *costs,
				const struct route_table *table, __u64 created_at, __u64 started_ns)
{
	/* Room for the worst case is free until it is touched, and saves copying. */
	struct bit_writer writer = bit_writer_to_memory(matrix_size_limit(fleet->count) +
							pair_count(fleet->count) * ENTRY_MAX_SIZE);
	struct bytes cost_matrix = cost_matrix_write(fleet, costs);

	free(cost_matrix.data);
	route_matrix_put(&writer, fleet, costs, table, cost_matrix.size, created_at, started_ns);
	return bit_writer_take(&writer);
}
