/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_LIB_CLOCK_H
#define XRELAY_LIB_CLOCK_H

#include <time.h>

#include "xrelay_types.h"

#define NSEC_PER_MSEC 1000000ULL

static inline __u64 timespec_ns(struct timespec time)
{
	return time.tv_sec * XRELAY_NSEC_PER_SEC + time.tv_nsec;
}

static inline __u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(now);
}

/* The clock that the XDP program reads. */
static inline __u64 monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline __u64 wall_clock_ns(void)
{
	return clock_ns(CLOCK_REALTIME);
}

#endif /* XRELAY_LIB_CLOCK_H */
