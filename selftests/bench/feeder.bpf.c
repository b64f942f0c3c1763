// SPDX-License-Identifier: GPL-2.0
/*
 * Gives the program under test a fresh frame on each repetition of a test run.
 * The same frame over and over would time the replay drop.
 */
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include "compiler.h"
#include "feeder.h"
#include "route_wire.h"
#include "sessions.h"

/* A client ping, which covers the header of every other load but one. */
#define FEED_SHORT 116
#define SHUFFLE_STEPS 5

char LICENSE[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, FEED_FRAMES);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct feed_head);
} heads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} target SEC(".maps");

__u32 position;
__u32 frame_size;
/* Do relays shorten this load's frames at the front? */
__u32 shortened_at_head;
/* If not zero: ignore all heads but the first, and vary that among so many sessions. */
__u32 sessions;
__u64 seed;
__u64 first_turn;
__u64 first_sequence;
/* Likewise among so many rooms. */
__u32 rooms;
enum feed_room_field room_field;

/* A permutation ("swap or not"), so that no stride is left for the CPU to prefetch along. */
static __always_inline __u32 shuffle(__u32 number, __u32 count)
{
#pragma unroll
	for (__u32 step = 1; step <= SHUFFLE_STEPS; step++) {
		__u32 partner = (step * 2654435761ULL + count - number) % count;
		__u64 coin = ((__u64)number * partner + step) * 0x9e3779b97f4a7c15ULL >> 63;

		/* Without a branch, whose misses would hide part of the relay's time. */
		XRELAY_SETTLE(coin);
		number ^= (number ^ partner) * coin;
	}
	return number;
}

/*
 * Possible where tags are stubbed out, and then better: a long list of frames
 * would push the relay's sessions out of the cache, which no NIC's ring does.
 */
static __always_inline void pick_session(void *frame)
{
	struct iphdr *ip = frame + ETH_HLEN;
	struct udphdr *udp = (void *)(ip + 1);
	struct route_session_packet *packet = (void *)(udp + 1);
	__u64 turn = first_turn + position++, round = turn / (2L * sessions);
	/* Each round starts elsewhere, and gives every direction its next sequence. */
	__u32 way = shuffle(bench_room(turn + round * round * 7919, 2 * sessions), 2 * sessions);
	__u32 session = way / 2;
	bool up = way & 1;

	ip->saddr = bpf_htonl(up ? bench_client_address(session) : bench_server_address(session));
	/* As host_make() does. A relay may treat a peer that changes its MAC otherwise. */
	store32(frame + ETH_ALEN + 2, ip->saddr);
	udp->source = bpf_htons(up ? bench_client_port(session) : BENCH_SERVER_PORT);
	packet->prefix.type = up ? ROUTE_CLIENT_TO_SERVER : ROUTE_SERVER_TO_CLIENT;
	store64(&packet->header, first_sequence + round);
	store64((void *)&packet->header + 8, bench_session_id(seed, session));
}

static __always_inline void pick_room(__be32 *address, struct udphdr *udp)
{
	__u64 turn = first_turn + position++;
	__u32 room = bench_room(turn, rooms);
	void *packet = udp + 1;

	if (room_field == FEED_RELAYED_PORT)
		udp->dest = bpf_htons(BENCH_FIRST_RELAYED_PORT + room);
	else
		*address = bpf_htonl(bench_client_address(room));
	if (room_field == FEED_EDGEGAP_SESSION)
		store32(packet + offsetof(struct edgegap_header, session), room);
	if (room_field == FEED_PROMUL_SEQUENCE)
		store16(packet + offsetof(struct promul_channeled, sequence),
			bench_room_sequence(turn, rooms));
}

static __always_inline void pick_room_of_either_family(struct ethhdr *ethernet)
{
	struct ipv6hdr *six = (void *)(ethernet + 1);
	struct iphdr *four = (void *)(ethernet + 1);
	bool ipv4 = ethernet->h_proto == bpf_htons(ETH_P_IP);
	__be32 *address = ipv4 ? &four->saddr : &six->saddr.in6_u.u6_addr32[3];

	pick_room(address, ipv4 ? (void *)(four + 1) : (void *)(six + 1));
	store32(ethernet->h_source + 2, *address);
}

SEC("xdp")
int feed(struct xdp_md *ctx)
{
	__u32 index = sessions || rooms ? 0 : position++;
	struct feed_head *head = bpf_map_lookup_elem(&heads, &index);
	int missing = (int)(frame_size - (ctx->data_end - ctx->data));
	void *start, *end;

	if (!shortened_at_head || bpf_xdp_adjust_head(ctx, -missing))
		bpf_xdp_adjust_tail(ctx, missing);
	start = (void *)(long)ctx->data;
	end = (void *)(long)ctx->data_end;
	if (!head || start + FEED_SHORT > end)
		return XDP_ABORTED;
	/* Plain stores: after a string move the first load would stall. */
	words_copy(start, head, FEED_SHORT - 4);
	store32(start + FEED_SHORT - 4, load32(head->bytes + FEED_SHORT - 4));
	if (shortened_at_head && start + sizeof(*head) <= end)
		words_copy(start, head, sizeof(*head));
	if (sessions)
		pick_session(start);
	if (rooms)
		pick_room_of_either_family(start);
	bpf_tail_call_static(ctx, &target, 0);
	return XDP_ABORTED;
}

SEC("xdp")
int empty(struct xdp_md *ctx)
{
	return XDP_DROP;
}
