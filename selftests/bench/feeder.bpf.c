// SPDX-License-Identifier: GPL-2.0
/*
 * Gives the program under test a fresh frame on each repetition of a test run.
 * The same frame over and over would time the replay drop.
 */
#include "compiler.h"
#include "feeder.h"

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, FEED_FRAMES);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct feed_head);
} heads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} target SEC(".maps");

__u32 position;
__u32 frame_size;
__u32 head_size;
/* Do relays shorten this load's frames at the front? */
__u32 shortened_at_head;

SEC("xdp")
int feed(struct xdp_md *ctx)
{
	__u32 index = position++;
	struct feed_head *head = bpf_map_lookup_elem(&heads, &index);
	int missing = (int)(frame_size - (ctx->data_end - ctx->data));
	__u64 last = head_size - 1;

	if (!shortened_at_head || bpf_xdp_adjust_head(ctx, -missing))
		bpf_xdp_adjust_tail(ctx, missing);
	barrier_var(last);
	if (!head || last >= sizeof(*head))
		return XDP_ABORTED;
	bpf_xdp_store_bytes(ctx, 0, head, last + 1);
	bpf_tail_call_static(ctx, &target, 0);
	return XDP_ABORTED;
}

SEC("xdp")
int empty(struct xdp_md *ctx)
{
	return XDP_DROP;
}
