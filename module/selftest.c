// SPDX-License-Identifier: GPL-2.0
/* Known answers for every implementation: one right, and one that is damaged. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kernel.h>
#include <linux/string.h>

#include "keyed_hash.h"
#include "xrelay.h"
#include "xrelay_kfuncs.h"

/* FIPS 180-4's example, "abc". */
static const u8 abc_digest[] = {
	0xba, 0x78, 0x16, 0xbf, 0x8f, 0x01, 0xcf, 0xea, 0x41, 0x41, 0x40,
	0xde, 0x5d, 0xae, 0x22, 0x23, 0xb0, 0x03, 0x61, 0xa3, 0x96, 0x17,
	0x7a, 0x9c, 0xb4, 0x10, 0xff, 0x61, 0xf2, 0x00, 0x15, 0xad,
};

/*
 * The key counts up from 0x80; nonce, packet and claim count up from 0x40. Key,
 * nonce and text begin the example of draft-irtf-cfrg-xchacha, here without its
 * associated data. The answers are libsodium's and Python's.
 */
#define KEY_START 0x80
#define INPUT_START 0x40

static const char plaintext[] =
	"Ladies and Gentlemen of the class of '99: If I could offer you only one";

static const u8 sealed[] = {
	0xbd, 0x6d, 0x17, 0x9d, 0x3e, 0x83, 0xd4, 0x3b, 0x95, 0x76, 0x57, 0x94, 0x93, 0xc0, 0xe9,
	0x39, 0x57, 0x2a, 0x17, 0x00, 0x25, 0x2b, 0xfa, 0xcc, 0xbe, 0xd2, 0x90, 0x2c, 0x21, 0x39,
	0x6c, 0xbb, 0x73, 0x1c, 0x7f, 0x1b, 0x0b, 0x4a, 0xa6, 0x44, 0x0b, 0xf3, 0xa8, 0x2f, 0x4e,
	0xda, 0x7e, 0x39, 0xae, 0x64, 0xc6, 0x70, 0x8c, 0x54, 0xc2, 0x16, 0xcb, 0x96, 0xb7, 0x2e,
	0x12, 0x13, 0xb4, 0x52, 0x2f, 0x8c, 0x9b, 0xa4, 0x0d, 0xb5, 0xd9, 0x5a, 0x87, 0x42, 0xd5,
	0xc4, 0x62, 0xd0, 0x07, 0xb3, 0xf1, 0x36, 0xf2, 0xa7, 0xdf, 0x01, 0xab,
};

static const u8 header_digest[] = {
	0x6e, 0x74, 0xfb, 0x6d, 0xef, 0xb8, 0x56, 0xdc, 0xad, 0xb4, 0xa1,
	0xdd, 0x57, 0x92, 0x1a, 0xf1, 0x7d, 0x1e, 0x3a, 0x08, 0xd5, 0x43,
	0xa9, 0xc9, 0xac, 0x59, 0x4f, 0xb9, 0xfd, 0xf2, 0x4c, 0x53,
};

static const u8 ping_digest[] = {
	0x57, 0x91, 0x53, 0x9a, 0x8d, 0xee, 0x3f, 0x4e, 0xc8, 0xa0, 0x76,
	0x78, 0x8e, 0xb2, 0x5b, 0x01, 0xea, 0xae, 0x85, 0x47, 0x8c, 0x96,
	0xb1, 0xa1, 0x5b, 0x4f, 0x08, 0xff, 0xfa, 0x0e, 0xdf, 0xf2,
};

struct inputs {
	struct chacha20poly1305_crypto crypto;
	struct route_session_packet packet;
	struct route_ping_claim claim;
};

static void count_up(void *buffer, size_t size, u8 start)
{
	for (size_t i = 0; i < size; i++)
		((u8 *)buffer)[i] = start + i;
}

static bool test_sha256(struct inputs *in)
{
	u8 digest[XRELAY_SHA256_SIZE];
	char message[] = "abc";

	return !bpf_relay_sha256(message, 3, digest, sizeof(digest)) &&
	       !memcmp(digest, abc_digest, sizeof(digest));
}

