// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Types 9 to 14, and the whitelist that they fill. */
#include "harness.h"

#define PING_COUNTERS(family)                                                     \
	COUNTER_##family##_PACKET_RECEIVED, COUNTER_##family##_PACKET_WRONG_SIZE, \
		COUNTER_##family##_PACKET_EXPIRED, COUNTER_##family##_PACKET_DID_NOT_VERIFY

static const struct kind {
	enum route_type type;
	size_t pong_size;
	int received, wrong_size, expired, unverified, answered;
} kinds[] = {
	{ ROUTE_CLIENT_PING, 34, PING_COUNTERS(CLIENT_PING),
	  COUNTER_CLIENT_PING_PACKET_RESPONDED_WITH_PONG },
	{ ROUTE_RELAY_PING, 26, PING_COUNTERS(RELAY_PING), COUNTER_RELAY_PONG_PACKET_SENT },
	{ ROUTE_SERVER_PING, 26, PING_COUNTERS(SERVER_PING),
	  COUNTER_SERVER_PING_PACKET_RESPONDED_WITH_PONG },
};

#define for_each_kind() \
	for (const struct kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++)
#define CAPACITY 8

RELAY_FIXTURE(pings, CAPACITY, false)

static struct route_packet pong_for(struct route_packet ping, const struct kind *kind)
{
	ping.bytes[0]++;
	ping.length = kind->pong_size;
	return ping;
}

RELAY_TEST(pings, are_answered_and_enter_the_sender)
{
	struct relay *r = &self->relay;

	for_each_kind() {
		struct host peer = host_make(0xc6336400 + kind->type, 1000);
		struct route_packet ping = make_ping(r, kind->type, &peer);
		struct whitelist_entry entry = {};

		ASSERT_EQ(0, relay_add_peer(&r->maps, peer.endpoint));
		/* A token is good through the second of its expiry. */
		relay_advance(r, 15);
		relay_send(r, &peer, &ping);
		EXPECT_TRUE(SENT(r, kind->received, kind->answered));
		EXPECT_TRUE(relay_sent(r, &peer, pong_for(ping, kind), false));
		ASSERT_TRUE(relay_whitelisted(r, &peer, &entry));
		EXPECT_EQ(r->state.timestamp + 1000, entry.expire_timestamp);
		EXPECT_EQ(0, memcmp(entry.link.peer_mac, peer.mac, ETH_ALEN));
		EXPECT_EQ(0, memcmp(entry.link.relay_mac, r->self.mac, ETH_ALEN));
	}
}

RELAY_TEST(pings, are_refused_for_each_reason)
{
	struct relay *r = &self->relay;
	struct host stranger = host_make(0xc6336408, 51234);

	ASSERT_EQ(0, relay_add_peer(&r->maps, r->client.endpoint));
	ASSERT_EQ(0, relay_add_peer(&r->maps, stranger.endpoint));
	for_each_kind() {
		const struct route_packet good = make_ping(r, kind->type, &r->client);
		struct route_packet ping = good;

		for (int change = -1; change <= 1; change += 2) {
			ping.length = good.length + change;
			relay_send(r, &r->client, &ping);
			EXPECT_TRUE(DROPPED(r, kind->received, kind->wrong_size));
		}
		for (size_t byte = good.length - 32; byte < good.length; byte++) {
			ping = good;
			ping.bytes[byte] ^= 0x80;
			relay_send(r, &r->client, &ping);
			EXPECT_TRUE(DROPPED(r, kind->received, kind->unverified));
		}
		ping = good;
		relay_send(r, &stranger, &ping);
		EXPECT_TRUE(DROPPED(r, kind->received, kind->unverified));
		relay_advance(r, 16);
		relay_send(r, &r->client, &ping);
		EXPECT_TRUE(DROPPED(r, kind->received, kind->expired));
	}
	EXPECT_FALSE(relay_whitelisted(r, &r->client, NULL));
	EXPECT_FALSE(relay_whitelisted(r, &stranger, NULL));
}

