// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The loads on IPv6 are those of IPv4, with a prefix before each address. */
#include <netinet/ip6.h>
#include <string.h>

#include "bench.h"

/* In RFC 5180's range. The prefix sums to zero, so a UDP checksum holds for both families. */
union xrelay_ip widen(__be32 address, bool ipv6)
{
	if (ipv6)
		return (union xrelay_ip){ .words = { htonl(0x20010002), htonl(0xdffc), 0,
						     address } };
	return (union xrelay_ip){ .words = { 0, 0, htonl(0xffff), address } };
}

void frame_widen(struct frame *frame)
{
	const union xrelay_ip ends[] = { widen(frame->ip.saddr, true),
					 widen(frame->ip.daddr, true) };
	struct ip6_hdr ip = { .ip6_flow = htonl(6 << 28),
			      .ip6_plen = frame->udp.len,
			      .ip6_nxt = IPPROTO_UDP,
			      .ip6_hlim = IPDEFTTL };
	__u8 *network = frame->bytes + ETH_HLEN;

	memcpy(&ip.ip6_src, &ends[0], sizeof(ip.ip6_src));
	memcpy(&ip.ip6_dst, &ends[1], sizeof(ip.ip6_dst));
	memmove(network + sizeof(ip), network + sizeof(frame->ip), ntohs(ip.ip6_plen));
	memcpy(network, &ip, sizeof(ip));
	frame->ethernet.ether_type = htons(ETHERTYPE_IPV6);
	frame->size += sizeof(ip) - sizeof(frame->ip);
}
