/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Packets with a session header: game data, session pings and pongs, and the
 * responses to requests. This is the hot path.
 *
 * A session remembers, for one epoch of at most a second, that the sender and
 * the next hop were in the whitelist, so most packets take a single lookup.
 */
#ifndef XRELAY_BPF_ROUTE_FORWARD_H
#define XRELAY_BPF_ROUTE_FORWARD_H

#include "crypto/crypto.h"
#include "route/session.h"
#include "route/whitelist.h"

/* Constant in each caller, so each type gets straight code of its own. */
struct forward_rule {
	enum route_direction to;
	bool game_data;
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

#define FORWARD_COUNTERS(family, small, big, hop)                         \
	.received = COUNTER_##family##_PACKET_RECEIVED,                   \
	.too_small = COUNTER_##family##_PACKET_##small,                   \
	.too_big = COUNTER_##family##_PACKET_##big,                       \
	.no_session = COUNTER_##family##_PACKET_COULD_NOT_FIND_SESSION,   \
	.expired = COUNTER_##family##_PACKET_SESSION_EXPIRED,             \
	.replayed = COUNTER_##family##_PACKET_ALREADY_RECEIVED,           \
	.unverified = COUNTER_##family##_PACKET_HEADER_DID_NOT_VERIFY,    \
	.forwarded = COUNTER_##family##_PACKET_FORWARD_TO_##hop##_HOP

#define DATA_RULE(family, direction, hop)                                       \
	((const struct forward_rule){                                           \
		.to = direction,                                                \
		.game_data = true,                                              \
		.min_size = sizeof(struct route_session_packet),                \
		.max_size = sizeof(struct route_session_packet) + ROUTE_MAX_PAYLOAD, \
		FORWARD_COUNTERS(family, TOO_SMALL, TOO_BIG, hop) })

#define CONTROL_RULE(family, direction, hop, body)                    \
	((const struct forward_rule){                                 \
		.to = direction,                                      \
		.min_size = sizeof(struct route_session_packet) + (body), \
		.max_size = sizeof(struct route_session_packet) + (body), \
		FORWARD_COUNTERS(family, WRONG_SIZE, WRONG_SIZE, hop) })

struct forward {
	struct route_session_packet *packet;
	struct session_key key;
	struct route_session *session;
	__u32 epoch;
	/* Set only if the session's memory of the whitelist did not serve. */
	struct whitelist_entry *sender;
};

static __always_inline struct replay_window *
forward_window(struct route_session *session, const struct forward_rule rule)
{
	return rule.game_data ? &session->ways[rule.to].window :
				&session->control_windows[rule.to];
}

static __always_inline bool forward_remembered(const struct route *route,
					       const struct forward *forward,
					       enum route_direction to)
{
	const struct route_session *session = forward->session;

	return session && session->ways[to].epoch == forward->epoch &&
	       session->ways[to].sender_port == route_sender_port(route) &&
	       session->addresses[!to] == route_sender_address(route);
}

/* Spares a replayed packet the hash. What counts is the test when it is marked. */
static __always_inline bool forward_replayed(const struct forward *forward,
					     const struct forward_rule rule)
{
	struct route_session *session = forward->session;
	const struct replay_window *window = forward_window(session, rule);
	__u64 sequence = load64(&forward->packet->header);
	bool seen;

	if (likely(sequence > READ_ONCE(window->highest)))
		return false;
	bpf_spin_lock(&session->lock);
	seen = replay_seen(window, sequence);
	bpf_spin_unlock(&session->lock);
	return seen;
}

/* Use up the sequence and the envelope. The session is locked. */
static __always_inline struct outcome
forward_charge(const struct route *route, const struct forward *forward,
	       const struct forward_rule rule)
{
	struct route_session *session = forward->session;
	struct replay_window *window = forward_window(session, rule);
	__u64 sequence = load64(&forward->packet->header);

	if (unlikely(!session_is(session, &forward->key)))
		return OUTCOME(DROP, rule.no_session);
	if (unlikely(replay_seen(window, sequence)))
		return OUTCOME(DROP, rule.replayed);
	replay_mark(window, sequence);
	if (!rule.game_data ||
	    likely(envelope_take(route, &session->ways[rule.to])))
		return CONTINUE;
	if (!route->frame->config->envelope_count_only)
		return DROP(ROUTE_ENVELOPE_DROPPED);
	route->frame->stats->ROUTE_ENVELOPE_EXCEEDED++;
	return CONTINUE;
}

/* Find the next hop in the whitelist, and let the session remember both ends. */
static __always_inline bool forward_remember(const struct route *route,
					     const struct forward *forward,
					     enum route_direction to)
{
	struct route_session *session = forward->session;
	struct session_way *way = &session->ways[to];
	const struct whitelist_entry *hop =
		whitelist_find(route, session->addresses[to], way->port);

