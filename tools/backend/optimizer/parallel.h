/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_OPTIMIZER_PARALLEL_H
#define XRELAY_OPTIMIZER_PARALLEL_H

#include <stddef.h>

#define PARALLEL_MAX_THREADS 8

/* Those that the calling thread may run on. */
size_t parallel_cpus(void);
/* Calls @work for each job below @jobs. The caller is one of the @threads. */
void parallel_run(size_t threads, size_t jobs, void (*work)(void *context, size_t job),
		  void *context);

#endif /* XRELAY_OPTIMIZER_PARALLEL_H */
