// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The calls that serve both protocols' rooms, the admin page and the metrics. */
#include "relay_maps.h"
#include "rooms.h"

HTTP_BUILT_IN(page, HTTP_HTML, "tools/rooms/web/index.html")
HTTP_BUILT_IN(script, HTTP_SCRIPT, "tools/rooms/web/rooms.js")
HTTP_BUILT_IN(style, HTTP_STYLE, "tools/rooms/web/rooms.css")

/* The page's other calls take the API's secret too, and would then leave rooms out. */
static int sign_in(struct http_call *call)
{
	return HTTP_NOCONTENT;
}

static int list(struct http_call *call)
{
	char search[64] = "";
	struct page found;
	json_t *rooms;
	int refusal;

	if (!http_parameter(call, "search", search, sizeof(search)))
		return api_refuse(call, HTTP_BADREQUEST, "search must be text of at most 63 bytes");
	refusal = api_page(call, -1, search, &found);
	if (refusal)
		return refusal;
	rooms = json_array();
	for (size_t i = 0; i < found.count; i++) {
		json_t *members, *room = room_show(&maps, &found.entries[i], &members);

		json_object_set_new(room, "members", members);
		json_array_append_new(rooms, room);
	}
	free(found.entries);
	return http_json(call, HTTP_OK,
			 json_pack("{sI sI sI so}", "total", (json_int_t)found.total, "page",
				   (json_int_t)found.number, "pages", (json_int_t)found.pages,
				   "rooms", rooms));
}

static int close_room(struct http_call *call)
{
	struct room_entry entry;
	int refusal = api_find_room(call, call->rest, -1, &entry);

	if (!refusal)
		api_close_room(&entry);
	return refusal ?: HTTP_NOCONTENT;
}

/* In a body, since an Edgegap member's id is its token, and proxies log paths. */
static int kick_with(struct http_call *call, json_t *body)
{
	struct room_entry entry;
	const char *name;
	json_int_t id;
	int refusal;

	if (json_unpack(body, "{ss sI}", "room", &name, "member", &id) || id < 0 || id > UINT32_MAX)
		return api_refuse(call, HTTP_BADREQUEST,
				  "give the room's name, and the member's id");
	refusal = api_find_room(call, name, -1, &entry);
	if (refusal)
		return refusal;
	if (room_remove_member(&maps, &entry, id))
		return api_refuse(call, HTTP_NOTFOUND, "the room has no such member");
	promul_check_room(entry.book.room);
	return HTTP_NOCONTENT;
}

static int kick(struct http_call *call)
{
	return api_with_body(call, kick_with);
}

static void count_room(const void *number, const void *room, void *counts)
{
	((__u64 *)counts)[((const struct room *)room)->protocol == ROOM_PROMUL]++;
}

static int metrics(struct http_call *call)
{
	FILE *stream = http_stream(call, HTTP_METRICS);
	__u64 rooms[2] = {};

	census_walk(count_room, rooms);
	metric_heading(stream, "xrelay_rooms", "Rooms that exist.");
	for (int protocol = ROOM_EDGEGAP; protocol <= ROOM_PROMUL; protocol++)
		fprintf(stream, "xrelay_rooms{protocol=\"%s\"} %llu\n",
			room_protocol_name(protocol), rooms[protocol]);
	metric_write(stream, "xrelay_rooms_created_total", "Rooms made.", tally.rooms_created);
	metric_write(stream, "xrelay_rooms_expired_total", "Rooms deleted for their silence.",
		     tally.rooms_expired);
	metric_write(stream, "xrelay_promul_connections", "Promul's connections.",
		     tally.connections);
	metric_write(stream, "xrelay_promul_daemon_messages_total",
		     "Messages and fragments that the daemon relayed.", tally.messages);
	metric_write(stream, "xrelay_promul_resends_total", "Reliable packets sent again.",
		     tally.resends);
	metric_write(stream, "xrelay_promul_slow_members_total",
		     "Members sent away for not keeping up.", tally.slow_members);
	relay_write_metrics(options.pins, stream);
	return HTTP_OK;
}

static int health(struct http_call *call)
{
	return http_text(call, HTTP_OK, "OK");
}

const struct http_route admin_routes[] = { { EVHTTP_REQ_GET, HTTP_HEALTH, "/health", health },
					   { EVHTTP_REQ_GET, HTTP_READER, "/metrics", metrics },
					   { EVHTTP_REQ_GET, HTTP_ANYONE, "/", page },
					   { EVHTTP_REQ_GET, HTTP_ANYONE, "/rooms.js", script },
					   { EVHTTP_REQ_GET, HTTP_ANYONE, "/rooms.css", style },
					   { EVHTTP_REQ_GET, HTTP_ADMIN, "/sign-in", sign_in },
					   { EVHTTP_REQ_GET, HTTP_API, "/api/v1/rooms", list },
					   { EVHTTP_REQ_DELETE, HTTP_API, "/api/v1/rooms/*",
					     close_room },
					   { EVHTTP_REQ_POST, HTTP_API, "/api/v1/kick", kick },
					   {} };
