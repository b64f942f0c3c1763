/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The latest costs and routes, worked out away from the thread that answers requests. */
#ifndef XRELAY_BACKEND_PLAN_H
#define XRELAY_BACKEND_PLAN_H

#include "daemon/http_server.h"
#include "fleet_index.h"
#include "optimizer/optimizer.h"

/* Its fleet may be older than the roster's, or the leader's, so indices do not carry over. */
struct plan {
	struct fleet *fleet;
	struct fleet_index index;
	__u8 *costs;
	struct route_table *table;
	struct bytes cost_matrix;
	struct bytes route_matrix;
	__u64 took_ms;
	/* Answers under way, and one more while it is the latest. */
	unsigned int users;
	struct plan *next_retired;
};

/* There is one from plan_start() on. */
extern struct plan *plan;

void plan_start(void);
/* Answers with one of the latest plan's matrices, without copying it. */
int plan_send(struct http_call *call, const struct bytes *matrix);

#endif /* XRELAY_BACKEND_PLAN_H */
