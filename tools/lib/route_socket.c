// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "clock.h"
#include "endpoint.h"
#include "route_socket.h"
#include "route_stamp.h"

int route_socket_open(struct route_socket *opened, struct endpoint local,
		      const struct xrelay_state *state)
{
	struct sockaddr_in address = endpoint_sockaddr(local);
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&address, size) ||
	    getsockname(fd, (struct sockaddr *)&address, &size)) {
		int err = -errno;

		close(fd);
		return err;
	}
	*opened = (struct route_socket){ .fd = fd,
					 .self = { local.address, address.sin_port },
					 .state = state };
	return 0;
}

int route_socket_send(const struct route_socket *socket, struct route_packet *packet,
		      struct endpoint to)
{
	struct sockaddr_in address = endpoint_sockaddr(to);

	route_packet_stamp(packet, socket->state->magics[MAGIC_CURRENT], socket->self.address,
			   to.address);
	if (sendto(socket->fd, packet->bytes, packet->length, 0, (struct sockaddr *)&address,
		   sizeof(address)) < 0)
		return -errno;
	return 0;
}

int route_socket_receive(const struct route_socket *socket, struct route_packet *packet,
			 struct endpoint *from, __u64 deadline_ns)
{
	struct pollfd readable = { .fd = socket->fd, .events = POLLIN };

	for (;;) {
		struct sockaddr_in address = {};
		socklen_t size = sizeof(address);
		ssize_t length = recvfrom(socket->fd, packet->bytes, sizeof(packet->bytes),
					  MSG_DONTWAIT | MSG_TRUNC, (struct sockaddr *)&address,
					  &size);
		__u64 now;

		if (length < 0 && errno != EAGAIN)
			return -errno;
		if (length >= (ssize_t)sizeof(struct route_prefix) && length <= ROUTE_MAX_PACKET &&
		    route_stamp_plausible(packet->bytes, &(__u8){ false })) {
			packet->length = length;
			*from = endpoint_of(&address);
			return 0;
		}
		now = monotonic_ns();
		if (now >= deadline_ns)
			return -ETIMEDOUT;
		poll(&readable, 1, (int)((deadline_ns - now) / NSEC_PER_MSEC) + 1);
	}
}

int route_socket_send_ping(struct route_socket *socket, enum route_type type, struct endpoint relay)
{
	struct route_ping_claim claim =
		route_ping_claim(type, socket->state->timestamp + PING_TOKEN_LIFETIME, socket->self,
				 relay);
	struct route_packet ping;

	route_packet_ping(&ping, type, ++socket->ping_sequence, 0, socket->state->ping_key, &claim);
	return route_socket_send(socket, &ping, relay);
}

int route_socket_ping(struct route_socket *socket, enum route_type type, struct endpoint relay,
		      __u64 timeout_ns, __u64 *round_trip_ns)
{
	__u64 start = monotonic_ns();
	int err = route_socket_send_ping(socket, type, relay);

	while (!err) {
		struct route_packet pong = {};
		struct endpoint from = {};

		err = route_socket_receive(socket, &pong, &from, start + timeout_ns);
		*round_trip_ns = monotonic_ns() - start;
		if (!err && endpoint_equal(from, relay) && pong.bytes[0] == type + 1 &&
		    load64(pong.bytes + sizeof(struct route_prefix)) == socket->ping_sequence)
			return 0;
		if (*round_trip_ns > timeout_ns)
			return -ETIMEDOUT;
	}
	return err;
}
