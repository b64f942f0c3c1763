/* SPDX-License-Identifier: GPL-2.0 */
/* A program has no constructor, so its first frames do that work. */
#ifndef XRELAY_BPF_HOUSEKEEPING_H
#define XRELAY_BPF_HOUSEKEEPING_H

#include "capture.h"
#include "crypto/crypto.h"
#include "snapshot.h"
#include "sweep.h"

/* Belongs to this copy of the program, unlike the maps, which outlive it. */
static bool started;

/* May run on several CPUs at once. */
static __noinline void start(void)
{
	struct xrelay_snapshot *snapshot = map_only_value(&snapshot_map);
	__u64 seed = (__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();

	if (!snapshot)
		return;
	snapshot->layout_version = setup.layout_version;
	snapshot->crypto = crypto_in_module() ? XRELAY_CRYPTO_MODULE : XRELAY_CRYPTO_PORTABLE;
	__sync_fetch_and_or(&snapshot->epoch, 1);
	__sync_val_compare_and_swap(&snapshot->port_count_seed, 0, seed | 1);
	started = sweep_start();
}

/* Relayed traffic comes here once a jiffy, the host's once, and junk never. */
static __always_inline void housekeeping(void)
{
	if (!started)
		start();
	snapshot_refresh();
	capture_poll();
}

#endif /* XRELAY_BPF_HOUSEKEEPING_H */
