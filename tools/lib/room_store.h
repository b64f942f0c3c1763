/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Rooms as managers make, change and show them. The pinned maps are their only record. */
#ifndef XRELAY_LIB_ROOM_STORE_H
#define XRELAY_LIB_ROOM_STORE_H

#include <jansson.h>

#include "ip_prefix.h"
#include "room_maps.h"

struct room_maps {
	int config;
	int rooms;
	int books;
	int members;
	int seats;
	int order;
	/* Of the pins. Managers lock it while they change a book. */
	int folder;
};

struct room_entry {
	struct room room;
	struct room_book book;
};

/* All that return an int return 0 or a negative errno: -E2BIG if a table is full. */
int room_maps_open(struct room_maps *maps, const char *pins);

/* Given the protocol and whatever else it is to have, draws its number and its name. */
int room_create(const struct room_maps *maps, struct room_entry *entry);
int room_find(const struct room_maps *maps, const char *name, struct room_entry *entry);
/* Also finds one that was made without a name or a book. */
int room_find_number(const struct room_maps *maps, __u32 number, struct room_entry *entry);
int room_set_port(const struct room_maps *maps, struct room_entry *entry, __be16 port);
void room_close(const struct room_maps *maps, const struct room_entry *entry);

/* Never 0. */
__u32 room_random_token(void);
/* Adds an Edgegap user with @token, or with a new one if that is 0. -EUSERS if the room is full. */
int room_authorize(const struct room_maps *maps, struct room_entry *entry,
		   const struct in6_addr *address, __u32 *token);
/* Adds an Edgegap user's token, or a Promul seat, to the book alone. */
int room_enrol(const struct room_maps *maps, struct room_entry *entry, __u32 id);
int room_remove_member(const struct room_maps *maps, struct room_entry *entry, __u32 id);
int room_read_member(const struct room_maps *maps, const struct room_entry *entry, __u32 id,
		     struct room_member *member);

struct room_listing {
	size_t count;
	/* Oldest first. The caller's to free(). */
	struct room_row {
		__u32 number;
		struct room room;
	} *rows;
};

struct room_listing room_list(const struct room_maps *maps);

/* room_show.c */
const char *room_protocol_name(__u8 protocol);
json_t *room_show_ip(const void *address);
/* Without its members, which are in @members if that is not NULL. */
json_t *room_show(const struct room_maps *maps, const struct room_entry *entry, json_t **members);

#endif /* XRELAY_LIB_ROOM_STORE_H */
