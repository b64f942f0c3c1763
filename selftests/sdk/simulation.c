// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Whole matches, on a simulated network with simulated relays and a simulated backend. */
#include <kselftest_harness.h>

#include "support/match.h"

#define RECOVERY_MS 2000

/* Follows an assertion. */
#define TELL_SEED TH_LOG("seed %llu", seed)

struct gaps {
	__u64 count;
	__u64 total_ms;
	__u64 longest_ms;
};

static __u64 note_gap(struct gaps *gaps)
{
	__u64 gap_ms = match_longest_gap_ms();

	gaps->count++;
	gaps->total_ms += gap_ms;
	gaps->longest_ms = gap_ms > gaps->longest_ms ? gap_ms : gaps->longest_ms;
	return gap_ms;
}

static void print_gaps(struct gaps gaps)
{
	ksft_print_msg("%llu outages: mean %llu ms, longest %llu ms\n", gaps.count,
		       gaps.total_ms / gaps.count, gaps.longest_ms);
}

/* For odd seeds, the ends know that there is no direct path. */
static void prepare_without_direct(__u64 seed)
{
	match_prepare(seed);
	network.direct_blocked = true;
	tickets[CLIENT].flags = seed % 2 ? GAME_RELAYS_ONLY : 0;
	tickets[SERVER].flags = tickets[CLIENT].flags;
}

static void expire_tickets_in(__u64 seconds)
{
	tickets[CLIENT].expires_at = now_seconds() + seconds;
	tickets[SERVER].expires_at = tickets[CLIENT].expires_at;
}

/* To any moment of a slice. */
static void join_and_play_a_while(void)
{
	match_join();
	match_play(random_below(&chance, 10000));
	match_recount();
}

static void kill_relay(size_t place)
{
	relay_died_us[planner.path.relays[place]] = now_us;
}

static bool is_steady(void)
{
	match_recount();
	match_play(1000);
	return !match_lost();
}

TEST(a_match_starts_quickly_through_relays)
{
	struct gaps gaps = {};

	for (__u64 seed = 0; seed < 20; seed++) {
		prepare_without_direct(seed);
		start_with_ticket(CLIENT);
		start_with_ticket(SERVER);
		match_recount();
		match_play(3000);
		ASSERT_LE(note_gap(&gaps), RECOVERY_MS) TELL_SEED;
		ASSERT_STREQ("route 1", client_status().route_name);
		ASSERT_EQ(planner.path.relays[0],
			  relay_at(endpoint_of(client_status().first_relay)));
	}
	print_gaps(gaps);
}

TEST(switching_routes_loses_nothing)
{
	for (__u64 seed = 0; seed < 10; seed++) {
		prepare_without_direct(seed);
		match_join();
		planner.plan = SWITCH_ROUTES;
		match_play(60000);
		ASSERT_EQ(0, match_lost()) TELL_SEED;
		ASSERT_GE(client_stats().route_changes, 6);
		ASSERT_EQ(0, planner.failures + traffic(CLIENT).lost + traffic(SERVER).lost);
		ASSERT_EQ(0, relay_client_flags(client) & ~relay_FLAGS_DIRECT_PONG_TIMED_OUT);
	}
}

TEST(changing_between_routes_and_direct_loses_nothing)
{
	for (__u64 seed = 0; seed < 10; seed++) {
		match_prepare(seed);
		planner.plan = ANYTHING;
		match_join();
		relay_client_set_multipath(client, seed % 3 == 0);
		match_play(100000);
		ASSERT_EQ(0, match_lost()) TELL_SEED;
		ASSERT_GE(client_stats().route_changes, 2);
		ASSERT_EQ(0, planner.failures + relay_client_flags(client));
	}
}

TEST(draining_loses_nothing)
{
	for (__u64 seed = 0; seed < 20; seed++) {
		int relay;

		prepare_without_direct(seed);
		join_and_play_a_while();
		relay = planner.path.relays[seed % planner.path.count];
		planner.draining = 1U << relay;
		match_play(11500);
		relay_died_us[relay] = now_us;
		match_play(2000);
		ASSERT_EQ(0, match_lost() + planner.failures) TELL_SEED;
	}
}

TEST(duplication_and_reordering_lose_and_repeat_nothing)
{
	for (__u64 seed = 0; seed < 8; seed++) {
		match_prepare(seed);
		network.duplication = 10;
		network.jitter_ms = 30;
		planner.plan = ANYTHING;
		match_join();
		relay_client_set_multipath(client, seed % 2);
		match_play(60000);
		ASSERT_EQ(0, match_lost() + planner.failures) TELL_SEED;
		ASSERT_GT(traffic(SERVER).out_of_order, 0);
	}
}

TEST(traffic_resumes_after_any_relay_dies)
{
	struct gaps gaps = {};
	__u64 seed = 0;

	for (size_t length = 1; length <= ROUTE_MAX_RELAYS; length++) {
		for (size_t round = 0; round < 4 * length; round++, seed++) {
			prepare_without_direct(seed);
			planner.route_length = length;
			join_and_play_a_while();
			kill_relay(round / 4);
			match_play(3000);
			ASSERT_LE(note_gap(&gaps), RECOVERY_MS) TELL_SEED;
			ASSERT_TRUE(is_steady()) TELL_SEED;
		}
	}
	print_gaps(gaps);
}

