// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <err.h>
#include <fcntl.h>
#include <linux/kcov.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "kcov.h"
#include "random.h"

#define TRACE_WORDS (1UL << 18)
#define EDGE_SLOTS (1U << 22)

/* A count, and then the address of each block that ran. */
static volatile __u64 *trace;
static bool seen[EDGE_SLOTS];
static unsigned int edges;

bool kcov_open(void)
{
	int fd = open("/sys/kernel/debug/kcov", O_RDWR);

	if (fd < 0)
		return false;
	if (ioctl(fd, KCOV_INIT_TRACE, TRACE_WORDS))
		err(1, "cannot size KCOV's trace");
	trace = mmap(NULL, TRACE_WORDS * sizeof(*trace), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (trace == MAP_FAILED || ioctl(fd, KCOV_ENABLE, KCOV_TRACE_PC))
		err(1, "cannot start KCOV");
	return true;
}

void kcov_begin(void)
{
	if (trace)
		trace[0] = 0;
}

bool kcov_end(void)
{
	__u64 count = trace ? trace[0] : 0;
	unsigned int before = edges;

	for (__u64 i = 1; i < count; i++) {
		__u64 edge = trace[i] << 32 ^ trace[i + 1];
		bool *slot = &seen[random_below(&edge, EDGE_SLOTS)];

		edges += !*slot;
		*slot = true;
	}
	return edges > before;
}

unsigned int kcov_edges(void)
{
	return edges;
}
