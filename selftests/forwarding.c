// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Types with a session header: their checks, the replay window and the envelope. */
#include "harness.h"

#define FAMILY(name, small, big, hop)                                                              \
	COUNTER_##name##_PACKET_RECEIVED, COUNTER_##name##_PACKET_##small,                         \
		COUNTER_##name##_PACKET_##big, COUNTER_##name##_PACKET_COULD_NOT_FIND_SESSION,     \
		COUNTER_##name##_PACKET_SESSION_EXPIRED, COUNTER_##name##_PACKET_ALREADY_RECEIVED, \
		COUNTER_##name##_PACKET_HEADER_DID_NOT_VERIFY,                                     \
		COUNTER_##name##_PACKET_FORWARD_TO_##hop##_HOP

static const struct kind {
	enum route_type type;
	size_t min_body, max_body;
	int received, too_small, too_big, no_session, expired, replayed, unverified, forwarded;
} kinds[] = {
	{ ROUTE_RESPONSE, 0, 0, FAMILY(ROUTE_RESPONSE, WRONG_SIZE, WRONG_SIZE, PREVIOUS) },
	{ ROUTE_CLIENT_TO_SERVER, 0, 1200, FAMILY(CLIENT_TO_SERVER, TOO_SMALL, TOO_BIG, NEXT) },
	{ ROUTE_SERVER_TO_CLIENT, 0, 1200, FAMILY(SERVER_TO_CLIENT, TOO_SMALL, TOO_BIG, PREVIOUS) },
	{ ROUTE_SESSION_PING, 8, 8, FAMILY(SESSION_PING, WRONG_SIZE, WRONG_SIZE, NEXT) },
	{ ROUTE_SESSION_PONG, 8, 8, FAMILY(SESSION_PONG, WRONG_SIZE, WRONG_SIZE, PREVIOUS) },
	{ ROUTE_CONTINUE_RESPONSE, 0, 0,
	  FAMILY(CONTINUE_RESPONSE, WRONG_SIZE, WRONG_SIZE, PREVIOUS) },
};

#define for_each_kind() \
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
#define UP ROUTE_CLIENT_TO_SERVER
#define DOWN ROUTE_SERVER_TO_CLIENT
#define UP_RECEIVED COUNTER_CLIENT_TO_SERVER_PACKET_RECEIVED

RELAY_FIXTURE(forwarding, 16, true)

static const struct host *sender(const struct relay *r, const struct kind *kind)
{
	return travels_to_server(kind->type) ? &r->client : &r->server;
}

static const struct host *receiver(const struct relay *r, const struct kind *kind)
{
	return travels_to_server(kind->type) ? &r->server : &r->client;
}

RELAY_TEST(forwarding, each_type_goes_its_way_once)
{
	struct relay *r = &self->relay;
	__u64 sequence = 0;

	for_each_kind() {
		for (int large = 0; large < 2; large++) {
			struct route_packet packet = make_session_packet(r, kind->type, ++sequence,
									 large ? kind->max_body :
										 kind->min_body);

			relay_send(r, sender(r, kind), &packet);
			EXPECT_TRUE(SENT(r, kind->received, kind->forwarded));
			EXPECT_TRUE(relay_sent(r, receiver(r, kind), packet, true));
			relay_run(r);
			EXPECT_TRUE(DROPPED(r, kind->received, kind->replayed));
		}
	}
}

