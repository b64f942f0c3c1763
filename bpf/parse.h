/* SPDX-License-Identifier: GPL-2.0 */
/* From a raw frame to a checked UDP datagram for one of our ports. */
#ifndef XRELAY_BPF_PARSE_H
#define XRELAY_BPF_PARSE_H

#include <linux/in.h>

#include "link.h"

#define IPV4_PLAIN 0x45 /* version 4, no options */

static __always_inline bool parse_is_ours(const struct xrelay_config *config, __be32 address,
					  __be16 port)
{
	if (port != config->port || !port)
		return false;
	return likely(address == config->public_address) ||
	       (address == config->internal_address && address);
}

/*
 * A fragment, or a datagram with IP options. We relay neither, and if it is
 * for our port the host must not get it either: it would reach the ping socket
 * past every filter.
 */
static __always_inline struct outcome parse_irregular(const struct frame *frame,
						      const struct iphdr *ip, __u64 reason)
{
	const struct udphdr *udp = (const void *)ip + ip->ihl * 4L;

	if (ip->ihl * 4UL >= sizeof(*ip) && !(ip->frag_off & bpf_htons(IP_FRAGMENT_OFFSET)) &&
	    (const void *)&udp->len <= frame->end &&
	    parse_is_ours(frame->config, ip->daddr, udp->dest))
		return OUTCOME(DROP, reason);
	stats_add(frame->stats, reason, 1);
	return FOR_HOST;
}

static __always_inline void parse_count(const struct frame *frame, __u64 size)
{
	frame->stats->PACKETS_RECEIVED++;
	frame->stats->BYTES_RECEIVED += size;
}

static __always_inline struct outcome parse_udp4(struct frame *frame, struct udp4_headers *headers,
						 __u64 ip_length)
{
	if (unlikely(!parse_is_ours(frame->config, headers->ip.daddr, headers->udp.dest)))
		return FOR_HOST;
	if (unlikely(ip_length != sizeof(headers->ip) + bpf_ntohs(headers->udp.len)))
		return DROP(BAD_LENGTH);
	frame->headers = headers;
	frame->payload = headers + 1;
	frame->length = ip_length - sizeof(*headers);
	return CONTINUE;
}

/* Every rule, one at a time. */
static __always_inline struct outcome parse_any(struct frame *frame)
{
	__u64 tags_size = link_tags_size(frame->ctx), offset = ETH_HLEN + tags_size;
	void *untagged = frame->start + tags_size;
	struct udp4_headers *headers;
	const struct iphdr *ip;
	struct outcome outcome;
	__u64 ip_length;

	/* The verifier lets us look behind a pointer only within its fixed offset. */
	barrier_var(untagged);
	headers = untagged + ETH_HLEN;
	ip = &headers->ip;
	frame->size = bpf_xdp_get_buff_len(frame->ctx);
	if ((void *)headers > frame->end || load16((void *)headers - 2) != bpf_htons(ETH_P_IP))
		return FOR_HOST;
	if ((void *)&headers->udp > frame->end)
		return DROP(TRUNCATED_HEADER);
	if (ip->protocol != IPPROTO_UDP)
		return FOR_HOST;
	parse_count(frame, frame->size);
	if (ip->ihl * 4UL != sizeof(*ip))
		return parse_irregular(frame, ip, COUNTER_DROP_LARGE_IP_HEADER);
	if (ip->frag_off & bpf_htons(IP_FRAGMENT))
		return parse_irregular(frame, ip, COUNTER_DROP_FRAGMENT);
	if ((void *)(headers + 1) > frame->end)
		return DROP(TRUNCATED_HEADER);

	ip_length = bpf_ntohs(ip->tot_len);
	outcome = parse_udp4(frame, headers, ip_length);
	if (outcome.action != ACTION_CONTINUE)
		return outcome;
	if (ip->version != IPVERSION || ip_length < sizeof(*headers) ||
	    offset + ip_length > frame->size)
		return DROP(BAD_LENGTH);
	if (offset + ip_length > (__u64)(frame->end - frame->start))
		return DROP(MULTI_BUFFER);
	return CONTINUE;
}

/* Two words say that a frame is IPv4 without options, unfragmented, and UDP. */
static __always_inline bool parse_is_plain(const struct udp4_headers *headers)
{
	const void *ip = &headers->ip;

	return (load32(ip - 2) & bpf_htonl(0xffffff00)) ==
		       bpf_htonl(ETH_P_IP << 16 | IPV4_PLAIN << 8) &&
	       (load32(ip + offsetof(struct iphdr, frag_off)) &
		bpf_htonl(IP_FRAGMENT << 16 | 0xff)) == bpf_htonl(IPPROTO_UDP);
}

static __always_inline struct outcome parse(struct frame *frame)
{
	struct udp4_headers *headers = frame->start + ETH_HLEN;
	__u64 size = frame->end - frame->start;

	if (likely((void *)(headers + 1) <= frame->end && parse_is_plain(headers) &&
		   size - ETH_HLEN == bpf_ntohs(headers->ip.tot_len))) {
		frame->size = size;
		parse_count(frame, size);
		return parse_udp4(frame, headers, size - ETH_HLEN);
	}
	return parse_any(frame);
}

#endif /* XRELAY_BPF_PARSE_H */