TEST(the_direct_path_bridges_the_death_of_a_relay)
{
	struct gaps gaps = {};

	for (__u64 seed = 0; seed < 20; seed++) {
		match_prepare(seed);
		join_and_play_a_while();
		kill_relay(seed % planner.path.count);
		match_play(3000);
		ASSERT_LE(note_gap(&gaps), 800) TELL_SEED;
		ASSERT_EQ(RELAY_WAY_ROUTE, ways(CLIENT));
		ASSERT_EQ(RELAY_WAY_ROUTE, ways(SERVER));
	}
	print_gaps(gaps);
}

TEST(multipath_loses_nothing_when_a_relay_dies)
{
	for (__u64 seed = 0; seed < 10; seed++) {
		match_prepare(seed);
		match_join();
		relay_client_set_multipath(client, 1);
		match_play(500);
		kill_relay(seed % planner.path.count);
		match_play(3000);
		ASSERT_EQ(0, match_lost()) TELL_SEED;
	}
}

TEST(traffic_resumes_after_nat_changes_the_port)
{
	struct gaps gaps = {};

	for (__u64 seed = 0; seed < 30; seed++) {
		prepare_without_direct(seed);
		join_and_play_a_while();
		addresses[CLIENT].port++;
		match_play(3000);
		ASSERT_LE(note_gap(&gaps), RECOVERY_MS) TELL_SEED;
		ASSERT_TRUE(is_steady()) TELL_SEED;
	}
	print_gaps(gaps);
}

/* Its ping tokens are void too. */
TEST(traffic_resumes_after_nat_changes_the_address)
{
	struct gaps gaps = {};

	for (__u64 seed = 0; seed < 30; seed++) {
		prepare_without_direct(seed);
		join_and_play_a_while();
		addresses[CLIENT].address += 1 << 24;
		match_play(4000);
		ASSERT_LE(note_gap(&gaps), RECOVERY_MS) TELL_SEED;
		ASSERT_TRUE(is_steady()) TELL_SEED;
	}
	print_gaps(gaps);
}

TEST(the_direct_path_follows_nat)
{
	for (__u64 seed = 0; seed < 10; seed++) {
		match_prepare(seed);
		planner.plan = GO_DIRECT;
		join_and_play_a_while();
		addresses[CLIENT].port++;
		match_play(1000);
		ASSERT_LE(match_longest_gap_ms(), 350) TELL_SEED;
	}
}

TEST(a_route_takes_over_from_a_direct_path_that_dies)
{
	struct gaps gaps = {};

	for (__u64 seed = 0; seed < 20; seed++) {
		match_prepare(seed);
		planner.plan = GO_DIRECT;
		join_and_play_a_while();
		network.direct_blocked = true;
		planner.plan = KEEP_ROUTE;
		match_play(4000);
		ASSERT_LE(note_gap(&gaps), RECOVERY_MS) TELL_SEED;
	}
	print_gaps(gaps);
}

TEST(the_backend_is_away_for_a_slice)
{
	for (__u64 seed = 0; seed < 10; seed++) {
		prepare_without_direct(seed);
		join_and_play_a_while();
		planner.away = true;
		match_play(11000);
		planner.away = false;
		match_play(15000);
		ASSERT_EQ(0, match_lost() + planner.failures) TELL_SEED;
		ASSERT_EQ(1, client_stats().route_changes);
	}
}

TEST(the_backend_is_away_for_an_hour)
{
	prepare_without_direct(1);
	match.frame_us = 50000;
	match_join();
	planner.away = true;
	match_play(HOUR * 1000ULL);
	ASSERT_EQ(relay_FLAGS_ROUTE_UPDATE_TIMED_OUT, relay_client_flags(client));
	ASSERT_LE(planner.reports[CLIENT], HOUR / 4 + 10);
	ASSERT_LE(planner.reports[SERVER], HOUR / 4 + 10);
	planner.away = false;
	/* Beyond the expiry of the tokens that it had. */
	match_play(6 * 60000ULL);
	ASSERT_EQ(1, client_stats().route_changes);
	planner.plan = SWITCH_ROUTES;
	match_play(11000);
	ASSERT_EQ(2, client_stats().route_changes);
	ASSERT_EQ(0, match_lost() + planner.failures);
}

TEST(a_match_is_played_directly_without_any_backend)
{
	match_prepare(1);
	planner.away = true;
	match_join();
	match_play(70000);
	planner.away = false;
	match_play(10000);
	ASSERT_EQ(0, match_lost());
	ASSERT_EQ(RELAY_WAY_ROUTE, ways(SERVER));
}

FIXTURE_VARIANT(restart)
{
	enum game_end end;
	__u64 ticket_seconds;
};

