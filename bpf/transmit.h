/* SPDX-License-Identifier: GPL-2.0 */
/* Resizing, headers and checksums of every frame that we send. */
#ifndef XRELAY_BPF_TRANSMIT_H
#define XRELAY_BPF_TRANSMIT_H

#include <linux/in.h>

#include "frame.h"
#include "xrelay_checksum.h"

#define TRANSMIT_TTL 64

/* The link header that leads back to the sender of @frame. */
static __always_inline struct xrelay_link link_back(const struct frame *frame)
{
	const void *macs = frame->start;
	__u64 first = load64(macs);
	__u64 last = load32(macs + 8);
	struct xrelay_link link __attribute__((aligned(8)));

	store64(&link, first >> 48 | last << 16 | first << 48);
	store64((void *)&link + 8, (__u32)(first >> 16));
	return link;
}

/*
 * Remove @size bytes that follow the first @kept of the payload, by moving what
 * is before them. Both are constants, and @size exceeds what a driver may
 * withhold as headroom, so this works on all of them.
 */
static __always_inline bool frame_cut(struct frame *frame, __u32 kept, __u32 size)
{
	void *start = frame->start;

	if (frame->payload + kept + size > frame->end)
		return false;
#pragma unroll
	for (int i = UDP4_OVERHEAD + kept - 4; i >= 0; i -= 4)
		store32(start + size + i, load32(start + i));
	if (bpf_xdp_adjust_head(frame->ctx, size))
		return false;

	frame->start = xdp_start(frame->ctx);
	frame->end = xdp_end(frame->ctx);
	frame->headers = frame->start + ETH_HLEN;
	frame->payload = frame->headers + 1;
	return frame->payload + kept <= frame->end;
}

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

	store64(frame->start, load64(&out->link));
	store32(frame->start + 8, load32((const void *)&out->link + 8));
	if (frame->config->use_gateway) {
		const __u8 *gateway = frame->config->gateway_mac;

		store16(frame->start, load16(gateway));
		store32(frame->start + 2, load32(gateway + 2));
	}
}

static __always_inline bool transmit(const struct frame *frame, const struct departure *out)
{
	long size = UDP4_OVERHEAD + out->length;

	transmit_headers(frame, out);
	if (unlikely(frame->end - frame->start != size) &&
	    bpf_xdp_adjust_tail(frame->ctx, size - bpf_xdp_get_buff_len(frame->ctx)))
		return false;
	frame->stats->PACKETS_SENT++;
	frame->stats->BYTES_SENT += size;
	return true;
}

#endif /* XRELAY_BPF_TRANSMIT_H */
