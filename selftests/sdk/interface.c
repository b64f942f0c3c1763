// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The SDK's functions, with good arguments and bad. */
#include <arpa/inet.h>
#include <kselftest_harness.h>

#include "support/by_hand.h"

static __u8 bytes[RELAY_MAX_UPDATE];
static relay_Address address;
static relay_SessionStatus session;
static relay_Path path;
static uint64_t id;

/* As relay-xdp declares them, but that some return an error where they returned nothing. */
#define HAS_TYPE(function, result, ...)                                                     \
	_Static_assert(__builtin_types_compatible_p(typeof(function), result(__VA_ARGS__)), \
		       #function)
HAS_TYPE(relay_client_create, relay_RelayClient *, const char *);
HAS_TYPE(relay_client_destroy, void, relay_RelayClient *);
HAS_TYPE(relay_client_open_session, int, relay_RelayClient *, const char *, const uint8_t *);
HAS_TYPE(relay_client_close_session, void, relay_RelayClient *);
HAS_TYPE(relay_client_send_packet, int, relay_RelayClient *, const uint8_t *, int);
HAS_TYPE(relay_client_recv_packet, int, relay_RelayClient *, uint8_t *, int);
HAS_TYPE(relay_client_flags, uint32_t, relay_RelayClient *);
HAS_TYPE(relay_client_get_stats, int, relay_RelayClient *, relay_RelayClientStats *);
HAS_TYPE(relay_server_create, relay_RelayServer *, const char *);
HAS_TYPE(relay_server_destroy, void, relay_RelayServer *);
HAS_TYPE(relay_server_register_session, int, relay_RelayServer *, uint64_t, uint8_t,
	 const uint8_t *, const char *);
HAS_TYPE(relay_server_expire_session, void, relay_RelayServer *, uint64_t);
HAS_TYPE(relay_server_send_packet, int, relay_RelayServer *, uint64_t, const uint8_t *, int,
	 const uint8_t *, const char *);
HAS_TYPE(relay_server_recv_packet, int, relay_RelayServer *, uint64_t *, uint8_t *, int);
HAS_TYPE(relay_server_last_send_error, uint64_t, relay_RelayServer *);
HAS_TYPE(relay_server_clear_last_send_error, void, relay_RelayServer *);
HAS_TYPE(relay_server_get_stats, int, relay_RelayServer *, relay_RelayServerStats *);
XRELAY_ASSERT_SIZE(relay_RelayClientStats, 24);
XRELAY_ASSERT_SIZE(relay_RelayServerStats, 40);

#define REFUSED(call) EXPECT_EQ(RELAY_ERROR, call)

TEST(the_clients_functions_of_relay_xdp)
{
	relay_RelayClient *unbound = relay_client_create("anything");
	struct route_ticket route;

	ASSERT_NE(NULL, unbound);
	REFUSED(relay_client_send_packet(unbound, bytes, 1));
	relay_client_destroy(unbound);

	open_by_hand(false);
	route = set_up_route(1, 25);
	REFUSED(relay_client_open_session(client, "nowhere", bytes));
	ASSERT_TRUE(gets_through(CLIENT, NOTHING));
	send_bytes(SERVER, "abcdef", 6);
	send_bytes(SERVER, "gh", 2);
	send_bytes(SERVER, "i", 1);
	carry(NOTHING);
	ASSERT_EQ(3, relay_client_recv_packet(client, bytes, 3));
	ASSERT_STREQ("abc", (char *)bytes);
	ASSERT_EQ(2, relay_client_recv_packet(client, bytes, 100));
	ASSERT_STREQ("ghc", (char *)bytes);
	ASSERT_EQ(1, client_stats().packets_sent);
	ASSERT_EQ(3, client_stats().packets_received);
	ASSERT_EQ(1, client_stats().route_changes);

	relay_client_apply_route(client, RELAY_UPDATE_ROUTE, 1, bytes, 1);
	ASSERT_NE(0, relay_client_flags(client));
	relay_client_close_session(client);
	ASSERT_EQ(0, relay_client_flags(client) + read_all(CLIENT) + client_stats().packets_sent);
	ASSERT_EQ(0, arrive(tagged(ROUTE_SERVER_TO_CLIENT, &route, 100)));
	REFUSED(send_bytes(CLIENT, bytes, 1));
	REFUSED(apply(GAME_ROUTE, &route));
	REFUSED(relay_client_set_magic(client, magic, CLIENT_TEXT));
	REFUSED(relay_client_set_direct_key(client, SESSION, bytes));
	REFUSED(relay_client_ping_relays(client, NULL, 0, 0));
}

TEST(the_servers_functions_of_relay_xdp)
{
	const struct sent *out = &sent[ROUTE_SERVER_TO_CLIENT];
	struct route_ticket route;

	ASSERT_EQ(NULL, relay_server_create("anything"));
	open_by_hand(false);
	end_create(SERVER);
	route = new_route(7, 0);
	ASSERT_EQ(0,
		  relay_server_register_session(server, SESSION, 7, route.session_key, RELAY_TEXT));
	ASSERT_EQ(0, relay_server_send_packet(server, SESSION, bytes, 10, magic, SERVER_TEXT));
	carry(EVERYTHING);
	ASSERT_TRUE(route_packet_verify(&out->packet, ROUTE_SERVER_TO_CLIENT, &route));
	ASSERT_TRUE(endpoint_equal(relay_endpoint(0), out->to));
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &route, 1)));
	ASSERT_EQ(5, relay_server_recv_packet(server, &id, bytes, 5));
	ASSERT_EQ(SESSION, id);
	ASSERT_EQ(0, read_all(SERVER) + relay_server_last_send_error(server));

	relay_server_expire_session(server, SESSION);
	relay_server_expire_session(server, SESSION);
	ASSERT_EQ(0, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &route, 2)));
	ASSERT_EQ(0, relay_server_send_packet(server, SESSION, bytes, 10, magic, SERVER_TEXT));
	ASSERT_EQ(SESSION, relay_server_last_send_error(server));
	relay_server_clear_last_send_error(server);
	ASSERT_EQ(0, relay_server_last_send_error(server));
	ASSERT_EQ(1, server_stats().packets_received);
	ASSERT_EQ(1, server_stats().packets_sent);
	ASSERT_EQ(1, server_stats().send_errors);
	ASSERT_EQ(1, server_stats().sessions_registered);
	ASSERT_EQ(1, server_stats().sessions_expired);
}

