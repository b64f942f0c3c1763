// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sodium.h>

#include <bpf/bpf.h>

#include "session_store.h"

/* A way's count doubles as its lock, so a packet may be hiding it just now. */
#define READ_TRIES 100
/* Should a continue request slip in as we write, the tombstone still outlasts it. */
#define TOMBSTONE_MARGIN 60

static bool flow_read(const struct relay_maps *maps, const struct route_session *session,
		      enum route_direction to, struct route_flow *flow)
{
	__u32 index = session->flows[to] - 1;

	for (int i = 0; i < READ_TRIES; i++) {
		if (!session->flows[to] || bpf_map_lookup_elem(maps->flows, &index, flow))
			return false;
		if (flow->way.packets != SESSION_WAY_LOCKED)
			break;
	}
	return flow->session_id == session->session_id &&
	       flow->session_version == session->session_version;
}

int session_read(const struct relay_maps *maps, __u64 key, struct route_session *session)
{
	struct route_flow flow;

	for (int i = 0; i < READ_TRIES; i++) {
		int err = bpf_map_lookup_elem(maps->sessions, &key, session);

		if (err)
			return err;
		if (session->ways[TO_NEXT].packets != SESSION_WAY_LOCKED &&
		    session->ways[TO_PREV].packets != SESSION_WAY_LOCKED)
			break;
	}
	for (int to = 0; to < ROUTE_DIRECTIONS; to++)
		if (flow_read(maps, session, to, &flow))
			session->ways[to] = flow.way;
	return 0;
}

int session_bury(const struct relay_maps *maps, __u64 key, struct route_session *session)
{
	struct route_flow flow;
	int err;

	if (!session->revoked && session->expire_timestamp < ~0ULL - TOMBSTONE_MARGIN)
		session->expire_timestamp += TOMBSTONE_MARGIN;
	session->revoked = true;
	sodium_memzero(session->session_key, XRELAY_KEY_SIZE);
	err = bpf_map_update_elem(maps->sessions, &key, session, BPF_EXIST);

	/* Left alone, its flows would run to the end of their epoch. */
	for (int to = 0; !err && to < ROUTE_DIRECTIONS; to++) {
		if (!flow_read(maps, session, to, &flow))
			continue;
		flow.way.epoch = 0;
		flow.way.packets = 0;
		/* We hold no lock, so a packet may yet be checked against what we write. */
		randombytes_buf(flow.session_key, XRELAY_KEY_SIZE);
		err = bpf_map_update_elem(maps->flows, &(__u32){ session->flows[to] - 1 }, &flow,
					  BPF_ANY);
	}
	return err;
}
