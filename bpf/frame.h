/* SPDX-License-Identifier: GPL-2.0 */
/* What the stages of the pipeline hand to each other. */
#ifndef XRELAY_BPF_FRAME_H
#define XRELAY_BPF_FRAME_H

#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include "maps.h"
#include "room_maps.h"
#include "turn_maps.h"

#define IPV4_PLAIN 0x45 /* version 4, no options */
#define IP_FRAGMENT_OFFSET 0x1fff
#define IP_FRAGMENT (0x2000 | IP_FRAGMENT_OFFSET) /* or more to come */
#define ETHERTYPE_OFFSET offsetof(struct ethhdr, h_proto)

/* The headers of a datagram that we relay. */
struct udp4_headers {
	struct iphdr ip;
	struct udphdr udp;
};

struct udp6_headers {
	struct ipv6hdr ip;
	struct udphdr udp;
};

struct ipv6_fragment {
	__u8 next_header;
	__u8 reserved;
	__be16 offset_and_flags;
	__u32 id;
};

#define IPV6_FRAGMENT_OFFSET 0xfff8

/* One of either family: as it came, until its handler has made it the one to send. */
struct datagram {
	struct udp_path path;
	/* Of the payload, in the frame. */
	__u64 offset;
	__u64 length;
	/* Of the payload, by the sender's checksum; if there was one to go by. */
	__u64 sum;
	bool summed;
	/* For TURN: the index of the address that it came to. */
	__u8 address;
	__u16 ip_id;
	__u64 now_ns;
	/* What it takes from a bucket, at its present length. */
	__u64 cost_ns;
};

/* Where it is to go. The entry may be reused meanwhile, and then has another key. */
struct room_target {
	struct room_seat *seat;
	__u64 key;
};

#define UDP4_OVERHEAD (ETH_HLEN + sizeof(struct udp4_headers))

enum service { SERVICE_ROUTES, SERVICE_ROOMS, SERVICE_TURN };

/* The frame as received. Resizing it makes the pointers into it invalid. */
struct frame {
	struct xdp_md *ctx;
	const struct xrelay_config *config;
	struct xrelay_stats *stats;
	void *start;
	void *end;
	/* With padding and further buffers. Volatile, so that it takes no register. */
	volatile __u64 size;
	struct udp4_headers *headers;
	void *payload;
	__u64 length; /* of the payload, by the UDP header */
	/* UDP over IPv4 without tags, options or padding. */
	bool plain;
	/* A constant: whose ports it is parsed for. All but the routes get a datagram. */
	enum service service;
	/* A constant too: it is plain, and its handler is compiled for just that. */
	bool shortcut;
	const struct room_config *rooms;
	const struct turn_config *turn;
	struct datagram *datagram;
	struct room_target *target;
};

/* What a handler wants sent. It has already rewritten the payload. */
struct departure {
	struct xrelay_link link;
	__be32 from_address;
	__be32 to_address;
	__be16 to_port;
	__u64 length;
	/* Carry the sender's checksum over? */
	bool keep_checksum;
};

/*
 * A stage's result: what to do with the frame, and the counter that says why.
 * Only the entry point acts on it and counts it. SENT is SEND with the headers written.
 */
enum action { ACTION_CONTINUE, ACTION_DROP, ACTION_PASS, ACTION_SEND, ACTION_HOST, ACTION_SENT };

struct outcome {
	enum action action;
	__u64 reason;
};

/*
 * Keeps a branch from being empty. Otherwise the compiler loads the outcome before
 * the test, on every packet, into two of the four registers that survive a call.
 */
static __always_inline struct outcome outcome_aside(struct outcome outcome)
{
	asm volatile("");
	return outcome;
}

#define OUTCOME(action, counter) ((struct outcome){ ACTION_##action, counter })
#define CONTINUE OUTCOME(CONTINUE, 0)
/* Not the relay's traffic: dedicated mode decides. */
#define FOR_HOST OUTCOME(HOST, 0)
#define DROP_FOR(counter) outcome_aside(OUTCOME(DROP, counter))
#define DROP(reason) DROP_FOR(COUNTER_##reason)
#define PASS(reason) outcome_aside(OUTCOME(PASS, COUNTER_##reason))
#define SEND(reason) OUTCOME(SEND, COUNTER_##reason)

/* From a shortcut: nothing has been changed, and the frame must start again. */
#define LONG_WAY outcome_aside(CONTINUE)

/*
 * Each stage of rooms and TURN is a function of its own, since the routes leave too
 * little of the stack for all at once. A function returns one word, so outcomes are packed.
 */
#define OUTCOME_ACTION_SHIFT 16

static __always_inline int outcome_pack(struct outcome outcome)
{
	return outcome.action << OUTCOME_ACTION_SHIFT | outcome.reason;
}

static __always_inline struct outcome outcome_unpack(__u64 result)
{
	/* The verifier must see the bounds that the compiler knows. */
	barrier_var(result);
	return (struct outcome){ result >> OUTCOME_ACTION_SHIFT, result % XRELAY_COUNTER_SLOTS };
}

static __always_inline void *xdp_start(const struct xdp_md *ctx)
{
	return (void *)(long)ctx->data;
}

static __always_inline void *xdp_end(const struct xdp_md *ctx)
{
	return (void *)(long)ctx->data_end;
}

/* An initialiser would store the volatile size. */
static __always_inline void frame_for_shortcut(struct frame *frame, const struct frame *plain,
					       enum service service)
{
	frame->ctx = plain->ctx;
	frame->config = plain->config;
	frame->stats = plain->stats;
	frame->start = plain->start;
	frame->end = plain->end;
	frame->service = service;
	frame->plain = true;
	frame->shortcut = true;
}

static __always_inline __be32 config_internal_address(const struct xrelay_config *config)
{
	return config->internal_address ?: config->public_address;
}

static __always_inline bool room_is_our_address(const struct room_config *config,
						const union xrelay_ip *address)
{
#pragma unroll
	for (int i = 0; i < ROOM_MAX_ADDRESSES; i++) {
		if (!words_differ(&config->addresses[i], address, sizeof(*address)))
			return !words_are_zero(address, sizeof(*address));
		if (words_are_zero(&config->addresses[i], sizeof(*address)))
			break;
	}
	return false;
}

/* Of both addresses. The 0xffff before one of IPv4 counts for nothing. */
static __always_inline __u64 path_sum(const struct udp_path *path)
{
	__u64 sum = 0;

#pragma unroll
	for (int i = 0; i < 4; i++)
		sum += (__u64)path->peer.words[i] + path->local.words[i];
	return sum;
}

#endif /* XRELAY_BPF_FRAME_H */
