/* SPDX-License-Identifier: GPL-2.0 */
/* The CRC-32 of STUN's FINGERPRINT, a word at a time. */
#ifndef XRELAY_BPF_TURN_FINGERPRINT_H
#define XRELAY_BPF_TURN_FINGERPRINT_H

#include "resize.h"
#include "turn_wire.h"

/* A CRC is linear, so a table follows from its entries for the eight single bits. */
#define CRC32_2(sum, a) (sum), (sum) ^ (a)
#define CRC32_4(sum, a, b) CRC32_2(sum, a), CRC32_2((sum) ^ (b), a)
#define CRC32_16(sum, a, b, c, d)                                                   \
	CRC32_4(sum, a, b), CRC32_4((sum) ^ (c), a, b), CRC32_4((sum) ^ (d), a, b), \
		CRC32_4((sum) ^ (c) ^ (d), a, b)
#define CRC32_64(sum, e, f, ...)                                        \
	CRC32_16(sum, __VA_ARGS__), CRC32_16((sum) ^ (e), __VA_ARGS__), \
		CRC32_16((sum) ^ (f), __VA_ARGS__), CRC32_16((sum) ^ (e) ^ (f), __VA_ARGS__)
#define CRC32_TABLE(a, b, c, d, e, f, g, h)                             \
	{ CRC32_64(0, e, f, a, b, c, d), CRC32_64(g, e, f, a, b, c, d), \
	  CRC32_64(h, e, f, a, b, c, d), CRC32_64((g) ^ (h), e, f, a, b, c, d) }

/* For a byte that none, one, two and three others follow. The polynomial is 0xedb88320. */
static const __u32 crc32_tables[4][256] = {
	CRC32_TABLE(0x77073096, 0xee0e612c, 0x076dc419, 0x0edb8832, 0x1db71064, 0x3b6e20c8,
		    0x76dc4190, 0xedb88320),
	CRC32_TABLE(0x191b3141, 0x32366282, 0x646cc504, 0xc8d98a08, 0x4ac21251, 0x958424a2,
		    0xf0794f05, 0x3b83984b),
	CRC32_TABLE(0x01c26a37, 0x0384d46e, 0x0709a8dc, 0x0e1351b8, 0x1c26a370, 0x384d46e0,
		    0x709a8dc0, 0xe1351b80),
	CRC32_TABLE(0xb8bc6765, 0xaa09c88b, 0x8f629757, 0xc5b428ef, 0x5019579f, 0xa032af3e,
		    0x9b14583d, 0xed59b63b),
};

struct crc32_walk {
	const struct resize_scratch *message;
	__u64 crc;
};

static long crc32_step(__u32 index, struct crc32_walk *walk)
{
	__u32 word = walk->crc ^ load32(walk->message->bytes + index * 4L % sizeof(*walk->message));

	walk->crc = crc32_tables[3][word & 0xff] ^ crc32_tables[2][word >> 8 & 0xff] ^
		    crc32_tables[1][word >> 16 & 0xff] ^ crc32_tables[0][word >> 24];
	return 0;
}

/* For the first @size bytes in resize_map, as it stands on the wire. */
__noinline int stun_fingerprint(__u32 size)
{
	struct crc32_walk walk = { map_only_value(&resize_map), 0xffffffff };

	if (!walk.message)
		return 0;
	bpf_loop(size / 4, crc32_step, &walk, 0);
	return bpf_htonl(~(__u32)walk.crc ^ STUN_FINGERPRINT_MASK);
}

#endif /* XRELAY_BPF_TURN_FINGERPRINT_H */
