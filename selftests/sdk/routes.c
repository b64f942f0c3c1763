// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * What each end does with each packet, update and timeout. The tests named s1 to s17 are
 * of the faults of relay-xdp's and Network Next's SDKs.
 */
#include <kselftest_harness.h>
#include <math.h>

#include "route_stamp.h"
#include "support/by_hand.h"

#define WINDOW 1024
#define ROUTED (TYPE(ROUTE_TYPE_END) - 1)
#define DIRECT (~ROUTED)
/* Above any sequence that an end reaches by itself in a test. */
#define LATE 1000000

#define ASSERT_NEAR(expected, seen, margin) \
	ASSERT_LE(fabs((double)(seen) - (expected)), margin) TH_LOG("it is %f", (double)(seen))

/* Ends the test unless the client has just given up its route for this one reason. */
#define ASSERT_FELL_BACK(reason)                                             \
	do {                                                                 \
		ASSERT_EQ(relay_FLAGS_##reason, relay_client_flags(client)); \
		ASSERT_EQ(RELAY_WAY_DIRECT, ways(CLIENT));                   \
		ASSERT_TRUE(recovers());                                     \
	} while (0)

static __u8 bytes[RELAY_MAX_UPDATE];

/* Payloads go directly at once, and a new route is taken up. The reasons stay. */
static bool recovers(void)
{
	__u32 flags = relay_client_flags(client);

	run(10, DIRECT & ~TYPE(DIRECT_PING));
	if (!gets_through(CLIENT, ROUTED) || !gets_through(SERVER, ROUTED))
		return false;
	set_up_route(100, 100);
	run(1000, NOTHING);
	return gets_through(CLIENT, DIRECT) && gets_through(SERVER, DIRECT) &&
	       relay_client_flags(client) == flags;
}

static int go_direct(void)
{
	return relay_client_apply_route(client, RELAY_UPDATE_DIRECT, 0, NULL, 0);
}

static int extend(struct route_ticket *route, __u64 seconds)
{
	route->expire_timestamp += seconds;
	return apply(GAME_CONTINUE, route);
}

static bool was_sent(int type, const struct route_ticket *route, struct endpoint to)
{
	carry(EVERYTHING);
	return route_packet_verify(&sent[type].packet, type, route) &&
	       endpoint_equal(sent[type].to, to);
}

static bool server_sends_on(const struct route_ticket *route, int relay)
{
	forget_sent();
	send_bytes(SERVER, bytes, 1);
	return was_sent(ROUTE_SERVER_TO_CLIENT, route, relay_endpoint(relay));
}

/* What each end does in the same way. */
FIXTURE(either)
{
	struct route_ticket route;
};

FIXTURE_VARIANT(either)
{
	enum game_end end;
	/* The types that it receives. */
	int payload;
	int direct_payload;
	int special;
	int direct_special;
	int relay_pong;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(either, client) {
	CLIENT, ROUTE_SERVER_TO_CLIENT, DIRECT_TO_CLIENT, ROUTE_SESSION_PONG, DIRECT_PONG,
	ROUTE_CLIENT_PONG
};

FIXTURE_VARIANT_ADD(either, server) {
	SERVER, ROUTE_CLIENT_TO_SERVER, DIRECT_TO_SERVER, ROUTE_SESSION_PING, DIRECT_PING,
	ROUTE_SERVER_PONG
};
/* clang-format on */

FIXTURE_SETUP(either)
{
	open_by_hand(true);
	self->route = set_up_route(1, 25);
	forget_sent();
}

FIXTURE_TEARDOWN(either)
{
}

TEST(s1_bytes_enter_and_leave)
{
	__u8 tokens[TOKENS_SIZE];

	for (size_t count = 0; count <= ROUTE_MAX_RELAYS; count++) {
		const struct sent *out = &sent[ROUTE_REQUEST];
		struct route_ticket route;
		size_t size;

		open_by_hand(false);
		route = new_route(1, 25);
		size = write_tokens(tokens, GAME_ROUTE, &route,
				    (struct path){ count, { 4, 3, 2, 1 } });
		ASSERT_EQ(0, relay_client_apply_route(client, GAME_ROUTE, count + 2, tokens, size));
		carry(NOTHING);
		ASSERT_TRUE(endpoint_equal(count ? relay_endpoint(4) : addresses[SERVER], out->to));
		ASSERT_EQ(sizeof(struct route_prefix) + size - ROUTE_TOKEN_SIZE,
			  out->packet.length);
		ASSERT_EQ(0, memcmp(out->packet.bytes + sizeof(struct route_prefix),
				    tokens + ROUTE_TOKEN_SIZE, size - ROUTE_TOKEN_SIZE));
		ASSERT_TRUE(gets_through(CLIENT, NOTHING) && gets_through(SERVER, NOTHING));
	}
}

static relay_Path relay_figures(enum game_end end)
{
	relay_Path path = {};

	if (end == CLIENT)
		relay_client_get_relay(client, 0, NULL, &path);
	else
		relay_server_get_relay(server, 0, NULL, &path);
	return path;
}

TEST_F(either, s2_pings_relays)
{
	const struct sent *ping = &sent[variant->relay_pong - 1];
	struct route_ping_claim claim = route_ping_claim(variant->relay_pong - 1, 12345,
							 addresses[variant->end],
							 relay_endpoint(3));
	relay_PingTarget target = { .address = address_of(relay_endpoint(3)) };
	struct route_packet expected, pong;

	route_ping_token(target.token, ping_key, &claim);
	relay_client_ping_relays(client, &target, 1, 12345);
	relay_server_ping_relays(server, &target, 1, 12345);
	run(10, EVERYTHING);
	route_packet_ping(&expected, variant->relay_pong - 1,
			  load64(ping->packet.bytes + sizeof(struct route_prefix)), SESSION,
			  ping_key, &claim);
	route_packet_stamp(&expected, magic, addresses[variant->end].address, ping->to.address);
	ASSERT_TRUE(endpoint_equal(relay_endpoint(3), ping->to));
	ASSERT_EQ(expected.length, ping->packet.length);
	ASSERT_EQ(0, memcmp(expected.bytes, ping->packet.bytes, expected.length));
	ASSERT_NEAR(100, relay_figures(variant->end).loss_percent, 0);

	now_us += 17000;
	pong = expected;
	pong.bytes[0]++;
	pong.length -= sizeof(__u64) + sizeof(target.token);
	ASSERT_EQ(0, feed(variant->end, relay_endpoint(4), &pong));
	/* The client's session id, or the top of the server's sequence. */
	pong.bytes[pong.length - 1]++;
	ASSERT_EQ(0, feed(variant->end, ping->to, &pong));
	pong.bytes[pong.length - 1]--;
	ASSERT_EQ(1, feed(variant->end, ping->to, &pong));
	ASSERT_EQ(0, feed(variant->end, ping->to, &pong));
	ASSERT_NEAR(17, relay_figures(variant->end).rtt_ms, 0.01);
	ASSERT_NEAR(0, relay_figures(variant->end).loss_percent, 0);
}

TEST_F(either, s3_every_stamp_passes_the_filter)
{
	struct route_packet packet;
	char text[RELAY_ADDRESS_TEXT];
	struct endpoint to;

	for (int round = 0; round < 20000; round++) {
		relay_Address own = address_of((struct endpoint){ random_next(&chance), 1 });
		unsigned int sum;

		relay_client_set_magic(client, magic, relay_address_format(&own, text));
		relay_server_set_magic(server, magic, text);
		send_bytes(variant->end, bytes, 1 + random_below(&chance, RELAY_MAX_PAYLOAD));
		ASSERT_TRUE(next_datagram(variant->end, &packet, &to));
		sum = packet.length % 256 + packet.length / 256;
		for (int i = 0; i < 4; i++)
			sum += own.ip[i] + address_of(to).ip[i];
		ASSERT_EQ((sum % 256 ^ sum / 256 ^ 193) | 1, packet.bytes[1]);
		ASSERT_TRUE(route_stamp_plausible(packet.bytes, &(__u8){ false }));
	}
}

TEST(s4_the_server_answers_requests_and_pings)
{
	struct route_ticket route;

	open_by_hand(false);
	route = new_route(1, 25);
	for (__u64 copy = 1; copy <= 2; copy++) {
		ASSERT_EQ(1, request(GAME_ROUTE, &route));
		ASSERT_TRUE(was_sent(ROUTE_RESPONSE, &route, relay_endpoint(1)));
		ASSERT_EQ(43, sent[ROUTE_RESPONSE].packet.length);
		ASSERT_EQ(copy, header_of(&sent[ROUTE_RESPONSE].packet)->sequence);
	}
	ASSERT_EQ(RELAY_ERROR_NO_PATH, send_bytes(SERVER, bytes, 1));
	ASSERT_EQ(0, request(GAME_CONTINUE, &route));
	ASSERT_EQ(1, arrive(tagged(ROUTE_SESSION_PING, &route, 77)));
	ASSERT_TRUE(was_sent(ROUTE_SESSION_PONG, &route, relay_endpoint(1)));
	ASSERT_EQ(51, sent[ROUTE_SESSION_PONG].packet.length);
	ASSERT_EQ(77, load64(sent[ROUTE_SESSION_PONG].packet.bytes + 43));
	ASSERT_EQ(1, request(GAME_CONTINUE, &route));
	ASSERT_TRUE(was_sent(ROUTE_CONTINUE_RESPONSE, &route, relay_endpoint(1)));
	ASSERT_EQ(4, header_of(&sent[ROUTE_CONTINUE_RESPONSE].packet)->sequence);
}

TEST(s5_there_is_a_direct_path_given_a_key)
{
	open_by_hand(true);
	ASSERT_EQ(RELAY_ERROR_NO_PATH, send_bytes(SERVER, bytes, 1));
	ASSERT_TRUE(gets_through(CLIENT, NOTHING) && gets_through(SERVER, NOTHING));
	ASSERT_TRUE(endpoint_equal(addresses[SERVER], sent[DIRECT_TO_SERVER].to));
	ASSERT_TRUE(endpoint_equal(addresses[CLIENT], sent[DIRECT_TO_CLIENT].to));

	open_by_hand(false);
	ASSERT_EQ(RELAY_ERROR_NO_PATH, send_bytes(CLIENT, bytes, 1));
	memset(tickets[CLIENT].direct_key, 0, XRELAY_KEY_SIZE);
	for (int type = DIRECT_TO_SERVER; type <= DIRECT_PONG; type++)
		ASSERT_EQ(0, arrive(tagged(type, NULL, 1)));
}

TEST_F(either, s6_a_payload_is_delivered_once_by_whichever_way)
{
	ASSERT_EQ(1, arrive(tagged(variant->payload, &self->route, 1)));
	ASSERT_EQ(0, arrive(tagged(variant->payload, &self->route, 1)));
	ASSERT_EQ(0, arrive(tagged(variant->direct_payload, NULL, 1)));
	ASSERT_EQ(1, arrive(tagged(variant->direct_payload, NULL, 2)));
	ASSERT_EQ(0, arrive(tagged(variant->payload, &self->route, 2)));
	ASSERT_EQ(2, read_all(variant->end));
}

TEST(s7_a_response_must_meet_every_condition)
{
	struct route_ticket route, others[3];

	open_by_hand(true);
	route = new_route(1, 25);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		others[i] = route;
	others[0].session_id++;
	others[1].session_version++;
	others[2].session_key[31]++;
	for (int kind = GAME_ROUTE; kind <= GAME_CONTINUE; kind++) {
		int type = kind == GAME_ROUTE ? ROUTE_RESPONSE : ROUTE_CONTINUE_RESPONSE;
		struct route_packet longer = tagged(type, &route, kind);

		ASSERT_EQ(0, arrive(tagged(type, &route, kind)));
		ASSERT_EQ(0, apply(kind, &route));
		for (size_t i = 0; i < ARRAY_SIZE(others); i++)
			ASSERT_EQ(0, arrive(tagged(type, &others[i], kind)));
		route_packet_append(&longer, "", 1);
		ASSERT_EQ(0, arrive(longer));
		ASSERT_EQ(0, arrive(tagged(ROUTE_RESPONSE + ROUTE_CONTINUE_RESPONSE - type, &route,
					   9)));
		ASSERT_EQ(0, arrive(tagged(type, &route, kind - 1)));
		ASSERT_EQ(1, arrive(tagged(type, &route, kind)));
		ASSERT_EQ(0, arrive(tagged(type, &route, 9)));
	}
	route = new_route(2, 25);
	apply(GAME_ROUTE, &route);
	run(10000, EVERYTHING);
	ASSERT_EQ(0, arrive(tagged(ROUTE_RESPONSE, &route, 9)));
	ASSERT_EQ(RELAY_WAY_DIRECT, ways(CLIENT));
}

TEST(s8_session_pings_find_a_dead_route)
{
	open_by_hand(true);
	set_up_route(1, 25);
	forget_sent();
	run(2000, NOTHING);
	ASSERT_EQ(10, sent[ROUTE_SESSION_PING].count);
	run(400, ROUTED);
	ASSERT_EQ(BOTH_WAYS, ways(CLIENT));
	ASSERT_FALSE(client_status().route_failing);
	ASSERT_TRUE(gets_through(CLIENT, ROUTED) && gets_through(SERVER, ROUTED));
	run(600, ROUTED);
	ASSERT_TRUE(client_status().route_failing);
	run(8990, ROUTED);
	ASSERT_EQ(0, relay_client_flags(client));
	run(20, ROUTED);
	ASSERT_FELL_BACK(NEXT_PONG_TIMED_OUT);
}

TEST_F(either, s9_reading_one_thing_throws_no_other_away)
{
	send_bytes(variant->end, bytes, 1);
	arrive(tagged(variant->payload, &self->route, 1));
	arrive(tagged(variant->payload, &self->route, 2));
	relay_client_flags(client);
	relay_server_last_send_error(server);
	client_stats();
	server_stats();
	ASSERT_NE(0, receive_bytes(variant->end, bytes));
	carry(NOTHING);
	ASSERT_EQ(1, read_all(variant->end));
	ASSERT_EQ(1, read_all(!variant->end));
}

TEST(s10_a_session_is_found_by_its_id)
{
	struct route_ticket route;
	uint64_t id;

	open_by_hand(false);
	route = new_route(1, 25);
	for (route.session_id = 1; route.session_id <= 100; route.session_id++) {
		route.session_key[0] = route.session_id;
		relay_server_register_session(server, route.session_id, 1, route.session_key,
					      RELAY_TEXT);
	}
	route.session_id = 42;
	ASSERT_EQ(0, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &route, 1)));
	route.session_key[0] = 42;
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &route, 1)));
	ASSERT_NE(0, relay_server_recv_packet(server, &id, bytes, 1));
	ASSERT_EQ(42, id);
}

