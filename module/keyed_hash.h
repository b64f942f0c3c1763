/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SHA-256 of a key and a short tail: one block, once for each packet. Every
 * implementation returns the first eight bytes of the hash, which is all that a
 * header tag takes, and stores the whole of it unless @digest is NULL.
 */
#ifndef XRELAY_KEYED_HASH_H
#define XRELAY_KEYED_HASH_H

#include <linux/jump_label.h>
#include <linux/linkage.h>

#include "route_wire.h"
#include "stats.h"

struct keyed_digest {
	u64 words[XRELAY_SHA256_SIZE / sizeof(u64)];
};

/* The words and size of a struct keyed_tail, so that they travel in registers. */
typedef u64 keyed_hash_t(const u8 *key, u64 first, u64 second, u64 third, u32 tail_size,
			 struct keyed_digest *digest);

keyed_hash_t xrelay_keyed_hash_library;

struct tag_pair {
	u64 tag;
	u64 other;
};

DECLARE_STATIC_KEY_FALSE(xrelay_use_sha_ni);

void xrelay_force_fallback(bool force);
bool xrelay_fallback_forced(void);

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

asmlinkage keyed_hash_t xrelay_sha256_ni;
asmlinkage struct tag_pair xrelay_sha256_ni_pair(const u8 *key, u64 first, u64 second, u64 third,
						 u64 other_first, u64 other_second);

static inline bool xrelay_sha_ni_available(void)
{
	return boot_cpu_has(X86_FEATURE_SHA_NI) && boot_cpu_has(X86_FEATURE_XMM4_1);
}

static __always_inline bool xrelay_tag_pair_available(void)
{
	return static_branch_likely(&xrelay_use_sha_ni) && cpu_feature_enabled(X86_FEATURE_AVX);
}

/* False if the task that this softirq interrupted is using the FPU. */
static __always_inline bool xrelay_simd_begin(void)
{
	if (unlikely(!irq_fpu_usable()))
		return false;
	/* Integer instructions only, so neither MXCSR nor x87 needs setting up. */
	kernel_fpu_begin_mask(0);
	return true;
}

#define xrelay_simd_end kernel_fpu_end
#else
#define xrelay_sha_ni_available() false
#define xrelay_tag_pair_available() false
#define xrelay_simd_begin() false
#define xrelay_simd_end() ((void)0)
#define xrelay_sha256_ni xrelay_keyed_hash_library
#define xrelay_sha256_ni_pair(...) ((struct tag_pair){})
#endif

/* May this call use SHA-NI? If so, xrelay_keyed_hash() must follow. */
static __always_inline bool xrelay_keyed_hash_begin(enum xrelay_primitive primitive)
{
	if (!static_branch_likely(&xrelay_use_sha_ni))
		return false;
	if (likely(xrelay_simd_begin()))
		return true;
	xrelay_count(primitive, XRELAY_SIMD_FALLBACKS);
	return false;
}

static __always_inline u64 xrelay_keyed_hash(bool simd, const u8 *key, struct keyed_tail tail,
					     struct keyed_digest *digest)
{
	u64 first;

	if (unlikely(!simd))
		return xrelay_keyed_hash_library(key, tail.words[0], tail.words[1], tail.words[2],
						 tail.size, digest);
	first = xrelay_sha256_ni(key, tail.words[0], tail.words[1], tail.words[2], tail.size,
				 digest);
	xrelay_simd_end();
	return first;
}

/* For the tails of two headers that differ only in their sequence. Follows xrelay_simd_begin(). */
static __always_inline struct tag_pair xrelay_tag_pair(const u8 *key, struct keyed_tail tail,
						       struct keyed_tail other)
{
	struct tag_pair pair = xrelay_sha256_ni_pair(key, tail.words[0], tail.words[1],
						     tail.words[2], other.words[0], other.words[1]);

	xrelay_simd_end();
	return pair;
}

#endif /* XRELAY_KEYED_HASH_H */
