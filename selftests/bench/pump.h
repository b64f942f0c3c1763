/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_BENCH_PUMP_H
#define XRELAY_BENCH_PUMP_H

#include "xrelay_types.h"

#define PUMP_DELAYS (1 << 20)
#define PUMP_MAX_FRAME 1514

/* The end of a frame. It sums to zero, so it leaves the UDP checksum as it is. */
struct pump_stamp {
	__u64 ns;
	__u64 inverse;
};

static __always_inline struct pump_stamp pump_stamp(__u64 now)
{
	return (struct pump_stamp){ now, ~now };
}

#endif /* XRELAY_BENCH_PUMP_H */
