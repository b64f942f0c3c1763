/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Where TURN's data may go, and at what rate. The program and the daemon's slow
 * path both decide by these functions, on the same allocations and buckets. Whoever
 * includes this first defines turn_allocation_at(slot) and turn_grant_at(key).
 */
#ifndef XRELAY_TURN_RULES_H
#define XRELAY_TURN_RULES_H

#include "turn_maps.h"
#include "xrelay_counters.h"

/* How many packets may reach the daemon for each that a limit lets it answer or relay. */
#define TURN_PASS_SHIFT 2
/* In place of a reason to drop. */
#define TURN_GO 0

struct turn_plan {
	/* One may be NULL. With both, it is a hairpin. */
	struct turn_allocation *sender;
	struct turn_allocation *receiver;
	/* Of the allocation that it leaves by. */
	__u32 id;
	__u32 hop;
	/* Where it goes; or, if there is a receiver, where it came from. */
	union xrelay_ip peer;
	__be16 peer_port;
	/* The receiver's, or 0 for a Data indication. */
	__be16 channel;
	__u8 own_address;
	__u8 inside_only;
};

/* Was what has been read of the grant not another's, which has taken its place? */
static XRELAY_INLINE bool turn_still_granted(const struct turn_grant *grant, __u64 key)
{
	__asm__ __volatile__("" ::: "memory");
	return grant->key == key;
}

static XRELAY_INLINE void turn_plan_toward(struct turn_plan *plan, const struct turn_grant *grant)
{
	plan->hop = grant->hop;
	plan->own_address = grant->own_address;
	plan->inside_only = grant->inside_only;
}

/* Finds a client's allocation; and if @channel is not 0, the peer that it is bound to. */
static XRELAY_INLINE bool turn_find_sender(const struct turn_config *config,
					   const struct turn_flow *flow, __be16 channel,
					   __u64 now_ns, struct turn_plan *plan)
{
	__u64 key = turn_client_key(config->seed, flow, channel);
	const struct turn_grant *grant = turn_grant_at(key);
	struct turn_allocation *sender;

	if (!grant || grant->expires_ns <= now_ns)
		return false;
	plan->id = grant->allocation;
	sender = turn_allocation_at(plan->id % TURN_SLOTS);
	if (!sender || sender->id != plan->id || sender->expires_ns <= now_ns ||
	    sender->flow.rest != flow->rest ||
	    !xrelay_ip_equal(&sender->flow.client, &flow->client))
		return false;
	plan->sender = sender;
	plan->receiver = NULL;
	plan->peer.halves[0] = grant->peer.halves[0];
	plan->peer.halves[1] = grant->peer.halves[1];
	plan->peer_port = grant->peer_port;
	turn_plan_toward(plan, grant);
	return turn_still_granted(grant, key);
}

/* Finds the channel to @port of the plan's peer; or if that is 0, the permission. */
static XRELAY_INLINE bool turn_find_peer(const struct turn_config *config, __be16 port,
					 __u64 now_ns, struct turn_plan *plan)
{
	__u64 key = turn_peer_key(config->seed, plan->id, &plan->peer, port);
	const struct turn_grant *grant = turn_grant_at(key);

	if (!grant || grant->expires_ns <= now_ns || grant->allocation != plan->id ||
	    grant->peer_port != port || !xrelay_ip_equal(&grant->peer, &plan->peer))
		return false;
	plan->channel = grant->channel;
	turn_plan_toward(plan, grant);
	return turn_still_granted(grant, key);
}

/* @address is an index. */
static XRELAY_INLINE bool turn_find_receiver(const struct turn_config *config, __u32 address,
					     __be16 port, __u64 now_ns, struct turn_plan *plan)
{
	__u32 number = __builtin_bswap16((__force __u16)port);
	struct turn_allocation *receiver = turn_allocation_at(turn_slot(address, number));

	if (!receiver || !turn_is_relayed_port(config, number) || !turn_is_live(receiver, now_ns))
		return false;
	plan->receiver = receiver;
	plan->id = receiver->id;
	return true;
}

static XRELAY_INLINE bool turn_port_is_open(const struct turn_config *config, __be16 port)
{
	return __builtin_bswap16((__force __u16)port) >= config->lowest_peer_port;
}

/* Given receiver and peer. These two return TURN_GO, or the reason to drop. */
static XRELAY_INLINE __u32 turn_plan_arrival(const struct turn_config *config, __u64 now_ns,
					     struct turn_plan *plan)
{
	if (!turn_find_peer(config, plan->peer_port, now_ns, plan) &&
	    !turn_find_peer(config, 0, now_ns, plan))
		return COUNTER_TURN_NO_PERMISSION;
	/* Our relayed ports reach each other inside, so this one is not among them. */
	if ((plan->inside_only && !plan->sender) || !turn_port_is_open(config, plan->peer_port))
		return COUNTER_TURN_PEER_FORBIDDEN;
	plan->hop = plan->receiver->hop;
	return TURN_GO;
}

/* Given the sender, and a peer that it has a grant for. */
static XRELAY_INLINE __u32 turn_plan_departure(const struct turn_config *config, __u64 now_ns,
					       struct turn_plan *plan)
{
	const union xrelay_ip *outside = &config->addresses[turn_slot_address(plan->id)].outside;
	__u16 port = turn_slot_port(config, plan->id);

