// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A reader of frames that shares no code with the program's. */
#include <netinet/ip6.h>

#include "xdp.h"

static bool is_tag(const __u8 *type)
{
	return load16(type) == htons(ETH_P_8021Q) || load16(type) == htons(ETH_P_8021AD);
}

bool datagram_locate(struct datagram *datagram, struct frame *frame)
{
	__u8 *type = frame->bytes + offsetof(struct ether_header, ether_type);
	struct udp_path *path = &datagram->path;

	for (int i = 0; i < 2 && is_tag(type); i++)
		type += 4;
	*datagram = (struct datagram){ .ipv4 = load16(type) == htons(ETHERTYPE_IP),
				       .ip = type + 2 };
	datagram->udp = datagram->ip +
			(datagram->ipv4 ? sizeof(struct iphdr) : sizeof(struct ip6_hdr));
	datagram->payload = datagram->udp + sizeof(struct udphdr);
	if ((!datagram->ipv4 && load16(type) != htons(ETHERTYPE_IPV6)) ||
	    datagram->payload > frame->bytes + frame->size)
		return false;
	datagram->length = frame->bytes + frame->size - datagram->payload;
	if (datagram->ipv4) {
		xrelay_ip_set_v4(&path->peer, load32(datagram->udp - 8));
		xrelay_ip_set_v4(&path->local, load32(datagram->udp - 4));
	} else {
		memcpy(&path->peer, datagram->udp - 32, sizeof(path->peer));
		memcpy(&path->local, datagram->udp - 16, sizeof(path->local));
	}
	path->peer_port = load16(datagram->udp);
	path->local_port = load16(datagram->udp + 2);
	return true;
}

bool datagram_read(struct datagram *datagram, struct frame *frame)
{
	struct ip6_hdr six;
	struct iphdr four;
	size_t length;

	if (!datagram_locate(datagram, frame))
		return false;
	length = ntohs(load16(datagram->udp + offsetof(struct udphdr, len)));
	if (length < sizeof(struct udphdr) || length - sizeof(struct udphdr) > datagram->length)
		return false;
	datagram->padding = datagram->length - (length - sizeof(struct udphdr));
	datagram->length -= datagram->padding;
	memcpy(&four, datagram->ip, sizeof(four));
	memcpy(&six, datagram->ip, sizeof(six));
	if (!datagram->ipv4)
		return six.ip6_vfc >> 4 == 6 && six.ip6_nxt == IPPROTO_UDP &&
		       ntohs(six.ip6_plen) == length && !xrelay_ip_is_v4(&datagram->path.peer) &&
		       !xrelay_ip_is_v4(&datagram->path.local);
	return four.version == IPVERSION && four.ihl == sizeof(four) / 4 &&
	       four.protocol == IPPROTO_UDP && !(ntohs(four.frag_off) & (IP_MF | IP_OFFMASK)) &&
	       ntohs(four.tot_len) == sizeof(four) + length;
}

bool datagram_checksum_holds(const struct datagram *datagram)
{
	return ones_sum(path_pseudo_sum(&datagram->path, datagram->length), datagram->udp,
			sizeof(struct udphdr) + datagram->length) == 0xffff;
}
