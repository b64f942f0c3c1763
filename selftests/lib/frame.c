// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <string.h>

#include <bpf/bpf.h>

#include "frame.h"

struct host host_make(__u32 address, __u16 port)
{
	return (struct host){ { htonl(address), htons(port) },
			      { 2, 0, address >> 24, address >> 16, address >> 8, address } };
}

__u16 ones_sum(__u32 sum, const void *data, size_t size)
{
	const __u8 *bytes = data;

	for (size_t i = 0; i + 1 < size; i += 2)
		sum += load16(bytes + i);
	if (size % 2)
		sum += bytes[size - 1];
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return sum;
}

__u16 frame_pseudo_sum(const struct frame *frame)
{
	return ones_sum(frame->udp.len + htons(IPPROTO_UDP),
			frame->bytes + ETH_HLEN + offsetof(struct iphdr, saddr), 8);
}

void frame_checksum(struct frame *frame)
{
	const __u8 *ip = frame->bytes + ETH_HLEN;
	__u16 sum;

	frame->ip.check = 0;
	frame->ip.check = ~ones_sum(0, ip, sizeof(frame->ip));
	frame->udp.check = 0;
	sum = ~ones_sum(frame_pseudo_sum(frame), ip + sizeof(frame->ip), ntohs(frame->udp.len));
	frame->udp.check = sum ?: 0xffff;
}

void frame_build(struct frame *frame, const struct host *from, const struct host *to,
		 const void *payload, size_t length)
{
	frame->size = FRAME_HEADERS + length;
	memcpy(frame->ethernet.ether_dhost, to->mac, ETH_ALEN);
	memcpy(frame->ethernet.ether_shost, from->mac, ETH_ALEN);
	frame->ethernet.ether_type = htons(ETHERTYPE_IP);
	frame->ip = (struct iphdr){
		.version = IPVERSION,
		.ihl = sizeof(frame->ip) / 4,
		.tos = IPTOS_DSCP_EF,
		.tot_len = htons(frame->size - ETH_HLEN),
		.id = htons(0x1234),
		.frag_off = htons(IP_DF),
		.ttl = IPDEFTTL,
		.protocol = IPPROTO_UDP,
		.saddr = from->endpoint.address,
		.daddr = to->endpoint.address,
	};
	frame->udp.source = from->endpoint.port;
	frame->udp.dest = to->endpoint.port;
	frame->udp.len = htons(sizeof(frame->udp) + length);
	memcpy(frame->bytes + FRAME_HEADERS, payload, length);
	frame_checksum(frame);
}

int frame_run(int program, const struct frame *in, struct frame *out, __u32 *duration)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = in->bytes, .data_size_in = in->size,
		    .data_out = out ? out->bytes : NULL, .data_size_out = out ? FRAME_MAX : 0);
	int err = bpf_prog_test_run_opts(program, &run);

	if (out)
		out->size = run.data_size_out;
	if (duration)
		*duration = run.duration;
	return err ?: (int)run.retval;
}
