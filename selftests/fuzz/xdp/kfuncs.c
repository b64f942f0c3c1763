// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Plays the module, with libsodium. */
#include <errno.h>

#include "route_hash.h"
#include "xrelay_kfuncs.h"

int bpf_relay_xchacha20poly1305_decrypt(void *data, int size,
					struct chacha20poly1305_crypto *crypto)
{
	size_t length = size - XRELAY_AUTHENTICATOR_SIZE;

	return !crypto_aead_xchacha20poly1305_ietf_decrypt_detached(data, NULL, data, length,
								    data + length, NULL, 0,
								    crypto->nonce, crypto->key);
}

int bpf_xrelay_stored_key_decrypt(void *data, int size, void *nonce, int nonce_size, __u32 key_id)
{
	return -ENOKEY;
}

int bpf_xrelay_header_verify(void *key, int key_size, void *packet, int size)
{
	const struct route_session_packet *fields = packet;

	return fields->tag == route_header_tag(key, fields->prefix.type, &fields->header);
}

int bpf_xrelay_header_verify_ahead(void *key, int key_size, void *packet, int size, __u64 *next_tag)
{
	struct route_session_packet next = *(const struct route_session_packet *)packet;

	if (!bpf_xrelay_header_verify(key, key_size, packet, size))
		return 0;
	next.header.sequence++;
	*next_tag = route_header_tag(key, next.prefix.type, &next.header);
	return XRELAY_TAG_AHEAD;
}

int bpf_xrelay_ping_verify(void *key, int key_size, void *token, int size,
			   struct route_ping_claim *claim)
{
	__u8 expected[XRELAY_SHA256_SIZE];

	route_ping_token(expected, key, claim);
	return !sodium_memcmp(expected, token, size);
}
