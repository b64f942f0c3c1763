// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Connections: TLS, how many there may be, and how long each may take. libevent's
 * own timeouts begin anew with every byte, which lets a slow client stay for ever.
 */
#include <event2/bufferevent_ssl.h>
#include <event2/event_struct.h>
#include <openssl/err.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "certificate.h"
#include "environment.h"
#include "http_internal.h"
#include "loop.h"
#include "rate_limit.h"

#define MAX_CONNECTIONS 20000
#define MAX_PER_ADDRESS 2048
#define ADDRESS_SLOTS (1 << 20)
#define SPARE_DESCRIPTORS 256
/* For an answer to leave and the next request to arrive. */
#define REQUEST_SECONDS 30
#define MAX_WRITE (1 << 18)

struct connection {
	TAILQ_ENTRY(connection) order;
	struct bufferevent *stream;
	struct evhttp_connection *http;
	struct event timer;
	size_t slot;
	int fd;
	bool surplus;
};

/* The one that has waited longest for a request comes first. */
static TAILQ_HEAD(, connection) connections = TAILQ_HEAD_INITIALIZER(connections);
static struct connection **by_descriptor;
static size_t count, capacity, descriptors;
static __u16 per_address[ADDRESS_SLOTS];
static const struct timeval *request_time;
static SSL_CTX *tls;

size_t http_other_descriptors;

static bool tls_load(void)
{
	const char *certificate = environment_text("XRELAY_TLS_CERTIFICATE");
	const char *key = environment_text("XRELAY_TLS_KEY");
	SSL_CTX *fresh;

	if (!certificate && !key)
		return true;
	if (!certificate || !key)
		errx(EXIT_FAILURE,
		     "set both XRELAY_TLS_CERTIFICATE and XRELAY_TLS_KEY, or neither");
	fresh = certificate_load(TLS_server_method(), certificate, key);
	if (!fresh)
		return false;
	SSL_CTX_free(tls);
	tls = fresh;
	return true;
}

bool http_tls_is_on(void)
{
	return tls;
}

void http_server_reload(void)
{
	if (!tls_load())
		warnx("the old certificate stays in use");
}

void http_connections_start(void)
{
	/* The lowest free descriptor tells how many the daemon holds for other things. */
	int in_use = dup(STDERR_FILENO);
	struct rlimit files;
	size_t ours;

	close(in_use);
	if (!tls_load())
		exit(EXIT_FAILURE);
	getrlimit(RLIMIT_NOFILE, &files);
	descriptors = in_use + http_other_descriptors + MAX_CONNECTIONS + SPARE_DESCRIPTORS;
	if (descriptors > files.rlim_max)
		descriptors = files.rlim_max;
	files.rlim_cur = descriptors;
	setrlimit(RLIMIT_NOFILE, &files);
	ours = MIN(descriptors - in_use, MAX_CONNECTIONS + SPARE_DESCRIPTORS);
	capacity = ours - (ours > 2L * SPARE_DESCRIPTORS ? SPARE_DESCRIPTORS : ours / 2);
	by_descriptor = allocated(calloc(descriptors, sizeof(struct connection *)));
	request_time = event_base_init_common_timeout(loop,
						      &(struct timeval){ REQUEST_SECONDS, 0 });
}

static void closed(struct evhttp_connection *http, void *data)
{
	struct connection *connection = data;

	TAILQ_REMOVE(&connections, connection, order);
	count--;
	per_address[connection->slot]--;
	by_descriptor[connection->fd] = NULL;
	event_del(&connection->timer);
	free(connection);
}

static void timed_out(evutil_socket_t unused, short what, void *data)
{
	evhttp_connection_free(((struct connection *)data)->http);
}

/* libevent 2.1 has no hook for a new connection, but makes it the argument of the stream's. */
static void adopt(evutil_socket_t unused, short what, void *data)
{
	struct connection *connection = data;
	struct in6_addr peer;

	bufferevent_getcb(connection->stream, NULL, NULL, NULL, (void **)&connection->http);
	connection->fd = bufferevent_getfd(connection->stream);
	bufferevent_decref(connection->stream);
	if (!connection->http) {
		free(connection);
		return;
	}
	peer = ip_of_sockaddr(evhttp_connection_get_addr(connection->http));
	connection->slot = http_address_hash(&peer) % ADDRESS_SLOTS;
	connection->surplus = per_address[connection->slot]++ >= MAX_PER_ADDRESS &&
			      !http_is_proxy(&peer);
	by_descriptor[connection->fd] = connection;
	evhttp_connection_set_closecb(connection->http, closed, connection);
	evtimer_assign(&connection->timer, loop, timed_out, connection);
	evtimer_add(&connection->timer,
		    connection->surplus ? (&(struct timeval){ 1, 0 }) : request_time);
	if (count++ >= capacity)
		evhttp_connection_free(TAILQ_FIRST(&connections)->http);
	if (connection->surplus)
		TAILQ_INSERT_HEAD(&connections, connection, order);
	else
		TAILQ_INSERT_TAIL(&connections, connection, order);
}

struct bufferevent *http_connection_new(struct event_base *base, void *secure)
{
	struct connection *connection = allocated(calloc(1, sizeof(*connection)));

	connection->stream = allocated(
		secure && tls ? bufferevent_openssl_socket_new(base, -1, allocated(SSL_new(tls)),
							       BUFFEREVENT_SSL_ACCEPTING,
							       BEV_OPT_CLOSE_ON_FREE) :
				bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
	/* A client that sends and never reads would fill our memory. */
	bufferevent_setwatermark(connection->stream, EV_READ, 0, 2L * HTTP_MAX_BODY);
	bufferevent_set_max_single_write(connection->stream, MAX_WRITE);
	bufferevent_incref(connection->stream);
	/* This runs before the loop next looks at any socket. */
	evtimer_assign(&connection->timer, base, adopt, connection);
	event_active(&connection->timer, EV_TIMEOUT, 0);
	return connection->stream;
}

bool http_connection_renew(struct evhttp_request *request)
{
	struct connection *connection = by_descriptor[bufferevent_getfd(
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)))];

	if (connection->surplus)
		return false;
	evtimer_add(&connection->timer, request_time);
	TAILQ_REMOVE(&connections, connection, order);
	TAILQ_INSERT_TAIL(&connections, connection, order);
	return true;
}
