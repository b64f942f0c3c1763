// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Plays the kernel for the program: its helpers, and BPF_PROG_TEST_RUN. */
#include <errno.h>
#include <sanitizer/asan_interface.h>
#include <sys/param.h>

#include "helpers.h"
#include "xdp.h"

/* The world's grants just fit, and one input can fill any table. */
#define CAPACITY 26
#define HEADROOM 216
#define FIRST_BUFFER 3520
#define SMALL_FIRST_BUFFER 128

/* Its address fits the context's 32 bits. All but the frame's first buffer is poisoned. */
static __u8 memory[HEADROOM + FRAME_MAX] __attribute__((aligned(8)));
/* Offsets into it. Further buffers lie between the last two. */
static long lowest, start, first_end, end;
static __u8 machine;
static __u64 sweep_due_ns;

bool module_is_loaded;

void target_start(struct rig *rig)
{
	program_create_maps(CAPACITY);
	fake_map_create("prog", BPF_MAP_TYPE_UNSPEC, 0, 0, 0);
	relay_open(&rig->relay);
	rig_open(rig);
}

void target_empty(void)
{
	fake_maps_empty();
	program_reset();
	sweep_due_ns = UINT64_MAX;
	target_prepare(0);
}

void target_prepare(__u8 wanted)
{
	machine = wanted;
	module_is_loaded = !(wanted & NO_MODULE);
	if (monotonic_ns() >= sweep_due_ns)
		program_sweep();
}

static void open_memory(void)
{
	ASAN_UNPOISON_MEMORY_REGION(memory, sizeof(memory));
}

static long show_frame(struct xdp_md *ctx)
{
	ASAN_POISON_MEMORY_REGION(memory, sizeof(memory));
	ASAN_UNPOISON_MEMORY_REGION(memory + start, first_end - start);
	ctx->data = (uintptr_t)(memory + start);
	ctx->data_end = (uintptr_t)(memory + first_end);
	return 0;
}

int bpf_prog_test_run_opts(int program, struct bpf_test_run_opts *run)
{
	struct xdp_md ctx = {};

	start = HEADROOM;
	lowest = machine & NO_HEADROOM ? start : 0;
	end = start + run->data_size_in;
	first_end = MIN(end, start + (machine & SMALL_BUFFERS ? SMALL_FIRST_BUFFER : FIRST_BUFFER));
	memset(memory, 0xa5, HEADROOM);
	memcpy(memory + start, run->data_in, run->data_size_in);
	show_frame(&ctx);
	run->retval = xrelay(&ctx);
	open_memory();
	run->data_size_out = end - start;
	memcpy(run->data_out, memory + start, end - start);
	return 0;
}

__u64 bpf_xdp_get_buff_len(struct xdp_md *ctx)
{
	return end - start;
}

long bpf_xdp_adjust_head(struct xdp_md *ctx, int change)
{
	if (start + change < lowest || start + change > first_end - ETH_HLEN)
		return -EINVAL;
	start += change;
	return show_frame(ctx);
}

long bpf_xdp_adjust_tail(struct xdp_md *ctx, int change)
{
	bool one_buffer = first_end == end;

	if (end + change < start + ETH_HLEN ||
	    end + change > (one_buffer ? HEADROOM + FIRST_BUFFER : (long)sizeof(memory)))
		return -EINVAL;
	open_memory();
	memset(memory + end, 0, MAX(change, 0));
	end += change;
	first_end = one_buffer ? end : MIN(first_end, end);
	return show_frame(ctx);
}

static long copy(struct xdp_md *ctx, __u32 offset, void *outside, __u32 size, bool store)
{
	__u8 *inside = memory + start + offset;

	assert(size);
	if ((long)offset + size > end - start)
		return -EINVAL;
	open_memory();
	memcpy(store ? inside : outside, store ? outside : inside, size);
	return show_frame(ctx);
}

long bpf_xdp_load_bytes(struct xdp_md *ctx, __u32 offset, void *to, __u32 size)
{
	return copy(ctx, offset, to, size, false);
}

long bpf_xdp_store_bytes(struct xdp_md *ctx, __u32 offset, void *from, __u32 size)
{
	return copy(ctx, offset, from, size, true);
}

__s64 bpf_csum_diff(__be32 *from, __u32 from_size, __be32 *to, __u32 to_size, __wsum seed)
{
	assert(!from_size && to_size % 4 == 0 && to_size <= 512);
	return ones_sum((seed & 0xffff) + (seed >> 16), to, to_size);
}

__u64 bpf_ktime_get_ns(void)
{
	return monotonic_ns();
}

__u32 bpf_get_prandom_u32(void)
{
	return random_next(&fuzz_chance);
}

long bpf_timer_start(struct bpf_timer *timer, __u64 delay_ns, __u64 flags)
{
	sweep_due_ns = monotonic_ns() + delay_ns;
	return 0;
}

long bpf_ringbuf_output(void *ring, void *data, __u64 size, __u64 flags)
{
	assert(!__asan_region_is_poisoned(data, size));
	return size % 8 ? 0 : -EAGAIN;
}

/* The source port says whether there is a socket, and in what state. */
struct bpf_sock *bpf_sk_lookup_udp(void *ctx, struct bpf_sock_tuple *tuple, __u32 size, __u64 netns,
				   __u64 flags)
{
	static struct bpf_sock socket;
	__u16 port = ntohs(size == sizeof(tuple->ipv4) ? tuple->ipv4.sport : tuple->ipv6.sport);

	socket.state = port % 2 ? BPF_TCP_LISTEN : BPF_TCP_ESTABLISHED;
	return port % 16 == 15 ? NULL : &socket;
}
