/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_LIB_FATAL_H
#define XRELAY_LIB_FATAL_H

#include <err.h>
#include <stdlib.h>

/* For allocations. A daemon that has run out of memory ends, and its unit starts it again. */
static inline void *allocated(void *memory)
{
	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

#endif /* XRELAY_LIB_FATAL_H */
