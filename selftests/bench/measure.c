// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The two methods. Documentation/performance.rst describes them. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <bpf/bpf.h>

#include "bench.h"
#include "clock.h"
#include "feeder.h"
#include "feeder.skel.h"

#define COUNTED_FRAMES 4000
/* Less than any interrupt costs, and more than any slow path of a relay adds. */
#define INTERRUPT_INSTRUCTIONS 1500
#define TIMED_ROUNDS 10
/* Each leaves a session, and these must not fill the table. */
#define TIMED_REQUESTS 4000
#define HASHES 2000000

static struct feed_head *heads;

/* A tail call needs both programs to agree on whether they take fragments. */
static struct feeder_bpf *feeder_try(const struct target *target, __u32 flags)
{
	struct feeder_bpf *feeder = feeder_bpf__open();

	if (!feeder)
		return NULL;
	bpf_program__set_flags(feeder->progs.feed, flags);
	bpf_program__set_flags(feeder->progs.empty, flags);
	if (!feeder_bpf__load(feeder) &&
	    !bpf_map_update_elem(bpf_map__fd(feeder->maps.target), &(__u32){ 0 }, &target->program,
				 BPF_ANY))
		return feeder;
	feeder_bpf__destroy(feeder);
	return NULL;
}

struct feeder_bpf *feeder_open(const struct target *target)
{
	struct feeder_bpf *feeder = feeder_try(target, BPF_F_XDP_HAS_FRAGS) ?:
									      feeder_try(target, 0);

	if (!feeder)
		errx(1, "the feeder cannot call the pinned program: is it an XDP program?");
	heads = mmap(NULL, FEED_FRAMES * sizeof(*heads), PROT_READ | PROT_WRITE, MAP_SHARED,
		     bpf_map__fd(feeder->maps.heads), 0);
	if (heads == MAP_FAILED)
		err(1, "mmap");
	return feeder;
}

/* A figure counts only if every frame took the path that it is meant to time. */
static void check_progress(const struct target *target, struct load load, __u64 before,
			   __u64 frames)
{
	__u64 handled = target_progress(target, load) - before;

	if (handled != frames)
		errx(1, "the relay handled %llu of %llu frames as expected", handled, frames);
}

static int compare_counts(const void *a, const void *b)
{
	return (*(const __u32 *)a > *(const __u32 *)b) - (*(const __u32 *)a < *(const __u32 *)b);
}

/* The mean of the runs that no interrupt hit. */
static double undisturbed_mean(__u32 *counts, int size)
{
	double total = 0;
	int kept = 0;

	qsort(counts, size, sizeof(*counts), compare_counts);
	while (kept < size && counts[kept] < counts[size / 2] + INTERRUPT_INSTRUCTIONS)
		total += counts[kept++];
	return total / kept;
}

double measure_instructions(struct feeder_bpf *feeder, struct target *target, struct load load)
{
	__u32 full[COUNTED_FRAMES], empty[COUNTED_FRAMES];
	__u64 before = target_progress(target, load);

	/* The first half warms up, and is overwritten. */
	for (int i = 0; i < 2 * COUNTED_FRAMES; i++) {
		struct frame frame;

		target_next_frame(target, load, &frame);
		frame_run(target->program, &frame, NULL, &full[i % COUNTED_FRAMES]);
		frame_run(bpf_program__fd(feeder->progs.empty), &frame, NULL,
			  &empty[i % COUNTED_FRAMES]);
	}
	check_progress(target, load, before, 2L * COUNTED_FRAMES);
	target_shrink(target, target->sessions);
	return undisturbed_mean(full, COUNTED_FRAMES) - undisturbed_mean(empty, COUNTED_FRAMES);
}

static double feed(struct feeder_bpf *feeder, int program, const struct frame *frame, int frames)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame->bytes, .data_size_in = frame->size,
		    .repeat = frames);

	feeder->bss->position = 0;
	if (bpf_map_update_elem(bpf_map__fd(feeder->maps.target), &(__u32){ 0 }, &program,
				BPF_ANY) ||
	    bpf_prog_test_run_opts(bpf_program__fd(feeder->progs.feed), &run))
		err(1, "the feeder failed");
	return run.duration;
}

static void refill(struct feeder_bpf *feeder, struct target *target, struct load load, int frames,
		   struct frame *frame)
{
	bool varied = target->stubbed && load.kind == LOAD_FORWARD;

