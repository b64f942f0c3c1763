/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A fixture that holds crypto.bpf.c, on the module if that is loaded. */
#ifndef XRELAY_TEST_CRYPTO_FIXTURE_H
#define XRELAY_TEST_CRYPTO_FIXTURE_H

#include <sodium.h>

#include "../crypto.h"
#include "harness.h"

/* After crypto.h, whose types it uses. */
#include "crypto.skel.h"

FIXTURE(crypto)
{
	struct crypto_bpf *bpf;
	struct crypto_job *job;
	__u64 random;
};

FIXTURE_SETUP(crypto)
{
	struct bpf_program *program;

	ASSERT_LE(0, sodium_init());
	self->bpf = crypto_bpf__open();
	ASSERT_NE(NULL, self->bpf);
	if (!access("/sys/module/xrelay", F_OK))
		bpf_object__for_each_program(program, self->bpf->obj)
			bpf_program__set_autoload(program,
						  program != self->bpf->progs.unchecked_buffers);
	ASSERT_EQ(0, crypto_bpf__load(self->bpf));
	self->job = &self->bpf->bss->job;
	self->random = 1;
}

FIXTURE_TEARDOWN(crypto)
{
	crypto_bpf__destroy(self->bpf);
}

static inline int run_program(const struct bpf_program *program)
{
	static const struct frame frame = { .size = ETH_HLEN };

	return frame_run(bpf_program__fd(program), &frame, NULL, NULL);
}

#define RUN(name) run_program(self->bpf->progs.name)

/* Fills the job at random, and seals the first @size bytes of its text. */
static inline void seal_random(struct crypto_job *job, __u64 *random, __u8 *plain, size_t size)
{
	random_fill(random, job, sizeof(*job));
	memcpy(plain, job->text, size);
	crypto_aead_xchacha20poly1305_ietf_encrypt(job->text, NULL, plain, size, NULL, 0, NULL,
						   job->crypto.nonce, job->crypto.key);
}

#endif /* XRELAY_TEST_CRYPTO_FIXTURE_H */
