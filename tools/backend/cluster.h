/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Several instances that share one Redis. Without it, or while it is away, each leads itself. */
#ifndef XRELAY_BACKEND_CLUSTER_H
#define XRELAY_BACKEND_CLUSTER_H

#include "optimizer/optimizer.h"

enum shared_kind { SHARED_RELAY_UPDATE, SHARED_SERVER_REPORT, SHARED_SLICE, SHARED_KINDS };

void cluster_start(void);
bool cluster_is_connected(void);
bool cluster_delay_is_over(void);
/* The delay is over, and a leader has been picked. */
bool cluster_is_ready(void);
bool cluster_is_leader(void);

/* Tells the other instances, also those that start later. */
void cluster_share(enum shared_kind kind, const void *data, size_t size);
/* The leader offers its cost matrix, and the others ask for it. */
void cluster_exchange_costs(struct bytes own);
/* What has come of the last exchange, if anything. The caller's to free. */
struct bytes cluster_leader_costs(void);

#endif /* XRELAY_BACKEND_CLUSTER_H */
