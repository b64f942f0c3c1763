/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * libxrelay: sends a game's packets along the best route through a fleet of relays.
 *
 * Clients and servers do no I/O and read no clock. Feed them the datagrams that
 * arrive, send those that they give, and tell them the time; or let a relay_Socket
 * do all three. Their reports go to the backend by any means that you like.
 *
 * A handle is for one thread at a time. A null handle or pointer is harmless: the
 * function does nothing, and returns 0, null or RELAY_ERROR. Nothing is allocated
 * for a packet. Payloads are neither encrypted nor protected from change.
 */
#ifndef XRELAY_H
#define XRELAY_H

#include <stdint.h>

#ifndef RELAY_API
#define RELAY_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Sizes in bytes. */
#define RELAY_MAX_PAYLOAD 1200
#define RELAY_MAX_DATAGRAM 1384
#define RELAY_MAX_REPORT 1024
#define RELAY_MAX_UPDATE 2048
#define RELAY_KEY_BYTES 32
#define RELAY_MAGIC_BYTES 8
#define RELAY_ADDRESS_TEXT 22

/* Where on the backend to POST a report. The body of a 200 is the update. */
#define RELAY_UPDATE_PATH "/api/v1/update"

/* What functions return instead of 0 or a count. */
enum {
	/* A bad argument, or a client that is closed. */
	RELAY_ERROR = -1,
	/* There is no route, and no direct path either. */
	RELAY_ERROR_NO_PATH = -2,
	/* The session's bandwidth is used up for this second, and there is no direct path. */
	RELAY_ERROR_BANDWIDTH = -3,
	/* The datagrams are not being taken out, or a server has no room for a session. */
	RELAY_ERROR_FULL = -4,
	RELAY_ERROR_TICKET = -5,
	/* A server's ticket for a client, or the other way round. */
	RELAY_ERROR_WRONG_END = -6,
	/* An update that is damaged, is another's, or answers no report that is still open. */
	RELAY_ERROR_UPDATE = -7,
	RELAY_ERROR_SESSION = -8
};

/* The cause of an error, and what to do about it. */
RELAY_API const char *relay_error_text(int error);

/* Why a client has given a route up, or has cause for worry. Bits stay set until it is reopened. */
#define relay_FLAGS_BAD_ROUTE_TOKEN (1U << 0)
#define relay_FLAGS_NO_ROUTE_TO_CONTINUE (1U << 1)
#define relay_FLAGS_PREVIOUS_UPDATE_STILL_PENDING (1U << 2)
#define relay_FLAGS_BAD_CONTINUE_TOKEN (1U << 3)
#define relay_FLAGS_ROUTE_EXPIRED (1U << 4)
#define relay_FLAGS_ROUTE_REQUEST_TIMED_OUT (1U << 5)
#define relay_FLAGS_CONTINUE_REQUEST_TIMED_OUT (1U << 6)
/* Without a ticket: no relay_client_apply_route() for 20 s. */
#define relay_FLAGS_ROUTE_TIMED_OUT (1U << 7)
/* No update for 15 s. The route stays until its tokens expire. */
#define relay_FLAGS_ROUTE_UPDATE_TIMED_OUT (1U << 9)
/* No answer on the direct path for 10 s. The route stays. */
#define relay_FLAGS_DIRECT_PONG_TIMED_OUT (1U << 10)
/* No answer on the route for 10 s. */
#define relay_FLAGS_NEXT_PONG_TIMED_OUT (1U << 11)

typedef struct relay_RelayClient relay_RelayClient;
typedef struct relay_RelayServer relay_RelayServer;
typedef struct relay_Socket relay_Socket;

/* IPv4: the octets in written order, and the port as a plain number. */
typedef struct relay_Address {
	uint8_t ip[4];
	uint16_t port;
} relay_Address;

/* Addresses as text are "a.b.c.d:port". */
RELAY_API int relay_address_parse(relay_Address *address, const char *text);
/* Returns @text. */
RELAY_API char *relay_address_format(const relay_Address *address, char text[RELAY_ADDRESS_TEXT]);

