/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_LIB_CLOCK_H
#define XRELAY_LIB_CLOCK_H

#include <time.h>

#include "xrelay_types.h"

#define NSEC_PER_MSEC 1000000ULL

/* The clock that the XDP program reads. */
static inline __u64 monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * XRELAY_NSEC_PER_SEC + now.tv_nsec;
}

#endif /* XRELAY_LIB_CLOCK_H */
