/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Header tags and ping tokens in user space. */
#ifndef XRELAY_ROUTE_HASH_H
#define XRELAY_ROUTE_HASH_H

#include <sodium.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "route_wire.h"
#include "sha256_constants.h"

static inline void keyed_hash_portable(__u8 *digest, const __u8 *key, const struct keyed_tail *tail)
{
	crypto_hash_sha256_state state;

	crypto_hash_sha256_init(&state);
	crypto_hash_sha256_update(&state, key, XRELAY_KEY_SIZE);
	crypto_hash_sha256_update(&state, (const __u8 *)tail->words, tail->size);
	crypto_hash_sha256_final(&state, digest);
}

#ifdef __x86_64__
/* libsodium does not use the SHA extensions, which are five times as fast. */
/* NOLINTBEGIN(portability-simd-intrinsics) */
__attribute__((target("sha,sse4.1"))) static inline void
keyed_hash_sha_ni(__u8 *digest, const __u8 *key, __u64 first, __u64 second, __u64 third, __u32 size)
{
	static const __u32 constants[64] = { SHA256_ROUND_CONSTANTS };
	const __m128i swap = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
	const __m128i reverse = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
	const __m128i start_abef = _mm_set_epi32(SHA256_INITIAL_A, SHA256_INITIAL_B,
						 SHA256_INITIAL_E, SHA256_INITIAL_F);
	const __m128i start_cdgh = _mm_set_epi32(SHA256_INITIAL_C, SHA256_INITIAL_D,
						 SHA256_INITIAL_G, SHA256_INITIAL_H);
	__m128i abef = start_abef, cdgh = start_cdgh;
	__m128i w0 = _mm_shuffle_epi8(_mm_loadu_si128((const void *)key), swap);
	__m128i w1 = _mm_shuffle_epi8(_mm_loadu_si128((const void *)(key + 16)), swap);
	__m128i w2 = _mm_shuffle_epi8(_mm_set_epi64x(second, first), swap);
	__m128i w3 = _mm_insert_epi32(_mm_shuffle_epi8(_mm_cvtsi64_si128(third), swap),
				      8 * (XRELAY_KEY_SIZE + size), 3);

#pragma GCC unroll 16
	for (int round = 0; round < 64; round += 4) {
		__m128i sum = _mm_add_epi32(w0, _mm_loadu_si128((const void *)&constants[round]));
		__m128i later = _mm_sha256msg2_epu32(_mm_add_epi32(_mm_sha256msg1_epu32(w0, w1),
								   _mm_alignr_epi8(w3, w2, 4)),
						     w3);

		cdgh = _mm_sha256rnds2_epu32(cdgh, abef, sum);
		abef = _mm_sha256rnds2_epu32(abef, cdgh, _mm_unpackhi_epi64(sum, sum));
		w0 = w1;
		w1 = w2;
		w2 = w3;
		w3 = later;
	}
	abef = _mm_add_epi32(abef, start_abef);
	cdgh = _mm_add_epi32(cdgh, start_cdgh);
	_mm_storeu_si128((void *)digest, _mm_shuffle_epi8(_mm_unpackhi_epi64(cdgh, abef), reverse));
	_mm_storeu_si128((void *)(digest + 16),
			 _mm_shuffle_epi8(_mm_unpacklo_epi64(cdgh, abef), reverse));
}

/* NOLINTEND(portability-simd-intrinsics) */
#endif

static XRELAY_INLINE void route_keyed_hash(__u8 *digest, const __u8 *key, struct keyed_tail tail)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("sha"))
		return keyed_hash_sha_ni(digest, key, tail.words[0], tail.words[1], tail.words[2],
					 tail.size);
#endif
	keyed_hash_portable(digest, key, &tail);
}

static inline void route_ping_token(__u8 *token, const __u8 *ping_key,
				    const struct route_ping_claim *claim)
{
	route_keyed_hash(token, ping_key, route_ping_tail(claim));
}

static XRELAY_INLINE __u64 route_header_tag(const __u8 *session_key, __u8 type,
					    const struct route_header *header)
{
	__u8 digest[XRELAY_SHA256_SIZE];

	route_keyed_hash(digest, session_key, route_header_tail(type, header));
	return load64(digest);
}

#endif /* XRELAY_ROUTE_HASH_H */