TEST(s11_registering_again_loses_nothing_and_silence_ends_a_session)
{
	struct route_ticket old, new;

	open_by_hand(false);
	old = new_route(1, 0);
	new = new_route(2, 0);
	relay_server_register_session(server, SESSION, 1, old.session_key, RELAY_TEXT);
	ASSERT_TRUE(server_sends_on(&old, 0));
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &old, 1)));
	for (int again = 0; again < 2; again++)
		relay_server_register_session(server, SESSION, 2, new.session_key, RELAY_TEXT);
	ASSERT_TRUE(server_sends_on(&new, 0));
	ASSERT_EQ(2, header_of(&sent[ROUTE_SERVER_TO_CLIENT].packet)->sequence);
	ASSERT_EQ(0, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &new, 1)));
	run(50000, NOTHING);
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &old, 2)));
	run(59900, NOTHING);
	ASSERT_TRUE(server_knows(SESSION));
	run(1200, NOTHING);
	ASSERT_FALSE(server_knows(SESSION));
}

TEST_F(either, s12_sequences_start_at_1_and_there_is_one_limit)
{
	struct route_packet packet = tagged(variant->payload, &self->route, 2);

	ASSERT_EQ(RELAY_ERROR, send_bytes(!variant->end, bytes, RELAY_MAX_PAYLOAD + 1));
	ASSERT_EQ(0, send_bytes(!variant->end, bytes, RELAY_MAX_PAYLOAD));
	carry(NOTHING);
	ASSERT_EQ(1, header_of(&sent[variant->payload].packet)->sequence);
	ASSERT_EQ(RELAY_MAX_PAYLOAD, receive_bytes(variant->end, bytes));
	ASSERT_EQ(0, arrive(tagged(variant->payload, &self->route, 0)));
	packet.length = sizeof(struct route_session_packet);
	ASSERT_EQ(0, arrive(packet));
	route_packet_append(&packet, bytes, RELAY_MAX_PAYLOAD + 1);
	ASSERT_EQ(0, arrive(packet));
}

