/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Packets with a session header: game data, session pings and pongs, and the
 * responses to requests. This is the hot path.
 *
 * A session remembers, for one epoch of at most a second, that the sender and
 * the next hop were in the whitelist. For as long, game data needs only its flow.
 */
#ifndef XRELAY_BPF_ROUTE_FORWARD_H
#define XRELAY_BPF_ROUTE_FORWARD_H

#include "crypto/crypto.h"
#include "route/flow.h"
#include "route/whitelist.h"

struct forward_rule {
	__u8 to;
	__u8 game_data;
	__u16 min_size;
	__u16 max_size;
	__u8 received;
	__u8 too_small;
	__u8 too_big;
	__u8 no_session;
	__u8 expired;
	__u8 replayed;
	__u8 unverified;
	__u8 forwarded;
};

#define FORWARD_COUNTERS(family, small, big, hop)                       \
	.received = COUNTER_##family##_PACKET_RECEIVED,                 \
	.too_small = COUNTER_##family##_PACKET_##small,                 \
	.too_big = COUNTER_##family##_PACKET_##big,                     \
	.no_session = COUNTER_##family##_PACKET_COULD_NOT_FIND_SESSION, \
	.expired = COUNTER_##family##_PACKET_SESSION_EXPIRED,           \
	.replayed = COUNTER_##family##_PACKET_ALREADY_RECEIVED,         \
	.unverified = COUNTER_##family##_PACKET_HEADER_DID_NOT_VERIFY,  \
	.forwarded = COUNTER_##family##_PACKET_FORWARD_TO_##hop##_HOP

#define HEADER_SIZE sizeof(struct route_session_packet)

#define DATA_RULE(family, direction, hop)              \
	{ .to = (direction),                           \
	  .game_data = true,                           \
	  .min_size = HEADER_SIZE,                     \
	  .max_size = HEADER_SIZE + ROUTE_MAX_PAYLOAD, \
	  FORWARD_COUNTERS(family, TOO_SMALL, TOO_BIG, hop) }

#define CONTROL_RULE(family, direction, hop, body) \
	{ .to = (direction),                       \
	  .min_size = HEADER_SIZE + (body),        \
	  .max_size = HEADER_SIZE + (body),        \
	  FORWARD_COUNTERS(family, WRONG_SIZE, WRONG_SIZE, hop) }

static const struct forward_rule forward_rules[16] = {
	[ROUTE_CLIENT_TO_SERVER] = DATA_RULE(CLIENT_TO_SERVER, TO_NEXT, NEXT),
	[ROUTE_SERVER_TO_CLIENT] = DATA_RULE(SERVER_TO_CLIENT, TO_PREV, PREVIOUS),
	[ROUTE_SESSION_PING] = CONTROL_RULE(SESSION_PING, TO_NEXT, NEXT, 8),
	[ROUTE_SESSION_PONG] = CONTROL_RULE(SESSION_PONG, TO_PREV, PREVIOUS, 8),
	[ROUTE_RESPONSE] = CONTROL_RULE(ROUTE_RESPONSE, TO_PREV, PREVIOUS, 0),
	[ROUTE_CONTINUE_RESPONSE] = CONTROL_RULE(CONTINUE_RESPONSE, TO_PREV, PREVIOUS, 0),
};

struct forward {
	const struct forward_rule *rule;
	enum route_direction to;
	struct route_session_packet *packet;
	/* The shortcut has a flow, and the long way a session. */
	struct route_flow *flow;
	struct route_session *session;
	/* NULL if the session remembers both ends from earlier in this epoch. */
	struct whitelist_entry *sender;
	/* From before anything was looked up: a later change falls in a later epoch. */
	__u32 epoch;
};

static __always_inline __u64 packet_session_id(const struct route_session_packet *packet)
{
	return load64((const void *)packet + offsetof(typeof(*packet), header.session_id));
}

/* Has a packet from this sender gone @way in this epoch? Only @address may send at all. */
static __always_inline bool way_remembers(const struct route *route, const struct session_way *way,
					  __be32 address)
{
	return way->epoch == route->snapshot->epoch &&
	       way->sender_port == route_sender_port(route) &&
	       address == route_sender_address(route);
}

