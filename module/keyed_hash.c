// SPDX-License-Identifier: GPL-2.0
#include <crypto/sha2.h>
#include <linux/mutex.h>
#include <linux/string.h>

#include "keyed_hash.h"

DEFINE_STATIC_KEY_FALSE(xrelay_use_sha_ni);

static DEFINE_MUTEX(choice_lock);
static bool fallback_forced;

void xrelay_force_fallback(bool force)
{
	mutex_lock(&choice_lock);
	WRITE_ONCE(fallback_forced, force);
	if (!force && xrelay_sha_ni_available())
		static_branch_enable(&xrelay_use_sha_ni);
	else
		static_branch_disable(&xrelay_use_sha_ni);
	mutex_unlock(&choice_lock);
}

bool xrelay_fallback_forced(void)
{
	return READ_ONCE(fallback_forced);
}

u64 xrelay_keyed_hash_library(const u8 *key, u64 first, u64 second, u64 third, u32 tail_size,
			      struct keyed_digest *digest)
{
	struct {
		u8 key[XRELAY_KEY_SIZE];
		u64 tail[3];
	} message = { .tail = { first, second, third } };
	struct keyed_digest whole;

	memcpy(message.key, key, sizeof(message.key));
	sha256((const u8 *)&message, sizeof(message.key) + tail_size, (u8 *)&whole);
	first = whole.words[0];
	if (digest)
		*digest = whole;
	memzero_explicit(&whole, sizeof(whole));
	memzero_explicit(&message, sizeof(message));
	return first;
}
