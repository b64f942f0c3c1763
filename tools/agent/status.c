// SPDX-License-Identifier: GPL-2.0 OR MIT
/* /health and /metrics. */
#include "agent.h"
#include "daemon/environment.h"
#include "daemon/http_server.h"

/* After this long a backend takes the relay for offline. */
#define SILENCE_NS (30 * XRELAY_NSEC_PER_SEC)

static bool in_fleet(void)
{
	return fleet.updates && monotonic_ns() - fleet.answered_ns < SILENCE_NS;
}

static int health(struct http_call *call)
{
	const char *fault = updater_is_draining() ? "draining" :
			    !in_fleet()		  ? "no answer from the backend" :
						    plane_fault();

	return http_text(call, fault ? HTTP_SERVUNAVAIL : HTTP_OK, fault ?: "OK");
}

static int metrics(struct http_call *call)
{
	FILE *stream = http_stream(call, HTTP_METRICS);
	__u64 counters[XRELAY_COUNTER_SLOTS];

	metric_write(stream, "xrelay_agent_in_fleet", "Whether the backend answered within 30 s.",
		     in_fleet());
	metric_write(stream, "xrelay_agent_draining", "Whether it is draining.",
		     updater_is_draining());
	metric_write(stream, "xrelay_agent_peers", "Relays that it pings.", fleet.peer_count);
	metric_write(stream, "xrelay_agent_updates_total", "Updates that were answered.",
		     fleet.updates);
	metric_write(stream, "xrelay_agent_update_failures_total", "Updates that failed.",
		     fleet.failures);
	plane_counters(counters);
	relay_counters_as_metrics(stream, counters);
	return HTTP_OK;
}

static const struct http_route routes[] = { { EVHTTP_REQ_GET, HTTP_HEALTH, "/health", health },
					    { EVHTTP_REQ_GET, HTTP_READER, "/metrics", metrics },
					    {} };

void status_start(void)
{
	static const struct http_route *const lists[] = { routes, NULL };

	if (!settings.metrics_address)
		return;
	http_server_start(lists, NULL);
	http_listen("XRELAY_METRICS_LISTEN", settings.metrics_address,
		    !environment_secret("XRELAY_ADMIN_SECRET") &&
			    http_address_is_loopback(settings.metrics_address));
}
