/* SPDX-License-Identifier: GPL-2.0 */
/* What the stages of the pipeline hand to each other. */
#ifndef XRELAY_BPF_FRAME_H
#define XRELAY_BPF_FRAME_H

#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/udp.h>

#include "maps.h"

#define IP_FRAGMENT_OFFSET 0x1fff
#define IP_FRAGMENT (0x2000 | IP_FRAGMENT_OFFSET) /* or more to come */
#define ETHERTYPE_OFFSET offsetof(struct ethhdr, h_proto)

/* The headers of every datagram that we relay. */
struct udp4_headers {
	struct iphdr ip;
	struct udphdr udp;
};

#define UDP4_OVERHEAD (ETH_HLEN + sizeof(struct udp4_headers))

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
};

/* What a handler wants sent. It has already rewritten the payload. */
struct departure {
	struct xrelay_link link;
	__be32 from_address;
	__be32 to_address;
	__be16 to_port;
	__u64 length;
	/* Carry the sender's checksum over, changed by @payload_delta? */
	bool keep_checksum;
	__u64 payload_delta;
};

/*
 * A stage's result: what to do with the frame, and the counter that says why.
 * Only the entry point acts on it and counts it.
 */
enum action { ACTION_CONTINUE, ACTION_DROP, ACTION_PASS, ACTION_SEND, ACTION_HOST };

struct outcome {
	enum action action;
	__u64 reason;
};

#define OUTCOME(action, counter) ((struct outcome){ ACTION_##action, counter })
#define CONTINUE OUTCOME(CONTINUE, 0)
/* Not the relay's traffic: dedicated mode decides. */
#define FOR_HOST OUTCOME(HOST, 0)
#define DROP(reason) OUTCOME(DROP, COUNTER_##reason)
#define PASS(reason) OUTCOME(PASS, COUNTER_##reason)
#define SEND(reason) OUTCOME(SEND, COUNTER_##reason)

static __always_inline void *xdp_start(const struct xdp_md *ctx)
{
	return (void *)(long)ctx->data;
}

static __always_inline void *xdp_end(const struct xdp_md *ctx)
{
	return (void *)(long)ctx->data_end;
}

static __always_inline __be32 config_internal_address(const struct xrelay_config *config)
{
	return config->internal_address ?: config->public_address;
}

#endif /* XRELAY_BPF_FRAME_H */
