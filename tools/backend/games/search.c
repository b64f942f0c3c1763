// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "../plan.h"
#include "search.h"

#define ROUTE_OVERHEAD_MS 3
/* Routes this close to the best are as good, and share the load. */
#define AS_GOOD_MS 5
/* A tenth of a percent of loss weighs as much as a millisecond. */
#define LOSS_PER_MS 10
#define SLOWEST_GATE_MS 2000
/* More than any route costs, so that fewer doubts always win. */
#define DOUBT_MS 10000
/* A relay reports every second. */
#define DOUBTFUL_SILENCE 3

__u32 search_round_trip(__u32 cost)
{
	return cost % DOUBT_MS;
}

static bool is_silent(int relay, __u64 now)
{
	return now > roster->presences[relay].heard_at + DOUBTFUL_SILENCE;
}

static __u32 times_suspected(const struct notes *notes, __u64 id)
{
	__u32 times = 0;

	for (size_t i = 0; i < MAX_SUSPECTS && notes->suspects[i]; i++)
		times += notes->suspects[i] == (__u32)id;
	return times;
}

static bool has_silent_suspect(const struct notes *notes, const struct game_measurement *measured,
			       size_t count)
{
	for (; count--; measured++) {
		int relay = times_suspected(notes, measured->relay_id) ?
				    roster_find(roster, measured->relay_id) :
				    NO_RELAY;

		if (relay != NO_RELAY && is_silent(relay, uptime()))
			return true;
	}
	return false;
}

bool search_knows_culprit(const struct slice *slice)
{
	const struct server_report *server = server_report_find(slice);

	return has_silent_suspect(&slice->notes, slice->report.relays, slice->report.relay_count) ||
	       (server && has_silent_suspect(&slice->notes, server->relays, server->relay_count));
}

/* NO_COST for one that must get no new routes. */
static __u32 relay_cost(const struct search *search, __u64 id)
{
	int relay = roster_find(roster, id);

	if (relay == NO_RELAY || roster_status(roster, relay, search->now) != RELAY_ONLINE ||
	    !roster->members[relay].has_secret)
		return NO_COST;
	return (is_silent(relay, search->now) + times_suspected(&search->slice->notes, id)) *
	       DOUBT_MS;
}

static __u32 path_cost(struct game_path path)
{
	__u32 rtt_ms = (path.rtt_us + 999ULL) / 1000;

	return (rtt_ms < SLOWEST_GATE_MS ? rtt_ms : SLOWEST_GATE_MS) + path.loss / LOSS_PER_MS;
}

static void find_gates(struct gates *gates, const struct search *search,
		       const struct game_measurement *measured, size_t count)
{
	gates->count = 0;
	for (; count--; measured++) {
		int planned = fleet_find(&plan->index, plan->fleet, measured->relay_id);

		if (planned != NO_RELAY && measured->path.loss < GAME_ALL_LOST &&
		    relay_cost(search, measured->relay_id) != NO_COST)
			gates->list[gates->count++] = (struct gate){ planned, measured->path.loss,
								     path_cost(measured->path) };
	}
}

void search_start(struct search *search, const struct slice *slice)
{
	search->slice = slice;
	search->server = server_report_find(slice);
	search->now = uptime();
	find_gates(&search->firsts, search, slice->report.relays, slice->report.relay_count);
	find_gates(&search->lasts, search, search->server ? search->server->relays : NULL,
		   search->server ? search->server->relay_count : 0);
}

static __u32 floor_between(const struct gate *first, const struct gate *last)
{
	__u8 between = first->planned == last->planned ?
			       0 :
			       route_table_cost(plan->table, last->planned, first->planned);

	return between == COST_NONE ? NO_COST :
				      first->cost + between + last->cost + ROUTE_OVERHEAD_MS;
}

