// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A client's life, its payloads and its figures. */
#include <sodium.h>

#include "client.h"

#define QUEUE_SIZE (1 << 20)

_Static_assert(sizeof(((relay_ClientStatus *)0)->route_name) == GAME_ROUTE_NAME,
	       "the header is out of date");

static bool is_open(const relay_RelayClient *client)
{
	return client && client->session.open;
}

relay_RelayClient *relay_client_create(const char *bind_address)
{
	relay_RelayClient *client = bind_address ? calloc(1, sizeof(*client)) : NULL;

	if (!client)
		return NULL;
	client->can_bind = endpoint_from_text(&client->bind_address, bind_address);
	if (end_start(&client->end, QUEUE_SIZE))
		return client;
	relay_client_destroy(client);
	return NULL;
}

void relay_client_destroy(relay_RelayClient *client)
{
	if (!client)
		return;
	relay_client_close_session(client);
	end_free(&client->end);
	free(client);
}

void relay_client_close_session(relay_RelayClient *client)
{
	if (!client)
		return;
	end_reset(&client->end);
	sodium_memzero(&client->session, sizeof(client->session));
}

static void open_session(relay_RelayClient *client, struct endpoint server, const __u8 *token_key)
{
	relay_client_close_session(client);
	client->session.open = true;
	client->session.direct.peer = server;
	memcpy(client->session.token_key, token_key, XRELAY_KEY_SIZE);
}

int relay_client_open_session(relay_RelayClient *client, const char *server_address,
			      const uint8_t token_key[RELAY_KEY_BYTES])
{
	struct endpoint server;

	if (!client || !token_key || !endpoint_from_text(&server, server_address))
		return RELAY_ERROR;
	open_session(client, server, token_key);
	return 0;
}

int relay_client_set_direct_key(relay_RelayClient *client, uint64_t session_id,
				const uint8_t direct_key[RELAY_KEY_BYTES])
{
	if (!is_open(client) || !direct_key)
		return RELAY_ERROR;
	client->session.id = session_id;
	client->session.direct.session_id = session_id;
	client->session.direct.valid = true;
	memcpy(client->session.direct.key, direct_key, XRELAY_KEY_SIZE);
	return 0;
}

int relay_client_open_ticket(relay_RelayClient *client, const char *text)
{
	struct game_ticket ticket;
	int err = client ? ticket_read(&ticket, text, GAME_CLIENT) : RELAY_ERROR;

	if (!err) {
		open_session(client, (struct endpoint){ ticket.server_address, ticket.server_port },
			     ticket.token_key);
		client->session.id = ticket.session_id;
		client->end.ticket = ticket;
		client->end.has_ticket = true;
		if (!(ticket.flags & GAME_RELAYS_ONLY))
			relay_client_set_direct_key(client, ticket.session_id, ticket.direct_key);
	}
	sodium_memzero(&ticket, sizeof(ticket));
	return err;
}

void relay_client_set_multipath(relay_RelayClient *client, int on)
{
	if (client)
		client->multipath = on;
}

int relay_client_set_magic(relay_RelayClient *client, const uint8_t magic[RELAY_MAGIC_BYTES],
			   const char *outside_address)
{
	return is_open(client) ? end_set_magic_from_text(&client->end, magic, outside_address) :
				 RELAY_ERROR;
}

int relay_client_apply_route(relay_RelayClient *client, int kind, int token_count,
			     const uint8_t *tokens, int count)
{
	if (!is_open(client) || kind < RELAY_UPDATE_DIRECT || kind > RELAY_UPDATE_CONTINUE ||
	    (kind != RELAY_UPDATE_DIRECT && (!tokens || count < 0)))
		return RELAY_ERROR;
	return client_apply(client, kind, token_count, tokens, count);
}

int relay_client_ping_relays(relay_RelayClient *client, const relay_PingTarget *targets, int count,
			     uint64_t token_expiry)
{
	return is_open(client) ? relays_set_by_caller(&client->end, targets, count,
						      GAME_CLIENT_RELAYS, token_expiry) :
				 RELAY_ERROR;
}

int relay_client_get_relay(relay_RelayClient *client, int index, relay_Address *address,
			   relay_Path *path)
{
	return client ? relays_get(&client->end, index, address, path) : RELAY_ERROR;
}

void relay_client_tick(relay_RelayClient *client, uint64_t now_us)
{
	if (!is_open(client))
		return;
	end_set_time(&client->end, now_us);
	/* Pings first: a relay takes a request only from an end that has pinged it. */
	client_ping(client);
	client_route_timers(client);
}

