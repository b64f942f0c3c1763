/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Between the files of the HTTP server. */
#ifndef XRELAY_LIB_DAEMON_HTTP_INTERNAL_H
#define XRELAY_LIB_DAEMON_HTTP_INTERNAL_H

#include <event2/bufferevent.h>

#include "http_server.h"

/* http_access.c */
void http_access_start(const char *api_variable);
bool http_is_proxy(const struct in6_addr *address);
struct in6_addr http_client_address(struct evhttp_request *request);

/* http_connection.c */
void http_connections_start(void);
/* For evhttp_set_bevcb(). @secure is NULL for a listener that never speaks TLS. */
struct bufferevent *http_connection_new(struct event_base *base, void *secure);
/* Gives it time for its next request. False if its address has too many. */
bool http_connection_renew(struct evhttp_request *request);
bool http_tls_is_on(void);

#endif /* XRELAY_LIB_DAEMON_HTTP_INTERNAL_H */
