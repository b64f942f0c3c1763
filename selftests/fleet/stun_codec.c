// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The daemon's reader and writer of STUN, against published messages and each other. */
#include <openssl/evp.h>

#include "harness.h"
#include "stun.h"
#include "daemon/turn_password.h"
#include "turn_rig.h"

#define SHORT_TERM "VOkJxbRl1RmTxUk/WvJxBt"
#define MATRIX "\u30de\u30c8\u30ea\u30c3\u30af\u30b9"
#define LONG_TERM MATRIX ":example.org:TheMatrIX"

/* RFC 5769, sections 2.1 to 2.4. */
static const char *const request[] = {
	"000100582112a442b7e7a701bc34d686fa87dfae802200105354554e207465737420636c69656e7400240004",
	"6e0001ff80290008932ff9b151263b36000600096576746a3a68367659202020000800149aeaa70cbfd8cb56",
	"781ef2b5b2d3f249c1b571a280280004e57a3bcf",
	NULL,
};
static const char *const ipv4_response[] = {
	"0101003c2112a442b7e7a701bc34d686fa87dfae8022000b7465737420766563746f7220002000080001a147",
	"e112a643000800142b91f599fd9e90c38c7489f92af9ba53f06be7d780280004c07d4c96",
	NULL,
};
static const char *const ipv6_response[] = {
	"010100482112a442b7e7a701bc34d686fa87dfae8022000b7465737420766563746f7220002000140002a147",
	"0113a9faa5d3f179bc25f4b5bed2b9d900080014a382954e4be67bf11784c97c8292c275bfe3ed4180280004",
	"c8fb0b4c",
	NULL,
};
static const char *const long_term_request[] = {
	"000100602112a44278ad3433c6ad72c029da412e00060012e3839ee38388e383aae38383e382afe382b90000",
	"0015001c662f2f3439396b39353464364f4c33346f4c394653547679363473410014000b6578616d706c652e",
	"6f72670000080014f67024656dd64a3e02b8e0712e85c9a28ca89666",
	NULL,
};
/* RFC 8489, appendix B.1, as erratum 6268 corrects it. */
static const char *const sha256_request[] = {
	"000100902112a44278ad3433c6ad72c029da412e001e00204a3cf38fef6992bda952c6780417da0f24819415",
	"569e60b205c46e41407f1704001500296f624d61744a6f733241414143662f2f3439396b39353464364f4c33",
	"346f4c394653547679363473410000000014000b6578616d706c652e6f726700001d000400020000001c0020",
	"b5c7bf005b6c52a21c51c5e892f81924136296cb927c43149309278cc6518e65",
	NULL,
};
/* Recorded from RNL: the SHA-256 key, and no PASSWORD-ALGORITHM. */
static const char *const rnl_request[] = {
	"000300682112a4420b3b34a97ab0fa3af1506e610019000411000000000d0004000002580006000175000000",
	"001400097475726e2e746573740000000015001039333731323665306534346461313530001c00209f1310c4",
	"8e18e57c3ad59a942a4dd81ace7e5e8503769dcef02a67c88206426b802800044a314d8c",
	NULL,
};

static const struct stun_key short_term_key = { STUN_INTEGRITY, SHORT_TERM,
						sizeof(SHORT_TERM) - 1 };

static struct packet packet_of(const char *const *lines)
{
	struct packet packet = {};

	for (; *lines; lines++)
		packet = packet_join(packet, packet_hex(*lines));
	return packet;
}

static struct stun_key long_term_key(enum stun_attribute integrity, const char *credentials)
{
	const EVP_MD *hash = integrity == STUN_INTEGRITY ? EVP_md5() : EVP_sha256();
	struct stun_key key = { .integrity = integrity, .size = EVP_MD_get_size(hash) };

	EVP_Digest(credentials, strlen(credentials), key.bytes, NULL, hash, NULL);
	return key;
}

