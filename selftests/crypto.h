/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What crypto.bpf.c works on. */
#ifndef XRELAY_TEST_CRYPTO_H
#define XRELAY_TEST_CRYPTO_H

#include "xrelay_kfuncs.h"

#define CRYPTO_TEXT_MAX 512

struct crypto_job {
	struct chacha20poly1305_crypto crypto;
	struct route_ping_claim claim;
	__u8 digest[XRELAY_SHA256_SIZE];
	__u8 text[CRYPTO_TEXT_MAX];
	struct route_session_packet packet;
	__u64 next_tag;
	__u32 size;
	__u32 second_size;
};

#endif /* XRELAY_TEST_CRYPTO_H */
