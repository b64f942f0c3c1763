/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Flows: an array in front of session_map. In a large hash table a lookup waits
 * for memory twice, for the bucket and then for the entry; in an array, once.
 *
 * A busy direction of a session gets a flow, which holds all that its game
 * packets need for the rest of the epoch. Its count, window and bucket then live
 * in the flow, and are brought back whenever a packet takes the long way. A
 * direction that finds no place only misses the shortcut.
 *
 * A session's way is locked before its flow. Any other lock is only tried.
 */
#ifndef XRELAY_BPF_ROUTE_FLOW_H
#define XRELAY_BPF_ROUTE_FLOW_H

#include "route/session.h"

#define FLOW_PLACES 4
/* After so many epochs without a packet, a flow gives its place to another. */
#define FLOW_IDLE_EPOCHS 8

static __always_inline struct route_flow *flow_at(__u32 index)
{
	return bpf_map_lookup_elem(&flow_map, &index);
}

/* The directions alternate, so a flow need not say which it is of. */
static __always_inline __u32 flow_first_place(__u64 id, __u8 version, enum route_direction to)
{
	__u64 hash = session_map_key(id, version) * 0xff51afd7ed558ccdULL >> 32;

	return (hash * map_capacity(&flow_map) >> 33) * ROUTE_DIRECTIONS + to;
}

static __always_inline bool flow_is(const struct route_flow *flow, __u64 id, __u8 version)
{
	return READ_ONCE(flow->session_id) == id && READ_ONCE(flow->session_version) == version;
}

static __always_inline struct route_flow *flow_find(__u64 id, __u8 version, enum route_direction to)
{
	__u32 first = flow_first_place(id, version, to);

#pragma unroll
	for (int i = 0; i < FLOW_PLACES; i++) {
		struct route_flow *flow = flow_at(first + i * ROUTE_DIRECTIONS);

		if (unlikely(!flow) || likely(flow_is(flow, id, version)))
			return flow;
	}
	return NULL;
}

/* The session is the newer if a program without flows has run since. */
static __always_inline void flow_bring_back(const struct route_flow *flow, struct session_way *way)
{
	if (flow->way.window.highest < way->window.highest)
		return;
	way->window = flow->way.window;
	way->bucket_full_ns = flow->way.bucket_full_ns;
}

/*
 * The way is locked, with the count @packets. If it still has a flow, lock and
 * return that, and bring the way and @packets up to date.
 */
static __always_inline struct route_flow *flow_lock(struct route_session *session,
						    enum route_direction to, __u32 *packets)
{
	struct route_flow *flow = session->flows[to] ? flow_at(session->flows[to] - 1) : NULL;
	__u32 count;

	if (!flow)
		return NULL;
	count = way_lock(&flow->way);
	if (!flow_is(flow, session->session_id, session->session_version)) {
		way_unlock(&flow->way, count);
		session->flows[to] = 0;
		return NULL;
	}
	flow_bring_back(flow, &session->ways[to]);
	*packets = count;
	return flow;
}

/* Hand the direction to its flow, as it stands now. */
static __always_inline void flow_unlock(struct route_flow *flow,
					const struct route_session *session,
					enum route_direction to, __u32 packets)
{
	const struct session_way *way = &session->ways[to];

	flow->way.kbps = way->kbps;
	words_copy(&flow->way.window, &way->window, sizeof(*way) - offsetof(typeof(*way), window));
	words_copy(flow->session_key, session->session_key, XRELAY_KEY_SIZE);
	flow->session_id = session->session_id;
	flow->session_version = session->session_version;
	flow->sender_address = session->addresses[!to];
	flow->to_address = session->addresses[to];
	flow->to_port = session->ports[to];
	flow->internal = session_internal(session, to);
	flow->next_tag_mark = 0;
	way_unlock(&flow->way, packets);
}

/* Give the locked flow at @index, whose count is @packets, back to its session if that lives. */
static __always_inline bool flow_evict(const struct route_flow *flow, __u32 index, __u32 packets)
{
	struct route_session *owner = session_lookup(flow->session_id, flow->session_version);
	enum route_direction to = index % ROUTE_DIRECTIONS;
	__u32 owners_count;

	if (!owner || owner->flows[to] != index + 1)
		return true;
	owners_count = way_try_lock(&owner->ways[to]);
	if (owners_count == SESSION_WAY_LOCKED)
		return false;
	if (session_is(owner, flow->session_id, flow->session_version)) {
		flow_bring_back(flow, &owner->ways[to]);
		owner->flows[to] = 0;
		owners_count = packets;
	}
	way_unlock(&owner->ways[to], owners_count);
	return true;
}

/* One that an earlier session of the same name left would hide any in a later place. */
static __always_inline bool flow_is_free_for(const struct route_flow *flow,
					     const struct route_session *session, __u32 epoch)
{
	__u32 last = READ_ONCE(flow->way.epoch);

	return !last || (__s32)(epoch - last) > FLOW_IDLE_EPOCHS * EPOCH_STEP ||
	       flow_is(flow, session->session_id, session->session_version);
}

/* For a way that is locked and has no flow. What this returns is locked too. */
static __noinline struct route_flow *flow_claim(struct route_session *session, __u32 direction)
{
	enum route_direction to = direction & 1;
	__u32 index = flow_first_place(session->session_id, session->session_version, to);

	for (int i = 0; i < FLOW_PLACES; i++, index += ROUTE_DIRECTIONS) {
		struct route_flow *flow = flow_at(index);
		__u32 packets;

		if (!flow || !flow_is_free_for(flow, session, session->ways[to].epoch))
			continue;
		packets = way_try_lock(&flow->way);
		if (packets == SESSION_WAY_LOCKED)
			continue;
		if (flow_is_free_for(flow, session, session->ways[to].epoch) &&
		    flow_evict(flow, index, packets)) {
			session->flows[to] = index + 1;
			return flow;
		}
		way_unlock(&flow->way, packets);
	}
	return NULL;
}

#endif /* XRELAY_BPF_ROUTE_FLOW_H */
