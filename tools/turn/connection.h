/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How clients reach the daemon: bare UDP, or a connection over TCP, TLS or DTLS. */
#ifndef XRELAY_TURN_CONNECTION_H
#define XRELAY_TURN_CONNECTION_H

#include <openssl/ssl.h>

#include "turn.h"

struct connection_kind {
	/* May drop the frame, but never closes. */
	void (*send)(struct connection *connection, const __u8 *frame, size_t size);
	void (*release)(struct connection *connection);
};

/* A part of a stream, or of a DTLS session. */
struct connection {
	const struct connection_kind *kind;
	struct turn_flow flow;
	struct allocation *allocation;
	/* While it has none. */
	struct event *timer;
	TAILQ_ENTRY(connection) waiting;
};

/* connections.c */
/* Makes room for a newcomer if it can. */
bool connection_may_open(const struct turn_flow *flow);
void connection_open(struct connection *connection, const struct connection_kind *kind,
		     const struct turn_flow *flow);
/* @allocation may be NULL. */
void connection_hold(struct connection *connection, struct allocation *allocation);
void connection_close(struct connection *connection);

/* listeners.c */
void listeners_start(void);
/* Reads the certificate. If it gives false, it has said why, and the old one stays. */
bool listeners_load_certificate(void);
/* A datagram from the flow's server end. */
void flow_send(const struct turn_flow *flow, const void *bytes, size_t size);
/* @connection is NULL for UDP. */
void client_send(const struct turn_flow *flow, struct connection *connection, const __u8 *frame,
		 size_t size);

/* streams.c and dtls.c. Each takes over the context. */
void streams_listen(const struct turn_flow *server_end);
void streams_use(SSL_CTX *context);
void dtls_use(SSL_CTX *context);
void dtls_receive(const struct turn_flow *flow, const __u8 *bytes, size_t size);

/* requests.c: one STUN message or ChannelData. */
void client_receive(const struct turn_flow *flow, struct connection *connection, const __u8 *frame,
		    size_t size);

#endif /* XRELAY_TURN_CONNECTION_H */
