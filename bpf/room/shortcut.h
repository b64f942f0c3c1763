/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Game data in a plain frame from a settled member, which is nearly every packet
 * of a room. Parser and handlers are those of rooms.h, compiled once more with
 * frame->shortcut set: then offsets and family are constants, the datagram needs
 * no memory, and no function of ours is called. A handler that meets anything
 * else says LONG_WAY before it has changed anything.
 */
#ifndef XRELAY_BPF_ROOM_SHORTCUT_H
#define XRELAY_BPF_ROOM_SHORTCUT_H

#include "parse.h"
#include "room/edgegap.h"
#include "room/promul.h"
#include "transmit.h"

enum shortcut_port { SHORTCUT_EDGEGAP_HOST, SHORTCUT_EDGEGAP_PLAYER, SHORTCUT_OTHER };

/* For a target that needs other headers: leaves the datagram where transmit_datagram() looks. */
static __always_inline bool shortcut_hand_over(const struct frame *frame)
{
	struct datagram *scratch = map_only_value(&room_scratch_map);
	const struct datagram *datagram = frame->datagram;

	if (!scratch)
		return false;
	scratch->offset = datagram->offset;
	scratch->length = datagram->length;
	scratch->sum = datagram->sum;
	scratch->summed = datagram->summed;
	scratch->ip_id = datagram->ip_id;
	return room_address(scratch, frame->target);
}

static __always_inline struct outcome shortcut_send(const struct frame *frame, __u64 reason)
{
	if (unlikely(!transmit_plain(frame, &frame->target->seat->path)))
		return shortcut_hand_over(frame) ? OUTCOME(SEND, reason) : DROP(ROOM_NO_TARGET);
	if (!room_still_seated(frame->target))
		return DROP(ROOM_NO_TARGET);
	transmit_count(frame->stats, UDP4_OVERHEAD + frame->datagram->length);
	return OUTCOME(SENT, reason);
}

/* @port is a constant. */
static __always_inline struct outcome shortcut_for(const struct frame *plain,
						   const struct room_config *rooms,
						   enum shortcut_port port)
{
	struct room_target target;
	struct datagram datagram;
	struct outcome outcome;
	struct frame frame;

	frame.rooms = rooms;
	frame.target = &target;
	outcome = parse_shortcut(&frame, plain, SERVICE_ROOMS, &datagram);
	if (unlikely(outcome.action != ACTION_CONTINUE))
		return outcome;
	if (port == SHORTCUT_OTHER)
		outcome = promul_handle(&frame, &datagram);
	else
		outcome = edgegap_handle(&frame, &datagram, port == SHORTCUT_EDGEGAP_HOST);
	return likely(outcome.action == ACTION_SEND) ? shortcut_send(&frame, outcome.reason) :
						       outcome;
}

/* CONTINUE and SEND are for rooms_run() to finish. */
static __always_inline struct outcome rooms_shortcut(const struct frame *frame)
{
	const struct room_config *rooms = map_only_value(&room_config_map);
	const struct udp4_headers *headers = frame->start + ETH_HLEN;

	if (!rooms)
		return FOR_HOST;
	if (headers->udp.dest == rooms->edgegap_host_port)
		return shortcut_for(frame, rooms, SHORTCUT_EDGEGAP_HOST);
	if (headers->udp.dest == rooms->edgegap_player_port)
		return shortcut_for(frame, rooms, SHORTCUT_EDGEGAP_PLAYER);
	return shortcut_for(frame, rooms, SHORTCUT_OTHER);
}

#endif /* XRELAY_BPF_ROOM_SHORTCUT_H */
