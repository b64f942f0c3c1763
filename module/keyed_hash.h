/* SPDX-License-Identifier: GPL-2.0 */
/* SHA-256 of a key and a short tail: one block, once for each packet. */
#ifndef XRELAY_KEYED_HASH_H
#define XRELAY_KEYED_HASH_H

#include <linux/jump_label.h>
#include <linux/linkage.h>

#include "route_wire.h"

struct keyed_digest {
	u64 words[XRELAY_SHA256_SIZE / sizeof(u64)];
};

DECLARE_STATIC_KEY_FALSE(xrelay_use_sha_ni);

void xrelay_keyed_hash_library(const u8 *key, u64 first, u64 second, u64 third,
			       u32 tail_size, struct keyed_digest *digest);

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

static inline bool xrelay_sha_ni_available(void)
{
	return boot_cpu_has(X86_FEATURE_SHA_NI) && boot_cpu_has(X86_FEATURE_XMM4_1);
}

asmlinkage void xrelay_sha256_ni(const u8 *key, u64 first, u64 second, u64 third,
				 u32 tail_size, struct keyed_digest *digest);

/* False if the task that this softirq interrupted is using the FPU. */
static __always_inline bool xrelay_keyed_hash_sha_ni(const u8 *key,
						     struct keyed_tail tail,
						     struct keyed_digest *digest)
{
	if (unlikely(!irq_fpu_usable()))
		return false;
	/* Integer instructions only, so neither MXCSR nor x87 needs setting up. */
	kernel_fpu_begin_mask(0);
	xrelay_sha256_ni(key, tail.words[0], tail.words[1], tail.words[2],
			 tail.size, digest);
	kernel_fpu_end();
	return true;
}
#else
static inline bool xrelay_sha_ni_available(void)
{
	return false;
}

static inline bool xrelay_keyed_hash_sha_ni(const u8 *key, struct keyed_tail tail,
					    struct keyed_digest *digest)
{
	return false;
}
#endif

static __always_inline void xrelay_keyed_hash(const u8 *key,
					      struct keyed_tail tail,
					      struct keyed_digest *digest)
{
	if (static_branch_likely(&xrelay_use_sha_ni) &&
	    xrelay_keyed_hash_sha_ni(key, tail, digest))
		return;
	xrelay_keyed_hash_library(key, tail.words[0], tail.words[1],
				  tail.words[2], tail.size, digest);
}

#endif /* XRELAY_KEYED_HASH_H */
