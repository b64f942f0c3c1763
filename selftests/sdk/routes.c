// SPDX-License-Identifier: GPL-2.0 OR MIT
/* How routes are set up, continued, replaced and given up. */
#include "support/either.h"

TEST(bad_tokens)
{
	static const struct {
		int count;
		int missing;
		bool damaged;
	} cases[] = { { -1, 0, false },
		      { 1, 0, false },
		      { 8, -500, false },
		      { 4, 1, false },
		      { 4, 0, true } };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(cases); i++) {
		int kind = GAME_ROUTE + i % 2, size;
		struct route_ticket route;

		open_by_hand(true);
		route = set_up_route(1, 25);
		size = write_tokens(bytes, kind, &route, usual_path) - cases[i / 2].missing;
		bytes[30] ^= cases[i / 2].damaged;
		ASSERT_EQ(RELAY_ERROR_UPDATE,
			  relay_client_apply_route(client, kind, cases[i / 2].count, bytes, size));
		if (kind == GAME_ROUTE)
			ASSERT_FELL_BACK(BAD_ROUTE_TOKEN);
		else
			ASSERT_FELL_BACK(BAD_CONTINUE_TOKEN);
	}
}

TEST(a_continue_token_of_another_route)
{
	struct route_ticket route;

	open_by_hand(true);
	route = set_up_route(1, 25);
	route.session_version++;
	extend(&route, 10);
	ASSERT_FELL_BACK(BAD_CONTINUE_TOKEN);
}

TEST(a_continue_while_something_is_pending)
{
	for (int kind = GAME_ROUTE; kind <= GAME_CONTINUE; kind++) {
		struct route_ticket route;

		open_by_hand(true);
		route = set_up_route(1, 25);
		apply(kind, &route);
		extend(&route, 10);
		ASSERT_FELL_BACK(PREVIOUS_UPDATE_STILL_PENDING);
	}
}

TEST(requests_are_repeated_for_ten_seconds)
{
	for (int kind = GAME_ROUTE; kind <= GAME_CONTINUE; kind++) {
		int type = kind == GAME_ROUTE ? ROUTE_REQUEST : ROUTE_CONTINUE_REQUEST;
		struct route_ticket route;

		open_by_hand(true);
		route = set_up_route(1, 25);
		if (kind == GAME_ROUTE)
			route = new_route(2, 25);
		forget_sent();
		apply(kind, &route);
		run(9990, TYPE(type + 1));
		ASSERT_TRUE(gets_through(CLIENT, DIRECT) && gets_through(SERVER, DIRECT));
		run(1000, TYPE(type + 1));
		ASSERT_EQ(40, sent[type].count);
		if (kind == GAME_ROUTE)
			ASSERT_FELL_BACK(ROUTE_REQUEST_TIMED_OUT);
		else
			ASSERT_FELL_BACK(CONTINUE_REQUEST_TIMED_OUT);
	}
}

TEST(an_issuer_that_falls_silent)
{
	struct route_ticket route;

	open_by_hand(true);
	route = set_up_route(1, 25);
	extend(&route, 60);
	run(20000, NOTHING);
	ASSERT_EQ(0, relay_client_flags(client));
	run(10, NOTHING);
	ASSERT_FELL_BACK(ROUTE_TIMED_OUT);
}

TEST(a_silent_backend_or_direct_path_costs_no_route)
{
	struct route_ticket route;
	struct update update;

	open_with_tickets();
	answer_report(&update, SERVER);
	ASSERT_EQ(0, give_update(SERVER, &update));
	route = new_route(1, HOUR);
	answer_report(&update, CLIENT);
	update_add_tokens(&update, GAME_ROUTE, &route, usual_path);
	memset(update.head.route_name, 'x', GAME_ROUTE_NAME);
	ASSERT_EQ(0, give_update(CLIENT, &update));
	run(10000, DIRECT);
	ASSERT_EQ(GAME_ROUTE_NAME - 1, strlen(client_status().route_name));
	ASSERT_EQ(0, relay_client_flags(client));
	run(5000, DIRECT);
	ASSERT_EQ(relay_FLAGS_DIRECT_PONG_TIMED_OUT, relay_client_flags(client));
	run(60000, DIRECT);
	ASSERT_EQ(relay_FLAGS_DIRECT_PONG_TIMED_OUT | relay_FLAGS_ROUTE_UPDATE_TIMED_OUT,
		  relay_client_flags(client));
	ASSERT_TRUE(gets_through(CLIENT, DIRECT) && gets_through(SERVER, DIRECT));
}