/* clang-format off */
FIXTURE(restart) {};
FIXTURE_VARIANT_ADD(restart, server) { SERVER, 4ULL * HOUR };
FIXTURE_VARIANT_ADD(restart, client) { CLIENT, 4ULL * HOUR };
/* All tokens then expire with the ticket, and so none is later than another. */
FIXTURE_VARIANT_ADD(restart, client_in_the_last_hour) { CLIENT, HOUR / 2 };
/* clang-format on */

FIXTURE_SETUP(restart)
{
}

FIXTURE_TEARDOWN(restart)
{
}

TEST_F(restart, through_relays)
{
	struct gaps gaps = {};

	for (__u64 seed = 0; seed < 16; seed++) {
		prepare_without_direct(seed);
		expire_tickets_in(variant->ticket_seconds);
		join_and_play_a_while();
		start_with_ticket(variant->end);
		match_play(4000);
		ASSERT_LE(note_gap(&gaps), RECOVERY_MS) TELL_SEED;
		ASSERT_TRUE(is_steady()) TELL_SEED;
	}
	print_gaps(gaps);
}

TEST_F(restart, on_the_direct_path)
{
	for (__u64 seed = 0; seed < 6; seed++) {
		match_prepare(seed);
		expire_tickets_in(variant->ticket_seconds);
		planner.plan = GO_DIRECT;
		join_and_play_a_while();
		start_with_ticket(variant->end);
		match_play(1000);
		ASSERT_LE(match_longest_gap_ms(), 600) TELL_SEED;
		ASSERT_TRUE(is_steady()) TELL_SEED;
	}
}

TEST(a_client_comes_back_after_minutes)
{
	prepare_without_direct(1);
	match_join();
	relay_client_close_session(client);
	match_play(120000);
	ASSERT_EQ(0, ways(SERVER));
	ASSERT_EQ(0, relay_client_open_ticket(client, ticket_text(&tickets[CLIENT])));
	match_play(RECOVERY_MS);
	ASSERT_TRUE(is_steady());
}

TEST(a_match_ends_with_its_tickets)
{
	for (__u64 seed = 0; seed < 4; seed++) {
		unsigned int reports;

		match_prepare(seed);
		planner.plan = seed % 2 ? GO_DIRECT : KEEP_ROUTE;
		expire_tickets_in(30);
		match_join();
		match_play(24500);
		ASSERT_EQ(0, match_lost()) TELL_SEED;
		ASSERT_FALSE(client_status().ticket_expired);
		match_play(2000);
		ASSERT_TRUE(client_status().ticket_expired);
		ASSERT_FALSE(server_knows(SESSION));
		ASSERT_EQ(RELAY_ERROR_SESSION,
			  relay_server_add_ticket(server, ticket_text(&tickets[SERVER]), NULL));
		reports = planner.reports[CLIENT] + planner.reports[SERVER];
		match_recount();
		match_play(20000);
		ASSERT_EQ(0, match.streams[CLIENT].received + match.streams[SERVER].received);
		ASSERT_EQ(reports, planner.reports[CLIENT] + planner.reports[SERVER]);
	}
}

TEST(ten_percent_loss_is_not_taken_for_a_dead_route)
{
	const unsigned int seeds = 10, minutes = 3;
	unsigned int failovers = 0;
	__u64 datagrams = 0;

	for (__u64 seed = 0; seed < seeds; seed++) {
		prepare_without_direct(seed);
		match.idle = true;
		network.loss = 10;
		network.jitter_ms = 10;
		match_join();
		match_play(minutes * 60000ULL);
		ASSERT_TRUE(ways(CLIENT) & RELAY_WAY_ROUTE);
		failovers += planner.failures;
		datagrams += network.datagrams[CLIENT];
	}
	ksft_print_msg("%u false failovers in %u minutes; the client sends %.1f pings a second\n",
		       failovers, seeds * minutes, datagrams / (seeds * minutes * 60.0));
	ASSERT_LE(failovers, 1);
}

TEST(an_idle_match_sends_little)
{
	static const char *const names[] = { "on a route", "relays only", "direct" };

	for (__u64 seed = 0; seed < 3; seed++) {
		match_prepare(seed);
		if (seed == 1)
			prepare_without_direct(seed);
		planner.plan = seed == 2 ? GO_DIRECT : KEEP_ROUTE;
		match.idle = true;
		match_join();
		network = (struct network){};
		memset(planner.reports, 0, sizeof(planner.reports));
		match_play(100000);
		ksft_print_msg("%s: client %.1f packets/s (%llu bytes/s), server %.1f packets/s\n",
			       names[seed], network.datagrams[CLIENT] / 100.0,
			       network.bytes[CLIENT] / 100, network.datagrams[SERVER] / 100.0);
		ASSERT_LE(network.datagrams[CLIENT], 1800);
		ASSERT_LE(network.datagrams[SERVER], 9100);
		ASSERT_LE(planner.reports[CLIENT], 11);
		ASSERT_LE(planner.reports[SERVER], 11);
	}
}

TEST_HARNESS_MAIN
