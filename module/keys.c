// SPDX-License-Identifier: GPL-2.0
#include <crypto/sha2.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "keys.h"

static DEFINE_XARRAY(keys);

const struct xrelay_key *xrelay_key_find(u32 id)
{
	return xa_load(&keys, id);
}

const struct xrelay_key *xrelay_key_first_from(unsigned long id)
{
	return xa_find(&keys, &id, U32_MAX, XA_PRESENT);
}

unsigned int xrelay_key_count(void)
{
	unsigned int count = 0;
	struct xrelay_key *key;
	unsigned long id;

	xa_for_each(&keys, id, key)
		count++;
	return count;
}

static void key_free(struct rcu_head *head)
{
	kfree_sensitive(container_of(head, struct xrelay_key, rcu));
}

static void key_retire(struct xrelay_key *key)
{
	if (key)
		call_rcu(&key->rcu, key_free);
}

static void key_set_fingerprint(struct xrelay_key *key)
{
	const size_t label_size = sizeof(XRELAY_FINGERPRINT_LABEL) - 1;
	u8 message[sizeof(XRELAY_FINGERPRINT_LABEL) + XRELAY_KEY_SIZE] = XRELAY_FINGERPRINT_LABEL;
	u8 digest[SHA256_DIGEST_SIZE];

	memcpy(message + label_size, key->secret, XRELAY_KEY_SIZE);
	sha256(message, label_size + XRELAY_KEY_SIZE, digest);
	memcpy(key->fingerprint, digest, sizeof(key->fingerprint));
	memzero_explicit(message, sizeof(message));
}

int xrelay_key_store(u32 id, const u8 *secret)
{
	struct xrelay_key *key = kzalloc(sizeof(*key), GFP_KERNEL);
	struct xrelay_key *old;

	if (!key)
		return -ENOMEM;
	key->id = id;
	memcpy(key->secret, secret, sizeof(key->secret));
	key_set_fingerprint(key);
	old = xa_store(&keys, id, key, GFP_KERNEL);
	if (xa_is_err(old)) {
		kfree_sensitive(key);
		return xa_err(old);
	}
	key_retire(old);
	return 0;
}

void xrelay_key_delete(u32 id)
{
	key_retire(xa_erase(&keys, id));
}

void xrelay_keys_destroy(void)
{
	struct xrelay_key *key;
	unsigned long id;

	xa_for_each(&keys, id, key)
		xrelay_key_delete(id);
	/* key_free() must have run before its code goes. */
	rcu_barrier();
}
