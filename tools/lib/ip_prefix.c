// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ip_prefix.h"

struct ip_text ip_format(const void *address, __be16 port)
{
	const struct in6_addr *ip = address;
	bool four = IN6_IS_ADDR_V4MAPPED(ip);
	char bare[INET6_ADDRSTRLEN];
	struct ip_text result;

	inet_ntop(four ? AF_INET : AF_INET6, four ? &ip->s6_addr32[3] : address, bare,
		  sizeof(bare));
	if (port)
		snprintf(result.text, sizeof(result.text), four ? "%s:%u" : "[%s]:%u", bare,
			 ntohs(port));
	else
		snprintf(result.text, sizeof(result.text), "%s", bare);
	return result;
}

bool ip_parse(struct in6_addr *address, const char *text)
{
	*address = ip_mapped(0);
	return inet_pton(AF_INET, text, &address->s6_addr32[3]) ||
	       inet_pton(AF_INET6, text, address);
}

struct in6_addr ip_of_sockaddr(const struct sockaddr *socket_address)
{
	if (socket_address->sa_family == AF_INET6)
		return ((const struct sockaddr_in6 *)socket_address)->sin6_addr;
	return ip_mapped(((const struct sockaddr_in *)socket_address)->sin_addr.s_addr);
}

bool ip_prefix_parse(struct ip_prefix *prefix, const char *text)
{
	char *rest = strndupa(text, 2L * INET6_ADDRSTRLEN);
	const char *address = strsep(&rest, "/");
	unsigned int skipped = strchr(address, ':') ? 0 : IPV4_MAPPED_BITS;
	unsigned long bits = 128 - skipped;

	if (rest && isdigit((unsigned char)*rest))
		bits = strtoul(rest, &rest, 10);
	else if (rest)
		return false;
	prefix->bits = skipped + bits;
	return (!rest || !*rest) && bits <= 128 - skipped && ip_parse(&prefix->address, address);
}

bool ip_prefix_holds(const struct ip_prefix *prefix, const struct in6_addr *address)
{
	size_t whole = prefix->bits / 8, rest = prefix->bits % 8;

	return !memcmp(&prefix->address, address, whole) &&
	       (!rest ||
		!((prefix->address.s6_addr[whole] ^ address->s6_addr[whole]) >> (8 - rest)));
}

bool ip_is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) || ntohl(ip_unmapped(address)) >> 24 == IN_LOOPBACKNET;
}
