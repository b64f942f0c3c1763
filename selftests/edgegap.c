// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Edgegap's rules: who is bound, as what, and what each is told. */
#include "harness.h"
#include "room.h"

#define SESSION 3500589645U
#define HOST room_key(SESSION, 11)
#define PLAYER room_key(SESSION, 4000000022U)
#define OTHER room_key(SESSION, 33)
#define HELLO_HEX "01000000000000000051000010a600000000000000000000000100000001"
#define HELLO packet_hex(HELLO_HEX)
#define TEXT PACKET(2, 'x', 'y')

/* States, as numbered on the wire. */
enum { CHECKING = 1, VALID, INVALID, TIMEOUT, NO_CAPACITY };

ROOM_FIXTURE(edgegap)

static struct udp_path host, player, other;

static bool is_told(struct rig *t, const struct udp_path *from, __u64 user, __u8 state)
{
	return rig_answers(t, from, edgegap_ping(user), PACKET(1, state),
			   state == VALID || state == TIMEOUT ? COUNTER_EDGEGAP_PING_ANSWERED :
								COUNTER_EDGEGAP_PING_REFUSED);
}

static bool goes_up(struct rig *t, const struct udp_path *from, __u64 user, __u32 id,
		    struct packet payload)
{
	return rig_relays(t, from, edgegap_from_player(user, payload), &host,
			  edgegap_to_host(id, payload), COUNTER_EDGEGAP_FORWARDED);
}

static bool goes_down(struct rig *t, __u64 user, __u32 id, const struct udp_path *to)
{
	return rig_relays(t, &host, edgegap_from_host(user, id, TEXT), to, edgegap_to_player(TEXT),
			  COUNTER_EDGEGAP_FORWARDED);
}

#define DROPS_UP(t, from, user, reason) \
	rig_drops(t, from, edgegap_from_player(user, TEXT), COUNTER_##reason)
#define DROPS_DOWN(t, from, user, id, reason) \
	rig_drops(t, from, edgegap_from_host(user, id, TEXT), COUNTER_##reason)

/* Three users, none of them bound. */
static struct rig *open_room(struct rig *t)
{
	host = path_make("203.0.113.9", 30000, HOST_PORT);
	player = path_make("198.51.100.7", 51234, PLAYER_PORT);
	other = path_make("2001:db8:5:6::7", 40404, PLAYER_PORT);
	rig_add_room(t, SESSION, ROOM_EDGEGAP);
	rig_add_user(t, SESSION, HOST);
	rig_add_user(t, SESSION, PLAYER);
	rig_add_user(t, SESSION, OTHER);
	return t;
}

/* With the host, and the player as connection 1. */
static struct rig *join_room(struct rig *t)
{
	rig_send(open_room(t), &host, edgegap_ping(HOST));
	rig_send(t, &player, edgegap_ping(PLAYER));
	return t;
}

RELAY_TEST(edgegap, the_recorded_example)
{
	struct rig *t = open_room(&self->rig);

	EXPECT_TRUE(rig_answers(t, &host, packet_hex("0b000000 4dc2a6d0 01"), packet_hex("01 02"),
				COUNTER_EDGEGAP_PING_ANSWERED));
	EXPECT_TRUE(rig_relays(t, &player, packet_hex("16286bee 4dc2a6d0 02" HELLO_HEX), &host,
			       packet_hex("02 01000000" HELLO_HEX), COUNTER_EDGEGAP_FORWARDED));
	EXPECT_TRUE(goes_down(t, HOST, 1, &player));
	EXPECT_EQ(1, MEMBER(t, PLAYER).packets);
	EXPECT_EQ(9 + 30, MEMBER(t, PLAYER).bytes);
	EXPECT_NE(0, ROOM(t, SESSION).active_ns);
}

RELAY_TEST(edgegap, any_packet_binds_and_players_are_numbered_from_1)
{
	struct rig *t = open_room(&self->rig);
	struct udp_path own = path_make("203.0.113.9", 30001, PLAYER_PORT);

	EXPECT_TRUE(DROPS_UP(t, &other, OTHER, ROOM_NO_TARGET));
	EXPECT_TRUE(is_told(t, &player, PLAYER, VALID));
	EXPECT_TRUE(goes_down(t, HOST, 1, &other));
	EXPECT_TRUE(goes_down(t, HOST, 2, &player));
	/* The host's user plays too. */
	EXPECT_TRUE(goes_up(t, &own, HOST, 3, HELLO));
	EXPECT_TRUE(goes_down(t, HOST, 3, &own));
	EXPECT_TRUE(goes_up(t, &other, OTHER, 1, TEXT));
	EXPECT_TRUE(DROPS_DOWN(t, &host, HOST, 0, ROOM_NO_TARGET));
	EXPECT_TRUE(DROPS_DOWN(t, &host, HOST, 4, ROOM_NO_TARGET));
	EXPECT_TRUE(DROPS_DOWN(t, &host, HOST, 0x80000001, ROOM_NO_TARGET));
}

RELAY_TEST(edgegap, sizes_and_types)
{
	struct rig *t = join_room(&self->rig);
	const struct packet most = packet_random(&t->relay.random, 1187);
	const struct packet malformed[] = {
		{},
		packet_sized(edgegap_ping(HOST), 8),
		packet_sized(edgegap_ping(HOST), 1201),
		edgegap_from_player(HOST, (struct packet){}),
		edgegap_from_host(HOST, 1, packet_sized(most, 1188)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++) {
		EXPECT_TRUE(rig_drops(t, &host, malformed[i], COUNTER_EDGEGAP_MALFORMED));
		EXPECT_TRUE(rig_drops(t, &other, malformed[i], COUNTER_EDGEGAP_MALFORMED));
	}
	for (int length = 10; length <= 13; length++)
		EXPECT_TRUE(rig_drops(t, &host,
				      packet_sized(edgegap_from_host(HOST, 1, TEXT), length),
				      COUNTER_EDGEGAP_MALFORMED));
	EXPECT_TRUE(rig_drops(t, &player, edgegap_from_player(PLAYER, packet_sized(most, 1188)),
			      COUNTER_EDGEGAP_MALFORMED));
	for (int type = 3; type <= 256; type++) {
		struct packet packet = edgegap_from_player(PLAYER, TEXT);

		packet.bytes[8] = type;
		ASSERT_TRUE(rig_drops(t, &player, packet, COUNTER_EDGEGAP_MALFORMED));
	}
	EXPECT_EQ(1, ROOM(t, SESSION).last_seat);
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, PACKET(7)));
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, most));
	EXPECT_TRUE(rig_relays(t, &host, edgegap_from_host(HOST, 1, most), &player,
			       edgegap_to_player(most), COUNTER_EDGEGAP_FORWARDED));
	EXPECT_TRUE(rig_answers(t, &player, packet_sized(edgegap_ping(PLAYER), 1200),
				PACKET(1, VALID), COUNTER_EDGEGAP_PING_ANSWERED));
}

