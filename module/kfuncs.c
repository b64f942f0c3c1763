// SPDX-License-Identifier: GPL-2.0
/*
 * The functions that XDP programs call. The verifier proves that each buffer
 * has the size given with it; whether that is the size needed is checked here.
 * Older verifiers let NULL through in place of any buffer, and that counts as a
 * wrong size. The functions run in softirq, and neither sleep nor allocate.
 */
#include <crypto/algapi.h>
#include <crypto/chacha20poly1305.h>
#include <crypto/sha2.h>
#include <linux/bpf.h>
#include <linux/module.h>

#include "compat.h"
#include "keyed_hash.h"
#include "keys.h"
#include "stats.h"
#include "xrelay.h"
#include "xrelay_kfuncs.h"

/* Bounds the time that one call spends in softirq. */
#define MAX_DATA_SIZE 65536

static bool open_sealed(void *data, int size, const u8 *nonce, const u8 *key)
{
	return data && size >= CHACHA20POLY1305_AUTHTAG_SIZE && size <= MAX_DATA_SIZE &&
	       xchacha20poly1305_decrypt(data, data, size, NULL, 0, nonce, key);
}

static __always_inline bool has_size(const void *buffer, int size, int needed)
{
	return likely(buffer && size == needed);
}

__bpf_kfunc_start_defs();

/**
 * bpf_relay_sha256() - SHA-256 of a buffer
 * @data: the message
 * @data__sz: its size, at most 64 KiB
 * @output: receives the digest
 * @output__sz: its size, at least 32
 *
 * Return: 0, or -EINVAL for a wrong size.
 */
__bpf_kfunc int bpf_relay_sha256(void *data, int data__sz, void *output, int output__sz)
{
	bool fits = data__sz >= 0 && data__sz <= MAX_DATA_SIZE && output__sz >= SHA256_DIGEST_SIZE;

	if (!xrelay_count_call(XRELAY_SHA256, data && output && fits))
		return -EINVAL;
	sha256(data, data__sz, output);
	return 0;
}

/**
 * bpf_relay_xchacha20poly1305_decrypt() - open a sealed message in place
 * @data: ciphertext and authenticator; unchanged unless authentic
 * @data__sz: their size, from 16 bytes to 64 KiB
 * @crypto: nonce and key
 *
 * Return: 1 if authentic, else 0. Never negative, since callers test for truth.
 */
__bpf_kfunc int bpf_relay_xchacha20poly1305_decrypt(void *data, int data__sz,
						    struct chacha20poly1305_crypto *crypto)
{
	return xrelay_count_call(XRELAY_XCHACHA,
				 crypto && open_sealed(data, data__sz, crypto->nonce, crypto->key));
}

/**
 * bpf_xrelay_stored_key_decrypt() - the same, with a key from the store
 * @data: ciphertext and authenticator; unchanged unless authentic
 * @data__sz: their size, from 16 bytes to 64 KiB
 * @nonce: the nonce
 * @nonce__sz: 24
 * @key_id: the key's id
 *
 * Return: 1 if authentic; 0 if not, or for a wrong size; -ENOKEY if no key has
 * this id.
 */
__bpf_kfunc int bpf_xrelay_stored_key_decrypt(void *data, int data__sz, void *nonce, int nonce__sz,
					      u32 key_id)
{
	const struct xrelay_key *key;
	int result = -ENOKEY;

	rcu_read_lock();
	key = xrelay_key_find(key_id);
	if (key)
		result = has_size(nonce, nonce__sz, XRELAY_NONCE_SIZE) &&
			 open_sealed(data, data__sz, nonce, key->secret);
	rcu_read_unlock();
	xrelay_count_call(XRELAY_XCHACHA, result == 1);
	return result;
}

/**
 * bpf_xrelay_header_verify() - check the tag of a session packet
 * @key: the session key
 * @key__sz: 32
 * @packet: the packet, from its type to the end of its tag
 * @packet__sz: 43
 *
 * Return: 1 if the tag is right; 0 if it, or a size, is wrong.
 */
