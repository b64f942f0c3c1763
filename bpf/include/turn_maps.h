/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The maps of TURN. An allocation has the slot of its relayed address in an array,
 * which managers map into memory. Grants lead to it, and from it to its peers. Only
 * managers add or renew them. Times are CLOCK_MONOTONIC. See Documentation/maps.rst.
 */
#ifndef XRELAY_TURN_MAPS_H
#define XRELAY_TURN_MAPS_H

#include "turn_wire.h"
#include "xrelay_rate.h"

#define TURN_MAX_ADDRESSES 8
#define TURN_PORT_BITS 14
#define TURN_MAX_PORTS (1 << TURN_PORT_BITS)
#define TURN_SLOTS (TURN_MAX_ADDRESSES << TURN_PORT_BITS)
#define TURN_GRANTS (4 * TURN_SLOTS)
#define TURN_HOPS 4096
#define TURN_MAX_USERNAME 512

#define TURN_DEFAULT_ANSWER_NS (XRELAY_NSEC_PER_SEC / 50)
#define TURN_DEFAULT_ALL_ANSWERS_NS (XRELAY_NSEC_PER_SEC / 20000)

struct turn_address {
	/* On the device, and as others see it. */
	union xrelay_ip bound;
	union xrelay_ip outside;
	/* Its index plus one. 0: not in use. */
	__u8 number;
	/* The number of its partner in RFC 5780, or 0. */
	__u8 other;
	__u8 unused[6];
};

struct turn_config {
	/* 0 turns all off. */
	__be16 port;
	/* For RFC 5780, and for TLS and DTLS; or 0. */
	__be16 other_port;
	__be16 secure_port;
	/* These three are in host order. */
	__u16 first_relayed_port;
	__u16 relayed_ports;
	__u16 lowest_peer_port;
	/* What a packet, and each 1,024 bytes of data, take from an allocation's buckets. */
	__u32 packet_ns;
	__u32 kilobyte_ns;
	/* What an answer to a stranger takes from its party's, and from that of all. 0: default. */
	__u32 answer_ns;
	__u32 all_answers_ns;
	__u32 unused;
	__u64 seed;
	struct turn_address addresses[TURN_MAX_ADDRESSES];
	__u8 reserved[152];
};

XRELAY_ASSERT_SIZE(struct turn_config, 512);

enum turn_transport { TURN_UDP, TURN_TCP, TURN_TLS, TURN_DTLS, TURN_TRANSPORTS };

/* A client's 5-tuple. */
struct turn_flow {
	union xrelay_ip client;
	union {
		struct {
			__be16 client_port;
			__be16 server_port;
			/* The index of the server's. */
			__u8 address;
			__u8 transport;
			__u16 zero;
		};
		__u64 rest;
	};
};

/* Up is from the client. */
enum turn_direction { TURN_UP, TURN_DOWN, TURN_DIRECTIONS };

struct turn_traffic {
	__u64 packets_full_ns;
	__u64 bytes_full_ns;
	/* For what the program gives to the daemon. */
	__u64 passed_full_ns;
	/* Of data that was relayed. */
	__u64 packets;
	__u64 bytes;
};

struct turn_allocation {
	/* The slot, plus TURN_SLOTS times the generation. Written last. 0 ends it at once. */
	__u32 id;
	__u16 generation;
	/* Toward the client. */
	__u16 hop;
	__u64 expires_ns;
	struct turn_flow flow;
	__u64 requests_full_ns;
	struct turn_traffic traffic[TURN_DIRECTIONS];
};

XRELAY_ASSERT_SIZE(struct turn_allocation, 128);

/* A channel has two grants, so that each direction takes one lookup. */
enum turn_grant_kind {
	/* Under turn_client_key(). */
	TURN_GRANT_CLIENT,
	TURN_GRANT_CHANNEL_UP,
	/* Under turn_peer_key(). */
	TURN_GRANT_PERMISSION,
	TURN_GRANT_CHANNEL_DOWN,
};

