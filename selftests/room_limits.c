// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The rooms' rate limits, and the sources that are never sent to. A bucket is the
 * time at which it is full again, so one set ahead shows exactly what a packet costs.
 */
#include "harness.h"
#include "room.h"

#define SECOND XRELAY_NSEC_PER_SEC
#define TEXT PACKET('x', 'y', 'z')
#define PING PACKET(4, 2, 0)
#define REQUEST packet_sized(PACKET(6, 13), 40)

/* The keys of room_limit_map. */
enum { ANSWERED, PASSED_UP };

ROOM_FIXTURE(limits)

/* One way between a host and a player. */
struct flow {
	struct udp_path from;
	struct packet packet;
	__u64 member, seat;
	enum room_role role;
	bool from_host;
	int forwarded;
	/* By how much the relay shortens it. */
	size_t cut;
};

static struct flow flow_open(struct rig *t, enum room_protocol protocol, bool from_host)
{
	bool edgegap = protocol == ROOM_EDGEGAP;
	struct udp_path host = path_make("203.0.113.9", 30000, edgegap ? HOST_PORT : PROMUL_PORT);
	struct udp_path player = path_make("198.51.100.7", 5000,
					   edgegap ? PLAYER_PORT : PROMUL_PORT);
	struct packet data = packet_random(&t->relay.random, 1000);
	struct flow flow = { .from = from_host ? host : player,
			     .seat = room_key(1, from_host),
			     .from_host = from_host };
	__u64 keys[2];

	rig_empty(t);
	rig_add_room(t, 1, protocol);
	for (int i = 0; i < 2; i++) {
		keys[i] = edgegap ? rig_add_user(t, 1, 1 + i) :
				    rig_add_member(t, i ? &player : &host, 1, i, 0, PROMUL_SEATED);
		rig_send(t, i ? &player : &host, edgegap ? edgegap_ping(keys[i]) : PING);
	}
	flow.member = keys[!from_host];
	if (edgegap) {
		flow.packet = from_host ? edgegap_from_host(flow.member, 1, data) :
					  edgegap_from_player(flow.member, data);
		flow.role = from_host ? ROOM_HOST : ROOM_PLAYER;
		flow.forwarded = COUNTER_EDGEGAP_FORWARDED;
		flow.cut = from_host ? 12 : 4;
	} else {
		flow.packet = promul_unreliable(0, from_host, data);
		flow.forwarded = COUNTER_PROMUL_FORWARDED;
	}
	return flow;
}

static void set_buckets(struct rig *t, const struct flow *flow, __u64 sender_ns, __u64 target_ns)
{
	SET_MEMBER(t, flow->member, bindings[flow->role].bucket_full_ns, sender_ns);
	SET_SEAT(t, flow->seat, bucket_full_ns, target_ns);
}

static __u64 cost_ns(const struct rig *t, size_t length, bool host)
{
	return ((t->config.packet_ns ?: 50000) +
		length * (t->config.kilobyte_ns ?: 100000) / 1024) /
	       (host ? 16 : 1);
}

RELAY_TEST(limits, sender_and_target_each_pay_for_packets_and_bytes)
{
	struct rig *t = &self->rig;

	for (int i = 0; i < 2 * 2 * 2; i++) {
		struct flow flow = flow_open(t, i % 2, i / 2 % 2);
		size_t length = flow.packet.length;
		__u64 full_ns;

		t->config.packet_ns = i / 4 * 7000000;
		t->config.kilobyte_ns = i / 4 * 9000000;
		rig_apply(t);
		full_ns = monotonic_ns() + 19 * SECOND / 10;
		set_buckets(t, &flow, full_ns, full_ns);
		rig_send(t, &flow.from, flow.packet);
		EXPECT_TRUE(SENT(&t->relay, flow.forwarded));
		EXPECT_EQ(cost_ns(t, length, flow.from_host),
			  MEMBER(t, flow.member).bindings[flow.role].bucket_full_ns - full_ns);
		EXPECT_EQ(cost_ns(t, length - flow.cut, !flow.from_host),
			  SEAT(t, flow.seat).bucket_full_ns - full_ns);

		set_buckets(t, &flow, monotonic_ns() + 3 * SECOND, 0);
		EXPECT_TRUE(rig_drops(t, &flow.from, flow.packet, COUNTER_ROOM_SENDER_RATE));
		EXPECT_EQ(0, SEAT(t, flow.seat).bucket_full_ns);
		set_buckets(t, &flow, 0, monotonic_ns() + 3 * SECOND);
		EXPECT_TRUE(rig_drops(t, &flow.from, flow.packet, COUNTER_ROOM_TARGET_RATE));
	}
}

RELAY_TEST(limits, pings_and_what_the_daemon_gets_are_limited_too)
{
	struct rig *t = &self->rig;
	struct flow flow = flow_open(t, ROOM_EDGEGAP, false);

	set_buckets(t, &flow, monotonic_ns() + 60 * SECOND, 0);
	EXPECT_TRUE(rig_drops(t, &flow.from, edgegap_ping(flow.member), COUNTER_ROOM_SENDER_RATE));
	flow = flow_open(t, ROOM_PROMUL, false);
	set_buckets(t, &flow, monotonic_ns() + 60 * SECOND, 0);
	EXPECT_TRUE(rig_drops(t, &flow.from, PING, COUNTER_ROOM_SENDER_RATE));
	EXPECT_TRUE(rig_drops(t, &flow.from, PACKET(2, 0, 0, 2), COUNTER_ROOM_SENDER_RATE));
	EXPECT_TRUE(rig_drops(t, &flow.from, REQUEST, COUNTER_ROOM_SENDER_RATE));
}

