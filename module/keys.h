/* SPDX-License-Identifier: GPL-2.0 */
/* The key store. A key goes in and is used, but never comes out. */
#ifndef XRELAY_KEYS_H
#define XRELAY_KEYS_H

#include <linux/rcupdate.h>

#include "xrelay_netlink.h"

/* Never changed once stored: a replacement is a new one. */
struct xrelay_key {
	u32 id;
	u8 secret[XRELAY_KEY_SIZE];
	u8 fingerprint[XRELAY_FINGERPRINT_SIZE];
	struct rcu_head rcu;
};

/* Under RCU, or serialised with the writers. */
const struct xrelay_key *xrelay_key_find(u32 id);
const struct xrelay_key *xrelay_key_first_from(unsigned long id);

/* The caller serialises these. */
unsigned int xrelay_key_count(void);
int xrelay_key_store(u32 id, const u8 *secret);
void xrelay_key_delete(u32 id);
void xrelay_keys_destroy(void);

#endif /* XRELAY_KEYS_H */
