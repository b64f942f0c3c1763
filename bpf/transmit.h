/* SPDX-License-Identifier: GPL-2.0 */
/* Headers and checksums of every frame that we send. */
#ifndef XRELAY_BPF_TRANSMIT_H
#define XRELAY_BPF_TRANSMIT_H

#include <linux/in.h>

#include "link.h"
#include "resize.h"
#include "xrelay_checksum.h"

#define TRANSMIT_TTL 64

/*
 * Updated, never recomputed, so that damage on the way here stays visible to
 * the receiver. A sender on this host with offload on leaves just the sum of
 * the pseudo-header, from which nothing can be derived.
 */
static __always_inline __u16 transmit_udp_checksum(const struct udp4_headers *old,
						   const struct departure *out)
{
	__u64 check = old->udp.check;
	__u64 addresses = (__u64)old->ip.saddr + old->ip.daddr;
	__u64 pseudo = addresses + old->udp.len + bpf_htons(IPPROTO_UDP);
	__u64 sum;

	if (!check || check == checksum_fold(pseudo))
		return 0;
	/* Our own port only changes places. */
	sum = checksum_negate(check + addresses + old->udp.source, 4) + out->from_address +
	      out->to_address + out->to_port + out->payload_delta;
	return (__u16)~checksum_fold(sum) ?: 0xffff;
}

static __always_inline void transmit_headers(const struct frame *frame, const struct departure *out)
{
	struct udp4_headers *headers = frame->headers;
	struct iphdr *ip = &headers->ip;
	struct udphdr *udp = &headers->udp;
	__u64 sum;

	udp->check = out->keep_checksum ? transmit_udp_checksum(headers, out) : 0;
	udp->source = udp->dest;
	udp->dest = out->to_port;
	udp->len = bpf_htons(sizeof(*udp) + out->length);

	ip->tot_len = bpf_htons(sizeof(*headers) + out->length);
	ip->ttl = TRANSMIT_TTL;
	ip->saddr = out->from_address;
	ip->daddr = out->to_address;
	sum = (__u64)load16(ip) + ip->tot_len + load32(&ip->id) +
	      (TRANSMIT_TTL | IPPROTO_UDP << 8) + ip->saddr + ip->daddr;
	ip->check = ~checksum_fold(sum);
}

/* For a datagram that is not right behind a plain Ethernet header, or is not to be. */
static __noinline bool transmit_reframe(struct xdp_md *ctx, const struct xrelay_config *config,
					const struct xrelay_link *link, long offset, long length)
{
	return resize_frame(ctx, config, offset, link_size(link), length) &&
	       link_write(ctx, link, config, bpf_htons(ETH_P_IP));
}

static __always_inline bool transmit(const struct frame *frame, const struct departure *out)
{
	long offset = (void *)frame->headers - frame->start;
	long size = UDP4_OVERHEAD + out->length;

	transmit_headers(frame, out);
	if (likely(offset == ETH_HLEN && !load32(out->link.vlans))) {
		link_write_macs((void *)frame->headers - ETH_HLEN, &out->link, frame->config);
		if (unlikely(frame->end - frame->start != size) && !resize_tail(frame->ctx, size))
			return false;
	} else {
		struct xrelay_link link __attribute__((aligned(8)));

		words_copy(&link, &out->link, sizeof(link));
		if (!transmit_reframe(frame->ctx, frame->config, &link, offset, size - ETH_HLEN))
			return false;
		size += link_size(&link) - ETH_HLEN;
	}
	frame->stats->PACKETS_SENT++;
	frame->stats->BYTES_SENT += size;
	return true;
}

#endif /* XRELAY_BPF_TRANSMIT_H */
