// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <linux/rtnetlink.h>

#include "hops.h"

/* The kernel never sees what XDP sends, so it must be asked to keep its neighbours fresh. */
#define CHECKS_A_SECOND 32
/* Peers that do not exist must not fill the host's table of neighbours. */
#define MAX_SILENT 256
/* A host that speaks BGP changes routes all day. */
#define REVIEW_GAP_SECONDS 5

__u64 routes_version = 1;

static __u32 holders[TURN_HOPS];
/* Above the last in use. */
static __u16 end = 1;
static bool routes_in_doubt;
static __u64 reviewed_ns;

static void refresh(struct turn_hop *hop, bool ask)
{
	struct turn_hop fresh = { .device = hop->device, .neighbour = hop->neighbour };

	if (!kernel_device(&fresh) || !kernel_neighbour(&fresh, ask)) {
		hop->mtu = 0;
		return;
	}
	/* The peer's MAC is in one word, so no packet sees half of it. */
	store64(&hop->link, load64(&fresh.link));
	store64((void *)&hop->link + 8, load64((void *)&fresh.link + 8));
	__atomic_store_n(&hop->mtu,
			 hop->route_mtu && hop->route_mtu < fresh.mtu ? hop->route_mtu : fresh.mtu,
			 __ATOMIC_RELEASE);
}

static __u16 find_or_add(struct turn_hop *wanted, bool *crowded)
{
	__u16 spare = end, silent = 0;

	for (__u16 i = 1; i < end; i++) {
		const struct turn_hop *hop = &maps.hops[i];

		silent += hop->device && !hop->mtu;
		if (!hop->device)
			spare = i;
		else if (hop->device == wanted->device && hop->route_mtu == wanted->route_mtu &&
			 xrelay_ip_equal(&hop->neighbour, &wanted->neighbour))
			return i;
	}
	/* One that the kernel knows already, such as the gateway, adds nothing to its table. */
	*crowded = silent >= MAX_SILENT && !kernel_neighbour(wanted, false);
	if (spare == TURN_HOPS || *crowded)
		return 0;
	end += spare == end;
	maps.hops[spare] = *wanted;
	refresh(&maps.hops[spare], true);
	return spare;
}

struct route route_toward(__u32 address, const union xrelay_ip *target)
{
	struct turn_hop wanted = {};
	struct route route = { .type = kernel_route(&config.addresses[address].bound, target,
						    &wanted) };

	if (route.type == RTN_UNICAST && wanted.device)
		route.hop = find_or_add(&wanted, &route.crowded);
	return route;
}

void hop_hold(__u16 hop, int change)
{
	holders[hop % TURN_HOPS] += change;
}

static void neighbour_changed(__u32 device, const union xrelay_ip *neighbour)
{
	for (struct turn_hop *hop = maps.hops + 1; hop < maps.hops + end; hop++)
		if (hop->device == device && xrelay_ip_equal(&hop->neighbour, neighbour))
			refresh(hop, false);
}

static void review_if_due(void)
{
	if (!routes_in_doubt || monotonic_ns() < reviewed_ns + seconds_ns(REVIEW_GAP_SECONDS))
		return;
	routes_in_doubt = false;
	reviewed_ns = monotonic_ns();
	routes_version++;
}

static void routes_changed(void)
{
	routes_in_doubt = true;
}

static void check_some(void)
{
	static __u16 cursor;

	for (int i = 1; i < end && i <= CHECKS_A_SECOND; i++) {
		cursor = cursor % (end - 1) + 1;
		if (!holders[cursor])
			maps.hops[cursor] = (struct turn_hop){};
		else if (maps.hops[cursor].device)
			refresh(&maps.hops[cursor], true);
	}
	while (end > 1 && !maps.hops[end - 1].device)
		end--;
	review_if_due();
}

void hops_start(void)
{
	for (int i = 1; i < TURN_HOPS; i++)
		if (maps.hops[i].device)
			end = i + 1;
	kernel_routes_start(neighbour_changed, routes_changed);
	loop_every(XRELAY_NSEC_PER_SEC, check_some);
}
