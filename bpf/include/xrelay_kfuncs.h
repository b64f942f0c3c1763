/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the module offers XDP programs. See Documentation/module.rst. */
#ifndef XRELAY_KFUNCS_H
#define XRELAY_KFUNCS_H

#include "route_wire.h"

#ifdef __bpf__
/* Weak, so that a program that does not call them loads without the module. */
#define XRELAY_KFUNC __attribute__((__section__(".ksyms"), __weak__))
#else
#define XRELAY_KFUNC
#endif

/*
 * A program finds the module by this type in its BTF. A change to any
 * signature below takes a new number.
 */
struct xrelay_kfuncs_v1 {
	int unused;
};

/* A package replaces the program at once, and the module only later: it may lack this one. */
struct xrelay_kfuncs_ahead_v1 {
	int unused;
};

enum xrelay_tag_verdict { XRELAY_TAG_WRONG, XRELAY_TAG_RIGHT, XRELAY_TAG_AHEAD };

enum xrelay_crypto {
	XRELAY_CRYPTO_AUTO,
	XRELAY_CRYPTO_MODULE,
	XRELAY_CRYPTO_PORTABLE,
};

/* What loader and object tell each other, in a section of its own. */
#define XRELAY_SETUP_SECTION ".rodata.setup"

struct xrelay_setup {
	__u32 crypto; /* enum xrelay_crypto */
	__u32 layout_version;
};

struct chacha20poly1305_crypto {
	__u8 nonce[XRELAY_NONCE_SIZE];
	__u8 key[XRELAY_KEY_SIZE];
};

int bpf_relay_sha256(void *data, int data__sz, void *output, int output__sz) XRELAY_KFUNC;
int bpf_relay_xchacha20poly1305_decrypt(void *data, int data__sz,
					struct chacha20poly1305_crypto *crypto) XRELAY_KFUNC;
int bpf_xrelay_stored_key_decrypt(void *data, int data__sz, void *nonce, int nonce__sz,
				  __u32 key_id) XRELAY_KFUNC;
int bpf_xrelay_header_verify(void *key, int key__sz, void *packet, int packet__sz) XRELAY_KFUNC;
int bpf_xrelay_header_verify_ahead(void *key, int key__sz, void *packet, int packet__sz,
				   __u64 *next_tag) XRELAY_KFUNC;
int bpf_xrelay_ping_verify(void *key, int key__sz, void *token, int token__sz,
			   struct route_ping_claim *claim) XRELAY_KFUNC;

#endif /* XRELAY_KFUNCS_H */
