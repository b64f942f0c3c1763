// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Direct, route or continue: see "How routes are chosen" in Documentation/game-api.rst. */
#include "search.h"

#define WORTH_A_SWITCH_MS 10
#define WORTH_NO_LOSS_MS 20
#define FAR_SLOWER_MS 50
#define DIRECT_MARGIN_MS 5
#define DIRECT_PROOF_SLICES 3
/* In hundredths of a percent. */
#define LOSSY_DIRECT 10
#define LOSSY_ROUTE 500
#define SUSPICION_SECONDS 60
/* Until then, a relay or link that we know nothing of is given the benefit of the doubt. */
#define WARM_UP_SECONDS 15

static __u32 rtt_ms(struct game_path path)
{
	return path.rtt_us / 1000;
}

static bool direct_works(const struct slice *slice)
{
	return !(slice->claims.flags & GAME_RELAYS_ONLY) &&
	       slice->report.direct.loss < GAME_ALL_LOST;
}

static void go_direct(struct slice *slice, enum slice_reason reason)
{
	slice->kind = GAME_DIRECT;
	slice->reason = reason;
	slice->notes.route.count = 0;
	slice->foreseen_ms = 0;
}

static void stay(struct slice *slice, enum slice_reason reason)
{
	slice->kind = GAME_CONTINUE;
	slice->reason = reason;
}

static void take(struct slice *slice, struct candidate_route route, enum slice_reason reason)
{
	slice->kind = GAME_ROUTE;
	slice->reason = reason;
	slice->foreseen_ms = route.cost == NO_COST ? 0 : search_round_trip(route.cost);
	slice->notes.route = route.relays;
	slice->notes.version++;
	slice->notes.direct_ahead = 0;
}

/* Why a route of this cost is better than going direct, or REASON_DIRECT_IS_GOOD. */
static enum slice_reason case_for(const struct slice *slice, __u64 cost)
{
	struct game_path direct = slice->report.direct;

	cost += slice->notes.bias_ms;
	if (slice->claims.flags & GAME_RELAYS_ONLY)
		return REASON_RELAYS_ONLY;
	if (!direct_works(slice) ||
	    (direct.loss > LOSSY_DIRECT && cost <= rtt_ms(direct) + WORTH_NO_LOSS_MS))
		return REASON_DIRECT_LOSES;
	return cost + WORTH_A_SWITCH_MS <= rtt_ms(direct) ? REASON_FASTER : REASON_DIRECT_IS_GOOD;
}

static struct candidate_route best_route(const struct search *search)
{
	return search_best(search, direct_works(search->slice) ? search->slice->report.direct.loss :
								 GAME_ALL_LOST);
}

static void decide_without_route(struct slice *slice, const struct search *search)
{
	__u32 floor = search_floor(search);
	struct candidate_route best;

	slice->notes.bias_ms -= (slice->notes.bias_ms + 15) / 16;
	if (floor == NO_COST)
		return go_direct(slice, !slice->report.relay_count ? REASON_MEASURING :
					!search->server		   ? REASON_NO_SERVER_REPORT :
								     REASON_NO_ROUTE);
	if (case_for(slice, floor) == REASON_DIRECT_IS_GOOD)
		return go_direct(slice, REASON_DIRECT_IS_GOOD);
	best = best_route(search);
	if (best.cost == NO_COST)
		return go_direct(slice, REASON_NO_ROUTE);
	if (case_for(slice, best.cost) == REASON_DIRECT_IS_GOOD)
		return go_direct(slice, REASON_DIRECT_IS_GOOD);
	take(slice, best, case_for(slice, best.cost));
}

/* Those that a ping blames are avoided for a while; with nothing @explained, all of them. */
static void suspect_route(struct slice *slice, const struct search *search, bool explained)
{
	struct notes *notes = &slice->notes;

	for (size_t i = 0; i < notes->route.count; i++) {
		if (explained && !search_end_is_lost(search, &notes->route, i))
			continue;
		for (size_t place = MAX_SUSPECTS - 1; place; place--)
			notes->suspects[place] = notes->suspects[place - 1];
		notes->suspects[0] = notes->route.ids[i];
	}
	notes->suspects_until = slice->now_ms / 1000 + SUSPICION_SECONDS;
}

static bool tokens_have_expired(const struct slice *slice)
{
	return slice->now_ms / 1000 >= slice->notes.tokens_expire_at;
}

/* What the client knows against its route, or REASON_STEADY. */
static enum slice_reason client_complaint(const struct slice *slice)
{
	const struct game_report *report = &slice->report;

	if (slice->notes.client_address != slice->outside.address)
		return REASON_NEW_ADDRESS;
	if (report->flags & GAME_ROUTE_FAILED || tokens_have_expired(slice))
		return REASON_ROUTE_FAILED;
	/* Loss that the direct path has too is the player's own. */
	if (report->route.loss < GAME_ALL_LOST &&
	    report->route.loss > LOSSY_ROUTE + (direct_works(slice) ? report->direct.loss : 0))
		return REASON_ROUTE_LOSES;
	return REASON_STEADY;
}

