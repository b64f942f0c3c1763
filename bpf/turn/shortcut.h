/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ChannelData in a plain frame, between a client and a peer on plain IPv4, which is
 * nearly every packet of a call. Parser and rules are those of the long way, compiled
 * once more so that offsets and family are constants and nothing needs memory. For
 * anything else it says LONG_WAY before it has changed anything.
 */
#ifndef XRELAY_BPF_TURN_SHORTCUT_H
#define XRELAY_BPF_TURN_SHORTCUT_H

#include "parse.h"
#include "transmit.h"
#include "turn/context.h"

/* The datagram already has its new offset, length and sum. */
static __always_inline struct outcome turn_shortcut_send(const struct frame *frame,
							 const struct turn_plan *plan, __u64 length)
{
	struct datagram *datagram = frame->datagram;

	if (unlikely(!turn_address(frame->turn, plan, datagram, datagram->length) ||
		     !transmit_plain(frame, &datagram->path)))
		return LONG_WAY;
	if (unlikely(!turn_plan_charge(frame->turn, plan, length, datagram->now_ns)))
		return DROP(TURN_RATE);
	transmit_count(frame->stats, UDP4_OVERHEAD + datagram->length);
	return OUTCOME(SEND, turn_plan_counter(plan, true));
}

static __always_inline struct outcome turn_shortcut_up(const struct frame *frame)
{
	struct datagram *datagram = frame->datagram;
	const __u8 *message = frame->payload;
	struct turn_flow flow;
	struct turn_plan plan;

	datagram->offset += TURN_CHANNEL_HEADER;
	datagram->length -= TURN_CHANNEL_HEADER;
	if (unlikely((void *)message + TURN_CHANNEL_HEADER > frame->end ||
		     !turn_is_channel(message[0]) || stun_get16(message + 2) != datagram->length))
		return LONG_WAY;
	datagram->sum += checksum_negate(load32(message), 1);
	turn_flow_of(&flow, datagram, TURN_UDP);
	if (unlikely(!turn_find_sender(frame->turn, &flow, load16(message), datagram->now_ns,
				       &plan) ||
		     plan.own_address || turn_plan_departure(frame->turn, datagram->now_ns, &plan)))
		return LONG_WAY;
	return turn_shortcut_send(frame, &plan, datagram->length);
}

static __always_inline struct outcome turn_shortcut_down(const struct frame *frame)
{
	struct datagram *datagram = frame->datagram;
	__u64 length = datagram->length;
	struct outcome outcome;
	struct turn_plan plan;
	void *message;
	__u32 heading;

	plan.sender = NULL;
	words_copy(&plan.peer, &datagram->path.peer, sizeof(plan.peer));
	plan.peer_port = datagram->path.peer_port;
	if (unlikely(!turn_find_receiver(frame->turn, datagram->address, datagram->path.local_port,
					 datagram->now_ns, &plan) ||
		     turn_plan_arrival(frame->turn, datagram->now_ns, &plan) || !plan.channel))
		return LONG_WAY;
	heading = plan.channel | bpf_htons(length) << 16;
	datagram->offset -= TURN_CHANNEL_HEADER;
	datagram->length += TURN_CHANNEL_HEADER;
	datagram->sum += heading;
	outcome = turn_shortcut_send(frame, &plan, length);
	message = xdp_start(frame->ctx) + UDP4_OVERHEAD;
	if (outcome.action == ACTION_SEND && message + TURN_CHANNEL_HEADER <= xdp_end(frame->ctx))
		store32(message, heading);
	return outcome;
}

/* A function of its own, so that it costs routes and rooms no registers. */
static __noinline int turn_shortcut(struct xdp_md *ctx, const struct turn_config *turn,
				    const struct xrelay_config *config, struct xrelay_stats *stats)
{
	struct udp4_headers *headers = xdp_start(ctx) + ETH_HLEN;
	struct datagram datagram;
	struct outcome outcome;
	struct frame frame;

	frame.ctx = ctx;
	frame.config = config;
	frame.stats = stats;
	frame.start = xdp_start(ctx);
	frame.end = xdp_end(ctx);
	frame.service = SERVICE_TURN;
	frame.shortcut = true;
	frame.turn = turn;
	frame.datagram = &datagram;
	if ((void *)(headers + 1) > frame.end)
		return outcome_pack(FOR_HOST);
	outcome = parse_udp4(&frame, headers, bpf_ntohs(headers->ip.tot_len));
	if (unlikely(outcome.action != ACTION_CONTINUE))
		return outcome_pack(outcome);
	datagram.now_ns = coarse_now();
	if (datagram.path.local_port == turn->port)
		return outcome_pack(turn_shortcut_up(&frame));
	return outcome_pack(turn_shortcut_down(&frame));
}

#endif /* XRELAY_BPF_TURN_SHORTCUT_H */