TEST(a_null_client)
{
	relay_RelayClientStats stats;
	relay_ClientStatus status;

	EXPECT_EQ(NULL, relay_client_create(NULL));
	relay_client_destroy(NULL);
	relay_client_close_session(NULL);
	relay_client_set_multipath(NULL, 1);
	relay_client_tick(NULL, 1);
	REFUSED(relay_client_open_ticket(NULL, ""));
	REFUSED(relay_client_open_session(NULL, SERVER_TEXT, bytes));
	REFUSED(relay_client_send_packet(NULL, bytes, 1));
	REFUSED(relay_client_write_report(NULL, bytes, sizeof(bytes)));
	REFUSED(relay_client_read_update(NULL, bytes, sizeof(bytes)));
	REFUSED(relay_client_get_status(NULL, &status));
	REFUSED(relay_client_get_stats(NULL, &stats));
	REFUSED(relay_client_next_datagram(NULL, &address, bytes, sizeof(bytes)));
	REFUSED(relay_client_set_magic(NULL, bytes, CLIENT_TEXT));
	REFUSED(relay_client_apply_route(NULL, RELAY_UPDATE_DIRECT, 0, bytes, 0));
	REFUSED(relay_client_ping_relays(NULL, NULL, 0, 0));
	REFUSED(relay_client_get_relay(NULL, 0, &address, &path));
	REFUSED(relay_client_set_direct_key(NULL, 1, bytes));
	EXPECT_EQ(0, relay_client_recv_packet(NULL, bytes, 1));
	EXPECT_EQ(0, relay_client_feed(NULL, 1, &address, bytes, 1));
	EXPECT_EQ(0, relay_client_flags(NULL));
}