/* A path over the last 10 s. One that is dead or unused has 100 percent loss, and zeros. */
typedef struct relay_Path {
	/* The smallest round trip, and by how much the mean exceeds it. */
	float rtt_ms;
	float jitter_ms;
	float loss_percent;
} relay_Path;

/* One end's view of a session's payloads. */
typedef struct relay_Traffic {
	uint64_t sent;
	uint64_t received;
	/* Still missing when the thirtieth after them came. */
	uint64_t lost;
	uint64_t out_of_order;
	/* Sent directly or refused, for want of bandwidth. */
	uint64_t over_bandwidth;
	/* Not sent, or not kept for reading, because a queue was full. */
	uint64_t dropped;
	/* How much the time between arrivals varies. */
	float jitter_ms;
	/* Sent, headers included; and what the route allows, or 0. */
	float kbps;
	float allowed_kbps;
} relay_Traffic;

/* Which ways payloads are sent: none, one or both. */
#define RELAY_WAY_DIRECT 1
#define RELAY_WAY_ROUTE 2

/*
 * The client
 */

/* @bind_address is for relay_client_socket(), such as "0.0.0.0:0". The client starts closed. */
RELAY_API relay_RelayClient *relay_client_create(const char *bind_address);
RELAY_API void relay_client_destroy(relay_RelayClient *client);

/* Resets and opens it with the matchmaker's client ticket. Blanks around that do not matter. */
RELAY_API int relay_client_open_ticket(relay_RelayClient *client, const char *ticket);
/* Resets it, wipes its keys and closes it. */
RELAY_API void relay_client_close_session(relay_RelayClient *client);
/* Sends every payload both along the route and directly, both ways. The first copy wins. */
RELAY_API void relay_client_set_multipath(relay_RelayClient *client, int on);

/* Queues 1 to RELAY_MAX_PAYLOAD bytes. Returns 0 or an error. */
RELAY_API int relay_client_send_packet(relay_RelayClient *client, const uint8_t *data, int count);
/* The oldest payload, cut to @capacity. Returns its size, or 0 if there is none. */
RELAY_API int relay_client_recv_packet(relay_RelayClient *client, uint8_t *buffer, int capacity);

/*
 * Call this every frame. If a report is due, it writes that and returns its size: post it
 * without blocking the game. If no update follows, another falls due by itself.
 * @capacity is at least RELAY_MAX_REPORT.
 */
RELAY_API int relay_client_write_report(relay_RelayClient *client, uint8_t *buffer, int capacity);
RELAY_API int relay_client_read_update(relay_RelayClient *client, const uint8_t *data, int count);

typedef struct relay_ClientStatus {
	uint64_t session_id;
	/* RELAY_WAY_* */
	int ways;
	/* Its route has stopped answering, and it is looking for another. */
	int route_failing;
	int ticket_expired;
	/* Such as "paris > tokyo", or empty without a route. */
	char route_name[96];
	relay_Address first_relay;
	relay_Path route;
	relay_Path direct;
	relay_Traffic traffic;
} relay_ClientStatus;

typedef struct relay_RelayClientStats {
	uint64_t packets_sent;
	uint64_t packets_received;
	/* How often a route was taken up or given up. */
	uint64_t route_changes;
} relay_RelayClientStats;

RELAY_API int relay_client_get_status(relay_RelayClient *client, relay_ClientStatus *status);
RELAY_API int relay_client_get_stats(relay_RelayClient *client, relay_RelayClientStats *stats);
/* relay_FLAGS_* */
RELAY_API uint32_t relay_client_flags(relay_RelayClient *client);

/*
 * The server. One has one outside address, and holds up to 250,000 sessions.
 */

/* Null if @bind_address, which is for relay_server_socket(), is no address. */
RELAY_API relay_RelayServer *relay_server_create(const char *bind_address);
RELAY_API void relay_server_destroy(relay_RelayServer *server);