struct turn_grant {
	/* Its own key again, since an entry that is deleted is reused at once. */
	__u64 key;
	/* For a channel: its own end or its permission's, whichever is first. */
	__u64 expires_ns;
	union xrelay_ip peer;
	__u32 allocation;
	__be16 peer_port;
	__be16 channel;
	/* Toward the peer. */
	__u16 hop;
	/* If the peer is an address of ours: its number, and whether only relayed ports are open. */
	__u8 own_address;
	__u8 inside_only;
	/* What follows is for managers. */
	__u8 kind;
	__u8 unused[3];
	__u64 bound_until_ns;
	__u8 reserved[8];
};

XRELAY_ASSERT_SIZE(struct turn_grant, 64);

/* A neighbour, as the host's routes name it. The first is never used. */
struct turn_hop {
	struct xrelay_link link;
	/* 0: leave the packet to the daemon. */
	__u32 mtu;
	/* These are for managers. */
	__u32 device;
	union xrelay_ip neighbour;
	/* If the route has one. */
	__u32 route_mtu;
	__u32 unused;
};

XRELAY_ASSERT_SIZE(struct turn_hop, 48);

/* Junk must not use up the answers, nor forged senders those of connected ones. */
enum turn_stranger_kind {
	TURN_ANSWERED,
	TURN_CONNECTED,
	TURN_HANDSHAKES,
	/* These two allow more: what reaches the daemon over UDP, and over a connection. */
	TURN_PASSED,
	TURN_UNALLOCATED,
	TURN_STRANGER_KINDS
};

enum turn_key_kind { TURN_KEY_MD5, TURN_KEY_SHA256, TURN_KEY_KINDS };

/* The managers' own record of an allocation, under its slot. The program never reads it. */
struct turn_book {
	__u32 allocation;
	/* In host order. */
	__u16 port;
	/* Where in the username the name begins by which quotas and usage go. */
	__u16 user_offset;
	__u64 created_ns;
	/* To answer the Allocate again. */
	__u8 transaction[STUN_ID_SIZE];
	__u32 lifetime;
	__u64 token;
	__u8 keys[TURN_KEY_KINDS][XRELAY_SHA256_SIZE];
	char username[TURN_MAX_USERNAME];
	__u8 reserved[24];
};

XRELAY_ASSERT_SIZE(struct turn_book, 640);

/* @port is in host order. */
static XRELAY_INLINE bool turn_is_relayed_port(const struct turn_config *config, __u32 port)
{
	return port - config->first_relayed_port < config->relayed_ports;
}

/* It does not depend on the range, so that a restart with another keeps what fits. */
static XRELAY_INLINE __u32 turn_slot(__u32 address, __u32 port)
{
	return address << TURN_PORT_BITS | port % TURN_MAX_PORTS;
}

/* Also takes an allocation's id. */
static XRELAY_INLINE __u32 turn_slot_address(__u32 slot)
{
	return (slot >> TURN_PORT_BITS) % TURN_MAX_ADDRESSES;
}

static XRELAY_INLINE __u16 turn_slot_port(const struct turn_config *config, __u32 slot)
{
	return config->first_relayed_port + (slot - config->first_relayed_port) % TURN_MAX_PORTS;
}

static XRELAY_INLINE bool turn_is_live(const struct turn_allocation *allocation, __u64 now_ns)
{
	return allocation->id && allocation->expires_ns > now_ns;
}

static XRELAY_INLINE __u64 turn_key(__u64 seed, const union xrelay_ip *ip, __u64 rest)
{
	/* Twice, or two bits of the second half could undo one of the first. */
	if (ip->halves[0])
		seed = key_mix(key_mix(seed, ip->halves[0]), 0);
	return key_mix(key_mix(seed, ip->halves[1]), rest);
}

/* Channel 0 stands for the allocation. */
static XRELAY_INLINE __u64 turn_client_key(__u64 seed, const struct turn_flow *flow, __be16 channel)
{
	return turn_key(seed, &flow->client, flow->rest | (__u64)(__force __u16)channel << 48);
}

/* Port 0 stands for the permission. */
static XRELAY_INLINE __u64 turn_peer_key(__u64 seed, __u32 allocation, const union xrelay_ip *peer,
					 __be16 port)
{
	return turn_key(~seed, peer, (__u64)(__force __u16)port << 32 | allocation);
}

#endif /* XRELAY_TURN_MAPS_H */
