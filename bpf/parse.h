/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a raw frame to a checked UDP datagram for one of our ports. The routes try
 * first, and count all UDP over IPv4; rooms and then TURN get what is not theirs.
 */
#ifndef XRELAY_BPF_PARSE_H
#define XRELAY_BPF_PARSE_H

#include <linux/in.h>

#include "coarse_clock.h"
#include "link.h"
#include "xrelay_checksum.h"

static __always_inline bool parse_is_for_rooms(const struct frame *frame, __be16 port)
{
	const struct room_config *rooms = frame->rooms;

	return port &&
	       (port == rooms->edgegap_player_port || port == rooms->edgegap_host_port ||
		port == rooms->promul_port ||
		(bpf_ntohs(port) >= bpf_ntohs(rooms->first_room_port) &&
		 bpf_ntohs(port) <= bpf_ntohs(rooms->last_room_port))) &&
	       room_is_our_address(rooms, &frame->datagram->path.local);
}

static __always_inline bool parse_is_turn_port(const struct turn_config *turn, __be16 port)
{
	return port == turn->port || turn_is_relayed_port(turn, bpf_ntohs(port)) ||
	       (port && (port == turn->other_port || port == turn->secure_port));
}

static __always_inline bool parse_is_for_turn(const struct frame *frame, __be16 port)
{
	struct datagram *datagram = frame->datagram;

	if (!parse_is_turn_port(frame->turn, port))
		return false;
#pragma unroll
	for (int i = 0; i < TURN_MAX_ADDRESSES; i++) {
		const struct turn_address *address = &frame->turn->addresses[i];

		/* Given i, the verifier would go through all that follows once for each. */
		if (xrelay_ip_equal(&address->bound, &datagram->path.local)) {
			datagram->address = address->number - 1;
			return true;
		}
	}
	return false;
}

/* Given the datagram's local address. */
static __always_inline bool parse_is_served(const struct frame *frame, __be16 port)
{
	return frame->service == SERVICE_TURN ? parse_is_for_turn(frame, port) :
						parse_is_for_rooms(frame, port);
}

static __always_inline bool parse_is_ours(const struct frame *frame, __be32 address, __be16 port)
{
	const struct xrelay_config *config = frame->config;

	if (frame->service != SERVICE_ROUTES) {
		xrelay_ip_set_v4(&frame->datagram->path.local, address);
		return parse_is_served(frame, port);
	}
	if (port != config->port || !port)
		return false;
	return likely(address == config->public_address) ||
	       (address == config->internal_address && address);
}

/* Given its addresses, and the frame's payload and length. */
static __always_inline void parse_describe(const struct frame *frame, const struct udphdr *udp,
					   __u64 address_sum)
{
	struct datagram *datagram = frame->datagram;
	__u64 pseudo = address_sum + udp->len + bpf_htons(IPPROTO_UDP);
	__u64 sum = checksum_negate(pseudo + load32(udp) + load32(&udp->len), 16);
	struct xrelay_link link __attribute__((aligned(8))) = link_back(frame);

	/* One word to keep across the lookups, where the compiler would keep three. */
	XRELAY_SETTLE(sum);
	store64(&datagram->path.peer_port, load32(udp));
	words_copy(&datagram->path.link, &link, sizeof(link));
	datagram->offset = frame->shortcut ? UDP4_OVERHEAD : frame->payload - frame->start;
	datagram->length = frame->length;
	datagram->ip_id = 0;
	datagram->summed = checksum_is_whole(udp->check, pseudo);
	datagram->sum = sum;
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
	    (const void *)&udp->len <= frame->end && parse_is_ours(frame, ip->daddr, udp->dest))
		return OUTCOME(DROP, reason);
	return OUTCOME(HOST, reason);
}

static __always_inline void parse_count(const struct frame *frame, __u64 size)
{
	frame->stats->PACKETS_RECEIVED++;
	frame->stats->BYTES_RECEIVED += size;
}

static __always_inline struct outcome parse_udp4(struct frame *frame, struct udp4_headers *headers,
						 __u64 ip_length)
{
	if (unlikely(!parse_is_ours(frame, headers->ip.daddr, headers->udp.dest)))
		return FOR_HOST;
	if (!frame->plain &&
	    unlikely(ip_length != sizeof(headers->ip) + bpf_ntohs(headers->udp.len)))
		return DROP(BAD_LENGTH);
	frame->headers = headers;
	frame->payload = headers + 1;
	frame->length = ip_length - sizeof(*headers);
	if (frame->service != SERVICE_ROUTES) {
		xrelay_ip_set_v4(&frame->datagram->path.peer, headers->ip.saddr);
		parse_describe(frame, &headers->udp, (__u64)headers->ip.saddr + headers->ip.daddr);
	}
	return CONTINUE;
}

/* For a datagram that would end at @end. */
static __always_inline struct outcome parse_check_fits(const struct frame *frame, __u64 end)
{
	if (end > frame->size)
		return DROP(BAD_LENGTH);
	return end > (__u64)(frame->end - frame->start) ? DROP(MULTI_BUFFER) : CONTINUE;
}

