// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Each fault of relay-xdp's and Network Next's SDKs, s1 to s17, is absent. */
#include "support/either.h"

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

TEST_HARNESS_MAIN
