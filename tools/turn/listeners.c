// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The ports that clients send to. */
#include "connection.h"
#include "daemon/certificate.h"

enum { MAIN_PORT, OTHER_PORT, SECURE_PORT, PORTS };

struct listener {
	/* All but the client. */
	struct turn_flow flow;
	int fd;
};

static struct listener listeners[TURN_MAX_ADDRESSES][PORTS];

void flow_send(const struct turn_flow *flow, const void *bytes, size_t size)
{
	int port = flow->server_port == config.port	  ? MAIN_PORT :
		   flow->server_port == config.other_port ? OTHER_PORT :
							    SECURE_PORT;

	udp_send(listeners[flow->address][port].fd, &flow->client, flow->client_port, bytes, size);
}

void client_send(const struct turn_flow *flow, struct connection *connection, const __u8 *frame,
		 size_t size)
{
	if (connection)
		connection->kind->send(connection, frame, size);
	else
		flow_send(flow, frame, size);
}

static void take(const struct udp_datagram *datagram, void *listener)
{
	struct turn_flow flow = ((const struct listener *)listener)->flow;

	flow.client = datagram->peer;
	flow.client_port = datagram->peer_port;
	if (flow.transport == TURN_DTLS)
		dtls_receive(&flow, datagram->bytes, datagram->size);
	else
		client_receive(&flow, NULL, datagram->bytes, datagram->size);
}

static void receive(evutil_socket_t fd, short what, void *listener)
{
	udp_receive(fd, take, listener);
}

static void listen_on(__u8 address, int kind, __be16 port)
{
	struct listener *listener = &listeners[address][kind];
	struct turn_flow flow = { .server_port = port, .address = address };

	flow.transport = kind == SECURE_PORT ? TURN_DTLS : TURN_UDP;
	*listener = (struct listener){ flow, udp_listen(&config.addresses[address].bound, port) };
	event_add(allocated(event_new(loop, listener->fd, EV_READ | EV_PERSIST, receive, listener)),
		  NULL);
	flow.transport = kind == SECURE_PORT ? TURN_TLS : TURN_TCP;
	if (kind != OTHER_PORT)
		streams_listen(&flow);
}

void listeners_start(void)
{
	const __be16 ports[PORTS] = { config.port, config.other_port, config.secure_port };

	for (int address = 0; address < TURN_MAX_ADDRESSES; address++)
		for (int kind = 0; kind < PORTS; kind++)
			if (config.addresses[address].number && ports[kind])
				listen_on(address, kind, ports[kind]);
}

/* RNL can pin it. */
static void show_certificate(const X509 *certificate)
{
	char text[2 * XRELAY_SHA256_SIZE + 1];
	__u8 digest[XRELAY_SHA256_SIZE];

	X509_digest(certificate, EVP_sha256(), digest, NULL);
	warnx("the certificate's SHA-256 fingerprint is %s%s",
	      sodium_bin2hex(text, sizeof(text), digest, sizeof(digest)),
	      EVP_PKEY_is_a(X509_get0_pubkey(certificate), "EC") ?
		      "" :
		      "; RNL cannot use it, as it is not ECDSA");
}

bool listeners_load_certificate(void)
{
	SSL_CTX *tls, *dtls;

	if (!options.certificate)
		return true;
	tls = certificate_load(TLS_server_method(), options.certificate, options.key);
	dtls = tls ? certificate_load(DTLS_server_method(), options.certificate, options.key) :
		     NULL;
	if (!dtls) {
		SSL_CTX_free(tls);
		return false;
	}
	show_certificate(SSL_CTX_get0_certificate(tls));
	/* A session that is kept would be state for a stranger. */
	SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
	SSL_CTX_set_session_cache_mode(dtls, SSL_SESS_CACHE_OFF);
	streams_use(tls);
	dtls_use(dtls);
	return true;
}
