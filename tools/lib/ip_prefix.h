/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Addresses of both families in one form: IPv4 is written as ::ffff:a.b.c.d. */
#ifndef XRELAY_LIB_IP_PREFIX_H
#define XRELAY_LIB_IP_PREFIX_H

#include <netinet/in.h>

#include "udp_path.h"

#define IPV4_MAPPED_BITS 96

struct ip_prefix {
	struct in6_addr address;
	unsigned int bits;
};

struct ip_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* @address is a struct in6_addr or a union xrelay_ip. Port 0 is left out. */
struct ip_text ip_format(const void *address, __be16 port);
/* Valid until the end of the expression. */
#define IP_TEXT(address, port) (ip_format(address, port).text)

bool ip_parse(struct in6_addr *address, const char *text);
struct in6_addr ip_of_sockaddr(const struct sockaddr *socket_address);
/* Takes ADDRESS or ADDRESS/BITS. */
bool ip_prefix_parse(struct ip_prefix *prefix, const char *text);
bool ip_prefix_holds(const struct ip_prefix *prefix, const struct in6_addr *address);
bool ip_is_loopback(const struct in6_addr *address);

static inline struct in6_addr ip_mapped(__be32 address)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), address } };
}

/* 0 unless it is IPv4. */
static inline __be32 ip_unmapped(const struct in6_addr *address)
{
	return IN6_IS_ADDR_V4MAPPED(address) ? address->s6_addr32[3] : 0;
}

#endif /* XRELAY_LIB_IP_PREFIX_H */