TEST_F(either, s13_stamps_are_checked_and_only_real_changes_count)
{
	struct route_packet packet = tagged(variant->payload, &self->route, 1);

	packet.bytes[3] = 0;
	ASSERT_EQ(0, arrive(packet));
	extend(&self->route, 10);
	run(1000, NOTHING);
	ASSERT_EQ(1, client_stats().route_changes);
	set_up_route(2, 40);
	go_direct();
	go_direct();
	ASSERT_EQ(3, client_stats().route_changes);
}

TEST(s14_a_new_route_ends_a_fallback)
{
	struct route_ticket route;

	open_by_hand(true);
	route = new_route(1, 25);
	ASSERT_EQ(RELAY_ERROR_UPDATE, apply(GAME_CONTINUE, &route));
	ASSERT_FELL_BACK(NO_ROUTE_TO_CONTINUE);
}

TEST(s15_routes_last_only_as_much_longer_as_their_tokens)
{
	struct route_ticket route;

	open_by_hand(true);
	set_up_route(1, 25);
	run(10000, NOTHING);
	route = set_up_route(2, 25);
	run(10000, NOTHING);
	extend(&route, 3);
	carry(NOTHING);
	for (int copy = 0; copy < 5; copy++)
		ASSERT_EQ(1, request(GAME_CONTINUE, &route));
	run(12990, NOTHING);
	ASSERT_EQ(RELAY_WAY_ROUTE, ways(CLIENT));
	ASSERT_EQ(RELAY_WAY_ROUTE, ways(SERVER));
	run(10, NOTHING);
	ASSERT_EQ(RELAY_WAY_DIRECT, ways(CLIENT));
	run(1000, NOTHING);
	ASSERT_EQ(0, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &route, LATE)));
	ASSERT_FELL_BACK(ROUTE_EXPIRED);
}

