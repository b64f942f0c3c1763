/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A program cannot resume the walk of a hash map. So each entry that it adds
 * has a record in a queue, whose head is the sweep's cursor.
 */
#ifndef XRELAY_BPF_SWEEP_QUEUE_H
#define XRELAY_BPF_SWEEP_QUEUE_H

#include <linux/errno.h>

#include "maps.h"

enum sweep_kind { SWEEP_SESSION, SWEEP_CLIENT, SWEEP_NODE, SWEEP_RESERVE };

/*
 * It repeats what its entry adds to gauges and limits, so that those come out
 * right even if a manager deletes the entry.
 */
struct sweep_record {
	union {
		__u64 session;
		struct whitelist_key peer;
	};
	__u64 expire_timestamp; /* as last seen */
	__u32 kbps[ROUTE_DIRECTIONS];
	__u32 pass; /* the last that saw it; 0: none yet */
	__u32 kind;
	/* An entry that was deleted and made anew has another, and a record of its own. */
	__u32 serial;
	__u32 reserved;
};

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries,
	       XRELAY_SWEEP_QUEUE_SIZE(2 * XRELAY_DEFAULT_SESSIONS + XRELAY_DEFAULT_RESERVE));
	__type(value, struct sweep_record);
} sweep_queue SEC(".maps");

struct sweeper {
	struct bpf_timer timer;
	/* With the one that the sweep holds, so that it can always put it back. */
	__u32 records;
	__u32 pass;
	/* The gauges, kept here so that clearing stats_map does them no harm. */
	__u64 sessions;
	__u64 peers;
	__u64 kbps[ROUTE_DIRECTIONS];
};

DEFINE_MAP(sweep_map, ARRAY, __u32, struct sweeper, 1);

/* Add an entry and its record, or neither. Returns the map's error. */
static __always_inline int sweep_insert(void *map, const void *value,
					const struct sweep_record *record)
{
	struct sweeper *sweeper = map_only_value(&sweep_map);
	const void *key = record;
	int err;

	if (!sweeper)
		return -ENOENT;
	err = (int)bpf_map_update_elem(map, key, value, BPF_NOEXIST);
	if (err)
		return err;
	if (__sync_fetch_and_add(&sweeper->records, 1) < map_capacity(&sweep_queue) &&
	    !(int)bpf_map_push_elem(&sweep_queue, record, 0))
		return 0;
	__sync_fetch_and_sub(&sweeper->records, 1);
	bpf_map_delete_elem(map, key);
	return -E2BIG;
}

#endif /* XRELAY_BPF_SWEEP_QUEUE_H */
