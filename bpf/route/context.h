/* SPDX-License-Identifier: GPL-2.0 */
/* What every handler of the route protocol is given. */
#ifndef XRELAY_BPF_ROUTE_CONTEXT_H
#define XRELAY_BPF_ROUTE_CONTEXT_H

#include "frame.h"
#include "snapshot.h"

struct route {
	struct frame *frame;
	struct xrelay_snapshot *snapshot;
	struct departure *out;
	struct route_stamp_hop stamp;
};

static __always_inline __be32 route_sender_address(const struct route *route)
{
	return route->frame->headers->ip.saddr;
}

static __always_inline __be16 route_sender_port(const struct route *route)
{
	return route->frame->headers->udp.source;
}

static __always_inline bool route_expired(const struct route *route, __u64 expire_timestamp)
{
	return expire_timestamp < route->snapshot->now;
}

/* The first @size bytes of the packet, or NULL if the frame has fewer. */
static __always_inline void *route_packet(const struct route *route, __u32 size)
{
	const struct frame *frame = route->frame;

	return frame->payload + size <= frame->end ? frame->payload : NULL;
}

/* The address that a forwarded packet leaves from. Its next hop may be @internal. */
static __always_inline __be32 route_source(const struct xrelay_config *config, bool internal)
{
	if (unlikely(config->address_mode == XRELAY_ADDRESS_DUAL) && !internal)
		return config->public_address;
	return config_internal_address(config);
}

static __always_inline void route_address(const struct route *route, __be32 address, __be16 port,
					  bool internal)
{
	route->out->from_address = route_source(route->frame->config, internal);
	route->out->to_address = address;
	route->out->to_port = port;
}

/* The source as the next hop will see it, after any NAT. */
static __always_inline __be32 route_apparent_source(const struct xrelay_config *config,
						    bool internal)
{
	if (config->address_mode != XRELAY_ADDRESS_INTERNAL && !internal)
		return config->public_address;
	return config_internal_address(config);
}

static __always_inline struct route_stamp_hop route_hop(const struct route *route, __be32 from,
							__be32 to)
{
	return route_stamp_hop(snapshot_slot(route->snapshot)->stamp_seeds[MAGIC_CURRENT], from,
			       to);
}

#endif /* XRELAY_BPF_ROUTE_CONTEXT_H */
