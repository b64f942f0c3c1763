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

/* A room settles once a round, and a round shorter than this would time its cold start. */
#define FEWEST_TIMED 100000

static const struct room_row {
	const char *title;
	enum load_kind load;
	struct room_kind kind;
} room_rows[] = {
	{ "Edgegap, to the host", LOAD_ROOM_TO_HOST, {} },
	{ "... to a player", LOAD_ROOM_TO_PLAYER, {} },
	{ "... to the host, settling", LOAD_ROOM_SETTLING, {} },
	{ "... to the host, IPv6", LOAD_ROOM_TO_HOST, { .player_ipv6 = true, .host_ipv6 = true } },
	{ "... to the host, IPv4 to IPv6", LOAD_ROOM_TO_HOST, { .host_ipv6 = true } },
	{ "Promul, unreliable", LOAD_ROOM_TO_HOST, { .promul = true } },
	{ "... sequenced", LOAD_ROOM_SEQUENCED, { .promul = true } },
	{ "... unreliable, settling", LOAD_ROOM_SETTLING, { .promul = true } },
	{}
};

static const struct turn_row {
	const char *title;
	enum load_kind load;
	bool ipv6;
} turn_rows[] = { { "ChannelData, to a peer", LOAD_TURN_CHANNEL, false },
		  { "... to the client", LOAD_TURN_CHANNEL_BACK, false },
		  { "... between two clients", LOAD_TURN_HAIRPIN, false },
		  { "... to a peer, IPv6", LOAD_TURN_CHANNEL, true },
		  { "... to the client, IPv6", LOAD_TURN_CHANNEL_BACK, true },
		  { "Send indication", LOAD_TURN_SEND, false },
		  { "Data indication", LOAD_TURN_DATA, false },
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

static double measure(struct feeder_bpf *feeder, struct target *target, struct load load,
		      bool counting)
{
	return counting ? measure_instructions(feeder, target, load) :
			  measure_time(feeder, target, load);
}

static void print_routes(struct target *target, bool counting, char **counts)
{
	struct feeder_bpf *feeder = feeder_open(target);

	printf("%9s", "sessions");
	for (const struct column *column = columns; column->title; column++)
		if (wanted(column, counting))
			printf("%15s", column->title);
	printf("%s\n", target->stubbed ? "  (crypto stubbed out)" : "");
	for (; *counts; counts++) {
		target_grow(target, strtoul(*counts, NULL, 10) ?: 1);
		printf("%9u", target->sessions);
		for (const struct column *column = columns; column->title; column++)
			if (wanted(column, counting))
				printf("%15.0f", measure(feeder, target, column->load, counting));
		printf("\n");
		fflush(stdout);
	}
	target_shrink(target, 0);
}

static void print_heading(const char *title, char **counts)
{
	printf("%-30s", title);
	for (; *counts; counts++)
		printf("%9s", *counts);
	printf("\n");
}

static void print_turn(struct target *target, bool counting, char **counts)
{
	struct feeder_bpf *feeder = feeder_open(target);

	print_heading("allocations", counts);
	for (const struct turn_row *row = turn_rows; row->title; row++) {
		printf("%-30s", row->title);
		target->allocations.ipv6 = row->ipv6;
		for (char **count = counts; *count; count++) {
			allocations_make(&target->allocations, strtoul(*count, NULL, 10));
			printf("%9.0f", measure(feeder, target,
						(struct load){ row->load, SMALL, 0 }, counting));
		}
		printf("\n");
		fflush(stdout);
	}
}

static void print_rooms(struct target *target, bool counting, char **counts)
{
	struct feeder_bpf *feeder = feeder_open(target);
	struct rooms *rooms = &target->rooms;

	print_heading("rooms", counts);
	for (const struct room_row *row = room_rows; row->title; row++) {
		const struct load load = { row->load, SMALL, 0 };

		printf("%-30s", row->title);
		rooms->kind = row->kind;
		for (char **count = counts; *count; count++) {
			rooms_make(rooms, strtoul(*count, NULL, 10) ?: 1);
			target->frames = 0;
			if (!counting && load.kind == LOAD_ROOM_SETTLING &&
			    rooms->count < FEWEST_TIMED)
				printf("%9s", "-");
			else
				printf("%9.0f", measure(feeder, target, load, counting));
			rooms_clear(rooms);
		}
		printf("\n");
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	struct target target;
	bool counting, rooms;

	stay_on_this_cpu();
	if (argc == 2 && !strcmp(argv[1], "hash"))
		return printf("The module's hash adds %.0f ns to a ping, and %.0f ns to a forwarded packet.\n",
			      measure_hash(false), measure_hash(true)) < 0;
	if (argc < 5 || sodium_init() < 0)
		errx(2,
		     "usage: bench hash\n"
		     "   or: bench instructions|time|fill PINS basic|advanced|rooms|turn COUNT...");
	counting = !strcmp(argv[1], "instructions");
	rooms = !strcmp(argv[3], "rooms");
	target_open(&target, argv[2], !strcmp(argv[3], "advanced"));
	if (rooms)
		rooms_open(&target.rooms, argv[2]);
	if (!strcmp(argv[3], "turn")) {
		allocations_open(&target.allocations, argv[2]);
		print_turn(&target, counting, argv + 4);
		return 0;
	}
	if (strcmp(argv[1], "fill") != 0)
		(rooms ? print_rooms : print_routes)(&target, counting, argv + 4);
	else if (rooms)
		rooms_print_memory(&target.rooms, argv[2], strtoul(argv[4], NULL, 10));
	else
		target_grow(&target, strtoul(argv[4], NULL, 10));
	return 0;
}