/*
 * Admits a session until its ticket expires. Take the server ticket only from your
 * matchmaker, never from a player. Adding one again changes nothing. @session_id may be null.
 */
RELAY_API int relay_server_add_ticket(relay_RelayServer *server, const char *ticket,
				      uint64_t *session_id);
/* Removes it. */
RELAY_API void relay_server_expire_session(relay_RelayServer *server, uint64_t session_id);

/* Queues 1 to RELAY_MAX_PAYLOAD bytes. Returns 0 or an error. */
RELAY_API int relay_server_send(relay_RelayServer *server, uint64_t session_id, const uint8_t *data,
				int count);
/* The oldest payload, cut to @capacity. Returns its size, or 0 if there is none. */
RELAY_API int relay_server_recv_packet(relay_RelayServer *server, uint64_t *session_id,
				       uint8_t *buffer, int capacity);

/* As the client's. One report serves all sessions. */
RELAY_API int relay_server_write_report(relay_RelayServer *server, uint8_t *buffer, int capacity);
RELAY_API int relay_server_read_update(relay_RelayServer *server, const uint8_t *data, int count);

/* A pointer of your own for a session. Null for one that is unknown. */
RELAY_API int relay_server_set_session_data(relay_RelayServer *server, uint64_t session_id,
					    void *data);
RELAY_API void *relay_server_session_data(relay_RelayServer *server, uint64_t session_id);

typedef struct relay_SessionStatus {
	/* RELAY_WAY_*. None before the client has come, and after 60 s without a word from it. */
	int ways;
	relay_Address last_relay;
	relay_Traffic traffic;
} relay_SessionStatus;

typedef struct relay_RelayServerStats {
	uint64_t packets_received;
	uint64_t packets_sent;
	uint64_t send_errors;
	uint64_t sessions_registered;
	uint64_t sessions_expired;
} relay_RelayServerStats;

RELAY_API int relay_server_get_session(relay_RelayServer *server, uint64_t session_id,
				       relay_SessionStatus *status);
RELAY_API int relay_server_get_stats(relay_RelayServer *server, relay_RelayServerStats *stats);
/* The session of the last send that failed, or 0. */
RELAY_API uint64_t relay_server_last_send_error(relay_RelayServer *server);
RELAY_API void relay_server_clear_last_send_error(relay_RelayServer *server);

/*
 * With our socket
 */

/*
 * Binds a UDP socket for the end, which must outlive it. Null on failure, with the reason
 * in errno; on Windows that is Winsock's code.
 */
RELAY_API relay_Socket *relay_client_socket(relay_RelayClient *client);
RELAY_API relay_Socket *relay_server_socket(relay_RelayServer *server);
RELAY_API void relay_socket_close(relay_Socket *socket);
/*
 * Sends what is queued, waits up to @wait_ms for a datagram, takes in those that have
 * come and runs the timers. Call it at least every 50 ms, also while a level loads.
 */
RELAY_API void relay_socket_pump(relay_Socket *socket, int wait_ms);
/* Only sends what is queued. */
RELAY_API void relay_socket_flush(relay_Socket *socket);
/* The descriptor or SOCKET, for your own poll(). */
RELAY_API intptr_t relay_socket_handle(relay_Socket *socket);

/*
 * With your own transport
 *
 * @now_us is in microseconds, on any clock that does not go back. Tick at least every
 * 50 ms. All of an end's datagrams must leave from one UDP port.
 */

RELAY_API void relay_client_tick(relay_RelayClient *client, uint64_t now_us);
RELAY_API void relay_server_tick(relay_RelayServer *server, uint64_t now_us);
/* Returns 1 if the datagram was ours and valid, else 0. */
RELAY_API int relay_client_feed(relay_RelayClient *client, uint64_t now_us,
				const relay_Address *from, const uint8_t *data, int count);