/* A stranger gets 200 at once and 100 a second, from all its ports and its whole /64. */
RELAY_TEST(limits, a_stranger_is_limited_alone)
{
	const struct packet packets[] = { edgegap_ping(1), PING, REQUEST };
	struct rig *t = &self->rig;

	for (int i = 0; i < 3 * 2; i++) {
		struct udp_path from = path_make(i / 3 ? "2001:db8:5:6::7" : "198.51.100.7", 5000,
						 i % 3 ? PROMUL_PORT : PLAYER_PORT);
		__u64 start_ns = clock_ns(CLOCK_MONOTONIC_COARSE), served = 0;

		rig_reset(t);
		for (int sent = 0; sent < 400; sent++) {
			from.peer_port = htons(5000 + sent);
			from.peer.bytes[8] += i / 3;
			frame_from(&t->relay.in, &from, &packets[i % 3]);
			served += frame_run(t->relay.program, &t->relay.in, NULL, NULL) != XDP_DROP;
		}
		EXPECT_LE(200, served);
		EXPECT_GE(200 + (monotonic_ns() - start_ns) / (SECOND / 100), served);
		from.peer.bytes[i / 3 ? 7 : 15]++;
		EXPECT_NE(XDP_DROP, rig_send(t, &from, packets[i % 3]));
	}
}

RELAY_TEST(limits, all_strangers_are_limited_together_and_junk_keeps_nobody_out)
{
	struct rig *t = &self->rig;
	struct flow flow = flow_open(t, ROOM_EDGEGAP, false);
	struct udp_path edgegap = path_make("198.51.100.9", 5000, PLAYER_PORT);
	struct udp_path promul = path_make("2001:db8:5:6::7", 5000, PROMUL_PORT);
	__u64 full_ns = monotonic_ns() + 19 * SECOND / 10;

	rig_set_strangers(t, ANSWERED, full_ns);
	EXPECT_TRUE(rig_answers(t, &promul, PING, PACKET(0x0f), COUNTER_PROMUL_PEER_UNKNOWN));
	EXPECT_EQ(SECOND / 20000, rig_strangers(t, ANSWERED) - full_ns);

	rig_set_strangers(t, ANSWERED, monotonic_ns() + 60 * SECOND);
	EXPECT_TRUE(rig_drops(t, &edgegap, edgegap_ping(1), COUNTER_ROOM_STRANGER_LIMITED));
	EXPECT_TRUE(rig_drops(t, &promul, PING, COUNTER_ROOM_STRANGER_LIMITED));
	EXPECT_TRUE(rig_passes(t, &promul, REQUEST, COUNTER_PROMUL_PASSED));
	EXPECT_TRUE(rig_answers(t, &edgegap, edgegap_ping(rig_add_user(t, 1, 3)), PACKET(1, 2),
				COUNTER_EDGEGAP_PING_ANSWERED));
	rig_set_strangers(t, PASSED_UP, monotonic_ns() + 60 * SECOND);
	EXPECT_TRUE(rig_drops(t, &promul, REQUEST, COUNTER_ROOM_STRANGER_LIMITED));
	EXPECT_EQ(XDP_TX, rig_send(t, &flow.from, flow.packet));
}

RELAY_TEST(limits, an_unsound_source_is_neither_bound_nor_answered)
{
	static const struct {
		const char *address;
		__u16 port;
		bool group_mac;
	} sources[] = {
		{ "198.51.100.9", 0, false },	{ "198.51.100.9", 1023, false },
		{ "2001:db8:5::7", 53, false }, { "198.51.100.9", 5000, true },
		{ "0.0.0.0", 5000, false },	{ "127.0.0.1", 5000, false },
		{ "224.0.0.1", 5000, false },	{ "255.255.255.255", 5000, false },
		{ "ff02::1", 5000, false },	{ "192.0.2.1", PLAYER_PORT, false },
		{ "192.0.2.2", 5000, false },	{ "2001:db8::2", 5000, false },
	};
	struct rig *t = &self->rig;
	struct udp_path from;
	__u64 user;

	flow_open(t, ROOM_EDGEGAP, false);
	user = rig_add_user(t, 1, 3);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		from = path_make(sources[i].address, sources[i].port, PLAYER_PORT);
		from.link.peer_mac[0] |= sources[i].group_mac;
		EXPECT_TRUE(rig_drops(t, &from, edgegap_ping(user), COUNTER_ROOM_STRANGER_LIMITED));
		EXPECT_TRUE(rig_drops(t, &from, edgegap_from_player(user, TEXT),
				      COUNTER_EDGEGAP_UNAUTHORISED));
		from.local_port = htons(PROMUL_PORT);
		EXPECT_TRUE(rig_drops(t, &from, PING, COUNTER_ROOM_STRANGER_LIMITED));
		EXPECT_TRUE(rig_drops(t, &from, REQUEST, COUNTER_ROOM_STRANGER_LIMITED));
	}
	EXPECT_EQ(1, ROOM(t, 1).last_seat);
	from = path_make("223.255.255.254", 1024, PLAYER_PORT);
	EXPECT_TRUE(rig_answers(t, &from, edgegap_ping(user), PACKET(1, 2),
				COUNTER_EDGEGAP_PING_ANSWERED));
}

TEST_HARNESS_MAIN
