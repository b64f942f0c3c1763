// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sodium.h>

#include "clock.h"
#include "fatal.h"
#include "rate_limit.h"

#define BUCKETS 65536

/* A key that meets another here starts afresh, so nobody pays for a stranger. */
struct rate_bucket {
	__u64 hash;
	__u64 full_at_ns;
};

__u64 keyed_hash(const void *key, size_t size)
{
	static __u8 secret[crypto_shorthash_KEYBYTES];
	__u8 hash[crypto_shorthash_BYTES];

	if (!load64(secret))
		crypto_shorthash_keygen(secret);
	crypto_shorthash(hash, key, size, secret);
	return load64(hash);
}

static __u64 cost_ns(const struct rate_limit *limit)
{
	return XRELAY_NSEC_PER_SEC / limit->per_second;
}

bool rate_limit_is_spent(struct rate_limit *limit, __u64 hash)
{
	const struct rate_bucket *bucket;

	limit->buckets = limit->buckets ?: allocated(calloc(BUCKETS, sizeof(*bucket)));
	bucket = &limit->buckets[hash % BUCKETS];
	return bucket->hash == hash &&
	       bucket->full_at_ns > monotonic_ns() + (limit->burst - 1) * cost_ns(limit);
}

bool rate_limit_take(struct rate_limit *limit, __u64 hash)
{
	__u64 now_ns = monotonic_ns();
	struct rate_bucket *bucket;

	if (rate_limit_is_spent(limit, hash))
		return false;
	bucket = &limit->buckets[hash % BUCKETS];
	if (bucket->hash != hash || bucket->full_at_ns < now_ns)
		*bucket = (struct rate_bucket){ hash, now_ns };
	bucket->full_at_ns += cost_ns(limit);
	return true;
}