RELAY_API int relay_server_feed(relay_RelayServer *server, uint64_t now_us,
				const relay_Address *from, const uint8_t *data, int count);
/* Returns its size, or 0 if there is none. @capacity is at least RELAY_MAX_DATAGRAM. */
RELAY_API int relay_client_next_datagram(relay_RelayClient *client, relay_Address *to,
					 uint8_t *buffer, int capacity);
RELAY_API int relay_server_next_datagram(relay_RelayServer *server, relay_Address *to,
					 uint8_t *buffer, int capacity);

/*
 * Without tickets, for routes from an issuer of your own
 */

enum { RELAY_UPDATE_DIRECT, RELAY_UPDATE_ROUTE, RELAY_UPDATE_CONTINUE };

typedef struct relay_PingTarget {
	relay_Address address;
	uint8_t token[32];
} relay_PingTarget;

/* Resets and opens it. A bad address changes nothing, and is an error. */
RELAY_API int relay_client_open_session(relay_RelayClient *client, const char *server_address,
					const uint8_t token_key[RELAY_KEY_BYTES]);
/* The current magic, and this end's address as relays see it. They go into each packet's stamp. */
RELAY_API int relay_client_set_magic(relay_RelayClient *client,
				     const uint8_t magic[RELAY_MAGIC_BYTES],
				     const char *outside_address);
RELAY_API int relay_server_set_magic(relay_RelayServer *server,
				     const uint8_t magic[RELAY_MAGIC_BYTES],
				     const char *outside_address);
/*
 * @tokens are 2 to 7 sealed tokens in path order, @count bytes in all. Give one every 10 s.
 * A first route is trusted for 20 s, and later ones for as much longer as they expire later.
 */
RELAY_API int relay_client_apply_route(relay_RelayClient *client, int kind, int token_count,
				       const uint8_t *tokens, int count);

/* A relay lets an end in only once it has been pinged. Up to 16, and 8 for a server. */
RELAY_API int relay_client_ping_relays(relay_RelayClient *client, const relay_PingTarget *targets,
				       int count, uint64_t token_expiry);
RELAY_API int relay_server_ping_relays(relay_RelayServer *server, const relay_PingTarget *targets,
				       int count, uint64_t token_expiry);
/* For the relay at @index of those, also if they came with an update. @address may be null. */
RELAY_API int relay_client_get_relay(relay_RelayClient *client, int index, relay_Address *address,
				     relay_Path *path);
RELAY_API int relay_server_get_relay(relay_RelayServer *server, int index, relay_Address *address,
				     relay_Path *path);

/* Opens the tokens of all sessions without a ticket. */
RELAY_API int relay_server_set_token_key(relay_RelayServer *server,
					 const uint8_t token_key[RELAY_KEY_BYTES]);
/*
 * Admits a session, until it has been silent for 60 s. With a secret @direct_key, which the
 * client is given too, it has a direct path; with null, only routes.
 */
RELAY_API int relay_server_add_session(relay_RelayServer *server, uint64_t session_id,
				       const uint8_t *direct_key);
RELAY_API int relay_client_set_direct_key(relay_RelayClient *client, uint64_t session_id,
					  const uint8_t direct_key[RELAY_KEY_BYTES]);
/* Admits a session if need be, and gives it this route. Packets on the one before still count. */
RELAY_API int relay_server_register_session(relay_RelayServer *server, uint64_t session_id,
					    uint8_t version,
					    const uint8_t session_key[RELAY_KEY_BYTES],
					    const char *relay_address);
/*
 * relay_server_set_magic() and relay_server_send() in one. Returns -1 for a bad argument, and
 * else 0: see relay_server_last_send_error().
 */
RELAY_API int relay_server_send_packet(relay_RelayServer *server, uint64_t session_id,
				       const uint8_t *data, int count,
				       const uint8_t magic[RELAY_MAGIC_BYTES],
				       const char *own_address);

#ifdef __cplusplus
}
#endif

#endif /* XRELAY_H */
