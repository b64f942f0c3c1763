// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The XDP program, compiled for user space. */
#pragma clang diagnostic ignored "-Wunknown-attributes"
#pragma clang diagnostic ignored "-Wpass-failed"

#include <linux/bpf.h>

#include "stub/bpf/bpf_helpers.h"
#include "xrelay.bpf.c" /* NOLINT(bugprone-suspicious-include) */

#define NUMBER(field) (sizeof(*(field)) / sizeof(int))
#define MAP(name)                                                                               \
	create(&(name), #name, NUMBER((name).type), sizeof(*(name).key), sizeof(*(name).value), \
	       NUMBER((name).type) == BPF_MAP_TYPE_HASH ? capacity : NUMBER((name).max_entries));

/* A definition is all pointers that are never followed, so it can hold these instead. */
struct created {
	struct bpf_map as_in_kernel;
	int fd;
};

static void create(void *definition, const char *name, enum bpf_map_type type, __u32 key_size,
		   __u32 value_size, __u32 entries)
{
	*(struct created *)definition = (struct created){
		{ entries }, fake_map_create(name, type, key_size, value_size, entries)
	};
}

void program_create_maps(__u32 capacity)
{
#include "fuzz_maps.h"
	create(&sweep_queue, "sweep_queue", BPF_MAP_TYPE_QUEUE, 0, sizeof(*sweep_queue.value),
	       3 * capacity);
}

int program_map(const void *definition)
{
	return ((const struct created *)definition)->fd;
}

void program_reset(void)
{
	started = false;
	capturing = false;
}

void program_sweep(void)
{
	sweep_tick(&sweep_map, &(__u32){ 0 }, map_only_value(&sweep_map));
}
