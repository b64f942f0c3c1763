// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Rooms and members as JSON, the same for the daemon and for xrelayctl. */
#include <bpf/bpf.h>
#include <string.h>

#include "clock.h"
#include "room_store.h"

const char *room_protocol_name(__u8 protocol)
{
	return protocol == ROOM_PROMUL ? "promul" : "edgegap";
}

json_t *room_show_ip(const void *address)
{
	return json_string(IP_TEXT(address, 0));
}

static json_t *seconds_since(__u64 then_ns)
{
	__u64 now_ns = monotonic_ns();

	return then_ns ? json_integer(now_ns > then_ns ? (now_ns - then_ns) / XRELAY_NSEC_PER_SEC :
							 0) :
			 json_null();
}

/* Where it was last heard, or else where it may come from. */
static json_t *show_whereabouts(const struct room_member *member,
				const struct room_binding *binding)
{
	if (binding->heard_ns)
		return room_show_ip(&binding->path.peer);
	return member->allowed.halves[0] || member->allowed.halves[1] ?
		       room_show_ip(&member->allowed) :
		       json_null();
}

static json_t *show_member(const struct room_member *member, __u32 id)
{
	const struct room_binding *player = &member->bindings[ROOM_PLAYER];
	const struct room_binding *host = &member->bindings[ROOM_HOST];
	/* An Edgegap host may play as well. */
	const struct room_binding *binding = host->heard_ns + ROOM_SILENCE_NS > player->heard_ns &&
							     host->heard_ns ?
						     host :
						     player;

	return json_pack("{sI ss so so so sI sI}", "id", (json_int_t)id, "role",
			 !binding->heard_ns		 ? "invited" :
			 binding->seat == ROOM_HOST_SEAT ? "host" :
							   "player",
			 "address", show_whereabouts(member, binding), "port",
			 binding->heard_ns ? json_integer(ntohs(binding->path.peer_port)) :
					     json_null(),
			 "silent_seconds", seconds_since(binding->heard_ns), "packets",
			 (json_int_t)member->packets, "bytes", (json_int_t)member->bytes);
}

json_t *room_show(const struct room_maps *maps, const struct room_entry *entry, json_t **members)
{
	const struct room *room = &entry->room;
	json_int_t packets = 0, bytes = 0, count = 0;
	json_t *name = json_stringn(room->name.text, strnlen(room->name.text, ROOM_NAME_SIZE));

	if (members)
		*members = json_array();
	for (size_t i = 0; i < entry->book.member_count; i++) {
		struct room_member member;

		if (room_read_member(maps, entry, entry->book.members[i], &member))
			continue;
		count++;
		packets += member.packets;
		bytes += member.bytes;
		if (members)
			json_array_append_new(*members,
					      show_member(&member, entry->book.members[i]));
	}
	if (!json_string_length(name)) {
		json_decref(name);
		name = json_sprintf("%u", entry->book.room);
	}
	return json_pack("{so ss so so so sI sI sI}", "name", name, "protocol",
			 room_protocol_name(room->protocol), "port",
			 entry->book.port ? json_integer(ntohs(entry->book.port)) : json_null(),
			 "age_seconds", seconds_since(room->created_ns), "idle_seconds",
			 seconds_since(room->active_ns), "member_count", count, "packets", packets,
			 "bytes", bytes);
}