/* Routes never take it. With any extension header but a fragment's, it is the host's. */
static __always_inline struct outcome parse_udp6(struct frame *frame, struct udp6_headers *headers)
{
	const struct ipv6_fragment *fragment = (const void *)&headers->udp;
	const struct udphdr *after_fragment = (const void *)(fragment + 1);
	struct udp_path *path = &frame->datagram->path;
	__u64 length;

	if ((void *)(headers + 1) > frame->end)
		return FOR_HOST;
	words_copy(&path->peer, &headers->ip.saddr, 2 * sizeof(path->peer));
	if (headers->ip.nexthdr == IPPROTO_FRAGMENT && fragment->next_header == IPPROTO_UDP &&
	    !(fragment->offset_and_flags & bpf_htons(IPV6_FRAGMENT_OFFSET)) &&
	    (const void *)&after_fragment->len <= frame->end &&
	    parse_is_served(frame, after_fragment->dest))
		return DROP(DROP_FRAGMENT);
	if (headers->ip.nexthdr != IPPROTO_UDP || !path->local.halves[0] ||
	    !parse_is_served(frame, headers->udp.dest))
		return FOR_HOST;
	frame->stats = map_only_value(&stats_map);
	if (frame->stats)
		parse_count(frame, frame->size);
	length = bpf_ntohs(headers->udp.len);
	/* A source that is written as IPv4 would pass for one. */
	if (headers->ip.version != 6 || headers->ip.payload_len != headers->udp.len ||
	    length < sizeof(headers->udp) || !path->peer.halves[0])
		return DROP(BAD_LENGTH);
	if (!headers->udp.check)
		return DROP(MISSING_CHECKSUM);
	frame->payload = headers + 1;
	frame->length = length - sizeof(headers->udp);
	parse_describe(frame, &headers->udp, path_sum(path));
	return parse_check_fits(frame, frame->datagram->offset + frame->length);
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
	frame->plain = false;
	if ((void *)headers > frame->end)
		return FOR_HOST;
	if (frame->service != SERVICE_ROUTES &&
	    load16((void *)headers - 2) == bpf_htons(ETH_P_IPV6))
		return parse_udp6(frame, (void *)headers);
	if (load16((void *)headers - 2) != bpf_htons(ETH_P_IP))
		return FOR_HOST;
	if ((void *)&headers->udp > frame->end)
		return DROP(TRUNCATED_HEADER);
	if (ip->protocol != IPPROTO_UDP)
		return FOR_HOST;
	if (frame->service == SERVICE_ROUTES)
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
	if (ip->version != IPVERSION || ip_length < sizeof(*headers))
		return DROP(BAD_LENGTH);
	return parse_check_fits(frame, offset + ip_length);
}

/*
 * Two words say that a frame is IPv4 without options, unfragmented, and UDP; and a
 * third that both its lengths are the frame's.
 */
static __always_inline bool parse_is_plain(const struct frame *frame)
{
	const struct udp4_headers *headers = frame->start + ETH_HLEN;
	__u32 size = frame->end - frame->start;
	const void *ip = &headers->ip;

	return (void *)(headers + 1) <= frame->end &&
	       (load32(ip - 2) & bpf_htonl(0xffffff00)) ==
		       bpf_htonl(ETH_P_IP << 16 | IPV4_PLAIN << 8) &&
	       (load32(ip + offsetof(struct iphdr, frag_off)) &
		bpf_htonl(IP_FRAGMENT << 16 | 0xff)) == bpf_htonl(IPPROTO_UDP) &&
	       bpf_ntohl((__u32)headers->udp.len << 16 | headers->ip.tot_len) ==
		       size * 0x10001 - (__u32)(ETH_HLEN * 0x10001UL + sizeof(headers->ip));
}

/* For a frame that parse_is_plain(). */
static __always_inline struct outcome parse_plain(struct frame *frame)
{
	__u64 size = frame->end - frame->start;

	frame->size = size;
	frame->plain = true;
	if (frame->service == SERVICE_ROUTES)
		parse_count(frame, size);
	return parse_udp4(frame, frame->start + ETH_HLEN, size - ETH_HLEN);
}

static __always_inline struct outcome parse(struct frame *frame)
{
	return likely(parse_is_plain(frame)) ? parse_plain(frame) : parse_any(frame);
}

/* Parses a plain frame once more, for a shortcut whose config @frame already has. */
static __always_inline struct outcome parse_shortcut(struct frame *frame, const struct frame *plain,
						     enum service service,
						     struct datagram *datagram)
{
	struct outcome outcome;

	frame_for_shortcut(frame, plain, service);
	frame->datagram = datagram;
	outcome = parse_udp4(frame, frame->start + ETH_HLEN, plain->size - ETH_HLEN);
	if (likely(outcome.action == ACTION_CONTINUE))
		datagram->now_ns = coarse_now();
	return outcome;
}

#endif /* XRELAY_BPF_PARSE_H */