TEST_F(either, s16_only_what_verifies_moves_a_window)
{
	const int types[] = { variant->payload, variant->direct_payload, variant->special,
			      variant->direct_special };
	__u64 sequence = 100;

	for (size_t i = 0; i < ARRAY_SIZE(types); i++, sequence++) {
		struct route_packet good = tagged(types[i], i % 2 ? NULL : &self->route, sequence);
		size_t header = (const __u8 *)header_of(&good) - good.bytes;

		for (size_t bit = 0; bit < 8 * (sizeof(struct route_header) + sizeof(__u64));
		     bit++) {
			struct route_packet forged = good;

			forged.bytes[header + bit / 8] ^= 1 << bit % 8;
			ASSERT_EQ(0, arrive(forged));
		}
		/* Nor does one type pass for another, or a packet for the answer to itself. */
		for (int type = 0; type < 256; type++) {
			struct route_packet forged = good;

			forged.bytes[0] = type;
			if (type != types[i])
				ASSERT_EQ(0, feed(variant->end, relay_endpoint(0), &forged));
		}
		ASSERT_EQ(0, feed(!variant->end, relay_endpoint(0), &good));
		ASSERT_EQ(1, arrive(good));
	}
}

TEST(s17_direct_cancels_what_is_pending)
{
	for (int kind = GAME_ROUTE; kind <= GAME_CONTINUE; kind++) {
		struct route_ticket route;

		open_by_hand(true);
		route = set_up_route(1, 25);
		if (kind == GAME_ROUTE)
			route = new_route(2, 25);
		apply(kind, &route);
		ASSERT_EQ(0, go_direct());
		carry(NOTHING);
		forget_sent();
		run(25000, NOTHING);
		ASSERT_EQ(0, sent[ROUTE_REQUEST].count + sent[ROUTE_CONTINUE_REQUEST].count);
		ASSERT_EQ(RELAY_WAY_DIRECT, ways(CLIENT));
		ASSERT_EQ(RELAY_WAY_DIRECT, ways(SERVER));
		ASSERT_EQ(0, relay_client_flags(client));
	}
}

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

