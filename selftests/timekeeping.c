// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The state, the clock that runs on from it, and the sweep. */
#include "harness.h"

#define UP ROUTE_CLIENT_TO_SERVER
#define CAPACITY 2100

RELAY_FIXTURE(timekeeping, CAPACITY, false)

RELAY_TEST(timekeeping, nothing_is_relayed_before_the_first_state)
{
	struct relay *r = &self->relay;

	r->state = (struct xrelay_state){};
	relay_apply(r);
	relay_ping(r, ROUTE_CLIENT_PING, &r->client);
	EXPECT_TRUE(DROPPED(r, COUNTER_ROUTE_NOT_READY));

	/* A zero magic is a magic like any other; a zero ping key is none. */
	r->state.timestamp = 10;
	relay_apply(r);
	EXPECT_EQ(XDP_DROP, relay_run(r));
	r->config.accept_zero_ping_key = true;
	relay_apply(r);
	EXPECT_EQ(XDP_TX, relay_run(r));
	memset(r->state.ping_key, 7, XRELAY_KEY_SIZE);
	relay_apply(r);
	EXPECT_EQ(XDP_DROP, relay_run(r));
	EXPECT_EQ(XDP_TX, relay_ping(r, ROUTE_CLIENT_PING, &r->client));
}

RELAY_TEST(timekeeping, the_clock_runs_on_and_sessions_go_with_no_manager)
{
	struct relay *r = &self->relay;

	r->ticket.expire_timestamp = TEST_NOW + 2;
	relay_connect(r);
	r->clock_runs = true;
	r->state.written_ns = 0;
	relay_advance(r, 1);
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 1, 0));
	usleep(2050000);
	/* An edit that leaves the timestamp alone does not set the clock back. */
	r->state.magics[MAGIC_CURRENT][0]++;
	relay_apply(r);
	relay_forward(r, UP, 2, 0);
	EXPECT_TRUE(DROPPED(r, COUNTER_CLIENT_TO_SERVER_PACKET_RECEIVED,
			    COUNTER_CLIENT_TO_SERVER_PACKET_SESSION_EXPIRED));
	EXPECT_TRUE(relay_await(r, COUNTER_SESSION_DESTROYED, 1));
	EXPECT_FALSE(relay_session(r, &r->ticket, NULL));
}

RELAY_TEST(timekeeping, the_clock_counts_from_when_the_state_was_written)
{
	struct relay *r = &self->relay;

	r->ticket.expire_timestamp = TEST_NOW + 1;
	relay_connect(r);
	r->clock_runs = true;
	r->state.written_ns = monotonic_ns() - 2 * XRELAY_NSEC_PER_SEC;
	relay_apply(r);
	EXPECT_EQ(XDP_DROP, relay_forward(r, UP, 1, 0));
	r->state.written_ns = monotonic_ns();
	relay_apply(r);
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 1, 0));

	/* A time from the wrong clock must not stop ours. */
	r->state.written_ns = ~0ULL;
	relay_advance(r, 1);
	relay_forward(r, UP, 2, 0);
	usleep(1050000);
	EXPECT_EQ(XDP_DROP, relay_forward(r, UP, 3, 0));
}

RELAY_TEST(timekeeping, a_new_magic_stamps_the_very_next_packet)
{
	struct relay *r = &self->relay;

	relay_connect(r);
	r->clock_runs = true;
	for (int i = 1; i < 50; i++) {
		struct route_packet packet = make_session_packet(r, UP, i, 9);

		r->state.magics[MAGIC_CURRENT][i % 8]++;
		relay_apply(r);
		relay_send(r, &r->client, &packet);
		ASSERT_TRUE(relay_sent(r, &r->server, packet, true));
	}
}

static struct route_packet lasting_ping(const struct relay *r)
{
	struct route_ping_claim claim = route_ping_claim(ROUTE_CLIENT_PING, ~0ULL,
							 r->client.endpoint, r->self.endpoint);
	struct route_packet ping;

	route_packet_ping(&ping, ROUTE_CLIENT_PING, 1, 1, r->state.ping_key, &claim);
	return ping;
}

RELAY_TEST(timekeeping, ping_keys_of_the_last_30_seconds_hold)
{
	struct relay *r = &self->relay;
	struct route_packet pings[45];

	for (int now = 0; now < 45; now++) {
		r->state.ping_key[now % XRELAY_KEY_SIZE]++;
		relay_advance(r, 1);
		pings[now] = lasting_ping(r);
		for (int made = 0; made <= now; made++)
			ASSERT_EQ(now - (made + 1) <= 30 ? XDP_TX : XDP_DROP,
				  relay_send(r, &r->client, &pings[made]));
	}
	relay_send(r, &r->client, &pings[43]);
	EXPECT_TRUE(SENT(r, COUNTER_CLIENT_PING_PACKET_RECEIVED, COUNTER_ROUTE_OLD_PING_KEY,
			 COUNTER_CLIENT_PING_PACKET_RESPONDED_WITH_PONG));
}

