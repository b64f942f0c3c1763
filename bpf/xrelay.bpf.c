// SPDX-License-Identifier: GPL-2.0
/* The XDP program: parse, let the protocol decide, transmit, count. */
#include "capture.h"
#include "host.h"
#include "room/rooms.h"
#include "room/shortcut.h"
#include "route/route.h"
#include "turn/shortcut.h"
#include "turn/turn.h"

char LICENSE[] SEC("license") = "GPL";

static __always_inline int account(const struct frame *frame, struct outcome outcome)
{
	stats_add(frame->stats, outcome.reason, 1);
	if (outcome.action == ACTION_SEND)
		return XDP_TX;
	if (outcome.action == ACTION_PASS)
		return XDP_PASS;
	frame->stats->DROPPED_PACKETS++;
	frame->stats->DROPPED_BYTES += frame->size;
	return XDP_DROP;
}

static __always_inline int finish(const struct frame *frame, struct outcome outcome)
{
	int verdict = account(frame, outcome);

	if (unlikely(capturing))
		capture_end(frame->ctx, verdict, outcome.reason);
	return verdict;
}

/* What these send is ready to leave. */
static __always_inline struct outcome rooms_or_turn(const struct frame *frame)
{
	struct outcome outcome = frame->plain ? rooms_shortcut(frame) : CONTINUE;

	if (outcome.action == ACTION_HOST)
		outcome = turn_shortcut(frame);
	if (likely(outcome.action == ACTION_SENT))
		return OUTCOME(SEND, outcome.reason);
	if (outcome.action != ACTION_CONTINUE && outcome.action != ACTION_SEND)
		return outcome;
	outcome = outcome_unpack((__u32)rooms_run(frame->ctx, outcome_pack(outcome)));
	return outcome.action == ACTION_HOST ? outcome_unpack((__u32)turn_run(frame->ctx)) :
					       outcome;
}

SEC("xdp.frags")
int xrelay(struct xdp_md *ctx)
{
	struct frame frame;
	struct outcome outcome;

	if (unlikely(capturing))
		capture_begin(ctx);
	frame.ctx = ctx;
	frame.service = SERVICE_ROUTES;
	frame.shortcut = false;
	frame.config = map_only_value(&config_map);
	frame.stats = map_only_value(&stats_map);
	if (!frame.config || !frame.stats)
		return XDP_ABORTED;
	frame.start = xdp_start(ctx);
	frame.end = xdp_end(ctx);

	outcome = route_handle(&frame);
	/* The commonest ends get code of their own, in which the counter is a constant. */
	if (outcome.reason == COUNTER_BASIC_PACKET_FILTER_DROPPED_PACKET)
		return finish(&frame, DROP(BASIC_PACKET_FILTER_DROPPED_PACKET));
	if (outcome.reason == COUNTER_CLIENT_TO_SERVER_PACKET_FORWARD_TO_NEXT_HOP)
		return finish(&frame, SEND(CLIENT_TO_SERVER_PACKET_FORWARD_TO_NEXT_HOP));
	if (outcome.reason == COUNTER_SERVER_TO_CLIENT_PACKET_FORWARD_TO_PREVIOUS_HOP)
		return finish(&frame, SEND(SERVER_TO_CLIENT_PACKET_FORWARD_TO_PREVIOUS_HOP));
	if (outcome.action == ACTION_HOST) {
		__u64 irregularity = outcome.reason;

		outcome = rooms_or_turn(&frame);
		if (outcome.action == ACTION_HOST && irregularity)
			stats_add(frame.stats, irregularity, 1);
		if (outcome.action == ACTION_HOST)
			outcome = host_handle(&frame);
	}
	return finish(&frame, outcome);
}
