// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Promul: what the program relays or answers, and what it leaves to the daemon. */
#include "harness.h"
#include "room.h"

#define NUMBER 0x80000007U
#define TEXT PACKET('x', 'y', 'z')
#define PING(number) PACKET(4 | (number) << 5, 2, 0)

ROOM_FIXTURE(promul)

/* A member's index is its id. */
static struct player {
	struct udp_path path;
	__u8 number;
	__u64 key;
} players[3];

static struct udp_path stranger;

/* The shortest packet of each kind that is known, and who deals with a stranger's. */
static const struct kind {
	size_t size;
	bool opens_or_closes;
} kinds[32] = {
	[1] = { 1, false },  [2] = { 4, false },  [3] = { 4, false }, [4] = { 3, false },
	[5] = { 11, false }, [6] = { 18, true },  [8] = { 9, true },  [10] = { 1, false },
	[11] = { 1, false }, [13] = { 1, false }, [14] = { 1, true }, [15] = { 1, true },
};

static struct rig *open_room(struct rig *t)
{
	players[0] = (struct player){ path_make("203.0.113.9", 30000, PROMUL_PORT), 1, 0 };
	players[1] = (struct player){ path_make("198.51.100.7", 51234, PROMUL_PORT), 0, 0 };
	players[2] = (struct player){ path_make("2001:db8:5:6::7", 40404, PROMUL_PORT), 3, 0 };
	stranger = path_make("198.51.100.7", 51235, PROMUL_PORT);
	rig_add_room(t, NUMBER, ROOM_PROMUL);
	for (int i = 0; i < 3; i++)
		players[i].key = rig_add_member(t, &players[i].path, NUMBER, i, players[i].number,
						PROMUL_SEATED);
	return t;
}

static bool for_daemon(struct rig *t, const struct udp_path *from, struct packet packet)
{
	return rig_passes(t, from, packet, COUNTER_PROMUL_PASSED);
}

static bool is_unknown(struct rig *t, const struct udp_path *from, struct packet packet)
{
	return rig_answers(t, from, packet, PACKET(0x0f), COUNTER_PROMUL_PEER_UNKNOWN);
}

static bool is_malformed(struct rig *t, const struct udp_path *from, struct packet packet)
{
	return rig_drops(t, from, packet, COUNTER_PROMUL_MALFORMED);
}

static bool relays(struct rig *t, int from, int to, struct packet data)
{
	return rig_relays(t, &players[from].path, promul_unreliable(players[from].number, to, data),
			  &players[to].path, promul_unreliable(players[to].number, from, data),
			  COUNTER_PROMUL_FORWARDED);
}

static bool renumbers(struct rig *t, int from, __u16 old, int to, __u16 new)
{
	return rig_relays(t, &players[from].path,
			  promul_sequenced(players[from].number, old, to, TEXT), &players[to].path,
			  promul_sequenced(players[to].number, new, from, TEXT),
			  COUNTER_PROMUL_FORWARDED);
}

static bool is_stale(struct rig *t, int from, __u16 sequence)
{
	return rig_drops(t, &players[from].path,
			 promul_sequenced(players[from].number, sequence, 0, TEXT),
			 COUNTER_PROMUL_STALE);
}

static bool pongs(struct rig *t, const struct udp_path *from, __u8 number, __u16 sequence)
{
	__u64 sent_ns = clock_ns(CLOCK_MONOTONIC_COARSE);

	rig_send(t, from, PACKET(4 | number << 5, sequence, sequence >> 8));
	return rig_ponged(t, from, number, sequence, sent_ns);
}

static struct room_order *order(struct rig *t, int id)
{
	return &t->orders[SEAT(t, room_key(NUMBER, id)).order];
}

RELAY_TEST(promul, any_member_reaches_any_under_its_own_id)
{
	struct rig *t = open_room(&self->rig);
	const struct udp_path *from = &players[1].path;

	for (int i = 0; i < 3 * 3; i++) {
		EXPECT_TRUE(relays(t, i / 3, i % 3, (struct packet){}));
		EXPECT_TRUE(relays(t, i / 3, i % 3, packet_random(&t->relay.random, 1432 - 10)));
	}
	EXPECT_EQ(6, MEMBER(t, players[1].key).packets);
	EXPECT_EQ(3ULL * (10 + 1432), MEMBER(t, players[1].key).bytes);
	EXPECT_TRUE(is_malformed(t, from, packet_sized(promul_unreliable(0, 0, TEXT), 1433)));
	for (int length = 0; length < 10; length++)
		EXPECT_TRUE(is_malformed(t, from, packet_sized(PACKET(1), length)));
	for (int length = 1; length < 13; length++)
		EXPECT_TRUE(is_malformed(t, from, packet_sized(PACKET(2, 1, 0, 1), length)));
	for (int bit = 32; bit < 64; bit++)
		EXPECT_TRUE(rig_drops(t, from, promul_unreliable(0, 1ULL << bit, TEXT),
				      COUNTER_ROOM_NO_TARGET));
}

