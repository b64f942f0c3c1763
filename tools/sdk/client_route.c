// SPDX-License-Identifier: GPL-2.0 OR MIT
/* How a client takes up, keeps and gives up routes. */
#include "client.h"
#include "route_seal.h"

#define REQUEST_PERIOD_NS (250 * MS)
#define REQUEST_TIMEOUT_NS (10 * SECOND)
#define PONG_TIMEOUT_NS (10 * SECOND)
#define APPLY_TIMEOUT_NS (20 * SECOND)
#define UPDATE_TIMEOUT_NS (15 * SECOND)

/* Packets that are on their way along the old route still count. */
static void change_route(relay_RelayClient *client, const struct request *request)
{
	struct client_session *session = &client->session;

	if (session->current.valid)
		session->previous = session->current;
	session->route_changes += session->current.valid || request->way.valid;
	session->current = request->way;
	memcpy(session->route_name, request->name, GAME_ROUTE_NAME);
	session->request.type = 0;
	session->stalled = false;
	session->failed = false;
	session->route_heard_ns = client->end.now_ns;
	probe_restart(&session->route_probe);
}

static void retire(relay_RelayClient *client)
{
	static const struct request none;

	change_route(client, &none);
}

static int fall_back(relay_RelayClient *client, __u32 reason)
{
	client->session.flags |= reason;
	retire(client);
	return RELAY_ERROR_UPDATE;
}

static void send_request(relay_RelayClient *client)
{
	struct request *request = &client->session.request;

	request->sent_ns = client->end.now_ns;
	send_plain(&client->end, request->type, request->way.peer, request->tokens, request->size);
}

static void start_request(relay_RelayClient *client, __u8 type, struct way way, const __u8 *tokens,
			  size_t size)
{
	struct request *request = &client->session.request;

	request->type = type;
	request->way = way;
	request->started_ns = client->end.now_ns;
	request->size = size;
	memcpy(request->tokens, tokens, size);
	send_request(client);
}

/* Returns the size of those after the first, or 0. */
static size_t open_first(void *token, enum game_update_kind kind, size_t count, const __u8 *tokens,
			 size_t size, const __u8 *key)
{
	size_t each = game_token_size(kind);

	if (count < 2 || count > GAME_MAX_TOKENS || size < count * each ||
	    !route_open(token, each - ROUTE_SEALED_SIZE(0), tokens, key))
		return 0;
	return (count - 1) * each;
}

static int apply_route(relay_RelayClient *client, size_t count, const __u8 *tokens, size_t size)
{
	struct client_session *session = &client->session;
	struct route_token token;
	struct way way;

	size = open_first(&token, GAME_ROUTE, count, tokens, size, session->token_key);
	if (!size)
		return fall_back(client, relay_FLAGS_BAD_ROUTE_TOKEN);
	if (!client->end.updated_ns && !session->current.valid)
		client->end.clock_offset_ns = guess_clock_offset(token.expire_timestamp,
								 client->end.now_ns);
	way = (struct way){ .peer = { token.next_address, token.next_port },
			    .kbps = token.kbps_up,
			    .version = token.session_version,
			    .valid = true,
			    .expiry = token.expire_timestamp,
			    .session_id = token.session_id };
	memcpy(way.key, token.session_key, XRELAY_KEY_SIZE);
	start_request(client, ROUTE_REQUEST, way, tokens + game_token_size(GAME_ROUTE), size);
	return 0;
}

static int apply_continue(relay_RelayClient *client, size_t count, const __u8 *tokens, size_t size)
{
	struct client_session *session = &client->session;
	struct way way = session->current;
	struct route_continue_token token;

	if (!way.valid)
		return fall_back(client, relay_FLAGS_NO_ROUTE_TO_CONTINUE);
	if (session->request.type)
		return fall_back(client, relay_FLAGS_PREVIOUS_UPDATE_STILL_PENDING);
	size = open_first(&token, GAME_CONTINUE, count, tokens, size, session->token_key);
	if (!size || token.session_id != way.session_id || token.session_version != way.version)
		return fall_back(client, relay_FLAGS_BAD_CONTINUE_TOKEN);
	if (token.expire_timestamp > way.expiry)
		way.expiry = token.expire_timestamp;
	start_request(client, ROUTE_CONTINUE_REQUEST, way, tokens + game_token_size(GAME_CONTINUE),
		      size);
	return 0;
}

