/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Rate limits by any key, in fixed memory. */
#ifndef XRELAY_LIB_DAEMON_RATE_LIMIT_H
#define XRELAY_LIB_DAEMON_RATE_LIMIT_H

#include "xrelay_types.h"

struct rate_limit {
	__u32 per_second;
	__u32 burst;
	struct rate_bucket *buckets;
};

/* Beyond anyone's power to aim. */
__u64 keyed_hash(const void *key, size_t size);

/* Both take what keyed_hash() gave. */
bool rate_limit_is_spent(struct rate_limit *limit, __u64 hash);
/* Takes one from the budget, unless that is spent. */
bool rate_limit_take(struct rate_limit *limit, __u64 hash);

#endif /* XRELAY_LIB_DAEMON_RATE_LIMIT_H */