RELAY_TEST(promul, two_senders_share_a_sequence_across_the_wrap)
{
	struct rig *t = open_room(&self->rig);

	EXPECT_TRUE(is_stale(t, 1, 0));
	EXPECT_TRUE(renumbers(t, 1, 1, 0, 1));
	EXPECT_TRUE(renumbers(t, 2, 1, 0, 2));
	EXPECT_TRUE(renumbers(t, 0, 5, 1, 1));
	EXPECT_TRUE(renumbers(t, 0, 6, 2, 1));
	EXPECT_TRUE(is_stale(t, 1, 1));
	EXPECT_TRUE(is_stale(t, 1, 1 + 16384));
	EXPECT_TRUE(is_stale(t, 1, 2 + 32768));
	EXPECT_TRUE(renumbers(t, 1, 1 + 16383, 0, 3));

	/* As the daemon would move them. The second time, the counter's own word wraps. */
	for (int round = 0; round < 2; round++) {
		order(t, 0)->sent = (round ? 0 : 32768U) - 11;
		order(t, 1)->received = 32764;
		order(t, 2)->received = 32750;
		for (int i = 0; i < 10; i++) {
			__u16 first = (32765 + i) % 32768, second = (32753 + 3 * i) % 32768;

			EXPECT_TRUE(renumbers(t, 1, first, 0, (32758 + 2 * i) % 32768));
			EXPECT_TRUE(renumbers(t, 2, second, 0, (32759 + 2 * i) % 32768));
			EXPECT_TRUE(is_stale(t, 1, 32764));
			EXPECT_TRUE(is_stale(t, 2, second));
		}
		EXPECT_EQ(6, order(t, 1)->received);
	}
}

RELAY_TEST(promul, every_ping_is_answered)
{
	static const __u16 sequences[] = { 2, 2, 1, 0x8000, 0xffff, 0 };
	struct rig *t = open_room(&self->rig);

	for (size_t i = 0; i < 3 * ARRAY_SIZE(sequences); i++)
		EXPECT_TRUE(
			pongs(t, &players[i % 3].path, players[i % 3].number, sequences[i / 3]));
}

RELAY_TEST(promul, probes_come_back_up_to_the_cap)
{
	static const __u32 sizes[] = { 508, 509, 1024, 1164, 1392, 1393, 1404, 1424, 1432 };
	struct rig *t = open_room(&self->rig);
	const struct udp_path *from = &players[0].path;

	for (size_t i = 0; i < ARRAY_SIZE(sizes) * 2 * 3; i++) {
		const struct player *p = &players[i % 3];
		__u32 size = sizes[i / 6], cap = i % 2 ? 1432 : 0;

		t->config.promul_mtu = cap;
		rig_apply(t);
		if (size > (cap ?: 1392)) {
			EXPECT_TRUE(rig_drops(t, &p->path, promul_probe(10, size),
					      COUNTER_PROMUL_PROBE_TOO_LARGE));
		} else {
			EXPECT_TRUE(rig_relays(t, &p->path, promul_probe(10, size), &p->path,
					       promul_probe(11 | p->number << 5, size),
					       COUNTER_PROMUL_PROBE_ANSWERED));
		}
	}
	EXPECT_TRUE(is_malformed(t, from, PACKET(10)));
	EXPECT_TRUE(is_malformed(t, from, promul_probe(10, 507)));
	EXPECT_TRUE(is_malformed(t, from, promul_probe(10, 1433)));
	for (int i = 0; i < 8; i++) {
		struct packet probe = promul_probe(10, 1024);

		probe.bytes[i < 4 ? 1 + i : 1024 - 8 + i] ^= 1;
		EXPECT_TRUE(is_malformed(t, from, probe));
	}
}

