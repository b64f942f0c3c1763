/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Whole Ethernet frames, built the slow and obvious way, and run through a program. */
#ifndef XRELAY_TEST_FRAME_H
#define XRELAY_TEST_FRAME_H

#include <arpa/inet.h>
#include <netinet/ether.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include "route_packet.h"

#define FRAME_MAX 9216
#define FRAME_HEADERS 42

struct host {
	struct endpoint endpoint;
	__u8 mac[ETH_ALEN];
};

struct frame {
	size_t size;
	__u16 alignment;
	union {
		__u8 bytes[FRAME_MAX];
		struct {
			struct ether_header ethernet;
			struct iphdr ip;
			struct udphdr udp;
			__u8 payload[FRAME_MAX - FRAME_HEADERS];
		} __packed;
	} __packed;
};

/* @address and @port in host order. The MAC is made from the address. */
struct host host_make(__u32 address, __u16 port);
void frame_build(struct frame *frame, const struct host *from, const struct host *to,
		 const void *payload, size_t length);
__u16 ones_sum(__u32 sum, const void *data, size_t size);
/* Recompute both checksums from the headers as they are. */
void frame_checksum(struct frame *frame);
__u16 frame_pseudo_sum(const struct frame *frame);
/* Returns the verdict or a negative errno. @out and @duration may be NULL. */
int frame_run(int program, const struct frame *in, struct frame *out, __u32 *duration);

#endif /* XRELAY_TEST_FRAME_H */
