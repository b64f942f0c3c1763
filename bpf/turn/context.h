/* SPDX-License-Identifier: GPL-2.0 */
/* TURN's maps, and what its stages hand to each other. */
#ifndef XRELAY_BPF_TURN_CONTEXT_H
#define XRELAY_BPF_TURN_CONTEXT_H

#include "coarse_clock.h"
#include "frame.h"
#include "turn_maps.h"

/* Larger datagrams go to the daemon. It is what transmit_payload_sum() takes. */
#define TURN_MAX_DATAGRAM 1536

struct turn_scratch {
	struct datagram datagram;
	struct turn_flow flow;
	/* For us to relay, or for the first buffer of its frame. */
	bool too_large;
	/* What a client's message says: a channel or a peer, and which of its bytes are data. */
	union xrelay_ip peer;
	__be16 peer_port;
	__be16 channel;
	__u32 data_offset;
	__u32 data_length;
	/* What is to go before the data. */
	__u32 prefix_size;
	__u8 prefix[TURN_MAX_PREFIX];
};

DEFINE_MAP(turn_config_map, ARRAY, __u32, struct turn_config, 1);
DEFINE_MAP(turn_scratch_map, PERCPU_ARRAY, __u32, struct turn_scratch, 1);
DEFINE_SHARED_ARRAY(turn_allocation_map, struct turn_allocation, TURN_SLOTS);
DEFINE_SHARED_ARRAY(turn_hop_map, struct turn_hop, TURN_HOPS);
DEFINE_SHARED_ARRAY(turn_limit_map, struct stranger_limits, TURN_STRANGER_KINDS);
DEFINE_GROWING_MAP(turn_grant_map, __u64, struct turn_grant, TURN_GRANTS);
DEFINE_GROWING_MAP(turn_book_map, __u32, struct turn_book, TURN_SLOTS);

static __always_inline struct turn_allocation *turn_allocation_at(__u32 slot)
{
	return bpf_map_lookup_elem(&turn_allocation_map, &slot);
}

static __always_inline const struct turn_grant *turn_grant_at(__u64 key)
{
	return bpf_map_lookup_elem(&turn_grant_map, &key);
}

#include "turn_rules.h"

static __always_inline void turn_flow_of(struct turn_flow *flow, const struct datagram *datagram,
					 enum turn_transport transport)
{
	words_copy(&flow->client, &datagram->path.peer, sizeof(flow->client));
	flow->rest = load32(&datagram->path.peer_port) | (__u64)datagram->address << 32 |
		     (__u64)transport << 40;
}

/*
 * Makes @datagram's path the one that the plan takes, for a payload of @length bytes.
 * False, with nothing changed, if that is not out of the device that it came in by.
 */
static __always_inline bool turn_address(const struct turn_config *config,
					 const struct turn_plan *plan, struct datagram *datagram,
					 __u64 length)
{
	const struct turn_hop *hop = bpf_map_lookup_elem(&turn_hop_map, &(__u32){ plan->hop });
	const struct turn_allocation *receiver = plan->receiver;
	const union xrelay_ip *to = receiver ? &receiver->flow.client : &plan->peer;
	struct udp_path *path = &datagram->path;
	const __u8 *mac = path->link.relay_mac;
	__u32 address;

	length += to->halves[0] ? sizeof(struct udp6_headers) : sizeof(struct udp4_headers);
	if (unlikely(!hop || length > hop->mtu || load16(hop->link.relay_mac) != load16(mac) ||
		     load32(hop->link.relay_mac + 2) != load32(mac + 2)))
		return false;
	if (receiver) {
		address = receiver->flow.address % TURN_MAX_ADDRESSES;
		store32(&path->peer_port, receiver->flow.rest);
		datagram->ip_id = receiver->traffic[TURN_DOWN].packets;
	} else {
		address = turn_slot_address(plan->id);
		store32(&path->peer_port,
			plan->peer_port | (__u32)bpf_htons(turn_slot_port(config, plan->id)) << 16);
		datagram->ip_id = plan->sender->traffic[TURN_UP].packets;
	}
	/* Allocations that talk to one host should not count in step. */
	datagram->ip_id += plan->id * 40503;
	words_copy(&path->peer, to, sizeof(*to));
	words_copy(&path->local, &config->addresses[address].bound, sizeof(*to));
	words_copy(&path->link, &hop->link, sizeof(hop->link));
	return true;
}

#endif /* XRELAY_BPF_TURN_CONTEXT_H */