	if (!turn_port_is_open(config, plan->peer_port))
		return COUNTER_TURN_PEER_FORBIDDEN;
	if (!plan->own_address)
		return TURN_GO;
	if (!turn_find_receiver(config, plan->own_address - 1, plan->peer_port, now_ns, plan))
		return !plan->inside_only && plan->peer_port != config->port &&
				       plan->peer_port != config->other_port &&
				       plan->peer_port != config->secure_port ?
			       TURN_GO :
			       COUNTER_TURN_PEER_FORBIDDEN;
	plan->peer.halves[0] = outside->halves[0];
	plan->peer.halves[1] = outside->halves[1];
	plan->peer_port = (__force __be16)__builtin_bswap16(port);
	return turn_plan_arrival(config, now_ns, plan);
}

/* The counter for a plan that is carried out. @by_channel is how its sender wrote. */
static XRELAY_INLINE __u32 turn_plan_counter(const struct turn_plan *plan, bool by_channel)
{
	if (!plan->receiver)
		return by_channel ? COUNTER_TURN_CHANNEL_TO_PEER : COUNTER_TURN_SEND_TO_PEER;
	if (plan->sender)
		return COUNTER_TURN_HAIRPINNED;
	return plan->channel ? COUNTER_TURN_CHANNEL_TO_CLIENT : COUNTER_TURN_DATA_TO_CLIENT;
}

/* Without a lock: CPUs that meet here let a packet more through, or count one less. */
static XRELAY_INLINE bool turn_take(const struct turn_config *config, struct turn_traffic *traffic,
				    __u64 length, __u64 now_ns)
{
	return bucket_take(&traffic->packets_full_ns, now_ns, config->packet_ns, RATE_BURST_NS) &&
	       bucket_take(&traffic->bytes_full_ns, now_ns, length * config->kilobyte_ns >> 10,
			   RATE_BURST_NS);
}

static XRELAY_INLINE void turn_count(struct turn_traffic *traffic, __u64 length)
{
	traffic->packets++;
	traffic->bytes += length;
}

/* The last step before sending. Also false if the receiver has ended since the plan was made. */
static XRELAY_INLINE bool turn_plan_charge(const struct turn_config *config,
					   const struct turn_plan *plan, __u64 length, __u64 now_ns)
{
	struct turn_allocation *sender = plan->sender, *receiver = plan->receiver;

	__asm__ __volatile__("" ::: "memory");
	if (sender && !turn_take(config, &sender->traffic[TURN_UP], length, now_ns))
		return false;
	if (receiver && (receiver->id != plan->id ||
			 !turn_take(config, &receiver->traffic[TURN_DOWN], length, now_ns)))
		return false;
	if (sender)
		turn_count(&sender->traffic[TURN_UP], length);
	if (receiver)
		turn_count(&receiver->traffic[TURN_DOWN], length);
	return true;
}

/* @limits are those of @kind. */
static XRELAY_INLINE bool turn_stranger_may(const struct turn_config *config,
					    struct stranger_limits *limits, __u32 kind,
					    const union xrelay_ip *ip, __u64 now_ns)
{
	__u32 shift = kind >= TURN_PASSED ? TURN_PASS_SHIFT : 0;

	return stranger_take(limits, config->seed, ip, now_ns,
			     (config->answer_ns ?: TURN_DEFAULT_ANSWER_NS) >> shift,
			     (config->all_answers_ns ?: TURN_DEFAULT_ALL_ANSWERS_NS) >> shift);
}

/* The flow that differs from @flow in the server's address and port (RFC 5780). */
static XRELAY_INLINE bool turn_other_end(const struct turn_config *config,
					 const struct turn_flow *flow, __u32 *address, __be16 *port)
{
	__u32 other = config->addresses[flow->address % TURN_MAX_ADDRESSES].other;

	*address = (other - 1) % TURN_MAX_ADDRESSES;
	*port = flow->server_port == config->port ? config->other_port : config->port;
	return other && config->other_port && flow->transport == TURN_UDP;
}

/* Writes the attributes of a Binding's answer from @address and @port. Returns their end. */
static XRELAY_INLINE __u64 turn_write_binding(const struct turn_config *config, __u8 *message,
					      const struct turn_flow *flow, __u32 address,
					      __be16 port)
{
	__u64 size = stun_write_address(message, STUN_HEADER_SIZE, STUN_XOR_MAPPED_ADDRESS,
					&flow->client, flow->client_port);
	__be16 other_port;
	__u32 other;

	if (!turn_other_end(config, flow, &other, &other_port))
		return size;
	size = stun_write_address(message, size, STUN_MAPPED_ADDRESS, &flow->client,
				  flow->client_port);
	size = stun_write_address(message, size, STUN_RESPONSE_ORIGIN,
				  &config->addresses[address % TURN_MAX_ADDRESSES].outside, port);
	return stun_write_address(message, size, STUN_OTHER_ADDRESS,
				  &config->addresses[other].outside, other_port);
}

#endif /* XRELAY_TURN_RULES_H */
