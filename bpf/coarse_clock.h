/* SPDX-License-Identifier: GPL-2.0 */
/* Monotonic time for rooms and TURN, which need no snapshot. */
#ifndef XRELAY_BPF_COARSE_CLOCK_H
#define XRELAY_BPF_COARSE_CLOCK_H

#include "compiler.h"

/* The seal is the time XOR its jiffy, so that halves from two CPUs do not pass for a whole. */
static struct {
	__u64 now_ns;
	__u64 seal;
} coarse_clock;

/* The coarse clock moves once a jiffy, so it is read only as often. */
static __always_inline __u64 coarse_now(void)
{
	__u64 tick = bpf_jiffies64(), now_ns = READ_ONCE(coarse_clock.now_ns);

	if (unlikely((READ_ONCE(coarse_clock.seal) ^ now_ns) != tick)) {
		now_ns = bpf_ktime_get_coarse_ns();
		WRITE_ONCE(coarse_clock.now_ns, now_ns);
		WRITE_ONCE(coarse_clock.seal, now_ns ^ tick);
	}
	return now_ns;
}

#endif /* XRELAY_BPF_COARSE_CLOCK_H */
