// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Threads that last for one call, and so have the priority and the signal mask of the caller. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "parallel.h"

struct queue {
	atomic_size_t next;
	size_t jobs;
	void (*work)(void *context, size_t job);
	void *context;
};

size_t parallel_cpus(void)
{
	cpu_set_t cpus;

	/* It fails only if the machine has more than the set can hold. */
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return CPU_SETSIZE;
	return CPU_COUNT(&cpus);
}

static void *drain(void *argument)
{
	struct queue *queue = argument;
	size_t job;

	while ((job = atomic_fetch_add(&queue->next, 1)) < queue->jobs)
		queue->work(queue->context, job);
	return NULL;
}

void parallel_run(size_t threads, size_t jobs, void (*work)(void *context, size_t job),
		  void *context)
{
	struct queue queue = { .jobs = jobs, .work = work, .context = context };
	pthread_t helpers[PARALLEL_MAX_THREADS - 1];
	size_t started = 0;

	/* The share of a thread that cannot be started falls to the others. */
	while (started + 1 < threads && started + 1 < PARALLEL_MAX_THREADS &&
	       !pthread_create(&helpers[started], NULL, drain, &queue))
		started++;
	drain(&queue);
	while (started)
		pthread_join(helpers[--started], NULL);
}
