// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 *   scaling PINS
 *
 * What two CPUs forward on different sessions, against one. PINS holds the stubbed object.
 * Two virtual CPUs may share a core, so an empty program shows what the machine allows.
 */
#include <err.h>
#include <pthread.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>

#include <bpf/bpf.h>

#include "bench.h"
#include "clock.h"
#include "feeder.h"
#include "feeder.skel.h"

#define WORKERS 2
#define SESSIONS_EACH 500
#define ROUNDS 3
/* Long, since the kernel waits for RCU before and after a test run. */
#define RUN_SECONDS 0.3
#define WARMING_FRAMES 1000000

static const struct load load = { .kind = LOAD_FORWARD, .payload = 100 };

/* Each has a feeder of its own, and its own seed of session ids. */
struct worker {
	struct target target;
	struct feeder_bpf *feeder;
	struct frame frame;
	cpu_set_t cpu;
	pthread_t thread;
	int frames;
	__u64 cpu_ns;
};

static void worker_open(struct worker *worker, const char *pins, int cpu)
{
	struct target *target = &worker->target;

	CPU_SET(cpu, &worker->cpu);
	target_open(target, pins, false);
	if (!target->stubbed)
		errx(1, "load stubbed.bpf.o in %s", pins);
	target_grow(target, SESSIONS_EACH);
	target_next_frame(target, load, &worker->frame);
	worker->feeder = feeder_open(target);
	worker->feeder->bss->frame_size = worker->frame.size;
	worker->feeder->bss->sessions = target->sessions;
	worker->feeder->bss->seed = target->seed;
	worker->feeder->bss->first_sequence = target->first_sequence;
	if (bpf_map_update_elem(bpf_map__fd(worker->feeder->maps.heads), &(__u32){ 0 },
				worker->frame.bytes, BPF_ANY))
		err(1, "cannot store a frame");
}

static void worker_aim(struct worker *worker, bool empty)
{
	int program = empty ? bpf_program__fd(worker->feeder->progs.empty) : worker->target.program;

	if (bpf_map_update_elem(bpf_map__fd(worker->feeder->maps.target), &(__u32){ 0 }, &program,
				BPF_ANY))
		err(1, "cannot aim the feeder");
	worker->frames = WARMING_FRAMES;
}

static void *work(void *data)
{
	struct worker *worker = data;

	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = worker->frame.bytes,
		    .data_size_in = worker->frame.size, .repeat = worker->frames);

	if (sched_setaffinity(0, sizeof(worker->cpu), &worker->cpu) ||
	    bpf_prog_test_run_opts(bpf_program__fd(worker->feeder->progs.feed), &run))
		err(1, "the feeder failed");
	worker->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return NULL;
}

struct pace {
	double rate; /* the sum of each worker's frames a second of its CPU */
	double busy; /* the share of the time for which they ran */
};

static struct pace run_at_once(struct worker *workers, int count, bool empty)
{
	__u64 expected = target_progress(&workers->target, load), start = monotonic_ns();
	struct pace pace = {};

	for (int i = 0; i < count; i++)
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
			errx(1, "cannot start a thread");
	for (int i = 0; i < count; i++) {
		pthread_join(workers[i].thread, NULL);
		pace.rate += 1e9 * workers[i].frames / (double)workers[i].cpu_ns;
		pace.busy += (double)workers[i].cpu_ns / count;
		expected += empty ? 0 : workers[i].frames;
	}
	pace.busy /= (double)(monotonic_ns() - start);
	if (target_progress(&workers->target, load) != expected)
		errx(1, "the relay did not forward every frame");
	return pace;
}

struct round {
	double one;
	struct pace two;
};

static double ratio(const struct round *round)
{
	return round->two.rate / round->one;
}

static int by_ratio(const void *a, const void *b)
{
	return (ratio(a) > ratio(b)) - (ratio(a) < ratio(b));
}

static void print_row(const char *title, struct worker *workers, bool empty)
{
	struct round rounds[ROUNDS] = {}, *median = &rounds[ROUNDS / 2];
	double rate;

	for (int i = 0; i < WORKERS; i++)
		worker_aim(&workers[i], empty);
	rate = run_at_once(workers, WORKERS, empty).rate / WORKERS;
	for (int i = 0; i < WORKERS; i++)
		workers[i].frames = (int)(rate * RUN_SECONDS);
	for (struct round *round = rounds; round < rounds + ROUNDS; round++) {
		for (int i = 0; i < WORKERS; i++)
			round->one += run_at_once(&workers[i], 1, empty).rate / WORKERS;
		round->two = run_at_once(workers, WORKERS, empty);
	}
	qsort(rounds, ROUNDS, sizeof(*rounds), by_ratio);
	printf("%-34s%9.1f%10.1f%7.2f%8.2f to %.2f%10.0f%%\n", title, median->one / 1e6,
	       median->two.rate / 1e6, ratio(median), ratio(rounds), ratio(&rounds[ROUNDS - 1]),
	       100 * median->two.busy);
}

int main(int argc, char **argv)
{
	static struct worker workers[WORKERS];
	int first = 0, last = CPU_SETSIZE - 1;
	cpu_set_t cpus;

	if (argc != 2 || sodium_init() < 0)
		errx(2, "usage: scaling PINS");
	if (sched_getaffinity(0, sizeof(cpus), &cpus) || CPU_COUNT(&cpus) < WORKERS)
		return puts("Two CPUs against one: there is only one.") < 0;
	while (!CPU_ISSET(first, &cpus))
		first++;
	while (!CPU_ISSET(last, &cpus))
		last--;
	worker_open(&workers[0], argv[1], first);
	worker_open(&workers[1], argv[1], last);

	printf("%-34s%9s%10s%7s%16s%11s\n", "Millions a second, with the feeder", "one CPU",
	       "two CPUs", "ratio", "range", "both busy");
	print_row("forward, without its hash", workers, false);
	print_row("an empty program", workers, true);
	for (int i = 0; i < WORKERS; i++)
		target_shrink(&workers[i].target, 0);
	return 0;
}
