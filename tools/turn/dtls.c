// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Clients over DTLS 1.2. They share a socket, and nothing is kept until a cookie has come back. */
#include <openssl/err.h>
#include <sys/param.h>

#include "connection.h"
#include "credentials.h"
#include "daemon/rate_limit.h"

#define COOKIE_SECONDS 60
/* For the handshake. Data is never split. */
#define HANDSHAKE_MTU 1200
/* OpenSSL keeps what comes early, so a handshake must not go on and on. */
#define HANDSHAKE_DATAGRAMS 32
#define HANDSHAKE_BYTES 16384
#define RECORD_EPOCH_OFFSET 3
#define RECORD_LENGTH_OFFSET 11
#define HELLO_RANDOM_OFFSET (DTLS1_RT_HEADER_LENGTH + DTLS1_HM_HEADER_LENGTH + 2)
#define FRAGMENT_OFFSET_OFFSET (DTLS1_RT_HEADER_LENGTH + 6)

struct session {
	__u64 key;
	struct connection connection;
	SSL *ssl;
	/* For resending the handshake. */
	struct event *timer;
	size_t early_datagrams;
	size_t early_bytes;
};

static SSL_CTX *context;
static BIO_METHOD *datagrams;
static void *sessions;
/* Answers whoever has no session, and becomes the next one. */
static SSL *doorman;
/* What OpenSSL is to read next. */
static struct udp_datagram arrived;

static struct session *session_of(struct connection *connection)
{
	return (void *)connection - offsetof(struct session, connection);
}

static int bio_read(BIO *bio, char *buffer, int room)
{
	int size = MIN(arrived.size, (size_t)room);

	BIO_clear_retry_flags(bio);
	if (!size) {
		BIO_set_retry_read(bio);
		return -1;
	}
	memcpy(buffer, arrived.bytes, size);
	arrived.size = 0;
	return size;
}

/* RNL reads one record from a datagram. */
static int bio_write(BIO *bio, const char *records, int size)
{
	for (int at = 0, length; at + DTLS1_RT_HEADER_LENGTH <= size; at += length) {
		length = DTLS1_RT_HEADER_LENGTH + stun_get16(records + at + RECORD_LENGTH_OFFSET);
		if (SSL_get_rbio(doorman) != bio || stranger_may(BIO_get_data(bio), TURN_ANSWERED))
			flow_send(BIO_get_data(bio), records + at, MIN(length, size - at));
	}
	return size;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
	return command == BIO_CTRL_FLUSH;
}

static int make_cookie(SSL *ssl, unsigned char *cookie, unsigned int *size)
{
	ticket_make(cookie, BIO_get_data(SSL_get_rbio(ssl)));
	*size = TICKET_SIZE;
	return true;
}

static int check_cookie(SSL *ssl, const unsigned char *cookie, unsigned int size)
{
	return size == TICKET_SIZE &&
	       ticket_time(cookie, BIO_get_data(SSL_get_rbio(ssl)), seconds_ns(COOKIE_SECONDS));
}

static void new_doorman(void)
{
	BIO *bio = allocated(BIO_new(datagrams));

	BIO_set_init(bio, true);
	doorman = allocated(SSL_new(context));
	SSL_set_bio(doorman, bio, bio);
}

void dtls_use(SSL_CTX *fresh)
{
	if (!datagrams) {
		datagrams =
			allocated(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "turn"));
		BIO_meth_set_read(datagrams, bio_read);
		BIO_meth_set_write(datagrams, bio_write);
		BIO_meth_set_ctrl(datagrams, bio_control);
	}
	SSL_CTX_set_options(fresh,
			    SSL_OP_NO_QUERY_MTU | SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_cookie_generate_cb(fresh, make_cookie);
	SSL_CTX_set_cookie_verify_cb(fresh, check_cookie);
	SSL_CTX_set_max_cert_list(fresh, 0);
	/* With CBC, one forged record would end the session. */
	SSL_CTX_set_cipher_list(fresh, "ECDHE+AESGCM:ECDHE+CHACHA20");
	SSL_free(doorman);
	SSL_CTX_free(context);
	context = fresh;
	new_doorman();
}

static void send_frame(struct connection *connection, const __u8 *frame, size_t size)
{
	if (size > SSL3_RT_MAX_PLAIN_LENGTH ||
	    SSL_write(session_of(connection)->ssl, frame, size) <= 0) {
		tally.queue_drops++;
		ERR_clear_error();
	}
}

