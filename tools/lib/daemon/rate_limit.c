// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sodium.h>

#include "clock.h"
#include "fatal.h"
#include "rate_limit.h"

size_t keyed_slot(const void *key, size_t size)
{
	static __u8 secret[crypto_shorthash_KEYBYTES];
	__u8 hash[crypto_shorthash_BYTES];

	if (!load64(secret))
		crypto_shorthash_keygen(secret);
	crypto_shorthash(hash, key, size, secret);
	return load64(hash) % KEYED_SLOTS;
}

static __u64 cost_ns(const struct rate_limit *limit)
{
	return XRELAY_NSEC_PER_SEC / limit->per_second;
}

bool rate_limit_is_spent(struct rate_limit *limit, size_t slot)
{
	if (!limit->full_at_ns)
		limit->full_at_ns = allocated(calloc(KEYED_SLOTS, sizeof(__u64)));
	return limit->full_at_ns[slot] > monotonic_ns() + (limit->burst - 1) * cost_ns(limit);
}

bool rate_limit_take(struct rate_limit *limit, size_t slot)
{
	__u64 now_ns = monotonic_ns();

	if (rate_limit_is_spent(limit, slot))
		return false;
	if (limit->full_at_ns[slot] < now_ns)
		limit->full_at_ns[slot] = now_ns;
	limit->full_at_ns[slot] += cost_ns(limit);
	return true;
}