/* Find the next hop, and work out what holds for the rest of the epoch. */
static __always_inline bool forward_remember(const struct route *route,
					     const struct forward *forward)
{
	struct route_session *session = forward->session;
	struct session_way *way = &session->ways[forward->to];
	const struct whitelist_entry *hop = whitelist_find(route, session->addresses[forward->to],
							   session->ports[forward->to]);
	struct route_stamp_hop stamp;

	if (!hop)
		return false;
	whitelist_refresh(route, forward->sender);
	whitelist_follow(route, forward->sender);
	words_copy(&way->link, &hop->link, sizeof(way->link));
	stamp = session_hop(route, session, forward->to);
	way->stamp_hash = stamp.hash;
	way->stamp_address_sum = stamp.address_sum;
	way->sender_port = route_sender_port(route);
	way->epoch = forward->epoch;
	return true;
}

/* Never zero. */
static __always_inline __u32 next_tag_mark(__u64 sequence)
{
	return sequence * 2 + 1;
}

/*
 * Two tags take SHA-NI little longer than one, so while game packets come in order,
 * each second one finds its tag waiting. Only an authentic packet leaves one.
 */
static __always_inline enum xrelay_tag_verdict forward_verify(const struct forward *forward,
							      __u64 *next_tag)
{
	struct route_flow *flow = forward->flow;
	__u64 sequence = load64(&forward->packet->header);

	if (!flow)
		return crypto_header_verify(forward->session->session_key, forward->packet);
	if (sequence != flow->way.window.highest + 1)
		return crypto_header_verify(flow->session_key, forward->packet);
	if (flow->next_tag_mark == next_tag_mark(sequence))
		return flow->next_tag == load64(&forward->packet->header + 1);
	*next_tag = 0;
	return crypto_header_verify_ahead(flow->session_key, forward->packet, next_tag);
}

/* Is what we found, and have locked since, still of this packet's session? */
static __always_inline bool forward_is_ours(const struct forward *forward)
{
	__u64 id = packet_session_id(forward->packet);
	__u8 version = forward->packet->header.session_version;

	return forward->flow ? flow_is(forward->flow, id, version) :
			       session_is(forward->session, id, version);
}

/* @way is locked. Nothing changes until the tag has verified. */
static __always_inline struct outcome forward_locked(struct route *route,
						     const struct forward *forward,
						     struct session_way *way)
{
	const struct forward_rule *rule = forward->rule;
	struct route_session *session = forward->session;
	struct route_flow *flow = forward->flow;
	struct replay_window *window = flow || rule->game_data ?
					       &way->window :
					       &session->control_windows[forward->to];
	enum xrelay_tag_verdict verdict;
	__u64 next_tag;

	if (unlikely(replay_seen(window, load64(&forward->packet->header))))
		return DROP_FOR(rule->replayed);
	verdict = forward_verify(forward, &next_tag);
	if (unlikely(verdict == XRELAY_TAG_WRONG))
		return DROP_FOR(rule->unverified);
	if (unlikely(!forward_is_ours(forward)))
		return DROP_FOR(rule->no_session);

	if (flow && verdict == XRELAY_TAG_AHEAD) {
		flow->next_tag = next_tag;
		flow->next_tag_mark = next_tag_mark(load64(&forward->packet->header) + 1);
	}
	replay_mark(window, load64(&forward->packet->header));
	if (rule->game_data && unlikely(!envelope_take(route, way))) {
		if (!route->frame->config->envelope_count_only)
			return DROP(ROUTE_ENVELOPE_DROPPED);
		route->frame->stats->ROUTE_ENVELOPE_EXCEEDED++;
	}
	if (forward->sender && !forward_remember(route, forward))
		return DROP(REDIRECT_NOT_IN_WHITELIST);

	if (flow)
		route_address(route, flow->to_address, flow->to_port, flow->internal);
	else
		session_address(route, session, forward->to);
	words_copy(&route->out->link, &way->link, sizeof(way->link));
	route->stamp = (struct route_stamp_hop){ way->stamp_hash, way->stamp_address_sum };
	route->out->length = route->frame->length;
	route->out->keep_checksum = true;
	return OUTCOME(SEND, rule->forwarded);
}

