/* SPDX-License-Identifier: GPL-2.0 */
/* Headers and checksums of every frame that we send. */
#ifndef XRELAY_BPF_TRANSMIT_H
#define XRELAY_BPF_TRANSMIT_H

#include <linux/in.h>

#include "link.h"
#include "resize.h"
#include "xrelay_checksum.h"

#define TRANSMIT_TTL 64

static __always_inline void transmit_count(struct xrelay_stats *stats, __u64 size)
{
	stats->PACKETS_SENT++;
	stats->BYTES_SENT += size;
}

/*
 * What the new UDP checksum is to cover, if the payload stays as it is; or 0 for none.
 * Updated, never recomputed, so that damage on the way here stays visible to the receiver.
 */
static __always_inline __u64 transmit_udp_sum(const struct udp4_headers *old,
					      const struct departure *out)
{
	__u64 check = old->udp.check;
	__u64 addresses = (__u64)old->ip.saddr + old->ip.daddr;
	__u64 pseudo = addresses + old->udp.len + bpf_htons(IPPROTO_UDP);

	if (!checksum_is_whole(check, pseudo))
		return 0;
	/* Our own port only changes places. */
	return checksum_negate(check + addresses + old->udp.source, 4) + out->from_address +
	       out->to_address + out->to_port;
}

/* Leaves version, TOS, length, identification and flags as they are. */
static __always_inline void transmit_ipv4(struct iphdr *ip, __be32 from, __be32 to)
{
	__u64 sum;

	ip->ttl = TRANSMIT_TTL;
	ip->saddr = from;
	ip->daddr = to;
	sum = (__u64)load32(ip) + load32(&ip->id) + (TRANSMIT_TTL | IPPROTO_UDP << 8) + ip->saddr +
	      ip->daddr;
	ip->check = ~checksum_fold(sum);
}

/* Without tags, the link header fits before the IP header, wherever that is. */
static __always_inline bool transmit_untagged(const struct departure *out)
{
	return likely(!load32(out->link.vlans));
}

/* All but the UDP checksum, for which it returns transmit_udp_sum(). */
static __always_inline __u64 transmit_headers(const struct frame *frame,
					      const struct departure *out)
{
	struct udp4_headers *headers = frame->headers;
	struct udphdr *udp = &headers->udp;
	__u64 sum;

	if (transmit_untagged(out)) {
		link_write_macs((void *)headers - ETH_HLEN, &out->link, frame->config);
		if (!frame->shortcut)
			store16((void *)headers - 2, bpf_htons(ETH_P_IP));
	}
	sum = out->keep_checksum ? transmit_udp_sum(headers, out) : 0;
	udp->source = udp->dest;
	udp->dest = out->to_port;
	if (!frame->shortcut) {
		udp->len = bpf_htons(sizeof(*udp) + out->length);
		headers->ip.tot_len = bpf_htons(sizeof(*headers) + out->length);
	}
	transmit_ipv4(&headers->ip, out->from_address, out->to_address);
	return sum;
}

/* For a datagram that leaves with tags. */
static __noinline bool transmit_reframe(struct xdp_md *ctx, const struct xrelay_config *config,
					const struct xrelay_link *link, long offset, long length)
{
	return resize_frame(ctx, config, offset, link_size(link), length) &&
	       link_write(ctx, link, config, bpf_htons(ETH_P_IP));
}

/* Follows transmit_headers(). */
static __always_inline bool transmit(const struct frame *frame, const struct departure *out)
{
	long offset = (void *)frame->headers - frame->start;
	long size = UDP4_OVERHEAD + out->length;

	if (transmit_untagged(out)) {
		if (!frame->shortcut &&
		    !resize_frame(frame->ctx, frame->config, offset - ETH_HLEN, 0, size))
			return false;
	} else {
		struct xrelay_link link __attribute__((aligned(8)));

		words_copy(&link, &out->link, sizeof(link));
		if (!transmit_reframe(frame->ctx, frame->config, &link, offset, size - ETH_HLEN))
			return false;
		size += link_size(&link) - ETH_HLEN;
	}
	transmit_count(frame->stats, size);
	return true;
}

/* What bpf_csum_diff() takes at once. */
#define SUM_CHUNK 512

/* IPv6 must have a checksum, so one is made if none came. Negative on failure. */
__noinline int transmit_payload_sum(struct xdp_md *ctx, __u64 offset, __u64 length)
{
	struct resize_scratch *scratch = map_only_value(&resize_map);
	__u64 last = length - 1;
	__u32 sum = 0;

	if (!length)
		return 0;
	barrier_var(last);
	if (!scratch || last >= 3L * SUM_CHUNK ||
	    bpf_xdp_load_bytes(ctx, offset, scratch, last + 1))
		return -1;
	store32(scratch->bytes + last + 1, 0);
#pragma unroll
	for (__u64 done = 0; done < 3L * SUM_CHUNK; done += SUM_CHUNK) {
		__u64 size = ((last - done) | 3) + 1;

		if (done > last)
			break;
		barrier_var(size);
		sum = bpf_csum_diff(NULL, 0, (void *)scratch->bytes + done,
				    size < SUM_CHUNK ? size : SUM_CHUNK, sum);
	}
	return checksum_fold(sum);
}

