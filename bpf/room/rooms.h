/* SPDX-License-Identifier: GPL-2.0 */
/* The long way of rooms, which any frame can take. */
#ifndef XRELAY_BPF_ROOM_ROOMS_H
#define XRELAY_BPF_ROOM_ROOMS_H

#include "parse.h"
#include "room/edgegap.h"
#include "room/promul.h"
#include "transmit.h"

static __noinline int rooms_parse(struct xdp_md *ctx, const struct room_config *rooms,
				  struct datagram *datagram)
{
	struct frame frame = { .ctx = ctx,
			       .start = xdp_start(ctx),
			       .end = xdp_end(ctx),
			       .rooms = rooms,
			       .datagram = datagram,
			       .service = SERVICE_ROOMS };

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

static __always_inline int rooms_decide(struct xdp_md *ctx, struct datagram *datagram)
{
	const struct room_config *rooms = map_only_value(&room_config_map);
	int result;

	if (!rooms || words_are_zero(rooms, sizeof(__u64)))
		return outcome_pack(FOR_HOST);
	result = rooms_parse(ctx, rooms, datagram);
	if (result != outcome_pack(CONTINUE))
		return result;
	datagram->now_ns = coarse_now();
	if (datagram->path.local_port == rooms->edgegap_player_port ||
	    datagram->path.local_port == rooms->edgegap_host_port)
		return rooms_edgegap(ctx, rooms, datagram);
	return rooms_promul(ctx, rooms, datagram);
}

/*
 * The long way, from its start if @result is CONTINUE, or only its end if it is SEND.
 * Global, so that it costs other packets no registers, and the verifier goes through it once.
 */
__noinline int rooms_run(struct xdp_md *ctx, int result)
{
	struct datagram *datagram = map_only_value(&room_scratch_map);

	if (!datagram)
		return outcome_pack(FOR_HOST);
	if (result == outcome_pack(CONTINUE))
		result = rooms_decide(ctx, datagram);
	if (result >> OUTCOME_ACTION_SHIFT == ACTION_SEND && !transmit_datagram(ctx, datagram))
		return outcome_pack(DROP(RESIZE_FAILED));
	return result;
}

#endif /* XRELAY_BPF_ROOM_ROOMS_H */
