// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "heap.h"

static struct heap_counts counts;

static void on_malloc(const volatile void *memory, size_t size)
{
	counts.allocated++;
}

static void on_free(const volatile void *memory)
{
	counts.freed++;
}

struct heap_counts heap_counts(void)
{
	static int hooked;

	hooked = hooked ?: __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
	return counts;
}
