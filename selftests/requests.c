// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Types 1 and 7: how sessions begin and go on. */
#include "harness.h"

#define ROUTE_SEALED 111
#define CONTINUE_SEALED 57
#define CAPACITY 8

#define ROUTE(name) COUNTER_ROUTE_REQUEST_PACKET_##name
#define RENEW(name) COUNTER_CONTINUE_REQUEST_PACKET_##name

RELAY_FIXTURE(requests, CAPACITY, true)

static struct route_packet stripped(struct route_packet packet, size_t sealed)
{
	packet.length -= sealed;
	memmove(packet.bytes + 18, packet.bytes + 18 + sealed, packet.length - 18);
	return packet;
}

/* A request as a later relay of a route gets it. */
static struct route_packet request_with(const struct relay *r, struct route_token token)
{
	struct route_packet packet;

	route_packet_start(&packet, ROUTE_REQUEST);
	route_packet_append_token(&packet, &token, sizeof(token), r->config.secret_key);
	route_packet_append_token(&packet, &token, sizeof(token), r->ticket.session_key);
	return packet;
}

RELAY_TEST(requests, create_a_session_and_lose_their_first_token)
{
	struct relay *r = &self->relay;
	struct route_session session = {};
	struct route_packet packet;

	r->ticket.session_version++;
	r->ticket.kbps_up = 111;
	r->ticket.kbps_down = 222;
	packet = make_request(r, ROUTE_REQUEST);
	route_packet_append(&packet, "odd", 3);
	relay_send(r, &r->client, &packet);
	EXPECT_TRUE(SENT(r, ROUTE(RECEIVED), COUNTER_SESSION_CREATED, ROUTE(FORWARD_TO_NEXT_HOP)));
	EXPECT_TRUE(relay_sent(r, &r->server, stripped(packet, ROUTE_SEALED), false));
	ASSERT_TRUE(relay_session(r, &r->ticket, &session));
	EXPECT_EQ(1, session.first_hop);
	EXPECT_EQ(r->client.endpoint.port, session.ports[TO_PREV]);
	EXPECT_EQ(111, session.ways[TO_NEXT].kbps);
	EXPECT_EQ(222, session.ways[TO_PREV].kbps);
}

RELAY_TEST(requests, a_repeat_is_forwarded_and_changes_nothing)
{
	struct relay *r = &self->relay;

	ASSERT_EQ(XDP_TX, relay_forward(r, ROUTE_CLIENT_TO_SERVER, 5, 1));
	relay_request(r, ROUTE_REQUEST);
	EXPECT_TRUE(SENT(r, ROUTE(RECEIVED), ROUTE(FORWARD_TO_NEXT_HOP)));
	EXPECT_EQ(XDP_DROP, relay_forward(r, ROUTE_CLIENT_TO_SERVER, 5, 1));
}

RELAY_TEST(requests, bad_tokens_are_refused)
{
	static const struct {
		enum route_type type;
		size_t sealed;
		int received, wrong_size, undecrypted, expired;
	} kinds[] = {
		{ ROUTE_REQUEST, ROUTE_SEALED, ROUTE(RECEIVED), ROUTE(WRONG_SIZE),
		  ROUTE(COULD_NOT_DECRYPT_ROUTE_TOKEN), ROUTE(TOKEN_EXPIRED) },
		{ ROUTE_CONTINUE_REQUEST, CONTINUE_SEALED, RENEW(RECEIVED), RENEW(WRONG_SIZE),
		  RENEW(COULD_NOT_DECRYPT_CONTINUE_TOKEN), RENEW(TOKEN_EXPIRED) },
	};
	struct relay *r = &self->relay;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct route_packet packet;

		r->ticket.expire_timestamp = TEST_NOW;
		packet = make_request(r, kinds[i].type);
		EXPECT_EQ(XDP_TX, relay_send(r, &r->client, &packet));
		for (size_t byte = 18; byte < 18 + kinds[i].sealed; byte++) {
			packet.bytes[byte] ^= 1 << byte % 8;
			relay_send(r, &r->client, &packet);
			ASSERT_TRUE(DROPPED(r, kinds[i].received, kinds[i].undecrypted));
			packet.bytes[byte] ^= 1 << byte % 8;
		}
		packet.length--;
		relay_send(r, &r->client, &packet);
		EXPECT_TRUE(DROPPED(r, kinds[i].received, kinds[i].wrong_size));
		r->ticket.expire_timestamp--;
		relay_request(r, kinds[i].type);
		EXPECT_TRUE(DROPPED(r, kinds[i].received, kinds[i].expired));
	}
}