RELAY_TEST(edgegap, wrong_and_revoked_tokens_are_invalid)
{
	struct rig *t = join_room(&self->rig);

	for (int bit = 0; bit < 64; bit++) {
		ASSERT_TRUE(is_told(t, &player, PLAYER ^ 1ULL << bit, INVALID));
		ASSERT_TRUE(DROPS_UP(t, &player, PLAYER ^ 1ULL << bit, EDGEGAP_UNAUTHORISED));
	}
	bpf_map_delete_elem(t->members, &(__u64){ PLAYER });
	EXPECT_TRUE(is_told(t, &player, PLAYER, INVALID));
	bpf_map_delete_elem(t->rooms, &(__u32){ SESSION });
	EXPECT_TRUE(is_told(t, &other, OTHER, INVALID));
	rig_age(t, HOST, ROOM_HOST, 600);
	EXPECT_TRUE(DROPS_DOWN(t, &host, HOST, 1, EDGEGAP_UNAUTHORISED));
}

RELAY_TEST(edgegap, a_user_comes_from_its_authorised_address_or_prefix)
{
	static const struct {
		const char *allowed, *from;
		__u8 state;
	} cases[] = {
		{ "198.51.100.7", "198.51.100.7", VALID },
		{ "198.51.100.7", "198.51.100.8", INVALID },
		{ "198.51.100.7", "2001:db8::ffff:c633:6407", INVALID },
		{ "2001:db8:5:6::7", "2001:db8:5:6:8000::9", VALID },
		{ "2001:db8:5:6::7", "2001:db8:5:7::7", INVALID },
		{ "2001:db8::ffff:c633:6407", "198.51.100.7", INVALID },
	};
	struct rig *t = join_room(&self->rig);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct udp_path from = path_make(cases[i].from, 5000, PLAYER_PORT);

		rig_add_user(t, SESSION, OTHER);
		SET_MEMBER(t, OTHER, allowed, ip_make(cases[i].allowed));
		EXPECT_TRUE(is_told(t, &from, OTHER, cases[i].state));
		if (cases[i].state == INVALID)
			EXPECT_TRUE(DROPS_UP(t, &from, OTHER, EDGEGAP_UNAUTHORISED));
		SET_MEMBER(t, OTHER, any_address, 1);
		EXPECT_TRUE(is_told(t, &from, OTHER, VALID));
	}
}

