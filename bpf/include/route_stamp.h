/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The stamp: 17 bytes after the type that depend on a magic, the two addresses
 * of this hop and the packet's length. It is made and checked in whole words.
 */
#ifndef XRELAY_ROUTE_STAMP_H
#define XRELAY_ROUTE_STAMP_H

#include "route_wire.h"

/* A route_prefix as words: packet bytes 0 to 1, 2 to 9 and 10 to 17. */
struct route_stamp {
	__u16 head;
	__u64 low;
	__u64 high;
};

/* Bytes that are a base plus a field of the hash: byte, base, shift, bits. */
/* clang-format off */
#define STAMP_LOW_FIELDS(X) (	\
	X(3,  42, 54, 2) |	\
	X(4, 200, 24, 5) |	\
	X(5,   5, 18, 6) |	\
	X(6,   0,  0, 8) |	\
	X(7,  78, 16, 2) |	\
	X(8,  96, 32, 7) |	\
	X(9, 100, 10, 6))
#define STAMP_HIGH_FIELDS(X) (	\
	X(12, 124, 40, 3) |	\
	X(13, 175, 13, 3) |	\
	X(14,  33, 48, 6) |	\
	X(16, 210, 43, 5) |	\
	X(17,  17, 57, 7))
/* clang-format on */

/* Bytes that the hash picks from a list, first choice in the lowest byte. */
#define STAMP_CHOICES_10 0x074fU
#define STAMP_CHOICES_11 0x5325U
#define STAMP_CHOICES_15 0x0d2b0561U

#define STAMP_SHIFT(byte) (((byte) - 2) % 8 * 8)
#define STAMP_AT(byte, value) ((__u64)(value) << STAMP_SHIFT(byte))
#define STAMP_BASE(byte, base, shift, bits) STAMP_AT(byte, base)
#define STAMP_SPAN(byte, base, shift, bits) STAMP_AT(byte, (1 << (bits)) - 1)
#define STAMP_FIELD(byte, base, shift, bits) \
	STAMP_AT(byte, hash >> (shift) & ((1 << (bits)) - 1))

#define FNV_OFFSET 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

static XRELAY_INLINE __u64 fnv_add16(__u64 hash, __u16 bytes)
{
	hash = (hash ^ (bytes & 0xff)) * FNV_PRIME;
	return (hash ^ bytes >> 8) * FNV_PRIME;
}

static XRELAY_INLINE __u64 fnv_add32(__u64 hash, __u32 bytes)
{
	return fnv_add16(fnv_add16(hash, bytes), bytes >> 16);
}

/* The part of the hash that depends on the magic alone. */
static XRELAY_INLINE __u64 route_stamp_seed(const __u8 *magic)
{
	return fnv_add32(fnv_add32(FNV_OFFSET, load32(magic)),
			 load32(magic + 4));
}

static XRELAY_INLINE __u8 route_pittle_first(__u32 from, __u32 to, __u16 length)
{
	const __u32 even = 0x00ff00ff;
	__u32 pairs = (from & even) + (from >> 8 & even) + (to & even) +
		      (to >> 8 & even) + (length & 0xff) + (length >> 8);
	__u32 sum = pairs + (pairs >> 16);

	return (sum ^ sum >> 8 ^ 193) | 1;
}

static XRELAY_INLINE __u8 route_pittle_second(__u8 first)
{
	return (first ^ 142) | 1;
}

static XRELAY_INLINE __u8 stamp_choose(__u32 choices, __u32 index)
{
	return choices >> index * 8;
}

static XRELAY_INLINE struct route_stamp
route_stamp_make(__u8 type, __u64 seed, __be32 from_address, __be32 to_address,
		 __u16 length)
{
	__u32 from = (__force __u32)from_address;
	__u32 to = (__force __u32)to_address;
	__u64 hash = fnv_add16(fnv_add32(fnv_add32(seed, from), to), length);
	__u8 pittle = route_pittle_first(from, to, length);
	struct route_stamp stamp = {
		.head = type | pittle << 8,
		.low = STAMP_LOW_FIELDS(STAMP_FIELD) +
		       STAMP_LOW_FIELDS(STAMP_BASE),
		.high = STAMP_HIGH_FIELDS(STAMP_FIELD) +
			STAMP_HIGH_FIELDS(STAMP_BASE),
	};

	stamp.low |= route_pittle_second(pittle);
	stamp.high |=
		STAMP_AT(10, stamp_choose(STAMP_CHOICES_10, hash >> 56 & 1)) |
		STAMP_AT(11, stamp_choose(STAMP_CHOICES_11, hash >> 39 & 1)) |
		STAMP_AT(15, stamp_choose(STAMP_CHOICES_15, hash >> 8 & 3));
	return stamp;
}

static XRELAY_INLINE struct route_stamp route_stamp_read(const void *packet)
{
	const __u8 *bytes = packet;

	return (struct route_stamp){ load16(bytes), load64(bytes + 2),
				     load64(bytes + 10) };
}

static XRELAY_INLINE void route_stamp_write(void *packet,
					    struct route_stamp stamp)
{
	__u8 *bytes = packet;

	store16(bytes, stamp.head);
	store64(bytes + 2, stamp.low);
	store64(bytes + 10, stamp.high);
}

/* Bit 7 of each byte of @choices that equals @byte, or of one above it. */
static XRELAY_INLINE __u32 stamp_is_choice(__u32 choices, __u8 byte)
{
	__u32 difference = choices ^ byte * 0x01010101U;

	return (difference - 0x01010101U) & ~difference & 0x80808080U;
}

/*
 * The basic filter: could some magic and addresses have given this stamp?
 * @sdk_pittle also admits relay-sdk's second byte, which adds 1 where the
 * protocol ORs it.
 */
static XRELAY_INLINE bool route_stamp_plausible(const void *packet,
						const __u8 *sdk_pittle)
{
	/* Deployed filters allow byte 9 one bit more than the hash fills. */
	const __u64 low_span = STAMP_LOW_FIELDS(STAMP_SPAN) |
			       STAMP_AT(2, 0xff) | STAMP_AT(9, 0x7f);
	const __u64 high_span = STAMP_HIGH_FIELDS(STAMP_SPAN) |
				STAMP_AT(10, 0xff) | STAMP_AT(11, 0xff) |
				STAMP_AT(15, 0xff);
	const __u8 *bytes = packet;

	/* A byte below its base wraps out of its span, so borrows are harmless. */
	if ((load64(bytes + 2) - STAMP_LOW_FIELDS(STAMP_BASE)) & ~low_span)
		return false;
	if ((load64(bytes + 10) - STAMP_HIGH_FIELDS(STAMP_BASE)) & ~high_span)
		return false;
	if (bytes[0] < ROUTE_REQUEST || bytes[0] >= ROUTE_TYPE_END)
		return false;
	if (bytes[2] != route_pittle_second(bytes[1]) &&
	    !(*sdk_pittle && bytes[2] == (__u8)((bytes[1] ^ 142) + 1)))
		return false;
	return stamp_is_choice(STAMP_CHOICES_10 * 0x10001, bytes[10]) &&
	       stamp_is_choice(STAMP_CHOICES_11 * 0x10001, bytes[11]) &&
	       stamp_is_choice(STAMP_CHOICES_15, bytes[15]);
}

#endif /* XRELAY_ROUTE_STAMP_H */
