/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Allocations and grants written straight into the maps, as the daemon would. */
#ifndef XRELAY_TEST_TURN_SEED_H
#define XRELAY_TEST_TURN_SEED_H

#include "turn_store.h"

struct turn_seeder {
	struct turn_maps maps;
	struct turn_config config;
};

/* Each ends the program if the kernel refuses. */
void seeder_open(struct turn_seeder *seeder, const char *pins, const struct turn_config *config);
void seeder_write_config(const struct turn_seeder *seeder);
/* With its client's grant. @port is in host order. */
struct turn_allocation *seed_allocation(const struct turn_seeder *seeder, __u32 address, __u16 port,
					const struct turn_flow *flow, __u16 hop, __u64 expires_ns);
/* @grant has its peer, hop and end. With a channel, it is bound; without, it is a permission. */
void seed_grant(const struct turn_seeder *seeder, const struct turn_allocation *allocation,
		struct turn_grant grant);

#endif /* XRELAY_TEST_TURN_SEED_H */