static __always_inline struct outcome forward_in_session(struct route *route,
							 const struct forward *forward)
{
	struct route_session *session = forward->session;
	struct session_way *way = &session->ways[forward->to];
	struct route_flow *flow;
	struct outcome outcome;
	__u32 packets;

	if (unlikely(session->revoked))
		return DROP(ROUTE_SESSION_REVOKED);
	if (forward->sender && !session_accepts(route, session, forward->to))
		return DROP(ROUTE_WRONG_SENDER);
	if (unlikely(route_expired(route, session->expire_timestamp)))
		return DROP_FOR(forward->rule->expired);

	packets = way_lock(way);
	flow = flow_lock(session, forward->to, &packets);
	outcome = forward_locked(route, forward, way);
	if (outcome.action == ACTION_SEND) {
		packets++;
		if (!flow && forward->rule->game_data && route->frame->plain)
			flow = flow_claim(session, forward->to);
	}
	if (flow)
		flow_unlock(flow, session, forward->to, packets);
	way_unlock(way, packets);
	return outcome;
}

static __always_inline struct forward forward_begin(const struct route *route, __u8 type)
{
	return (struct forward){ .rule = &forward_rules[type],
				 .to = forward_rules[type].to & 1,
				 .packet = route_packet(route, HEADER_SIZE) };
}

static __always_inline struct route_session *forward_find_session(const struct forward *forward)
{
	return session_lookup(packet_session_id(forward->packet),
			      forward->packet->header.session_version);
}

/* The sender is known to be in the whitelist. */
static __always_inline struct outcome forward_receive(const struct route *route,
						      const struct forward *forward)
{
	const struct forward_rule *rule = forward->rule;

	stats_add(route->frame->stats, rule->received, 1);
	if (unlikely(route->frame->length < rule->min_size || !forward->packet))
		return DROP_FOR(rule->too_small);
	if (unlikely(route->frame->length > rule->max_size))
		return DROP_FOR(rule->too_big);
	return CONTINUE;
}

static __always_inline void forward_count_drop(const struct forward *forward)
{
	struct route_session *session = forward_find_session(forward);

	if (session)
		__sync_fetch_and_add(&session->drops[forward->to], 1);
}

/* @type is a constant, so its rule is too, and this is straight code. */
static __always_inline struct outcome forward_shortcut(struct route *route, __u8 type)
{
	struct forward forward = forward_begin(route, type);
	struct route_flow *flow;
	struct outcome outcome;
	__u32 packets;

	if (unlikely(!forward.packet))
		return LONG_WAY;
	flow = flow_find(packet_session_id(forward.packet), forward.packet->header.session_version,
			 forward.to);
	if (unlikely(!flow || !way_remembers(route, &flow->way, flow->sender_address)))
		return LONG_WAY;
	forward.flow = flow;
	outcome = forward_receive(route, &forward);
	if (unlikely(outcome.action != ACTION_CONTINUE))
		return outcome;

	packets = way_lock(&flow->way);
	outcome = forward_locked(route, &forward, &flow->way);
	way_unlock(&flow->way, packets + (outcome.action == ACTION_SEND));
	if (unlikely(outcome.action == ACTION_DROP))
		forward_count_drop(&forward);
	return outcome;
}

/* All types share this copy of the code. */
static __always_inline struct outcome forward_any(struct route *route, __u8 type)
{
	struct route_session *session;
	struct forward forward;
	struct outcome outcome;

	/* The compiler knows the bounds that the verifier needs to be shown. */
	barrier_var(type);
	forward = forward_begin(route, type & 15);
	forward.epoch = READ_ONCE(route->snapshot->epoch);
	session = forward.packet ? forward_find_session(&forward) : NULL;
	/* Fetches that cache line beside the others. After the lock it would wait its turn. */
	if (session)
		READ_ONCE(session->flows[forward.to]);
	if (!session || !forward.rule->game_data ||
	    !way_remembers(route, &session->ways[forward.to], session->addresses[!forward.to])) {
		forward.sender = whitelist_find_sender(route);
		if (!forward.sender)
			return DROP(NOT_IN_WHITELIST);
	}
	outcome = forward_receive(route, &forward);
	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	if (!session)
		return DROP_FOR(forward.rule->no_session);

	forward.session = session;
	outcome = forward_in_session(route, &forward);
	if (unlikely(outcome.action == ACTION_DROP))
		forward_count_drop(&forward);
	return outcome;
}

#endif /* XRELAY_BPF_ROUTE_FORWARD_H */