TEST(a_route_that_stalls_is_kept)
{
	open_by_hand(true);
	set_up_route(1, 25);
	run(5000, ROUTED);
	run(500, NOTHING);
	ASSERT_EQ(RELAY_WAY_ROUTE, ways(CLIENT));
	ASSERT_EQ(RELAY_WAY_ROUTE, ways(SERVER));
	ASSERT_FALSE(client_status().route_failing);
	ASSERT_EQ(1, client_stats().route_changes + relay_client_flags(client));
}

TEST(a_pending_route_outlives_the_one_that_it_replaces)
{
	struct route_ticket route;

	open_by_hand(false);
	set_up_route(1, 25);
	run(9000, EVERYTHING);
	route = new_route(2, 25);
	apply(GAME_ROUTE, &route);
	run(2000, EVERYTHING);
	ASSERT_EQ(0, ways(CLIENT));
	run(250, NOTHING);
	ASSERT_TRUE(gets_through(CLIENT, NOTHING) && gets_through(SERVER, NOTHING));
}

TEST(a_newer_pending_route_replaces_the_other)
{
	struct route_ticket first, second;

	open_by_hand(false);
	first = new_route(1, 25);
	second = new_route(2, 25);
	apply(GAME_ROUTE, &first);
	apply(GAME_ROUTE, &second);
	ASSERT_EQ(0, arrive(tagged(ROUTE_RESPONSE, &first, 1)));
	ASSERT_EQ(1, arrive(tagged(ROUTE_RESPONSE, &second, 1)));
	ASSERT_EQ(2, request(GAME_ROUTE, &first) + request(GAME_ROUTE, &second));
	ASSERT_EQ(0, request(GAME_ROUTE, &first));
	ASSERT_EQ(0, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &first, 1)));
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &second, 1)));
}

TEST_F(either, takes_payloads_on_the_route_before_but_on_none_older)
{
	struct route_ticket second = set_up_route(2, 25);

	ASSERT_EQ(1, arrive(tagged(variant->payload, &self->route, 1)));
	set_up_route(3, 25);
	ASSERT_EQ(0, arrive(tagged(variant->payload, &self->route, 2)));
	ASSERT_EQ(1, arrive(tagged(variant->payload, &second, 2)));
}

TEST(the_server_moves_when_the_client_is_seen_on_the_new_route)
{
	struct route_ticket old, new;
	struct route_packet packet;

	open_by_hand(false);
	old = set_up_route(1, 25);
	new = new_route(2, 25);
	packet = request_for(GAME_ROUTE, &new);
	ASSERT_EQ(1, feed(SERVER, relay_endpoint(5), &packet));
	/* A copy from elsewhere does not divert it. */
	feed(SERVER, relay_endpoint(6), &packet);
	ASSERT_TRUE(server_sends_on(&old, 1));
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &new, 2)));
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &old, 1)));
	ASSERT_TRUE(server_sends_on(&new, 5));
	ASSERT_EQ(0, request(GAME_ROUTE, &old));
	ASSERT_EQ(0, request(GAME_CONTINUE, &old));
	ASSERT_EQ(1, request(GAME_CONTINUE, &new));
	ASSERT_EQ(0, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &old, 3)));
}

TEST(versions_wrap)
{
	open_by_hand(false);
	for (int first = 0; first < 256; first += 51) {
		for (int ahead = 0; ahead < 256; ahead++) {
			struct route_ticket old = new_route(first, 25),
					    new = new_route(first + ahead, 25);

			relay_server_expire_session(server, SESSION);
			relay_server_add_session(server, SESSION, NULL);
			ASSERT_EQ(1, request(GAME_ROUTE, &old));
			ASSERT_EQ(ahead == 128 ? first < 128 : ahead && ahead < 128,
				  request(GAME_ROUTE, &new));
		}
	}
}

/* A client that has started again may have any version, and no later expiry. */
TEST(an_older_version_counts_only_once_the_route_is_silent)
{
	struct route_ticket previous, older, stale;

	open_by_hand(false);
	previous = set_up_route(99, 25);
	older = new_route(90, 25);
	stale = new_route(101, 5);
	set_up_route(100, 25);
	run(5000, NOTHING);
	ASSERT_EQ(0, request(GAME_ROUTE, &older));
	run(1000, EVERYTHING);
	ASSERT_EQ(0, request(GAME_ROUTE, &stale));
	ASSERT_EQ(0, request(GAME_ROUTE, &previous));
	ASSERT_EQ(1, request(GAME_ROUTE, &older));
}

