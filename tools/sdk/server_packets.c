// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a server does with the packets that reach it. */
#include "route_seal.h"
#include "server.h"

/* Instances of a backend may disagree on the time by this much. */
#define CLOCK_TOLERANCE 10
#define ROUTE_SILENCE_NS SECOND

static void answer(struct end *end, struct server_session *session, struct way way,
		   const struct arrival *arrival, size_t echoed)
{
	way.peer = arrival->from;
	send_tagged(end, arrival->type + 1, &way,
		    end_next_sequence(end, &session->flow.special_sequence), arrival->body, echoed);
}

/* @id_offset is where in the token its session's id lies. */
static struct server_session *open_token(relay_RelayServer *server, const struct arrival *arrival,
					 void *token, size_t id_offset)
{
	struct server_session *session = session_find(server, game_token_session(arrival->body));
	size_t size = arrival->size - ROUTE_SEALED_SIZE(0);

	if (session && session->ticket_expiry)
		return route_open(token, size, arrival->body, session->token_key) &&
				       load64((__u8 *)token + id_offset) ==
					       session->direct.session_id ?
			       session :
			       NULL;
	if (!server->has_token_key || !route_open(token, size, arrival->body, server->token_key))
		return NULL;
	session = session_find(server, load64((__u8 *)token + id_offset));
	return session && !session->ticket_expiry ? session : NULL;
}

static bool version_is_newer(__u8 a, __u8 b)
{
	__u8 ahead = a - b;

	return (ahead >= 1 && ahead < 128) || (ahead == 128 && a > b);
}

static bool is_route_of(const struct way *way, const struct route_token *token)
{
	return way->valid && way->version == token->session_version &&
	       !sodium_memcmp(way->key, token->session_key, XRELAY_KEY_SIZE);
}

/*
 * A client that starts again begins with any version. So a later expiry outweighs that, and so
 * does silence, since near the end of a ticket all its tokens expire together.
 */
static bool route_is_newer(const struct server_session *session, const struct route_token *token,
			   __u64 now_ns)
{
	if (token->expire_timestamp > session->latest_expiry)
		return true;
	if (token->expire_timestamp + CLOCK_TOLERANCE < session->latest_expiry ||
	    is_route_of(&session->previous, token))
		return false;
	return version_is_newer(token->session_version, session->latest_version) ||
	       now_ns - session->route_heard_ns >= ROUTE_SILENCE_NS;
}

static void make_pending(const struct end *end, struct server_session *session,
			 const struct route_token *token, struct endpoint relay)
{
	if (!session->current.valid || !session->current.expiry)
		session->clock_offset_ns = guess_clock_offset(token->expire_timestamp, end->now_ns);
	session->pending = (struct way){ .peer = relay,
					 .kbps = token->kbps_down,
					 .version = token->session_version,
					 .valid = true,
					 .expiry = token->expire_timestamp,
					 .session_id = token->session_id };
	memcpy(session->pending.key, token->session_key, XRELAY_KEY_SIZE);
	session->latest_version = token->session_version;
	if (token->expire_timestamp > session->latest_expiry)
		session->latest_expiry = token->expire_timestamp;
	session->heard_ns = end->now_ns;
	session->route_heard_ns = end->now_ns;
}

static bool take_route_request(relay_RelayServer *server, const struct arrival *arrival)
{
	struct end *end = &server->end;
	struct route_token token;
	struct server_session *session = open_token(server, arrival, &token,
						    offsetof(struct route_token, session_id));
	const struct way *way;

	if (!session || (end->updated_ns &&
			 has_expired(token.expire_timestamp, end->clock_offset_ns, end->now_ns)))
		return false;
	way = is_route_of(&session->current, &token) ? &session->current : &session->pending;
	if (!is_route_of(way, &token)) {
		if (!route_is_newer(session, &token, end->now_ns))
			return false;
		make_pending(end, session, &token, arrival->from);
	}
	answer(end, session, *way, arrival, 0);
	return true;
}

