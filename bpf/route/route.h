/* SPDX-License-Identifier: GPL-2.0 */
/* The route protocol: filter, hand to the type's handler, stamp what it sends. */
#ifndef XRELAY_BPF_ROUTE_H
#define XRELAY_BPF_ROUTE_H

#include "route/forward.h"
#include "route/ping.h"
#include "route/request.h"

/* Was the stamp made for @address with one of the three magics? */
static __noinline bool route_stamped_for(const struct udp4_headers *headers,
					 const struct snapshot_slot *slot,
					 __be32 address, __u16 length)
{
	const struct route_stamp stamp = route_stamp_read(headers + 1);
	__be32 from = headers->ip.saddr;

	if (stamp.head >> 8 != route_pittle_first(from, address, length))
		return false;
#pragma nounroll
	for (int i = 0; i < MAGIC_COUNT; i++) {
		struct route_stamp right = route_stamp_make(
			0, slot->stamp_seeds[i], from, address, length);

		if (right.low == stamp.low && right.high == stamp.high)
			return true;
	}
	return false;
}

static __always_inline bool route_advanced_filter(const struct route *route)
{
	const struct frame *frame = route->frame;
	__be32 public = frame->config->public_address;
	__be32 internal = config_internal_address(frame->config);

	return route_stamped_for(frame->headers, route->slot, public,
				 frame->length) ||
	       (internal != public && route_stamped_for(frame->headers, route->slot,
							internal, frame->length));
}

/* Types that neither a ping token nor a session vouches for yet. */
static __always_inline struct outcome route_from_whitelisted(struct route *route,
							     __u8 type)
{
	struct whitelist_entry *sender = whitelist_find_sender(route);

	if (!sender)
		return DROP(NOT_IN_WHITELIST);
	if (type == ROUTE_REQUEST || type == ROUTE_CONTINUE_REQUEST)
		return request_handle(route, type, sender);
	if (type == ROUTE_RELAY_PONG)
		return pong_from_relay(route, sender);
	return DROP(ROUTE_STRAY_PONG);
}

static __always_inline struct outcome route_dispatch(struct route *route,
						     __u8 type)
{
	switch (type) {
	case ROUTE_CLIENT_TO_SERVER:
		return forward_handle(route, DATA_RULE(CLIENT_TO_SERVER, TO_NEXT, NEXT));
	case ROUTE_SERVER_TO_CLIENT:
		return forward_handle(route, DATA_RULE(SERVER_TO_CLIENT, TO_PREV, PREVIOUS));
	case ROUTE_SESSION_PING:
		return forward_handle(route, CONTROL_RULE(SESSION_PING, TO_NEXT, NEXT, 8));
	case ROUTE_SESSION_PONG:
		return forward_handle(route, CONTROL_RULE(SESSION_PONG, TO_PREV, PREVIOUS, 8));
	case ROUTE_RESPONSE:
		return forward_handle(route, CONTROL_RULE(ROUTE_RESPONSE, TO_PREV, PREVIOUS, 0));
	case ROUTE_CONTINUE_RESPONSE:
		return forward_handle(route, CONTROL_RULE(CONTINUE_RESPONSE, TO_PREV, PREVIOUS, 0));
	case ROUTE_CLIENT_PING:
		return ping_from_client(route);
	case ROUTE_SERVER_PING:
		return ping_from_server(route);
	case ROUTE_RELAY_PING:
		return ping_from_relay(route);
	default:
		return route_from_whitelisted(route, type);
	}
}

static __always_inline __u64 route_prefix_sum(const void *packet)
{
	return (__u64)load32(packet) + load32(packet + 4) + load32(packet + 8) +
	       load32(packet + 12) + load16(packet + 16);
}

static __always_inline void route_restamp(const struct route *route)
{
	struct departure *out = route->out;
	__u8 *packet = route->frame->payload;
	__u64 old_sum = route_prefix_sum(packet);
	struct route_stamp stamp = route_stamp_make(
		packet[0], route->slot->stamp_seeds[MAGIC_CURRENT],
		route->stamp_address, out->to_address, out->length);

	route_stamp_write(packet, stamp);
	out->payload_delta = checksum_negate(old_sum, 5) + stamp.head +
			     (__u32)stamp.low + (stamp.low >> 32) +
			     (__u32)stamp.high + (stamp.high >> 32);
}

/* The checks that need no state, so that junk costs as little as it can. */
static __always_inline struct outcome route_screen(const struct frame *frame)
{
	if (unlikely(frame->length < sizeof(struct route_prefix)))
		return DROP(PACKET_TOO_SMALL);
	if (unlikely(frame->length > ROUTE_MAX_PACKET))
		return DROP(PACKET_TOO_LARGE);
	if (unlikely(frame->payload + sizeof(struct route_prefix) > frame->end ||
		     frame->payload + frame->length > frame->end))
		return DROP(MULTI_BUFFER);
	if (!route_stamp_plausible(frame->payload, &frame->config->accept_sdk_pittle))
		return DROP(BASIC_PACKET_FILTER_DROPPED_PACKET);
	return CONTINUE;
}

static __always_inline struct outcome route_handle(struct frame *frame,
						   struct departure *out)
{
	struct route route = { .frame = frame, .out = out };
	struct outcome outcome = route_screen(frame);
	const struct xrelay_state_value *source;
	bool advanced;
	__u8 type;

	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	route.snapshot = map_only_value(&snapshot_map);
	source = map_only_value(&state_map);
	if (!route.snapshot || !source)
		return DROP(ROUTE_NOT_READY);

	type = *(__u8 *)frame->payload;
	advanced = frame->config->flags & XRELAY_ADVANCED_FILTER;
	route.slot = snapshot_current(route.snapshot, &source->state,
				      advanced || type >= ROUTE_CLIENT_PING);
	/* Without a time nothing expires, and the ping key is all zeros. */
	if (unlikely(!route.slot->state.timestamp))
		return DROP(ROUTE_NOT_READY);
	if (advanced && !route_advanced_filter(&route))
		return DROP(ADVANCED_PACKET_FILTER_DROPPED_PACKET);

	outcome = route_dispatch(&route, type);
	if (likely(outcome.action == ACTION_SEND))
		route_restamp(&route);
	return outcome;
}

#endif /* XRELAY_BPF_ROUTE_H */
