// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Edgegap's relay sessions. */

#include "rooms.h"

#define SESSIONS "/v1/relays/sessions"

static json_t *show_user(const struct room_entry *entry, __u32 token, struct in6_addr *address)
{
	struct room_member member;

	if (room_read_member(&maps, entry, token, &member))
		return NULL;
	memcpy(address, &member.allowed, sizeof(*address));
	return json_pack("{so si si sI}", "ip_address", room_show_ip(address), "latitude", 0,
			 "longitude", 0, "authorization_token", (json_int_t)token);
}

static json_t *show_port(const char *host, __be16 port)
{
	return json_pack("{si ss so}", "port", ntohs(port), "protocol", "UDP", "link",
			 json_sprintf(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, ntohs(port)));
}

static json_t *show_relay(const struct in6_addr *user)
{
	json_t *ip = api_public_address(user);
	const char *host = options.host_name ?: json_string_value(ip);

	return json_pack("{so ss s{so so}}", "ip", ip, "host", host, "ports", "server",
			 show_port(host, config.edgegap_host_port), "client",
			 show_port(host, config.edgegap_player_port));
}

/* With a @token, only that user. The relay's address is one that the first user can reach. */
static json_t *show_session(const struct room_entry *entry, __u32 token)
{
	struct in6_addr first = in6addr_loopback, address;
	json_t *users = token ? show_user(entry, token, &first) : json_array();

	for (size_t i = 0; !token && i < entry->book.member_count; i++)
		json_array_append_new(users, show_user(entry, entry->book.members[i],
						       i ? &address : &first));
	if (IN6_IS_ADDR_UNSPECIFIED(&first))
		first = in6addr_loopback;
	return json_pack("{ss sI ss sb sb sn so? so sn}", "session_id", entry->room.name.text,
			 "authorization_token", (json_int_t)entry->book.room, "status", "Linked",
			 "ready", true, "linked", true, "error",
			 token ? "session_user" : "session_users", users, "relay",
			 show_relay(&first), "webhook_url");
}

static bool parse_user(struct in6_addr *address, const char *text)
{
	return text && ip_parse(address, text) && !IN6_IS_ADDR_UNSPECIFIED(address) &&
	       (ip_unmapped(address) || !IN6_IS_ADDR_V4MAPPED(address));
}

static int create_with(struct http_call *call, json_t *body)
{
	const json_t *users = json_object_get(body, "users");
	struct room_entry entry = { .room.protocol = ROOM_EDGEGAP };
	struct in6_addr addresses[ROOM_MAX_MEMBERS];
	size_t count = json_array_size(users);
	int refusal;

	if (!count || count > ROOM_MAX_MEMBERS)
		return api_refuse(call, HTTP_BADREQUEST,
				  "users must list 1 to 100 of {\"ip\": ADDRESS}");
	for (size_t i = 0; i < count; i++)
		if (!parse_user(&addresses[i],
				json_string_value(json_object_get(json_array_get(users, i), "ip"))))
			return api_refuse(call, HTTP_BADREQUEST,
					  "each user's ip must be its IPv4 or IPv6 address");
	if (!config.edgegap_host_port)
		return http_fail(call, HTTP_SERVUNAVAIL, "this relay has Edgegap turned off");
	entry.book.any_address = options.any_address ||
				 json_is_true(json_object_get(body, "any_address"));
	entry.room.host_user = options.reserve_host ? room_random_token() : 0;
	refusal = api_create_room(call, &entry);
	for (size_t i = 0; !refusal && i < count; i++) {
		if (room_authorize(&maps, &entry, &addresses[i],
				   &(__u32){ i ? 0 : entry.room.host_user })) {
			api_close_room(&entry);
			refusal = api_is_full(call);
		}
	}
	return refusal ?: http_json(call, HTTP_OK, show_session(&entry, 0));
}

