/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Counts what is allocated, with ASan's help. */
#ifndef XRELAY_TEST_SDK_HEAP_H
#define XRELAY_TEST_SDK_HEAP_H

#include <stddef.h>

struct heap_counts {
	size_t allocated;
	size_t freed;
};

/* Since the first call. */
struct heap_counts heap_counts(void);

/* gcc has the function, but not its header. */
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
					      void (*on_free)(const volatile void *));

#endif /* XRELAY_TEST_SDK_HEAP_H */
