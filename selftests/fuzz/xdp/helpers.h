/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Between the program compiled for user space, and what plays the kernel for it. */
#ifndef XRELAY_FUZZ_XDP_HELPERS_H
#define XRELAY_FUZZ_XDP_HELPERS_H

#include "../support/fake_maps.h"

#define JIFFY_NS 4000000

/* program.c. No hash or queue holds more than @capacity. */
void program_create_maps(__u32 capacity);
int program_map(const void *definition);
/* Forgets what it keeps outside the maps. */
void program_reset(void);
void program_sweep(void);
int xrelay(struct xdp_md *ctx);

/* in_process.c */
extern bool module_is_loaded;

__u64 bpf_ktime_get_ns(void);
__u32 bpf_get_prandom_u32(void);
__s64 bpf_csum_diff(__be32 *from, __u32 from_size, __be32 *to, __u32 to_size, __wsum seed);
long bpf_timer_start(struct bpf_timer *timer, __u64 delay_ns, __u64 flags);
long bpf_ringbuf_output(void *ring, void *data, __u64 size, __u64 flags);
struct bpf_sock *bpf_sk_lookup_udp(void *ctx, struct bpf_sock_tuple *tuple, __u32 size, __u64 netns,
				   __u64 flags);
__u64 bpf_xdp_get_buff_len(struct xdp_md *ctx);
long bpf_xdp_adjust_head(struct xdp_md *ctx, int change);
long bpf_xdp_adjust_tail(struct xdp_md *ctx, int change);
long bpf_xdp_load_bytes(struct xdp_md *ctx, __u32 offset, void *to, __u32 size);
long bpf_xdp_store_bytes(struct xdp_md *ctx, __u32 offset, void *from, __u32 size);

#endif /* XRELAY_FUZZ_XDP_HELPERS_H */
