// SPDX-License-Identifier: GPL-2.0 OR MIT
/* xrelay-backend optimize: a cost matrix in, and its route matrix out. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "clock.h"
#include "fatal.h"
#include "matrix.h"

/* The most that an unprivileged process gets by default. */
#define PIPE_SIZE (1 << 20)

/* Stops at @limit, for the input may have no end. */
static bool read_input(struct bytes *input, size_t limit)
{
	while (input->size < limit) {
		ssize_t size = read(STDIN_FILENO, input->data + input->size, limit - input->size);

		if (!size)
			break;
		if (size > 0)
			input->size += size;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

/* The matrix is sent as it is made, so that it need never be in memory. */
static bool write_routes(const struct fleet *fleet, const __u8 *costs, size_t cost_matrix_size)
{
	__u64 started_ns = monotonic_ns();
	struct route_table *table = route_table_new(fleet, costs);
	struct bit_writer writer = bit_writer_to_file(STDOUT_FILENO);
	int error;

	/* A reader that leaves is a write error like any other. */
	signal(SIGPIPE, SIG_IGN);
	/* Saves context switches, if it is a pipe. */
	fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
	route_matrix_put(&writer, fleet, costs, table, cost_matrix_size, time(NULL), started_ns);
	route_table_free(table);
	error = bit_writer_finish(&writer);
	if (error)
		warnx("standard output: %s; the route matrix is incomplete, so discard it",
		      strerror(error));
	return !error;
}

static bool optimize(struct bytes input)
{
	struct fleet *fleet;
	const char *problem;
	__u8 *costs;
	bool written;

	problem = cost_matrix_read(input.data, input.size, &fleet, &costs);
	if (problem) {
		warnx("standard input: %s", problem);
		return false;
	}
	written = write_routes(fleet, costs, input.size);
	free(fleet);
	free(costs);
	return written;
}

int optimize_command(void)
{
	/* Longer than any cost matrix, so input that is cut off here is refused. */
	size_t limit = matrix_size_limit(FLEET_MAX_RELAYS) + 1;
	struct bytes input = {};
	bool done = false;

	if (isatty(STDOUT_FILENO)) {
		warnx("standard output is a terminal, and a route matrix is binary; redirect it to a file or a pipe");
		return EXIT_FAILURE;
	}
	input.data = allocated(malloc(limit));
	if (read_input(&input, limit))
		done = optimize(input);
	else
		warnx("standard input: %s; redirect it from a cost matrix", strerror(errno));
	free(input.data);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
