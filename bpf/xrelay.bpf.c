// SPDX-License-Identifier: GPL-2.0
/* The XDP program: parse, let the protocol decide, transmit, count. */
#include "host.h"
#include "parse.h"
#include "route/route.h"
#include "sweep.h"
#include "transmit.h"

char LICENSE[] SEC("license") = "GPL";

/* Belongs to this copy of the program, unlike the maps, which outlive it. */
static bool started;

/* Runs on the first frame, perhaps on several CPUs at once. */
static __noinline void start(void)
{
	struct xrelay_snapshot *snapshot = map_only_value(&snapshot_map);
	__u64 seed = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();

	if (!snapshot)
		return;
	snapshot->layout_version = XRELAY_LAYOUT_VERSION;
	snapshot->crypto =
		crypto_in_module() ? XRELAY_CRYPTO_MODULE : XRELAY_CRYPTO_PORTABLE;
	__sync_fetch_and_or(&snapshot->epoch, 1);
	__sync_val_compare_and_swap(&snapshot->port_count_seed, 0, seed | 1);
	snapshot_refresh();
	started = sweep_start();
}

static __always_inline int account(const struct frame *frame,
				   struct outcome outcome)
{
	stats_add(frame->stats, outcome.reason, 1);
	if (outcome.action == ACTION_SEND)
		return XDP_TX;
	if (outcome.action == ACTION_PASS)
		return XDP_PASS;
	frame->stats->DROPPED_PACKETS++;
	frame->stats->DROPPED_BYTES += frame->size;
	return XDP_DROP;
}

SEC("xdp.frags")
int xrelay(struct xdp_md *ctx)
{
	struct frame frame = { .ctx = ctx };
	struct departure out = {};
	struct outcome outcome;

	if (unlikely(!started))
		start();
	frame.config = map_only_value(&config_map);
	frame.stats = map_only_value(&stats_map);
	if (!frame.config || !frame.stats)
		return XDP_ABORTED;
	frame.start = xdp_start(ctx);
	frame.end = xdp_end(ctx);
	frame.size = frame.end - frame.start;

	outcome = parse(&frame);
	if (likely(outcome.action == ACTION_CONTINUE))
		outcome = route_handle(&frame, &out);
	else if (outcome.action == ACTION_HOST)
		outcome = host_handle(&frame);
	if (outcome.action == ACTION_SEND && !transmit(&frame, &out))
		outcome = DROP(RESIZE_FAILED);
	return account(&frame, outcome);
}
