/* SPDX-License-Identifier: GPL-2.0 */
/* What every handler of the route protocol is given. */
#ifndef XRELAY_BPF_ROUTE_CONTEXT_H
#define XRELAY_BPF_ROUTE_CONTEXT_H

#include "frame.h"

struct route {
	struct frame *frame;
	struct xrelay_snapshot *snapshot;
	const struct snapshot_slot *slot;
	struct departure *out;
	/* The source as the receiver will see it, which NAT may change. */
	__be32 stamp_address;
};

static __always_inline __be32 route_sender_address(const struct route *route)
{
	return route->frame->headers->ip.saddr;
}

static __always_inline __be16 route_sender_port(const struct route *route)
{
	return route->frame->headers->udp.source;
}

static __always_inline bool route_expired(const struct route *route,
					  __u64 expire_timestamp)
{
	return expire_timestamp < route->snapshot->now;
}

/* The first @size bytes of the packet, or NULL if the frame has fewer. */
static __always_inline void *route_packet(const struct route *route, __u32 size)
{
	const struct frame *frame = route->frame;

	return frame->payload + size <= frame->end ? frame->payload : NULL;
}

/* Choose the source for a forwarded packet, whose next hop may be @internal. */
static __always_inline void route_leave_for(struct route *route, bool internal)
{
	const struct xrelay_config *config = route->frame->config;

	route->out->from_address = config_internal_address(config);
	route->stamp_address = route->out->from_address;
	if (config->address_mode == XRELAY_ADDRESS_INTERNAL || internal)
		return;
	route->stamp_address = config->public_address;
	if (config->address_mode == XRELAY_ADDRESS_DUAL)
		route->out->from_address = config->public_address;
}

#endif /* XRELAY_BPF_ROUTE_CONTEXT_H */
