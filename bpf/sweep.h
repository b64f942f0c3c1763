/* SPDX-License-Identifier: GPL-2.0 */
/* The timer that deletes what has expired, and keeps the gauges. */
#ifndef XRELAY_BPF_SWEEP_H
#define XRELAY_BPF_SWEEP_H

#include <linux/time.h>

#include "capture.h"
#include "route/whitelist.h"
#include "snapshot.h"
#include "sweep_queue.h"

/* Packets wait while a batch runs, so batches are short and spread out. */
#define SWEEP_BATCH 16
#define SWEEP_BATCH_GAP_NS 100000
#define SWEEP_PASS_GAP_NS XRELAY_NSEC_PER_SEC

/* Every so many passes an entry is looked at, in case a manager or the clock changed it. */
#define SWEEP_RECHECK_PASSES 8

static __always_inline bool sweep_owns(const struct sweep_record *record, __u32 serial)
{
	return !serial || serial == record->serial;
}

/* Newer kernels give up on a map's lock if a stalled CPU holds it. The next pass tries again. */
static __always_inline bool sweep_is_gone(int err)
{
	return !err || err == -ENOENT;
}

/* An expired session cannot be continued, so nothing races with its deletion. */
static __always_inline bool sweep_session(struct sweep_record *record, struct xrelay_stats *stats,
					  __u64 horizon)
{
	const struct route_session *session = bpf_map_lookup_elem(&session_map, &record->session);
	int err;

	if (!session || !sweep_owns(record, session->serial))
		return true;
	record->expire_timestamp = session->expire_timestamp;
	if (record->expire_timestamp >= horizon)
		return false;
	err = (int)bpf_map_delete_elem(&session_map, &record->session);
	stats->SESSION_DESTROYED += !err;
	return sweep_is_gone(err);
}

/* A ping may revive an expired entry: whoever swaps the expiry first wins. */
static __always_inline bool sweep_peer(struct sweep_record *record, void *map, __u64 horizon)
{
	struct whitelist_entry *entry = bpf_map_lookup_elem(map, &record->peer);
	__u64 expiry;

	if (!entry || !sweep_owns(record, entry->serial))
		return true;
	expiry = READ_ONCE(entry->expire_timestamp);
	record->expire_timestamp = expiry;
	if (expiry >= horizon || __sync_val_compare_and_swap(&entry->expire_timestamp, expiry,
							     WHITELIST_CLAIMED) != expiry)
		return false;
	return sweep_is_gone((int)bpf_map_delete_elem(map, &record->peer));
}

/* Is the record's entry gone now? */
static __always_inline bool sweep_entry(struct sweep_record *record, struct xrelay_stats *stats,
					__u64 horizon)
{
	if (record->expire_timestamp >= horizon &&
	    (record->serial + record->pass / 2) % SWEEP_RECHECK_PASSES)
		return false;
	if (record->kind == SWEEP_SESSION)
		return sweep_session(record, stats, horizon);
	if (record->kind == SWEEP_RESERVE)
		return sweep_peer(record, &reserve_map, horizon);
	return sweep_peer(record, &whitelist_map, horizon);
}

static __always_inline void sweep_gauges(const struct sweep_record *record, struct sweeper *sweeper,
					 __s64 sign)
{
	if (record->kind != SWEEP_SESSION) {
		sweeper->peers += sign;
		return;
	}
	sweeper->sessions += sign;
	sweeper->kbps[TO_NEXT] += sign * record->kbps[TO_NEXT];
	sweeper->kbps[TO_PREV] += sign * record->kbps[TO_PREV];
}

/* Readers sum over the CPUs, so a gauge stands in the first one's counters only. */
static __always_inline void sweep_publish(const struct sweeper *sweeper)
{
	struct xrelay_stats *stats = bpf_map_lookup_percpu_elem(&stats_map, &(__u32){ 0 }, 0);

	if (!stats)
		return;
	stats->SESSIONS = sweeper->sessions;
	stats->ENVELOPE_KBPS_UP = sweeper->kbps[TO_NEXT];
	stats->ENVELOPE_KBPS_DOWN = sweeper->kbps[TO_PREV];
	stats->ROUTE_WHITELIST_ENTRIES = sweeper->peers;
}

struct sweep_batch {
	struct sweeper *sweeper;
	const struct xrelay_snapshot *snapshot;
	struct xrelay_stats *stats;
	__u64 horizon;
	bool pass_over;
};

/* True at the end of a pass: when a record comes round a second time. */
static __always_inline bool sweep_next(const struct sweep_batch *batch)
{
	struct sweeper *sweeper = batch->sweeper;
	struct sweep_record record = {};
	bool came_round;

	if ((int)bpf_map_pop_elem(&sweep_queue, &record))
		return true;
	came_round = record.pass == sweeper->pass;
	if (!record.pass)
		sweep_gauges(&record, sweeper, 1);
	record.pass = sweeper->pass;

	if (!sweep_entry(&record, batch->stats, batch->horizon)) {
		if ((int)bpf_map_push_elem(&sweep_queue, &record, 0) == -EBUSY)
			bpf_map_push_elem(&sweep_queue, &record, 0);
		return came_round;
	}
	__sync_fetch_and_sub(&sweeper->records, 1);
	sweep_gauges(&record, sweeper, -1);
	if (record.kind == SWEEP_CLIENT)
		client_ports_add(batch->snapshot, record.peer.address, -1);
	return came_round;
}

static long sweep_step(__u32 index, struct sweep_batch *batch)
{
	batch->pass_over = sweep_next(batch);
	return batch->pass_over ? 1 : 0;
}

static int sweep_tick(void *map, __u32 *key, struct sweeper *sweeper)
{
	struct sweep_batch batch = {
		.sweeper = sweeper,
		.snapshot = map_only_value(&snapshot_map),
		.stats = map_only_value(&stats_map),
	};
	__u64 gap_ns = SWEEP_BATCH_GAP_NS;

	if (!batch.snapshot || !batch.stats)
		return 0;
	snapshot_refresh();
	capture_poll();
	if (batch.snapshot->now > SWEEP_GRACE)
		batch.horizon = batch.snapshot->now - SWEEP_GRACE;
	sweeper->pass |= 1;
	bpf_loop(SWEEP_BATCH, sweep_step, &batch, 0);
	sweep_publish(sweeper);
	if (batch.pass_over) {
		sweeper->pass += 2;
		gap_ns = SWEEP_PASS_GAP_NS;
	}
	bpf_timer_start(&sweeper->timer, gap_ns, 0);
	return 0;
}

/* Also takes the timer over from an earlier program, which lets that one go. */
static __always_inline bool sweep_start(void)
{
	struct sweeper *sweeper = map_only_value(&sweep_map);
	bool fresh;

	if (!sweeper)
		return false;
	fresh = !bpf_timer_init(&sweeper->timer, &sweep_map, CLOCK_MONOTONIC);
	if (bpf_timer_set_callback(&sweeper->timer, sweep_tick))
		return false;
	return !fresh || !bpf_timer_start(&sweeper->timer, SWEEP_PASS_GAP_NS, 0);
}

#endif /* XRELAY_BPF_SWEEP_H */
