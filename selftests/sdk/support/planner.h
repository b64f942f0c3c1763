/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A simulated backend. As the real one does, it keeps a session in its notes. */
#ifndef XRELAY_TEST_SDK_PLANNER_H
#define XRELAY_TEST_SDK_PLANNER_H

#include "fleet.h"

enum plan { KEEP_ROUTE, SWITCH_ROUTES, GO_DIRECT, ANYTHING };

extern struct planner {
	enum plan plan;
	/* 0: any. */
	size_t route_length;
	/* A bit for each relay. */
	__u32 draining;
	bool away;

	/* The latest that it gave. */
	struct path path;
	unsigned int routes;
	unsigned int failures;
	/* Those that it missed included. */
	unsigned int reports[2];
	__u32 server_relays;
} planner;

void planner_take(struct endpoint from, const struct route_packet *request);

#endif /* XRELAY_TEST_SDK_PLANNER_H */
