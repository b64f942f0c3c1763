// SPDX-License-Identifier: GPL-2.0 OR MIT
/* room: lists and edits rooms in the maps, with or without the daemon. */

#include "ctl.h"
#include "map_walk.h"
#include "room_store.h"

static const struct room_maps *maps(void)
{
	static struct room_maps opened;
	int result = opened.rooms ? 0 : room_maps_open(&opened, options.pins);

	if (result)
		fail(result == -ENOENT ? EXIT_NOT_FOUND : EXIT_FAILURE, "%s: %s", options.pins,
		     relay_pins_fault(result));
	return &opened;
}

static void changed(int result)
{
	if (result == -E2BIG)
		fail(EXIT_FAILURE, "the tables are full: close a room, or load with more --rooms");
	if (result == -EUSERS)
		fail(EXIT_FAILURE, "the room has its %d members: kick one", ROOM_MAX_MEMBERS);
	must(result, "the room");
}

static void note_user(const void *key, const void *member, void *data)
{
	struct room_book *book = data;

	if (load64(key) >> 32 == book->room && book->member_count < ROOM_MAX_MEMBERS &&
	    ((const struct room_member *)member)->protocol == ROOM_EDGEGAP)
		book->members[book->member_count++] = load32(key);
}

/* A room that was made with bpftool has no book to name its members. */
static bool find_number(__u32 number, struct room_entry *entry)
{
	if (room_find_number(maps(), number, entry))
		return false;
	if (!*entry->room.name.text)
		map_walk_all(MAP_WALK(maps()->members, __u64, struct room_member, note_user,
				      &entry->book));
	return true;
}

static struct room_entry named_room(const char *name)
{
	struct room_entry entry;
	char *end;
	__u64 number = strtoull(name, &end, 10);

	if (room_find(maps(), name, &entry) &&
	    (*end || number > UINT32_MAX || !find_number(number, &entry)))
		fail(EXIT_NOT_FOUND, "no room is called %s: see 'xrelayctl room list'", name);
	return entry;
}

static int list(char **arguments)
{
	struct room_listing listing = room_list(maps());
	json_t *rooms = json_array();
	struct room_entry entry;

	for (size_t i = 0; i < listing.count; i++)
		if (find_number(listing.rows[i].number, &entry))
			json_array_append_new(rooms, room_show(maps(), &entry, NULL));
	return print(rooms);
}

static int print_room(const struct room_entry *entry)
{
	json_t *members, *room = room_show(maps(), entry, &members);

	if (entry->room.protocol == ROOM_EDGEGAP)
		json_object_set_new(room, "session_token", json_integer(entry->book.room));
	json_object_set_new(room, "members", members);
	return print(room);
}

static int show(char **arguments)
{
	struct room_entry entry = named_room(arguments[0]);

	return print_room(&entry);
}

static int create(char **arguments)
{
	struct room_entry entry = {};

	field_parse(&(struct field){ "protocol", FIELD_CHOICE, 0, 1, "edgegap|promul" },
		    arguments[0], &entry.room.protocol);
	changed(room_create(maps(), &entry));
	return print_room(&entry);
}

static int authorize(char **arguments)
{
	struct room_entry entry = named_room(arguments[0]);
	struct in6_addr address = in6addr_any;
	__u32 token = 0;

	if (entry.room.protocol != ROOM_EDGEGAP)
		fail(EXIT_USAGE, "a Promul room needs no users: give its players its name");
	if (strcasecmp(arguments[1], "any") != 0 && !ip_parse(&address, arguments[1]))
		fail(EXIT_USAGE, "'%s' is not an IPv4 or IPv6 address, or any", arguments[1]);
	changed(room_authorize(maps(), &entry, &address, &token));
	return print(json_pack("{sI sI}", "session_token", (json_int_t)entry.book.room,
			       "user_token", (json_int_t)token));
}

static int kick(char **arguments)
{
	struct room_entry entry = named_room(arguments[0]);
	__u32 id;

	operand_parse("id", FIELD_NUMBER, &id, sizeof(id), arguments[1]);
	if (room_remove_member(maps(), &entry, id))
		fail(EXIT_NOT_FOUND, "the room has no member %u: see 'xrelayctl room show'", id);
	return 0;
}

static int close_room(char **arguments)
{
	struct room_entry entry = named_room(arguments[0]);

	room_close(maps(), &entry);
	return 0;
}

const struct command room_commands[] = {
	{ "room list", "", "Edgegap's and Promul's rooms, with their traffic", NULL, list },
	{ "room show", "NAME", "one, with its members", NULL, show },
	{ "room create", "edgegap|promul", "make one", NULL, create },
	{ "room authorize", "NAME ADDRESS|any", "add an Edgegap user", NULL, authorize },
	{ "room kick", "NAME ID", "remove a member", NULL, kick },
	{ "room close", "NAME", "delete one", NULL, close_room },
	{}
};