	if (!hop)
		return false;
	whitelist_refresh(route, forward->sender);
	bpf_spin_lock(&session->lock);
	if (session_is(session, &forward->key)) {
		words_copy(&way->link, &hop->link, sizeof(way->link));
		way->sender_port = route_sender_port(route);
		way->epoch = forward->epoch;
	}
	bpf_spin_unlock(&session->lock);
	return true;
}

/* The tag has verified: only now may the session change. */
static __always_inline struct outcome
forward_commit(struct route *route, const struct forward *forward,
	       const struct forward_rule rule)
{
	struct route_session *session = forward->session;
	struct session_way *way = &session->ways[rule.to];
	bool reachable = likely(!forward->sender) ||
			 forward_remember(route, forward, rule.to);
	struct departure *out = route->out;
	struct outcome outcome;

	bpf_spin_lock(&session->lock);
	words_copy(&out->link, &way->link, sizeof(out->link));
	out->to_address = session->addresses[rule.to];
	out->to_port = way->port;
	outcome = forward_charge(route, forward, rule);
	if (likely(outcome.action == ACTION_CONTINUE && reachable))
		way->packets++;
	bpf_spin_unlock(&session->lock);

	if (unlikely(outcome.action != ACTION_CONTINUE))
		return outcome;
	if (unlikely(!reachable))
		return DROP(REDIRECT_NOT_IN_WHITELIST);
	route_leave_for(route, session->internal & 1 << rule.to);
	out->length = route->frame->length;
	out->keep_checksum = true;
	return OUTCOME(SEND, rule.forwarded);
}

static __always_inline struct outcome
forward_in_session(struct route *route, const struct forward *forward,
		   const struct forward_rule rule)
{
	struct route_session *session = forward->session;

	if (unlikely(session->revoked))
		return DROP(ROUTE_SESSION_REVOKED);
	if (unlikely(forward->sender) && !session_accepts(route, session, rule.to))
		return DROP(ROUTE_WRONG_SENDER);
	if (unlikely(route_expired(route, session->expire_timestamp)))
		return OUTCOME(DROP, rule.expired);
	if (unlikely(forward_replayed(forward, rule)))
		return OUTCOME(DROP, rule.replayed);
	if (unlikely(!crypto_header_verify(session->session_key, forward->packet)))
		return OUTCOME(DROP, rule.unverified);
	return forward_commit(route, forward, rule);
}

static __always_inline struct outcome
forward_handle(struct route *route, const struct forward_rule rule)
{
	struct forward forward = {
		.packet = route_packet(route, sizeof(*forward.packet)),
		.epoch = READ_ONCE(route->snapshot->epoch),
	};
	__u64 length = route->frame->length;
	struct outcome outcome;

	if (likely(forward.packet)) {
		const struct route_header *header = &forward.packet->header;
		const struct session_key key = {
			load64((const void *)header +
			       offsetof(struct route_header, session_id)),
			header->session_version
		};

		forward.key = key;
		forward.session = bpf_map_lookup_elem(&session_map, &key);
	}
	if (unlikely(!forward_remembered(route, &forward, rule.to))) {
		forward.sender = whitelist_find_sender(route);
		if (!forward.sender)
			return DROP(NOT_IN_WHITELIST);
	}

	stats_add(route->frame->stats, rule.received, 1);
	if (unlikely(length < rule.min_size || !forward.packet))
		return OUTCOME(DROP, rule.too_small);
	if (unlikely(length > rule.max_size))
		return OUTCOME(DROP, rule.too_big);
	if (unlikely(!forward.session))
		return OUTCOME(DROP, rule.no_session);

	outcome = forward_in_session(route, &forward, rule);
	if (unlikely(outcome.action == ACTION_DROP))
		__sync_fetch_and_add(&forward.session->drops[rule.to], 1);
	return outcome;
}

#endif /* XRELAY_BPF_ROUTE_FORWARD_H */