TEST(a_null_server)
{
	relay_RelayServerStats stats;

	EXPECT_EQ(NULL, relay_server_create(NULL));
	relay_server_destroy(NULL);
	relay_server_expire_session(NULL, 1);
	relay_server_clear_last_send_error(NULL);
	relay_server_tick(NULL, 1);
	REFUSED(relay_server_add_ticket(NULL, "", &id));
	REFUSED(relay_server_send(NULL, 1, bytes, 1));
	REFUSED(relay_server_send_packet(NULL, 1, bytes, 1, bytes, SERVER_TEXT));
	REFUSED(relay_server_write_report(NULL, bytes, sizeof(bytes)));
	REFUSED(relay_server_read_update(NULL, bytes, sizeof(bytes)));
	REFUSED(relay_server_set_session_data(NULL, 1, bytes));
	REFUSED(relay_server_get_session(NULL, 1, &session));
	REFUSED(relay_server_get_stats(NULL, &stats));
	REFUSED(relay_server_next_datagram(NULL, &address, bytes, sizeof(bytes)));
	REFUSED(relay_server_set_magic(NULL, bytes, SERVER_TEXT));
	REFUSED(relay_server_ping_relays(NULL, NULL, 0, 0));
	REFUSED(relay_server_get_relay(NULL, 0, &address, &path));
	REFUSED(relay_server_set_token_key(NULL, bytes));
	REFUSED(relay_server_add_session(NULL, 1, bytes));
	REFUSED(relay_server_register_session(NULL, 1, 1, bytes, RELAY_TEXT));
	EXPECT_EQ(NULL, relay_server_session_data(NULL, 1));
	EXPECT_EQ(0, relay_server_recv_packet(NULL, &id, bytes, 1));
	EXPECT_EQ(0, relay_server_feed(NULL, 1, &address, bytes, 1));
	EXPECT_EQ(0, relay_server_last_send_error(NULL));
}

TEST(a_null_socket)
{
	EXPECT_EQ(NULL, relay_client_socket(NULL));
	EXPECT_EQ(NULL, relay_server_socket(NULL));
	REFUSED(relay_socket_handle(NULL));
	relay_socket_pump(NULL, 1000000);
	relay_socket_flush(NULL);
	relay_socket_close(NULL);
}

static const int bad_counts[] = { INT32_MIN, -1, 0, RELAY_MAX_PAYLOAD + 1, INT32_MAX };

TEST(bad_arguments_change_nothing_at_a_client)
{
	relay_PingTarget targets[17] = {};

	open_by_hand(false);
	set_up_route(1, 25);
	ASSERT_EQ(0, relay_client_ping_relays(client, targets, 16, 0));
	send_bytes(SERVER, bytes, 1);
	carry(NOTHING);
	for (size_t i = 0; i < ARRAY_SIZE(bad_counts); i++) {
		REFUSED(relay_client_send_packet(client, bytes, bad_counts[i]));
		bytes[0] = DIRECT_TO_CLIENT;
		EXPECT_EQ(0, relay_client_feed(client, now_us, &address, bytes, bad_counts[i]));
	}
	REFUSED(relay_client_open_ticket(client, NULL));
	EXPECT_EQ(RELAY_ERROR_TICKET, relay_client_open_ticket(client, "none"));
	REFUSED(relay_client_open_session(client, NULL, bytes));
	REFUSED(relay_client_open_session(client, SERVER_TEXT, NULL));
	REFUSED(relay_client_send_packet(client, NULL, 1));
	REFUSED(relay_client_write_report(client, NULL, RELAY_MAX_REPORT));
	REFUSED(relay_client_write_report(client, bytes, RELAY_MAX_REPORT - 1));
	REFUSED(relay_client_read_update(client, bytes, 500));
	REFUSED(relay_client_get_status(client, NULL));
	REFUSED(relay_client_get_stats(client, NULL));
	REFUSED(relay_client_next_datagram(client, NULL, bytes, sizeof(bytes)));
	REFUSED(relay_client_next_datagram(client, &address, NULL, sizeof(bytes)));
	REFUSED(relay_client_next_datagram(client, &address, bytes, RELAY_MAX_DATAGRAM - 1));
	REFUSED(relay_client_set_magic(client, NULL, CLIENT_TEXT));
	REFUSED(relay_client_set_magic(client, bytes, NULL));
	REFUSED(relay_client_set_magic(client, bytes, "198.51.100.7"));
	REFUSED(relay_client_apply_route(client, -1, 2, bytes, sizeof(bytes)));
	REFUSED(relay_client_apply_route(client, 3, 2, bytes, sizeof(bytes)));
	REFUSED(relay_client_apply_route(client, RELAY_UPDATE_ROUTE, 2, NULL, sizeof(bytes)));
	REFUSED(relay_client_apply_route(client, RELAY_UPDATE_ROUTE, 2, bytes, -1));
	REFUSED(relay_client_ping_relays(client, NULL, 1, 0));
	REFUSED(relay_client_ping_relays(client, targets, -1, 0));
	REFUSED(relay_client_ping_relays(client, targets, 17, 0));
	REFUSED(relay_client_get_relay(client, -1, &address, &path));
	REFUSED(relay_client_get_relay(client, 16, &address, &path));
	REFUSED(relay_client_get_relay(client, 0, &address, NULL));
	REFUSED(relay_client_set_direct_key(client, 1, NULL));
	EXPECT_EQ(0, relay_client_get_relay(client, 15, NULL, &path));
	EXPECT_EQ(0, relay_client_recv_packet(client, NULL, 1));
	EXPECT_EQ(0, relay_client_recv_packet(client, bytes, 0));
	EXPECT_EQ(0, relay_client_recv_packet(client, bytes, -1));
	EXPECT_EQ(0, relay_client_feed(client, now_us, NULL, bytes, 50));
	EXPECT_EQ(0, relay_client_feed(client, now_us, &address, NULL, 50));
	ASSERT_EQ(1, read_all(CLIENT));
	ASSERT_EQ(0, relay_client_flags(client));
	ASSERT_TRUE(gets_through(CLIENT, NOTHING));
}

