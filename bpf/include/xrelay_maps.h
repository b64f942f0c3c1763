/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Keys and values of the maps. They outlive any one program, so a field never
 * moves, and zero in a new field means the default. See Documentation/maps.rst.
 */
#ifndef XRELAY_MAPS_H
#define XRELAY_MAPS_H

#include <linux/bpf.h>
#include <linux/if_ether.h>

#include "route_wire.h"

#define XRELAY_DEFAULT_PINS "/sys/fs/bpf/xrelay"
#define XRELAY_LAYOUT_VERSION 1

#define XRELAY_DEFAULT_SESSIONS 200000
#define XRELAY_DEFAULT_RESERVE 32768
#define XRELAY_DEFAULT_CLIENT_PORTS 2048
/* Two directions each, and a third of the places left empty so that few collide. */
#define XRELAY_FLOWS(sessions) (3 * (sessions))
/* Slack for records whose entries were deleted from outside. */
#define XRELAY_SWEEP_QUEUE_SIZE(entries) ((entries) + (entries) / 4 + 1024)

#define WHITELIST_LIFETIME 1000 /* seconds */
#define PING_KEY_GRACE 30 /* seconds */
#define SWEEP_GRACE 5 /* seconds */
#define OLD_PING_KEYS 32
#define ENVELOPE_DEPTH_NS (2 * XRELAY_NSEC_PER_SEC)

#define XRELAY_ADVANCED_FILTER 0x01

/* Which address a relay with two of them sends from, and stamps with. */
enum xrelay_address_mode {
	XRELAY_ADDRESS_INTERNAL,
	XRELAY_ADDRESS_NAT,
	XRELAY_ADDRESS_DUAL,
};

struct xrelay_config {
	__u32 dedicated;
	__be32 public_address;
	__be32 internal_address;
	__be16 port;
	__u8 secret_key[XRELAY_KEY_SIZE];
	__u8 backend_public_key[XRELAY_KEY_SIZE];
	__u8 gateway_mac[ETH_ALEN];
	__u8 use_gateway;
	__u8 flags;
	__u8 padding[2];
	__u8 second_secret_key[XRELAY_KEY_SIZE];
	__u8 address_mode;
	__u8 envelope_count_only;
	__u8 envelope_headroom_percent;
	__u8 accept_sdk_pittle;
	__u32 max_client_ports;
	/* Keys in the module's store. One that is named is used in place of the bytes. */
	__u32 key_id;
	__u32 second_key_id;
	__u8 assume_no_headroom;
	__u8 accept_zero_ping_key;
	__u8 reserved[118];
};

XRELAY_ASSERT_OFFSET(struct xrelay_config, flags, 85);
XRELAY_ASSERT_SIZE(struct xrelay_config, 256);

enum route_magic { MAGIC_CURRENT, MAGIC_PREVIOUS, MAGIC_NEXT, MAGIC_COUNT };

struct xrelay_state {
	__u64 timestamp;
	__u8 magics[MAGIC_COUNT][8];
	__u8 ping_key[XRELAY_KEY_SIZE];
	__u64 written_ns; /* CLOCK_MONOTONIC; 0: when the program first sees it */
};

XRELAY_ASSERT_OFFSET(struct xrelay_state, written_ns, 64);

struct xrelay_state_value {
	struct xrelay_state state;
	struct bpf_spin_lock lock; /* for writers that pass BPF_F_LOCK */
	__u8 reserved[52];
};

XRELAY_ASSERT_SIZE(struct xrelay_state_value, 128);

struct relay_key {
	__be16 port;
	__u16 zero;
	__be32 address;
};

struct whitelist_key {
	__be32 address;
	__be16 port;
	__u16 zero;
};

/* On a VLAN id: its tag is 802.1ad, not 802.1Q. */
#define XRELAY_VLAN_8021AD 0x8000

/* How to reach a neighbour: the start of an Ethernet header. */
struct xrelay_link {
	__u8 peer_mac[ETH_ALEN];
	__u8 relay_mac[ETH_ALEN];
	__u16 vlans[2]; /* ids, outer first; 0: no tag */
};

/* The expiry of an entry that the sweep is deleting. */
#define WHITELIST_CLAIMED 1

struct whitelist_entry {
	__u64 expire_timestamp;
	struct xrelay_link link;
	__u32 serial; /* pairs it with its record in sweep_queue; 0: any */
	__u32 strayed_timestamp; /* since when its packets come by another link */
};

/*
 * The key of session_map. One word is looked up faster than two; the value
 * holds id and version, and two sessions meet under one key by a chance of 2^-64.
 */