static bool take_continue_request(relay_RelayServer *server, const struct arrival *arrival)
{
	struct route_continue_token token;
	struct server_session *session =
		open_token(server, arrival, &token,
			   offsetof(struct route_continue_token, session_id));
	struct way *way = session ? &session->current : NULL;

	if (!way || !way->valid || way->version != token.session_version ||
	    token.expire_timestamp + CLOCK_TOLERANCE < way->expiry)
		return false;
	/* A route that the caller registered has no expiry to move. */
	if (way->expiry && token.expire_timestamp > way->expiry)
		way->expiry = token.expire_timestamp;
	if (token.expire_timestamp > session->latest_expiry)
		session->latest_expiry = token.expire_timestamp;
	/* A slice has passed, and nothing is still on its way along the old route. */
	sodium_memzero(&session->previous, sizeof(session->previous));
	answer(&server->end, session, *way, arrival, 0);
	return true;
}

/* The server moves to a new route only when the client is seen using it. */
static const struct way *verified_way(struct server_session *session, const struct arrival *arrival)
{
	if (arrival->type >= ROUTE_TYPE_END)
		return arrival_verifies(arrival, &session->direct) ? &session->direct : NULL;
	if (arrival_verifies(arrival, &session->current))
		return &session->current;
	if (arrival_verifies(arrival, &session->pending)) {
		session_take_route(session, &session->pending);
		session->pending.valid = false;
		return &session->current;
	}
	return arrival_verifies(arrival, &session->previous) ? &session->previous : NULL;
}

/* Only a path's newest ping tells where the client is and what it wants. */
static void follow_client(struct server_session *session, const struct arrival *arrival,
			  const struct way *way, __u64 now_ns)
{
	__u64 sequence = arrival->header->sequence;

	if (arrival->type == DIRECT_PING && sequence > session->direct_ping_sequence) {
		session->direct_ping_sequence = sequence;
		session->direct.peer = arrival->from;
		session->direct_heard_ns = now_ns;
		session->direct_alive = true;
		session->wishes = arrival->header->session_version;
	}
	if (arrival->type == ROUTE_SESSION_PING && way == &session->current &&
	    sequence > session->route_ping_sequence) {
		session->route_ping_sequence = sequence;
		session->route_heard_ns = now_ns;
	}
	if (session->route_ping_sequence > session->direct_ping_sequence)
		session->wishes &= ~DIRECT_ROUTE_UNUSED;
}

static bool take_tagged(relay_RelayServer *server, const struct arrival *arrival, bool payload)
{
	struct server_session *session = session_find(server, arrival->header->session_id);
	__u64 sequence = arrival->header->sequence;
	struct window *window;
	const struct way *way;

	if (!session)
		return false;
	window = payload ? &session->flow.payloads : &session->flow.specials;
	way = window_is_new(window, sequence) ? verified_way(session, arrival) : NULL;
	if (!way)
		return false;
	session->heard_ns = server->end.now_ns;
	if (payload) {
		deliver_payload(&server->end, &session->flow, arrival);
		server->stats.packets_received++;
		/* So that it can be answered before a ping has come. */
		if (way == &session->direct && !session->direct.peer.port) {
			session->direct.peer = arrival->from;
			session->direct_heard_ns = server->end.now_ns;
		}
	} else {
		window_record(window, sequence);
		follow_client(session, arrival, way, server->end.now_ns);
		answer(&server->end, session, *way, arrival, arrival->size);
	}
	return true;
}

bool server_take(relay_RelayServer *server, const struct arrival *arrival)
{
	switch (arrival->type) {
	case ROUTE_CLIENT_TO_SERVER:
	case DIRECT_TO_SERVER:
		return take_tagged(server, arrival, true);
	case ROUTE_SESSION_PING:
	case DIRECT_PING:
		return take_tagged(server, arrival, false);
	case ROUTE_REQUEST:
		return take_route_request(server, arrival);
	case ROUTE_CONTINUE_REQUEST:
		return take_continue_request(server, arrival);
	case ROUTE_SERVER_PONG:
		return relays_take_pong(&server->end, arrival);
	default:
		return false;
	}
}
