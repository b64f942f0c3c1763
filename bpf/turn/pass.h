/* SPDX-License-Identifier: GPL-2.0 */
/* What is left to the daemon, and how much of it. */
#ifndef XRELAY_BPF_TURN_PASS_H
#define XRELAY_BPF_TURN_PASS_H

#include "turn/context.h"

/*
 * While no daemon runs, the host would answer that the port is closed, which ends
 * some clients' calls. Global, so that the verifier goes through it once.
 */
__noinline int turn_daemon_listens(struct xdp_md *ctx)
{
	const struct turn_scratch *scratch = map_only_value(&turn_scratch_map);
	const struct udp_path *path = &scratch->datagram.path;
	struct bpf_sock_tuple tuple = {};
	struct bpf_sock *socket;

	if (!scratch)
		return false;
	if (xrelay_ip_is_v4(&path->peer)) {
		tuple.ipv4.saddr = path->peer.words[3];
		tuple.ipv4.daddr = path->local.words[3];
		store32(&tuple.ipv4.sport, load32(&path->peer_port));
		socket = bpf_sk_lookup_udp(ctx, &tuple, sizeof(tuple.ipv4), BPF_F_CURRENT_NETNS, 0);
	} else {
		__builtin_memcpy(&tuple.ipv6, path, sizeof(tuple.ipv6));
		socket = bpf_sk_lookup_udp(ctx, &tuple, sizeof(tuple.ipv6), BPF_F_CURRENT_NETNS, 0);
	}
	if (!socket)
		return false;
	bpf_sk_release(socket);
	return true;
}

static __always_inline bool turn_may_pass(const struct turn_config *config,
					  struct turn_traffic *traffic, __u64 now_ns)
{
	return bucket_take(&traffic->passed_full_ns, now_ns, config->packet_ns >> TURN_PASS_SHIFT,
			   RATE_BURST_NS);
}

/* No packet proves that its sender is where it says, so some places are never answered. */
static __always_inline bool turn_client_is_sound(const struct turn_config *config,
						 const struct udp_path *path)
{
	for (int i = 0; i < TURN_MAX_ADDRESSES; i++)
		if (xrelay_ip_equal(&path->peer, &config->addresses[i].bound) ||
		    xrelay_ip_equal(&path->peer, &config->addresses[i].outside))
			return false;
	return path->peer_port && !(path->link.peer_mac[0] & 1) && xrelay_ip_is_remote(&path->peer);
}

/*
 * May the sender have an answer, or the daemon's attention? A client that has an
 * allocation pays from that, so that strangers cannot crowd out its Refresh.
 * Returns TURN_GO, or the reason to drop. @kind TURN_STRANGER_KINDS admits no stranger.
 */
__noinline int turn_admit(__u32 kind)
{
	const struct turn_config *config = map_only_value(&turn_config_map);
	struct stranger_limits *limits = bpf_map_lookup_elem(&turn_limit_map, &kind);
	const struct turn_scratch *scratch = map_only_value(&turn_scratch_map);
	struct turn_plan plan;
	__u64 now_ns;

	if (!config || !scratch)
		return COUNTER_TURN_MALFORMED;
	now_ns = scratch->datagram.now_ns;
	if (kind != TURN_ANSWERED && turn_find_sender(config, &scratch->flow, 0, now_ns, &plan))
		return turn_may_pass(config, &plan.sender->traffic[TURN_UP], now_ns) ?
			       TURN_GO :
			       COUNTER_TURN_RATE;
	if (!limits)
		return COUNTER_TURN_NO_ALLOCATION;
	return turn_client_is_sound(config, &scratch->datagram.path) &&
			       turn_stranger_may(config, limits, kind, &scratch->flow.client,
						 now_ns) ?
		       TURN_GO :
		       COUNTER_TURN_STRANGER_LIMITED;
}

static __always_inline struct outcome turn_pass_request(void)
{
	__u32 refusal = turn_admit(TURN_PASSED);

	return refusal ? OUTCOME(DROP, refusal) : PASS(TURN_REQUEST_PASSED);
}

/* It may have overtaken the request that makes way for it, which the daemon takes first. */
static __always_inline struct outcome turn_pass_data(void)
{
	__u32 refusal = turn_admit(TURN_STRANGER_KINDS);

	return refusal ? OUTCOME(DROP, refusal) : PASS(TURN_DATA_PASSED);
}

#endif /* XRELAY_BPF_TURN_PASS_H */
