// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Clocks that move only when a step waits. */
#include <sys/syscall.h>
#include <unistd.h>

#include "fuzz.h"

#define UPTIME_SECONDS 100000

__u64 fake_elapsed_ns;
bool fake_clock_is_off;

int fake_clock_gettime(clockid_t clock, struct timespec *now)
{
	if (fake_clock_is_off)
		return syscall(SYS_clock_gettime, clock, now);
	now->tv_sec = (clock == CLOCK_REALTIME ? FUZZ_START_SECONDS : UPTIME_SECONDS) +
		      fake_elapsed_ns / XRELAY_NSEC_PER_SEC;
	now->tv_nsec = fake_elapsed_ns % XRELAY_NSEC_PER_SEC;
	return 0;
}

time_t fake_time(time_t *unused)
{
	return wall_clock_ns() / XRELAY_NSEC_PER_SEC;
}