RELAY_TEST(requests, the_second_key_is_tried_and_a_zero_key_never)
{
	struct relay *r = &self->relay;
	struct route_packet packet = make_request(r, ROUTE_CONTINUE_REQUEST);
	struct xrelay_config config = r->config;

	memset(r->config.secret_key, 0, XRELAY_KEY_SIZE);
	relay_apply(r);
	relay_request(r, ROUTE_REQUEST);
	EXPECT_TRUE(DROPPED(r, ROUTE(RECEIVED), ROUTE(COULD_NOT_DECRYPT_ROUTE_TOKEN)));

	memset(r->config.secret_key, 1, XRELAY_KEY_SIZE);
	memcpy(r->config.second_secret_key, config.secret_key, XRELAY_KEY_SIZE);
	relay_apply(r);
	relay_send(r, &r->client, &packet);
	EXPECT_TRUE(SENT(r, RENEW(RECEIVED), COUNTER_ROUTE_SECOND_TOKEN_KEY,
			 COUNTER_SESSION_CONTINUED, RENEW(FORWARD_TO_NEXT_HOP)));
	EXPECT_EQ(XDP_TX, relay_request(r, ROUTE_REQUEST));
}

RELAY_TEST(requests, a_named_key_that_is_missing_opens_nothing)
{
	struct relay *r = &self->relay;

	r->config.key_id = 0x7fffffff;
	relay_apply(r);
	relay_request(r, ROUTE_REQUEST);
	EXPECT_TRUE(DROPPED(r, ROUTE(RECEIVED), COUNTER_ROUTE_KEY_MISSING,
			    ROUTE(COULD_NOT_DECRYPT_ROUTE_TOKEN)));
}

RELAY_TEST(requests, only_the_previous_hop_may_send_them)
{
	struct relay *r = &self->relay;
	struct host thief = host_make(0xc6336408, 51234), neighbour = r->client;
	struct route_packet packet = make_request(r, ROUTE_CONTINUE_REQUEST);

	neighbour.endpoint.port++;
	relay_send(r, &thief, &packet);
	EXPECT_TRUE(DROPPED(r, COUNTER_NOT_IN_WHITELIST));
	relay_ping(r, ROUTE_CLIENT_PING, &thief);
	relay_ping(r, ROUTE_CLIENT_PING, &neighbour);
	relay_send(r, &thief, &packet);
	EXPECT_TRUE(DROPPED(r, RENEW(RECEIVED), COUNTER_ROUTE_WRONG_SENDER));

	r->ticket.session_id++;
	packet = make_request(r, ROUTE_REQUEST);
	relay_send(r, &thief, &packet);
	EXPECT_TRUE(DROPPED(r, ROUTE(RECEIVED), COUNTER_ROUTE_WRONG_SENDER));
	/* Where the token names a port, the port counts too. */
	packet = request_with(r,
			      route_token_for(&r->ticket, r->client.endpoint, r->server.endpoint));
	relay_send(r, &neighbour, &packet);
	EXPECT_TRUE(DROPPED(r, ROUTE(RECEIVED), COUNTER_ROUTE_WRONG_SENDER));
	EXPECT_FALSE(relay_session(r, &r->ticket, NULL));
	EXPECT_EQ(XDP_TX, relay_send(r, &r->client, &packet));
	packet = make_session_packet(r, ROUTE_CLIENT_TO_SERVER, 1, 1);
	relay_send(r, &neighbour, &packet);
	EXPECT_TRUE(
		DROPPED(r, COUNTER_CLIENT_TO_SERVER_PACKET_RECEIVED, COUNTER_ROUTE_WRONG_SENDER));
}

RELAY_TEST(requests, the_next_hop_must_have_pinged)
{
	struct relay *r = &self->relay;

	r->ticket.session_id++;
	r->server.endpoint.port++;
	relay_request(r, ROUTE_REQUEST);
	EXPECT_TRUE(DROPPED(r, ROUTE(RECEIVED), COUNTER_SESSION_CREATED,
			    COUNTER_REDIRECT_NOT_IN_WHITELIST));
	relay_forward(r, ROUTE_CLIENT_TO_SERVER, 1, 1);
	EXPECT_TRUE(DROPPED(r, COUNTER_CLIENT_TO_SERVER_PACKET_RECEIVED,
			    COUNTER_REDIRECT_NOT_IN_WHITELIST));
	relay_ping(r, ROUTE_SERVER_PING, &r->server);
	EXPECT_EQ(XDP_TX, relay_forward(r, ROUTE_CLIENT_TO_SERVER, 2, 1));
}