/* It declares @each. NOLINTBEGIN(bugprone-macro-parentheses) */
#define for_each_gate(each, gates) \
	for (const struct gate *each = (gates)->list; each < (gates)->list + (gates)->count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

__u32 search_floor(const struct search *search)
{
	__u32 lowest = NO_COST;

	for_each_gate(last, &search->lasts) {
		for_each_gate(first, &search->firsts) {
			__u32 cost = floor_between(first, last);

			lowest = cost < lowest ? cost : lowest;
		}
	}
	return lowest;
}

static struct candidate_route weigh(const struct search *search, const struct route *route,
				    __u32 gates_cost)
{
	struct candidate_route result = { gates_cost + route->cost + ROUTE_OVERHEAD_MS,
					  { .count = route->count } };

	for (size_t i = 0; i < route->count; i++) {
		__u64 id = plan->fleet->relays[route->relays[i]].id;
		__u32 cost = relay_cost(search, id);

		if (cost == NO_COST)
			return (struct candidate_route){ .cost = NO_COST };
		result.relays.ids[i] = id;
		result.cost += cost;
	}
	return result;
}

/* Among routes that are as good: the fewest relays, then the lowest price, then chance. */
static __u64 preference(const struct search *search, const struct route *route)
{
	__u64 price = 0, chance = search->slice->claims.session_id;

	for (size_t i = 0; i < route->count; i++) {
		price += plan->fleet->relays[route->relays[i]].price;
		chance = scatter(chance, plan->fleet->relays[route->relays[i]].id);
	}
	return (__u64)route->count << 56 | price << 40 | chance >> 24;
}

struct contest {
	/* Routes that cost more are out. While @settled is false, each route lowers it. */
	__u32 limit;
	bool settled;
	__u64 preference;
	struct candidate_route winner;
};

static void enter(struct contest *contest, const struct search *search, const struct gate *first,
		  const struct gate *last)
{
	struct route routes[ROUTES_PER_PAIR] = { { .count = 1, .relays = { first->planned } } };
	size_t count = first->planned == last->planned ?
			       1 :
			       route_table_routes(plan->table, first->planned, last->planned,
						  routes);

	for (const struct route *route = routes; route < routes + count; route++) {
		struct candidate_route candidate = weigh(search, route, first->cost + last->cost);

		if (candidate.cost == NO_COST || candidate.cost > contest->limit)
			continue;
		if (!contest->settled) {
			contest->limit = candidate.cost;
		} else if (preference(search, route) < contest->preference) {
			contest->preference = preference(search, route);
			contest->winner = candidate;
		}
	}
}

static void hold(struct contest *contest, const struct search *search, __u16 highest_loss)
{
	for_each_gate(first, &search->firsts)
		for_each_gate(last, &search->lasts)
			if (first->loss <= highest_loss && floor_between(first, last) != NO_COST &&
			    floor_between(first, last) <= contest->limit)
				enter(contest, search, first, last);
}

struct candidate_route search_best(const struct search *search, __u16 highest_loss)
{
	struct contest contest = { .limit = NO_COST, .preference = ~0ULL, .winner.cost = NO_COST };

	hold(&contest, search, highest_loss);
	if (contest.limit == NO_COST)
		return contest.winner;
	contest.limit += AS_GOOD_MS;
	contest.settled = true;
	hold(&contest, search, highest_loss);
	return contest.winner;
}

static __u32 measured_cost(const struct game_measurement *measured, size_t count, __u64 id,
			   bool *broken)
{
	for (; count--; measured++) {
		if (measured->relay_id != id)
			continue;
		*broken |= measured->path.loss >= GAME_ALL_LOST;
		return path_cost(measured->path);
	}
	return NO_COST;
}

bool search_end_is_lost(const struct search *search, const struct relay_list *route, size_t place)
{
	const struct game_report *report = &search->slice->report;
	const struct server_report *server = search->server;
	bool lost = false;

	if (!place)
		measured_cost(report->relays, report->relay_count, route->ids[place], &lost);
	if (server && place + 1 == route->count)
		measured_cost(server->relays, server->relay_count, route->ids[place], &lost);
	return lost;
}

__u32 search_cost(const struct search *search, const struct relay_list *route, bool *broken)
{
	const struct game_report *report = &search->slice->report;
	const struct server_report *server = search->server;
	__u64 cost = ROUTE_OVERHEAD_MS;

	*broken = false;
	cost += measured_cost(report->relays, report->relay_count, route->ids[0], broken);
	cost += server ? measured_cost(server->relays, server->relay_count,
				       route->ids[route->count - 1], broken) :
			 NO_COST;
	for (size_t i = 1; i < route->count; i++) {
		int from = fleet_find(&plan->index, plan->fleet, route->ids[i - 1]);
		int to = fleet_find(&plan->index, plan->fleet, route->ids[i]);
		__u8 link = from == NO_RELAY || to == NO_RELAY ? COST_NONE :
								 plan->costs[pair_index(from, to)];

		*broken |= link == COST_NONE;
		cost += link;
	}
	return *broken || cost > NO_COST ? NO_COST : cost;
}
