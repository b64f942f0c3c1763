/* SPDX-License-Identifier: GPL-2.0 */
/* The maps. Their layouts are in include/xrelay_maps.h. */
#ifndef XRELAY_BPF_MAPS_H
#define XRELAY_BPF_MAPS_H

#include "compiler.h"
#include "xrelay_counters.h"
#include "xrelay_maps.h"

#define DEFINE_MAP(name, kind, key_type, value_type, entries) \
	struct {                                              \
		__uint(type, BPF_MAP_TYPE_##kind);            \
		__uint(max_entries, entries);                 \
		__type(key, key_type);                        \
		__type(value, value_type);                    \
	} name SEC(".maps")

#define DEFINE_FLAGGED_MAP(name, kind, flags, key_type, value_type, entries) \
	struct {                                                             \
		__uint(type, BPF_MAP_TYPE_##kind);                           \
		__uint(max_entries, entries);                                \
		__uint(map_flags, flags);                                    \
		__type(key, key_type);                                       \
		__type(value, value_type);                                   \
	} name SEC(".maps")

/* For what many relays never use: it takes its memory as it fills. */
#define DEFINE_GROWING_MAP(name, key_type, value_type, entries) \
	DEFINE_FLAGGED_MAP(name, HASH, BPF_F_NO_PREALLOC, key_type, value_type, entries)
/* One that a daemon can map into its memory, and that therefore begins on a page. */
#define DEFINE_SHARED_ARRAY(name, value_type, entries) \
	DEFINE_FLAGGED_MAP(name, ARRAY, BPF_F_MMAPABLE, __u32, value_type, entries)

#define CLIENT_PORT_COUNT_BITS 18

DEFINE_MAP(config_map, ARRAY, __u32, struct xrelay_config, 1);
DEFINE_MAP(state_map, ARRAY, __u32, struct xrelay_state_value, 1);
DEFINE_MAP(stats_map, PERCPU_ARRAY, __u32, struct xrelay_stats, 1);
DEFINE_MAP(snapshot_map, ARRAY, __u32, struct xrelay_snapshot, 1);

/* Plain hashes: an LRU map would evict live entries to admit a newcomer. */
DEFINE_MAP(relay_map, HASH, struct relay_key, __u64, 2048);
DEFINE_MAP(session_map, HASH, __u64, struct route_session, XRELAY_DEFAULT_SESSIONS);
DEFINE_SHARED_ARRAY(flow_map, struct route_flow, XRELAY_FLOWS(XRELAY_DEFAULT_SESSIONS));
DEFINE_MAP(whitelist_map, HASH, struct whitelist_key, struct whitelist_entry,
	   XRELAY_DEFAULT_SESSIONS);
DEFINE_MAP(reserve_map, HASH, struct whitelist_key, struct whitelist_entry, XRELAY_DEFAULT_RESERVE);
DEFINE_MAP(port_count_map, ARRAY, __u32, __u32, 1 << CLIENT_PORT_COUNT_BITS);

/* A reload adds up to 1,024 rules before it deletes as many. */
DEFINE_FLAGGED_MAP(allow_map, LPM_TRIE, BPF_F_NO_PREALLOC, struct allow_key, __u32, 2048);

/* Its address takes one instruction, where a key on the stack takes three. */
static __u32 only_key;

/* The value of a map that has one entry. The verifier insists on a NULL check. */
static __always_inline void *map_only_value(void *map)
{
	return bpf_map_lookup_elem(map, &only_key);
}

struct bpf_map {
	__u32 max_entries;
} __attribute__((preserve_access_index));

/* The loader may have changed it. */
static __always_inline __u32 map_capacity(const void *map)
{
	return ((const struct bpf_map *)map)->max_entries;
}

/* Counters are per CPU, and their writers all run with softirqs off. */
static __always_inline void stats_add(struct xrelay_stats *stats, __u64 counter, __u64 amount)
{
	((__u64 *)stats)[counter] += amount;
}

#endif /* XRELAY_BPF_MAPS_H */
