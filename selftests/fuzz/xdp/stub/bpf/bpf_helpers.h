/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* In place of libbpf's header, for the program compiled for user space. */
#ifndef XRELAY_FUZZ_BPF_HELPERS_H
#define XRELAY_FUZZ_BPF_HELPERS_H

#include "../../helpers.h"

#define SEC(name)
#define __uint(name, value) int(*name)[value] /* NOLINT(bugprone-macro-parentheses) */
#define __type(name, value) typeof(value) *name /* NOLINT(bugprone-macro-parentheses) */
#undef __always_inline
#define __always_inline inline
#define __noinline
#define barrier() ((void)0)
#define barrier_var(variable) ((void)(variable))

/* libbpf has functions of these names too. */
#define bpf_map_lookup_elem(map, key) fake_map_find(program_map(map), key)
#define bpf_map_lookup_percpu_elem(map, key, cpu) bpf_map_lookup_elem(map, key)
#define bpf_map_update_elem(map, ...) fake_map_update(program_map(map), __VA_ARGS__)
#define bpf_map_delete_elem(map, key) fake_map_delete(program_map(map), key)
#define bpf_map_push_elem(map, value, flags) bpf_map_update_elem(map, "", value, flags)
#define bpf_map_pop_elem(map, value) fake_map_pop(program_map(map), value)

#define bpf_get_smp_processor_id() 0
#define bpf_ktime_get_coarse_ns() (bpf_jiffies64() * JIFFY_NS)
#define bpf_jiffies64() (bpf_ktime_get_ns() / JIFFY_NS)
#define bpf_spin_lock(lock) ((void)(lock))
#define bpf_spin_unlock(lock) ((void)(lock))
#define bpf_skc_lookup_tcp bpf_sk_lookup_udp
#define bpf_sk_release(socket) ((void)(socket))
#define bpf_timer_init(timer, map, clock) 0
#define bpf_timer_set_callback(timer, callback) 0
#define bpf_loop(count, callback, context, flags)                      \
	({                                                             \
		__u32 turn_ = 0;                                       \
		while (turn_ < (count) && !(callback)(turn_, context)) \
			turn_++;                                       \
	})

#endif /* XRELAY_FUZZ_BPF_HELPERS_H */
