// SPDX-License-Identifier: GPL-2.0 OR MIT
/* POST /api/v1/sessions: the matchmaker's call. */
#include <sodium.h>

#include "games.h"

#define DEFAULT_LIFETIME (4L * 3600)
#define MAX_LIFETIME (7L * 86400)
#define DEFAULT_KBPS 1024
#define MAX_KBPS 10000000

struct order {
	const char *server_address, *client_address, *label;
	int relays_only;
	json_int_t lifetime, kbps_up, kbps_down;
	json_t *locations[2], *server_relays;
};

/* Each returns NULL, or what is wrong. */

static const char *read_addresses(struct claims *claims, const struct order *order,
				  const struct in6_addr *caller)
{
	struct in6_addr client = in6addr_any;
	struct endpoint server;

	if (!endpoint_parse(&server, order->server_address) || !server.port)
		return "server_address must be the IPv4 ADDRESS:PORT that relays can reach it at";
	claims->server_address = server.address ?: ip_unmapped(caller);
	claims->server_port = server.port;
	if (!claims->server_address)
		return "0.0.0.0 stands for the caller's address, and that is not IPv4: give the address";
	if (order->client_address &&
	    (!ip_parse(&client, order->client_address) || !ip_unmapped(&client)))
		return "client_address must be an IPv4 address, without a port";
	claims->client_address = ip_unmapped(&client);
	return NULL;
}

static const char *read_terms(struct claims *claims, const struct order *order)
{
	if (order->label && (!*order->label || strlen(order->label) > MAX_LABEL))
		return "label must have 1 to 128 bytes";
	if (order->lifetime < 1 || order->lifetime > MAX_LIFETIME)
		return "lifetime_seconds must be from 1 to 604800";
	if (order->kbps_up < 1 || order->kbps_up > MAX_KBPS || order->kbps_down < 1 ||
	    order->kbps_down > MAX_KBPS)
		return "kbps_up and kbps_down must be from 1 to 10000000";
	claims->label = order->label ? label_hash(order->label) : 0;
	claims->expires_at = claims->created_at + order->lifetime;
	claims->kbps_up = order->kbps_up;
	claims->kbps_down = order->kbps_down;
	claims->flags = order->relays_only ? GAME_RELAYS_ONLY : 0;
	return NULL;
}

static const char *read_location(struct claims *claims, json_t *location)
{
	double latitude = 0, longitude = 0;

	if (location &&
	    (json_unpack(location, "{sF sF !}", "latitude", &latitude, "longitude", &longitude) ||
	     latitude < -90 || latitude > 90 || longitude < -180 || longitude > 180))
		return "a location must have a latitude (-90 to 90) and a longitude (-180 to 180)";
	claims->has_location = location != NULL;
	claims->latitude = latitude;
	claims->longitude = longitude;
	return NULL;
}

static const char *read_relays(struct claims *claims, const json_t *names)
{
	if (names && (!json_array_size(names) || json_array_size(names) > GAME_SERVER_RELAYS))
		return "server_relays must list 1 to 8 names";
	for (size_t i = 0; i < json_array_size(names); i++) {
		int relay = fleet_find_name(roster->fleet,
					    json_string_value(json_array_get(names, i)) ?: "");

		if (relay == NO_RELAY)
			return "server_relays must list names that are in the relays file";
		claims->relays[claims->relay_count++] = roster->fleet->relays[relay].id;
	}
	return NULL;
}

static int issue(struct http_call *call, const struct order *order)
{
	struct claims client = { .created_at = time(NULL) }, server;
	const char *fault = read_addresses(&client, order, &call->client) ?:
				    read_terms(&client, order);
	__u64 session_id;

	randombytes_buf(&session_id, sizeof(session_id));
	client.session_id = session_id;
	server = client;
	server.end = GAME_SERVER;
	fault = fault ?: read_location(&client, order->locations[GAME_CLIENT]);
	fault = fault ?: read_location(&server, order->locations[GAME_SERVER]);
	fault = fault ?: read_relays(&server, order->server_relays);
	if (fault)
		return http_fail(call, HTTP_BADREQUEST, "%s", fault);
	tally.sessions++;
	return http_json(call, HTTP_CREATED,
			 json_pack("{so sI so so}", "session_id",
				   json_sprintf("%016llx", session_id), "expires_at",
				   (json_int_t)client.expires_at, "client_ticket",
				   ticket_issue(&client), "server_ticket", ticket_issue(&server)));
}

static int create_session(struct http_call *call)
{
	struct order order = { .lifetime = DEFAULT_LIFETIME,
			       .kbps_up = DEFAULT_KBPS,
			       .kbps_down = DEFAULT_KBPS };
	const struct http_member members[] = {
		{ "server_address", "s", &order.server_address, true },
		{ "client_address", "s", &order.client_address, false },
		{ "label", "s", &order.label, false },
		{ "relays_only", "b", &order.relays_only, false },
		{ "lifetime_seconds", "I", &order.lifetime, false },
		{ "kbps_up", "I", &order.kbps_up, false },
		{ "kbps_down", "I", &order.kbps_down, false },
		{ "client_location", "o", &order.locations[GAME_CLIENT], false },
		{ "server_location", "o", &order.locations[GAME_SERVER], false },
		{ "server_relays", "o", &order.server_relays, false },
		{}
	};
	char fault[HTTP_FAULT_SIZE];
	json_t *body = http_json_body(call, fault);
	int status = body ? HTTP_BADREQUEST : http_fail(call, HTTP_BADREQUEST, "%s", fault);

	/* A misspelt relays_only would give both ends the other's address. */
	if (body && http_read_members(call, body, members, true))
		status = issue(call, &order);
	json_decref(body);
	return status;
}

const struct http_route session_routes[] = { { EVHTTP_REQ_POST, HTTP_API, "/api/v1/sessions",
					       create_session },
					     {} };
