// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reading cost matrices, whole and damaged, and the command that turns them into routes. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/mman.h>

#include "clock.h"
#include "fatal.h"
#include "matrix_reader.h"
#include "optimizer/optimizer.h"
#include "random.h"
#include "world.h"

/* Offsets in a cost matrix. All but the first lie in the first relay. */
enum { COUNT_AT = 4, ADDRESS_KIND_AT = 16, NAME_LENGTH_AT = 23, NAME_AT = 24 };

/* With names of every extreme, and a relay without an address. */
static struct world odd_world(size_t relays)
{
	struct world world = world_new(relays, relays);

	for (size_t i = 0; i < relays; i++) {
		struct fleet_relay *relay = &world.fleet->relays[i];

		relay->price = i + 1;
		relay->dest = i % 3;
		if (i % 4 == 1)
			relay->name[0] = '\0';
		if (i % 4 == 2)
			memset(relay->name, 'x', FLEET_MAX_NAME);
		if (i % 5 == 1)
			relay->address = (struct endpoint){};
	}
	return world;
}

/* What is wrong, or "". It reads a copy of the exact size, for a sanitiser to guard. */
static const char *problem_with(const __u8 *data, size_t size)
{
	__u8 *copy = memcpy(allocated(malloc(size ?: 1)), data, size);
	struct world world;
	const char *problem = cost_matrix_read(copy, size, &world.fleet, &world.costs);

	if (!problem) {
		route_table_free(route_table_new(world.fleet, world.costs));
		world_free(world);
	}
	free(copy);
	return problem ?: "";
}

static bool reads_as(struct bytes matrix, struct world expected)
{
	struct world world;
	bool same;

	if (cost_matrix_read(matrix.data, matrix.size, &world.fleet, &world.costs))
		return false;
	same = matrix_same_fleet(expected.fleet, world.fleet) &&
	       !memcmp(expected.costs, world.costs, pair_count(world.fleet->count));
	world_free(world);
	return same;
}

TEST(cost_matrices_are_read_whole_or_not_at_all)
{
	for (size_t relays = 0; relays < 18; relays++) {
		struct world world = odd_world(relays);
		struct bytes matrix = cost_matrix_write(world.fleet, world.costs);

		EXPECT_TRUE(reads_as(matrix, world));
		for (size_t size = 0; size < matrix.size; size++)
			ASSERT_NE(NULL, strstr(problem_with(matrix.data, size),
					       size ? "cut short" : "empty"));
		matrix.data = allocated(realloc(matrix.data, matrix.size + 1));
		matrix.data[matrix.size] = 0;
		EXPECT_NE(NULL, strstr(problem_with(matrix.data, matrix.size + 1), "more bytes"));
		free(matrix.data);
		world_free(world);
	}
}

FIXTURE(matrix)
{
	struct world world;
	struct bytes costs;
	int input, output;
};

FIXTURE_SETUP(matrix)
{
	self->world = odd_world(7);
	self->costs = cost_matrix_write(self->world.fleet, self->world.costs);
	self->input = memfd_create("input", 0);
	self->output = memfd_create("output", 0);
	ASSERT_EQ(self->costs.size,
		  (size_t)pwrite(self->input, self->costs.data, self->costs.size, 0));
}

FIXTURE_TEARDOWN(matrix)
{
	free(self->costs.data);
	world_free(self->world);
}

TEST_F(matrix, version_1_has_no_prices)
{
	struct bytes old = { self->costs.data, self->costs.size - 7 };

	old.data[0] = 1;
	old.data[old.size - 1] = self->costs.data[self->costs.size - 1];
	for (size_t i = 0; i < 7; i++)
		self->world.fleet->relays[i].price = 0;
	EXPECT_TRUE(reads_as(old, self->world));
}

