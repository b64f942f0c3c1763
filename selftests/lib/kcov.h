/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Which edges of the kernel's code this thread has taken, on a kernel with KCOV. */
#ifndef XRELAY_TEST_KCOV_H
#define XRELAY_TEST_KCOV_H

#include <stdbool.h>

/* False on other kernels, where the rest does nothing. */
bool kcov_open(void);
void kcov_begin(void);
/* Was an edge taken since kcov_begin() that had never been? */
bool kcov_end(void);
unsigned int kcov_edges(void);

#endif /* XRELAY_TEST_KCOV_H */