int relay_client_send_packet(relay_RelayClient *client, const uint8_t *data, int count)
{
	struct client_session *session;

	if (!is_open(client) || !data || count < 1 || count > RELAY_MAX_PAYLOAD)
		return RELAY_ERROR;
	session = &client->session;
	return send_payload(&client->end, &session->flow, true,
			    session->current.valid ? &session->current : NULL,
			    client_sends_direct(client) ? &session->direct : NULL,
			    session->direct_alive ? &session->direct : NULL, data, count);
}

int relay_client_recv_packet(relay_RelayClient *client, uint8_t *buffer, int capacity)
{
	return client && buffer && capacity > 0 ?
		       queue_pop(&client->end.payloads, &(__u64){ 0 }, buffer, capacity) :
		       0;
}

int relay_client_next_datagram(relay_RelayClient *client, relay_Address *to, uint8_t *buffer,
			       int capacity)
{
	return client ? end_next_datagram(&client->end, to, buffer, capacity) : RELAY_ERROR;
}

static bool verifies(const struct client_session *session, const struct arrival *arrival)
{
	if (arrival->type >= ROUTE_TYPE_END)
		return arrival_verifies(arrival, &session->direct);
	return arrival_verifies(arrival, &session->current) ||
	       arrival_verifies(arrival, &session->previous);
}

static bool take_payload(relay_RelayClient *client, const struct arrival *arrival)
{
	struct flow *flow = &client->session.flow;

	if (!window_is_new(&flow->payloads, arrival->header->sequence) ||
	    !verifies(&client->session, arrival))
		return false;
	deliver_payload(&client->end, flow, arrival);
	return true;
}

static bool take_pong(relay_RelayClient *client, const struct arrival *arrival, struct probe *probe,
		      __u64 *heard_ns)
{
	struct window *window = &client->session.flow.specials;

	if (!window_is_new(window, arrival->header->sequence) ||
	    !verifies(&client->session, arrival))
		return false;
	window_record(window, arrival->header->sequence);
	if (probe_pong(probe, load64(arrival->body), client->end.now_ns))
		*heard_ns = client->end.now_ns;
	return true;
}

int relay_client_feed(relay_RelayClient *client, uint64_t now_us, const relay_Address *from,
		      const uint8_t *data, int count)
{
	struct client_session *session;
	struct arrival arrival;

	if (!is_open(client) || !arrival_read(&arrival, from, data, count))
		return 0;
	session = &client->session;
	end_set_time(&client->end, now_us);
	switch (arrival.type) {
	case ROUTE_SERVER_TO_CLIENT:
	case DIRECT_TO_CLIENT:
		return take_payload(client, &arrival);
	case ROUTE_SESSION_PONG:
		return take_pong(client, &arrival, &session->route_probe, &session->route_heard_ns);
	case DIRECT_PONG:
		return take_pong(client, &arrival, &session->direct_probe,
				 &session->direct_heard_ns);
	case ROUTE_RESPONSE:
	case ROUTE_CONTINUE_RESPONSE:
		return client_take_response(client, &arrival);
	case ROUTE_CLIENT_PONG:
		return load64(arrival.body + sizeof(__u64)) == session->id &&
		       relays_take_pong(&client->end, &arrival);
	default:
		return 0;
	}
}

uint32_t relay_client_flags(relay_RelayClient *client)
{
	return client ? client->session.flags : 0;
}

int relay_client_get_stats(relay_RelayClient *client, relay_RelayClientStats *stats)
{
	if (!client || !stats)
		return RELAY_ERROR;
	*stats = (relay_RelayClientStats){ client->session.flow.sent, client->session.flow.received,
					   client->session.route_changes };
	return 0;
}

int relay_client_get_status(relay_RelayClient *client, relay_ClientStatus *status)
{
	const struct client_session *session;
	const struct end *end;

	if (!client || !status)
		return RELAY_ERROR;
	session = &client->session;
	end = &client->end;
	*status = (relay_ClientStatus){
		.session_id = session->id,
		.ways = (session->current.valid ? RELAY_WAY_ROUTE : 0) |
			(client_sends_direct(client) ? RELAY_WAY_DIRECT : 0),
		.route_failing = session->failed,
		.ticket_expired = ticket_has_expired(end, end->ticket.expires_at),
		.first_relay = address_from(session->current.peer),
		.route = path_for_caller(probe_path(&session->route_probe, end->now_ns)),
		.direct = path_for_caller(probe_path(&session->direct_probe, end->now_ns)),
		.traffic = flow_traffic(&session->flow, session->current.kbps, end->now_ns),
	};
	memcpy(status->route_name, session->route_name, GAME_ROUTE_NAME - 1);
	return 0;
}