/* Twice: the second time, the session remembers the whitelist. */
RELAY_TEST(forwarding, each_type_is_refused_for_each_reason)
{
	struct relay *r = &self->relay;
	__u64 sequence = 0;

	for_each_kind() {
		for (int round = 0; round < 2; round++) {
			struct route_packet packet = make_session_packet(r, kind->type, ~0ULL,
									 kind->min_body);

			packet.bytes[42] ^= 0x80;
			relay_send(r, sender(r, kind), &packet);
			EXPECT_TRUE(DROPPED(r, kind->received, kind->unverified));
			store64(packet.bytes + 18, 0);
			relay_send(r, sender(r, kind), &packet);
			EXPECT_TRUE(DROPPED(r, kind->received, kind->replayed));
			packet.bytes[34]++;
			relay_send(r, sender(r, kind), &packet);
			EXPECT_TRUE(DROPPED(r, kind->received, kind->no_session));

			packet = make_session_packet(r, kind->type, ++sequence, kind->min_body);
			relay_send(r, receiver(r, kind), &packet);
			EXPECT_TRUE(DROPPED(r, kind->received, COUNTER_ROUTE_WRONG_SENDER));
			packet.length--;
			relay_send(r, sender(r, kind), &packet);
			EXPECT_TRUE(DROPPED(r, kind->received, kind->too_small));
			relay_forward(r, kind->type, sequence, kind->max_body + 1);
			EXPECT_TRUE(DROPPED(r, kind->received, kind->too_big));
			/* None of these used up a sequence. */
			EXPECT_EQ(XDP_TX, relay_forward(r, kind->type, sequence, kind->min_body));
		}
	}
}

/* With the module, each second tag is known beforehand. It must fit its own packet alone. */
RELAY_TEST(forwarding, in_a_stream_no_tag_serves_for_another)
{
	static const __u64 others[] = { 1, 2, 1ULL << 31, 1ULL << 32, 1ULL << 63 };
	struct relay *r = &self->relay;

	for (__u64 sequence = 1; sequence <= 6; sequence++) {
		struct route_packet right = make_session_packet(r, UP, sequence, 10), packet;

		for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
			packet = right;
			store64(packet.bytes + 18, sequence + others[i]);
			EXPECT_EQ(XDP_DROP, relay_send(r, &r->client, &packet));
			packet = right;
			store64(packet.bytes + 35, load64(packet.bytes + 35) ^ others[i]);
			relay_send(r, &r->client, &packet);
			EXPECT_TRUE(DROPPED(r, UP_RECEIVED,
					    COUNTER_CLIENT_TO_SERVER_PACKET_HEADER_DID_NOT_VERIFY));
		}
		packet = right;
		packet.bytes[0] = DOWN;
		EXPECT_EQ(XDP_DROP, relay_send(r, &r->server, &packet));
		EXPECT_EQ(XDP_TX, relay_send(r, &r->client, &right));
		EXPECT_EQ(XDP_DROP, relay_run(r));
		EXPECT_EQ(XDP_TX, relay_forward(r, DOWN, sequence, 10));
	}
}

RELAY_TEST(forwarding, a_session_lives_through_its_last_second)
{
	struct relay *r = &self->relay;

	relay_advance(r, 25);
	for_each_kind()
		EXPECT_EQ(XDP_TX, relay_forward(r, kind->type, kind->type, kind->min_body));
	relay_advance(r, 1);
	for_each_kind() {
		relay_forward(r, kind->type, 100 + kind->type, kind->min_body);
		EXPECT_TRUE(DROPPED(r, kind->received, kind->expired));
	}
}

RELAY_TEST(forwarding, the_four_lanes_count_apart)
{
	struct relay *r = &self->relay;

	for_each_kind() {
		bool shared = kind->type == ROUTE_SESSION_PONG ||
			      kind->type == ROUTE_CONTINUE_RESPONSE;

		EXPECT_EQ(shared ? XDP_DROP : XDP_TX,
			  relay_forward(r, kind->type, 9, kind->min_body));
	}
}

RELAY_TEST(forwarding, the_window_agrees_with_a_list_of_all_sequences)
{
	const __u64 bases[] = { 0, (1ULL << 32) - 500, (1ULL << 63) - 500, ~0ULL - 8191 };
	struct relay *r = &self->relay;
	__u64 highest = 0;

	for (size_t b = 0; b < ARRAY_SIZE(bases); b++) {
		bool seen[8192] = { !bases[b] };

		for (int i = 0, top = 80; i < 1200 && top < 8000; i++) {
			int offset = top + 3 - (int)random_below(&r->random, 80);
			__u64 sequence;
			bool fresh;

			if (i % 50 == 49)
				offset = top + 60 + (int)random_below(&r->random, 10);
			sequence = bases[b] + offset;
			fresh = !seen[offset] && (sequence > highest || highest - sequence <= 64);
			ASSERT_EQ(fresh ? XDP_TX : XDP_DROP, relay_forward(r, UP, sequence, 0));
			seen[offset] = true;
			top = offset > top ? offset : top;
			highest = sequence > highest ? sequence : highest;
		}
	}
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, ~0ULL, 0));
	EXPECT_EQ(XDP_DROP, relay_forward(r, UP, 1, 0));
}

