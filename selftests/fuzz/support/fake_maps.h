/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* BPF maps in memory, behind libbpf's calls. Each value is a block of its own, for ASan's sake. */
#ifndef XRELAY_FUZZ_FAKE_MAPS_H
#define XRELAY_FUZZ_FAKE_MAPS_H

#include <linux/bpf.h>

#include "xrelay_types.h"

/* Returns its descriptor. bpf_obj_get() finds it by the last part of a path. */
int fake_map_create(const char *name, enum bpf_map_type type, __u32 key_size, __u32 value_size,
		    __u32 max_entries);
void fake_maps_empty(void);
size_t fake_map_count(int map);

/* As a program sees them: a value stays readable when it is deleted or replaced. */
void *fake_map_find(int map, const void *key);
int fake_map_update(int map, const void *key, const void *value, __u64 flags);
int fake_map_delete(int map, const void *key);
/* For a queue, whose keys have no size. */
int fake_map_pop(int map, void *value);

#endif /* XRELAY_FUZZ_FAKE_MAPS_H */
