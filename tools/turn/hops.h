/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The neighbours that the program sends to, kept as the host's routes and ARP say. */
#ifndef XRELAY_TURN_HOPS_H
#define XRELAY_TURN_HOPS_H

#include "turn.h"

struct route {
	/* 0: only the daemon can send there. */
	__u16 hop;
	/* RTN_UNICAST, RTN_LOCAL and so on; RTN_UNSPEC without a route. */
	__u8 type;
	/* Sending there would add to the neighbours that never answer, which are too many. */
	bool crowded;
};

/* Rises when routes may have changed. */
extern __u64 routes_version;

void hops_start(void);
/* @address is the index of ours. Its hop lasts a while unless it is held. */
struct route route_toward(__u32 address, const union xrelay_ip *target);
void hop_hold(__u16 hop, int change);

/* kernel_routes.c: one question to the kernel each. */
typedef void neighbour_handler_t(__u32 device, const union xrelay_ip *neighbour);

void kernel_routes_start(neighbour_handler_t *neighbour_changed, loop_handler_t *routes_changed);
/* Fills in the device, the neighbour and the route's MTU, if the route is a plain one. */
__u8 kernel_route(const union xrelay_ip *from, const union xrelay_ip *to, struct turn_hop *hop);
/* Fills in the own MAC, the tags and the MTU. False if XDP cannot send as this device would. */
bool kernel_device(struct turn_hop *hop);
/* Fills in the peer's MAC. With @ask, has the kernel find it out, or see that it still holds. */
bool kernel_neighbour(struct turn_hop *hop, bool ask);

#endif /* XRELAY_TURN_HOPS_H */