static XRELAY_INLINE __u64 session_map_key(__u64 session_id, __u8 session_version)
{
	return session_id + session_version * 0x9e3779b97f4a7c15ULL;
}

enum route_direction { TO_NEXT, TO_PREV, ROUTE_DIRECTIONS };

/* All zero, it has seen sequence 0 and nothing else. */
struct replay_window {
	__u64 highest;
	__u64 below; /* bit n: highest - 1 - n has been seen */
};

#define SESSION_WAY_LOCKED 0xffffffffU

/* One direction of a session: one cache line. */
struct session_way {
	__u32 packets; /* modulo 2^31, or SESSION_WAY_LOCKED */
	__u32 kbps;
	struct replay_window window;
	__u64 bucket_full_ns;
	/* What follows is worked out once, and holds during this epoch. */
	__u32 epoch;
	__be16 sender_port;
	__u16 stamp_address_sum;
	__u64 stamp_hash;
	struct xrelay_link link;
};

/*
 * After the 56 bytes of the hash table's header and key, an entry fills five
 * whole cache lines.
 */
struct route_session {
	__u64 expire_timestamp;
	__u8 revoked;
	__u8 session_version;
	__u8 first_hop;
	__u8 internal; /* a bit for each direction */
	__be16 ports[ROUTE_DIRECTIONS];
	__u64 session_id;
	__be32 addresses[ROUTE_DIRECTIONS];
	__u8 session_key[XRELAY_KEY_SIZE];
	__u32 drops[ROUTE_DIRECTIONS];
	struct session_way ways[ROUTE_DIRECTIONS];
	struct replay_window control_windows[ROUTE_DIRECTIONS];
	__u32 serial; /* as in a whitelist_entry */
	/* One more than the index in flow_map of each direction's flow; 0: it has none. */
	__u32 flows[ROUTE_DIRECTIONS];
	__u32 reserved[5];
};

XRELAY_ASSERT_OFFSET(struct route_session, ways[1], 136);
XRELAY_ASSERT_SIZE(struct route_session, 264);

/* A busy direction of a session, in two cache lines. Its way is newer than the session's. */
struct route_flow {
	struct session_way way;
	__u8 session_key[XRELAY_KEY_SIZE];
	__u64 session_id;
	/* The tag of the next game packet, if it is known, and next_tag_mark() of its sequence. */
	__u64 next_tag;
	__u32 next_tag_mark;
	__be32 sender_address;
	__be32 to_address;
	__be16 to_port;
	__u8 session_version;
	__u8 internal;
};

XRELAY_ASSERT_SIZE(struct route_flow, 128);

enum allow_match { ALLOW_ANY_PORT, ALLOW_LOCAL_PORT, ALLOW_REMOTE_PORT };

/* The bits of an allow_key that come before the remote address. */
#define ALLOW_FIXED_BITS 32

/* A rule for dedicated mode. IPv4 addresses are written as ::ffff:a.b.c.d. */
struct allow_key {
	__u32 prefix_bits;
	__u8 protocol;
	__u8 match;
	__be16 port;
	__be32 remote_address[4];
};

/* What follows is the program's own: managers may read it, never write it. */

struct snapshot_slot {
	struct xrelay_state state;
	__u64 stamp_seeds[MAGIC_COUNT];
	__u64 clock_base_ns;
	__u8 reserved[24];
};

struct old_ping_key {
	__u8 key[XRELAY_KEY_SIZE];
	__u64 retired_timestamp;
};

/* What a forwarded packet depends on: a change to any of it brings a refresh. */
struct snapshot_inputs {
	__u64 tick; /* jiffies */
	__u64 timestamp;
	__u64 written_ns;
	__u64 magic;
	__u64 addresses;
	__u64 address_mode;
};

struct xrelay_snapshot {
	__u32 layout_version;
	__u32 crypto; /* enum xrelay_crypto */
	struct snapshot_inputs inputs;
	__u64 now;
	__u64 monotonic_ns;
	__u64 epoch_start_ns;
	__u64 port_count_seed;
	__u32 epoch;
	__u32 adoptions; /* its lowest bit is the active slot */
	__u32 reserve_used;
	__u32 old_key_count;
	struct snapshot_slot slots[2];
	__u8 key_before[XRELAY_KEY_SIZE];
	struct old_ping_key old_keys[OLD_PING_KEYS];
	struct bpf_spin_lock lock;
	__u32 capturing;
	__u32 reserved[14];
};

#endif /* XRELAY_MAPS_H */
