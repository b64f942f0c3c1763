/* SPDX-License-Identifier: GPL-2.0 */
/* From a raw frame to a checked UDP datagram for one of our ports. */
#ifndef XRELAY_BPF_PARSE_H
#define XRELAY_BPF_PARSE_H

#include <linux/in.h>

#include "frame.h"

#define IPV4_PLAIN 0x45 /* version 4, no options */

static __always_inline bool parse_is_ours(const struct xrelay_config *config,
					  __be32 address, __be16 port)
{
	if (port != config->port || !port || !address)
		return false;
	return address == config->public_address ||
	       address == config->internal_address;
}

/*
 * A fragment, or a datagram with IP options. We relay neither, and if it is
 * for our port the host must not get it either: it would reach the ping socket
 * past every filter.
 */
static __always_inline struct outcome
parse_irregular(const struct frame *frame, const struct iphdr *ip, __u64 reason)
{
	const struct udphdr *udp = (const void *)ip + ip->ihl * 4L;

	if (ip->ihl * 4UL >= sizeof(*ip) &&
	    !(ip->frag_off & bpf_htons(IP_FRAGMENT_OFFSET)) &&
	    (const void *)&udp->len <= frame->end &&
	    parse_is_ours(frame->config, ip->daddr, udp->dest))
		return OUTCOME(DROP, reason);
	stats_add(frame->stats, reason, 1);
	return FOR_HOST;
}

static __always_inline struct outcome parse_udp4(struct frame *frame,
						 struct udp4_headers *headers)
{
	const struct iphdr *ip = &headers->ip;
	__u64 ip_length = bpf_ntohs(ip->tot_len);
	__u64 udp_length;

	/* Only a frame that is padded, cut or in several buffers differs. */
	if (unlikely(ETH_HLEN + ip_length != frame->size))
		frame->size = bpf_xdp_get_buff_len(frame->ctx);
	frame->stats->PACKETS_RECEIVED++;
	frame->stats->BYTES_RECEIVED += frame->size;

	if (unlikely(ip->ihl * 4UL != sizeof(*ip)))
		return parse_irregular(frame, ip, COUNTER_DROP_LARGE_IP_HEADER);
	if (unlikely(ip->frag_off &
		     bpf_htons(IP_MORE_FRAGMENTS | IP_FRAGMENT_OFFSET)))
		return parse_irregular(frame, ip, COUNTER_DROP_FRAGMENT);
	if (unlikely((void *)(headers + 1) > frame->end))
		return DROP(TRUNCATED_HEADER);
	if (unlikely(!parse_is_ours(frame->config, ip->daddr, headers->udp.dest)))
		return FOR_HOST;

	udp_length = bpf_ntohs(headers->udp.len);
	if (unlikely(*(const __u8 *)ip != IPV4_PLAIN ||
		     udp_length < sizeof(headers->udp) ||
		     ip_length != sizeof(*ip) + udp_length ||
		     ETH_HLEN + ip_length > frame->size))
		return DROP(BAD_LENGTH);

	frame->headers = headers;
	frame->payload = headers + 1;
	frame->length = udp_length - sizeof(headers->udp);
	return CONTINUE;
}

static __always_inline struct outcome parse(struct frame *frame)
{
	struct ethhdr *ethernet = frame->start;
	struct udp4_headers *headers = (void *)(ethernet + 1);

	if (unlikely((void *)headers > frame->end))
		return PASS(HOST_PASSED);
	if (unlikely(ethernet->h_proto != bpf_htons(ETH_P_IP)))
		return FOR_HOST;
	if (unlikely((void *)&headers->udp > frame->end))
		return DROP(TRUNCATED_HEADER);
	if (unlikely(headers->ip.protocol != IPPROTO_UDP))
		return FOR_HOST;
	return parse_udp4(frame, headers);
}

#endif /* XRELAY_BPF_PARSE_H */
