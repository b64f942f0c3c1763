/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Fleets for the optimiser, made from a seed. */
#ifndef XRELAY_TEST_WORLD_H
#define XRELAY_TEST_WORLD_H

#include "fleet.h"

struct world {
	struct fleet *fleet;
	/* For the pairs (1,0), (2,0), (2,1), (3,0) and so on. */
	__u8 *costs;
};

/*
 * Relays strewn over the globe, all of them dest. A link costs the round trip in
 * fibre, times a detour of 1.1 to 2, plus 1 ms.
 */
struct world world_new(size_t relays, __u64 seed);
void world_free(struct world world);

#endif /* XRELAY_TEST_WORLD_H */
