/* SPDX-License-Identifier: GPL-2.0 */
/* The route protocol: filter, hand to the type's handler, stamp what it sends. */
#ifndef XRELAY_BPF_ROUTE_H
#define XRELAY_BPF_ROUTE_H

#include "housekeeping.h"
#include "parse.h"
#include "route/forward.h"
#include "route/ping.h"
#include "route/request.h"
#include "transmit.h"

/* Was the stamp made for @address with one of the three magics? */
static __noinline bool route_stamped_for(const struct udp4_headers *headers,
					 const struct snapshot_slot *slot, __be32 address,
					 __u16 length)
{
	const __u8 *packet = (const __u8 *)(headers + 1);

	/* Unrolled, the first try does not pay for what the loop would set up. */
#pragma unroll
	for (int i = 0; i < MAGIC_COUNT; i++) {
		struct route_stamp_hop hop;

		barrier_var(address);
		barrier_var(length);
		hop = route_stamp_hop(slot->stamp_seeds[i], READ_ONCE(headers->ip.saddr), address);
		/* The pittle needs no magic, and rules out most wrong addresses. */
		if (packet[1] != route_pittle_first(hop.address_sum, length))
			return false;
		if (route_stamp_matches(packet, route_stamp_make(hop, length)))
			return true;
	}
	return false;
}

static __always_inline bool route_advanced_filter(const struct route *route)
{
	const struct frame *frame = route->frame;
	const struct snapshot_slot *slot = SNAPSHOT_SLOT_FOR(route->snapshot, magics);
	__be32 public = frame->config->public_address;
	__be32 internal = config_internal_address(frame->config);

	return route_stamped_for(frame->headers, slot, public, frame->length) ||
	       (internal != public &&
		route_stamped_for(frame->headers, slot, internal, frame->length));
}

/* Types that neither a ping token nor a session vouches for yet. */
static __always_inline struct outcome route_from_whitelisted(struct route *route, __u8 type)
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

static __always_inline struct outcome route_dispatch(struct route *route, __u8 type)
{
	switch (type) {
	case ROUTE_CLIENT_TO_SERVER:
	case ROUTE_SERVER_TO_CLIENT:
	case ROUTE_RESPONSE:
	case ROUTE_SESSION_PING:
	case ROUTE_SESSION_PONG:
	case ROUTE_CONTINUE_RESPONSE:
		return forward_any(route, type);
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
	__u64 sum = (__u64)load16(packet) + load32(packet + 2) + load32(packet + 6) +
		    load32(packet + 10) + load32(packet + 14);

	XRELAY_SETTLE(sum);
	return sum;
}

/* Stamps what a handler wants sent, and gives it its headers. */
static __always_inline struct outcome route_send(const struct route *route, struct outcome outcome)
{
	struct departure *out = route->out;
	__u8 *packet = route->frame->payload;
	struct route_stamp stamp;
	__u64 sum;

	if (unlikely(outcome.action != ACTION_SEND))
		return outcome;
	/* The headers come first, which frees the registers that held them for the stamp. */
	sum = transmit_headers(route->frame, out);
	if (sum)
		sum += checksum_negate(route_prefix_sum(packet), 5);
	stamp = route_stamp_make(route->stamp, out->length);
	route_stamp_write(packet, stamp);
	/* Reading the words back is shorter than widening them. */
	barrier();
	route->frame->headers->udp.check = sum ? checksum_for_udp(sum + route_prefix_sum(packet)) :
						 0;
	return transmit(route->frame, out) ? outcome : DROP(RESIZE_FAILED);
}

/*
 * Game data in a plain frame, in a direction that has a flow, which is nearly
 * every packet. The handler is compiled once more, with constant type and offsets.
 */
static __always_inline struct outcome route_shortcut(const struct route *any, __u8 type)
{
	const struct frame *plain = any->frame;
	struct departure out = {};
	struct frame frame;
	struct route route = { .frame = &frame, .snapshot = any->snapshot, .out = &out };

	frame_for_shortcut(&frame, plain, SERVICE_ROUTES);
	frame.headers = plain->headers;
	frame.payload = plain->payload;
	frame.length = plain->length;
	return route_send(&route, forward_shortcut(&route, type));
}

/* The checks that need no state, so that junk costs as little as it can. */
static __always_inline struct outcome route_screen(const struct frame *frame)
{
	const __u64 smallest = sizeof(struct route_prefix);

	if (unlikely(frame->length - smallest > ROUTE_MAX_PACKET - smallest))
		return frame->length < smallest ? DROP(PACKET_TOO_SMALL) : DROP(PACKET_TOO_LARGE);
	if (unlikely(frame->payload + sizeof(struct route_prefix) > frame->end))
		return DROP(MULTI_BUFFER);
	if (!route_stamp_plausible(frame->payload, &frame->config->accept_sdk_pittle))
		return DROP(BASIC_PACKET_FILTER_DROPPED_PACKET);
	return CONTINUE;
}

/* What every packet for our port must pass, given how parsing it ended. */
static __always_inline struct outcome route_admit(struct route *route, struct outcome parsed)
{
	const struct frame *frame = route->frame;
	struct outcome outcome = likely(parsed.action == ACTION_CONTINUE) ? route_screen(frame) :
									    parsed;
	const struct xrelay_state_value *source;

	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	route->snapshot = map_only_value(&snapshot_map);
	source = map_only_value(&state_map);
	if (!route->snapshot || !source)
		return DROP(ROUTE_NOT_READY);

	if (unlikely(snapshot_stale(route->snapshot, frame->config, &source->state)))
		housekeeping();
	/* Without a time nothing expires, and the ping key is all zeros. */
	if (unlikely(!route->snapshot->now))
		return DROP(ROUTE_NOT_READY);
	if (unlikely(frame->config->flags & XRELAY_ADVANCED_FILTER) &&
	    !route_advanced_filter(route))
		return DROP(ADVANCED_PACKET_FILTER_DROPPED_PACKET);
	return CONTINUE;
}

/* As far as a plain frame gets without the code that all frames share. */
static __always_inline struct outcome route_plain(struct route *route)
{
	struct outcome outcome = route_admit(route, parse_plain(route->frame));

	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	switch (*(__u8 *)route->frame->payload) {
	case ROUTE_CLIENT_TO_SERVER:
		return route_shortcut(route, ROUTE_CLIENT_TO_SERVER);
	case ROUTE_SERVER_TO_CLIENT:
		return route_shortcut(route, ROUTE_SERVER_TO_CLIENT);
	default:
		return CONTINUE;
	}
}

/* Parses the frame too. What it sends is ready to leave. */
static __always_inline struct outcome route_handle(struct frame *frame)
{
	struct departure out = {};
	struct route route = { .frame = frame, .out = &out };
	struct outcome outcome = likely(parse_is_plain(frame)) ?
					 route_plain(&route) :
					 route_admit(&route, parse_any(frame));

	if (likely(outcome.action != ACTION_CONTINUE))
		return outcome;
	return route_send(&route, route_dispatch(&route, *(__u8 *)frame->payload));
}

#endif /* XRELAY_BPF_ROUTE_H */
