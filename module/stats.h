/* SPDX-License-Identifier: GPL-2.0 */
/* How often each primitive is used, and with what. */
#ifndef XRELAY_STATS_H
#define XRELAY_STATS_H

#include <linux/percpu.h>

enum xrelay_primitive {
	XRELAY_SHA256,
	XRELAY_XCHACHA,
	XRELAY_HEADER_TAG,
	XRELAY_PING_TOKEN,
	XRELAY_PRIMITIVES
};

enum xrelay_event { XRELAY_CALLS, XRELAY_FAILURES, XRELAY_SIMD_FALLBACKS, XRELAY_EVENTS };

struct xrelay_events {
	u64 counts[XRELAY_PRIMITIVES][XRELAY_EVENTS];
};

DECLARE_PER_CPU(struct xrelay_events, xrelay_events);

#define xrelay_count(primitive, event) this_cpu_inc(xrelay_events.counts[primitive][event])

/* Counts a call that ended with @success, and returns that. */
static __always_inline bool xrelay_count_call(enum xrelay_primitive primitive, bool success)
{
	xrelay_count(primitive, XRELAY_CALLS);
	if (unlikely(!success))
		xrelay_count(primitive, XRELAY_FAILURES);
	return success;
}

u64 xrelay_total(enum xrelay_primitive primitive, enum xrelay_event event);
const char *xrelay_primitive_name(enum xrelay_primitive primitive);
const char *xrelay_implementation(enum xrelay_primitive primitive);

#endif /* XRELAY_STATS_H */
