/* SPDX-License-Identifier: GPL-2.0 */
/* SHA-256 (FIPS 180-4) of a key and a short tail, for hosts without the module. */
#ifndef XRELAY_BPF_SHA256_H
#define XRELAY_BPF_SHA256_H

#include "compiler.h"
#include "route_wire.h"
#include "sha256_constants.h"

struct sha256_block {
	/* The message as bytes; afterwards the first eight hold the digest. */
	__u32 words[16];
	/* The last four values of a and of e, for which BPF has no registers. */
	__u32 a[4];
	__u32 e[4];
};

/* The fuzzer compiles this for its own machine, and gets the plain statement. */
#ifdef __bpf__
#define SHA256_ASM(plain, ...) asm volatile(__VA_ARGS__)
#else
#define SHA256_ASM(plain, ...) (plain)
#endif

/*
 * BPF cannot rotate. With a word in both halves of a register a shift does it,
 * and nesting the shifts saves the copies.
 */
static __always_inline __u64 sha256_doubled(__u32 word)
{
	__u64 doubled;

	/* Left to itself the compiler spends a register on the constant. */
	SHA256_ASM(doubled = 0x100000001, "%0 = 0x100000001 ll" : "=r"(doubled));
	return doubled * word;
}

static __always_inline __u64 sha256_shift_in(__u64 nested, int bits, __u64 x)
{
	nested = nested >> bits ^ x;
	barrier_var(nested);
	return nested;
}

static __always_inline __u32 sha256_big_sigma(__u32 word, int a, int b, int c)
{
	__u64 x = sha256_doubled(word);

	return sha256_shift_in(sha256_shift_in(x, c - b, x), b - a, x) >> a;
}

static __always_inline __u32 sha256_small_sigma(__u32 word, int a, int b, int s)
{
	__u64 x = sha256_doubled(word);

	return (__u32)(sha256_shift_in(x, b - a, x) >> a) ^ word >> s;
}

/* Add now: put off, the terms of a round would not fit the registers. */
static __always_inline __u32 sha256_add(__u32 sum, __u32 term)
{
	SHA256_ASM(sum += term, "%0 += %1" : "+w"(sum) : "w"(term));
	return sum;
}

/* @base, with the bits in @difference flipped where @selector is set. */
static __always_inline __u32 sha256_choose(__u32 selector, __u32 difference, __u32 base)
{
	SHA256_ASM(difference &= selector, "%0 &= %1" : "+w"(difference) : "w"(selector));
	return difference ^ base;
}

static __always_inline __u32 sha256_schedule(volatile __u32 *w, int round)
{
	__u32 word = w[round % 16];

	if (round < 16) {
		word = bpf_ntohl(word);
	} else {
		word = sha256_add(word, sha256_small_sigma(w[(round + 1) % 16], 7, 18, 3));
		word = sha256_add(word, w[(round + 9) % 16]);
		word = sha256_add(word, sha256_small_sigma(w[(round + 14) % 16], 17, 19, 10));
	}
	w[round % 16] = word;
	return word;
}

/* Global, so that the verifier goes through it once and not for each caller. */
__noinline int sha256_one_block(struct sha256_block *block)
{
	const __u32 constants[] = { SHA256_ROUND_CONSTANTS };
	const __u32 a_to_d[] = { SHA256_INITIAL_A, SHA256_INITIAL_B, SHA256_INITIAL_C,
				 SHA256_INITIAL_D };
	const __u32 e_to_h[] = { SHA256_INITIAL_E, SHA256_INITIAL_F, SHA256_INITIAL_G,
				 SHA256_INITIAL_H };
	__u32 a = a_to_d[0], b = a_to_d[1], b_xor_c = b ^ a_to_d[2];
	__u32 e = e_to_h[0], f = e_to_h[1];
	volatile struct sha256_block *memory = block;

	if (!block)
		return 0;
#pragma unroll
	for (int i = 0; i < 4; i++) {
		memory->a[3 - i] = a_to_d[i];
		memory->e[3 - i] = e_to_h[i];
	}

#pragma unroll
	for (int i = 0; i < 64; i++) {
		__u32 sum = sha256_schedule(memory->words, i) + constants[i];
		__u32 g = memory->e[(i + 1) % 4];

		sum = sha256_add(sum, memory->e[i % 4]);
		sum = sha256_add(sum, sha256_choose(e, f ^ g, g));
		sum = sha256_add(sum, sha256_big_sigma(e, 6, 11, 25));
		f = e;
		e = sha256_add(memory->a[i % 4], sum);
		memory->e[i % 4] = e;

		sum = sha256_add(sum, sha256_big_sigma(a, 2, 13, 22));
		sum = sha256_add(sum, sha256_choose(a ^ b, b_xor_c, b));
		b_xor_c = a ^ b;
		b = a;
		a = sum;
		memory->a[i % 4] = a;
	}

#pragma unroll
	for (int i = 0; i < 4; i++) {
		memory->words[i] = bpf_htonl(memory->a[3 - i] + a_to_d[i]);
		memory->words[4 + i] = bpf_htonl(memory->e[3 - i] + e_to_h[i]);
	}
	return 0;
}

/* Does the hash of @key and @tail begin with the @size bytes at @expected? */
static __always_inline bool sha256_keyed_matches(struct sha256_block *block, const __u8 *key,
						 struct keyed_tail tail, const void *expected,
						 __u32 size)
{
	__u64 bits = (XRELAY_KEY_SIZE + tail.size) * 8L;
	bool matches;

	words_copy(block->words, key, XRELAY_KEY_SIZE);
	words_copy(block->words + 8, tail.words, sizeof(tail.words));
	store64(block->words + 14, bpf_cpu_to_be64(bits));
	sha256_one_block(block);
	matches = !words_differ(block->words, expected, size);
	words_wipe(block, sizeof(*block));
	return matches;
}

#endif /* XRELAY_BPF_SHA256_H */
