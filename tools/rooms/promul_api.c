// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Promul's two calls, which any game may make. */
#include "daemon/rate_limit.h"
#include "rooms.h"

#define MAX_PORTS_PER_ADDRESS 16

static struct rate_limit creations = { .per_second = 1, .burst = 30 };

static int show(struct http_call *call, const struct room_entry *entry)
{
	return http_json(call, HTTP_OK,
			 json_pack("{ss so si}", "joinCode", entry->room.name.text, "relayAddress",
				   options.host_name ? json_string(options.host_name) :
						       api_public_address(&call->client),
				   "relayPort", ntohs(entry->book.port ?: config.promul_port)));
}

static const char *header(const struct http_call *call, const char *name)
{
	return evhttp_find_header(evhttp_request_get_input_headers(call->request), name);
}

static int admit_creator(struct http_call *call, __u64 *stranger)
{
	if (options.closed || header(call, "Authorization"))
		return http_check_access(call, HTTP_API);
	*stranger = http_address_hash(&call->client);
	if (!rate_limit_take(&creations, *stranger))
		return http_fail(call, HTTP_TOO_MANY,
				 "too many rooms from this address: wait a second");
	if (promul_ports_taken_by(*stranger) >= MAX_PORTS_PER_ADDRESS)
		return http_fail(
			call, HTTP_TOO_MANY,
			"this address has %d rooms already: end one, or give the API secret",
			MAX_PORTS_PER_ADDRESS);
	return 0;
}

static int no_port_is_free(struct http_call *call)
{
	return http_fail(call, HTTP_SERVUNAVAIL, "every room's port is taken: try again later");
}

static int create(struct http_call *call)
{
	struct room_entry entry = { .room.protocol = ROOM_PROMUL };
	__u64 stranger = 0;
	int refusal = admit_creator(call, &stranger);

	if (refusal)
		return refusal;
	if (!config.promul_port)
		return http_fail(call, HTTP_SERVUNAVAIL, "this relay has Promul turned off");
	entry.book.port = promul_free_port();
	if (config.last_room_port && !entry.book.port)
		return no_port_is_free(call);
	/* The admin makes rooms for others. */
	if (options.reserve_host && !call->admin)
		memcpy(&entry.book.host_address, &call->client, sizeof(entry.book.host_address));
	refusal = api_create_room(call, &entry);
	if (refusal)
		return refusal;
	promul_assign_port(entry.book.port, entry.book.room, stranger);
	return show(call, &entry);
}

static int join_with(struct http_call *call, json_t *body)
{
	const char *name, *code = NULL;
	struct room_entry entry;
	json_t *value;

	json_object_foreach(body, name, value)
		if (!strcasecmp(name, "joinCode"))
			code = json_string_value(value);
	if (!code)
		return api_refuse(call, HTTP_BADREQUEST, "give joinCode, as a string");
	/* One that guesses must not learn which guess was right. */
	if (api_is_guessing(call) || room_find(&maps, code, &entry) ||
	    entry.room.protocol != ROOM_PROMUL)
		return api_refuse(call, HTTP_NOTFOUND, "no room has this code: check its capitals");
	/* xrelayctl makes rooms without one. */
	if (config.last_room_port && !entry.book.port) {
		__be16 port = promul_free_port();

		if (!port || room_set_port(&maps, &entry, port))
			return no_port_is_free(call);
		promul_assign_port(port, entry.book.room, 0);
	}
	return show(call, &entry);
}

static int join(struct http_call *call)
{
	if (strncasecmp(header(call, "Content-Type") ?: "", HTTP_JSON, strlen(HTTP_JSON)) != 0)
		return api_refuse(call, HTTP_UNSUPPORTED_TYPE, "send Content-Type: " HTTP_JSON);
	return api_with_body(call, join_with);
}

const struct http_route promul_routes[] = { { EVHTTP_REQ_PUT, HTTP_ANYONE, "/session/create",
					      create },
					    { EVHTTP_REQ_PUT, HTTP_ANYONE, "/session/join", join },
					    {} };
