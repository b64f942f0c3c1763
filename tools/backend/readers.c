// SPDX-License-Identifier: GPL-2.0 OR MIT
/* relay-xdp's read-only routes, in its formats. */
#include <ctype.h>

#include "backend.h"
#include "cluster.h"
#include "counters.h"
#include "plan.h"

static int health(struct http_call *call)
{
	return http_text(call, HTTP_OK, "OK");
}

static int ready(struct http_call *call)
{
	return cluster_is_ready() ? health(call) : http_text(call, HTTP_SERVUNAVAIL, "not ready");
}

static int status(struct http_call *call)
{
	return http_text(call, HTTP_OK, "xrelay-backend " XRELAY_VERSION "\n");
}

/* Readers would act on the matrices of a backend that has yet to hear from its relays. */
static int send_matrix(struct http_call *call, const struct bytes *matrix)
{
	call->type = HTTP_BINARY;
	return cluster_is_ready() ? plan_send(call, matrix) : HTTP_OK;
}

static int cost_matrix(struct http_call *call)
{
	return send_matrix(call, &plan->cost_matrix);
}

static int route_matrix(struct http_call *call)
{
	return send_matrix(call, &plan->route_matrix);
}

static int relays(struct http_call *call)
{
	roster_write_csv(roster, uptime(), http_stream(call, HTTP_TEXT));
	return HTTP_OK;
}

static void add_to(json_t *lists, const char *name, json_t *value)
{
	json_array_append_new(json_object_get(lists, name), value);
}

static int relay_data(struct http_call *call)
{
	json_t *lists = json_pack("{s[] s[] s[] s[] s[] s[] s[] s[] s[]}", "relay_ids",
				  "relay_names", "relay_addresses", "relay_latitudes",
				  "relay_longitudes", "relay_datacenter_ids", "relay_id_to_index",
				  "dest_relays", "dest_relay_names");

	for (size_t i = 0; i < roster->fleet->count; i++) {
		const struct fleet_relay *relay = &roster->fleet->relays[i];

		add_to(lists, "relay_ids", json_sprintf("%016llx", relay->id));
		add_to(lists, "relay_names", json_string(relay->name));
		add_to(lists, "relay_addresses", json_string(ENDPOINT_TEXT(relay->address)));
		add_to(lists, "relay_latitudes", json_real(relay->latitude));
		add_to(lists, "relay_longitudes", json_real(relay->longitude));
		add_to(lists, "relay_datacenter_ids",
		       json_sprintf("%016llx", relay->datacenter_id));
		add_to(lists, "relay_id_to_index", json_sprintf("%016llx - %zu", relay->id, i));
		add_to(lists, "dest_relays", json_string(relay->dest ? "1" : "0"));
		if (relay->dest)
			add_to(lists, "dest_relay_names", json_string(relay->name));
	}
	return http_json(call, HTTP_OK, lists);
}

/* There may be a million numbers, which printf() would take too long over. */
static void write_costs(FILE *stream, size_t from, const __u16 *online, size_t count)
{
	static struct {
		char text[5];
		__u8 length;
	} numbers[COST_NONE + 1];
	char line[4 * FLEET_MAX_RELAYS + 1], *end = line;

	for (int cost = COST_NONE; !numbers[0].length; cost--)
		numbers[cost].length = sprintf(numbers[cost].text, "%hhu,", (__u8)cost);
	for (size_t i = 0; i < count; i++) {
		__u8 cost;

		if (online[i] == from)
			continue;
		cost = plan->costs[pair_index(from, online[i])];
		memcpy(end, numbers[cost].text, 4);
		end += numbers[cost].length;
	}
	fprintf(stream, "%s: %.*s\n", plan->fleet->relays[from].name, (int)(end - line), line);
}

static int costs(struct http_call *call)
{
	__u16 online[FLEET_MAX_RELAYS];
	size_t count = 0;

	if (!cluster_is_ready())
		return http_text(call, HTTP_OK, "no cost matrix\n");
	for (size_t i = 0; i < plan->fleet->count; i++) {
		int relay = roster_find(roster, plan->fleet->relays[i].id);

		if (relay != NO_RELAY && roster_status(roster, relay, uptime()) == RELAY_ONLINE)
			online[count++] = i;
	}
	http_stream(call, HTTP_TEXT);
	for (size_t i = 0; i < count; i++)
		write_costs(call->stream, online[i], online, count);
	return HTTP_OK;
}

