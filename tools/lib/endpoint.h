/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* An IPv4 address and port, as text and for sockets. */
#ifndef XRELAY_LIB_ENDPOINT_H
#define XRELAY_LIB_ENDPOINT_H

#include <netinet/in.h>

#include "route_wire.h"

struct endpoint_text {
	char text[sizeof("255.255.255.255:65535")];
};

/* Takes ADDRESS:PORT and nothing more. */
bool endpoint_parse(struct endpoint *endpoint, const char *text);
struct endpoint_text endpoint_format(struct endpoint endpoint);
/* Valid until the end of the expression. */
#define ENDPOINT_TEXT(endpoint) (endpoint_format(endpoint).text)

static inline struct sockaddr_in endpoint_sockaddr(struct endpoint endpoint)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_addr.s_addr = endpoint.address,
				     .sin_port = endpoint.port };
}

static inline struct endpoint endpoint_of(const struct sockaddr_in *address)
{
	return (struct endpoint){ address->sin_addr.s_addr, address->sin_port };
}

/* A relay is known by the hash of its public address. */
__u64 endpoint_relay_id(struct endpoint endpoint);

#endif /* XRELAY_LIB_ENDPOINT_H */