static int authorize_with(struct http_call *call, json_t *body)
{
	const char *name = json_string_value(json_object_get(body, "session_id"));
	struct room_entry entry;
	struct in6_addr address;
	__u32 token = 0;
	int result;

	if (!name || !parse_user(&address, json_string_value(json_object_get(body, "user_ip"))))
		return api_refuse(call, HTTP_BADREQUEST,
				  "give a session_id, and an IPv4 or IPv6 address as user_ip");
	result = api_find_room(call, name, ROOM_EDGEGAP, &entry);
	if (result)
		return result == HTTP_NOTFOUND ? HTTP_BADREQUEST : result;
	result = room_authorize(&maps, &entry, &address, &token);
	if (result == -EUSERS)
		return api_refuse(call, HTTP_CONFLICT, "the session has its 100 users: revoke one");
	return result ? api_is_full(call) : http_json(call, HTTP_OK, show_session(&entry, token));
}

static int revoke_with(struct http_call *call, json_t *body)
{
	struct room_entry entry;
	const char *name;
	json_int_t token;
	int refusal;

	if (json_unpack(body, "{ss sI}", "session_id", &name, "authorization_token", &token) ||
	    token < 0 || token > UINT32_MAX)
		return api_refuse(
			call, HTTP_BADREQUEST,
			"give a session_id, and the user's authorization_token as a number");
	refusal = api_find_room(call, name, ROOM_EDGEGAP, &entry);
	if (refusal)
		return refusal;
	if (room_remove_member(&maps, &entry, token))
		return api_refuse(call, HTTP_NOTFOUND, "the session has no such user");
	return http_json(call, HTTP_OK, show_session(&entry, 0));
}

static int create(struct http_call *call)
{
	return api_with_body(call, create_with);
}

static int authorize(struct http_call *call)
{
	return api_with_body(call, authorize_with);
}

static int revoke_user(struct http_call *call)
{
	return api_with_body(call, revoke_with);
}

static int show(struct http_call *call)
{
	struct room_entry entry;

	return api_find_room(call, call->rest, ROOM_EDGEGAP, &entry) ?:
		       http_json(call, HTTP_OK, show_session(&entry, 0));
}

static int delete_session(struct http_call *call)
{
	struct room_entry entry;
	int refusal = api_find_room(call, call->rest, ROOM_EDGEGAP, &entry);

	if (!refusal)
		api_close_room(&entry);
	return refusal ?: HTTP_NOCONTENT;
}

static int list(struct http_call *call)
{
	struct page page;
	int refusal = api_page(call, ROOM_EDGEGAP, "", &page);
	json_t *sessions, *pagination;

	if (refusal)
		return refusal;
	sessions = json_array();
	for (size_t i = 0; i < page.count; i++)
		json_array_append_new(sessions, show_session(&page.entries[i], 0));
	free(page.entries);
	pagination = json_pack("{sI so so sb sb s{sI}}", "number", (json_int_t)page.number,
			       "next_page_number",
			       page.number < page.pages ? json_integer(page.number + 1) :
							  json_null(),
			       "previous_page_number",
			       page.number > 1 ? json_integer(page.number - 1) : json_null(),
			       "has_next", page.number < page.pages, "has_previous",
			       page.number > 1, "paginator", "num_pages", (json_int_t)page.pages);
	return http_json(call, HTTP_OK,
			 json_pack("{so sI so}", "sessions", sessions, "total_count",
				   (json_int_t)page.total, "pagination", pagination));
}

static int own_address(struct http_call *call)
{
	return http_json(call, HTTP_OK,
			 json_pack("{so}", "public_ip", room_show_ip(&call->client)));
}

const struct http_route edgegap_routes[] = {
	{ EVHTTP_REQ_POST, HTTP_API, SESSIONS, create },
	{ EVHTTP_REQ_GET, HTTP_API, SESSIONS, list },
	{ EVHTTP_REQ_GET, HTTP_API, SESSIONS "/*", show },
	{ EVHTTP_REQ_DELETE, HTTP_API, SESSIONS "/*", delete_session },
	{ EVHTTP_REQ_POST, HTTP_API, SESSIONS ":authorize-user", authorize },
	{ EVHTTP_REQ_POST, HTTP_API, SESSIONS "%3Aauthorize-user", authorize },
	{ EVHTTP_REQ_POST, HTTP_API, SESSIONS ":revoke-user", revoke_user },
	{ EVHTTP_REQ_POST, HTTP_API, SESSIONS "%3Arevoke-user", revoke_user },
	{ EVHTTP_REQ_GET, HTTP_API, "/v1/ip", own_address },
	{}
};
