/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A path that is pinged: to a relay, along the route, or straight to the server. */
#ifndef XRELAY_SDK_PROBE_H
#define XRELAY_SDK_PROBE_H

#include "route_pings.h"
#include "sdk.h"

/* So many pings in a row without an answer mean that it is dead, and not just losing some. */
#define PROBE_DEAD_AFTER 5

struct probe {
	struct ping_history history;
	__u64 pinged_ns;
	/* Both 0 until there has been a pong. */
	__u64 answered_ns;
	__u64 latest_rtt_ns;
};

static inline bool probe_is_due(const struct probe *probe, __u64 period_ns, __u64 now_ns)
{
	return now_ns - probe->pinged_ns >= period_ns;
}

/* Returns the ping's sequence. */
__u64 probe_ping(struct probe *probe, __u64 now_ns);
bool probe_pong(struct probe *probe, __u64 sequence, __u64 now_ns);
/* Forgets all, but never uses a sequence again. */
void probe_restart(struct probe *probe);
/* How many of the latest pings should have been answered by now, and were not. */
unsigned int probe_overdue(const struct probe *probe, __u64 now_ns);
bool probe_is_alive(const struct probe *probe, __u64 now_ns);
struct game_path probe_path(const struct probe *probe, __u64 now_ns);
/* For one that is pinged seldom: loss by all pings on record, less one, which proves nothing. */
struct game_path probe_sparse_path(const struct probe *probe, __u64 now_ns);
relay_Path path_for_caller(struct game_path path);

#endif /* XRELAY_SDK_PROBE_H */
