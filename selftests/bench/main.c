// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Measures one pinned relay under every load, and prints a table. */
#include <err.h>
#include <sched.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

#define SMALL 100

/*
 * The guest is too slow to give 100,000 sessions a game's rate each, and knows
 * no caches, so there a session gets one second of a 60 Hz game in a row.
 */
#define GAME_SECOND 120

static const struct column {
	const char *title;
	struct load load;
} columns[] = { { "forward 100", { LOAD_FORWARD, SMALL, GAME_SECOND } },
		{ "forward 1200", { LOAD_FORWARD, ROUTE_MAX_PAYLOAD, GAME_SECOND } },
		{ "scattered", { LOAD_FORWARD, SMALL, 0 } },
		{ "route request", { LOAD_ROUTE_REQUEST, 0, 0 } },
		{ "ping", { LOAD_PING, 0, 0 } },
		{ "junk 100", { LOAD_JUNK, SMALL, 0 } },
		{ "junk 1200", { LOAD_JUNK, ROUTE_MAX_PAYLOAD, 0 } },
		{} };

/* When time is measured every frame is scattered, so that column would repeat the first. */
static bool wanted(const struct column *column, bool counting)
{
	return counting || column->load.kind != LOAD_FORWARD || column->load.run;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
}

int main(int argc, char **argv)
{
	struct feeder_bpf *feeder;
	struct target target;
	bool counting;

	stay_on_this_cpu();
	if (argc == 2 && !strcmp(argv[1], "hash"))
		return printf("%.0f\n", measure_hash()) < 0;
	if (argc < 5 || sodium_init() < 0)
		errx(2,
		     "usage: bench hash, or: bench instructions|time|fill PINS basic|advanced SESSIONS...");
	counting = !strcmp(argv[1], "instructions");
	target_open(&target, argv[2], !strcmp(argv[3], "advanced"));
	if (!strcmp(argv[1], "fill")) {
		target_grow(&target, strtoul(argv[4], NULL, 10));
		return 0;
	}
	feeder = feeder_open(&target);

	printf("%9s", "sessions");
	for (const struct column *column = columns; column->title; column++)
		if (wanted(column, counting))
			printf("%15s", column->title);
	printf("%s\n", target.stubbed ? "  (crypto stubbed out)" : "");
	for (int i = 4; i < argc; i++) {
		target_grow(&target, strtoul(argv[i], NULL, 10) ?: 1);
		printf("%9u", target.sessions);
		for (const struct column *column = columns; column->title; column++)
			if (wanted(column, counting))
				printf("%15.0f",
				       counting ?
					       measure_instructions(feeder, &target, column->load) :
					       measure_time(feeder, &target, column->load));
		printf("\n");
		fflush(stdout);
	}
	target_shrink(&target, 0);
	return 0;
}
