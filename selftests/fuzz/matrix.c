// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Cost matrices. One that is accepted must give a route matrix that a strict reader finds sound. */
#include "matrix_reader.h"
#include "optimizer/optimizer.h"
#include "support/fuzz.h"
#include "world.h"

static size_t routes_seen;

static void check_rewritten(const struct fleet *fleet, const __u8 *costs)
{
	struct bytes written = cost_matrix_write(fleet, costs);
	struct fleet *same_fleet;
	__u8 *same_costs;
	const char *fault = cost_matrix_read(written.data, written.size, &same_fleet, &same_costs);

	assert(!fault && matrix_same_fleet(fleet, same_fleet));
	assert(!memcmp(costs, same_costs, pair_count(fleet->count)));
	free(same_fleet);
	free(same_costs);
	free(written.data);
}

static void check_route(const struct matrix_route *route, size_t from, size_t to, const __u8 *costs)
{
	unsigned int sum = 0;

	assert(route->count >= 2 && route->relays[0] == from);
	assert(route->relays[route->count - 1] == to);
	for (size_t i = 1; i < route->count; i++) {
		for (size_t earlier = 0; earlier < i; earlier++)
			assert(route->relays[earlier] != route->relays[i]);
		sum += costs[pair_index(route->relays[i - 1], route->relays[i])];
	}
	assert(sum == route->cost && sum < COST_NONE);
	routes_seen++;
}

static void check_entry(const struct matrix *matrix, size_t from, size_t to, const __u8 *costs)
{
	const struct matrix_entry *entry = &matrix->entries[pair_index(from, to)];

	assert(entry->direct_cost == costs[pair_index(from, to)]);
	for (size_t i = 0; i < entry->count; i++) {
		check_route(&entry->routes[i], from, to, costs);
		assert(entry->routes[i].cost >= entry->routes[i ? i - 1 : 0].cost);
	}
}

static void check_routes(const struct fleet *fleet, const __u8 *costs)
{
	struct route_table *table = route_table_new(fleet, costs);
	struct bytes written = route_matrix_write(fleet, costs, table, 1, monotonic_ns());
	struct matrix matrix;
	bool sound = matrix_read(&matrix, written.data, written.size);

	assert(sound && matrix_same_fleet(fleet, matrix.fleet));
	for (size_t from = 1; from < fleet->count; from++)
		for (size_t to = 0; to < from; to++)
			check_entry(&matrix, from, to, costs);
	matrix_free(&matrix);
	free(written.data);
	route_table_free(table);
}

void fuzz_start(void)
{
	fuzz_step_limit = 1;
}

void fuzz_step(const struct step *step)
{
	struct fleet *fleet;
	__u8 *costs;

	if (cost_matrix_read(step->bytes, step->size, &fleet, &costs))
		return;
	check_rewritten(fleet, costs);
	check_routes(fleet, costs);
	free(fleet);
	free(costs);
}

void fuzz_seed(void)
{
	/* The last has more relays than the search has groups. */
	static const size_t sizes[] = { 0, 1, 2, 3, 5, 8, 12, 34 };

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		struct world world = world_new(sizes[i], i);
		struct bytes matrix = cost_matrix_write(world.fleet, world.costs);

		seed_add((struct step){}, matrix.data, matrix.size);
		seed_save();
		free(matrix.data);
		world_free(world);
	}
	assert(routes_seen);
}
