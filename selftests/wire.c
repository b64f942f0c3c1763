// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The word-wise stamp and checksum, against the protocol spelled out in bytes. */
#include <sodium.h>

#include "harness.h"
#include "route_stamp.h"
#include "xrelay_checksum.h"

#define BITS(shift, count) (hash >> (shift) & ((1 << (count)) - 1))

static void plain_stamp(__u8 *packet, const __u8 *input)
{
	static const __u8 choices[] = { 97, 5, 43, 13 };
	__u64 hash = 0xcbf29ce484222325;
	unsigned int sum = 0;

	for (int i = 0; i < 18; i++) {
		hash = (hash ^ input[i]) * 0x100000001b3;
		sum += i < 8 ? 0 : input[i];
	}
	packet[1] = ((sum & 255) ^ sum >> 8 ^ 193) | 1;
	packet[2] = (packet[1] ^ 142) | 1;
	packet[3] = 42 + BITS(54, 2);
	packet[4] = 200 + BITS(24, 5);
	packet[5] = 5 + BITS(18, 6);
	packet[6] = BITS(0, 8);
	packet[7] = 78 + BITS(16, 2);
	packet[8] = 96 + BITS(32, 7);
	packet[9] = 100 + BITS(10, 6);
	packet[10] = BITS(56, 1) ? 7 : 79;
	packet[11] = BITS(39, 1) ? 83 : 37;
	packet[12] = 124 + BITS(40, 3);
	packet[13] = 175 + BITS(13, 3);
	packet[14] = 33 + BITS(48, 6);
	packet[15] = choices[BITS(8, 2)];
	packet[16] = 210 + BITS(43, 5);
	packet[17] = 17 + BITS(57, 7);
}

static bool plain_filter(const __u8 *packet)
{
	static const __u8 low[] = { 1,	 0, 0, 42,  200, 5,  0, 78,  96,
				    100, 0, 0, 124, 175, 33, 0, 210, 17 };
	static const __u8 high[] = { 14,  255, 255, 45,	 231, 68, 255, 81,  223,
				     227, 255, 255, 131, 182, 96, 255, 241, 144 };

	for (int i = 0; i < 18; i++)
		if (packet[i] < low[i] || packet[i] > high[i])
			return false;
	return packet[2] == ((packet[1] ^ 142) | 1) && (packet[10] == 79 || packet[10] == 7) &&
	       (packet[11] == 37 || packet[11] == 83) &&
	       (packet[15] == 97 || packet[15] == 5 || packet[15] == 43 || packet[15] == 13);
}

TEST(stamps_match_the_definition)
{
	__u64 random = 1;

	for (int i = 0; i < 100000; i++) {
		struct route_packet packet = { .bytes = { 3 } };
		__u8 input[18], expected[18] = { 3 };

		random_fill(&random, input, sizeof(input));
		if (i == 0)
			memset(input, 0xff, sizeof(input));
		packet.length = load16(input + 16);
		plain_stamp(expected, input);
		route_packet_stamp(&packet, input, load32(input + 8), load32(input + 12));
		ASSERT_EQ(0, memcmp(expected, packet.bytes, sizeof(expected)));
	}
}

TEST(filter_matches_the_definition_for_every_byte)
{
	__u64 random = 2;

	for (int i = 0; i < 200 * 18; i++) {
		__u8 input[18], packet[18] = { 1 + i % 14 };

		random_fill(&random, input, sizeof(input));
		plain_stamp(packet, input);
		for (int value = 0; value < 256; value++) {
			packet[i % 18] = value;
			ASSERT_EQ(plain_filter(packet),
				  route_stamp_plausible(packet, &(__u8){ false }));
		}
	}
}

TEST(checksum_fold_keeps_every_carry)
{
	__u64 random = 3;

	for (int i = 0; i < 1000000; i++) {
		__u64 sum = random_next(&random) >> (16 + i % 48);
		__u64 folded;

		/* The edges are at the multiples of 65535. */
		if (i % 2 && sum > 0xffff)
			sum = sum / 0xffff * 0xffff + i % 3 - 1;
		for (folded = sum; folded >> 16;)
			folded = (folded & 0xffff) + (folded >> 16);
		ASSERT_EQ(folded, checksum_fold(sum));
	}
}

TEST(tags_and_tokens_hash_the_fields_in_order)
{
	const struct route_header header = { 0x0807060504030201, 0x100f0e0d0c0b0a09, 0x11 };
	const struct route_ping_claim claim = { 0x0706050403020100, htonl(0x08090a0b),
						htonl(0x0c0d0e0f), htons(0x1011), htons(0x1213) };
	__u8 message[52] = "a key of thirty-two bytes, or so";
	__u8 expected[32], token[32];

	for (int i = 0; i < 20; i++)
		message[32 + i] = i;
	crypto_hash_sha256(expected, message, 50);
	EXPECT_EQ(load64(expected), route_header_tag(message, 0, &header));
	crypto_hash_sha256(expected, message, 52);
	route_ping_token(token, message, &claim);
	EXPECT_EQ(0, memcmp(expected, token, sizeof(token)));
}

TEST_HARNESS_MAIN