static int active_relays(struct http_call *call)
{
	FILE *stream = http_stream(call, HTTP_TEXT);

	for (size_t i = 0; i < roster->fleet->count; i++)
		if (roster_status(roster, i, uptime()) == RELAY_ONLINE)
			fprintf(stream, "%s, ", roster->fleet->relays[i].name);
	fputc('\n', stream);
	return HTTP_OK;
}

static int named_relay(const char *encoded, size_t length)
{
	char name[FLEET_MAX_NAME + 1];

	return http_decode(name, sizeof(name), encoded, length) ?
		       fleet_find_name(roster->fleet, name) :
		       NO_RELAY;
}

static int relay_counters(struct http_call *call)
{
	int relay = named_relay(call->rest, strlen(call->rest));
	FILE *stream;
	char *name;

	if (relay == NO_RELAY)
		return http_fail(call, HTTP_NOTFOUND, "no relay has this name: see /relays");
	stream = http_stream(call, HTTP_HTML);
	name = allocated(evhttp_htmlescape(roster->fleet->relays[relay].name));
	fprintf(stream,
		"<!DOCTYPE html>\n<meta http-equiv=\"refresh\" content=\"1\">\n"
		"<title>%s</title>\n<h1>%s</h1>\n<table>\n",
		name, name);
	free(name);
	for (unsigned int i = 0; i < XRELAY_COUNTER_SLOTS; i++) {
		const char *counter = fleet_counter_name(i);

		if (!counter)
			continue;
		fputs("<tr><td>RELAY_COUNTER_", stream);
		for (; *counter; counter++)
			fputc(toupper(*counter), stream);
		fprintf(stream, "</td><td>%llu</td></tr>\n", roster->members[relay].counters[i]);
	}
	fputs("</table>\n", stream);
	return HTTP_OK;
}

static void write_history(FILE *stream, const struct link_history *history)
{
	for (int figure = 0; figure < 3; figure++) {
		for (size_t i = 0; i < LINK_HISTORY; i++) {
			struct control_link link = history->samples[i];
			const float figures[] = { link.rtt, link.jitter, link_loss_percent(link) };
			float value = figures[figure];

			fprintf(stream, value == (int)value ? "%s%.1f" : "%s%.8g", i ? ", " : "[",
				value);
		}
		fputs("]\n", stream);
	}
}

static int relay_history(struct http_call *call)
{
	static const struct link_history empty;
	const struct fleet *fleet = roster->fleet;
	const char *slash = strchr(call->rest, '/');
	int from = slash ? named_relay(call->rest, slash - call->rest) : NO_RELAY;
	int to = slash ? named_relay(slash + 1, strlen(slash + 1)) : NO_RELAY;

	if (from == NO_RELAY || to == NO_RELAY || from == to)
		return http_fail(call, HTTP_NOTFOUND, "name two different relays: see /relays");
	fprintf(http_stream(call, HTTP_TEXT), "history: %s -> %s\n", fleet->relays[from].name,
		fleet->relays[to].name);
	write_history(call->stream,
		      (roster->histories ? roster->histories[from * fleet->count + to] : NULL) ?:
			      &empty);
	return HTTP_OK;
}

const struct http_route reader_routes[] = {
	{ EVHTTP_REQ_GET, HTTP_HEALTH, "/health", health },
	{ EVHTTP_REQ_GET, HTTP_HEALTH, "/vm_health", health },
	{ EVHTTP_REQ_GET, HTTP_HEALTH, "/lb_health", ready },
	{ EVHTTP_REQ_GET, HTTP_HEALTH, "/ready", ready },
	{ EVHTTP_REQ_GET, HTTP_HEALTH, "/status", status },
	{ EVHTTP_REQ_GET, HTTP_READER, "/cost_matrix", cost_matrix },
	{ EVHTTP_REQ_GET, HTTP_READER, "/route_matrix", route_matrix },
	{ EVHTTP_REQ_GET, HTTP_READER, "/relays", relays },
	{ EVHTTP_REQ_GET, HTTP_READER, "/relay_data", relay_data },
	{ EVHTTP_REQ_GET, HTTP_READER, "/costs", costs },
	{ EVHTTP_REQ_GET, HTTP_READER, "/active_relays", active_relays },
	{ EVHTTP_REQ_GET, HTTP_READER, "/relay_counters/*", relay_counters },
	{ EVHTTP_REQ_GET, HTTP_READER, "/relay_history/*", relay_history },
	{}
};