TEST(bad_arguments_change_nothing_at_a_server)
{
	relay_PingTarget targets[9] = {};

	open_by_hand(false);
	set_up_route(1, 25);
	ASSERT_EQ(0, relay_server_ping_relays(server, targets, 8, 0));
	send_bytes(CLIENT, bytes, 1);
	carry(NOTHING);
	for (size_t i = 0; i < ARRAY_SIZE(bad_counts); i++) {
		REFUSED(relay_server_send(server, SESSION, bytes, bad_counts[i]));
		REFUSED(relay_server_send_packet(server, SESSION, bytes, bad_counts[i], magic,
						 SERVER_TEXT));
		bytes[0] = DIRECT_TO_SERVER;
		EXPECT_EQ(0, relay_server_feed(server, now_us, &address, bytes, bad_counts[i]));
	}
	REFUSED(relay_server_add_ticket(server, NULL, &id));
	REFUSED(relay_server_send(server, SESSION, NULL, 1));
	REFUSED(relay_server_send_packet(server, SESSION, NULL, 1, magic, SERVER_TEXT));
	REFUSED(relay_server_send_packet(server, SESSION, bytes, 1, NULL, SERVER_TEXT));
	REFUSED(relay_server_send_packet(server, SESSION, bytes, 1, magic, NULL));
	REFUSED(relay_server_send_packet(server, SESSION, bytes, 1, magic, ""));
	REFUSED(relay_server_write_report(server, NULL, RELAY_MAX_REPORT));
	REFUSED(relay_server_write_report(server, bytes, RELAY_MAX_REPORT - 1));
	REFUSED(relay_server_read_update(server, bytes, 500));
	REFUSED(relay_server_get_session(server, SESSION, NULL));
	REFUSED(relay_server_get_stats(server, NULL));
	REFUSED(relay_server_next_datagram(server, NULL, bytes, sizeof(bytes)));
	REFUSED(relay_server_next_datagram(server, &address, NULL, sizeof(bytes)));
	REFUSED(relay_server_next_datagram(server, &address, bytes, RELAY_MAX_DATAGRAM - 1));
	REFUSED(relay_server_ping_relays(server, NULL, 1, 0));
	REFUSED(relay_server_ping_relays(server, targets, 9, 0));
	REFUSED(relay_server_get_relay(server, 8, &address, &path));
	REFUSED(relay_server_set_token_key(server, NULL));
	REFUSED(relay_server_register_session(server, SESSION, 2, NULL, RELAY_TEXT));
	REFUSED(relay_server_register_session(server, SESSION, 2, bytes, NULL));
	REFUSED(relay_server_register_session(server, 1, 2, bytes, "relay:1"));
	EXPECT_EQ(RELAY_ERROR_SESSION, relay_server_send(server, 1, bytes, 1));
	EXPECT_EQ(RELAY_ERROR_SESSION, relay_server_set_session_data(server, 1, bytes));
	EXPECT_EQ(RELAY_ERROR_SESSION, relay_server_get_session(server, 1, &session));
	EXPECT_EQ(0, relay_server_recv_packet(server, NULL, bytes, 1));
	EXPECT_EQ(0, relay_server_recv_packet(server, &id, NULL, 1));
	EXPECT_EQ(0, relay_server_recv_packet(server, &id, bytes, -1));
	EXPECT_EQ(0, relay_server_feed(server, now_us, NULL, bytes, 50));
	EXPECT_EQ(0, relay_server_feed(server, now_us, &address, NULL, 50));
	ASSERT_EQ(1, read_all(SERVER));
	ASSERT_TRUE(gets_through(SERVER, NOTHING));
}

