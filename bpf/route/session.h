/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a session, and deciding who may use it and how much. */
#ifndef XRELAY_BPF_ROUTE_SESSION_H
#define XRELAY_BPF_ROUTE_SESSION_H

#include "xrelay_rate.h"
#include "route/context.h"

#define REPLAY_WINDOW_BITS 64

/* As many as bpf_loop() allows: some tens of milliseconds. */
#define WAY_LOCK_TRIES (1 << 23)

/* Like way_lock(), but gives SESSION_WAY_LOCKED rather than wait. */
static __always_inline __u32 way_try_lock(struct session_way *way)
{
	return __sync_lock_test_and_set(&way->packets, SESSION_WAY_LOCKED);
}

struct way_waiter {
	struct session_way *way;
	__u32 packets;
};

static long way_lock_again(__u32 try, struct way_waiter *waiter)
{
	waiter->packets = way_try_lock(waiter->way);
	return waiter->packets == SESSION_WAY_LOCKED ? 0 : 1;
}

/*
 * Lock one direction of a session, and return its packet count for way_unlock().
 *
 * Only XDP takes this lock, so it need not turn interrupts off as
 * bpf_spin_lock() does, which was a third of a forwarded packet's time. It also
 * allows the call that checks the tag, and keeps the directions apart. A lock
 * that is never released was copied by a manager, and is taken over.
 */
static __always_inline __u32 way_lock(struct session_way *way)
{
	__u32 packets = way_try_lock(way);

	if (unlikely(packets == SESSION_WAY_LOCKED)) {
		struct way_waiter waiter = { .way = way };

		bpf_loop(WAY_LOCK_TRIES, way_lock_again, &waiter, 0);
		packets = waiter.packets;
	}
	return packets;
}

/* An exchange, since a plain store does not release on arm64. */
static __always_inline void way_unlock(struct session_way *way, __u32 packets)
{
	__sync_lock_test_and_set(&way->packets, packets & (SESSION_WAY_LOCKED >> 1));
}

static __always_inline struct route_session *session_lookup(__u64 id, __u8 version)
{
	__u64 key = session_map_key(id, version);

	return bpf_map_lookup_elem(&session_map, &key);
}

/*
 * A deleted entry is reused at once, perhaps while we look at it. So ask this
 * under the lock, just before changing it.
 */
static __always_inline bool session_is(const struct route_session *session, __u64 id, __u8 version)
{
	return READ_ONCE(session->session_id) == id &&
	       READ_ONCE(session->session_version) == version;
}

static __always_inline bool session_internal(const struct route_session *session,
					     enum route_direction to)
{
	return session->internal & 1 << to;
}

static __always_inline struct route_stamp_hop session_hop(const struct route *route,
							  const struct route_session *session,
							  enum route_direction to)
{
	return route_hop(route,
			 route_apparent_source(route->frame->config, session_internal(session, to)),
			 session->addresses[to]);
}

static __always_inline void session_address(const struct route *route,
					    const struct route_session *session,
					    enum route_direction to)
{
	route_address(route, session->addresses[to], session->ports[to],
		      session_internal(session, to));
}

/* May the sender send in direction @to? NAT may move a client to a new port. */
static __always_inline bool session_accepts(const struct route *route,
					    const struct route_session *session,
					    enum route_direction to)
{
	enum route_direction from = !to;

	if (session->addresses[from] != route_sender_address(route))
		return false;
	return session->ports[from] == route_sender_port(route) ||
	       (from == TO_PREV && session->first_hop);
}

/* A sequence older than the window counts as seen. */
static __always_inline bool replay_seen(const struct replay_window *window, __u64 sequence)
{
	__u64 age = window->highest - sequence - 1;

	return sequence <= window->highest &&
	       (age >= REPLAY_WINDOW_BITS || window->below >> age & 1);
}

static __always_inline void replay_mark(struct replay_window *window, __u64 sequence)
{
	__u64 gap = sequence - window->highest - 1;

	if (likely(!gap)) {
		window->below = window->below << 1 | 1;
		window->highest = sequence;
		return;
	}
	if (unlikely(sequence < window->highest)) {
		window->below |= 1ULL << (window->highest - sequence - 1);
		return;
	}
	window->below = gap < REPLAY_WINDOW_BITS ? (window->below << 1 | 1) << gap : 0;
	window->highest = sequence;
}

/* Does this packet fit the envelope? Zero kbps is no limit. */
static __always_inline bool envelope_take(const struct route *route, struct session_way *way)
{
	__u64 percent = 100 + route->frame->config->envelope_headroom_percent;
	__u64 bits = (route->frame->length + ROUTE_ENVELOPE_OVERHEAD) * 8;
	__u64 kbps = way->kbps;

	if (!kbps)
		return true;
	return bucket_take(&way->bucket_full_ns, route->snapshot->monotonic_ns,
			   bits * (XRELAY_NSEC_PER_SEC / 1000 * 100) / (kbps * percent),
			   ENVELOPE_DEPTH_NS);
}

#endif /* XRELAY_BPF_ROUTE_SESSION_H */
