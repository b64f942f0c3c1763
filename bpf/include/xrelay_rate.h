/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Rate limits. */
#ifndef XRELAY_RATE_H
#define XRELAY_RATE_H

#include "udp_path.h"

#define RATE_BURST_NS (2 * XRELAY_NSEC_PER_SEC)
#define STRANGER_BITS 14

/*
 * A token bucket in one word: the monotonic time at which it is full again, so
 * zero is a full bucket. Cost and depth are in nanoseconds of the rate. The
 * caller serialises.
 */
static XRELAY_INLINE bool bucket_take(__u64 *full_ns, __u64 now_ns, __u64 cost_ns, __u64 depth_ns)
{
	__u64 full = (*full_ns > now_ns ? *full_ns : now_ns) + cost_ns;

	if (full - now_ns > depth_ns)
		return false;
	*full_ns = full;
	return true;
}

/* For senders that have proved nothing: a bucket for all together, and one for each party. */
struct stranger_limits {
	__u64 all_full_ns;
	__u64 full_ns[1 << STRANGER_BITS];
};

static XRELAY_INLINE bool stranger_take(struct stranger_limits *limits, __u64 seed,
					const union xrelay_ip *ip, __u64 now_ns, __u64 cost_ns,
					__u64 all_cost_ns)
{
	__u64 slot = key_mix(seed, xrelay_ip_party(ip)) >> (64 - STRANGER_BITS);

	return bucket_take(&limits->full_ns[slot], now_ns, cost_ns, RATE_BURST_NS) &&
	       bucket_take(&limits->all_full_ns, now_ns, all_cost_ns, RATE_BURST_NS);
}

#endif /* XRELAY_RATE_H */
