/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The daemon's UDP sockets. */
#ifndef XRELAY_ROOMS_PROMUL_TRANSPORT_H
#define XRELAY_ROOMS_PROMUL_TRANSPORT_H

#include "../rooms.h"
#include "daemon/udp.h"

/* Binds every port at every address. Edgegap's are only held, so that nobody else gets them. */
void transport_start(void);
/* Handles packets that wait, for work that keeps the loop long. Not from promul_receive(). */
void transport_catch_up(void);
/* The socket that serves the near end of @path, or -1. */
int transport_socket(const struct udp_path *path);

static inline void transport_send(int fd, const struct udp_path *path, const void *packet,
				  size_t size)
{
	udp_send(fd, &path->peer, path->peer_port, packet, size);
}

/* What it calls. */
void promul_receive(int fd, const struct udp_path *path, const __u8 *packet, size_t size);

#endif /* XRELAY_ROOMS_PROMUL_TRANSPORT_H */
