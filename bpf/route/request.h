/* SPDX-License-Identifier: GPL-2.0 */
/* Route and continue requests: open our token, act on it, pass the rest on. */
#ifndef XRELAY_BPF_ROUTE_REQUEST_H
#define XRELAY_BPF_ROUTE_REQUEST_H

#include "crypto/crypto.h"
#include "resize.h"
#include "route/session.h"
#include "route/whitelist.h"

#define ROUTE_TOKEN_SEALED ROUTE_SEALED_SIZE(sizeof(struct route_token))
#define CONTINUE_TOKEN_SEALED ROUTE_SEALED_SIZE(sizeof(struct route_continue_token))

/* Ours, and at least the server's. */
#define REQUEST_MIN_SIZE(sealed) (sizeof(struct route_prefix) + 2 * (sealed))

/* A token is opened here and not in the frame, whose buffer others will reuse. */
struct request_scratch {
	struct chacha20poly1305_crypto crypto;
	union {
		struct route_token route;
		struct route_continue_token renewal;
		__u8 text[ROUTE_TOKEN_SEALED - XRELAY_NONCE_SIZE + 1];
	};
	struct route_session session;
};

DEFINE_MAP(request_map, PERCPU_ARRAY, __u32, struct request_scratch, 1);

#define TOKEN_FIELD(token, field) ((const void *)(token) + offsetof(typeof(*(token)), field))

static __always_inline bool token_open_with(const struct route *route,
					    struct request_scratch *scratch, __u32 size,
					    const __u8 *key, __u32 key_id)
{
	if (key_id) {
		int result = crypto_open_stored(scratch->text, size, scratch->crypto.nonce, key_id);

		if (result < 0)
			route->frame->stats->ROUTE_KEY_MISSING++;
		return result > 0;
	}
	words_copy(scratch->crypto.key, key, XRELAY_KEY_SIZE);
	/* A key of zeros is one that was never set, and everybody knows it. */
	return !words_are_zero(key, XRELAY_KEY_SIZE) &&
	       crypto_open(scratch->text, size, &scratch->crypto);
}

/* Open the first token of @packet, @size bytes when plain, into @scratch. */
static __always_inline bool token_open(const struct route *route, struct request_scratch *scratch,
				       const struct route_prefix *packet, __u32 size)
{
	const struct xrelay_config *config = route->frame->config;
	const __u8 *sealed = (const __u8 *)(packet + 1);

	words_copy(scratch->crypto.nonce, sealed, XRELAY_NONCE_SIZE);
	words_copy(scratch->text, sealed + XRELAY_NONCE_SIZE, size + XRELAY_AUTHENTICATOR_SIZE);
	if (token_open_with(route, scratch, size, config->secret_key, config->key_id))
		return true;
	if (!token_open_with(route, scratch, size, config->second_secret_key,
			     config->second_key_id))
		return false;
	route->frame->stats->ROUTE_SECOND_TOKEN_KEY++;
	return true;
}

/* Send what follows our token of @sealed bytes to the next hop in @route->out. */
static __always_inline struct outcome request_forward(struct route *route,
						      struct whitelist_entry *sender, __u32 sealed,
						      __u64 forwarded)
{
	struct departure *out = route->out;
	const struct whitelist_entry *hop = whitelist_find(route, out->to_address, out->to_port);

	if (!hop)
		return DROP(REDIRECT_NOT_IN_WHITELIST);
	words_copy(&out->link, &hop->link, sizeof(out->link));
	out->length = route->frame->length - sealed;
	if (!resize_cut(route->frame, sizeof(struct route_prefix), sealed))
		return DROP(RESIZE_FAILED);
	whitelist_refresh(route, sender);
	return OUTCOME(SEND, forwarded);
}

/* Every field that is not set here stays zero in the scratch space. */
static __always_inline void session_fill(const struct route *route, struct route_session *session,
					 const struct route_token *token)
{
	session->expire_timestamp = load64(TOKEN_FIELD(token, expire_timestamp));
	session->session_id = load64(TOKEN_FIELD(token, session_id));
	session->session_version = token->session_version;
	/* It need only differ from that of the last entry under this key. */
	session->serial = route->snapshot->monotonic_ns + route->frame->stats->SESSION_CREATED;
	session->first_hop = !token->prev_port;
	session->internal = !!token->next_internal << TO_NEXT | !!token->prev_internal << TO_PREV;
	session->addresses[TO_NEXT] = load32(TOKEN_FIELD(token, next_address));
	session->addresses[TO_PREV] = load32(TOKEN_FIELD(token, prev_address));
	session->ports[TO_NEXT] = token->next_port;
	session->ports[TO_PREV] = token->prev_port ?: route_sender_port(route);
	session->ways[TO_NEXT].kbps = load32(TOKEN_FIELD(token, kbps_up));
	session->ways[TO_PREV].kbps = load32(TOKEN_FIELD(token, kbps_down));
	words_copy(session->session_key, token->session_key, XRELAY_KEY_SIZE);
}

/* A session that exists is left as it is: clients repeat their requests. */
static __always_inline struct outcome session_create(const struct route *route,
						     const struct route_session *fresh)
{
	const struct sweep_record record = {
		.session = session_map_key(fresh->session_id, fresh->session_version),
		.expire_timestamp = fresh->expire_timestamp,
		.kbps = { fresh->ways[TO_NEXT].kbps, fresh->ways[TO_PREV].kbps },
		.kind = SWEEP_SESSION,
		.serial = fresh->serial,
	};
	int err = sweep_insert(&session_map, fresh, &record);
	const struct route_session *session;

	if (!err) {
		route->frame->stats->SESSION_CREATED++;
		return CONTINUE;
	}
	session = bpf_map_lookup_elem(&session_map, &record.session);
	if (!session)
		return DROP(ROUTE_SESSION_TABLE_FULL);
	if (session->revoked)
		return DROP(ROUTE_SESSION_REVOKED);
	return session_is(session, fresh->session_id, fresh->session_version) ?
		       CONTINUE :
		       DROP(ROUTE_SESSION_TABLE_FULL);
}

