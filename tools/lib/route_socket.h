/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Speaking the route protocol, and pinging relays, through a UDP socket. */
#ifndef XRELAY_LIB_ROUTE_SOCKET_H
#define XRELAY_LIB_ROUTE_SOCKET_H

#include "route_packet.h"
#include "xrelay_maps.h"

#define PING_TOKEN_LIFETIME 30 /* seconds */

struct route_socket {
	int fd;
	/* Ourselves as relays see us: behind NAT, change it after opening. */
	struct endpoint self;
	/* Supplies the time, the magic and the ping key. */
	const struct xrelay_state *state;
	__u64 ping_sequence;
};

/* All return 0 or a negative errno; -ETIMEDOUT if nothing came in time. */
int route_socket_open(struct route_socket *socket, struct endpoint local,
		      const struct xrelay_state *state);
/* Stamps @packet and sends it. */
int route_socket_send(const struct route_socket *socket, struct route_packet *packet,
		      struct endpoint to);
/* Skips what fails the basic filter. @deadline_ns is monotonic. */
int route_socket_receive(const struct route_socket *socket, struct route_packet *packet,
			 struct endpoint *from, __u64 deadline_ns);
int route_socket_send_ping(struct route_socket *socket, enum route_type type,
			   struct endpoint relay);
/* Sends a ping and waits for its pong, discarding all else. */
int route_socket_ping(struct route_socket *socket, enum route_type type, struct endpoint relay,
		      __u64 timeout_ns, __u64 *round_trip_ns);

#endif /* XRELAY_LIB_ROUTE_SOCKET_H */