static __always_inline void transmit_udp(struct udphdr *udp, const struct datagram *datagram,
					 const struct udp_path *path, __u64 address_sum)
{
	__u64 length = bpf_htons(sizeof(*udp) + datagram->length);

	udp->source = path->local_port;
	udp->dest = path->peer_port;
	udp->len = length;
	udp->check = datagram->summed ?
			     checksum_for_udp(datagram->sum + address_sum + bpf_htons(IPPROTO_UDP) +
					      2 * length + load32(&path->peer_port)) :
			     0;
}

/* The flags say that it may be fragmented: the target's path may be narrower than the sender's. */
static __always_inline bool transmit_new_headers(void *network, const void *end,
						 const struct datagram *datagram,
						 const struct udp_path *path, bool ipv4)
{
	struct udp4_headers *four = network;
	struct udp6_headers *six = network;

	if (ipv4) {
		__be32 from = path->local.words[3], to = path->peer.words[3];

		if ((void *)(four + 1) > end)
			return false;
		store64(four, IPV4_PLAIN |
				      (__u64)bpf_htons(sizeof(*four) + datagram->length) << 16 |
				      (__u64)datagram->ip_id << 32);
		four->ip.protocol = IPPROTO_UDP;
		transmit_ipv4(&four->ip, from, to);
		transmit_udp(&four->udp, datagram, path, (__u64)from + to);
		return true;
	}
	if ((void *)(six + 1) > end)
		return false;
	store32(six, bpf_htonl(6 << 28));
	six->ip.payload_len = bpf_htons(sizeof(six->udp) + datagram->length);
	six->ip.nexthdr = IPPROTO_UDP;
	six->ip.hop_limit = TRANSMIT_TTL;
	words_copy(&six->ip.saddr, &path->local, sizeof(path->local));
	words_copy(&six->ip.daddr, &path->peer, sizeof(path->peer));
	transmit_udp(&six->udp, datagram, path, path_sum(path));
	return true;
}

/*
 * For a plain frame whose payload has at most lost or gained bytes at the front. False if it
 * cannot leave as a plain one; transmit_datagram() then still can send it.
 */
static __always_inline bool transmit_plain(const struct frame *frame, const struct udp_path *path)
{
	const struct datagram *datagram = frame->datagram;
	long cut = datagram->offset - UDP4_OVERHEAD;
	void *start;

	if (unlikely(path->peer.halves[0] || load32(path->link.vlans)))
		return false;
	if (cut &&
	    unlikely(frame->config->assume_no_headroom || bpf_xdp_adjust_head(frame->ctx, cut)))
		return false;
	start = xdp_start(frame->ctx);
	if (!transmit_new_headers(start + ETH_HLEN, xdp_end(frame->ctx), datagram, path, true))
		return false;
	link_write_macs(start, &path->link, frame->config);
	if (cut)
		store16(start + ETHERTYPE_OFFSET, bpf_htons(ETH_P_IP));
	return true;
}

/* Gives the payload new headers, of whichever family and however many tags its path needs. */
static __noinline bool transmit_datagram(struct xdp_md *ctx, struct datagram *datagram)
{
	const struct xrelay_config *config = map_only_value(&config_map);
	bool ipv4 = xrelay_ip_is_v4(&datagram->path.peer);
	__u64 link = link_size(&datagram->path.link);
	__u64 offset = link + (ipv4 ? sizeof(struct udp4_headers) : sizeof(struct udp6_headers));
	struct xrelay_stats *stats;

	if (!config)
		return false;
	if (unlikely(!ipv4 && !datagram->summed)) {
		int sum = transmit_payload_sum(ctx, datagram->offset, datagram->length);

		if (sum < 0)
			return false;
		datagram->sum = sum;
		datagram->summed = true;
	}
	if (!resize_frame(ctx, config, datagram->offset, offset, datagram->length) ||
	    !link_write(ctx, &datagram->path.link, config,
			ipv4 ? bpf_htons(ETH_P_IP) : bpf_htons(ETH_P_IPV6)))
		return false;
	barrier_var(link);
	if (!transmit_new_headers(xdp_start(ctx) + (link & 31), xdp_end(ctx), datagram,
				  &datagram->path, ipv4))
		return false;
	stats = map_only_value(&stats_map);
	if (!stats)
		return false;
	transmit_count(stats, offset + datagram->length);
	return true;
}

#endif /* XRELAY_BPF_TRANSMIT_H */