static bool test_decrypt(struct inputs *in)
{
	u8 text[sizeof(sealed)];

	memcpy(text, sealed, sizeof(text));
	text[sizeof(text) - 1] ^= 1;
	if (bpf_relay_xchacha20poly1305_decrypt(text, sizeof(text), &in->crypto))
		return false;
	text[sizeof(text) - 1] ^= 1;
	return bpf_relay_xchacha20poly1305_decrypt(text, sizeof(text), &in->crypto) &&
	       !memcmp(text, plaintext, strlen(plaintext));
}

static bool hash_gives(bool sha_ni, const u8 *key, struct keyed_tail tail, const u8 *answer)
{
	struct keyed_digest digest;

	if (sha_ni && !xrelay_simd_begin())
		return false;
	return xrelay_keyed_hash(sha_ni, key, tail, &digest) == load64(answer) &&
	       !memcmp(&digest, answer, sizeof(digest));
}

static bool test_keyed_hash(struct inputs *in, bool sha_ni)
{
	return hash_gives(sha_ni, in->crypto.key,
			  route_header_tail(in->packet.prefix.type, &in->packet.header),
			  header_digest) &&
	       hash_gives(sha_ni, in->crypto.key, route_ping_tail(&in->claim), ping_digest);
}

static bool test_library(struct inputs *in)
{
	return test_keyed_hash(in, false);
}

static bool test_sha_ni(struct inputs *in)
{
	return !xrelay_sha_ni_available() || test_keyed_hash(in, true);
}

static bool test_header_verify(struct inputs *in)
{
	struct route_session_packet packet = in->packet;

	packet.tag = load64(header_digest);
	if (!bpf_xrelay_header_verify(in->crypto.key, XRELAY_KEY_SIZE, &packet, sizeof(packet)))
		return false;
	packet.tag ^= BIT_ULL(63);
	return !bpf_xrelay_header_verify(in->crypto.key, XRELAY_KEY_SIZE, &packet, sizeof(packet));
}

/* The sequence carries into its last byte, which lies in another word of the block. */
static bool test_header_ahead(struct inputs *in)
{
	struct route_session_packet packet = in->packet;
	u8 *key = in->crypto.key;
	struct keyed_tail tail;
	u64 next_tag;
	int verdict;

	packet.header.sequence = GENMASK_ULL(55, 0);
	tail = route_header_tail(packet.prefix.type, &packet.header);
	packet.tag = xrelay_keyed_hash(false, key, tail, NULL);
	verdict = bpf_xrelay_header_verify_ahead(key, XRELAY_KEY_SIZE, &packet, sizeof(packet),
						 &next_tag);
	packet.header.sequence++;
	if (verdict != XRELAY_TAG_AHEAD)
		return verdict == XRELAY_TAG_RIGHT;
	packet.tag = next_tag;
	return bpf_xrelay_header_verify(key, XRELAY_KEY_SIZE, &packet, sizeof(packet));
}

static bool test_ping_verify(struct inputs *in)
{
	u8 token[XRELAY_SHA256_SIZE];

	memcpy(token, ping_digest, sizeof(token));
	if (!bpf_xrelay_ping_verify(in->crypto.key, XRELAY_KEY_SIZE, token, sizeof(token),
				    &in->claim))
		return false;
	token[sizeof(token) - 1] ^= 1;
	return !bpf_xrelay_ping_verify(in->crypto.key, XRELAY_KEY_SIZE, token, sizeof(token),
				       &in->claim);
}

static const struct {
	const char *name;
	bool (*passes)(struct inputs *in);
} tests[] = {
	{ "sha256", test_sha256 },
	{ "xchacha20poly1305", test_decrypt },
	{ "keyed hash, library", test_library },
	{ "keyed hash, sha-ni", test_sha_ni },
	{ "header tag", test_header_verify },
	{ "header tag, ahead", test_header_ahead },
	{ "ping token", test_ping_verify },
};

static bool passed;

bool xrelay_selftest_passed(void)
{
	return READ_ONCE(passed);
}

int xrelay_selftest(void)
{
	struct inputs in;
	int err = 0;

	count_up(in.crypto.key, sizeof(in.crypto.key), KEY_START);
	count_up(in.crypto.nonce, sizeof(in.crypto.nonce), INPUT_START);
	count_up(&in.packet, sizeof(in.packet), INPUT_START);
	count_up(&in.claim, sizeof(in.claim), INPUT_START);
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		if (tests[i].passes(&in))
			continue;
		pr_err("self-test failed: %s\n", tests[i].name);
		err = -EBADMSG;
	}
	WRITE_ONCE(passed, !err);
	return err;
}
