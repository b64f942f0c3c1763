/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A daemon's UDP sockets. What is sent leaves in batches, when the loop has nothing else to do. */
#ifndef XRELAY_LIB_DAEMON_UDP_H
#define XRELAY_LIB_DAEMON_UDP_H

#include "ip_prefix.h"

#define UDP_BATCH 64
#define UDP_MAX_DATAGRAM 65527

union socket_address {
	struct sockaddr any;
	struct sockaddr_in four;
	struct sockaddr_in6 six;
};

union socket_address socket_address(const union xrelay_ip *ip, __be16 port);
void socket_address_read(const union socket_address *address, union xrelay_ip *ip, __be16 *port);
/* Says why, by errno, and what to do. */
_Noreturn void socket_cannot_bind(const char *protocol, const union xrelay_ip *ip, __be16 port);

/* A socket, or -1 and errno. */
int udp_bind(const union xrelay_ip *ip, __be16 port);
/* For a port that everyone sends to. If it cannot be had, the program ends. */
int udp_listen(const union xrelay_ip *ip, __be16 port);
void udp_close(int fd);

struct udp_datagram {
	union xrelay_ip peer;
	__be16 peer_port;
	const __u8 *bytes;
	size_t size;
};

/* Hands over up to a batch. */
void udp_receive(int fd, void (*take)(const struct udp_datagram *datagram, void *data), void *data);
void udp_send(int fd, const union xrelay_ip *peer, __be16 port, const void *bytes, size_t size);
void udp_flush(void);

#endif /* XRELAY_LIB_DAEMON_UDP_H */
