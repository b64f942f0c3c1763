/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A backend for the fuzzer to post to. */
#ifndef XRELAY_FUZZ_INSTANCE_H
#define XRELAY_FUZZ_INSTANCE_H

#include "../support/fuzz.h"
#include "games/games.h"

#define RELAYS 8

/* Forgets what the relays have reported, and has them all online. */
void instance_reset(void);
/* Returns the status. The body of the answer is in @answer until the next call. */
int instance_post(const struct http_route *route, const void *body, size_t size, __be32 sender,
		  struct iovec *answer);

#endif /* XRELAY_FUZZ_INSTANCE_H */