__bpf_kfunc int bpf_xrelay_header_verify(void *key, int key__sz, void *packet, int packet__sz)
{
	const struct route_session_packet *fields = packet;
	bool simd;
	u64 tag;

	if (!has_size(key, key__sz, XRELAY_KEY_SIZE) ||
	    !has_size(packet, packet__sz, sizeof(*fields)))
		return xrelay_count_call(XRELAY_HEADER_TAG, false);
	simd = xrelay_keyed_hash_begin(XRELAY_HEADER_TAG);
	tag = xrelay_keyed_hash(simd, key, route_header_tail(fields->prefix.type, &fields->header),
				NULL);
	return xrelay_count_call(XRELAY_HEADER_TAG, tag == fields->tag);
}

/**
 * bpf_xrelay_header_verify_ahead() - the same, and work out the next packet's tag
 * @key: the session key
 * @key__sz: 32
 * @packet: the packet, from its type to the end of its tag
 * @packet__sz: 43
 * @next_tag: receives the tag of the next sequence, if that costs next to nothing
 *
 * Return: XRELAY_TAG_RIGHT, XRELAY_TAG_AHEAD if @next_tag was written too, or 0.
 */
__bpf_kfunc int bpf_xrelay_header_verify_ahead(void *key, int key__sz, void *packet, int packet__sz,
					       u64 *next_tag)
{
	const struct route_session_packet *fields = packet;
	struct tag_pair pair;

	if (!has_size(key, key__sz, XRELAY_KEY_SIZE) ||
	    !has_size(packet, packet__sz, sizeof(*fields)) || !next_tag ||
	    !xrelay_tag_pair_available() || !xrelay_simd_begin())
		return bpf_xrelay_header_verify(key, key__sz, packet, packet__sz);
	pair = xrelay_tag_pair(key, route_header_tail(fields->prefix.type, &fields->header),
			       route_next_tail(fields->prefix.type, &fields->header));
	if (!xrelay_count_call(XRELAY_HEADER_TAG, pair.tag == fields->tag))
		return 0;
	*next_tag = pair.other;
	return XRELAY_TAG_AHEAD;
}

/**
 * bpf_xrelay_ping_verify() - check a ping token
 * @key: the ping key
 * @key__sz: 32
 * @token: the token
 * @token__sz: 32
 * @claim: what the token should vouch for
 *
 * Return: 1 if the token is right; 0 if it, or a size, is wrong.
 */
__bpf_kfunc int bpf_xrelay_ping_verify(void *key, int key__sz, void *token, int token__sz,
				       struct route_ping_claim *claim)
{
	struct keyed_digest digest;
	bool simd, right;

	if (!has_size(key, key__sz, XRELAY_KEY_SIZE) ||
	    !has_size(token, token__sz, sizeof(digest)) || !claim)
		return xrelay_count_call(XRELAY_PING_TOKEN, false);
	simd = xrelay_keyed_hash_begin(XRELAY_PING_TOKEN);
	xrelay_keyed_hash(simd, key, route_ping_tail(claim), &digest);
	right = !crypto_memneq(&digest, token, sizeof(digest));
	memzero_explicit(&digest, sizeof(digest));
	return xrelay_count_call(XRELAY_PING_TOKEN, right);
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(xrelay_kfunc_ids)
BTF_ID_FLAGS(func, bpf_relay_sha256)
BTF_ID_FLAGS(func, bpf_relay_xchacha20poly1305_decrypt)
BTF_ID_FLAGS(func, bpf_xrelay_stored_key_decrypt)
BTF_ID_FLAGS(func, bpf_xrelay_header_verify)
BTF_ID_FLAGS(func, bpf_xrelay_header_verify_ahead)
BTF_ID_FLAGS(func, bpf_xrelay_ping_verify)
BTF_KFUNCS_END(xrelay_kfunc_ids)

/* Each program that calls one of these holds the owner until it is unloaded. */
static const struct btf_kfunc_id_set xrelay_kfunc_set = {
	.owner = THIS_MODULE,
	.set = &xrelay_kfunc_ids,
};

int xrelay_kfuncs_register(void)
{
	BTF_TYPE_EMIT(struct xrelay_kfuncs_v1);
	BTF_TYPE_EMIT(struct xrelay_kfuncs_ahead_v1);
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_XDP, &xrelay_kfunc_set);
}