RELAY_TEST(pings, only_a_client_may_change_its_port)
{
	struct relay *r = &self->relay;
	struct host moved = r->client;

	moved.endpoint.port++;
	ASSERT_EQ(0, relay_add_peer(&r->maps, moved.endpoint));
	for_each_kind() {
		struct route_packet ping = make_ping(r, kind->type, &r->client);

		EXPECT_EQ(kind->type == ROUTE_CLIENT_PING ? XDP_TX : XDP_DROP,
			  relay_send(r, &moved, &ping));
	}
}

RELAY_TEST(pings, relays_must_be_known)
{
	struct relay *r = &self->relay;
	struct route_packet pong = pong_for(make_ping(r, ROUTE_RELAY_PING, &r->server), &kinds[1]);
	struct whitelist_entry entry = {};

	relay_ping(r, ROUTE_RELAY_PING, &r->server);
	EXPECT_TRUE(DROPPED(r, COUNTER_RELAY_PING_PACKET_RECEIVED,
			    COUNTER_RELAY_PING_PACKET_UNKNOWN_RELAY));
	relay_send(r, &r->server, &pong);
	EXPECT_TRUE(DROPPED(r, COUNTER_NOT_IN_WHITELIST));
	relay_ping(r, ROUTE_SERVER_PING, &r->server);
	relay_send(r, &r->server, &pong);
	EXPECT_TRUE(DROPPED(r, COUNTER_RELAY_PONG_PACKET_RECEIVED,
			    COUNTER_RELAY_PONG_PACKET_UNKNOWN_RELAY));

	ASSERT_EQ(0, relay_add_peer(&r->maps, r->server.endpoint));
	relay_advance(r, 10);
	relay_send(r, &r->server, &pong);
	EXPECT_TRUE(PASSED(r, COUNTER_RELAY_PONG_PACKET_RECEIVED, COUNTER_ROUTE_PONG_PASSED));
	ASSERT_TRUE(relay_whitelisted(r, &r->server, &entry));
	EXPECT_EQ(TEST_NOW + 1010, entry.expire_timestamp);
	pong.length++;
	relay_send(r, &r->server, &pong);
	EXPECT_TRUE(DROPPED(r, COUNTER_RELAY_PONG_PACKET_RECEIVED,
			    COUNTER_RELAY_PONG_PACKET_WRONG_SIZE));
	for (int type = ROUTE_CLIENT_PONG; type <= ROUTE_SERVER_PONG; type += 4) {
		pong.bytes[0] = type;
		relay_send(r, &r->server, &pong);
		EXPECT_TRUE(DROPPED(r, COUNTER_ROUTE_STRAY_PONG));
	}
}

RELAY_TEST(pings, pongs_leave_from_the_address_that_the_mode_asks_for)
{
	struct relay *r = &self->relay;
	const struct host public = r->self;

	/* As behind NAT: tokens name the public address, frames the internal one. */
	r->self.endpoint.address = r->config.internal_address = htonl(0xc0000202);
	ASSERT_EQ(0, relay_add_peer(&r->maps, r->client.endpoint));
	for (int mode = XRELAY_ADDRESS_INTERNAL; mode <= XRELAY_ADDRESS_DUAL; mode++) {
		r->config.address_mode = mode;
		relay_apply(r);
		for_each_kind() {
			struct route_packet ping = make_ping(r, kind->type, &r->client);
			const struct host *from = !mode && kind->type == ROUTE_SERVER_PING ?
							  &public :
							  &r->self;
			const struct host *apparent = mode == XRELAY_ADDRESS_NAT ? &public : from;

			relay_send(r, &r->client, &ping);
			EXPECT_TRUE(relay_sent_as(r, from, apparent->endpoint.address, &r->client,
						  pong_for(ping, kind), false));
		}
	}
}

RELAY_TEST(pings, only_a_relay_may_name_the_internal_address)
{
	struct relay *r = &self->relay;
	const struct endpoint internal = { htonl(0xc0000202), r->config.port };

	r->config.internal_address = internal.address;
	relay_apply(r);
	ASSERT_EQ(0, relay_add_peer(&r->maps, r->client.endpoint));
	for_each_kind() {
		struct route_ping_claim claim = route_ping_claim(kind->type, TEST_NOW,
								 r->client.endpoint, internal);
		struct route_packet ping;

		route_packet_ping(&ping, kind->type, 1, 0, r->state.ping_key, &claim);
		EXPECT_EQ(kind->type == ROUTE_RELAY_PING ? XDP_TX : XDP_DROP,
			  relay_send(r, &r->client, &ping));
	}
}

