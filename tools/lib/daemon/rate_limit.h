/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Rate limits by any key, in fixed memory. Keys that share a slot share its budget. */
#ifndef XRELAY_LIB_DAEMON_RATE_LIMIT_H
#define XRELAY_LIB_DAEMON_RATE_LIMIT_H

#include "xrelay_types.h"

#define KEYED_SLOTS 65536

struct rate_limit {
	__u32 per_second;
	__u32 burst;
	__u64 *full_at_ns;
};

/* Below KEYED_SLOTS, and beyond anyone's power to aim. */
size_t keyed_slot(const void *key, size_t size);

bool rate_limit_is_spent(struct rate_limit *limit, size_t slot);
/* Takes one from the slot's budget, unless it is spent. */
bool rate_limit_take(struct rate_limit *limit, size_t slot);

#endif /* XRELAY_LIB_DAEMON_RATE_LIMIT_H */
