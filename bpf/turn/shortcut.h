/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ChannelData in a plain frame, between two ends on plain IPv4, which is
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
	return OUTCOME(SENT, turn_plan_counter(plan, true));
}

/* Given a plan that ends at a client, and a datagram that is bare data. */
static __always_inline struct outcome turn_shortcut_to_client(const struct frame *frame,
							      const struct turn_plan *plan)
{
	struct datagram *datagram = frame->datagram;
	__u64 length = datagram->length;
	__u32 heading = plan->channel | (__u32)bpf_htons(length) << 16;
	struct outcome outcome;
	void *message;

	if (unlikely(!plan->channel))
		return LONG_WAY;
	datagram->offset -= TURN_CHANNEL_HEADER;
	datagram->length += TURN_CHANNEL_HEADER;
	datagram->sum += heading;
	outcome = turn_shortcut_send(frame, plan, length);
	message = xdp_start(frame->ctx) + UDP4_OVERHEAD;
	if (outcome.action == ACTION_SENT && message + TURN_CHANNEL_HEADER <= xdp_end(frame->ctx))
		store32(message, heading);
	return outcome;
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
				       &plan)))
		return LONG_WAY;
	if (likely(!plan.own_address && turn_port_is_open(frame->turn, plan.peer_port)))
		return turn_shortcut_send(frame, &plan, datagram->length);
	if (turn_plan_departure(frame->turn, datagram->now_ns, &plan) || !plan.receiver)
		return LONG_WAY;
	return turn_shortcut_to_client(frame, &plan);
}

static __always_inline struct outcome turn_shortcut_down(const struct frame *frame)
{
	const struct datagram *datagram = frame->datagram;
	struct turn_plan plan;

	plan.sender = NULL;
	words_copy(&plan.peer, &datagram->path.peer, sizeof(plan.peer));
	plan.peer_port = datagram->path.peer_port;
	if (unlikely(!turn_find_receiver(frame->turn, datagram->address, datagram->path.local_port,
					 datagram->now_ns, &plan) ||
		     turn_plan_arrival(frame->turn, datagram->now_ns, &plan)))
		return LONG_WAY;
	return turn_shortcut_to_client(frame, &plan);
}

static __always_inline struct outcome turn_shortcut(const struct frame *plain)
{
	const struct turn_config *turn = map_only_value(&turn_config_map);
	struct datagram datagram;
	struct outcome outcome;
	struct frame frame;

	if (!turn || !turn->port)
		return FOR_HOST;
	frame.turn = turn;
	outcome = parse_shortcut(&frame, plain, SERVICE_TURN, &datagram);
	if (unlikely(outcome.action != ACTION_CONTINUE))
		return outcome;
	return datagram.path.local_port == turn->port ? turn_shortcut_up(&frame) :
							turn_shortcut_down(&frame);
}

#endif /* XRELAY_BPF_TURN_SHORTCUT_H */