TEST(each_error_has_its_own_text)
{
	for (int error = 0; error >= RELAY_ERROR_SESSION; error--)
		for (int other = 1; other > error; other--)
			ASSERT_STRNE(relay_error_text(other), relay_error_text(error));
	ASSERT_STREQ(relay_error_text(INT32_MAX), relay_error_text(INT32_MIN));
}

TEST(addresses_as_text)
{
	static const char *const good[] = { "0.0.0.0:0", "1.2.3.4:5", "255.255.255.255:65535" };
	static const char *const bad[] = {
		"",
		":",
		"1.2.3.4",
		"1.2.3.4:",
		"1.2.3:4",
		"1.2.3.4.5:6",
		"1..3.4:5",
		"256.2.3.4:5",
		"1.2.3.4:65536",
		"1.2.3.4:-1",
		"1.2.3.4:+1",
		"1.2.3.4:5:6",
		" 1.2.3.4:5",
		"1.2.3.4:5\n",
		"1.2.3.4:4294967297",
		"4294967297.2.3.4:5",
		"0x1.2.3.4:5",
		"[::1]:5",
		"localhost:5",
		NULL,
	};
	char text[RELAY_ADDRESS_TEXT];

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		ASSERT_EQ(0, relay_address_parse(&address, good[i]));
		ASSERT_STREQ(good[i], relay_address_format(&address, text));
	}
	relay_address_parse(&address, "1.2.3.4:5");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		REFUSED(relay_address_parse(&address, bad[i]));
	ASSERT_EQ(0, memcmp(&(relay_Address){ { 1, 2, 3, 4 }, 5 }, &address, sizeof(address)));
	REFUSED(relay_address_parse(NULL, good[0]));
	ASSERT_EQ(NULL, relay_address_format(NULL, text));
	ASSERT_EQ(NULL, relay_address_format(&address, NULL));
}

static int give_ticket(enum game_end end, const char *text)
{
	return end == CLIENT ? relay_client_open_ticket(client, text) :
			       relay_server_add_ticket(server, text, &id);
}

/* Before it, after its 76th character, and after it. */
static int paste(enum game_end end, const char *const around[3])
{
	const char *text = ticket_text(&tickets[end]);

	snprintf((char *)bytes, sizeof(bytes), "%s%.76s%s%s%s", around[0], text, around[1],
		 text + 76, around[2]);
	return give_ticket(end, (char *)bytes);
}