RELAY_TEST(promul, the_rest_is_the_daemons)
{
	struct rig *t = open_room(&self->rig);
	const struct udp_path *from = &players[1].path;
	struct packet packet;

	for (int channel = 0; channel < 4; channel++) {
		packet = promul_sequenced(0, 1, 0, TEXT);
		packet.bytes[3] = channel;
		EXPECT_TRUE(channel == 1 || for_daemon(t, from, packet));
		packet.bytes[0] |= 0x80;
		EXPECT_TRUE((channel == 1 ? is_malformed : for_daemon)(t, from, packet));
		EXPECT_TRUE(is_malformed(t, from, packet_sized(packet, 9)));
	}
	for (int kind = 3; kind < 32; kind++)
		if (kinds[kind].size && kind != 4 && kind != 10)
			EXPECT_TRUE(
				for_daemon(t, from, packet_sized(PACKET(kind), kinds[kind].size)));
	/* A Kick, and Data for one who may be joining: the daemon must find the sequence unused. */
	packet = promul_unreliable(0, 2, TEXT);
	packet.bytes[1] = 1;
	EXPECT_TRUE(for_daemon(t, from, packet));
	packet = promul_sequenced(0, 1, 2, TEXT);
	packet.bytes[4] = 1;
	EXPECT_TRUE(for_daemon(t, from, packet));
	EXPECT_TRUE(for_daemon(t, from, promul_sequenced(0, 1, 3, TEXT)));
	EXPECT_TRUE(renumbers(t, 1, 1, 2, 1));
}

RELAY_TEST(promul, each_kind_from_a_stranger_and_with_a_wrong_number)
{
	struct rig *t = open_room(&self->rig);

	for (int i = 0; i < 32; i++) {
		const struct kind *kind = &kinds[i];
		struct packet packet = packet_sized(PACKET(i), kind->size ?: 32);

		if (!kind->size) {
			EXPECT_TRUE(is_malformed(t, &stranger, packet));
			EXPECT_TRUE(is_malformed(t, &players[1].path, packet));
			continue;
		}
		EXPECT_TRUE(is_malformed(t, &stranger, packet_sized(packet, kind->size - 1)));
		EXPECT_TRUE(
			(kind->opens_or_closes ? for_daemon : is_unknown)(t, &stranger, packet));
		for (int number = 0; number < 3 && i != 10; number++) {
			packet.bytes[0] = i | number << 5;
			EXPECT_TRUE(kind->opens_or_closes ?
					    for_daemon(t, &players[2].path, packet) :
					    rig_drops(t, &players[2].path, packet,
						      COUNTER_PROMUL_WRONG_NUMBER));
		}
	}
}

RELAY_TEST(promul, only_an_accepted_packet_is_a_sign_of_life)
{
	struct rig *t = open_room(&self->rig);
	struct player *p = &players[1];
	__u64 heard_ns;

	rig_age(t, p->key, ROOM_PLAYER, 30100);
	heard_ns = MEMBER(t, p->key).bindings[ROOM_PLAYER].heard_ns;
	EXPECT_TRUE(rig_drops(t, &players[2].path, promul_unreliable(3, 1, TEXT),
			      COUNTER_ROOM_TARGET_SILENT));
	EXPECT_TRUE(rig_drops(t, &p->path, PING(2), COUNTER_PROMUL_WRONG_NUMBER));
	EXPECT_EQ(heard_ns, MEMBER(t, p->key).bindings[ROOM_PLAYER].heard_ns);

	/* It may come by another next hop. */
	p->path.link = (struct xrelay_link){ { 2, 9, 9, 9, 9, 9 }, { 2, 8, 8, 8, 8, 8 }, { 12 } };
	rig_age(t, p->key, ROOM_PLAYER, 30100);
	heard_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	EXPECT_TRUE(for_daemon(t, &p->path, packet_sized(PACKET(5), 11)));
	EXPECT_LE(heard_ns, MEMBER(t, p->key).bindings[ROOM_PLAYER].heard_ns);
	EXPECT_TRUE(relays(t, 0, 1, TEXT));
}

RELAY_TEST(promul, a_joiner_gets_pongs_once_proved_and_data_once_seated)
{
	struct rig *t = open_room(&self->rig);

	for (int stage = PROMUL_UNPROVED; stage <= PROMUL_JOINING; stage++) {
		rig_add_member(t, &stranger, NUMBER, 3, 0, stage);
		SET_ROOM(t, NUMBER, active_ns, 0);
		if (stage == PROMUL_UNPROVED) {
			EXPECT_TRUE(for_daemon(t, &stranger, PING(0)));
			EXPECT_TRUE(for_daemon(t, &stranger, promul_probe(10, 1164)));
		} else {
			EXPECT_TRUE(pongs(t, &stranger, 0, 2));
		}
		EXPECT_EQ(stage == PROMUL_JOINING, ROOM(t, NUMBER).active_ns != 0);
		EXPECT_TRUE(for_daemon(t, &stranger, promul_unreliable(0, 0, TEXT)));
		EXPECT_TRUE(for_daemon(t, &stranger, promul_sequenced(0, 1, 0, TEXT)));
		EXPECT_TRUE(for_daemon(t, &players[0].path, promul_unreliable(1, 3, TEXT)));
	}
}

