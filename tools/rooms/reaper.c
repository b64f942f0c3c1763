// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Deletes rooms that have been silent, and what a room has left behind, a few at a time. */
#include "map_walk.h"
#include "rooms.h"

#define STEP_ENTRIES 512
#define STEP_NS (50 * NSEC_PER_MSEC)
#define LONGEST_REST_SECONDS 10

static struct map_walk walks[3];
static struct event *timer;

static bool room_exists(__u32 number)
{
	struct room room;

	return bpf_map_lookup_elem(maps.rooms, &number, &room) != -ENOENT;
}

static void visit_book(const void *name, const void *book, void *unused)
{
	struct room_entry entry = { .room.name = *(const struct room_name *)name,
				    .book = *(const struct room_book *)book };
	bool gone = bpf_map_lookup_elem(maps.rooms, &entry.book.room, &entry.room) == -ENOENT;

	if (!gone &&
	    entry.room.active_ns + options.idle_seconds * XRELAY_NSEC_PER_SEC > monotonic_ns())
		return;
	tally.rooms_expired += !gone;
	api_close_room(&entry);
}

static void visit_member(const void *key, const void *value, void *unused)
{
	const struct room_member *member = value;

	if (!room_exists(member->protocol == ROOM_EDGEGAP ? load64(key) >> 32 : member->room))
		bpf_map_delete_elem(maps.members, key);
}

static void visit_seat(const void *key, const void *seat, void *unused)
{
	if (!room_exists(load64(key) >> 32))
		bpf_map_delete_elem(maps.seats, key);
}

static void step(void)
{
	static size_t current;
	long rest = options.idle_seconds < LONGEST_REST_SECONDS ? options.idle_seconds :
								  LONGEST_REST_SECONDS;
	bool finished = map_walk_step(&walks[current], STEP_ENTRIES) <= 0;

	current = (current + finished) % (sizeof(walks) / sizeof(*walks));
	loop_schedule(timer, finished && !current ? rest * XRELAY_NSEC_PER_SEC : STEP_NS);
}

void reaper_start(void)
{
	walks[0] = *MAP_WALK(maps.books, struct room_name, struct room_book, visit_book, NULL);
	walks[1] = *MAP_WALK(maps.members, __u64, struct room_member, visit_member, NULL);
	walks[2] = *MAP_WALK(maps.seats, __u64, struct room_seat, visit_seat, NULL);
	timer = loop_timer(step);
	loop_schedule(timer, STEP_NS);
}
