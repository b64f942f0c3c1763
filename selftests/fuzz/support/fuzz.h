/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the fuzzers share. An input is a list of steps, taken from a fresh start on a fake clock. */
#ifndef XRELAY_FUZZ_H
#define XRELAY_FUZZ_H

#include <assert.h>
#include <string.h>

#include "clock.h"
#include "fatal.h"
#include "random.h"

#define FUZZ_MAX_STEPS 64
#define FUZZ_MAX_STEP 4096
#define FUZZ_START_SECONDS 1800000000ULL
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

struct step {
	/* These three mean what the fuzzer likes. Fixes are bits, and mend what guessing cannot. */
	__u8 action;
	__u8 fixes;
	__u8 who;
	/* Before it: milliseconds up to 127, and from there on twice as long for each ten. */
	__u8 wait;
	__u16 size;
	/* Nothing follows them, so that ASan sees any read beyond. */
	const __u8 *bytes;
};

/* A fuzzer has these, or at least seed and step. The first two are called only once. */
void fuzz_start(void);
/* It also checks that its seeds get as far as they are meant to. */
void fuzz_seed(void);
void fuzz_begin(void);
void fuzz_step(const struct step *step);
void fuzz_end(void);

/* driver.c */
extern __u64 fuzz_chance;

void seed_add(struct step step, const void *bytes, size_t size);
/* Writes the steps added since the last call as one input, and runs it. */
void seed_save(void);
/* The caller's to free(). */
void *exact_copy(const void *bytes, size_t size);

/* steps.c. A fuzzer of something that keeps no state sets this to 1. */
extern size_t fuzz_step_limit;

/* @steps has room for FUZZ_MAX_STEPS, and writing stops at one that does not fit. */
size_t steps_read(struct step *steps, const __u8 *data, size_t size);
size_t steps_write(__u8 *data, size_t room, const struct step *steps, size_t count);

/* libFuzzer's. */
size_t LLVMFuzzerMutate(__u8 *data, size_t size, size_t room);

/* fake_clock.c: the build puts it in place of clock_gettime() and time(). */
extern __u64 fake_elapsed_ns;
/* For a fuzzer that shares the monotonic clock with the kernel. */
extern bool fake_clock_is_off;

/* fake_events.c: libevent's timers. Moves the clock on, and fires those that fall due. */
void fake_events_wait(__u64 ns);

#endif /* XRELAY_FUZZ_H */
