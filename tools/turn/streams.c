// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Clients over TCP and TLS. */
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <unistd.h>

#include "connection.h"

#define BACKLOG 4096
#define MAX_QUEUE (256 << 10)
/* Data stops short of the limit, so that answers still have room. */
#define ANSWER_ROOM (16 << 10)
/* Before it has an allocation. */
#define MAX_FIRST_FRAME 4096
/* What the kernel may hold unsent. More would only be delay. */
#define MAX_UNSENT (64 << 10)

struct stream {
	struct connection connection;
	struct bufferevent *buffers;
};

static SSL_CTX *tls;

void streams_use(SSL_CTX *context)
{
	SSL_CTX_free(tls);
	tls = context;
}

static void send_frame(struct connection *connection, const __u8 *frame, size_t size)
{
	struct evbuffer *output = bufferevent_get_output(((struct stream *)connection)->buffers);
	bool answer = !turn_is_channel(frame[0]) && stun_get16(frame) & STUN_SUCCESS;

	if (evbuffer_get_length(output) + size > MAX_QUEUE - (answer ? 0 : ANSWER_ROOM)) {
		tally.queue_drops++;
		return;
	}
	evbuffer_add(output, frame, size);
	evbuffer_add(output, "\0\0\0", -size & 3);
}

static void release(struct connection *connection)
{
	bufferevent_free(((struct stream *)connection)->buffers);
	free(connection);
}

static const struct connection_kind kind = { send_frame, release };

/* With its padding. 0 if it is neither kind, after which no boundary can be found. */
static size_t frame_size(const __u8 *heading)
{
	size_t length = stun_get16(heading + 2);

	if (turn_is_channel(heading[0]))
		return TURN_CHANNEL_HEADER + STUN_PADDED(length);
	return heading[0] >> 6 || length % 4 ? 0 : STUN_HEADER_SIZE + length;
}

static void read_frames(struct bufferevent *buffers, void *data)
{
	struct evbuffer *input = bufferevent_get_input(buffers);
	struct connection *connection = data;

	while (evbuffer_get_length(input) >= TURN_CHANNEL_HEADER) {
		size_t size = frame_size(evbuffer_pullup(input, TURN_CHANNEL_HEADER));

		if (!size || (size > MAX_FIRST_FRAME && !connection->allocation)) {
			COUNT(TURN_MALFORMED);
			return connection_close(connection);
		}
		if (evbuffer_get_length(input) < size)
			return;
		client_receive(&connection->flow, connection, evbuffer_pullup(input, size), size);
		evbuffer_drain(input, size);
	}
}

static void ended(struct bufferevent *buffers, short what, void *connection)
{
	if (what & (BEV_EVENT_EOF | BEV_EVENT_ERROR)) {
		connection_close(connection);
		ERR_clear_error();
	}
}

static void accept_client(struct evconnlistener *listener, evutil_socket_t fd,
			  struct sockaddr *address, int size, void *server_end)
{
	struct turn_flow flow = *(const struct turn_flow *)server_end;
	struct stream *stream;

	socket_address_read((union socket_address *)address, &flow.client, &flow.client_port);
	if (!descriptor_is_spare(fd) || !connection_may_open(&flow)) {
		close(fd);
		return;
	}
	stream = allocated(malloc(sizeof(*stream)));
	stream->buffers =
		allocated(flow.transport == TURN_TCP ?
				  bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE) :
				  bufferevent_openssl_socket_new(loop, fd, allocated(SSL_new(tls)),
								 BUFFEREVENT_SSL_ACCEPTING,
								 BEV_OPT_CLOSE_ON_FREE));
	connection_open(&stream->connection, &kind, &flow);
	bufferevent_setcb(stream->buffers, read_frames, NULL, ended, stream);
	bufferevent_enable(stream->buffers, EV_READ);
}

static void accept_failed(struct evconnlistener *listener, void *unused)
{
	warn_rarely("cannot accept a client: %m");
}

void streams_listen(const struct turn_flow *server_end)
{
	const union xrelay_ip *ip = &config.addresses[server_end->address].bound;
	const union socket_address address = socket_address(ip, server_end->server_port);
	struct turn_flow *kept = allocated(malloc(sizeof(*kept)));
	struct evconnlistener *listener =
		evconnlistener_new_bind(loop, accept_client, kept,
					LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, BACKLOG,
					&address.any, sizeof(address));
	int fd;

	if (!listener)
		socket_cannot_bind("TCP", ip, server_end->server_port);
	*kept = *server_end;
	/* Connections inherit these. */
	fd = evconnlistener_get_fd(listener);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ MAX_UNSENT }, sizeof(int));
	evconnlistener_set_error_cb(listener, accept_failed);
}