RELAY_TEST(forwarding, a_client_may_send_from_another_whitelisted_port)
{
	struct relay *r = &self->relay;
	const struct host first = r->client;
	struct route_packet packet = make_session_packet(r, DOWN, 1, 5);

	ASSERT_EQ(XDP_TX, relay_forward(r, UP, 1, 5));
	r->client.endpoint.port++;
	relay_forward(r, UP, 2, 5);
	EXPECT_TRUE(DROPPED(r, COUNTER_NOT_IN_WHITELIST));
	relay_ping(r, ROUTE_CLIENT_PING, &r->client);
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 2, 5));
	relay_send(r, &r->server, &packet);
	EXPECT_TRUE(relay_sent(r, &first, packet, true));
}

RELAY_TEST(forwarding, one_packet_teaches_no_mac_and_a_ping_at_once)
{
	struct relay *r = &self->relay;
	const struct host before = r->server;
	struct route_packet packet = make_session_packet(r, UP, 1, 5);

	r->server.mac[1]++;
	ASSERT_EQ(XDP_TX, relay_forward(r, DOWN, 1, 5));
	relay_send(r, &r->client, &packet);
	EXPECT_TRUE(relay_sent(r, &before, packet, true));
	relay_ping(r, ROUTE_SERVER_PING, &r->server);
	packet = make_session_packet(r, UP, 2, 5);
	relay_send(r, &r->client, &packet);
	EXPECT_TRUE(relay_sent(r, &r->server, packet, true));
}

RELAY_TEST(forwarding, a_peer_that_stays_on_another_link_is_followed)
{
	struct relay *r = &self->relay;
	struct route_packet packet = make_session_packet(r, DOWN, 1, 5);

	r->client.mac[1]++;
	ASSERT_EQ(XDP_TX, relay_forward(r, UP, 1, 5));
	relay_advance(r, 1);
	/* Neither a replay nor a forgery moves it. */
	ASSERT_EQ(XDP_DROP, relay_run(r));
	r->in.payload[18]++;
	relay_run(r);
	EXPECT_TRUE(DROPPED(r, UP_RECEIVED, COUNTER_CLIENT_TO_SERVER_PACKET_HEADER_DID_NOT_VERIFY));
	relay_forward(r, UP, 2, 5);
	EXPECT_TRUE(SENT(r, UP_RECEIVED, COUNTER_ROUTE_LINK_FOLLOWED,
			 COUNTER_CLIENT_TO_SERVER_PACKET_FORWARD_TO_NEXT_HOP));
	relay_send(r, &r->server, &packet);
	EXPECT_TRUE(relay_sent(r, &r->client, packet, true));
}

RELAY_TEST(forwarding, traffic_keeps_only_its_sender_in_the_whitelist)
{
	struct relay *r = &self->relay;

	r->ticket.expire_timestamp += 5000;
	ASSERT_EQ(XDP_TX, relay_request(r, ROUTE_CONTINUE_REQUEST));
	relay_advance(r, 1000);
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 1, 5));
	relay_advance(r, 1);
	relay_forward(r, UP, 2, 5);
	EXPECT_TRUE(DROPPED(r, UP_RECEIVED, COUNTER_WHITELIST_ENTRY_EXPIRED,
			    COUNTER_REDIRECT_NOT_IN_WHITELIST));
	relay_forward(r, DOWN, 1, 5);
	EXPECT_TRUE(DROPPED(r, COUNTER_WHITELIST_ENTRY_EXPIRED, COUNTER_NOT_IN_WHITELIST));
	relay_ping(r, ROUTE_SERVER_PING, &r->server);
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 3, 5));
}