RELAY_TEST(promul, nobody_reaches_another_room_or_protocol)
{
	struct rig *t = open_room(&self->rig);
	struct udp_path moved = players[1].path;
	__u64 key;

	rig_add_room(t, NUMBER + 1, ROOM_PROMUL);
	key = rig_add_member(t, &stranger, NUMBER + 1, 5, 0, PROMUL_SEATED);
	EXPECT_TRUE(for_daemon(t, &stranger, promul_unreliable(0, 0, TEXT)));
	EXPECT_TRUE(for_daemon(t, &moved, promul_unreliable(0, 5, TEXT)));
	EXPECT_TRUE(rig_drops(t, &stranger, promul_unreliable(0, room_key(NUMBER, 0), TEXT),
			      COUNTER_ROOM_NO_TARGET));
	/* Under its key: an Edgegap user, and then a member from elsewhere. */
	SET_MEMBER(t, key, protocol, ROOM_EDGEGAP);
	EXPECT_TRUE(is_unknown(t, &stranger, PING(0)));
	map_write(t->members, &key, (struct room_member[]){ MEMBER(t, players[1].key) });
	EXPECT_TRUE(is_unknown(t, &stranger, promul_unreliable(0, 0, TEXT)));

	moved.local = ip_make("192.0.2.2");
	EXPECT_TRUE(is_unknown(t, &moved, PING(0)));
	bpf_map_delete_elem(t->rooms, &(__u32){ NUMBER });
	rig_age(t, players[1].key, ROOM_PLAYER, 600);
	EXPECT_TRUE(is_unknown(t, &players[1].path, promul_unreliable(0, 0, TEXT)));
}

RELAY_TEST(promul, each_port_of_the_range_is_a_relay_of_its_own)
{
	struct rig *t = open_room(&self->rig);
	struct udp_path *path = &players[1].path;

	for (int port = FIRST_ROOM_PORT - 1; port <= LAST_ROOM_PORT + 1; port++) {
		path->local_port = htons(port);
		rig_set_strangers(t, 0, 0);
		ASSERT_TRUE(port < FIRST_ROOM_PORT || port > LAST_ROOM_PORT ?
				    rig_passes(t, path, PING(0), COUNTER_HOST_PASSED) :
				    is_unknown(t, path, PING(0)));
	}
	path->local_port = htons(7777);
	rig_add_member(t, path, NUMBER, 1, 0, PROMUL_SEATED);
	EXPECT_TRUE(relays(t, 0, 1, TEXT));
	EXPECT_TRUE(relays(t, 1, 2, TEXT));
}

RELAY_TEST(promul, without_its_daemon_nothing_is_answered_and_edgegap_goes_on)
{
	struct rig *t = open_room(&self->rig);
	struct udp_path host = path_make("203.0.113.9", 30000, HOST_PORT);
	const __u64 deaths[] = { monotonic_ns() - 5100 * NSEC_PER_MSEC, 0 };

	rig_add_room(t, 1, ROOM_EDGEGAP);
	t->daemon_is_dead = true;
	for (size_t i = 0; i < ARRAY_SIZE(deaths); i++) {
		t->config.daemon_seen_ns = deaths[i];
		rig_apply(t);
		EXPECT_TRUE(rig_drops(t, &players[1].path, PING(0), COUNTER_PROMUL_NO_DAEMON));
		EXPECT_TRUE(rig_drops(t, &players[1].path, promul_unreliable(0, 0, TEXT),
				      COUNTER_PROMUL_NO_DAEMON));
		EXPECT_TRUE(rig_drops(t, &stranger, packet_sized(PACKET(6), 40),
				      COUNTER_PROMUL_NO_DAEMON));
		EXPECT_TRUE(rig_answers(t, &host, edgegap_ping(rig_add_user(t, 1, 1)), PACKET(1, 2),
					COUNTER_EDGEGAP_PING_ANSWERED));
	}
	t->config.daemon_seen_ns = monotonic_ns() - 3000 * NSEC_PER_MSEC;
	EXPECT_TRUE(relays(t, 1, 0, TEXT));
}

TEST_HARNESS_MAIN
