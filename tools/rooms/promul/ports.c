// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The ports that stand for rooms, for clients whose join code is always TEST. */
#include <sodium.h>

#include "connection.h"
#include "map_walk.h"

/* By port as it is on the wire. A room that has gone is noticed when its port is wanted. */
static __u32 port_rooms[1 << 16];
/* The hash of the address that asked for it, if that was without a secret. */
static __u64 port_takers[1 << 16];

void promul_assign_port(__be16 port, __u32 room, __u64 taker)
{
	if (!port)
		return;
	port_rooms[port] = room;
	port_takers[port] = taker;
}

__u32 promul_port_room(__be16 port)
{
	return port_rooms[port];
}

static bool is_free(__be16 port)
{
	struct room room;

	return !port_rooms[port] || bpf_map_lookup_elem(maps.rooms, &port_rooms[port], &room);
}

unsigned int promul_ports_taken_by(__u64 taker)
{
	unsigned int count = 0;

	for (int port = ntohs(config.first_room_port); port && port <= ntohs(config.last_room_port);
	     port++)
		count += port_takers[htons(port)] == taker && !is_free(htons(port));
	return count;
}

/* By chance, since the port is all that keeps strangers out. */
__be16 promul_free_port(void)
{
	unsigned int first = ntohs(config.first_room_port);
	unsigned int count = first ? ntohs(config.last_room_port) - first + 1 : 0;
	unsigned int start = randombytes_uniform(count);

	for (unsigned int i = 0; i < count; i++) {
		__be16 port = htons(first + (start + i) % count);

		if (is_free(port))
			return port;
	}
	return 0;
}

static void note_port(const void *name, const void *value, void *unused)
{
	const struct room_book *book = value;

	promul_assign_port(book->port, book->room, 0);
}

void promul_ports_start(void)
{
	map_walk_all(MAP_WALK(maps.books, struct room_name, struct room_book, note_port, NULL));
}
