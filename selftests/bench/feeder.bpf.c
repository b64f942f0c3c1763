// SPDX-License-Identifier: GPL-2.0
/*
 * Gives the program under test a fresh frame on each repetition of a test run.
 * The same frame over and over would time the replay drop.
 */
#include "compiler.h"
#include "feeder.h"

/* A client ping, which covers the header of every other load but one. */
#define FEED_SHORT 116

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
/* Do relays shorten this load's frames at the front? */
__u32 shortened_at_head;

SEC("xdp")
int feed(struct xdp_md *ctx)
{
	__u32 index = position++;
	struct feed_head *head = bpf_map_lookup_elem(&heads, &index);
	int missing = (int)(frame_size - (ctx->data_end - ctx->data));
	void *start, *end;

	if (!shortened_at_head || bpf_xdp_adjust_head(ctx, -missing))
		bpf_xdp_adjust_tail(ctx, missing);
	start = (void *)(long)ctx->data;
	end = (void *)(long)ctx->data_end;
	if (!head || start + FEED_SHORT > end)
		return XDP_ABORTED;
	/* Plain stores: after a string move the first load would stall. */
	words_copy(start, head, FEED_SHORT - 4);
	store32(start + FEED_SHORT - 4, load32(head->bytes + FEED_SHORT - 4));
	if (shortened_at_head && start + sizeof(*head) <= end)
		words_copy(start, head, sizeof(*head));
	bpf_tail_call_static(ctx, &target, 0);
	return XDP_ABORTED;
}

SEC("xdp")
int empty(struct xdp_md *ctx)
{
	return XDP_DROP;
}
