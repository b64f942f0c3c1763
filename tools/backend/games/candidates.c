// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The relays that an end should ping: the better half of those that it has measured,
 * and then the nearest. If nobody has said where it is, the rest change from time to
 * time, so that it comes to know a large fleet.
 */
#include "games.h"

#define EXPLORE_MS 30000
/* Chance adds up to 1,024 of these, and so decides between relays within some 100 km. */
#define CHANCE_STEP 0x1p-23F

/* The lowest ranks seen so far, in order. */
struct shortlist {
	size_t limit;
	size_t count;
	float ranks[GAME_CLIENT_RELAYS];
	__u16 relays[GAME_CLIENT_RELAYS];
};

static void offer(struct shortlist *list, int relay, float rank)
{
	size_t place;

	if (list->count == list->limit && rank >= list->ranks[list->count - 1])
		return;
	for (size_t i = 0; i < list->count; i++)
		if (list->relays[i] == relay)
			return;
	list->count += list->count < list->limit;
	for (place = list->count - 1; place && list->ranks[place - 1] > rank; place--) {
		list->ranks[place] = list->ranks[place - 1];
		list->relays[place] = list->relays[place - 1];
	}
	list->ranks[place] = rank;
	list->relays[place] = relay;
}

static void offer_by_id(struct shortlist *list, __u64 id, float rank, bool only_dest)
{
	int relay = roster_find(roster, id);

	if (relay != NO_RELAY && roster_status(roster, relay, uptime()) == RELAY_ONLINE &&
	    (!only_dest || roster->fleet->relays[relay].dest))
		offer(list, relay, rank);
}

/* They rank before all others. */
static void offer_measured(struct shortlist *list, const struct slice *slice, bool only_dest)
{
	if (slice->notes.route.count)
		offer_by_id(list, slice->notes.route.ids[0], -3, only_dest);
	for (size_t i = 0; i < slice->report.relay_count; i++) {
		const struct game_measurement *measured = &slice->report.relays[i];

		if (measured->path.loss < GAME_ALL_LOST)
			offer_by_id(list, measured->relay_id,
				    -1 - 1000 / (1000.0F + measured->path.rtt_us), only_dest);
	}
}

static void offer_fleet(struct shortlist *list, const struct slice *slice, bool only_dest)
{
	const struct claims *claims = &slice->claims;
	__u64 seed = scatter(claims->end == GAME_SERVER ? claims->server_address :
							  claims->session_id,
			     slice->now_ms / EXPLORE_MS);
	bool unreachable[FLEET_MAX_RELAYS] = {};
	__u64 now = uptime();
	float here[3] = {};

	if (claims->has_location)
		position_on_sphere(here, claims->latitude, claims->longitude);
	for (size_t i = 0; i < slice->report.relay_count; i++) {
		int relay = roster_find(roster, slice->report.relays[i].relay_id);

		if (relay != NO_RELAY)
			unreachable[relay] = slice->report.relays[i].path.loss >= GAME_ALL_LOST;
	}
	for (size_t i = 0; i < roster->fleet->count; i++) {
		const float *there = roster->presences[i].position;
		float distance = 1 - (here[0] * there[0] + here[1] * there[1] + here[2] * there[2]);

		if (roster_status(roster, i, now) == RELAY_ONLINE &&
		    (!only_dest || roster->fleet->relays[i].dest))
			offer(list, i,
			      distance + (scatter(seed, i) >> 54) * CHANCE_STEP +
				      3 * unreachable[i]);
	}
}

size_t choose_candidates(const struct slice *slice, __u16 relays[GAME_CLIENT_RELAYS])
{
	bool server = slice->claims.end == GAME_SERVER;
	struct shortlist list = { .limit = server ? GAME_SERVER_RELAYS : GAME_CLIENT_RELAYS };

	for (size_t i = 0; i < slice->claims.relay_count; i++)
		offer_by_id(&list, slice->claims.relays[i], i, false);
	if (!list.count) {
		list.limit /= 2;
		offer_measured(&list, slice, server);
		list.limit *= 2;
		offer_fleet(&list, slice, server);
	}
	/* With no dest relay online, any other is better than none. */
	if (!list.count)
		offer_fleet(&list, slice, false);
	memcpy(relays, list.relays, sizeof(list.relays));
	return list.count;
}
