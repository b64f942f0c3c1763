/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Basic types and unaligned access, the same for BPF, module and user space. */
#ifndef XRELAY_TYPES_H
#define XRELAY_TYPES_H

#ifdef _WIN32
typedef unsigned char __u8;
typedef unsigned short __u16, __be16;
typedef unsigned int __u32, __be32;
typedef unsigned long long __u64;
#else
#include <linux/types.h>
#endif
#ifdef __KERNEL__
#include <linux/stddef.h>
#else
#include <stdbool.h>
#include <stddef.h>
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "xrelay needs a little-endian machine: its maps and wire formats are read as words"
#endif

#define XRELAY_VERSION "0.1.0"

#define XRELAY_INLINE inline __attribute__((__always_inline__))
#ifndef __packed
#define __packed __attribute__((__packed__))
#endif
#ifndef __force
#define __force
#endif

#define XRELAY_ASSERT_SIZE(type, size) \
	_Static_assert(sizeof(type) == (size), #type " has changed size")
#define XRELAY_ASSERT_OFFSET(type, field, offset) \
	_Static_assert(offsetof(type, field) == (offset), #field " has moved")

/* Makes the compiler finish a value here, and forget how it came about. */
#define XRELAY_SETTLE(value) __asm__ __volatile__("" : "+r"(value))

#define XRELAY_KEY_SIZE 32
#define XRELAY_SHA256_SIZE 32
#define XRELAY_NONCE_SIZE 24
#define XRELAY_AUTHENTICATOR_SIZE 16
#define XRELAY_NSEC_PER_SEC 1000000000ULL

/*
 * Told the truth about alignment, clang's BPF back end moves a word byte by
 * byte, though the verifier allows unaligned packet access on x86-64 and arm64.
 */
#ifdef __bpf__
#define XRELAY_UNALIGNED __attribute__((__may_alias__))
#else
#define XRELAY_UNALIGNED __attribute__((__may_alias__, __aligned__(1)))
#endif

typedef __u16 XRELAY_UNALIGNED xrelay_unaligned16_t;
typedef __u32 XRELAY_UNALIGNED xrelay_unaligned32_t;
typedef __u64 XRELAY_UNALIGNED xrelay_unaligned64_t;

static XRELAY_INLINE __u16 load16(const void *from)
{
	return *(const xrelay_unaligned16_t *)from;
}

static XRELAY_INLINE __u32 load32(const void *from)
{
	return *(const xrelay_unaligned32_t *)from;
}

static XRELAY_INLINE __u64 load64(const void *from)
{
	return *(const xrelay_unaligned64_t *)from;
}

static XRELAY_INLINE void store16(void *to, __u16 value)
{
	*(xrelay_unaligned16_t *)to = value;
}

static XRELAY_INLINE void store32(void *to, __u32 value)
{
	*(xrelay_unaligned32_t *)to = value;
}

static XRELAY_INLINE void store64(void *to, __u64 value)
{
	*(xrelay_unaligned64_t *)to = value;
}

#endif /* XRELAY_TYPES_H */
