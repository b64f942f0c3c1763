// SPDX-License-Identifier: GPL-2.0 OR MIT
/* GET /metrics, with relay-xdp's names. */
#include "backend.h"
#include "cluster.h"
#include "counters.h"
#include "plan.h"

#define FIRST_PROFILE_COUNTER 133
#define LABELS_SIZE (2 * FLEET_MAX_NAME + 64)

const char *fleet_counter_name(unsigned int counter)
{
	static const char *const profile[] = { "profile_parse_ns",	"profile_filter_ns",
					       "profile_map_lookup_ns", "profile_crypto_ns",
					       "profile_rewrite_ns",	"profile_total_ns",
					       "profile_samples" };

	if (counter - FIRST_PROFILE_COUNTER < sizeof(profile) / sizeof(*profile))
		return profile[counter - FIRST_PROFILE_COUNTER];
	return relay_counter_lower_name(counter);
}

static void write_labels(char *labels, const struct fleet_relay *relay)
{
	labels = stpcpy(labels, "{relay_name=\"");
	for (const char *letter = relay->name; *letter; letter++) {
		if (*letter == '\\' || *letter == '"')
			*labels++ = '\\';
		*labels++ = *letter;
	}
	sprintf(labels, "\",relay_id=\"%016llx\"} ", relay->id);
}

static void write_relay_counters(FILE *stream)
{
	static char labels[FLEET_MAX_RELAYS][LABELS_SIZE];
	__u64 seen[XRELAY_COUNTER_SLOTS] = {};
	size_t count = roster->fleet->count;

	for (size_t relay = 0; relay < count; relay++) {
		write_labels(labels[relay], &roster->fleet->relays[relay]);
		for (size_t i = 0; i < XRELAY_COUNTER_SLOTS; i++)
			seen[i] |= roster->members[relay].counters[i];
	}
	for (size_t i = 0; i < XRELAY_COUNTER_SLOTS; i++) {
		char name[96];

		if (!seen[i] || !fleet_counter_name(i))
			continue;
		snprintf(name, sizeof(name), "relay_counter_%s", fleet_counter_name(i));
		metric_heading(stream, name, "See the manual's page on counters.");
		for (size_t relay = 0; relay < count; relay++)
			fprintf(stream, "%s%s%llu\n", name, labels[relay],
				roster->members[relay].counters[i]);
	}
}

static int metrics(struct http_call *call)
{
	FILE *stream = http_stream(call, HTTP_METRICS);
	size_t online = 0;

	for (size_t i = 0; i < roster->fleet->count; i++)
		online += roster_status(roster, i, uptime()) == RELAY_ONLINE;
	write_relay_counters(stream);
	metric_write(stream, "relay_backend_active_relays", "Relays that are online.", online);
	metric_write(stream, "relay_backend_total_relays", "Relays in the relays file.",
		     roster->fleet->count);
	metric_write(stream, "relay_backend_uptime_seconds", "Time since the start.", uptime() - 1);
	metric_write(stream, "relay_backend_leader", "Whether this instance leads.",
		     cluster_is_leader());
	metric_write(stream, "relay_backend_ready", "Whether it is ready.", cluster_is_ready());
	metric_write(stream, "relay_backend_delay_completed", "Whether INITIAL_DELAY is over.",
		     cluster_delay_is_over());
	metric_write(stream, "relay_backend_route_matrix_optimize_ms",
		     "What the latest route matrix took.", plan->took_ms);
	metric_write(stream, "xrelay_backend_redis_connected", "Whether Redis answers.",
		     cluster_is_connected());
	metric_write(stream, "xrelay_backend_relay_updates_total", "Relays' updates taken.",
		     tally.relay_updates);
	metric_write(stream, "xrelay_backend_relay_updates_refused_total",
		     "Relays' updates refused.", tally.relay_updates_refused);
	metric_write(stream, "xrelay_backend_sessions_total", "Sessions made.", tally.sessions);
	metric_write(stream, "xrelay_backend_game_updates_total", "Updates given to games.",
		     tally.game_updates);
	metric_write(stream, "xrelay_backend_game_updates_refused_total", "Games' reports refused.",
		     tally.game_updates_refused);
	metric_write(stream, "xrelay_backend_game_updates_without_route_total",
		     "Updates to clients for which no route could be found.",
		     tally.game_updates_without_route);
	return HTTP_OK;
}

const struct http_route metrics_routes[] = { { EVHTTP_REQ_GET, HTTP_READER, "/metrics", metrics },
					     {} };
