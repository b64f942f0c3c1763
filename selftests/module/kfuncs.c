// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The kfuncs as any program may call them: every size, right or wrong. */
#include "crypto_fixture.h"

RELAY_TEST(crypto, sha256_of_every_size)
{
	struct crypto_job *job = self->job;
	__u8 expected[XRELAY_SHA256_SIZE];

	for (int size = 0; size <= CRYPTO_TEXT_MAX; size++) {
		random_fill(&self->random, job, sizeof(*job));
		job->size = size;
		job->second_size = sizeof(expected);
		crypto_hash_sha256(expected, job->text, size);
		ASSERT_EQ(0, RUN(raw_sha256));
		ASSERT_EQ(0, memcmp(expected, job->digest, sizeof(expected)));
	}
}

RELAY_TEST(crypto, sha256_refuses_a_short_output)
{
	self->job->size = 3;
	self->job->second_size = XRELAY_SHA256_SIZE - 1;
	EXPECT_EQ(-EINVAL, RUN(raw_sha256));
	EXPECT_TRUE(sodium_is_zero(self->job->digest, XRELAY_SHA256_SIZE));
}

RELAY_TEST(crypto, decrypt_of_every_size)
{
	struct crypto_job *job = self->job;
	__u8 plain[CRYPTO_TEXT_MAX];

	for (int size = 0; size <= CRYPTO_TEXT_MAX - 16; size++) {
		seal_random(job, &self->random, plain, size);
		job->size = size + 15;
		ASSERT_EQ(0, RUN(raw_decrypt));
		job->size = size + 16;
		ASSERT_EQ(1, RUN(raw_decrypt));
		ASSERT_EQ(0, memcmp(plain, job->text, size));
	}
}

RELAY_TEST(crypto, verifiers_take_one_size_only)
{
	struct crypto_job *job = self->job;

	job->packet.tag = route_header_tag(job->crypto.key, 0, &job->packet.header);
	route_ping_token(job->digest, job->crypto.key, &job->claim);
	for (job->size = 0; job->size <= 48; job->size++) {
		for (job->second_size = 0; job->second_size <= 48; job->second_size++) {
			ASSERT_EQ(job->size == 32 && job->second_size == 43,
				  RUN(raw_header_verify));
			ASSERT_EQ(job->size == 32 && job->second_size == 32, RUN(raw_ping_verify));
		}
	}
}

RELAY_TEST(crypto, null_is_refused_by_the_verifier_or_by_the_kfunc)
{
	crypto_bpf__destroy(self->bpf);
	self->bpf = crypto_bpf__open();
	ASSERT_NE(NULL, self->bpf);
	bpf_program__set_autoload(self->bpf->progs.unchecked_buffers, true);
	libbpf_set_print(NULL);
	if (crypto_bpf__load(self->bpf)) {
		EXPECT_EQ(EACCES, errno);
		return;
	}
	for (__u32 argument = 0; argument < 3; argument++) {
		self->bpf->bss->job.size = argument;
		EXPECT_EQ(argument < 2 ? -EINVAL : 0, RUN(unchecked_buffers));
	}
}

TEST_HARNESS_MAIN
