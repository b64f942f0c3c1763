/* SPDX-License-Identifier: GPL-2.0 */
/* The pipeline for frames that are not for the route protocol. */
#ifndef XRELAY_BPF_ROOM_ROOMS_H
#define XRELAY_BPF_ROOM_ROOMS_H

#include "parse.h"
#include "room/edgegap.h"
#include "room/promul.h"
#include "transmit.h"

/*
 * Each stage is a function of its own, since the routes leave too little of the
 * stack for all at once. A function returns one word, so outcomes are packed.
 */
#define OUTCOME_ACTION_SHIFT 16

static __always_inline int outcome_pack(struct outcome outcome)
{
	return outcome.action << OUTCOME_ACTION_SHIFT | outcome.reason;
}

static __noinline int rooms_parse(struct xdp_md *ctx, const struct room_config *rooms,
				  struct datagram *datagram)
{
	struct frame frame = { .ctx = ctx,
			       .start = xdp_start(ctx),
			       .end = xdp_end(ctx),
			       .rooms = rooms,
			       .datagram = datagram,
			       .for_rooms = true };

	return outcome_pack(parse(&frame));
}

/* What a handler needs of it. */
static __always_inline struct frame rooms_frame(struct xdp_md *ctx, const struct room_config *rooms,
						const struct datagram *datagram)
{
	return (struct frame){ .ctx = ctx,
			       .end = xdp_end(ctx),
			       .payload = xdp_start(ctx) + (datagram->offset & 0x7f),
			       .rooms = rooms };
}

static __noinline int rooms_edgegap(struct xdp_md *ctx, const struct room_config *rooms,
				    struct datagram *datagram)
{
	const struct frame frame = rooms_frame(ctx, rooms, datagram);

	return outcome_pack(edgegap_handle(&frame, datagram,
					   datagram->path.local_port == rooms->edgegap_host_port));
}

static __noinline int rooms_promul(struct xdp_md *ctx, const struct room_config *rooms,
				   struct datagram *datagram)
{
	const struct frame frame = rooms_frame(ctx, rooms, datagram);

	return outcome_pack(promul_handle(&frame, datagram));
}

/* Global, so that it costs a route's packets no registers, and the verifier goes through it once. */
__noinline int rooms_run(struct xdp_md *ctx)
{
	const struct room_config *rooms = map_only_value(&room_config_map);
	struct datagram *datagram;
	int result;

	if (!rooms || words_are_zero(rooms, sizeof(__u64)))
		return outcome_pack(FOR_HOST);
	datagram = map_only_value(&room_scratch_map);
	result = datagram ? rooms_parse(ctx, rooms, datagram) : outcome_pack(FOR_HOST);
	if (!datagram || result != outcome_pack(CONTINUE))
		return result;
	datagram->now_ns = bpf_ktime_get_coarse_ns();
	if (datagram->path.local_port == rooms->edgegap_player_port ||
	    datagram->path.local_port == rooms->edgegap_host_port)
		result = rooms_edgegap(ctx, rooms, datagram);
	else
		result = rooms_promul(ctx, rooms, datagram);
	if (result >> OUTCOME_ACTION_SHIFT == ACTION_SEND && !transmit_datagram(ctx, datagram))
		return outcome_pack(DROP(RESIZE_FAILED));
	return result;
}

/* What is to be sent is ready to leave. */
static __always_inline struct outcome rooms_handle(struct xdp_md *ctx)
{
	__u64 result = (__u32)rooms_run(ctx);

	/* The verifier must see the bounds that the compiler knows. */
	barrier_var(result);
	return (struct outcome){ result >> OUTCOME_ACTION_SHIFT, result % XRELAY_COUNTER_SLOTS };
}

#endif /* XRELAY_BPF_ROOM_ROOMS_H */