RELAY_TEST(requests, continue_only_lengthens_a_live_session)
{
	struct relay *r = &self->relay;
	struct route_session session = {};
	struct route_packet packet;

	r->ticket.expire_timestamp = TEST_NOW + 45;
	packet = make_request(r, ROUTE_CONTINUE_REQUEST);
	relay_send(r, &r->client, &packet);
	EXPECT_TRUE(
		SENT(r, RENEW(RECEIVED), COUNTER_SESSION_CONTINUED, RENEW(FORWARD_TO_NEXT_HOP)));
	EXPECT_TRUE(relay_sent(r, &r->server, stripped(packet, CONTINUE_SEALED), false));
	r->ticket.expire_timestamp = TEST_NOW + 35;
	EXPECT_EQ(XDP_TX, relay_request(r, ROUTE_CONTINUE_REQUEST));
	ASSERT_TRUE(relay_session(r, &r->ticket, &session));
	EXPECT_EQ(TEST_NOW + 45, session.expire_timestamp);

	relay_advance(r, 46);
	r->ticket.expire_timestamp = TEST_NOW + 100;
	relay_request(r, ROUTE_CONTINUE_REQUEST);
	EXPECT_TRUE(DROPPED(r, RENEW(RECEIVED), RENEW(SESSION_EXPIRED)));
	r->ticket.session_version++;
	relay_request(r, ROUTE_CONTINUE_REQUEST);
	EXPECT_TRUE(DROPPED(r, RENEW(RECEIVED), RENEW(COULD_NOT_FIND_SESSION)));
}

RELAY_TEST(requests, a_full_table_refuses_the_newcomer)
{
	struct relay *r = &self->relay;

	for (int i = 1; i < 100; i++) {
		r->ticket.session_version = 7 + i;
		relay_request(r, ROUTE_REQUEST);
		if (i < CAPACITY) {
			ASSERT_EQ(XDP_TX, r->verdict);
		} else {
			ASSERT_TRUE(DROPPED(r, ROUTE(RECEIVED), COUNTER_ROUTE_SESSION_TABLE_FULL));
		}
	}
	for (int i = 0; i < CAPACITY; i++) {
		r->ticket.session_version = 7 + i;
		EXPECT_EQ(XDP_TX, relay_forward(r, ROUTE_CLIENT_TO_SERVER, 1, 1));
		EXPECT_EQ(XDP_TX, relay_request(r, ROUTE_REQUEST));
	}
}

RELAY_TEST(requests, a_tombstone_keeps_a_session_dead_until_it_expires)
{
	struct relay *r = &self->relay;
	const struct route_session tombstone = { .expire_timestamp = r->ticket.expire_timestamp,
						 .revoked = true };
	__u64 key = session_map_key(r->ticket.session_id, r->ticket.session_version);

	ASSERT_EQ(XDP_TX, relay_forward(r, ROUTE_CLIENT_TO_SERVER, 1, 1));
	ASSERT_EQ(0, bpf_map_update_elem(r->maps.sessions, &key, &tombstone, BPF_EXIST));
	relay_advance(r, 1);
	relay_forward(r, ROUTE_CLIENT_TO_SERVER, 2, 1);
	EXPECT_TRUE(DROPPED(r, COUNTER_CLIENT_TO_SERVER_PACKET_RECEIVED,
			    COUNTER_ROUTE_SESSION_REVOKED));
	relay_request(r, ROUTE_REQUEST);
	EXPECT_TRUE(DROPPED(r, ROUTE(RECEIVED), COUNTER_ROUTE_SESSION_REVOKED));
	relay_request(r, ROUTE_CONTINUE_REQUEST);
	EXPECT_TRUE(DROPPED(r, RENEW(RECEIVED), COUNTER_ROUTE_SESSION_REVOKED));
	relay_advance(r, 100);
	EXPECT_TRUE(relay_await(r, COUNTER_SESSION_DESTROYED, 1));
}

RELAY_TEST(requests, the_address_mode_picks_source_and_stamp)
{
	struct relay *r = &self->relay;
	struct route_token token;
	struct host internal = r->self;
	struct route_packet request;

	/* The server is reached over the private network, the client is not. */
	r->ticket.session_id++;
	token = route_token_for(&r->ticket, r->client.endpoint, r->server.endpoint);
	token.next_internal = true;
	request = request_with(r, token);
	internal.endpoint.address = r->config.internal_address = htonl(0xc0000202);
	for (int mode = XRELAY_ADDRESS_INTERNAL; mode <= XRELAY_ADDRESS_DUAL; mode++) {
		struct route_packet up = make_session_packet(r, ROUTE_CLIENT_TO_SERVER, 1 + mode,
							     5);
		struct route_packet down = make_session_packet(r, ROUTE_SERVER_TO_CLIENT, 1 + mode,
							       5);
		const struct host *apparent = mode ? &r->self : &internal;

		r->config.address_mode = mode;
		ASSERT_EQ(0, relay_write_config(&r->maps, &r->config));
		relay_send(r, &r->client, &request);
		EXPECT_TRUE(relay_sent_as(r, &internal, internal.endpoint.address, &r->server,
					  stripped(request, ROUTE_SEALED), false));
		relay_send(r, &r->client, &up);
		EXPECT_TRUE(relay_sent_as(r, &internal, internal.endpoint.address, &r->server, up,
					  true));
		relay_send(r, &r->server, &down);
		EXPECT_TRUE(relay_sent_as(r, mode == XRELAY_ADDRESS_DUAL ? &r->self : &internal,
					  apparent->endpoint.address, &r->client, down, true));
	}
}

TEST_HARNESS_MAIN