RELAY_TEST(pings, clients_cannot_crowd_anyone_out)
{
	struct relay *r = &self->relay;

	ASSERT_EQ(XDP_TX, relay_ping(r, ROUTE_CLIENT_PING, &r->client));
	for (int i = 1; i < 100; i++) {
		struct host client = host_make(0xc6120000 + i, 1);

		relay_ping(r, ROUTE_CLIENT_PING, &client);
		if (i < CAPACITY) {
			ASSERT_EQ(XDP_TX, r->verdict);
		} else {
			ASSERT_TRUE(DROPPED(r, COUNTER_CLIENT_PING_PACKET_RECEIVED,
					    COUNTER_ROUTE_WHITELIST_FULL));
		}
	}
	/* The first client is still there, and its server goes into the reserve. */
	relay_connect(r);
	EXPECT_EQ(XDP_TX, relay_forward(r, ROUTE_SERVER_TO_CLIENT, 1, 10));
	for (int i = 1; i <= CAPACITY; i++) {
		struct host server = host_make(0xc6130000 + i, 1);

		EXPECT_EQ(i < CAPACITY ? XDP_TX : XDP_DROP,
			  relay_ping(r, ROUTE_SERVER_PING, &server));
	}
	EXPECT_TRUE(DROPPED(r, COUNTER_SERVER_PING_PACKET_RECEIVED, COUNTER_ROUTE_WHITELIST_FULL));

	ASSERT_TRUE(relay_await(r, COUNTER_ROUTE_WHITELIST_ENTRIES, 2L * CAPACITY));
	relay_advance(r, 2000);
	EXPECT_TRUE(relay_await(r, COUNTER_ROUTE_WHITELIST_ENTRIES, 0));
	EXPECT_NE(0, bpf_map_get_next_key(relay_pin_open(TEST_PINS, "reserve_map"), NULL,
					  &(__u64){ 0 }));
}

RELAY_TEST(pings, ports_per_client_address_are_capped)
{
	struct relay *r = &self->relay;

	r->config.max_client_ports = 3;
	relay_apply(r);
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 6; i++) {
			struct host client = host_make(0xc6120001, 1 + i + 10 * round);

			EXPECT_EQ(i < 3 ? XDP_TX : XDP_DROP,
				  relay_ping(r, ROUTE_CLIENT_PING, &client));
		}
		EXPECT_TRUE(DROPPED(r, COUNTER_CLIENT_PING_PACKET_RECEIVED,
				    COUNTER_ROUTE_CLIENT_PORT_LIMIT));
		/* The ports are free again once they have been swept. */
		ASSERT_TRUE(relay_await(r, COUNTER_ROUTE_WHITELIST_ENTRIES, 3));
		relay_advance(r, 2000);
		ASSERT_TRUE(relay_await(r, COUNTER_ROUTE_WHITELIST_ENTRIES, 0));
	}
}

RELAY_TEST(pings, an_entry_that_the_sweep_has_claimed_is_not_revived)
{
	struct relay *r = &self->relay;
	const struct whitelist_key key = { .address = r->client.endpoint.address,
					   .port = r->client.endpoint.port };
	struct whitelist_entry entry = { .expire_timestamp = WHITELIST_CLAIMED };

	ASSERT_EQ(0, bpf_map_update_elem(r->maps.whitelist, &key, &entry, BPF_ANY));
	relay_ping(r, ROUTE_CLIENT_PING, &r->client);
	EXPECT_TRUE(DROPPED(r, COUNTER_CLIENT_PING_PACKET_RECEIVED, COUNTER_ROUTE_WHITELIST_BUSY));
	entry.expire_timestamp = 0;
	ASSERT_EQ(0, bpf_map_update_elem(r->maps.whitelist, &key, &entry, BPF_ANY));
	EXPECT_EQ(XDP_TX, relay_ping(r, ROUTE_CLIENT_PING, &r->client));
}

TEST_HARNESS_MAIN
