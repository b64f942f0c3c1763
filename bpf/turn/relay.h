/* SPDX-License-Identifier: GPL-2.0 */
/* Data of any form on its way: the plan, and the rewriting that it asks for. */
#ifndef XRELAY_BPF_TURN_RELAY_H
#define XRELAY_BPF_TURN_RELAY_H

#include "transmit.h"
#include "turn/pass.h"

static __always_inline void turn_write_prefix(struct turn_scratch *scratch,
					      const struct turn_plan *plan)
{
	if (!plan->receiver) {
		scratch->prefix_size = 0;
	} else if (plan->channel) {
		store16(scratch->prefix, plan->channel);
		store16(scratch->prefix + 2, bpf_htons(scratch->data_length));
		scratch->prefix_size = TURN_CHANNEL_HEADER;
	} else {
#pragma unroll
		for (int i = 0; i < STUN_ID_SIZE; i += 4)
			store32(scratch->prefix + STUN_ID_OFFSET + i, bpf_get_prandom_u32());
		scratch->prefix_size = turn_write_indication(scratch->prefix, &plan->peer,
							     plan->peer_port, scratch->data_length);
	}
}

/* Only an indication is padded. */
static __always_inline __u64 turn_padding(const struct turn_scratch *scratch)
{
	return scratch->prefix_size > TURN_CHANNEL_HEADER ? -scratch->data_length & 3 : 0;
}

static __always_inline struct outcome turn_carry_out(const struct turn_config *config,
						     struct turn_scratch *scratch,
						     const struct turn_plan *plan)
{
	struct datagram *datagram = &scratch->datagram;
	struct turn_traffic *traffic = plan->sender ? &plan->sender->traffic[TURN_UP] :
						      &plan->receiver->traffic[TURN_DOWN];

	turn_write_prefix(scratch, plan);
	if (scratch->too_large ||
	    !turn_address(config, plan, datagram,
			  scratch->prefix_size + scratch->data_length + turn_padding(scratch)))
		return turn_may_pass(config, traffic, datagram->now_ns) ? PASS(TURN_DATA_PASSED) :
									  DROP(TURN_RATE);
	if (!turn_plan_charge(config, plan, scratch->data_length, datagram->now_ns))
		return DROP(TURN_RATE);
	return OUTCOME(SEND, turn_plan_counter(plan, scratch->channel));
}

/* These are global, so that the verifier goes through them once. */

/* CONTINUE if the client has no grant for it. */
__noinline int turn_from_client(void)
{
	const struct turn_config *config = map_only_value(&turn_config_map);
	struct turn_scratch *scratch = map_only_value(&turn_scratch_map);
	struct turn_plan plan;
	__u32 refusal;

	if (!config || !scratch ||
	    !turn_find_sender(config, &scratch->flow, scratch->channel, scratch->datagram.now_ns,
			      &plan))
		return outcome_pack(CONTINUE);
	if (!scratch->channel) {
		words_copy(&plan.peer, &scratch->peer, sizeof(plan.peer));
		plan.peer_port = scratch->peer_port;
		if (!turn_find_peer(config, 0, scratch->datagram.now_ns, &plan))
			return outcome_pack(CONTINUE);
	}
	refusal = turn_plan_departure(config, scratch->datagram.now_ns, &plan);
	return outcome_pack(refusal ? OUTCOME(DROP, refusal) :
				      turn_carry_out(config, scratch, &plan));
}

/* A port that is not allocated is the host's. */
__noinline int turn_from_peer(void)
{
	const struct turn_config *config = map_only_value(&turn_config_map);
	struct turn_scratch *scratch = map_only_value(&turn_scratch_map);
	const struct datagram *datagram = &scratch->datagram;
	struct turn_plan plan;
	__u32 refusal;

	if (!config || !scratch ||
	    !turn_find_receiver(config, datagram->address, datagram->path.local_port,
				datagram->now_ns, &plan))
		return outcome_pack(FOR_HOST);
	scratch->data_length = datagram->length;
	plan.sender = NULL;
	words_copy(&plan.peer, &datagram->path.peer, sizeof(plan.peer));
	plan.peer_port = datagram->path.peer_port;
	refusal = turn_plan_arrival(config, datagram->now_ns, &plan);
	return outcome_pack(refusal ? OUTCOME(DROP, refusal) :
				      turn_carry_out(config, scratch, &plan));
}

/* Takes bytes of the payload out of the sender's checksum, so that damage stays visible. */
static __always_inline bool turn_discount(struct xdp_md *ctx, struct datagram *datagram,
					  __u64 offset, __u64 length)
{
	int sum;

	if (!datagram->summed || !length)
		return true;
	sum = transmit_payload_sum(ctx, datagram->offset + offset, length);
	datagram->sum += checksum_negate((__u64)(__u16)sum << (offset & 1) * 8, 1);
	return sum >= 0;
}

/* Leaves only the data in the payload, with its prefix, which overwrites the old headers. */
__noinline int turn_rewrite(struct xdp_md *ctx)
{
	const struct xrelay_config *config = map_only_value(&config_map);
	struct turn_scratch *scratch = map_only_value(&turn_scratch_map);
	struct datagram *datagram = &scratch->datagram;
	__u64 end, size;

	if (!config || !scratch)
		return false;
	end = scratch->data_offset + scratch->data_length;
	if (scratch->channel)
		datagram->sum += checksum_negate(scratch->channel + bpf_htons(scratch->data_length),
						 1);
	else if (!turn_discount(ctx, datagram, 0, scratch->data_offset))
		return false;
	if (!turn_discount(ctx, datagram, end, datagram->length - end))
		return false;
	datagram->offset += scratch->data_offset;
	datagram->length = scratch->data_length;
	size = scratch->prefix_size - 1L;
	barrier_var(size);
	if (size++ >= TURN_MAX_PREFIX)
		return true;
	if (datagram->offset < size) {
		if (!resize_frame(ctx, config, datagram->offset, size, datagram->length))
			return false;
		datagram->offset = size;
	}
	/* A tail that grows is zeros. */
	end = datagram->offset + datagram->length;
	if (turn_padding(scratch) &&
	    !(resize_tail(ctx, end) && resize_tail(ctx, end + turn_padding(scratch))) &&
	    !resize_by_copy(ctx, datagram->offset, datagram->offset, datagram->length,
			    turn_padding(scratch)))
		return false;
	datagram->offset -= size;
	datagram->length += size + turn_padding(scratch);
	datagram->sum += (__u32)bpf_csum_diff(NULL, 0, (void *)scratch->prefix, size, 0);
	return !bpf_xdp_store_bytes(ctx, datagram->offset, scratch->prefix, size);
}

#endif /* XRELAY_BPF_TURN_RELAY_H */
