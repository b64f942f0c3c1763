/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The maps of rooms. A member is found by what its packets carry, and says who may
 * send. A seat is found by room and number, and says where to deliver. So a packet
 * takes two lookups. Times are CLOCK_MONOTONIC. See Documentation/maps.rst.
 */
#ifndef XRELAY_ROOM_MAPS_H
#define XRELAY_ROOM_MAPS_H

#include "room_wire.h"
#include "udp_path.h"

#define XRELAY_DEFAULT_ROOMS 131072
/* Members and seats have room for this many a room, on average. */
#define ROOM_AVERAGE_MEMBERS 4
#define ROOM_MAX_MEMBERS 100
#define ROOM_MAX_ADDRESSES 8
#define ROOM_NAME_SIZE 16

#define ROOM_HOST_SEAT 0
/* Nothing is sent to a member that has been silent for this long. */
#define ROOM_SILENCE_NS (30 * XRELAY_NSEC_PER_SEC)
#define PROMUL_SILENCE_NS (5 * XRELAY_NSEC_PER_SEC)

/* What a packet, and each 1,024 bytes of it, cost a player. A host pays a sixteenth. */
#define ROOM_DEFAULT_PACKET_NS 50000
#define ROOM_DEFAULT_KILOBYTE_NS 100000
#define PROMUL_DEFAULT_MTU 1392U

/* Zeros allow any. A host on IPv6 takes a new address of its /64 every now and then. */
static XRELAY_INLINE bool room_address_allows(const union xrelay_ip *allowed,
					      const union xrelay_ip *peer)
{
	if (allowed->halves[0])
		return allowed->halves[0] == peer->halves[0];
	return !allowed->halves[1] || (!peer->halves[0] && allowed->halves[1] == peer->halves[1]);
}

struct room_config {
	/* 0 turns each off. */
	__be16 edgegap_host_port;
	__be16 edgegap_player_port;
	__be16 promul_port;
	/* Further ports for Promul, each of which stands for a room. */
	__be16 first_room_port;
	__be16 last_room_port;
	/* Larger probes get no answer. */
	__u16 promul_mtu;
	__u32 packet_ns;
	/* Those on the device. The list ends at one that is all zero. */
	union xrelay_ip addresses[ROOM_MAX_ADDRESSES];
	__u32 kilobyte_ns;
	__u32 unused;
	/* The daemon's. Promul is served only while it is alive. */
	__u64 daemon_seen_ns;
	__u64 promul_clock_at_zero;
	__u64 address_seed;
	__u8 reserved[80];
};

XRELAY_ASSERT_SIZE(struct room_config, 256);

enum room_protocol { ROOM_EDGEGAP, ROOM_PROMUL };

struct room_name {
	char text[ROOM_NAME_SIZE];
};

/* Its key is a 32-bit number: for Edgegap, the session's token. */
struct room {
	__u8 protocol;
	__u8 unused[3];
	/* The only Edgegap user who may be its host. 0: the first who asks. */
	__u32 host_user;
	__u32 last_seat;
	/* What follows is for managers. A room without a name is never reaped. */
	__u32 owner;
	__u64 active_ns;
	__u64 created_ns;
	struct room_name name;
	__u8 reserved[16];
};

XRELAY_ASSERT_SIZE(struct room, 64);

/* The managers' own record of a room, under its name. The program never reads it. */
struct room_book {
	__u32 room;
	/* For Promul: the port that stands for this room, or 0. */
	__be16 port;
	__u8 any_address;
	__u8 member_count;
	/* For Promul: the only address that may be its host, or zeros. */
	union xrelay_ip host_address;
	/* In the order in which they came: Edgegap's user tokens, or Promul's seats. */
	__u32 members[ROOM_MAX_MEMBERS];
	__u8 reserved[16];
};

XRELAY_ASSERT_SIZE(struct room_book, 440);

struct room_binding {
	struct udp_path path;
	/* 0: not bound. */
	__u64 heard_ns;
	/* When room and seat were last looked at. */
	__u64 settled_ns;
	__u64 bucket_full_ns;
	__u32 seat;
	/* For Promul: its place in room_order_map. */
	__u32 order;
};

/* An Edgegap user may have both. A Promul member has the first, whatever its seat. */
enum room_role { ROOM_PLAYER, ROOM_HOST, ROOM_ROLES };

/* A Promul member first proves its address, then hears of the host and the host of it. */
enum promul_stage { PROMUL_UNPROVED, PROMUL_JOINING, PROMUL_SEATED };

/* All zero, it is an Edgegap user who may come from anywhere. */
struct room_member {
	/* For Edgegap: the address, or the IPv6 /64, that it is authorised for. */
	union xrelay_ip allowed;
	__u8 protocol;
	/* Lets it come from anywhere all the same. */
	__u8 any_address;
	/* These four are Promul's. */
	__u8 stage;
	__u8 connection_number;
	__u32 room;
	__u64 connect_time;
	/* What it has sent. */
	__u64 packets;
	__u64 bytes;
	struct room_binding bindings[ROOM_ROLES];
	__u8 reserved[32];
};

XRELAY_ASSERT_SIZE(struct room_member, 256);

struct room_seat {
	/* Its own key again, since an entry that is deleted is reused at once. */
	__u64 key;
	/* The key of the member that sits here. */
	__u64 member;
	struct udp_path path;
	__u64 heard_ns;
	__u64 bucket_full_ns;
	__u32 order;
	__u16 ip_id;
	__u8 connection_number;
	__u8 reserved[17];
};

XRELAY_ASSERT_SIZE(struct room_seat, 112);

/* Promul's sequenced channel, which program and daemon both use. */
struct room_order {
	__u32 received;
	__u32 sent;
};

/* Is this sequence newer than any that the member has sent? */
static XRELAY_INLINE bool promul_order_admit(struct room_order *order, __u32 sequence)
{
	if (sequence >= PROMUL_SEQUENCES || promul_diff(sequence, order->received) <= 0)
		return false;
	order->received = sequence;
	return true;
}

static XRELAY_INLINE __u16 promul_order_next(struct room_order *order)
{
	return (__sync_fetch_and_add(&order->sent, 1) + 1) % PROMUL_SEQUENCES;
}

/* The key of a seat, and of an Edgegap user: the first eight bytes of its packets. */
static XRELAY_INLINE __u64 room_key(__u32 room, __u32 seat_or_user)
{
	return (__u64)room << 32 | seat_or_user;
}

/* The key of a Promul member. Its binding holds the whole path, to tell two that meet apart. */
static XRELAY_INLINE __u64 promul_member_key(const struct udp_path *path, __u64 seed)
{
	return key_mix(key_mix(key_mix(seed, path->peer.halves[0]), path->peer.halves[1]),
		       load32(&path->peer_port));
}

#endif /* XRELAY_ROOM_MAPS_H */
