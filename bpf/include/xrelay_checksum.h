/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The Internet checksum (RFC 1071), on sums of 32-bit words below 2^48. */
#ifndef XRELAY_CHECKSUM_H
#define XRELAY_CHECKSUM_H

#include "xrelay_types.h"

/*
 * Fold with every carry, in one multiplication. The factor is (2^64 - 1) / 65535,
 * so for sum = 65535 q + r the product is r in each 16-bit lane, less q. The top
 * lane is therefore r, or 0xffff for a sum that is a multiple of 65535.
 */
static XRELAY_INLINE __u16 checksum_fold(__u64 sum)
{
	XRELAY_SETTLE(sum);
	return sum * 0x0001000100010001ULL >> 48;
}

/* What to add to take up to 65,536 words that sum to @sum out again. */
static XRELAY_INLINE __u64 checksum_negate(__u64 sum, __u32 words)
{
	return words * 0xffffffffULL - sum;
}

/*
 * Does a UDP checksum say anything of the payload? A sender on this host with
 * offload on leaves just the sum of the pseudo-header.
 */
static XRELAY_INLINE bool checksum_is_whole(__u64 check, __u64 pseudo_sum)
{
	return check && check != checksum_fold(pseudo_sum);
}

/* Zero would mean that there is none. */
static XRELAY_INLINE __u16 checksum_for_udp(__u64 sum)
{
	return (__u16)~checksum_fold(sum) ?: 0xffff;
}

#endif /* XRELAY_CHECKSUM_H */
