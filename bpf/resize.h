/* SPDX-License-Identifier: GPL-2.0 */
/* Changing what comes before and after a datagram in its frame. */
#ifndef XRELAY_BPF_RESIZE_H
#define XRELAY_BPF_RESIZE_H

#include "frame.h"

struct resize_scratch {
	__u8 bytes[4096];
};

DEFINE_MAP(resize_map, PERCPU_ARRAY, __u32, struct resize_scratch, 1);

static __always_inline bool resize_tail(struct xdp_md *ctx, long size)
{
	int change = size - bpf_xdp_get_buff_len(ctx);

	return !change || !bpf_xdp_adjust_tail(ctx, change);
}

/* By whichever end has room, so what the frame holds is lost. On veth, the tail has none. */
static __always_inline bool resize_either_end(struct xdp_md *ctx, long size)
{
	return resize_tail(ctx, size) ||
	       !bpf_xdp_adjust_head(ctx, bpf_xdp_get_buff_len(ctx) - size);
}

/*
 * Copy the @length bytes at offset @from to offset @to, and end the frame after them and
 * @padding zeros, at most three. Global, so that the verifier goes through it once.
 */
__noinline int resize_by_copy(struct xdp_md *ctx, __u32 from, __u32 to, __u64 length, __u64 padding)
{
	struct resize_scratch *scratch = map_only_value(&resize_map);
	__u64 last = length - 1;

	if (!length)
		return resize_either_end(ctx, to);
	barrier_var(last);
	if (!scratch || last >= sizeof(*scratch) - sizeof(__u32) ||
	    bpf_xdp_load_bytes(ctx, from, scratch, last + 1))
		return false;
	store32(scratch->bytes + last + 1, 0);
	last += padding & 3;
	return resize_either_end(ctx, to + last + 1) &&
	       !bpf_xdp_store_bytes(ctx, to, scratch, last + 1);
}

/*
 * Make the @length bytes at offset @from begin at offset @to, and end the frame.
 * Some drivers (gve) leave so little headroom that the start of a frame cannot
 * move even a little to the right. Then the bytes move instead.
 */
static __always_inline bool resize_frame(struct xdp_md *ctx, const struct xrelay_config *config,
					 long from, long to, __u64 length)
{
	if (from == to || (!config->assume_no_headroom && !bpf_xdp_adjust_head(ctx, from - to)))
		return resize_tail(ctx, to + length);
	return resize_by_copy(ctx, from, to, length, 0);
}

/*
 * Remove @size bytes that follow the first @kept of the payload, by moving up the
 * headers before them. Both are constants. transmit() closes the gap.
 */
static __always_inline bool resize_cut(struct frame *frame, __u32 kept, __u32 size)
{
	const __u32 moved = sizeof(*frame->headers) + kept, before = -moved % 8;
	void *headers = frame->headers;

	if (frame->payload + kept + size > frame->end)
		return false;
	/* In whole words, from before the headers: a token is longer than what moves. */
	words_copy(headers + size - before, headers - before, moved + before);
	frame->headers = headers + size;
	frame->payload += size;
	return true;
}

#endif /* XRELAY_BPF_RESIZE_H */