	for (int i = 0; i < (varied ? 1 : frames); i++) {
		target_next_frame(target, load, frame);
		memcpy(&heads[i], frame->bytes, sizeof(*heads));
	}
	feeder->bss->frame_size = frame->size;
	feeder->bss->shortened_at_head = load.kind == LOAD_ROUTE_REQUEST;
	feeder->bss->sessions = varied ? target->sessions : 0;
	feeder->bss->seed = target->seed;
	feeder->bss->first_turn = target->turns;
	feeder->bss->first_sequence = target->first_sequence;
	target->turns += varied ? frames : 0;
}

static void refill_rooms(struct feeder_bpf *feeder, struct target *target, struct load load,
			 int frames, struct frame *frame)
{
	const struct rooms *rooms = &target->rooms;

	rooms_frame(rooms, load, target->frames, frame);
	memcpy(heads, frame->bytes, sizeof(*heads));
	if (load.kind == LOAD_ROOM_SETTLING)
		rooms_unsettle(rooms);
	feeder->bss->frame_size = frame->size;
	feeder->bss->shortened_at_head = true;
	feeder->bss->rooms = rooms->count;
	if (load.kind == LOAD_ROOM_SEQUENCED)
		feeder->bss->room_field = FEED_PROMUL_SEQUENCE;
	else
		feeder->bss->room_field = rooms->kind.promul ? FEED_ADDRESS_ONLY :
							       FEED_EDGEGAP_SESSION;
	feeder->bss->first_turn = target->frames;
	target->frames += frames;
}

static void refill_turn(struct feeder_bpf *feeder, struct target *target, struct load load,
			struct frame *frame)
{
	allocations_frame(&target->allocations, load, 0, frame);
	memcpy(heads, frame->bytes, sizeof(*heads));
	feeder->bss->frame_size = frame->size;
	feeder->bss->shortened_at_head = true;
	feeder->bss->rooms = target->allocations.count;
	feeder->bss->room_field = load_is_from_peer(load) ? FEED_RELAYED_PORT : FEED_ADDRESS_ONLY;
}

static int frames_a_round(const struct target *target, struct load load)
{
	if (load.kind == LOAD_ROOM_SETTLING)
		return (int)target->rooms.count;
	return load.kind == LOAD_ROUTE_REQUEST ? TIMED_REQUESTS : FEED_FRAMES;
}

/* A mean, since a median would hide what a relay does once a second. */
double measure_time(struct feeder_bpf *feeder, struct target *target, struct load load)
{
	int frames = frames_a_round(target, load);
	struct frame frame = {};
	double total = 0;

	load.run = 0;
	/* Round 0 warms up. */
	for (int round = 0; round <= TIMED_ROUNDS; round++) {
		__u64 before = target_progress(target, load);
		double cost;

		/* Pings and junk can be sent again. */
		if (load_is_for_rooms(load))
			refill_rooms(feeder, target, load, frames, &frame);
		else if (load_is_for_turn(load))
			refill_turn(feeder, target, load, &frame);
		else if (!round || load.kind == LOAD_FORWARD || load.kind == LOAD_ROUTE_REQUEST)
			refill(feeder, target, load, frames, &frame);
		cost = feed(feeder, target->program, &frame, frames) -
		       feed(feeder, bpf_program__fd(feeder->progs.empty), &frame, frames);
		check_progress(target, load, before, frames);
		target_shrink(target, target->sessions);
		total += round ? cost : 0;
	}
	return total / TIMED_ROUNDS;
}

#ifdef __x86_64__
#include <cpuid.h>

/* Each hash waits for the one before, as a packet waits for its own. */
double measure_hash(bool in_pairs)
{
	unsigned int eax, features, ecx, edx;
	const __u8 key[XRELAY_KEY_SIZE] = "any key";
	__u64 start = monotonic_ns();

	if (!__get_cpuid_count(7, 0, &eax, &features, &ecx, &edx) || !(features & bit_SHA))
		return 0;
	for (int i = 0; i < HASHES; i++) {
		if (!in_pairs)
			xrelay_sha256_ni(key, i, i, i, 18, NULL);
		else if (i % 2)
			xrelay_sha256_ni_pair(key, i, i, i, i + 1, i);
		else
			continue;
		__builtin_ia32_lfence();
	}
	return (double)(monotonic_ns() - start) / HASHES;
}
#else
double measure_hash(bool in_pairs)
{
	return 0;
}
#endif