/* What we know against it. @sealable tells if we still have the keys of all its relays. */
static enum slice_reason fleet_complaint(const struct search *search, bool broken, bool *sealable)
{
	const struct relay_list *route = &search->slice->notes.route;
	bool warm = search->now > WARM_UP_SECONDS;
	enum slice_reason reason = broken && warm ? REASON_LINK_LOST : REASON_STEADY;

	for (size_t i = 0; i < route->count; i++) {
		int relay = roster_find(roster, route->ids[i]);

		*sealable = relay != NO_RELAY && roster->members[relay].has_secret;
		if (!*sealable)
			return REASON_RELAY_OFFLINE;
		if (roster_status(roster, relay, search->now) == RELAY_DRAINING)
			reason = REASON_RELAY_DRAINING;
		if (roster_status(roster, relay, search->now) == RELAY_OFFLINE && warm)
			reason = REASON_RELAY_OFFLINE;
	}
	return reason;
}

static bool is_current(const struct slice *slice, const struct candidate_route *route)
{
	return route->relays.count == slice->notes.route.count &&
	       !memcmp(route->relays.ids, slice->notes.route.ids,
		       route->relays.count * sizeof(__u64));
}

/* A route that still carries packets is given up only for something that will. */
static void replace(struct slice *slice, const struct search *search, enum slice_reason reason,
		    bool sealable)
{
	bool carries = sealable && reason != REASON_ROUTE_FAILED && reason != REASON_NEW_ADDRESS;
	struct candidate_route best = best_route(search);

	if (direct_works(slice) && case_for(slice, best.cost) == REASON_DIRECT_IS_GOOD)
		go_direct(slice, reason);
	else if (carries && (best.cost == NO_COST || is_current(slice, &best)))
		stay(slice, REASON_NO_ALTERNATIVE);
	else if (best.cost != NO_COST)
		take(slice, best, reason);
	else if (sealable)
		take(slice, (struct candidate_route){ NO_COST, slice->notes.route }, reason);
	else
		go_direct(slice, REASON_NO_ROUTE);
}

static bool direct_has_won(struct slice *slice)
{
	struct game_path direct = slice->report.direct, route = slice->report.route;
	bool ahead = direct_works(slice) && direct.loss <= LOSSY_DIRECT &&
		     route.loss < GAME_ALL_LOST &&
		     rtt_ms(route) > rtt_ms(direct) + DIRECT_MARGIN_MS;

	slice->notes.direct_ahead = ahead ? slice->notes.direct_ahead + 1 : 0;
	return slice->notes.direct_ahead >= DIRECT_PROOF_SLICES ||
	       (ahead && rtt_ms(route) > rtt_ms(direct) + WORTH_NO_LOSS_MS);
}

static void improve(struct slice *slice, const struct search *search, __u32 cost)
{
	__u32 measured = rtt_ms(slice->report.route);
	/* Something is wrong with it that no ping to or between relays shows. */
	bool slow = measured > 2ULL * cost + FAR_SLOWER_MS;
	struct candidate_route best;

	if (direct_has_won(slice)) {
		slice->notes.bias_ms = measured > cost ? (__u16)(measured - cost) : 0;
		return go_direct(slice, REASON_DIRECT_IS_FASTER);
	}
	stay(slice, REASON_STEADY);
	if (slow || cost == NO_COST)
		cost = measured;
	if ((__u64)search_floor(search) + WORTH_A_SWITCH_MS >= cost)
		return;
	if (slow)
		suspect_route(slice, search, false);
	best = best_route(search);
	if (best.cost != NO_COST && !is_current(slice, &best) &&
	    (slow ? search_round_trip(best.cost) : best.cost) + WORTH_A_SWITCH_MS < cost)
		take(slice, best, REASON_BETTER_ROUTE);
}

static void decide_on_route(struct slice *slice, const struct search *search)
{
	enum slice_reason ours, theirs = client_complaint(slice);
	bool broken, sealable = false;
	__u32 cost = search_cost(search, &slice->notes.route, &broken);

	ours = fleet_complaint(search, broken, &sealable);
	slice->foreseen_ms = cost == NO_COST ? 0 : cost;
	if ((theirs == REASON_ROUTE_FAILED || theirs == REASON_ROUTE_LOSES) &&
	    !tokens_have_expired(slice))
		suspect_route(slice, search, broken);
	if (theirs != REASON_STEADY || ours != REASON_STEADY)
		replace(slice, search, theirs != REASON_STEADY ? theirs : ours, sealable);
	else
		improve(slice, search, cost);
}

void decide(struct slice *slice)
{
	struct notes *notes = &slice->notes;
	__u32 now = slice->now_ms / 1000;
	struct search search;

	if (notes->suspects[0] && (now > notes->suspects_until || search_knows_culprit(slice)))
		for (size_t i = 0; i < MAX_SUSPECTS; i++)
			notes->suspects[i] = 0;
	search_start(&search, slice);
	if (notes->route.count)
		decide_on_route(slice, &search);
	else
		decide_without_route(slice, &search);
	notes->client_address = slice->outside.address;
	now += settings.token_seconds;
	notes->tokens_expire_at = now < slice->claims.expires_at ? now : slice->claims.expires_at;
}
