/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Keeping the host's own sockets off a relay's ports. */
#ifndef XRELAY_LIB_HOST_PORTS_H
#define XRELAY_LIB_HOST_PORTS_H

#include "xrelay_types.h"

/* The lowest and the highest that the host picks from. */
#define HOST_PORT_RANGE "/proc/sys/net/ipv4/ip_local_port_range"

/* The first line of a file without its newline, or "". Valid until the next call. */
const char *host_read_line(const char *path);
/* Could the host pick this port for a socket of its own? */
bool host_port_is_ephemeral(unsigned int port);
/* See to it that it cannot pick these. */
bool host_reserve_ports(unsigned int first, unsigned int last);

#endif /* XRELAY_LIB_HOST_PORTS_H */