RELAY_TEST(edgegap, a_binding_moves_after_silence_and_keeps_its_id)
{
	struct rig *t = join_room(&self->rig);
	struct udp_path moves[] = { path_make("198.51.100.7", 51235, PLAYER_PORT),
				    path_make("198.51.100.8", 51235, PLAYER_PORT), other, other };

	moves[3].local = ip_make("2001:db8::2");
	for (size_t i = 0; i < ARRAY_SIZE(moves); player = moves[i++]) {
		rig_age(t, PLAYER, ROOM_PLAYER, 600);
		EXPECT_TRUE(is_told(t, &moves[i], PLAYER, CHECKING));
		EXPECT_TRUE(rig_drops(t, &moves[i], edgegap_from_player(PLAYER, HELLO),
				      COUNTER_EDGEGAP_MOVE_HELD));
		EXPECT_TRUE(goes_down(t, HOST, 1, &player));
		rig_age(t, PLAYER, ROOM_PLAYER, 1600);
		EXPECT_TRUE(goes_up(t, &moves[i], PLAYER, 1, TEXT));
		EXPECT_TRUE(DROPS_UP(t, &player, PLAYER, EDGEGAP_MOVE_HELD));
		EXPECT_TRUE(goes_down(t, HOST, 1, &moves[i]));
	}
	host.peer_port++;
	rig_age(t, HOST, ROOM_HOST, 600);
	EXPECT_TRUE(is_told(t, &host, HOST, CHECKING));
	rig_age(t, HOST, ROOM_HOST, 1600);
	EXPECT_TRUE(is_told(t, &host, HOST, VALID));
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, TEXT));
	/* Another next hop is no move. */
	player.link = (struct xrelay_link){ { 2, 9, 9, 9, 9, 9 }, { 2, 8, 8, 8, 8, 8 }, { 12 } };
	rig_age(t, PLAYER, ROOM_PLAYER, 600);
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, TEXT));
	EXPECT_TRUE(goes_down(t, HOST, 1, &player));
}

RELAY_TEST(edgegap, a_player_that_starts_afresh_gets_a_new_id)
{
	struct rig *t = join_room(&self->rig);

	/* Near misses, the last of them too short. */
	for (int i = 0; i <= 10; i++) {
		struct packet payload = packet_sized(HELLO, i < 10 ? 30 : 9);

		payload.bytes[i] ^= 2;
		player.peer_port++;
		rig_age(t, PLAYER, ROOM_PLAYER, 1600);
		EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, payload));
	}
	/* From another port, and then from the same. Repeats change nothing. */
	player.peer_port++;
	for (int id = 2; id <= 3; id++) {
		rig_age(t, PLAYER, ROOM_PLAYER, 1600);
		EXPECT_TRUE(goes_up(t, &player, PLAYER, id, HELLO));
		rig_age(t, PLAYER, ROOM_PLAYER, 600);
		EXPECT_TRUE(goes_up(t, &player, PLAYER, id, HELLO));
		EXPECT_TRUE(goes_down(t, HOST, id, &player));
		EXPECT_TRUE(DROPS_DOWN(t, &host, HOST, id - 1, ROOM_NO_TARGET));
	}
	EXPECT_TRUE(goes_up(t, &other, OTHER, 4, HELLO));
}

RELAY_TEST(edgegap, the_first_host_holds_until_it_times_out)
{
	struct rig *t = join_room(&self->rig);
	struct udp_path first = host, second = path_make("2001:db8:9::9", 30000, HOST_PORT);

	rig_age(t, HOST, ROOM_HOST, 25000);
	EXPECT_TRUE(is_told(t, &second, OTHER, INVALID));
	EXPECT_TRUE(DROPS_DOWN(t, &second, OTHER, 1, EDGEGAP_UNAUTHORISED));
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, TEXT));
	rig_age(t, HOST, ROOM_HOST, 30100);
	host = second;
	EXPECT_TRUE(goes_down(t, OTHER, 1, &player));
	EXPECT_TRUE(is_told(t, &first, HOST, INVALID));
	EXPECT_TRUE(DROPS_DOWN(t, &first, HOST, 1, EDGEGAP_UNAUTHORISED));
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, TEXT));
}