static bool holds(struct stun_value value, const void *bytes, size_t length)
{
	return value.bytes && value.length == length && !memcmp(value.bytes, bytes, length);
}

static bool says(const struct stun_message *message, enum stun_attribute type, const char *text)
{
	return holds(stun_value(message, type), text, strlen(text));
}

static bool is_authentic(struct stun_message *message, const struct packet *packet,
			 struct stun_key key)
{
	return stun_parse(message, packet->bytes, packet->length) == STUN_SOUND &&
	       stun_verify(message, &key);
}

TEST(the_short_term_request_is_read)
{
	struct packet packet = packet_of(request);
	struct stun_message message;

	ASSERT_TRUE(is_authentic(&message, &packet, short_term_key));
	EXPECT_EQ(STUN_BINDING, message.type);
	EXPECT_TRUE(message.fingerprinted);
	EXPECT_TRUE(says(&message, STUN_USERNAME, "evtj:h6vY"));
	/* ICE's PRIORITY. */
	ASSERT_EQ(1, message.unknown_count);
	EXPECT_EQ(htons(0x0024), message.unknown[0]);
	packet.bytes[packet.length - 1] ^= 1;
	EXPECT_EQ(STUN_BAD_FINGERPRINT, stun_parse(&message, packet.bytes, packet.length));
}

TEST(the_responses_are_read_and_written)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		struct packet packet = packet_of(ipv6 ? ipv6_response : ipv4_response);
		union xrelay_ip ip, mapped = ip_make(ipv6 ? "2001:db8:1234:5678:11:2233:4455:6677" :
							    "192.0.2.1");
		struct stun_message message;
		struct stun_answer answer;
		struct stun_value value;
		__be16 port = 0;

		ASSERT_TRUE(is_authentic(&message, &packet, short_term_key));
		value = stun_value(&message, STUN_XOR_MAPPED_ADDRESS);
		ASSERT_TRUE(stun_read_address(packet.bytes, value.bytes, value.length, &ip, &port));
		EXPECT_TRUE(xrelay_ip_equal(&mapped, &ip));
		EXPECT_EQ(32853, ntohs(port));

		stun_begin(&answer, &message);
		stun_add(&answer, 0x8022, "test vector", 11);
		/* The RFC pads with a space. */
		answer.bytes[answer.size - 1] = ' ';
		answer.size = stun_write_address(answer.bytes, answer.size, STUN_XOR_MAPPED_ADDRESS,
						 &mapped, port);
		stun_finish(&answer, STUN_BINDING | STUN_SUCCESS, &short_term_key, true);
		ASSERT_EQ(packet.length, answer.size);
		EXPECT_EQ(0, memcmp(packet.bytes, answer.bytes, answer.size));
	}
}

TEST(the_long_term_request_is_read)
{
	struct packet packet = packet_of(long_term_request);
	struct stun_message message;

	ASSERT_TRUE(is_authentic(&message, &packet, long_term_key(STUN_INTEGRITY, LONG_TERM)));
	EXPECT_FALSE(message.fingerprinted);
	EXPECT_TRUE(says(&message, STUN_USERNAME, MATRIX));
	EXPECT_TRUE(says(&message, STUN_REALM, "example.org"));
	EXPECT_TRUE(says(&message, STUN_NONCE, "f//499k954d6OL34oL9FSTvy64sA"));
	EXPECT_FALSE(stun_verify(&message, &short_term_key));
}

TEST(the_sha256_request_is_read)
{
	struct packet packet = packet_of(sha256_request);
	struct stun_message message;

	ASSERT_TRUE(
		is_authentic(&message, &packet, long_term_key(STUN_INTEGRITY_SHA256, LONG_TERM)));
	EXPECT_TRUE(holds(stun_value(&message, STUN_PASSWORD_ALGORITHM), "\0\2\0\0", 4));
	/* USERHASH. */
	ASSERT_EQ(1, message.unknown_count);
	EXPECT_EQ(htons(0x001e), message.unknown[0]);
	EXPECT_FALSE(is_authentic(&message, &packet, long_term_key(STUN_INTEGRITY, LONG_TERM)));
}