static void release(struct connection *connection)
{
	struct session *session = session_of(connection);

	if (SSL_is_init_finished(session->ssl))
		SSL_shutdown(session->ssl);
	keyed_remove(&sessions, session);
	event_free(session->timer);
	SSL_free(session->ssl);
	ERR_clear_error();
	free(session);
}

static const struct connection_kind kind = { send_frame, release };

static void set_timer(struct session *session)
{
	struct timeval wait;

	if (DTLSv1_get_timeout(session->ssl, &wait))
		evtimer_add(session->timer, &wait);
}

static void resend(evutil_socket_t fd, short what, void *data)
{
	struct session *session = data;

	if (DTLSv1_handle_timeout(session->ssl) < 0)
		connection_close(&session->connection);
	else
		set_timer(session);
}

static void read_frames(struct session *session)
{
	static __u8 frame[SSL3_RT_MAX_PLAIN_LENGTH];
	struct connection *connection = &session->connection;
	int size;

	ERR_clear_error();
	while ((size = SSL_read(session->ssl, frame, sizeof(frame))) > 0)
		client_receive(&connection->flow, connection, frame, size);
	if (SSL_get_error(session->ssl, size) == SSL_ERROR_WANT_READ)
		set_timer(session);
	else
		connection_close(connection);
}

/* Does it begin a handshake other than the session's own? A client that has restarted sends one. */
static bool is_new_hello(const struct session *session, const __u8 *bytes, size_t size)
{
	__u8 random[SSL3_RANDOM_SIZE];

	if (size < HELLO_RANDOM_OFFSET + sizeof(random) || bytes[0] != SSL3_RT_HANDSHAKE ||
	    load16(bytes + RECORD_EPOCH_OFFSET) ||
	    bytes[DTLS1_RT_HEADER_LENGTH] != SSL3_MT_CLIENT_HELLO ||
	    stun_get32(bytes + FRAGMENT_OFFSET_OFFSET) >> 8)
		return false;
	if (!session)
		return true;
	SSL_get_client_random(session->ssl, random, sizeof(random));
	return memcmp(random, bytes + HELLO_RANDOM_OFFSET, sizeof(random)) != 0;
}

static bool cookie_came_back(const struct turn_flow *flow)
{
	BIO_ADDR *unused = allocated(BIO_ADDR_new());
	int result;

	BIO_set_data(SSL_get_rbio(doorman), (void *)flow);
	result = DTLSv1_listen(doorman, unused);
	BIO_ADDR_free(unused);
	ERR_clear_error();
	return result > 0;
}

static struct session *open_session(const struct turn_flow *flow, __u64 key)
{
	struct session *session = allocated(calloc(1, sizeof(*session)));

	session->key = key;
	session->ssl = doorman;
	session->timer = allocated(evtimer_new(loop, resend, session));
	connection_open(&session->connection, &kind, flow);
	keyed_add(&sessions, session);
	BIO_set_data(SSL_get_rbio(doorman), &session->connection.flow);
	SSL_set_mtu(doorman, HANDSHAKE_MTU);
	new_doorman();
	return session;
}

static struct session *greet(struct session *old, const struct turn_flow *flow, __u64 key)
{
	if (!cookie_came_back(flow))
		return NULL;
	if (old) {
		SSL_set_quiet_shutdown(old->ssl, true);
		connection_close(&old->connection);
	}
	if (connection_may_open(flow))
		return open_session(flow, key);
	/* It holds the hello that it took. */
	SSL_free(doorman);
	new_doorman();
	return NULL;
}

static bool overstays(struct session *session, size_t size)
{
	if (SSL_is_init_finished(session->ssl))
		return false;
	session->early_bytes += size;
	return ++session->early_datagrams > HANDSHAKE_DATAGRAMS ||
	       session->early_bytes > HANDSHAKE_BYTES;
}

void dtls_receive(const struct turn_flow *flow, const __u8 *bytes, size_t size)
{
	__u64 key = keyed_hash(flow, sizeof(*flow));
	struct session *session = keyed_find(&sessions, key);

	arrived = (struct udp_datagram){ .bytes = bytes, .size = size };
	if (is_new_hello(session, bytes, size))
		session = greet(session, flow, key);
	else if (!session)
		COUNT(TURN_NO_ALLOCATION);
	if (session && overstays(session, size))
		connection_close(&session->connection);
	else if (session)
		read_frames(session);
	arrived.size = 0;
}
