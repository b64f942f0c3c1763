// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Replays matrices recorded from Network Next's backend and relay-xdp's, from the file
 * that XRELAY_CONTROL_VECTORS names. The recordings are not part of this tree.
 */
#include <kselftest_harness.h>

#include "fatal.h"
#include "matrix_reader.h"
#include "optimizer/matrix.h"
#include "vectors.h"
#include "world.h"

#define RECORDED(name) vectors("XRELAY_CONTROL_VECTORS", name)

static void load_relay(struct fleet_relay *relay, const json_t *item)
{
	relay->id = number(item, "id");
	endpoint_parse(&relay->address, text(item, "address"));
	snprintf(relay->name, sizeof(relay->name), "%s", text(item, "name"));
	relay->latitude = real(item, "latitude");
	relay->longitude = real(item, "longitude");
	relay->datacenter_id = number(item, "datacenter_id");
	relay->price = number(item, "price");
	relay->dest = json_is_true(json_object_get(item, "dest"));
}

static struct world load_world(const json_t *vector)
{
	const json_t *relays = json_object_get(vector, "relays"), *relay;
	struct world world = world_new(json_array_size(relays), 0);
	size_t i;

	json_array_foreach(relays, i, relay)
		load_relay(&world.fleet->relays[i], relay);
	for (i = 0; i < pair_count(world.fleet->count); i++)
		world.costs[i] = element(vector, "costs", i);
	return world;
}

static struct route load_route(const json_t *item)
{
	struct route route = { .cost = number(item, "cost") };
	size_t count = json_array_size(json_object_get(item, "relays"));

	for (; route.count < count && route.count < ROUTE_MAX_RELAYS; route.count++)
		route.relays[route.count] = element(item, "relays", route.count);
	return route;
}

static void put_entry(struct bit_writer *writer, const json_t *entry)
{
	const json_t *items = json_object_get(entry, "routes");
	struct route routes[ROUTES_PER_PAIR];
	size_t count = 0;

	for (; count < json_array_size(items) && count < ROUTES_PER_PAIR; count++)
		routes[count] = load_route(json_array_get(items, count));
	route_matrix_put_entry(writer, number(entry, "direct_cost"), routes, count);
}

static struct bytes write_route_matrix(const json_t *vector, struct world world)
{
	struct bit_writer writer = bit_writer_to_memory(0);
	const json_t *entry;
	size_t i;

	route_matrix_put_head(&writer, world.fleet, number(vector, "created_at"));
	json_array_foreach(json_object_get(vector, "entries"), i, entry)
		put_entry(&writer, entry);
	route_matrix_put_tail(&writer, world.fleet, world.costs,
			      strlen(text(vector, "cost_matrix")) / 2,
			      number(vector, "optimize_time_ms"));
	return bit_writer_take(&writer);
}

static bool same_entry(const struct matrix_entry *entry, const json_t *expected)
{
	const json_t *items = json_object_get(expected, "routes"), *item;
	bool same = entry->direct_cost == number(expected, "direct_cost");
	size_t i;

	if (entry->count != json_array_size(items))
		return false;
	json_array_foreach(items, i, item) {
		const struct matrix_route *route = &entry->routes[i];
		struct route wanted = load_route(item);

		same &= route->cost == wanted.cost && route->count == wanted.count &&
			route->hash == number(item, "hash") &&
			!memcmp(route->relays, wanted.relays, sizeof(wanted.relays));
	}
	return same;
}

/* The attachment must be that of the vector @attachment, or empty if that is NULL. */
static bool reads_as(struct bytes written, const json_t *vector, struct world world,
		     const json_t *attachment)
{
	const json_t *entries = json_object_get(vector, "entries");
	struct matrix matrix;
	bool same = matrix_read(&matrix, written.data, written.size) &&
		    matrix_same_fleet(matrix.fleet, world.fleet) &&
		    matrix.created_at == number(vector, "created_at") &&
		    matrix.computation_ms == number(vector, "optimize_time_ms") &&
		    matrix.cost_matrix_size == strlen(text(vector, "cost_matrix")) / 2 &&
		    bytes_are(attachment, "attachment", matrix.attachment,
			      matrix.attachment_size) &&
		    !memcmp(matrix.costs, world.costs, matrix.entry_count);

	for (size_t i = 0; same && i < matrix.entry_count; i++)
		same = same_entry(&matrix.entries[i], json_array_get(entries, i));
	matrix_free(&matrix);
	return same;
}

FIXTURE(recorded)
{
	const json_t *matrices;
};

FIXTURE_SETUP(recorded)
{
	self->matrices = RECORDED("matrices");
	ASSERT_LT(0, json_array_size(self->matrices));
}

FIXTURE_TEARDOWN(recorded)
{
}

TEST_F(recorded, route_hashes)
{
	const json_t *item;
	size_t i;

	json_array_foreach(RECORDED("route_hashes"), i, item) {
		struct route route = load_route(item);

		EXPECT_EQ(number(item, "hash"), route_hash(&route));
	}
	EXPECT_LT(0, i);
}

TEST_F(recorded, cost_matrices)
{
	const json_t *vector;
	size_t i;

	json_array_foreach(self->matrices, i, vector) {
		struct world world = load_world(vector), read;
		struct bytes ours = cost_matrix_write(world.fleet, world.costs);

		ASSERT_TRUE(bytes_are(vector, "cost_matrix", ours.data, ours.size));
		ASSERT_EQ(NULL, cost_matrix_read(ours.data, ours.size, &read.fleet, &read.costs));
		ASSERT_TRUE(matrix_same_fleet(world.fleet, read.fleet));
		EXPECT_EQ(0, memcmp(world.costs, read.costs, pair_count(world.fleet->count)));
		free(ours.data);
		world_free(read);
		world_free(world);
	}
}

TEST_F(recorded, route_matrices)
{
	const json_t *vector;
	size_t i;

	json_array_foreach(self->matrices, i, vector) {
		struct world world = load_world(vector);
		struct bytes ours = write_route_matrix(vector, world);
		size_t size = strlen(text(vector, "route_matrix")) / 2;
		struct bytes theirs = { allocated(malloc(size + 1)), size };

		bytes(vector, "route_matrix", theirs.data, size);
		EXPECT_TRUE(reads_as(theirs, vector, world, vector));
		EXPECT_TRUE(reads_as(ours, vector, world, NULL));
		/* We never write an attachment. */
		if (!*text(vector, "attachment"))
			EXPECT_TRUE(bytes_are(vector, "route_matrix", ours.data, ours.size));
		free(theirs.data);
		free(ours.data);
		world_free(world);
	}
}

TEST_F(recorded, true_best_costs)
{
	const json_t *vector;
	size_t i;

	json_array_foreach(self->matrices, i, vector) {
		struct world world = load_world(vector);
		struct route_table *table = route_table_new(world.fleet, world.costs);

		for (size_t from = 1; from < world.fleet->count; from++)
			for (size_t to = 0; to < from; to++)
				EXPECT_EQ(element(vector, "true_best_costs", pair_index(from, to)),
					  route_table_cost(table, from, to));
		route_table_free(table);
		world_free(world);
	}
}

TEST_HARNESS_MAIN
