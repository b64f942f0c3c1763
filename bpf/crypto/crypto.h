/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the relay asks of cryptography, done by the module or
 * in BPF. The choice is fixed at load, and the verifier removes the other side.
 */
#ifndef XRELAY_BPF_CRYPTO_H
#define XRELAY_BPF_CRYPTO_H

#include <linux/errno.h>

#include <bpf/bpf_core_read.h>

#include "crypto/sha256.h"
#include "crypto/xchacha20poly1305.h"
#include "maps.h"
#include "xrelay_kfuncs.h"

const volatile struct xrelay_setup setup SEC(XRELAY_SETUP_SECTION) = {
	.layout_version = XRELAY_LAYOUT_VERSION,
};

/* Too large for the 512 bytes of stack that a call chain shares. */
union crypto_scratch {
	struct sha256_block block;
	struct xchacha_work xchacha;
};

DEFINE_MAP(crypto_map, PERCPU_ARRAY, __u32, union crypto_scratch, 1);

static __always_inline bool crypto_in_module(void)
{
	return bpf_core_type_exists(struct xrelay_kfuncs_v1) &&
	       setup.crypto != XRELAY_CRYPTO_PORTABLE;
}

static __always_inline bool crypto_looks_ahead(void)
{
	return bpf_core_type_exists(struct xrelay_kfuncs_ahead_v1) && crypto_in_module();
}

static __always_inline bool crypto_header_verify(__u8 *key, struct route_session_packet *packet)
{
	union crypto_scratch *scratch;

	if (crypto_in_module())
		return bpf_xrelay_header_verify(key, XRELAY_KEY_SIZE, packet, sizeof(*packet)) == 1;
	scratch = map_only_value(&crypto_map);
	return scratch &&
	       sha256_keyed_matches(&scratch->block, key,
				    route_header_tail(packet->prefix.type, &packet->header),
				    &packet->header + 1, sizeof(packet->tag));
}

/* The same, and may give the tag of the next sequence too. */
static __always_inline enum xrelay_tag_verdict
crypto_header_verify_ahead(__u8 *key, struct route_session_packet *packet, __u64 *next_tag)
{
	if (crypto_looks_ahead())
		return bpf_xrelay_header_verify_ahead(key, XRELAY_KEY_SIZE, packet, sizeof(*packet),
						      next_tag);
	return crypto_header_verify(key, packet);
}

static __always_inline bool crypto_ping_verify(__u8 *key, __u8 *token,
					       struct route_ping_claim *claim)
{
	union crypto_scratch *scratch;

	if (crypto_in_module())
		return bpf_xrelay_ping_verify(key, XRELAY_KEY_SIZE, token, XRELAY_SHA256_SIZE,
					      claim) == 1;
	scratch = map_only_value(&crypto_map);
	return scratch && sha256_keyed_matches(&scratch->block, key, route_ping_tail(claim), token,
					       XRELAY_SHA256_SIZE);
}

/* Decrypt @size bytes in place if the authenticator after them is right. */
static __always_inline bool crypto_open(__u8 *text, __u32 size,
					struct chacha20poly1305_crypto *crypto)
{
	union crypto_scratch *scratch;
	bool authentic;

	if (crypto_in_module())
		return bpf_relay_xchacha20poly1305_decrypt(text, size + XRELAY_AUTHENTICATOR_SIZE,
							   crypto) == 1;
	scratch = map_only_value(&crypto_map);
	if (!scratch)
		return false;
	authentic = xchacha_open(&scratch->xchacha, text, size, crypto);
	words_wipe(scratch, sizeof(*scratch));
	return authentic;
}

/* The same with a key in the module's store: 1, 0, or -ENOKEY. */
static __always_inline int crypto_open_stored(__u8 *text, __u32 size, __u8 *nonce, __u32 key_id)
{
	if (!crypto_in_module())
		return -ENOKEY;
	return bpf_xrelay_stored_key_decrypt(text, size + XRELAY_AUTHENTICATOR_SIZE, nonce,
					     XRELAY_NONCE_SIZE, key_id);
}

#endif /* XRELAY_BPF_CRYPTO_H */
