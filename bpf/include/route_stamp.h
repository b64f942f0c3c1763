/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The stamp: 17 bytes after the type that depend on a magic, the two addresses
 * of this hop and the packet's length. It is made and checked in whole words.
 */
#ifndef XRELAY_ROUTE_STAMP_H
#define XRELAY_ROUTE_STAMP_H

#include "route_wire.h"

/* Packet byte 1, and bytes 2 to 17 as words. */
struct route_stamp {
	__u32 pittle;
	__u32 words[4];
};

/* What a stamp takes from the magic and the addresses: all but the length. */
struct route_stamp_hop {
	__u64 hash;
	__u32 address_sum;
};

/* Bytes that are a base plus a field of the hash: byte, base, shift, bits. */
/* clang-format off */
#define STAMP_FIELDS(X) (	\
	X(3,   42, 54, 2) |	\
	X(4,  200, 24, 5) |	\
	X(5,    5, 18, 6) |	\
	X(6,    0,  0, 8) |	\
	X(7,   78, 16, 2) |	\
	X(8,   96, 32, 7) |	\
	X(9,  100, 10, 6) |	\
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

/* Each yields its byte's share of the stamp's word number @word. */
#define STAMP_AT(byte, value) \
	(((byte) - 2) / 4 == word ? (__u32)(value) << ((byte) - 2) % 4 * 8 : 0)
#define STAMP_BASE(byte, base, shift, bits) STAMP_AT(byte, base)
#define STAMP_SPAN(byte, base, shift, bits) STAMP_AT(byte, (1 << (bits)) - 1)
#define STAMP_FIELD(byte, base, shift, bits) STAMP_AT(byte, hash >> (shift) & ((1 << (bits)) - 1))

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
	return fnv_add32(fnv_add32(FNV_OFFSET, load32(magic)), load32(magic + 4));
}

static XRELAY_INLINE __u32 stamp_address_sum(__be32 from_address, __be32 to_address)
{
	const __u32 even = 0x00ff00ff;
	__u32 from = (__force __u32)from_address;
	__u32 to = (__force __u32)to_address;
	__u32 pairs = (from & even) + (from >> 8 & even) + (to & even) + (to >> 8 & even);

	return (pairs & 0xffff) + (pairs >> 16);
}

static XRELAY_INLINE struct route_stamp_hop route_stamp_hop(__u64 seed, __be32 from, __be32 to)
{
	return (struct route_stamp_hop){ fnv_add32(fnv_add32(seed, (__force __u32)from),
						   (__force __u32)to),
					 stamp_address_sum(from, to) };
}

static XRELAY_INLINE __u8 route_pittle_first(__u32 address_sum, __u16 length)
{
	__u32 sum = address_sum + (length & 0xff) + (length >> 8);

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

static XRELAY_INLINE __u32 stamp_bases(int word)
{
	return STAMP_FIELDS(STAMP_BASE);
}

/* The bits in which a plausible word may differ from its bases. */
static XRELAY_INLINE __u32 stamp_spans(int word)
{
	/* Deployed filters allow byte 9 one bit more than the hash fills. */
	return STAMP_FIELDS(STAMP_SPAN) | STAMP_AT(9, 0x7f) | STAMP_AT(2, 0xff) |
	       STAMP_AT(10, 0xff) | STAMP_AT(11, 0xff) | STAMP_AT(15, 0xff);
}

static XRELAY_INLINE __u32 stamp_word(int word, __u64 hash, __u8 pittle)
{
	__u32 value = (STAMP_FIELDS(STAMP_FIELD) + stamp_bases(word)) |
		      STAMP_AT(2, route_pittle_second(pittle)) |
		      STAMP_AT(10, stamp_choose(STAMP_CHOICES_10, hash >> 56 & 1)) |
		      STAMP_AT(11, stamp_choose(STAMP_CHOICES_11, hash >> 39 & 1)) |
		      STAMP_AT(15, stamp_choose(STAMP_CHOICES_15, hash >> 8 & 3));

	XRELAY_SETTLE(value);
	return value;
}

static XRELAY_INLINE struct route_stamp route_stamp_make(struct route_stamp_hop hop, __u16 length)
{
	__u8 pittle = route_pittle_first(hop.address_sum, length);
	__u64 hash = fnv_add16(hop.hash, length);

	XRELAY_SETTLE(hash);
	return (struct route_stamp){ pittle,
				     { stamp_word(0, hash, pittle), stamp_word(1, hash, pittle),
				       stamp_word(2, hash, pittle), stamp_word(3, hash, pittle) } };
}

static XRELAY_INLINE void route_stamp_write(__u8 *packet, struct route_stamp stamp)
{
	packet[1] = stamp.pittle;
	for (size_t i = 0; i < 4; i++)
		store32(packet + 2 + 4 * i, stamp.words[i]);
}

static XRELAY_INLINE bool route_stamp_matches(const __u8 *packet, struct route_stamp stamp)
{
	for (size_t i = 0; i < 4; i++)
		if (load32(packet + 2 + 4 * i) != stamp.words[i])
			return false;
	return packet[1] == stamp.pittle;
}

/*
 * Words @word and @word + 1 at once. A byte below its base wraps out of its
 * span, so borrows are harmless.
 */
static XRELAY_INLINE bool stamp_in_range(const __u8 *packet, int word)
{
	__u64 bases = (__u64)stamp_bases(word + 1) << 32 | stamp_bases(word);
	__u64 spans = (__u64)stamp_spans(word + 1) << 32 | stamp_spans(word);

	return !((load64(packet + 2 + 4L * word) - bases) & ~spans);
}

/* Some bits of each choice happen to spell its place in the list. */
static XRELAY_INLINE bool stamp_choices_valid(const __u8 *packet)
{
	const __u32 firsts = (STAMP_CHOICES_10 & 0xff) | (STAMP_CHOICES_11 & 0xff) << 8;
	const __u32 seconds = STAMP_CHOICES_10 >> 8 | (STAMP_CHOICES_11 & 0xff00);
	__u32 changed = load16(packet + 10) ^ firsts;

	return changed == ((changed >> 6 & 0x0101) * 0xff & (firsts ^ seconds)) &&
	       packet[15] == stamp_choose(STAMP_CHOICES_15, packet[15] >> 2 & 3);
}

/*
 * The basic filter: could some magic and addresses have given this stamp?
 * @sdk_pittle also admits relay-sdk's second byte, which adds 1 where the
 * protocol ORs it.
 */
static XRELAY_INLINE bool route_stamp_plausible(const __u8 *packet, const __u8 *sdk_pittle)
{
	if (!stamp_in_range(packet, 0) || !stamp_in_range(packet, 2))
		return false;
	if (packet[0] < ROUTE_REQUEST || packet[0] >= ROUTE_TYPE_END)
		return false;
	if (packet[2] != route_pittle_second(packet[1]) &&
	    !(*sdk_pittle && packet[2] == (__u8)((packet[1] ^ 142) + 1)))
		return false;
	return stamp_choices_valid(packet);
}

#endif /* XRELAY_ROUTE_STAMP_H */
