/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Opening XChaCha20-Poly1305 (RFC 8439, draft-irtf-cfrg-xchacha) without
 * associated data, for hosts without the module. Messages are tokens, so short.
 */
#ifndef XRELAY_BPF_XCHACHA20POLY1305_H
#define XRELAY_BPF_XCHACHA20POLY1305_H

#include "compiler.h"
#include "xrelay_kfuncs.h"

#define CHACHA_WORDS 16
#define CHACHA_BLOCK_SIZE 64
#define POLY1305_BLOCK_SIZE 16
#define POLY1305_LIMBS 5
#define POLY1305_LIMB_BITS 26
#define POLY1305_LIMB_MASK ((1U << POLY1305_LIMB_BITS) - 1)

struct chacha_words {
	__u32 x[CHACHA_WORDS];
};

struct poly1305 {
	__u64 block[2];
	__u64 pad[2];
	__u32 r[POLY1305_LIMBS];
	__u32 h[POLY1305_LIMBS];
};

struct xchacha_work {
	struct chacha_words input;
	struct chacha_words stream;
	struct poly1305 poly;
};

static __always_inline __u32 chacha_rotate(__u32 word, int bits)
{
	return word << bits | word >> (32 - bits);
}

static __always_inline void chacha_quarter_round(__u32 *x, int a, int b, int c, int d)
{
	__u32 xa = READ_ONCE(x[a]), xb = READ_ONCE(x[b]);
	__u32 xc = READ_ONCE(x[c]), xd = READ_ONCE(x[d]);

	xa += xb;
	xd = chacha_rotate(xd ^ xa, 16);
	xc += xd;
	xb = chacha_rotate(xb ^ xc, 12);
	xa += xb;
	xd = chacha_rotate(xd ^ xa, 8);
	xc += xd;
	xb = chacha_rotate(xb ^ xc, 7);
	WRITE_ONCE(x[a], xa);
	WRITE_ONCE(x[b], xb);
	WRITE_ONCE(x[c], xc);
	WRITE_ONCE(x[d], xd);
}

/* The functions below that are global are so to be verified only once. */

/* Leaves the twenty rounds of @work->input in @work->stream. */
__noinline int chacha_permute(struct xchacha_work *work)
{
	__u32 *x;

	if (!work)
		return 0;
	x = work->stream.x;
	words_copy(x, &work->input, sizeof(work->input));
#pragma nounroll
	for (int round = 0; round < 20; round += 2) {
		chacha_quarter_round(x, 0, 4, 8, 12);
		chacha_quarter_round(x, 1, 5, 9, 13);
		chacha_quarter_round(x, 2, 6, 10, 14);
		chacha_quarter_round(x, 3, 7, 11, 15);
		chacha_quarter_round(x, 0, 5, 10, 15);
		chacha_quarter_round(x, 1, 6, 11, 12);
		chacha_quarter_round(x, 2, 7, 8, 13);
		chacha_quarter_round(x, 3, 4, 9, 14);
	}
	return 0;
}

__noinline int chacha_next_block(struct xchacha_work *work)
{
	if (!work)
		return 0;
	chacha_permute(work);
#pragma unroll
	for (int i = 0; i < CHACHA_WORDS; i++)
		work->stream.x[i] += READ_ONCE(work->input.x[i]);
	work->input.x[12]++;
	return 0;
}

static __always_inline void xchacha_start(struct xchacha_work *work,
					  const struct chacha20poly1305_crypto *crypto)
{
	__u32 *input = work->input.x;

	store64(input, 0x3320646e61707865); /* "expand 3" */
	store64(input + 2, 0x6b20657479622d32); /* "2-byte k" */
	words_copy(input + 4, crypto->key, XRELAY_KEY_SIZE);
	words_copy(input + 12, crypto->nonce, 16);
	chacha_permute(work);

	words_copy(input + 4, work->stream.x, 16);
	words_copy(input + 8, work->stream.x + 12, 16);
	store64(input + 12, 0);
	store64(input + 14, load64(crypto->nonce + 16));
}

static __always_inline __u32 poly1305_limb(__u64 low, __u64 high, int limb)
{
	int shift = limb * POLY1305_LIMB_BITS;
	__u64 bits = shift >= 64 ? high >> (shift - 64) : low >> shift;

	if (limb == 2)
		bits |= high << (64 - shift);
	return bits & POLY1305_LIMB_MASK;
}

