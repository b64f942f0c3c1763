// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Whom TURN relays for, for how long, and how fast. A bucket is the time at which
 * it is full again, so one set ahead shows exactly what a packet costs.
 */
#include "harness.h"
#include "turn_rig.h"

#define SECOND XRELAY_NSEC_PER_SEC
#define TEXT PACKET('x', 'y', 'z')
#define PAST 1
#define EMPTY (monotonic_ns() + 3600 * SECOND)
#define LOW (monotonic_ns() + 19 * SECOND / 10)

TURN_FIXTURE(limits)

/* Without its allocation, a relayed port is the host's, and a relayed address forbidden. */
static bool finds_no_receiver(struct turn_rig *t, const struct call *call)
{
	return call->from.form == BARE ? call_passes(t, call, COUNTER_HOST_PASSED) :
					 call_drops(t, call, COUNTER_TURN_PEER_FORBIDDEN);
}

RELAY_TEST(limits, an_allocation_ends_by_time_or_at_once)
{
	struct turn_rig *t = &self->turn;

	for_each_call(from, to)
		for (int i = 0; i < 2 * 2; i++) {
			struct call call = call_make(t, from, to);
			struct turn_allocation *allocation =
				(i / 2 ? call.to : call.from).allocation;

			if (!allocation)
				continue;
			allocation->expires_ns = monotonic_ns() + 600 * SECOND;
			EXPECT_TRUE(call_relays(t, &call, TEXT));
			if (i % 2)
				allocation->id = 0;
			else
				allocation->expires_ns = clock_ns(CLOCK_MONOTONIC_COARSE) -
							 SECOND / 10;
			EXPECT_TRUE(i / 2 ? finds_no_receiver(t, &call) :
					    call_drops(t, &call, COUNTER_TURN_NO_ALLOCATION));
		}
}

/* The daemon may be about to renew the grant, so it judges the client's data. */
RELAY_TEST(limits, a_sender_needs_its_grant)
{
	struct turn_rig *t = &self->turn;

	turn_listen(TURN_PORT);
	for (enum form to = 0; to < FORMS; to++) {
		struct call call = call_make(t, CHANNEL, to), stray = call;

		stray.from.channel ^= 1;
		EXPECT_TRUE(call_passes(t, &stray, COUNTER_TURN_DATA_PASSED));
		party_bind(t, &call.from, PAST);
		EXPECT_TRUE(call_passes(t, &call, COUNTER_TURN_DATA_PASSED));
		call.from.form = INDICATION;
		EXPECT_TRUE(call_relays(t, &call, TEXT));
		stray = call;
		stray.to.ip.bytes[14] ^= 1;
		EXPECT_TRUE(call_passes(t, &stray, COUNTER_TURN_DATA_PASSED));
		party_permit(t, &call.from, PAST);
		EXPECT_TRUE(call_passes(t, &call, COUNTER_TURN_DATA_PASSED));
	}
}

RELAY_TEST(limits, a_receiver_needs_its_permission_and_does_without_its_channel)
{
	struct turn_rig *t = &self->turn;

	for (enum form from = 0; from < FORMS; from++) {
		struct call call = call_make(t, from, CHANNEL);

		party_bind(t, &call.to, PAST);
		call.to.form = INDICATION;
		EXPECT_TRUE(call_relays(t, &call, TEXT));
		party_permit(t, &call.to, PAST);
		EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_NO_PERMISSION));
	}
}

RELAY_TEST(limits, a_permission_is_for_an_address_and_a_channel_for_one_port)
{
	struct turn_rig *t = &self->turn;
	struct call call = call_make(t, BARE, CHANNEL);

	call.from.port = call.from.path.peer_port ^= htons(1);
	call.to.form = INDICATION;
	EXPECT_TRUE(call_relays(t, &call, TEXT));
	call.from.path.peer.bytes[15] ^= 1;
	EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_NO_PERMISSION));
}

RELAY_TEST(limits, a_client_is_its_whole_five_tuple)
{
	struct turn_rig *t = &self->turn;

	for (int i = 0; i < 2 * 4; i++) {
		struct call call = call_make(t, i / 4 ? CHANNEL : INDICATION, BARE);
		struct udp_path *path = &call.from.path;

		path->peer.bytes[15] ^= i % 4 == 0;
		path->peer_port ^= htons(i % 4 == 1);
		path->local.bytes[15] ^= i % 4 == 2 ? 3 : 0;
		path->local_port = htons(i % 4 == 3 ? OTHER_PORT : TURN_PORT);
		EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_NO_ALLOCATION));
	}
}

/* The same client gets the same port again, while its old grants are still in the map. */
static void reallocate(struct turn_rig *t, const struct party *client)
{
	const struct turn_allocation old = *client->allocation;

	seed_allocation(&t->seeder, turn_slot_address(old.id), ntohs(client->port), &old.flow,
			old.hop, FOREVER);
}

