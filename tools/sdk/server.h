/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The server's state. */
#ifndef XRELAY_SDK_SERVER_H
#define XRELAY_SDK_SERVER_H

#include "end.h"

/* What each payload touches comes first. */
struct server_session {
	struct way current;
	void *data;
	/* 0 until its first sweep. */
	__u64 heard_ns;
	/* The DIRECT_* flags that the client last gave. */
	__u8 wishes;
	/* The client's direct address is known, and it has lately been heard there. */
	bool direct_alive;
	struct flow flow;
	struct way pending;
	struct way previous;
	struct way direct;
	__u64 direct_heard_ns;
	__u64 direct_ping_sequence;
	__u64 route_ping_sequence;
	/* When a route was last asked for or pinged. */
	__u64 route_heard_ns;
	/* Of the newest route request, which may have come to nothing. */
	__u64 latest_expiry;
	__u8 latest_version;
	/* Where the server has no backend to tell it the issuer's clock. */
	__u64 clock_offset_ns;
	/* 0 without a ticket. */
	__u32 ticket_expiry;
	__u8 token_key[XRELAY_KEY_SIZE];
};

/* Open addressing, at most half full. */
struct session_table {
	struct session_slot {
		__u64 id;
		struct server_session *session;
	} *slots;
	size_t mask;
	size_t count;
};

struct relay_RelayServer {
	struct session_table table;
	relay_RelayServerStats stats;
	struct end end;
	__u64 last_send_error;
	__u64 swept_ns;
	size_t sweep_cursor;
	/* Takes the place of the one that it reports with. */
	struct game_ticket next_ticket;
	bool has_token_key;
	__u8 token_key[XRELAY_KEY_SIZE];
	struct endpoint bind_address;
};

static inline size_t session_home(const struct session_table *table, __u64 id)
{
	return (id * 0x9e3779b97f4a7c15ULL >> 40) & table->mask;
}

/* That of the session, or the empty one where it would be. */
static inline struct session_slot *session_slot(const struct session_table *table, __u64 id)
{
	size_t slot = session_home(table, id);

	while (table->slots[slot].id != id && table->slots[slot].session)
		slot = (slot + 1) & table->mask;
	return &table->slots[slot];
}

static inline struct server_session *session_find(const relay_RelayServer *server, __u64 id)
{
	return server ? session_slot(&server->table, id)->session : NULL;
}

/* server_sessions.c */
bool sessions_start(relay_RelayServer *server);
void sessions_free(relay_RelayServer *server);
/* Does the share of the once-a-second walk that is due. */
void sessions_sweep(relay_RelayServer *server);
/* The pending route, or one that the caller has registered, becomes the current one. */
void session_take_route(struct server_session *session, const struct way *way);

/* server_report.c: the server reports with one of its tickets. */
void server_offer_ticket(relay_RelayServer *server, const struct game_ticket *ticket);

/* server_packets.c */
bool server_take(relay_RelayServer *server, const struct arrival *arrival);

#endif /* XRELAY_SDK_SERVER_H */