int client_apply(relay_RelayClient *client, int kind, size_t token_count, const __u8 *tokens,
		 size_t size)
{
	client->session.applied_ns = client->end.now_ns;
	client->session.should_have_route = kind != GAME_DIRECT;
	if (kind == GAME_ROUTE)
		return apply_route(client, token_count, tokens, size);
	if (kind == GAME_CONTINUE)
		return apply_continue(client, token_count, tokens, size);
	retire(client);
	return 0;
}

bool client_take_response(relay_RelayClient *client, const struct arrival *arrival)
{
	struct client_session *session = &client->session;
	struct request *request = &session->request;

	if (arrival->type != request->type + 1 ||
	    !window_is_new(&session->flow.specials, arrival->header->sequence) ||
	    !arrival_verifies(arrival, &request->way))
		return false;
	window_record(&session->flow.specials, arrival->header->sequence);
	session->failures = 0;
	if (request->type == ROUTE_CONTINUE_REQUEST) {
		session->current.expiry = request->way.expiry;
		request->type = 0;
		return true;
	}
	change_route(client, request);
	/* The server moves over when it sees the route in use. */
	client_ping(client);
	return true;
}

static __u32 overdue_reason(const relay_RelayClient *client)
{
	const struct client_session *session = &client->session;
	const struct request *request = &session->request;
	__u64 now_ns = client->end.now_ns;

	if (!client->end.has_ticket && session->applied_ns &&
	    now_ns - session->applied_ns > APPLY_TIMEOUT_NS &&
	    (session->current.valid || request->type))
		return relay_FLAGS_ROUTE_TIMED_OUT;
	if (session->current.valid &&
	    has_expired(session->current.expiry, client->end.clock_offset_ns, now_ns))
		return relay_FLAGS_ROUTE_EXPIRED;
	if (request->type && now_ns - request->started_ns >= REQUEST_TIMEOUT_NS)
		return request->type == ROUTE_REQUEST ? relay_FLAGS_ROUTE_REQUEST_TIMED_OUT :
							relay_FLAGS_CONTINUE_REQUEST_TIMED_OUT;
	if (session->current.valid && now_ns - session->route_heard_ns > PONG_TIMEOUT_NS)
		return relay_FLAGS_NEXT_PONG_TIMED_OUT;
	return 0;
}

void client_route_timers(relay_RelayClient *client)
{
	struct client_session *session = &client->session;
	__u64 now_ns = client->end.now_ns;
	__u32 reason = overdue_reason(client);
	/* A route that is on its way in does not go with the one that it is to replace. */
	bool keep_request = session->request.type == ROUTE_REQUEST &&
			    reason & (relay_FLAGS_ROUTE_EXPIRED | relay_FLAGS_NEXT_PONG_TIMED_OUT);

	if (reason)
		fall_back(client, reason);
	if (keep_request)
		session->request.type = ROUTE_REQUEST;
	if (session->request.type && now_ns - session->request.sent_ns >= REQUEST_PERIOD_NS)
		send_request(client);
	if (client->end.updated_ns && now_ns - client->end.updated_ns > UPDATE_TIMEOUT_NS)
		session->flags |= relay_FLAGS_ROUTE_UPDATE_TIMED_OUT;
	session->direct_heard_ns = session->direct_heard_ns ?: now_ns;
	if (session->direct.valid && now_ns - session->direct_heard_ns > PONG_TIMEOUT_NS)
		session->flags |= relay_FLAGS_DIRECT_PONG_TIMED_OUT;
}
