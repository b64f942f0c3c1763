// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The optimiser, against a plain search and the rules that readers of its routes rely on. */
#include <kselftest_harness.h>

#include "matrix_reader.h"
#include "optimizer/route_table.h"
#include "random.h"
#include "world.h"

static unsigned int link_cost(struct world world, size_t a, size_t b)
{
	return a == b ? COST_NONE : world.costs[pair_index(a, b)];
}

struct best {
	unsigned int cost;
	/* The fewest at that cost. */
	unsigned int relays;
};

/* Bellman and Ford's, stopped at the longest route. */
static void plain_search(struct world world, size_t from, struct best *best)
{
	size_t count = world.fleet->count;
	struct best before[FLEET_MAX_RELAYS];

	for (size_t to = 0; to < count; to++)
		best[to] = (struct best){ link_cost(world, from, to), 2 };
	for (unsigned int relays = 3; relays <= ROUTE_MAX_RELAYS; relays++) {
		memcpy(before, best, count * sizeof(*best));
		for (size_t last = 0; last < count; last++) {
			for (size_t to = 0; to < count; to++) {
				unsigned int cost = before[last].cost + link_cost(world, last, to);

				if (cost < best[to].cost)
					best[to] = (struct best){ cost, relays };
			}
		}
	}
}

/* Each check returns the rule that is broken, or NULL. */
static const char *check_route(struct world world, const struct matrix_route *route, size_t from,
			       size_t to)
{
	unsigned int sum = 0;

	if (route->count < 2 || route->relays[0] != from || route->relays[route->count - 1] != to)
		return "a route joins the pair";
	for (size_t i = 1; i < route->count; i++) {
		sum += link_cost(world, route->relays[i - 1], route->relays[i]);
		for (size_t j = 0; j < i; j++)
			if (route->relays[i] == route->relays[j])
				return "no relay is repeated";
	}
	if (sum != route->cost || sum >= COST_NONE)
		return "a route costs the sum of its links";
	if (route->count > 2 && sum >= link_cost(world, from, to))
		return "a detour beats the direct link";
	return NULL;
}

static const char *check_entry(struct world world, const struct matrix_entry *entry, size_t from,
			       size_t to)
{
	const struct matrix_route *routes = entry->routes;
	bool direct = false;

	if (entry->direct_cost != link_cost(world, from, to))
		return "the direct cost is the link's";
	for (size_t i = 0; i < entry->count; i++) {
		const char *broken = check_route(world, &routes[i], from, to);

		if (broken)
			return broken;
		if (i && routes[i].cost < routes[i - 1].cost)
			return "costs rise";
		for (size_t j = 0; j < i; j++)
			if (routes[i].hash == routes[j].hash &&
			    !memcmp(routes[i].relays, routes[j].relays, sizeof(routes[i].relays)))
				return "routes differ";
		direct |= routes[i].count == 2;
	}
	if (!direct && entry->direct_cost != COST_NONE && entry->count < ROUTES_PER_PAIR)
		return "the direct route is listed unless it is crowded out";
	return NULL;
}

static const char *check_best(struct world world, const struct matrix_entry *entry, size_t from,
			      size_t to, struct best best)
{
	if (!world.fleet->relays[from].dest && !world.fleet->relays[to].dest)
		best = (struct best){ link_cost(world, from, to), 2 };
	if (!entry->count)
		return best.cost == COST_NONE ? NULL : "a route is found if there is one";
	if (entry->routes[0].cost != best.cost)
		return "the first route is a cheapest, or the direct one if no end is dest";
	return entry->routes[0].count == best.relays ? NULL : "it has the fewest relays";
}

static const char *check_lookup(const struct route_table *table, const struct matrix_entry *entry,
				size_t from, size_t to)
{
	struct route routes[ROUTES_PER_PAIR];

	if (route_table_cost(table, from, to) != (entry->count ? entry->routes[0].cost : COST_NONE))
		return "the table's cost is that of the first route";
	if (route_table_routes(table, from, to, routes) != entry->count)
		return "the table has as many routes as the matrix";
	for (size_t i = 0; i < entry->count; i++) {
		const struct matrix_route *listed = &entry->routes[i];
		bool same = routes[i].cost == listed->cost && routes[i].count == listed->count;

		for (size_t j = 0; same && j < listed->count; j++)
			same = routes[i].relays[from > to ? j : listed->count - 1 - j] ==
			       listed->relays[j];
		if (!same)
			return "the table has the routes of the matrix";
	}
	return NULL;
}

struct totals {
	size_t routes;
	size_t best_costs;
};

/* The plain search is slow, so it starts only from every @stride'th relay. */
static const char *check_entries(struct world world, const struct route_table *table,
				 const struct matrix *matrix, size_t stride, struct totals *totals)
{
	struct best best[FLEET_MAX_RELAYS];
	const char *broken = NULL;

	for (size_t from = 1; from < world.fleet->count; from++) {
		if (from % stride == 0)
			plain_search(world, from, best);
		for (size_t to = 0; to < from && !broken; to++) {
			const struct matrix_entry *entry = &matrix->entries[pair_index(from, to)];

			broken = check_entry(world, entry, from, to);
			broken = broken ?: check_lookup(table, entry, from, to);
			broken = broken ?: check_lookup(table, entry, to, from);
			if (!broken && from % stride == 0)
				broken = check_best(world, entry, from, to, best[to]);
			totals->routes += entry->count;
			totals->best_costs += route_table_cost(table, from, to);
		}
	}
	return broken;
}

