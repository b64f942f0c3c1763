// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>

#include "planner.h"

#define TOKEN_SECONDS (65ULL * 60)
/* Until it knows that a relay is dead. */
#define SILENCE_US 3000000
#define ALL_RELAYS ((1U << RELAYS) - 1)

struct planner planner;

struct notes {
	struct path path;
	__u32 suspects;
	__be32 client_address;
	__u8 version;
};

static __u32 measured_relays(const struct game_report *report)
{
	__u32 relays = 0;

	for (size_t i = 0; i < report->relay_count; i++)
		if (report->relays[i].path.loss < GAME_ALL_LOST)
			relays |= 1U << report->relays[i].relay_id;
	return relays;
}

static __u32 relays_of(struct path path)
{
	__u32 relays = 0;

	while (path.count)
		relays |= 1U << path.relays[--path.count];
	return relays;
}

static __u32 usable_relays(void)
{
	__u32 relays = ALL_RELAYS & ~planner.draining;

	for (int relay = 0; relay < RELAYS; relay++)
		if (relay_died_us[relay] && now_us - relay_died_us[relay] > SILENCE_US)
			relays &= ~(1U << relay);
	return relays;
}

/* From the last relay back, since there are fewest of those. Empty if there is none. */
static struct path choose_path(__u32 firsts, __u32 usable)
{
	struct path path = { .count = planner.route_length ?:
					      1 + random_below(&chance, ROUTE_MAX_RELAYS) };

	for (size_t i = path.count; i--;) {
		__u32 choices = usable & (i ? ALL_RELAYS : firsts) &
				(i == path.count - 1 ? planner.server_relays : ALL_RELAYS);

		if (!choices)
			return (struct path){};
		do
			path.relays[i] = random_below(&chance, RELAYS);
		while (!(choices >> path.relays[i] & 1));
		usable &= ~(1U << path.relays[i]);
	}
	return path;
}

static int decide(struct notes *notes, const struct game_report *report)
{
	enum plan plan = planner.plan == ANYTHING ? random_below(&chance, ANYTHING) : planner.plan;
	bool failed = report->flags & GAME_ROUTE_FAILED;
	struct path path;

	planner.failures += failed;
	if (failed)
		notes->suspects = relays_of(notes->path);
	if (plan == GO_DIRECT) {
		notes->path.count = 0;
		return GAME_DIRECT;
	}
	if (plan == KEEP_ROUTE && notes->path.count && !failed &&
	    notes->client_address == addresses[CLIENT].address &&
	    !(relays_of(notes->path) & ~usable_relays()))
		return GAME_CONTINUE;
	path = choose_path(measured_relays(report), usable_relays() & ~notes->suspects);
	if (!path.count && !notes->path.count)
		return GAME_DIRECT;
	notes->path = path.count ? path : notes->path;
	notes->version++;
	planner.path = notes->path;
	planner.routes++;
	return GAME_ROUTE;
}

static void plan_slice(struct update *update, struct notes *notes, const struct game_report *report)
{
	struct route_ticket route;
	int kind;

	if (!notes->client_address)
		notes->version = random_next(&chance);
	kind = decide(notes, report);
	notes->client_address = addresses[CLIENT].address;
	memcpy(&update->head.notes, notes, sizeof(*notes));
	if (kind == GAME_DIRECT)
		return;
	route = new_route(notes->version, TOKEN_SECONDS);
	if (route.expire_timestamp > tickets[CLIENT].expires_at)
		route.expire_timestamp = tickets[CLIENT].expires_at;
	update_add_tokens(update, kind, &route, notes->path);
	snprintf(update->head.route_name, GAME_ROUTE_NAME, "route %u", planner.routes);
}

void planner_take(struct endpoint from, const struct route_packet *request)
{
	__u8 sealed[RELAY_MAX_UPDATE];
	struct game_report report;
	enum game_end end = open_report(&report, request);
	struct update update;
	struct notes notes;

	planner.reports[end]++;
	if (planner.away || now_seconds() >= tickets[end].expires_at)
		return;
	memcpy(&notes, &report.notes, sizeof(notes));
	update_start(&update, end, &report);
	if (report.flags & GAME_WANTS_RELAYS || notes.client_address != from.address)
		for (int i = 0; i < (end == CLIENT ? GAME_CLIENT_RELAYS : GAME_SERVER_RELAYS); i++)
			update_add_relay(&update, end, i);
	if (end == CLIENT)
		plan_slice(&update, &notes, &report);
	else if (report.relay_count)
		planner.server_relays = measured_relays(&report);
	network_post(backend_address, from, sealed, update_seal(sealed, end, &update));
}
