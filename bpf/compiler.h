/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's idioms, which its exported headers leave out. */
#ifndef XRELAY_BPF_COMPILER_H
#define XRELAY_BPF_COMPILER_H

#include <linux/bpf.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "xrelay_types.h"

#ifndef likely
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#endif

#define READ_ONCE(x) (*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))

/* An atomic addition whose result is not used orders nothing on arm64. */
static __always_inline void atomic_add_ordered(__u32 *counter, __u32 amount)
{
	__u32 before = __sync_fetch_and_add(counter, amount);

	barrier_var(before);
}

/* Copies, compares and wipes of a constant number of whole words. */
static __always_inline void words_copy(void *to, const void *from, __u32 size)
{
#pragma unroll
	for (__u32 i = 0; i < size; i += 8)
		store64(to + i, load64(from + i));
}

/* Takes the same time wherever they differ. */
static __always_inline bool words_differ(const void *a, const void *b, __u32 size)
{
	__u64 difference = 0;

#pragma unroll
	for (__u32 i = 0; i < size; i += 8)
		difference |= load64(a + i) ^ load64(b + i);
	barrier_var(difference);
	return difference;
}

static __always_inline bool words_are_zero(const void *words, __u32 size)
{
	__u64 any = 0;

#pragma unroll
	for (__u32 i = 0; i < size; i += 8)
		any |= load64(words + i);
	return !any;
}

static __always_inline void words_wipe(void *secret, __u32 size)
{
#pragma unroll
	for (__u32 i = 0; i < size; i += 8)
		WRITE_ONCE(*(xrelay_unaligned64_t *)(secret + i), 0);
}

#endif /* XRELAY_BPF_COMPILER_H */
