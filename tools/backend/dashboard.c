// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The dashboard's files, and what it asks for. */
#include <math.h>
#include <sodium.h>

#include "backend.h"
#include "cluster.h"
#include "counters.h"
#include "plan.h"

HTTP_BUILT_IN(page, HTTP_HTML, "tools/backend/web/index.html")
HTTP_BUILT_IN(script, HTTP_SCRIPT, "tools/backend/web/dashboard.js")
HTTP_BUILT_IN(style, HTTP_STYLE, "tools/backend/web/dashboard.css")
HTTP_BUILT_IN(relays_module, HTTP_SCRIPT, "tools/backend/web/relays.js")
HTTP_BUILT_IN(costs_module, HTTP_SCRIPT, "tools/backend/web/costs.js")
HTTP_BUILT_IN(routes_module, HTTP_SCRIPT, "tools/backend/web/routes.js")
HTTP_BUILT_IN(player_module, HTTP_SCRIPT, "tools/backend/web/player.js")

static json_t *show_drops(const struct member *member)
{
	json_t *drops = json_object();

	for (unsigned int i = 0; i < XRELAY_COUNTER_SLOTS; i++)
		if (member->counters[i] && relay_counter_kind(i) == COUNTER_KIND_DROP)
			json_object_set_new_nocheck(drops, fleet_counter_name(i),
						    json_integer(member->counters[i] & INT64_MAX));
	return drops;
}

/* A relay may send any bits. */
static json_int_t rate(float value)
{
	return value > 0 && value < 1e15F ? llroundf(value) : 0;
}

static json_t *show_relay(size_t index, __u64 now)
{
	const struct fleet_relay *relay = &roster->fleet->relays[index];
	const struct member *member = &roster->members[index];
	enum relay_status status = roster_status(roster, index, now);
	const struct control_load load = status == RELAY_OFFLINE ? (struct control_load){} :
								   member->load;
	__u32 heard_at = roster->presences[index].heard_at;

	return json_pack("{ss ss ss sb ss so sI sI sI sI so}", "name", relay->name, "address",
			 ENDPOINT_TEXT(relay->address), "status", relay_status_name(status), "dest",
			 relay->dest, "version", member->version, "silent_seconds",
			 heard_at ? json_integer(now - heard_at) : json_null(), "sessions",
			 (json_int_t)load.sessions, "packets_per_second",
			 rate(load.packets_received_per_second), "received_kbps",
			 rate(load.received_kbps), "sent_kbps", rate(load.sent_kbps), "drops",
			 show_drops(member));
}

static int relays(struct http_call *call)
{
	json_t *list = json_array();

	for (size_t i = 0; i < roster->fleet->count; i++)
		json_array_append_new(list, show_relay(i, uptime()));
	return http_json(call, HTTP_OK,
			 json_pack("{sb sb ss sI so}", "ready", cluster_is_ready(), "leader",
				   cluster_is_leader(), "redis",
				   !settings.redis	  ? "off" :
				   cluster_is_connected() ? "connected" :
							    "lost",
				   "optimize_ms", (json_int_t)plan->took_ms, "relays", list));
}

static int costs(struct http_call *call)
{
	size_t pairs = pair_count(plan->fleet->count);
	size_t size = sodium_base64_ENCODED_LEN(pairs, sodium_base64_VARIANT_ORIGINAL);
	char *text = allocated(malloc(size));
	json_t *names = json_array(), *answer;

	for (size_t i = 0; i < plan->fleet->count; i++)
		json_array_append_new(names,
				      json_string(plan->fleet->relays[i].name) ?: json_string("?"));
	sodium_bin2base64(text, size, plan->costs, pairs, sodium_base64_VARIANT_ORIGINAL);
	answer = json_pack("{so so}", "relays", names, "costs", json_string_nocheck(text));
	free(text);
	return http_json(call, HTTP_OK, answer);
}

static json_t *show_route(const struct route *route, __u8 direct)
{
	json_t *names = json_array();
	int price = 0;

	for (size_t i = 0; i < route->count; i++) {
		const struct fleet_relay *relay = &plan->fleet->relays[route->relays[i]];

		json_array_append_new(names, json_string(relay->name));
		price += relay->price;
	}
	return json_pack("{so si so si}", "relays", names, "cost_ms", route->cost, "saves_ms",
			 direct == COST_NONE ? json_null() : json_integer(direct - route->cost),
			 "price", price);
}

static int named_relay(struct http_call *call, const char *parameter)
{
	char name[FLEET_MAX_NAME + 1] = "";

	return http_parameter(call, parameter, name, sizeof(name)) ?
		       fleet_find_name(plan->fleet, name) :
		       NO_RELAY;
}

static int routes(struct http_call *call)
{
	int from = named_relay(call, "from"), to = named_relay(call, "to");
	struct route found[ROUTES_PER_PAIR];
	json_t *list;
	size_t count;
	__u8 direct;

	if (from == NO_RELAY || to == NO_RELAY || from == to)
		return http_fail(call, HTTP_NOTFOUND,
				 "give the names of two different relays as from and to");
	direct = plan->costs[pair_index(from, to)];
	count = route_table_routes(plan->table, from, to, found);
	list = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, show_route(&found[i], direct));
	return http_json(call, HTTP_OK,
			 json_pack("{so sb so}", "direct_ms",
				   direct == COST_NONE ? json_null() : json_integer(direct),
				   "optimized",
				   plan->fleet->relays[from].dest || plan->fleet->relays[to].dest,
				   "routes", list));
}

const struct http_route dashboard_routes[] = {
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/", page },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/dashboard.js", script },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/dashboard.css", style },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/relays.js", relays_module },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/costs.js", costs_module },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/routes.js", routes_module },
	{ EVHTTP_REQ_GET, HTTP_ANYONE, "/player.js", player_module },
	{ EVHTTP_REQ_GET, HTTP_ADMIN, "/api/v1/relays", relays },
	{ EVHTTP_REQ_GET, HTTP_ADMIN, "/api/v1/costs", costs },
	{ EVHTTP_REQ_GET, HTTP_ADMIN, "/api/v1/routes", routes },
	{}
};
