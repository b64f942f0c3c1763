/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The client's state. */
#ifndef XRELAY_SDK_CLIENT_H
#define XRELAY_SDK_CLIENT_H

#include "end.h"

/* A route or continue request that is repeated until it is answered. */
struct request {
	/* 0: none. */
	__u8 type;
	__u64 started_ns;
	__u64 sent_ns;
	/* The route as it will be. */
	struct way way;
	char name[GAME_ROUTE_NAME];
	size_t size;
	__u8 tokens[(GAME_MAX_TOKENS - 1) * ROUTE_SEALED_SIZE(sizeof(struct route_token))];
};

/* Opening and closing wipe it. */
struct client_session {
	struct way current;
	struct flow flow;
	/* For receiving only. */
	struct way previous;
	struct way direct;
	struct request request;
	char route_name[GAME_ROUTE_NAME];
	__u8 token_key[XRELAY_KEY_SIZE];
	__u64 id;
	bool open;

	struct probe route_probe;
	struct probe direct_probe;
	/* As of the last tick: pongs are overdue; so many that the route counts as dead. */
	bool stalled;
	bool failed;
	bool direct_alive;
	/* The DIRECT_* flags of the last direct ping. */
	__u8 told_server;
	/* When each path last answered, or was taken up. */
	__u64 route_heard_ns;
	__u64 direct_heard_ns;

	/* The last update gave a route. */
	bool should_have_route;
	/* In a row. Each makes the client more patient with the next. */
	unsigned int failures;
	unsigned int updates;
	__u64 applied_ns;
	__u32 flags;
	__u64 route_changes;
};

struct relay_RelayClient {
	struct end end;
	struct client_session session;
	bool multipath;
	bool can_bind;
	struct endpoint bind_address;
};

/* client_route.c */
int client_apply(relay_RelayClient *client, int kind, size_t token_count, const __u8 *tokens,
		 size_t size);
void client_route_timers(relay_RelayClient *client);
bool client_take_response(relay_RelayClient *client, const struct arrival *arrival);

/* client_pings.c */
void client_ping(relay_RelayClient *client);

/* A route that falters is not given up, but the direct path carries a copy of everything. */
static inline bool client_sends_direct(const relay_RelayClient *client)
{
	const struct client_session *session = &client->session;

	return session->direct.valid &&
	       (!session->current.valid || session->stalled || client->multipath);
}

#endif /* XRELAY_SDK_CLIENT_H */
