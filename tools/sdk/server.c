// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A server's life, its payloads and its figures. */
#include <sodium.h>

#include "server.h"

/* Room for a full payload for each of 10,000 sessions, twice. Pages that stay unused cost nothing. */
#define QUEUE_SIZE (32 << 20)
/* Often enough to know of a dead relay before its clients have asked for a new route. */
#define RELAY_PERIOD_NS (100 * MS)

relay_RelayServer *relay_server_create(const char *bind_address)
{
	relay_RelayServer *server = calloc(1, sizeof(*server));

	if (server && endpoint_from_text(&server->bind_address, bind_address) &&
	    end_start(&server->end, QUEUE_SIZE) && sessions_start(server))
		return server;
	relay_server_destroy(server);
	return NULL;
}

void relay_server_destroy(relay_RelayServer *server)
{
	if (!server)
		return;
	sessions_free(server);
	end_free(&server->end);
	sodium_memzero(server, sizeof(*server));
	free(server);
}

int relay_server_set_token_key(relay_RelayServer *server, const uint8_t token_key[RELAY_KEY_BYTES])
{
	if (!server || !token_key)
		return RELAY_ERROR;
	memcpy(server->token_key, token_key, XRELAY_KEY_SIZE);
	server->has_token_key = true;
	return 0;
}

int relay_server_set_magic(relay_RelayServer *server, const uint8_t magic[RELAY_MAGIC_BYTES],
			   const char *outside_address)
{
	return server ? end_set_magic_from_text(&server->end, magic, outside_address) : RELAY_ERROR;
}

int relay_server_ping_relays(relay_RelayServer *server, const relay_PingTarget *targets, int count,
			     uint64_t token_expiry)
{
	return server ? relays_set_by_caller(&server->end, targets, count, GAME_SERVER_RELAYS,
					     token_expiry) :
			RELAY_ERROR;
}

int relay_server_get_relay(relay_RelayServer *server, int index, relay_Address *address,
			   relay_Path *path)
{
	return server ? relays_get(&server->end, index, address, path) : RELAY_ERROR;
}

void relay_server_tick(relay_RelayServer *server, uint64_t now_us)
{
	if (!server)
		return;
	end_set_time(&server->end, now_us);
	for (size_t i = 0; i < server->end.relay_count; i++)
		if (probe_is_due(&server->end.relays[i].probe, RELAY_PERIOD_NS, server->end.now_ns))
			ping_relay(&server->end, &server->end.relays[i], NULL);
	sessions_sweep(server);
}

int relay_server_feed(relay_RelayServer *server, uint64_t now_us, const relay_Address *from,
		      const uint8_t *data, int count)
{
	struct arrival arrival;

	if (!server || !arrival_read(&arrival, from, data, count))
		return 0;
	end_set_time(&server->end, now_us);
	return server_take(server, &arrival);
}

int relay_server_next_datagram(relay_RelayServer *server, relay_Address *to, uint8_t *buffer,
			       int capacity)
{
	return server ? end_next_datagram(&server->end, to, buffer, capacity) : RELAY_ERROR;
}

static int session_ways(const struct server_session *session)
{
	bool route = session->current.valid &&
		     !(session->wishes & DIRECT_ROUTE_UNUSED && session->direct_alive);
	bool direct = session->direct.peer.port &&
		      (!route || session->wishes & DIRECT_ROUTE_UNUSED ||
		       (session->wishes & DIRECT_COPIES_WANTED && session->direct_alive));

	return (route ? RELAY_WAY_ROUTE : 0) | (direct ? RELAY_WAY_DIRECT : 0);
}

int relay_server_send(relay_RelayServer *server, uint64_t session_id, const uint8_t *data,
		      int count)
{
	struct server_session *session = session_find(server, session_id);
	int ways = session ? session_ways(session) : 0, err = RELAY_ERROR_SESSION;

	if (!server || !data || count < 1 || count > RELAY_MAX_PAYLOAD)
		return RELAY_ERROR;
	if (session)
		err = send_payload(&server->end, &session->flow, false,
				   ways & RELAY_WAY_ROUTE ? &session->current : NULL,
				   ways & RELAY_WAY_DIRECT ? &session->direct : NULL,
				   session->direct_alive ? &session->direct : NULL, data, count);
	if (!err) {
		server->stats.packets_sent++;
		return 0;
	}
	server->stats.send_errors++;
	server->last_send_error = session_id;
	return err;
}

int relay_server_send_packet(relay_RelayServer *server, uint64_t session_id, const uint8_t *data,
			     int count, const uint8_t magic[RELAY_MAGIC_BYTES],
			     const char *own_address)
{
	if (relay_server_set_magic(server, magic, own_address))
		return RELAY_ERROR;
	return relay_server_send(server, session_id, data, count) == RELAY_ERROR ? RELAY_ERROR : 0;
}

int relay_server_recv_packet(relay_RelayServer *server, uint64_t *session_id, uint8_t *buffer,
			     int capacity)
{
	__u64 owner;
	int size = server && session_id && buffer && capacity > 0 ?
			   queue_pop(&server->end.payloads, &owner, buffer, capacity) :
			   0;

	if (size)
		*session_id = owner;
	return size;
}

int relay_server_set_session_data(relay_RelayServer *server, uint64_t session_id, void *data)
{
	struct server_session *session = session_find(server, session_id);

	if (!session)
		return server ? RELAY_ERROR_SESSION : RELAY_ERROR;
	session->data = data;
	return 0;
}

void *relay_server_session_data(relay_RelayServer *server, uint64_t session_id)
{
	const struct server_session *session = session_find(server, session_id);

	return session ? session->data : NULL;
}

int relay_server_get_session(relay_RelayServer *server, uint64_t session_id,
			     relay_SessionStatus *status)
{
	const struct server_session *session = session_find(server, session_id);

	if (!session || !status)
		return server && status ? RELAY_ERROR_SESSION : RELAY_ERROR;
	*status = (relay_SessionStatus){
		.ways = session_ways(session),
		.last_relay = address_from(session->current.peer),
		.traffic = flow_traffic(&session->flow, session->current.kbps, server->end.now_ns),
	};
	return 0;
}

int relay_server_get_stats(relay_RelayServer *server, relay_RelayServerStats *stats)
{
	if (!server || !stats)
		return RELAY_ERROR;
	*stats = server->stats;
	return 0;
}

uint64_t relay_server_last_send_error(relay_RelayServer *server)
{
	return server ? server->last_send_error : 0;
}

void relay_server_clear_last_send_error(relay_RelayServer *server)
{
	if (server)
		server->last_send_error = 0;
}