RELAY_TEST(timekeeping, a_half_written_ping_key_is_not_kept)
{
	struct relay *r = &self->relay;
	struct route_packet old = lasting_ping(r), torn;

	ASSERT_EQ(XDP_TX, relay_send(r, &r->client, &old));
	memset(r->state.ping_key, 0xaa, 5);
	relay_apply(r);
	torn = lasting_ping(r);
	relay_send(r, &r->client, &torn);
	memset(r->state.ping_key, 0xaa, XRELAY_KEY_SIZE);
	relay_apply(r);
	EXPECT_EQ(XDP_DROP, relay_send(r, &r->client, &torn));
	EXPECT_EQ(XDP_TX, relay_send(r, &r->client, &old));
}

RELAY_TEST(timekeeping, the_sweep_takes_only_the_dead_and_keeps_the_gauges)
{
	struct relay *r = &self->relay;

	r->ticket.kbps_up = 3;
	r->ticket.kbps_down = 5;
	/* Several batches' worth. Every other one is continued after it was queued. */
	for (int i = 0; i < 1000; i++) {
		r->ticket.session_id = i;
		r->ticket.expire_timestamp = TEST_NOW + 25;
		relay_connect(r);
		r->ticket.expire_timestamp = TEST_NOW + 500;
		if (i % 2)
			ASSERT_EQ(XDP_TX, relay_request(r, ROUTE_CONTINUE_REQUEST));
	}
	EXPECT_TRUE(relay_await(r, COUNTER_SESSIONS, 1000));
	relay_advance(r, 100);
	EXPECT_TRUE(relay_await(r, COUNTER_SESSION_DESTROYED, 500));
	EXPECT_TRUE(relay_await(r, COUNTER_SESSIONS, 500));
	EXPECT_TRUE(relay_await(r, COUNTER_ENVELOPE_KBPS_UP, 1500));
	EXPECT_TRUE(relay_await(r, COUNTER_ENVELOPE_KBPS_DOWN, 2500));
	for (int i = 0; i < 1000; i++) {
		r->ticket.session_id = i;
		ASSERT_EQ(i % 2, relay_session(r, &r->ticket, NULL));
	}
	EXPECT_TRUE(relay_whitelisted(r, &r->client, NULL));
}

RELAY_TEST(timekeeping, entries_deleted_by_hand_leave_no_trace)
{
	struct relay *r = &self->relay;
	const struct whitelist_key peer = { .address = r->client.endpoint.address,
					    .port = r->client.endpoint.port };
	__u64 key = session_map_key(r->ticket.session_id, r->ticket.session_version);

	r->ticket.expire_timestamp += 900;
	for (int i = 0; i < 3; i++) {
		relay_connect(r);
		ASSERT_EQ(0, bpf_map_delete_elem(r->maps.sessions, &key));
		ASSERT_EQ(0, bpf_map_delete_elem(r->maps.whitelist, &peer));
	}
	relay_connect(r);
	EXPECT_TRUE(relay_await(r, COUNTER_ROUTE_WHITELIST_ENTRIES, 2));
	EXPECT_TRUE(relay_await(r, COUNTER_SESSIONS, 1));
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 1, 0));
}

RELAY_TEST(timekeeping, a_wrong_time_once_corrected_leaves_no_trace)
{
	struct relay *r = &self->relay;

	relay_advance(r, 86400);
	relay_ping(r, ROUTE_CLIENT_PING, &r->client);
	ASSERT_TRUE(relay_await(r, COUNTER_ROUTE_WHITELIST_ENTRIES, 1));
	relay_advance(r, -86400);
	relay_ping(r, ROUTE_CLIENT_PING, &r->client);
	relay_advance(r, 2000);
	EXPECT_TRUE(relay_await(r, COUNTER_ROUTE_WHITELIST_ENTRIES, 0));
}

RELAY_TEST(timekeeping, a_client_address_gets_2048_ports_by_default)
{
	struct relay *r = &self->relay;

	for (int port = 1; port <= 2049; port++) {
		r->client.endpoint.port = htons(port);
		ASSERT_EQ(port <= 2048 ? XDP_TX : XDP_DROP,
			  relay_ping(r, ROUTE_CLIENT_PING, &r->client));
	}
}

TEST_HARNESS_MAIN