static const char *check_world(struct world world, size_t stride, struct totals *totals)
{
	struct route_table *table = route_table_new(world.fleet, world.costs);
	struct bytes written = route_matrix_write(world.fleet, world.costs, table, 1, 0);
	const char *broken = "the matrix can be read, and holds the fleet and its costs";
	struct matrix matrix;

	if (matrix_read(&matrix, written.data, written.size) &&
	    matrix_same_fleet(matrix.fleet, world.fleet) &&
	    !memcmp(matrix.costs, world.costs, matrix.entry_count))
		broken = check_entries(world, table, &matrix, stride, totals);
	matrix_free(&matrix);
	free(written.data);
	route_table_free(table);
	return broken;
}

static bool same_routes(size_t relays, const struct route_table *a, const struct route_table *b)
{
	struct route ours[ROUTES_PER_PAIR], theirs[ROUTES_PER_PAIR];

	for (size_t from = 1; from < relays; from++) {
		for (size_t to = 0; to < from; to++) {
			size_t count = route_table_routes(a, from, to, ours);

			if (count != route_table_routes(b, from, to, theirs) ||
			    memcmp(ours, theirs, count * sizeof(*ours)) != 0)
				return false;
		}
	}
	return true;
}

/* The name of an instruction set that gives other routes with @threads, or NULL. */
static const char *dissenter(struct world world, size_t threads)
{
	struct route_table *expected = route_table_new(world.fleet, world.costs);
	const char *name = NULL;

	for (const struct instruction_set *set = instruction_sets; set->name; set++) {
		struct route_table *table;

		if (!set->usable())
			continue;
		table = route_table_new_with(world.fleet, world.costs, set, threads);
		if (!same_routes(world.fleet->count, expected, table))
			name = set->name;
		route_table_free(table);
	}
	route_table_free(expected);
	return name;
}

static const struct links {
	const char *name;
	unsigned int lowest, highest;
	/* How many a relay has, on average. Zero for all. */
	unsigned int degree;
} kinds[] = {
	{ "dense", 1, 255, 0 },
	{ "sparse", 1, 90, 3 },
	{ "ties", 1, 4, 12 },
	{ "zeros and ties", 0, 2, 8 },
	{ "all zero", 0, 0, 5 },
	{ "all equal", 7, 7, 0 },
	{ "sums near the limit", 62, 65, 4 },
	{ "dear", 126, 255, 0 },
	{ "no links", 255, 255, 0 },
};

static struct world random_world(const struct links *links, size_t relays, __u64 seed)
{
	struct world world = world_new(relays, seed);
	unsigned int dest_one_in = 1 + random_below(&seed, 4);

	for (size_t i = 0; i < relays; i++) {
		world.fleet->relays[i].dest = !random_below(&seed, dest_one_in);
		world.fleet->relays[i].price = random_next(&seed);
	}
	for (size_t i = 0; i < pair_count(relays); i++) {
		world.costs[i] = links->lowest +
				 random_below(&seed, links->highest - links->lowest + 1);
		if (links->degree && random_below(&seed, relays) >= links->degree)
			world.costs[i] = COST_NONE;
	}
	return world;
}

static void check_kinds(struct __test_metadata *_metadata, size_t relays, size_t seed)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct world world = random_world(&kinds[i], relays, seed);
		const char *broken = check_world(world, 1, &(struct totals){});

		broken = broken ?: dissenter(world, 1 + seed % 4);
		if (broken)
			TH_LOG("%s, %zu relays, seed %zu: %s", kinds[i].name, relays, seed, broken);
		world_free(world);
		ASSERT_EQ(NULL, broken);
	}
}

TEST(small_fleets_follow_every_rule)
{
	for (size_t seed = 0; seed < 200; seed++)
		check_kinds(_metadata, seed % 40, seed);
}

TEST(fleets_around_the_vector_widths_follow_every_rule)
{
	static const size_t sizes[] = { 63, 64, 65, 95, 96, 97, 127, 128, 129, 257 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		check_kinds(_metadata, sizes[i], i);
}

/* @best_costs is their sum by exhaustive search. */
static void check_globe(struct __test_metadata *_metadata, size_t relays, __u64 costs_hash,
			size_t best_costs, size_t fewest_routes)
{
	struct world world = world_new(relays, 1);
	__u64 hash = 0xcbf29ce484222325;
	struct totals totals = {};
	const char *broken = check_world(world, 37, &totals) ?: dissenter(world, 20);

	for (size_t i = 0; i < pair_count(relays); i++)
		hash = (hash ^ world.costs[i]) * 0x100000001b3;
	world_free(world);
	TH_LOG("%zu routes: %s", totals.routes, broken ?: "every rule holds");
	EXPECT_EQ(costs_hash, hash);
	EXPECT_EQ(NULL, broken);
	EXPECT_EQ(best_costs, totals.best_costs);
	EXPECT_LE(fewest_routes, totals.routes);
}

TEST(globes_have_the_true_best_costs)
{
	check_globe(_metadata, 100, 0xffb497a528e1b6e3, 630782, 25000);
	check_globe(_metadata, 500, 0x0856c7f7cf202056, 15026875, 1200000);
	check_globe(_metadata, 1000, 0xbb7f59021a7cb1a1, 59245116, 5000000);
}

TEST_HARNESS_MAIN
