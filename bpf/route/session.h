/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a session, and deciding who may use it and how much. */
#ifndef XRELAY_BPF_ROUTE_SESSION_H
#define XRELAY_BPF_ROUTE_SESSION_H

#include "rate_limit.h"
#include "route/context.h"

#define REPLAY_WINDOW_BITS 64

/*
 * A deleted entry is reused at once, perhaps while we look at it. So whoever
 * takes the lock must ask this again.
 */
static __always_inline bool session_is(const struct route_session *session,
				       const struct session_key *key)
{
	return READ_ONCE(session->session_id) == key->session_id &&
	       READ_ONCE(session->session_version) == key->session_version;
}

/* May the sender send in direction @to? NAT may move a client to a new port. */
static __always_inline bool session_accepts(const struct route *route,
					    const struct route_session *session,
					    enum route_direction to)
{
	enum route_direction from = !to;

	if (session->addresses[from] != route_sender_address(route))
		return false;
	return session->ways[from].port == route_sender_port(route) ||
	       (from == TO_PREV && session->first_hop);
}

/* A sequence older than the window counts as seen. */
static __always_inline bool replay_seen(const struct replay_window *window,
					__u64 sequence)
{
	__u64 age = window->highest - sequence - 1;

	return sequence <= window->highest &&
	       (age >= REPLAY_WINDOW_BITS || window->below >> age & 1);
}

static __always_inline void replay_mark(struct replay_window *window,
					__u64 sequence)
{
	__u64 gap = sequence - window->highest - 1;

	if (unlikely(sequence < window->highest)) {
		window->below |= 1ULL << (window->highest - sequence - 1);
		return;
	}
	window->below = gap < REPLAY_WINDOW_BITS ? (window->below << 1 | 1) << gap : 0;
	window->highest = sequence;
}

/* Does this packet fit the envelope? Zero kbps is no limit. */
static __always_inline bool envelope_take(const struct route *route,
					  struct session_way *way)
{
	__u64 percent = 100 + route->frame->config->envelope_headroom_percent;
	__u64 bits = (route->frame->length + ROUTE_ENVELOPE_OVERHEAD) * 8;
	__u64 kbps = way->kbps;

	if (!kbps)
		return true;
	return bucket_take(&way->bucket_full_ns, route->snapshot->monotonic_ns,
			   bits * (XRELAY_NSEC_PER_SEC / 1000 * 100) /
				   (kbps * percent),
			   ENVELOPE_DEPTH_NS);
}

#endif /* XRELAY_BPF_ROUTE_SESSION_H */
