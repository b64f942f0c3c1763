/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes the place of bpf/crypto/crypto.h where the program is timed apart from
 * its hash. It makes a call and reads the key, as the real one does; every
 * digest is zero and tokens are not encrypted.
 */
#ifndef XRELAY_BPF_CRYPTO_H
#define XRELAY_BPF_CRYPTO_H

#include "maps.h"
#include "xrelay_kfuncs.h"

const volatile struct xrelay_setup setup SEC(XRELAY_SETUP_SECTION);

static __always_inline bool crypto_in_module(void)
{
	return false;
}

static __noinline bool stub_matches(const __u8 *key, const void *digest)
{
	return READ_ONCE(*(const xrelay_unaligned64_t *)key) && !load64(digest);
}

static __always_inline bool crypto_header_verify(__u8 *key, struct route_session_packet *packet)
{
	return stub_matches(key, &packet->header + 1);
}

static __always_inline enum xrelay_tag_verdict
crypto_header_verify_ahead(__u8 *key, struct route_session_packet *packet, __u64 *next_tag)
{
	*next_tag = 0;
	return crypto_header_verify(key, packet) ? XRELAY_TAG_AHEAD : XRELAY_TAG_WRONG;
}

static __always_inline bool crypto_ping_verify(__u8 *key, __u8 *token,
					       struct route_ping_claim *claim)
{
	return stub_matches(key, token);
}

static __always_inline bool crypto_open(__u8 *text, __u32 size,
					struct chacha20poly1305_crypto *crypto)
{
	return stub_matches(crypto->key, text + size);
}

#define crypto_open_stored(text, size, nonce, key_id) 0

#endif /* XRELAY_BPF_CRYPTO_H */