RELAY_TEST(limits, a_reused_slot_inherits_nothing)
{
	struct turn_rig *t = &self->turn;

	turn_listen(TURN_PORT);
	for_each_call(from, to) {
		struct call call = call_make(t, from, to);

		EXPECT_TRUE(call_relays(t, &call, TEXT));
		if (to != BARE) {
			reallocate(t, &call.to);
			EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_NO_PERMISSION));
		}
		if (from != BARE) {
			reallocate(t, &call.from);
			EXPECT_TRUE(call_passes(t, &call, COUNTER_TURN_DATA_PASSED));
		}
	}
}

RELAY_TEST(limits, low_ports_are_closed_both_ways)
{
	struct turn_rig *t = &self->turn;

	for_each_call(from, to)
		for (int port = 1023; port <= 1024; port++) {
			struct call call = call_make(t, from, to);

			if (from != BARE && to != BARE)
				continue;
			(from == BARE ? &call.from : &call.to)->path.peer_port = htons(port);
			call_set_up(t, &call);
			EXPECT_TRUE(port == 1024 ?
					    call_relays(t, &call, TEXT) :
					    call_drops(t, &call, COUNTER_TURN_PEER_FORBIDDEN));
		}
}

RELAY_TEST(limits, our_other_ports_are_closed_unless_opened_and_turns_own_always)
{
	static const __u16 ports[] = { 5000, TURN_PORT, OTHER_PORT, SECURE_PORT };
	struct turn_rig *t = &self->turn;

	turn_listen(TURN_PORT);
	for (unsigned int i = 0; i < ARRAY_SIZE(ports) * 2 * 2; i++) {
		unsigned int rest = i, open = digit(&rest, 2);
		struct call call = call_make(t, digit(&rest, 2) ? CHANNEL : INDICATION, CHANNEL);

		call.from.grant.peer_port = call.to.port = htons(ports[rest]);
		call.from.grant.inside_only = !open;
		party_permit(t, &call.from, FOREVER);
		party_bind(t, &call.from, FOREVER);
		EXPECT_TRUE(open && !rest ? call_passes(t, &call, COUNTER_TURN_DATA_PASSED) :
					    call_drops(t, &call, COUNTER_TURN_PEER_FORBIDDEN));
	}
}

RELAY_TEST(limits, a_relayed_address_of_ours_cannot_be_claimed_from_outside)
{
	struct turn_rig *t = &self->turn;

	for (int i = 0; i < 8; i++) {
		struct call call = call_make(t, CHANNEL, i % 2 ? CHANNEL : INDICATION);
		__u32 address = turn_slot_address(call.to.allocation->id);

		call.from.form = BARE;
		call.from.path.peer = call.from.ip;
		call.from.path.peer_port = call.from.port;
		call.from.path.local = t->seeder.config.addresses[address].bound;
		call.from.path.local_port = call.to.port;
		EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_PEER_FORBIDDEN));
	}
}

static void set_rates(struct turn_rig *t)
{
	t->seeder.config.packet_ns = 200000;
	t->seeder.config.kilobyte_ns = 1024 * 800;
	seeder_write_config(&t->seeder);
}

RELAY_TEST(limits, sender_and_receiver_each_pay_for_packets_and_bytes)
{
	struct turn_rig *t = &self->turn;

	set_rates(t);
	for_each_call(from, to)
		for (int way = 0; way < TURN_DIRECTIONS; way++) {
			struct call call = call_make(t, from, to);
			struct turn_allocation *payer =
				(way == TURN_UP ? call.from : call.to).allocation;
			__u64 full_ns = LOW;
			const struct turn_traffic paid = { .packets_full_ns = full_ns + 200000,
							   .bytes_full_ns = full_ns + 3UL * 800,
							   .packets = 1,
							   .bytes = 3 };

			if (!payer)
				continue;
			payer->traffic[way].packets_full_ns = payer->traffic[way].bytes_full_ns =
				full_ns;
			EXPECT_TRUE(call_relays(t, &call, TEXT));
			EXPECT_EQ(0, memcmp(&paid, &payer->traffic[way], sizeof(paid)));
			EXPECT_EQ(0, payer->traffic[!way].packets_full_ns);
			payer->traffic[way] = (struct turn_traffic){ .packets_full_ns = EMPTY };
			EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_RATE));
			payer->traffic[way] = (struct turn_traffic){ .bytes_full_ns = EMPTY };
			EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_RATE));
			EXPECT_EQ(0, payer->traffic[way].packets);
		}
}

