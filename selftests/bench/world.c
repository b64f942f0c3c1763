// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Writes the cost matrix of a made-up fleet, as input for timing optimisers. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "optimizer/optimizer.h"
#include "world.h"

static bool parse(const char *text, __u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

int main(int argc, char **argv)
{
	struct bytes matrix;
	struct world world;
	__u64 relays, seed;

	if (argc != 3 || !parse(argv[1], &relays) || !parse(argv[2], &seed) ||
	    relays > FLEET_MAX_RELAYS)
		errx(EXIT_FAILURE, "usage: world RELAYS SEED > FILE, with at most %d relays",
		     FLEET_MAX_RELAYS);
	world = world_new(relays, seed);
	matrix = cost_matrix_write(world.fleet, world.costs);
	if (fwrite(matrix.data, matrix.size, 1, stdout) != 1 || fflush(stdout))
		err(EXIT_FAILURE, "standard output");
	free(matrix.data);
	world_free(world);
	return EXIT_SUCCESS;
}
