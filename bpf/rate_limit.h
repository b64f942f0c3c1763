/* SPDX-License-Identifier: GPL-2.0 */
#ifndef XRELAY_BPF_RATE_LIMIT_H
#define XRELAY_BPF_RATE_LIMIT_H

#include "compiler.h"

/*
 * A token bucket in one word: the monotonic time at which it is full again, so
 * zero is a full bucket. Cost and depth are in nanoseconds of the rate. The
 * caller serialises.
 */
static __always_inline bool bucket_take(__u64 *full_ns, __u64 now_ns, __u64 cost_ns, __u64 depth_ns)
{
	__u64 full = (*full_ns > now_ns ? *full_ns : now_ns) + cost_ns;

	if (full - now_ns > depth_ns)
		return false;
	*full_ns = full;
	return true;
}

#endif /* XRELAY_BPF_RATE_LIMIT_H */
