/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Simulated relays, for one session. They let each other in, and check every stamp. */
#ifndef XRELAY_TEST_SDK_FLEET_H
#define XRELAY_TEST_SDK_FLEET_H

#include "network.h"

/* When each died, or 0. */
extern __u64 relay_died_us[RELAYS];

void fleet_start(void);
/* The relay at this address, or -1. */
int relay_at(struct endpoint endpoint);
void relay_take(int relay, struct endpoint from, struct route_packet *packet);

#endif /* XRELAY_TEST_SDK_FLEET_H */
