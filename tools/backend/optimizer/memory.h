/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_OPTIMIZER_MEMORY_H
#define XRELAY_OPTIMIZER_MEMORY_H

#include <stdint.h>
#include <sys/mman.h>

#include "fatal.h"

#define HUGE_PAGE_SIZE (2UL << 20)

/* malloc(), for blocks that would take longer to fault in by small pages than to fill. */
static inline void *allocate_large(size_t size)
{
	char *memory = allocated(malloc(size ?: 1));
	size_t head = -(uintptr_t)memory % HUGE_PAGE_SIZE;

	if (size >= head + HUGE_PAGE_SIZE)
		madvise(memory + head, size - head, MADV_HUGEPAGE);
	return memory;
}

#endif /* XRELAY_OPTIMIZER_MEMORY_H */
