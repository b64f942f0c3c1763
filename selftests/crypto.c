// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The cryptography in use against libsodium, on random inputs. Which that is
 * depends on the machine: portable, or the module with or without SHA-NI.
 */
#include "crypto_fixture.h"

#define ROUNDS 3000

static void flip_a_bit(__u64 *random, void *buffer, size_t size)
{
	__u32 bit = random_below(random, size * 8);

	((__u8 *)buffer)[bit / 8] ^= 1 << bit % 8;
}

RELAY_TEST(crypto, header_tags)
{
	struct crypto_job *job = self->job;

	for (int i = 0; i < ROUNDS; i++) {
		random_fill(&self->random, job, sizeof(*job));
		job->packet.tag = route_header_tag(job->crypto.key, job->packet.prefix.type,
						   &job->packet.header);
		ASSERT_EQ(1, RUN(header_verify));
		flip_a_bit(&self->random, &job->packet.header, 25);
		ASSERT_EQ(0, RUN(header_verify));
	}
}

RELAY_TEST(crypto, tags_ahead)
{
	const char *hash = getenv("XRELAY_EXPECT_HASH");
	struct crypto_job *job = self->job;
	struct route_header *header = &job->packet.header;
	int ahead = 0;

	for (int i = 0; i < ROUNDS; i++) {
		int verdict;

		random_fill(&self->random, job, sizeof(*job));
		/* So that adding one carries into every byte in turn. */
		header->sequence |= ~0ULL >> i % 64;
		job->packet.tag = route_header_tag(job->crypto.key, job->packet.prefix.type,
						   header);
		verdict = RUN(header_verify_ahead);
		ASSERT_NE(XRELAY_TAG_WRONG, verdict);
		header->sequence++;
		ahead += verdict == XRELAY_TAG_AHEAD;
		if (verdict == XRELAY_TAG_AHEAD)
			ASSERT_EQ(route_header_tag(job->crypto.key, job->packet.prefix.type,
						   header),
				  job->next_tag);
		ASSERT_EQ(XRELAY_TAG_WRONG, RUN(header_verify_ahead));
	}
	EXPECT_EQ(hash && !strcmp(hash, "sha-ni") ? ROUNDS : ahead, ahead);
}

RELAY_TEST(crypto, ping_tokens)
{
	struct crypto_job *job = self->job;

	for (int i = 0; i < ROUNDS; i++) {
		random_fill(&self->random, job, sizeof(*job));
		route_ping_token(job->digest, job->crypto.key, &job->claim);
		ASSERT_EQ(1, RUN(ping_verify));
		flip_a_bit(&self->random, job->digest, sizeof(job->digest));
		ASSERT_EQ(0, RUN(ping_verify));
	}
}

RELAY_TEST(crypto, sealed_tokens)
{
	struct crypto_job *job = self->job;

	for (int i = 0; i < 2 * ROUNDS; i++) {
		size_t size = i % 2 ? sizeof(struct route_token) :
				      sizeof(struct route_continue_token);
		bool damaged = i & 2;
		__u8 expected[CRYPTO_TEXT_MAX];

		seal_random(job, &self->random, expected, size);
		job->size = size;
		if (damaged) {
			/* It must stay as it is, for the second key to be tried. */
			flip_a_bit(&self->random, job->text, size + 16);
			memcpy(expected, job->text, size);
		}
		ASSERT_EQ(!damaged, RUN(open_token));
		ASSERT_EQ(0, memcmp(expected, job->text, size));
	}
}

static void fill_with_extremes(__u64 *random, __u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += 16) {
		memset(bytes + i, random_below(random, 2) ? 0xff : 0, 16);
		bytes[i] ^= random_below(random, 8);
	}
}

RELAY_TEST(crypto, portable_poly1305_at_its_edges)
{
	struct crypto_job *job = self->job;

	for (int i = 0; i < 5 * ROUNDS; i++) {
		__u8 expected[16];

		fill_with_extremes(&self->random, job->crypto.key, XRELAY_KEY_SIZE);
		fill_with_extremes(&self->random, job->text, 48);
		crypto_onetimeauth_poly1305(expected, job->text, 48, job->crypto.key);
		ASSERT_EQ(0, RUN(authenticate_three_blocks));
		ASSERT_EQ(0, memcmp(expected, job->digest, sizeof(expected)));
	}
}

TEST_HARNESS_MAIN
