// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /health and /metrics. */
#include "daemon/http_server.h"
#include "relay_maps.h"
#include "turn.h"

static void write_lists(FILE *stream)
{
	metric_heading(stream, "xrelay_turn_allocations", "Allocations that exist.");
	for (int transport = 0; transport < TURN_TRANSPORTS; transport++)
		fprintf(stream, "xrelay_turn_allocations{transport=\"%s\"} %u\n",
			turn_transport_name(transport), tally.allocations[transport]);
	metric_heading(stream, "xrelay_turn_answers_total",
		       "What the daemon answered; 200 is success.");
	for (unsigned int code = 0; code < STUN_CODES; code++)
		if (stun_reason(code))
			fprintf(stream, "xrelay_turn_answers_total{code=\"%u\"} %llu\n", code,
				tally.answers[code]);
	metric_heading(stream, "xrelay_turn_daemon_packets_total",
		       "What the daemon relayed or dropped, by the program's counters.");
	for (unsigned int counter = COUNTER_TURN_BINDING_ANSWERED; counter < COUNTER_TURN_NO_DAEMON;
	     counter++)
		if (counter <= COUNTER_TURN_HAIRPINNED || counter >= COUNTER_TURN_MALFORMED)
			fprintf(stream, "xrelay_turn_daemon_packets_total{outcome=\"%s\"} %llu\n",
				relay_counter_lower_name(counter), tally.packets[counter]);
}

static int metrics(struct http_call *call)
{
	FILE *stream = http_stream(call, HTTP_METRICS);

	write_lists(stream);
	metric_write(stream, "xrelay_turn_allocations_total", "Allocations made.", tally.created);
	metric_write(stream, "xrelay_turn_connections", "Clients on TCP, TLS or DTLS.",
		     tally.connections);
	metric_write(stream, "xrelay_turn_queue_drops_total",
		     "Frames that a connection could not take.", tally.queue_drops);
	metric_write(stream, "xrelay_turn_grants", "Entries in turn_grant_map.", tally.grants);
	metric_write(stream, "xrelay_turn_draining", "1 while it takes no new allocation.",
		     draining);
	relay_write_metrics(options.pins, stream);
	return HTTP_OK;
}

static int health(struct http_call *call)
{
	return draining ? http_text(call, HTTP_SERVUNAVAIL, "draining") :
			  http_text(call, HTTP_OK, "OK");
}

void metrics_start(void)
{
	static const struct http_route routes[] = {
		{ EVHTTP_REQ_GET, HTTP_HEALTH, "/health", health },
		{ EVHTTP_REQ_GET, HTTP_READER, "/metrics", metrics },
		{}
	};
	static const struct http_route *const lists[] = { routes, NULL };

	http_other_descriptors = TURN_SLOTS + options.max_connections;
	http_server_start(lists, NULL);
	http_listen("--http", options.http, http_address_is_loopback(options.http));
}
