// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From libFuzzer to a fuzzer's steps. Seeds are written to the folder in XRELAY_FUZZ_SEEDS. */
#include <limits.h>
#include <sodium.h>
#include <stdio.h>

#include "fuzz.h"

__u64 fuzz_chance;

static __u8 seed[16384];
static size_t seed_size;

__attribute__((weak)) void fuzz_start(void)
{
}

__attribute__((weak)) void fuzz_begin(void)
{
}

__attribute__((weak)) void fuzz_end(void)
{
}

static uint32_t seeded_word(void)
{
	return random_next(&fuzz_chance);
}

static void seeded_bytes(void *buffer, size_t size)
{
	random_fill(&fuzz_chance, buffer, size);
}

void *exact_copy(const void *bytes, size_t size)
{
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): ASan gives an empty block. */
	void *copy = allocated(malloc(size));

	return size ? memcpy(copy, bytes, size) : copy;
}

static __u64 wait_ns(__u8 wait)
{
	return NSEC_PER_MSEC * (wait < 128 ? wait : 128 << (wait - 128) / 10);
}

int LLVMFuzzerTestOneInput(const __u8 *data, size_t size)
{
	struct step steps[FUZZ_MAX_STEPS];
	size_t count = steps_read(steps, data, size);

	fuzz_chance = 1;
	fake_elapsed_ns = 0;
	fuzz_begin();
	for (struct step *step = steps; step < steps + count; step++) {
		step->bytes = exact_copy(step->bytes, step->size);
		fake_events_wait(wait_ns(step->wait));
		fuzz_step(step);
		free((void *)step->bytes);
	}
	fuzz_end();
	return 0;
}

void seed_add(struct step step, const void *bytes, size_t size)
{
	size_t written;

	assert(size <= FUZZ_MAX_STEP);
	step.bytes = bytes ?: "";
	step.size = size;
	written = steps_write(seed + seed_size, sizeof(seed) - seed_size, &step, 1);
	assert(written);
	seed_size += written;
}

void seed_save(void)
{
	static unsigned int number;
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%u", getenv("XRELAY_FUZZ_SEEDS"), number++);
	file = fopen(path, "we");
	if (!file || fwrite(seed, seed_size, 1, file) != 1 || fclose(file))
		err(EXIT_FAILURE, "%s", path);
	LLVMFuzzerTestOneInput(seed, seed_size);
	seed_size = 0;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static randombytes_implementation seeded = { .random = seeded_word, .buf = seeded_bytes };

	randombytes_set_implementation(&seeded);
	if (sodium_init() < 0)
		errx(EXIT_FAILURE, "libsodium cannot start");
	fuzz_start();
	if (getenv("XRELAY_FUZZ_SEEDS"))
		fuzz_seed();
	return 0;
}