TEST(tickets_as_people_paste_them)
{
	static const char *const good[][3] = {
		{ "", "", "" },		  { "", "", "\n" },
		{ "", "", "\r\n" },	  { "\xef\xbb\xbf", "", "\r\n" },
		{ " \t\n", "", "\n\n " }, { "\"", "", "\"\n" },
		{ "", "\r\n", "" },
	};
	static const char *const bad[][3] = {
		{ "ticket=", "", "" },
		{ "", "", "." },
		{ "", "", "AAAA" },
		{ "", "...", "" },
		{ "\xe2\x80\x9c", "", "\xe2\x80\x9d" },
		{ "", "\xc2\xa0", "" },
		{ "\xff\xfe", "", "" },
	};

	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
			issuer_start(i);
			tickets[end].claims_size = GAME_MAX_CLAIMS - i;
			start_with_ticket(!end);
			end_create(end);
			for (size_t j = 0; j < ARRAY_SIZE(bad); j++)
				ASSERT_EQ(RELAY_ERROR_TICKET, paste(end, bad[j]));
			ASSERT_EQ(0, paste(end, good[i]));
			ASSERT_EQ(SESSION, end == CLIENT ? client_status().session_id : id);
			ASSERT_TRUE(gets_through(CLIENT, NOTHING));
		}
	}
}

TEST(tickets_that_are_cut_short_or_the_other_ends)
{
	issuer_start(1);
	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		char *text;

		end_create(end);
		ASSERT_EQ(RELAY_ERROR_WRONG_END, give_ticket(end, ticket_text(&tickets[!end])));
		text = ticket_text(&tickets[end]);
		for (size_t length = strlen(text); length--;) {
			text[length] = 0;
			ASSERT_EQ(RELAY_ERROR_TICKET, give_ticket(end, text));
		}
		text = ticket_text(&tickets[end]);
		snprintf((char *)bytes, sizeof(bytes), "%s\n%s", text, text);
		ASSERT_EQ(RELAY_ERROR_TICKET, give_ticket(end, (char *)bytes));
		tickets[end].version++;
		ASSERT_EQ(RELAY_ERROR_TICKET, give_ticket(end, ticket_text(&tickets[end])));
		tickets[end].version--;
	}
	ASSERT_EQ(0, server_stats().sessions_registered);
}

TEST(adding_a_ticket_again_changes_nothing)
{
	struct route_ticket route;

	issuer_start(1);
	start_with_ticket(CLIENT);
	start_with_ticket(SERVER);
	route = set_up_route(1, 25);
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &route, 1)));
	relay_server_set_session_data(server, SESSION, bytes);
	ASSERT_EQ(0, give_ticket(SERVER, ticket_text(&tickets[SERVER])));
	ASSERT_EQ(0, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &route, 1)));
	ASSERT_EQ(1, arrive(tagged(ROUTE_CLIENT_TO_SERVER, &route, 2)));
	ASSERT_EQ(&bytes[0], relay_server_session_data(server, SESSION));
	ASSERT_EQ(1, server_stats().sessions_registered);
}

/* As a game does that waits for the first answer before it enters its loop. */
TEST(an_update_before_the_first_tick)
{
	struct update update;

	issuer_start(1);
	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		start_with_ticket(end);
		answer_report(&update, end);
		ASSERT_EQ(0, give_update(end, &update));
	}
	run(2000, NOTHING);
	ASSERT_FALSE(client_status().ticket_expired);
	ASSERT_TRUE(gets_through(CLIENT, NOTHING));
}

TEST(a_route_for_a_client_that_was_long_left_alone)
{
	open_by_hand(false);
	now_us += HOUR * 1000000ULL;
	relay_client_open_session(client, SERVER_TEXT, tickets[CLIENT].token_key);
	set_up_route(1, 25);
	run(1000, NOTHING);
	ASSERT_EQ(0, relay_client_flags(client));
}

TEST(any_clock_will_do)
{
	static const __u64 starts_us[] = { 0, ~0ULL / 1000 - 5000000, ~0ULL - 60000000 };

	for (size_t i = 0; i < ARRAY_SIZE(starts_us); i++) {
		issuer_start(i);
		now_us = starts_us[i];
		start_with_ticket(CLIENT);
		start_with_ticket(SERVER);
		forget_sent();
		run(10000, NOTHING);
		ASSERT_EQ(50, sent[DIRECT_PONG].count);
		/* A step back is taken for no time at all. */
		relay_client_tick(client, now_us - 5000000);
		run(1000, NOTHING);
		ASSERT_EQ(55, sent[DIRECT_PONG].count);
		ASSERT_EQ(0, relay_client_flags(client));
	}
}

TEST_HARNESS_MAIN