RELAY_TEST(forwarding, a_deleted_peer_is_cut_off_within_a_second)
{
	struct relay *r = &self->relay;
	const struct whitelist_key key = { .address = r->client.endpoint.address,
					   .port = r->client.endpoint.port };

	ASSERT_EQ(XDP_TX, relay_forward(r, UP, 1, 5));
	ASSERT_EQ(0, bpf_map_delete_elem(r->maps.whitelist, &key));
	for (int i = 0; i < 10; i++) {
		usleep(100000);
		relay_apply(r);
	}
	relay_forward(r, UP, 2, 5);
	EXPECT_TRUE(DROPPED(r, COUNTER_NOT_IN_WHITELIST));
}

RELAY_TEST(forwarding, a_lock_that_a_manager_copied_is_taken_over)
{
	struct relay *r = &self->relay;
	__u64 key = session_map_key(r->ticket.session_id, r->ticket.session_version);
	struct route_session session = {};

	ASSERT_TRUE(relay_session(r, &r->ticket, &session));
	session.ways[TO_NEXT].packets = SESSION_WAY_LOCKED;
	ASSERT_EQ(0, bpf_map_update_elem(r->maps.sessions, &key, &session, BPF_EXIST));
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 1, 5));
	ASSERT_TRUE(relay_session(r, &r->ticket, &session));
	EXPECT_NE(SESSION_WAY_LOCKED, session.ways[TO_NEXT].packets);
}

/* At 1 kbps the bucket holds 250 bytes, and a packet costs 73 more than its payload. */
static void connect_with_envelope(struct relay *r)
{
	r->ticket.session_id++;
	r->ticket.kbps_up = 1;
	relay_connect(r);
}

RELAY_TEST(forwarding, the_envelope_is_exactly_two_seconds_deep)
{
	struct relay *r = &self->relay;

	connect_with_envelope(r);
	relay_forward(r, UP, 1, 178);
	EXPECT_TRUE(DROPPED(r, UP_RECEIVED, COUNTER_ROUTE_ENVELOPE_DROPPED));
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 2, 177));
	EXPECT_EQ(XDP_DROP, relay_forward(r, UP, 3, 177));
	/* The other direction has no limit, and session pings are free. */
	for (int i = 1; i < 20; i++) {
		EXPECT_EQ(XDP_TX, relay_forward(r, DOWN, i, 1200));
		EXPECT_EQ(XDP_TX, relay_forward(r, ROUTE_SESSION_PING, i, 8));
	}
}

RELAY_TEST(forwarding, the_envelope_refills_by_the_monotonic_clock_alone)
{
	struct relay *r = &self->relay;

	connect_with_envelope(r);
	ASSERT_EQ(XDP_TX, relay_forward(r, UP, 1, 177));
	relay_advance(r, 20);
	EXPECT_EQ(XDP_DROP, relay_forward(r, UP, 2, 177));
	usleep(2100000);
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 3, 177));
}

RELAY_TEST(forwarding, forged_and_replayed_packets_cost_the_envelope_nothing)
{
	struct relay *r = &self->relay;
	struct route_packet packet;

	connect_with_envelope(r);
	ASSERT_EQ(XDP_TX, relay_forward(r, UP, 1, 52));
	ASSERT_EQ(XDP_DROP, relay_run(r));
	packet = make_session_packet(r, UP, 2, 52);
	packet.bytes[35] ^= 1;
	ASSERT_EQ(XDP_DROP, relay_send(r, &r->client, &packet));
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 2, 52));
}

RELAY_TEST(forwarding, headroom_and_count_only_are_settings)
{
	struct relay *r = &self->relay;

	r->config.envelope_headroom_percent = 100;
	relay_apply(r);
	connect_with_envelope(r);
	EXPECT_EQ(XDP_DROP, relay_forward(r, UP, 1, 428));
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 2, 427));
	r->config.envelope_count_only = true;
	relay_apply(r);
	relay_forward(r, UP, 3, 1200);
	EXPECT_TRUE(SENT(r, UP_RECEIVED, COUNTER_ROUTE_ENVELOPE_EXCEEDED,
			 COUNTER_CLIENT_TO_SERVER_PACKET_FORWARD_TO_NEXT_HOP));
}

TEST_HARNESS_MAIN
