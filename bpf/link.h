/* SPDX-License-Identifier: GPL-2.0 */
/* Ethernet headers with up to two VLAN tags, to and from a struct xrelay_link. */
#ifndef XRELAY_BPF_LINK_H
#define XRELAY_BPF_LINK_H

#include "frame.h"

#define VLAN_TAG_SIZE 4
#define VLAN_ID_MASK 0x0fff

/* The tag at @tag as an xrelay_link holds it, or -1 if there is none. */
static __always_inline int link_read_tag(const void *tag, const void *end)
{
	__u16 id;

	if (tag + VLAN_TAG_SIZE > end)
		return -1;
	/* Id 0 only carries a priority, which is the sender's own affair. */
	id = bpf_ntohs(load16(tag + 2)) & VLAN_ID_MASK;
	if (load16(tag) == bpf_htons(ETH_P_8021Q))
		return id;
	if (load16(tag) == bpf_htons(ETH_P_8021AD))
		return id ? id | XRELAY_VLAN_8021AD : 0;
	return -1;
}

/*
 * Global, so that the verifier follows one unknown size through the program and
 * not each of three known ones.
 */
__noinline int link_count_tags(struct xdp_md *ctx)
{
	const void *tag = xdp_start(ctx) + ETHERTYPE_OFFSET;

	if (link_read_tag(tag, xdp_end(ctx)) < 0)
		return 0;
	return link_read_tag(tag + VLAN_TAG_SIZE, xdp_end(ctx)) < 0 ? 1 : 2;
}

static __always_inline __u64 link_tags_size(struct xdp_md *ctx)
{
	__u64 tags = link_count_tags(ctx);

	/* The compiler knows the bounds that the verifier needs to be shown. */
	barrier_var(tags);
	return (tags & 3) * VLAN_TAG_SIZE;
}

/* The link that leads back to the sender of @frame. */
static __always_inline struct xrelay_link link_back(const struct frame *frame)
{
	const void *start = frame->start;
	struct xrelay_link link __attribute__((aligned(8))) = {};
	int outer, inner;

	if (!frame->shortcut && start + ETH_HLEN > frame->end)
		return link;
	store64(&link,
		load32(start + 6) | (__u64)load16(start + 10) << 32 | (__u64)load16(start) << 48);
	store32((void *)&link + 8, load32(start + 2));
	outer = link_read_tag(start + ETHERTYPE_OFFSET, frame->end);
	if (frame->shortcut || likely(outer < 0))
		return link;
	inner = link_read_tag(start + ETHERTYPE_OFFSET + VLAN_TAG_SIZE, frame->end);
	link.vlans[0] = outer;
	link.vlans[1] = inner < 0 ? 0 : inner;
	return link;
}

static __always_inline __u32 link_size(const struct xrelay_link *link)
{
	return ETH_HLEN + (!!link->vlans[0] + !!link->vlans[1]) * VLAN_TAG_SIZE;
}

static __always_inline void link_write_macs(void *start, const struct xrelay_link *link,
					    const struct xrelay_config *config)
{
	store64(start, load64(link));
	store32(start + 8, load32((const void *)link + 8));
	if (config->use_gateway) {
		store16(start, load16(config->gateway_mac));
		store32(start + 2, load32(config->gateway_mac + 2));
	}
}

/* Writes the link_size() bytes at the start of a frame, which is longer than any. */
static __always_inline bool link_write(struct xdp_md *ctx, const struct xrelay_link *link,
				       const struct xrelay_config *config, __be16 ethertype)
{
	void *start = xdp_start(ctx), *next = start + ETHERTYPE_OFFSET;

	if (start + ETH_HLEN + sizeof(link->vlans) * 2 > xdp_end(ctx))
		return false;
	link_write_macs(start, link, config);
#pragma unroll
	for (int i = 0; i < 2; i++) {
		__u16 vlan = link->vlans[i];

		if (!vlan)
			continue;
		store16(next, bpf_htons(vlan & XRELAY_VLAN_8021AD ? ETH_P_8021AD : ETH_P_8021Q));
		store16(next + 2, bpf_htons(vlan & VLAN_ID_MASK));
		next += VLAN_TAG_SIZE;
	}
	store16(next, ethertype);
	return true;
}

#endif /* XRELAY_BPF_LINK_H */
