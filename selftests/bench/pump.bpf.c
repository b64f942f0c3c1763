// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the frames that a relay sends over a veth, and can turn each into the load's next.
 * These reach the relay raw, as from a NIC's driver: veth need not copy them out of an skb.
 */
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>

#include "compiler.h"
#include "pump.h"

/* XDP_PACKET_HEADROOM, less the kernel's own struct xdp_frame and a margin. */
#define FREE_HEADROOM 192

char LICENSE[] SEC("license") = "GPL";

const volatile __u32 frame_size = PUMP_MAX_FRAME;
const volatile __u32 frame_count = 1;
/* Shorter frames are not the load's. */
const volatile __u32 least_size;

/* Sized to the load. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(key_size, sizeof(__u32));
} frames SEC(".maps");

__u64 reuse_until_ns, last_received_ns;
/* A frame takes its turn before it is sent, so that the socket and the loop never share one. */
__u64 turns, most_turns;
__u64 sent_by_socket, sent_raw, received, timed;
__u32 delays_ns[PUMP_DELAYS];

/* A relay may move either end of a frame, which would add up from round to round. */
static __always_inline bool reshape(struct xdp_md *ctx)
{
	int missing;

	for (int step = 256; step; step /= 2)
		bpf_xdp_adjust_head(ctx, -step);
	if (bpf_xdp_adjust_head(ctx, FREE_HEADROOM))
		return false;
	missing = frame_size - bpf_xdp_get_buff_len(ctx);
	/* What a socket relay sent may sit in a buffer with no room behind it. */
	return !bpf_xdp_adjust_tail(ctx, missing) || !bpf_xdp_adjust_head(ctx, -missing);
}

static __always_inline int reuse(struct xdp_md *ctx, struct pump_stamp stamp)
{
	__u64 turn = __sync_fetch_and_add(&turns, 1);
	__u32 index = turn % frame_count;
	void *frame = bpf_map_lookup_elem(&frames, &index);

	if (turn >= most_turns || !frame || !reshape(ctx))
		return XDP_DROP;
	bpf_xdp_store_bytes(ctx, 0, frame, frame_size);
	bpf_xdp_store_bytes(ctx, frame_size - sizeof(stamp), &stamp, sizeof(stamp));
	sent_raw++;
	return XDP_TX;
}

SEC("xdp")
int take_frame(struct xdp_md *ctx)
{
	struct ethhdr *ethernet = (void *)(long)ctx->data;
	struct iphdr *ip = (void *)(ethernet + 1);
	__u32 size = bpf_xdp_get_buff_len(ctx);
	__u64 now = bpf_ktime_get_ns();
	struct pump_stamp stamp;

	if ((void *)(ip + 1) > (void *)(long)ctx->data_end || size < least_size ||
	    ethernet->h_proto != bpf_htons(ETH_P_IP) || ip->protocol != IPPROTO_UDP)
		return XDP_PASS;
	received++;
	last_received_ns = now;
	if (!bpf_xdp_load_bytes(ctx, size - sizeof(stamp), &stamp, sizeof(stamp)) &&
	    stamp.ns == ~stamp.inverse)
		delays_ns[timed++ % PUMP_DELAYS] = now - stamp.ns;
	return now < reuse_until_ns ? reuse(ctx, pump_stamp(now)) : XDP_DROP;
}