RELAY_TEST(limits, what_the_daemon_gets_has_a_bucket_of_its_own)
{
	struct turn_rig *t = &self->turn;

	set_rates(t);
	for_each_call(from, to) {
		struct call call = call_make(t, from, to);
		struct turn_traffic *traffic = from == BARE ?
						       &call.to.allocation->traffic[TURN_DOWN] :
						       &call.from.allocation->traffic[TURN_UP];
		__u64 full_ns;

		turn_listen(ntohs(call.from.path.local_port));
		call_hop(t, &call)->mtu = 0;
		traffic->passed_full_ns = full_ns = LOW;
		EXPECT_TRUE(call_passes(t, &call, COUNTER_TURN_DATA_PASSED));
		EXPECT_EQ(200000 / 4, traffic->passed_full_ns - full_ns);
		EXPECT_EQ(0, traffic->packets_full_ns);
		traffic->passed_full_ns = EMPTY;
		EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_RATE));
	}
}

RELAY_TEST(limits, a_stranger_is_limited_alone_with_all_its_ports_and_its_subnet)
{
	struct turn_rig *t = &self->turn;
	struct stranger_limits *limits = &t->seeder.maps.limits[TURN_ANSWERED];
	struct packet request = message_begin(&t->rig.relay.random, STUN_BINDING);

	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		struct udp_path from = turn_path(&t->rig.relay.random, ipv6, 0);

		EXPECT_EQ(XDP_TX, rig_send(&t->rig, &from, request));
		for (size_t i = 0; i < ARRAY_SIZE(limits->full_ns); i++)
			if (limits->full_ns[i])
				limits->full_ns[i] = EMPTY;
		from.peer_port ^= htons(1);
		from.peer.bytes[8] ^= ipv6;
		EXPECT_TRUE(rig_drops(&t->rig, &from, request, COUNTER_TURN_STRANGER_LIMITED));
		from.peer.bytes[ipv6 ? 7 : 15]++;
		EXPECT_EQ(XDP_TX, rig_send(&t->rig, &from, request));
	}
}

RELAY_TEST(limits, all_strangers_are_limited_together_and_keep_no_client_out)
{
	struct turn_rig *t = &self->turn;
	struct stranger_limits *limits = t->seeder.maps.limits;
	struct rig *rig = &t->rig;
	struct call call = call_make(t, CHANNEL, BARE);
	struct udp_path stranger = turn_path(&rig->relay.random, true, 0);
	struct packet binding = message_begin(&rig->relay.random, STUN_BINDING);
	struct packet refresh = message_begin(&rig->relay.random, STUN_REFRESH);
	__u64 full_ns;

	turn_listen(TURN_PORT);
	limits[TURN_ANSWERED].all_full_ns = limits[TURN_PASSED].all_full_ns = full_ns = LOW;
	EXPECT_EQ(XDP_TX, rig_send(rig, &stranger, binding));
	EXPECT_EQ(XDP_PASS, rig_send(rig, &stranger, refresh));
	EXPECT_EQ(SECOND / 20000, limits[TURN_ANSWERED].all_full_ns - full_ns);
	EXPECT_EQ(SECOND / 80000, limits[TURN_PASSED].all_full_ns - full_ns);

	limits[TURN_ANSWERED].all_full_ns = limits[TURN_PASSED].all_full_ns = EMPTY;
	EXPECT_TRUE(rig_drops(rig, &stranger, binding, COUNTER_TURN_STRANGER_LIMITED));
	EXPECT_TRUE(rig_drops(rig, &stranger, refresh, COUNTER_TURN_STRANGER_LIMITED));
	EXPECT_TRUE(rig_passes(rig, &call.from.path, binding, COUNTER_TURN_REQUEST_PASSED));
	EXPECT_TRUE(rig_passes(rig, &call.from.path, refresh, COUNTER_TURN_REQUEST_PASSED));
	call.from.allocation->traffic[TURN_UP].passed_full_ns = EMPTY;
	EXPECT_TRUE(rig_drops(rig, &call.from.path, refresh, COUNTER_TURN_RATE));
	EXPECT_TRUE(call_relays(t, &call, TEXT));
}

RELAY_TEST(limits, an_unsound_source_is_neither_answered_nor_passed)
{
	static const struct {
		const char *address;
		__u16 port;
		bool group_mac;
	} sources[] = {
		{ "198.51.100.9", 0, false },	{ "198.51.100.9", 5000, true },
		{ "0.0.0.0", 5000, false },	{ "127.0.0.1", 5000, false },
		{ "224.0.0.1", 5000, false },	{ "255.255.255.255", 5000, false },
		{ "ff02::1", 5000, false },	{ "192.0.2.1", 5000, false },
		{ "2001:db8::1", 5000, false },
	};
	struct rig *rig = &self->turn.rig;

	turn_listen(TURN_PORT);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sources); i++) {
		struct udp_path from = path_make(sources[i / 2].address, sources[i / 2].port,
						 TURN_PORT);
		__u16 type = i % 2 ? STUN_ALLOCATE : STUN_BINDING;

		from.link.peer_mac[0] |= sources[i / 2].group_mac;
		EXPECT_TRUE(rig_drops(rig, &from, message_begin(&rig->relay.random, type),
				      COUNTER_TURN_STRANGER_LIMITED));
	}
}

TEST_HARNESS_MAIN