TEST_F(matrix, each_fault_is_named)
{
	const struct {
		size_t at;
		__u8 value;
		const char *message;
	} faults[] = {
		{ 0, 0, "version" },
		{ 0, 3, "version" },
		{ COUNT_AT + 1, 3, "cut short" },
		{ COUNT_AT + 1, 4, "more than 1000" },
		{ COUNT_AT + 3, 255, "more than 1000" },
		{ ADDRESS_KIND_AT, 2, "not IPv4" },
		{ ADDRESS_KIND_AT, 3, "not IPv4" },
		{ ADDRESS_KIND_AT, 5, "padding" },
		{ NAME_LENGTH_AT, 63, "62 bytes" },
		{ NAME_AT, 0, "zero byte" },
		{ self->costs.size - 1, 128, "padding" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		__u8 *byte = &self->costs.data[faults[i].at], original = *byte;

		*byte = faults[i].value;
		EXPECT_NE(NULL, strstr(problem_with(self->costs.data, self->costs.size),
				       faults[i].message));
		*byte = original;
	}
}

TEST_F(matrix, random_damage_is_survived)
{
	__u8 *damaged = allocated(malloc(self->costs.size));
	size_t refused = 0;
	__u64 random = 1;

	for (int round = 0; round < 20000; round++) {
		memcpy(damaged, self->costs.data, self->costs.size);
		for (int i = 0; i <= round % 8; i++)
			damaged[random_below(&random, self->costs.size)] = random_next(&random);
		refused += *problem_with(damaged, self->costs.size) != '\0';
	}
	free(damaged);
	EXPECT_LT(1000, refused);
	EXPECT_GT(19000, refused);
}

/* Whether the command fails and says @message, or if that is NULL, succeeds in silence. */
static bool command_says(int input, int output, const char *message)
{
	int errors = memfd_create("errors", 0), status = -1;
	char said[256] = "";
	pid_t child = fork();

	if (!child) {
		if (input < 0 || output < 0 || errors < 0)
			_exit(2);
		dup2(input, STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		dup2(errors, STDERR_FILENO);
		_exit(optimize_command());
	}
	waitpid(child, &status, 0);
	if (pread(errors, said, sizeof(said) - 1, 0) < 0)
		return false;
	close(errors);
	return message ? status == W_EXITCODE(1, 0) && strstr(said, message) : !status && !*said;
}

/* Large enough for both the output and the costs at its end to overflow the command's buffer. */
TEST_F_TIMEOUT(matrix, the_command_writes_what_the_backend_would, 180)
{
	struct world world = odd_world(FLEET_MAX_RELAYS);
	struct bytes costs = cost_matrix_write(world.fleet, world.costs), expected, written;
	struct route_table *table = route_table_new(world.fleet, world.costs);
	size_t tail = 4 + pair_count(FLEET_MAX_RELAYS) + FLEET_MAX_RELAYS + 1;
	struct matrix matrix;

	ASSERT_EQ(costs.size, (size_t)pwrite(self->input, costs.data, costs.size, 0));
	ASSERT_TRUE(command_says(self->input, self->output, NULL));
	written.size = lseek(self->output, 0, SEEK_END);
	written.data = mmap(NULL, written.size, PROT_READ, MAP_SHARED, self->output, 0);
	ASSERT_NE(MAP_FAILED, written.data);
	ASSERT_TRUE(matrix_read(&matrix, written.data, written.size));
	EXPECT_TRUE(matrix_same_fleet(world.fleet, matrix.fleet));
	EXPECT_EQ(0, memcmp(world.costs, matrix.costs, matrix.entry_count));
	EXPECT_EQ(costs.size, matrix.cost_matrix_size);
	EXPECT_GE(180, time(NULL) - matrix.created_at);
	EXPECT_GE(180000, matrix.computation_ms);

	/* The tail starts with the time taken, which differs. */
	expected = route_matrix_write(world.fleet, world.costs, table, matrix.created_at,
				      monotonic_ns());
	ASSERT_EQ(expected.size, written.size);
	EXPECT_EQ(0, memcmp(expected.data, written.data, written.size - tail));
	free(expected.data);
	matrix_free(&matrix);
	route_table_free(table);
	free(costs.data);
	world_free(world);
}

TEST_F(matrix, the_command_refuses_bad_input_and_writes_nothing)
{
	EXPECT_TRUE(command_says(open("/dev/null", O_RDONLY), self->output, "empty"));
	EXPECT_TRUE(command_says(open("/dev/zero", O_RDONLY), self->output, "version"));
	EXPECT_TRUE(command_says(open(".", O_RDONLY), self->output, "Is a directory"));
	ASSERT_EQ(0, ftruncate(self->input, 1LL << 40));
	EXPECT_TRUE(command_says(self->input, self->output, "more bytes"));
	EXPECT_EQ(0, lseek(self->output, 0, SEEK_END));
}

TEST_F(matrix, the_command_reports_write_errors)
{
	int ends[2];

	EXPECT_TRUE(command_says(self->input, open("/dev/full", O_WRONLY), "No space left"));
	ASSERT_EQ(0, pipe(ends));
	close(ends[0]);
	lseek(self->input, 0, SEEK_SET);
	EXPECT_TRUE(command_says(self->input, ends[1], "Broken pipe"));
}

TEST_F(matrix, the_command_spares_a_terminal)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);

	if (terminal < 0)
		SKIP(return, "no pseudo-terminals");
	EXPECT_TRUE(command_says(self->input, terminal, "terminal"));
}

TEST_HARNESS_MAIN