RELAY_TEST(edgegap, a_room_may_name_its_host)
{
	struct rig *t = open_room(&self->rig);

	SET_ROOM(t, SESSION, host_user, (__u32)HOST);
	EXPECT_TRUE(is_told(t, &host, OTHER, INVALID));
	EXPECT_TRUE(is_told(t, &host, HOST, VALID));
	EXPECT_TRUE(goes_up(t, &other, OTHER, 1, TEXT));
	rig_age(t, HOST, ROOM_HOST, 30100);
	EXPECT_TRUE(is_told(t, &host, OTHER, INVALID));
}

RELAY_TEST(edgegap, the_silent_get_nothing_until_they_speak)
{
	struct rig *t = join_room(&self->rig);

	rig_age(t, HOST, ROOM_HOST, 25000);
	EXPECT_TRUE(is_told(t, &player, PLAYER, VALID));
	rig_age(t, HOST, ROOM_HOST, 30100);
	EXPECT_TRUE(is_told(t, &player, PLAYER, TIMEOUT));
	EXPECT_TRUE(DROPS_UP(t, &player, PLAYER, ROOM_TARGET_SILENT));
	EXPECT_TRUE(goes_down(t, HOST, 1, &player));
	EXPECT_TRUE(is_told(t, &player, PLAYER, VALID));
	rig_age(t, PLAYER, ROOM_PLAYER, 30100);
	EXPECT_TRUE(DROPS_DOWN(t, &host, HOST, 1, ROOM_TARGET_SILENT));
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, TEXT));
	EXPECT_TRUE(goes_down(t, HOST, 1, &player));
}

RELAY_TEST(edgegap, without_a_seat_or_an_id_only_newcomers_are_refused)
{
	struct rig *t = join_room(&self->rig);

	for (__u64 key = 2; key < RIG_SEATS; key++)
		map_write(t->seats, &key, &(struct room_seat){});
	EXPECT_TRUE(is_told(t, &other, OTHER, NO_CAPACITY));
	EXPECT_TRUE(DROPS_UP(t, &other, OTHER, EDGEGAP_NO_CAPACITY));
	player.peer_port++;
	rig_age(t, PLAYER, ROOM_PLAYER, 1600);
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 1, TEXT));
	rig_age(t, PLAYER, ROOM_PLAYER, 1600);
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 3, HELLO));
	bpf_map_delete_elem(t->seats, &(__u64){ 2 });
	EXPECT_TRUE(goes_up(t, &other, OTHER, 2, TEXT));

	rig_empty(t);
	rig_send(open_room(t), &host, edgegap_ping(HOST));
	SET_ROOM(t, SESSION, last_seat, 0x7ffffffe);
	EXPECT_TRUE(goes_up(t, &player, PLAYER, 0x7fffffff, HELLO));
	EXPECT_TRUE(is_told(t, &other, OTHER, NO_CAPACITY));
	EXPECT_TRUE(goes_down(t, HOST, 0x7fffffff, &player));
}

RELAY_TEST(edgegap, nobody_reaches_another_room_or_protocol)
{
	struct rig *t = join_room(&self->rig);
	struct udp_path promul = path_make("198.51.100.9", 5000, PROMUL_PORT);
	__u64 neighbour = rig_add_user(t, SESSION + 1, PLAYER), member;

	rig_add_room(t, SESSION + 1, ROOM_EDGEGAP);
	SET_ROOM(t, SESSION + 1, last_seat, 1);
	EXPECT_TRUE(DROPS_UP(t, &other, neighbour, ROOM_NO_TARGET));
	EXPECT_TRUE(DROPS_DOWN(t, &host, HOST, 2, ROOM_NO_TARGET));
	EXPECT_TRUE(DROPS_DOWN(t, &host, neighbour, 1, ROOM_NO_TARGET));

	/* A Promul member's key is no pair of tokens, and its room is no session. */
	rig_add_room(t, 7, ROOM_PROMUL);
	member = rig_add_member(t, &promul, 7, 0, 0, PROMUL_SEATED);
	rig_add_room(t, member >> 32, ROOM_EDGEGAP);
	EXPECT_TRUE(is_told(t, &player, member, INVALID));
	EXPECT_TRUE(DROPS_UP(t, &player, rig_add_user(t, 7, 1), EDGEGAP_UNAUTHORISED));
}

TEST_HARNESS_MAIN
