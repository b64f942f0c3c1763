/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Addresses and UDP flows of either family, as rooms and TURN keep them. */
#ifndef XRELAY_UDP_PATH_H
#define XRELAY_UDP_PATH_H

#include "xrelay_maps.h"

/* IPv4 is written as ::ffff:a.b.c.d. */
union xrelay_ip {
	__u8 bytes[16];
	__be32 words[4];
	__u64 halves[2];
};

static XRELAY_INLINE bool xrelay_ip_is_v4(const union xrelay_ip *ip)
{
	return !ip->halves[0] && (__force __u32)ip->words[2] == 0xffff0000;
}

static XRELAY_INLINE void xrelay_ip_set_v4(union xrelay_ip *ip, __be32 address)
{
	ip->halves[0] = 0;
	ip->halves[1] = (__u64)(__force __u32)address << 32 | 0xffff0000;
}

static XRELAY_INLINE bool xrelay_ip_equal(const union xrelay_ip *a, const union xrelay_ip *b)
{
	return a->halves[1] == b->halves[1] && a->halves[0] == b->halves[0];
}

/* Not loopback, multicast, broadcast or "this network". */
static XRELAY_INLINE bool xrelay_ip_is_remote(const union xrelay_ip *ip)
{
	__u8 first = ip->bytes[12];

	if (xrelay_ip_is_v4(ip))
		return first && first != 127 && first < 224;
	return ip->halves[0] && ip->bytes[0] != 0xff;
}

/* What one party commonly holds: an IPv4 address, or an IPv6 /64. */
static XRELAY_INLINE __u64 xrelay_ip_party(const union xrelay_ip *ip)
{
	return ip->halves[0] ?: ip->halves[1];
}

/* Both ends of a UDP flow, and how to reach the far one. */
struct udp_path {
	union xrelay_ip peer;
	union xrelay_ip local;
	__be16 peer_port;
	__be16 local_port;
	__u32 zero;
	struct xrelay_link link;
};

/* Makes short keys of long ones, starting from a secret seed. */
static XRELAY_INLINE __u64 key_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

#endif /* XRELAY_UDP_PATH_H */
