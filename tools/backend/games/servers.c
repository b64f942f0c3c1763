// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What each game server measured, by its address: one report serves all its sessions. */
#include "../cluster.h"
#include "daemon/rate_limit.h"
#include "games.h"

/* When all the ways of a set are taken, its oldest report goes. */
#define SETS 65536
#define WAYS 8

static struct server_report reports[SETS][WAYS];

/* Where this server's report is, or would go. */
static struct server_report *place_for(__be32 address, __be16 port)
{
	struct server_report *set = reports[keyed_hash((__u32[]){ address, port }, 8) % SETS];
	struct server_report *oldest = set;

	for (struct server_report *report = set; report < set + WAYS; report++) {
		if (report->address == address && report->port == port)
			return report;
		if (report->made_at_ms < oldest->made_at_ms)
			oldest = report;
	}
	return oldest;
}

static bool is_recent(const struct server_report *report, __u64 now_ms)
{
	return report->made_at_ms > now_ms - SERVER_REPORT_SECONDS * 1000L &&
	       report->made_at_ms < now_ms + GAME_SLICE_SECONDS * 1000L;
}

/*
 * A recording of an old report must not bring a dead relay back. Nor may anyone who has
 * the API key, and so a ticket for any address, contradict the server that is there.
 */
static bool store(const struct server_report *report)
{
	struct server_report *place = place_for(report->address, report->port);
	bool contested = place->address == report->address && place->port == report->port &&
			 is_recent(place, wall_clock_ms());

	if (report->relay_count > GAME_SERVER_RELAYS || !is_recent(report, wall_clock_ms()) ||
	    (contested &&
	     (place->first_hand != report->first_hand ? place->first_hand :
							report->made_at_ms < place->made_at_ms)))
		return false;
	*place = *report;
	return true;
}

void server_report_take(const struct slice *slice, __be32 sender)
{
	struct server_report report = { .address = slice->claims.server_address,
					.port = slice->claims.server_port,
					.made_at_ms = slice->report.sequence < slice->now_ms ?
							      slice->report.sequence :
							      slice->now_ms,
					.first_hand = sender == slice->claims.server_address,
					.relay_count = slice->report.relay_count };

	memcpy(report.relays, slice->report.relays, sizeof(report.relays));
	if (report.relay_count && store(&report))
		cluster_share(SHARED_SERVER_REPORT, &report, sizeof(report));
}

void server_report_shared(const __u8 *data, size_t size)
{
	if (size >= sizeof(struct server_report))
		store((const struct server_report *)data);
}

const struct server_report *server_report_find(const struct slice *slice)
{
	const struct claims *claims = &slice->claims;
	const struct server_report *report = place_for(claims->server_address, claims->server_port);

	return report->address == claims->server_address && report->port == claims->server_port &&
			       is_recent(report, slice->now_ms) ?
		       report :
		       NULL;
}
