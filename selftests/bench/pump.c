// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 *   pump DEVICE raw|socket|RATE MILLISECONDS LEAST <LOAD
 *
 * Sends a load's datagrams in turn, and prints as JSON how many of at least LEAST bytes came
 * back, and how late. A socket sends RATE a second, or as many as it can; with "raw" it only
 * starts a loop that pump.bpf.c keeps going. rig.py writes the load.
 */
#include <err.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "clock.h"
#include "frame.h"
#include "pump.h"
#include "pump.skel.h"

/* Frames under way. They fit veth's ring, so a slow relay loses none. */
#define WINDOW 192
#define REST_US 100
#define DRAIN_US 50000

/* Then come @count times a struct load_ends and @size bytes. */
struct load_head {
	__u8 relay_mac[ETH_ALEN];
	__u8 own_mac[ETH_ALEN];
	__u32 count;
	__u32 size;
	__u32 once; /* stop after the last, and do not start again */
};

struct load_ends {
	__be32 from;
	__be32 to;
	__be16 from_port;
	__be16 to_port;
};

static void read_load(void *to, size_t size)
{
	if (fread(to, size, 1, stdin) != 1)
		errx(1, "the load ends early");
}

static void read_frame(const struct load_head *head, struct frame *frame)
{
	__u8 payload[PUMP_MAX_FRAME];
	struct load_ends ends;
	struct host from, to;

	read_load(&ends, sizeof(ends));
	read_load(payload, head->size);
	memset(payload + head->size - sizeof(struct pump_stamp), 0, sizeof(struct pump_stamp));
	from.endpoint = (struct endpoint){ ends.from, ends.from_port };
	to.endpoint = (struct endpoint){ ends.to, ends.to_port };
	memcpy(from.mac, head->own_mac, ETH_ALEN);
	memcpy(to.mac, head->relay_mac, ETH_ALEN);
	frame_build(frame, &from, &to, payload, head->size);
}

static struct pump_bpf *open_pump(__u32 least)
{
	struct pump_bpf *bpf = pump_bpf__open();
	struct load_head head;
	struct frame frame;

	if (!bpf)
		err(1, "cannot open the pump");
	read_load(&head, sizeof(head));
	if (head.size < sizeof(struct pump_stamp) || head.size > PUMP_MAX_FRAME - FRAME_HEADERS ||
	    head.size % 2)
		errx(1, "a datagram must be of even size, hold a stamp and fit a frame");
	bpf->rodata->frame_size = FRAME_HEADERS + head.size;
	bpf->rodata->frame_count = head.count;
	bpf->rodata->least_size = FRAME_HEADERS + least;
	bpf_map__set_value_size(bpf->maps.frames, bpf->rodata->frame_size);
	bpf_map__set_max_entries(bpf->maps.frames, head.count);
	if (pump_bpf__load(bpf))
		err(1, "cannot load the pump");
	bpf->bss->most_turns = head.once ? head.count : UINT64_MAX;
	for (__u32 i = 0; i < head.count; i++) {
		read_frame(&head, &frame);
		if (bpf_map_update_elem(bpf_map__fd(bpf->maps.frames), &i, frame.bytes, BPF_ANY))
			err(1, "cannot store a frame");
	}
	return bpf;
}

static __u64 count_sent(const struct pump_bpf *bpf)
{
	return bpf->bss->sent_by_socket + bpf->bss->sent_raw;
}

static void send_frame(struct pump_bpf *bpf, int sock)
{
	__u64 turn = __sync_fetch_and_add(&bpf->bss->turns, 1);
	__u32 index = turn % bpf->rodata->frame_count;
	size_t size = bpf->rodata->frame_size;
	__u8 frame[PUMP_MAX_FRAME];
	struct pump_stamp stamp;

	if (turn >= bpf->bss->most_turns)
		return;
	bpf_map_lookup_elem(bpf_map__fd(bpf->maps.frames), &index, frame);
	stamp = pump_stamp(monotonic_ns());
	memcpy(frame + size - sizeof(stamp), &stamp, sizeof(stamp));
	if (send(sock, frame, size, 0) > 0)
		bpf->bss->sent_by_socket++;
}

/* Keeps the window full, with at least @gap_ns between two frames. */
static void send_frames(struct pump_bpf *bpf, int device, __u64 gap_ns, __u64 end_ns)
{
	struct sockaddr_ll link = { .sll_family = AF_PACKET, .sll_ifindex = device };
	int sock = socket(AF_PACKET, SOCK_RAW, 0);
	__u64 due_ns = 0;

	if (sock < 0 || bind(sock, (struct sockaddr *)&link, sizeof(link)))
		err(1, "cannot make a packet socket");
	for (__u64 now = monotonic_ns(); now < end_ns && bpf->bss->turns < bpf->bss->most_turns;
	     now = monotonic_ns()) {
		if ((__s64)(count_sent(bpf) - bpf->bss->received) >= WINDOW) {
			usleep(REST_US);
		} else if (now >= due_ns) {
			/* A sender that was held up does not catch up in a burst. */
			due_ns = (now - due_ns < gap_ns ? due_ns : now) + gap_ns;
			send_frame(bpf, sock);
		}
	}
	close(sock);
}

static int by_delay(const void *a, const void *b)
{
	return (*(__u32 *)a > *(__u32 *)b) - (*(__u32 *)a < *(__u32 *)b);
}

static void report(const struct pump_bpf *bpf, __u64 start_ns)
{
	size_t count = bpf->bss->timed < PUMP_DELAYS ? bpf->bss->timed : PUMP_DELAYS;
	__u32 *delays = bpf->bss->delays_ns;

	qsort(delays, count, sizeof(*delays), by_delay);
	printf("{\"sent\": %llu, \"raw\": %llu, \"received\": %llu, ", count_sent(bpf),
	       bpf->bss->sent_raw, bpf->bss->received);
	printf("\"ns\": %llu, ", bpf->bss->received ? bpf->bss->last_received_ns - start_ns : 0);
	printf("\"delays_ns\": [%u, %u, %u]}\n", delays[count / 2], delays[count * 99 / 100],
	       delays[count * 999 / 1000]);
}

int main(int argc, char **argv)
{
	struct pump_bpf *bpf;
	__u64 rate, start_ns, end_ns;
	int device;

	if (argc != 5)
		errx(2, "usage: pump DEVICE raw|socket|RATE MILLISECONDS LEAST <LOAD");
	device = if_nametoindex(argv[1]);
	rate = strtoul(argv[2], NULL, 10);
	bpf = open_pump(strtoul(argv[4], NULL, 10));
	bpf->links.take_frame = bpf_program__attach_xdp(bpf->progs.take_frame, device);
	if (!bpf->links.take_frame)
		err(1, "cannot attach to %s", argv[1]);

	start_ns = monotonic_ns();
	end_ns = start_ns + strtoul(argv[3], NULL, 10) * NSEC_PER_MSEC;
	if (!strcmp(argv[2], "raw"))
		bpf->bss->reuse_until_ns = end_ns;
	send_frames(bpf, device, rate ? XRELAY_NSEC_PER_SEC / rate : 0, end_ns);
	usleep(DRAIN_US);
	report(bpf, start_ns);
	pump_bpf__destroy(bpf);
	return 0;
}