TEST(rnls_request_is_read)
{
	struct packet packet = packet_of(rnl_request);
	struct stun_message message;

	ASSERT_TRUE(is_authentic(&message, &packet,
				 long_term_key(STUN_INTEGRITY_SHA256, "u:turn.test:p")));
	EXPECT_EQ(STUN_ALLOCATE, message.type);
	EXPECT_TRUE(says(&message, STUN_USERNAME, "u"));
	EXPECT_TRUE(holds(stun_value(&message, STUN_LIFETIME), "\0\0\x02\x58", 4));
	EXPECT_FALSE(stun_has(&message, STUN_PASSWORD_ALGORITHM));
	EXPECT_EQ(0, message.unknown_count);
}

TEST(a_password_follows_from_the_shared_secret)
{
	struct turn_password password = turn_password("example-secret", "1900000000:alice");

	EXPECT_STREQ("expXp/TchYCp2GZDve5XVzgk2K0=", password.text);
}

TEST(what_follows_integrity_does_not_count)
{
	struct packet packet = packet_of(long_term_request);
	struct stun_message message;

	message_add(&packet, STUN_LIFETIME, PACKET(0, 0, 0, 0), 0);
	message_add(&packet, STUN_REALM, PACKET('x'), 0);
	ASSERT_TRUE(is_authentic(&message, &packet, long_term_key(STUN_INTEGRITY, LONG_TERM)));
	EXPECT_FALSE(stun_has(&message, STUN_LIFETIME));
	EXPECT_EQ(NULL, stun_next_value(&message, stun_value(&message, STUN_REALM)).bytes);
}

#define VALUES 4

/* Each value is a DATA attribute, with another kind after it. */
static struct packet written(__u64 *random, const struct packet *values, const struct stun_key *key,
			     bool fingerprint)
{
	struct packet packet = message_begin(random, STUN_REFRESH);
	struct stun_answer answer;

	random_fill(random, &answer, sizeof(answer));
	stun_begin(&answer, &(struct stun_message){ .bytes = packet.bytes });
	for (int i = 0; i < VALUES; i++) {
		stun_add(&answer, STUN_DATA, values[i].bytes, values[i].length);
		stun_add(&answer, STUN_NONCE, "nonce", random_below(random, 6));
	}
	stun_finish(&answer, STUN_REFRESH | STUN_SUCCESS, key, fingerprint);
	memcpy(packet.bytes, answer.bytes, answer.size);
	packet.length = answer.size;
	return packet;
}

TEST(what_is_written_is_read_back_and_no_change_goes_unseen)
{
	__u64 random = 1;

	for (int i = 0; i < 2000; i++) {
		struct stun_key key = { .integrity = i % 2 ? STUN_INTEGRITY : STUN_INTEGRITY_SHA256,
					.size = 1 + random_below(&random, 32) };
		struct packet values[VALUES], packet;
		bool fingerprint = i / 2 % 2;
		struct stun_message message;
		struct stun_value value;

		random_fill(&random, key.bytes, key.size);
		for (int j = 0; j < VALUES; j++)
			values[j] = packet_random(&random, random_below(&random, 90));
		packet = written(&random, values, &key, fingerprint);
		ASSERT_TRUE(is_authentic(&message, &packet, key));
		ASSERT_EQ(fingerprint, message.fingerprinted);
		value = stun_value(&message, STUN_DATA);
		for (int j = 0; j < VALUES; j++, value = stun_next_value(&message, value))
			ASSERT_TRUE(holds(value, values[j].bytes, values[j].length));
		ASSERT_EQ(NULL, value.bytes);
		packet.bytes[random_below(&random, message.end)] ^= 1 << random_below(&random, 8);
		ASSERT_FALSE(is_authentic(&message, &packet, key));
	}
}

TEST_HARNESS_MAIN
