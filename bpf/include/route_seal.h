/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sealing and opening tokens and messages in user space. */
#ifndef XRELAY_ROUTE_SEAL_H
#define XRELAY_ROUTE_SEAL_H

#include <sodium.h>

#include "route_wire.h"

/* Writes ROUTE_SEALED_SIZE(@size) bytes, of which the caller has written the nonce. */
static inline void route_seal_after_nonce(__u8 *sealed, const void *plain, size_t size,
					  const __u8 *key)
{
	crypto_aead_xchacha20poly1305_ietf_encrypt(sealed + XRELAY_NONCE_SIZE, NULL, plain, size,
						   NULL, 0, NULL, sealed, key);
}

static inline void route_seal(__u8 *sealed, const void *plain, size_t size, const __u8 *key)
{
	randombytes_buf(sealed, XRELAY_NONCE_SIZE);
	route_seal_after_nonce(sealed, plain, size, key);
}

/* Reads ROUTE_SEALED_SIZE(@size) bytes. */
static inline bool route_open(void *plain, size_t size, const __u8 *sealed, const __u8 *key)
{
	return !crypto_aead_xchacha20poly1305_ietf_decrypt(plain, NULL, NULL,
							   sealed + XRELAY_NONCE_SIZE,
							   size + XRELAY_AUTHENTICATOR_SIZE, NULL,
							   0, sealed, key);
}

#endif /* XRELAY_ROUTE_SEAL_H */