TEST(requests_that_the_server_ignores)
{
	for (int kind = GAME_ROUTE; kind <= GAME_CONTINUE; kind++) {
		struct route_ticket route, other;
		struct route_packet packet;

		open_by_hand(false);
		route = set_up_route(1, 25);
		if (kind == GAME_ROUTE)
			route = new_route(2, 25);
		other = route;
		other.session_id++;
		ASSERT_EQ(0, request(kind, &other));
		other = route;
		other.expire_timestamp -= 11;
		ASSERT_EQ(0, request(kind, &other));
		packet = request_for(kind, &route);
		route_packet_append(&packet, bytes, game_token_size(kind));
		ASSERT_EQ(0, arrive(packet));
		tickets[SERVER].token_key[0]++;
		ASSERT_EQ(0, request(kind, &route));
		tickets[SERVER].token_key[0]--;
		ASSERT_EQ(1, request(kind, &route));
	}
}

TEST(a_ticket_opens_only_its_own_sessions_live_tokens)
{
	struct game_ticket another;
	struct route_ticket route;
	struct update update;

	open_with_tickets();
	another = tickets[SERVER];
	another.session_id++;
	another.token_key[0]++;
	relay_server_add_ticket(server, ticket_text(&another), NULL);
	relay_server_set_token_key(server, tickets[SERVER].token_key);
	route = new_route(1, 25);
	route.session_id++;
	ASSERT_EQ(0, request(GAME_ROUTE, &route));
	answer_report(&update, SERVER);
	give_update(SERVER, &update);
	route = new_route(1, -1);
	ASSERT_EQ(0, request(GAME_ROUTE, &route));
	route = new_route(1, 0);
	ASSERT_EQ(1, request(GAME_ROUTE, &route));
}

TEST(a_new_ticket_does_not_void_the_answer_that_is_on_its_way)
{
	struct game_ticket later;
	struct update update;

	open_with_tickets();
	answer_report(&update, SERVER);
	later = tickets[SERVER];
	later.session_id++;
	later.expires_at++;
	later.message_key[0]++;
	relay_server_add_ticket(server, ticket_text(&later), NULL);
	run(900, NOTHING);
	ASSERT_EQ(0, relay_server_write_report(server, bytes, sizeof(bytes)));
	ASSERT_EQ(0, give_update(SERVER, &update));
	run(1000, NOTHING);
	tickets[SERVER] = later;
	answer_report(&update, SERVER);
	ASSERT_EQ(0, give_update(SERVER, &update));
}

TEST(a_server_whose_tickets_have_expired_reports_with_a_new_one)
{
	struct update update;

	open_with_tickets();
	answer_report(&update, SERVER);
	give_update(SERVER, &update);
	run(1000, NOTHING);
	answer_report(&update, SERVER);
	now_us += 4ULL * HOUR * 1000000;
	tick(SERVER);
	ASSERT_EQ(0, relay_server_write_report(server, bytes, sizeof(bytes)));
	tickets[SERVER].expires_at += HOUR;
	tickets[SERVER].message_key[0]++;
	ASSERT_EQ(0, relay_server_add_ticket(server, ticket_text(&tickets[SERVER]), NULL));
	answer_report(&update, SERVER);
	ASSERT_EQ(0, give_update(SERVER, &update));
}

TEST(only_the_newest_direct_ping_moves_the_client)
{
	struct endpoint moved = { 1, 1 }, stranger = { 2, 2 };
	struct route_packet packet;

	open_by_hand(true);
	packet = tagged(DIRECT_PING, NULL, 10);
	ASSERT_EQ(1, feed(SERVER, moved, &packet));
	ASSERT_EQ(0, feed(SERVER, stranger, &packet));
	packet = tagged(DIRECT_PING, NULL, 9);
	feed(SERVER, stranger, &packet);
	packet = tagged(DIRECT_TO_SERVER, NULL, 11);
	feed(SERVER, stranger, &packet);
	send_bytes(SERVER, bytes, 1);
	carry(EVERYTHING);
	ASSERT_TRUE(endpoint_equal(moved, sent[DIRECT_TO_CLIENT].to));
}

TEST_HARNESS_MAIN