static __always_inline void poly1305_start(struct poly1305 *poly, const __u32 *key)
{
	__u64 low = load64(key) & 0x0ffffffc0fffffff;
	__u64 high = load64(key + 2) & 0x0ffffffc0ffffffc;

#pragma unroll
	for (int i = 0; i < POLY1305_LIMBS; i++) {
		poly->r[i] = poly1305_limb(low, high, i);
		poly->h[i] = 0;
	}
	words_copy(poly->pad, key + 4, sizeof(poly->pad));
}

/* h = (h + block + 2^128) * r, partly reduced modulo 2^130 - 5. */
__noinline int poly1305_absorb(struct poly1305 *poly)
{
	__u64 h[POLY1305_LIMBS], sum = 0;

	if (!poly)
		return 0;
#pragma unroll
	for (int i = 0; i < POLY1305_LIMBS; i++)
		h[i] = poly->h[i] + poly1305_limb(poly->block[0], poly->block[1], i);
	h[4] += 1 << 24;

#pragma unroll
	for (int i = 0; i < POLY1305_LIMBS; i++) {
#pragma unroll
		for (int j = 0; j < POLY1305_LIMBS; j++) {
			__u64 r = READ_ONCE(poly->r[(i - j + 5) % 5]);

			sum += h[j] * (j > i ? r * 5 : r);
		}
		poly->h[i] = sum & POLY1305_LIMB_MASK;
		sum >>= POLY1305_LIMB_BITS;
	}
	sum = poly->h[0] + sum * 5;
	poly->h[0] = sum & POLY1305_LIMB_MASK;
	poly->h[1] += sum >> POLY1305_LIMB_BITS;
	return 0;
}

/* Leaves the authenticator in @poly->block. No branch depends on a secret. */
__noinline int poly1305_finish(struct poly1305 *poly)
{
	__u64 sum = 5;

	if (!poly)
		return 0;
	/* h is below twice the modulus: is h + 5 at least 2^130? */
#pragma unroll
	for (int i = 0; i < POLY1305_LIMBS; i++)
		sum = (sum + poly->h[i]) >> POLY1305_LIMB_BITS;

	/* Modulo 2^128, taking the modulus away is adding 5. */
	sum = sum * 5 + poly->h[0];
#pragma unroll
	for (int i = 0; i < 4; i++) {
		sum += (__u64)poly->h[i + 1] << (26 - 6 * i);
		sum += load32((__u32 *)poly->pad + i);
		store32((__u32 *)poly->block + i, sum);
		sum >>= 32;
	}
	return 0;
}

/* The bytes of the word at @offset that lie within a text of @size bytes. */
static __always_inline __u64 text_mask(__u32 offset, __u32 size)
{
	if (offset >= size)
		return 0;
	return size - offset >= 8 ? ~0ULL : (1ULL << (size - offset) * 8) - 1;
}

/* @size is a constant; the authenticator follows the text. */
static __always_inline bool xchacha_open(struct xchacha_work *work, __u8 *text, __u32 size,
					 const struct chacha20poly1305_crypto *crypto)
{
	struct poly1305 *poly = &work->poly;

	xchacha_start(work, crypto);
	chacha_next_block(work);
	poly1305_start(poly, work->stream.x);
#pragma unroll
	for (__u32 i = 0; i < size; i += POLY1305_BLOCK_SIZE) {
		poly->block[0] = load64(text + i) & text_mask(i, size);
		poly->block[1] = load64(text + i + 8) & text_mask(i + 8, size);
		poly1305_absorb(poly);
	}
	poly->block[0] = 0;
	poly->block[1] = size;
	poly1305_absorb(poly);
	poly1305_finish(poly);
	if (words_differ(poly->block, text + size, XRELAY_AUTHENTICATOR_SIZE))
		return false;

#pragma unroll
	for (__u32 i = 0; i < size; i += 8) {
		const __u8 *stream = (const __u8 *)&work->stream;

		if (i % CHACHA_BLOCK_SIZE == 0)
			chacha_next_block(work);
		store64(text + i, load64(text + i) ^ (load64(stream + i % CHACHA_BLOCK_SIZE) &
						      text_mask(i, size)));
	}
	return true;
}

#endif /* XRELAY_BPF_XCHACHA20POLY1305_H */