static __always_inline struct outcome request_route(struct route *route,
						    struct whitelist_entry *sender,
						    struct request_scratch *scratch)
{
	const __u32 min_size = REQUEST_MIN_SIZE(ROUTE_TOKEN_SEALED);
	const struct route_prefix *packet = route_packet(route, min_size);
	struct route_session *fresh = &scratch->session;
	struct outcome outcome;

	route->frame->stats->ROUTE_REQUEST_PACKET_RECEIVED++;
	if (route->frame->length < min_size || !packet)
		return DROP(ROUTE_REQUEST_PACKET_WRONG_SIZE);
	if (!token_open(route, scratch, packet, sizeof(scratch->route)))
		return DROP(ROUTE_REQUEST_PACKET_COULD_NOT_DECRYPT_ROUTE_TOKEN);
	session_fill(route, fresh, &scratch->route);
	if (route_expired(route, fresh->expire_timestamp))
		return DROP(ROUTE_REQUEST_PACKET_TOKEN_EXPIRED);
	if (!session_accepts(route, fresh, TO_NEXT))
		return DROP(ROUTE_WRONG_SENDER);
	outcome = session_create(route, fresh);
	if (outcome.action != ACTION_CONTINUE)
		return outcome;

	session_address(route, fresh, TO_NEXT);
	route->stamp = session_hop(route, fresh, TO_NEXT);
	return request_forward(route, sender, ROUTE_TOKEN_SEALED,
			       COUNTER_ROUTE_REQUEST_PACKET_FORWARD_TO_NEXT_HOP);
}

/* The way to the next hop is locked. */
static __always_inline struct outcome session_continue(struct route *route,
						       struct route_session *session,
						       const struct route_continue_token *token)
{
	__u64 expire_timestamp = load64(TOKEN_FIELD(token, expire_timestamp));

	if (session->revoked)
		return DROP(ROUTE_SESSION_REVOKED);
	if (!session_is(session, load64(TOKEN_FIELD(token, session_id)), token->session_version))
		return DROP(CONTINUE_REQUEST_PACKET_COULD_NOT_FIND_SESSION);
	if (!session_accepts(route, session, TO_NEXT))
		return DROP(ROUTE_WRONG_SENDER);
	if (route_expired(route, session->expire_timestamp))
		return DROP(CONTINUE_REQUEST_PACKET_SESSION_EXPIRED);

	/* A token that was overtaken must not shorten the session. */
	if (expire_timestamp > session->expire_timestamp)
		session->expire_timestamp = expire_timestamp;
	route->frame->stats->SESSION_CONTINUED++;
	session_address(route, session, TO_NEXT);
	route->stamp = session_hop(route, session, TO_NEXT);
	return CONTINUE;
}

static __always_inline struct outcome request_continue(struct route *route,
						       struct whitelist_entry *sender,
						       struct request_scratch *scratch)
{
	const __u32 min_size = REQUEST_MIN_SIZE(CONTINUE_TOKEN_SEALED);
	const struct route_prefix *packet = route_packet(route, min_size);
	const struct route_continue_token *token = &scratch->renewal;
	struct route_session *session;
	struct outcome outcome;
	__u32 packets;

	route->frame->stats->CONTINUE_REQUEST_PACKET_RECEIVED++;
	if (route->frame->length < min_size || !packet)
		return DROP(CONTINUE_REQUEST_PACKET_WRONG_SIZE);
	if (!token_open(route, scratch, packet, sizeof(*token)))
		return DROP(CONTINUE_REQUEST_PACKET_COULD_NOT_DECRYPT_CONTINUE_TOKEN);
	if (route_expired(route, load64(TOKEN_FIELD(token, expire_timestamp))))
		return DROP(CONTINUE_REQUEST_PACKET_TOKEN_EXPIRED);
	session = session_lookup(load64(TOKEN_FIELD(token, session_id)), token->session_version);
	if (!session)
		return DROP(CONTINUE_REQUEST_PACKET_COULD_NOT_FIND_SESSION);

	packets = way_lock(&session->ways[TO_NEXT]);
	outcome = session_continue(route, session, token);
	way_unlock(&session->ways[TO_NEXT], packets);
	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	return request_forward(route, sender, CONTINUE_TOKEN_SEALED,
			       COUNTER_CONTINUE_REQUEST_PACKET_FORWARD_TO_NEXT_HOP);
}

static __always_inline struct outcome request_handle(struct route *route, __u8 type,
						     struct whitelist_entry *sender)
{
	struct request_scratch *scratch = map_only_value(&request_map);
	struct outcome outcome;

	if (!scratch)
		return DROP(ROUTE_NOT_READY);
	if (type == ROUTE_REQUEST)
		outcome = request_route(route, sender, scratch);
	else
		outcome = request_continue(route, sender, scratch);
	words_wipe(scratch->crypto.key, XRELAY_KEY_SIZE);
	words_wipe(scratch->route.session_key, XRELAY_KEY_SIZE);
	words_wipe(scratch->session.session_key, XRELAY_KEY_SIZE);
	return outcome;
}

#endif /* XRELAY_BPF_ROUTE_REQUEST_H */