static void open_with_tickets(void)
{
	issuer_start(1);
	start_with_ticket(CLIENT);
	start_with_ticket(SERVER);
	run(10, NOTHING);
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

/* Mostly near the highest, and often at the window's edges. */
static __u64 pick_sequence(__u64 highest)
{
	static const int spreads[] = { 3, 70, WINDOW + 50 };
	__u64 distance = random_below(&chance, 4) ?
				 random_below(&chance, spreads[random_below(&chance, 3)]) :
				 WINDOW - 2 + random_below(&chance, 4);

	if (!random_below(&chance, 2000))
		return highest + (1ULL << 50);
	return random_below(&chance, 20) ? highest - distance : highest + distance;
}

TEST_F(either, replay_windows_agree_with_a_model)
{
	static struct {
		__u64 highest;
		__u64 slots[WINDOW];
	} models[2] = { { .highest = LATE }, { .highest = LATE } };
	const int types[2][2] = { { variant->payload, variant->direct_payload },
				  { variant->special, variant->direct_special } };

	for (int lane = 0; lane < 2; lane++) {
		ASSERT_EQ(1, arrive(tagged(types[lane][0], &self->route, LATE)));
		models[lane].slots[LATE % WINDOW] = LATE;
	}
	read_all(variant->end);
	for (int step = 0; step < 100000; step++) {
		int lane = step % 2, direct = random_below(&chance, 2);
		__u64 highest = models[lane].highest, sequence = pick_sequence(highest);
		__u64 *slot = &models[lane].slots[sequence % WINDOW];
		bool fresh = sequence + WINDOW > highest && *slot < sequence;

		ASSERT_EQ(fresh, arrive(tagged(types[lane][direct], direct ? NULL : &self->route,
					       sequence)));
		ASSERT_EQ(fresh && !lane, read_all(variant->end));
		if (fresh)
			*slot = sequence;
		models[lane].highest = sequence > highest ? sequence : highest;
		carry(EVERYTHING);
	}
	for (int lane = 0; lane < 2; lane++)
		for (int fresh = 1; fresh >= 0; fresh--)
			ASSERT_EQ(fresh, arrive(tagged(types[lane][0], &self->route, ~0ULL)));
}

TEST_F(either, keeps_to_the_routes_bandwidth)
{
	/* Each counts as 2,000 bits. */
	const int size = 250 - 73, allowed = variant->end == CLIENT ? 50 : 100;
	const int routed = variant->end == CLIENT ? ROUTE_CLIENT_TO_SERVER : ROUTE_SERVER_TO_CLIENT;

	for (int direct = 0; direct < 2; direct++) {
		open_by_hand(direct);
		self->route = new_route(1, 25);
		self->route.kbps_up = 100;
		self->route.kbps_down = 200;
		apply(GAME_ROUTE, &self->route);
		run(300, NOTHING);
		for (int second = 1; second <= 3; second++) {
			for (int i = 0; i < allowed + 5; i++)
				ASSERT_EQ(i < allowed || direct ? 0 : RELAY_ERROR_BANDWIDTH,
					  send_bytes(variant->end, bytes, size));
			run(1000, NOTHING);
			ASSERT_EQ(second * allowed, sent[routed].count);
			ASSERT_EQ(allowed + 5 * direct, read_all(!variant->end));
		}
		ASSERT_EQ(15, traffic(variant->end).over_bandwidth);
		ASSERT_NEAR(2 * allowed, traffic(variant->end).allowed_kbps, 0);
		ASSERT_NEAR(2 * allowed + 10, traffic(variant->end).kbps, 0.1);
		run(2000, NOTHING);
		ASSERT_NEAR(0, traffic(variant->end).kbps, 0);
	}
}

TEST_F(either, counts_loss_and_reordering)
{
	for (__u64 sequence = 1; sequence <= 2000; sequence++) {
		if (sequence % 100 != 10 && sequence % 100 != 20)
			arrive(tagged(variant->payload, &self->route, sequence));
		if (sequence % 100 == 49)
			arrive(tagged(variant->payload, &self->route, sequence - 29));
	}
	ASSERT_EQ(20, traffic(variant->end).lost);
	ASSERT_EQ(20, traffic(variant->end).out_of_order);
	/* A burst counts, but not a jump beyond the window. */
	for (__u64 sequence = 2501; sequence <= 2600; sequence++)
		arrive(tagged(variant->payload, &self->route, sequence));
	for (__u64 sequence = LATE; sequence < LATE + 100; sequence++)
		arrive(tagged(variant->payload, &self->route, sequence));
	ASSERT_EQ(520, traffic(variant->end).lost);
	ASSERT_EQ(2180, traffic(variant->end).received);
}

TEST_F(either, measures_the_jitter_of_payloads)
{
	for (__u64 sequence = 1; sequence <= 2000; sequence++) {
		now_us += sequence <= 1000 ? 5000 : 3000 + sequence % 2 * 4000;
		arrive(tagged(variant->payload, &self->route, sequence));
		if (sequence == 1000)
			ASSERT_NEAR(0, traffic(variant->end).jitter_ms, 0.001);
	}
	ASSERT_NEAR(4, traffic(variant->end).jitter_ms, 0.01);
}

TEST(round_trip_jitter_and_loss_of_both_paths)
{
	relay_ClientStatus status;

	open_by_hand(true);
	ASSERT_NEAR(100, client_status().route.loss_percent, 0);
	set_up_route(1, 25);
	/* Pongs take 30 and 50 ms by turns, and every tenth of the direct path's is lost. */
	for (int ping = 0; ping < 70; ping++) {
		__u64 pinged_us = now_us + 200000;

		now_us = pinged_us;
		tick(CLIENT);
		now_us += ping % 2 ? 30000 : 50000;
		carry(ping % 10 == 5 ? DIRECT : NOTHING);
		now_us = pinged_us;
	}
	status = client_status();
	ASSERT_NEAR(30, status.route.rtt_ms, 0.01);
	ASSERT_NEAR(10, status.route.jitter_ms, 0.5);
	ASSERT_NEAR(0, status.route.loss_percent, 0);
	ASSERT_NEAR(30, status.direct.rtt_ms, 0.01);
	ASSERT_NEAR(10, status.direct.loss_percent, 1.5);
	run(1500, DIRECT);
	ASSERT_NEAR(100, client_status().direct.loss_percent, 0);
	ASSERT_NEAR(0, client_status().direct.rtt_ms, 0);
}

TEST_F(either, multipath)
{
	relay_client_set_multipath(client, 1);
	run(10, NOTHING);
	ASSERT_EQ(BOTH_WAYS, ways(variant->end));
	ASSERT_TRUE(gets_through(variant->end, NOTHING));
	ASSERT_TRUE(gets_through(variant->end, ROUTED));
	ASSERT_TRUE(gets_through(variant->end, DIRECT));
	ASSERT_EQ(3, traffic(variant->end).sent);
	relay_client_set_multipath(client, 0);
	run(10, NOTHING);
	ASSERT_EQ(RELAY_WAY_ROUTE, ways(variant->end));
}

TEST_F(either, truncated_and_random_datagrams_change_nothing)
{
	struct route_ticket next = new_route(2, 25);
	const struct route_packet samples[] = {
		tagged(variant->special, &self->route, LATE),
		tagged(variant->direct_special, NULL, LATE),
		tagged(ROUTE_RESPONSE, &next, LATE),
		request_for(GAME_ROUTE, &next),
		request_for(GAME_CONTINUE, &self->route),
	};
	struct route_packet packet;
	struct endpoint to;

	apply(GAME_ROUTE, &next);
	forget_sent();
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		for (packet = samples[i]; packet.length--;)
			ASSERT_EQ(0, feed(variant->end, relay_endpoint(0), &packet));
	/* Of every type and size, with a good stamp and our session's id to get further. */
	for (int round = 0; round < 2 * 40 * ROUTE_MAX_PACKET; round++) {
		random_fill(&chance, packet.bytes, 150);
		packet.bytes[0] = round % 40;
		packet.length = round / 80;
		if (round / 40 % 2) {
			route_packet_stamp(&packet, magic, 1, 2);
			store64((__u8 *)header_of(&packet) + sizeof(__u64), SESSION);
			((struct route_header *)header_of(&packet))->session_version = 1;
		}
		ASSERT_EQ(0, feed(variant->end, relay_endpoint(0), &packet));
	}
	ASSERT_FALSE(next_datagram(variant->end, &packet, &to));
	ASSERT_EQ(0, read_all(variant->end));
	run(1000, DIRECT);
	ASSERT_TRUE(gets_through(!variant->end, DIRECT));
	ASSERT_EQ(2, client_stats().route_changes);
}

TEST_F(either, takes_only_a_whole_update_for_an_open_report)
{
	enum game_end end = variant->end;
	struct update update, other;
	int size;

	open_with_tickets();
	answer_report(&update, end);
	update_add_relay(&update, end, 0);
	size = update_seal(bytes, end, &update);
	for (int i = 0; i < size; i++) {
		ASSERT_EQ(RELAY_ERROR_UPDATE, read_update(end, bytes, i));
		bytes[i] ^= 1;
		ASSERT_EQ(RELAY_ERROR_UPDATE, read_update(end, bytes, size));
		bytes[i] ^= 1;
	}
	ASSERT_EQ(RELAY_ERROR_UPDATE, read_update(end, bytes, sizeof(bytes)));
	ASSERT_EQ(RELAY_ERROR_UPDATE, read_update(end, bytes, update_seal(bytes, !end, &update)));
	for (int fault = 0; fault < 5; fault++) {
		other = update;
		other.head.message = fault == 0 ? GAME_REPORT : GAME_UPDATE;
		other.head.sequence += (fault == 1) - (fault == 2);
		other.head.relay_count += fault == 3;
		for (int i = 0; fault == 4 && i < (end == CLIENT ? 16 : 8); i++)
			update_add_relay(&other, end, i);
		ASSERT_EQ(RELAY_ERROR_UPDATE, give_update(end, &other));
	}
	/* Of the answers to a report and to its repeat, the first to come counts. */
	run(1000, NOTHING);
	answer_report(&other, end);
	ASSERT_EQ(0, give_update(end, &update));
	ASSERT_EQ(RELAY_ERROR_UPDATE, give_update(end, &update));
	ASSERT_EQ(RELAY_ERROR_UPDATE, give_update(end, &other));
	/* Nor is one of an earlier life taken. */
	start_with_ticket(end);
	answer_report(&other, end);
	ASSERT_EQ(RELAY_ERROR_UPDATE, give_update(end, &update));
	ASSERT_EQ(0, give_update(end, &other));
}

TEST_F(either, survives_updates_that_are_sealed_but_random)
{
	enum game_end end = variant->end;
	struct route_packet report;
	struct game_report opened;
	struct update update;

	open_with_tickets();
	for (int round = 0; round < 2000; round++) {
		run(10, NOTHING);
		now_us += 10000000;
		tick(end);
		if (!write_report(end, &report)) {
			start_with_ticket(end);
			continue;
		}
		open_report(&opened, &report);
		random_fill(&chance, &update, sizeof(update));
		update.head.message = GAME_UPDATE;
		update.head.sequence = opened.sequence;
		update.head.timestamp_ms = round % 50 ? now_us / 1000 : update.head.timestamp_ms;
		update.head.kind %= 4;
		update.head.relay_count %= 18;
		update.head.token_count %= 9;
		update.size %= 1800;
		give_update(end, &update);
	}
}

TEST_HARNESS_MAIN
