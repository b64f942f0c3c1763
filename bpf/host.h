/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Dedicated mode drops what is not for the relay, except what the host needs
 * to stay alive and reachable, and what allow_map names.
 */
#ifndef XRELAY_BPF_HOST_H
#define XRELAY_BPF_HOST_H

#include <linux/in.h>

#include "frame.h"
#include "housekeeping.h"
#include "turn/turn.h"

enum {
	PORT_SSH = 22,
	PORT_DNS = 53,
	PORT_DHCP_SERVER = 67,
	PORT_DHCP_CLIENT = 68,
	PORT_NTP = 123,
	PORT_DHCP6_SERVER = 547,
};

/* linux/icmp.h pulls in libc, which a BPF program does not have. */
enum {
	ICMP4_UNREACHABLE = 3,
	ICMP4_FRAGMENTATION_NEEDED = 4,
	ICMP6_TOO_BIG = 2,
	ICMP6_ROUTER_SOLICITATION = 133,
	ICMP6_NEIGHBOUR_ADVERTISEMENT = 136,
};

/* Datagrams whose first fragment has passed. Only that one has ports to judge by. */
#define FRAGMENT_SLOTS 251

DEFINE_MAP(fragment_map, ARRAY, __u32, __u64, FRAGMENT_SLOTS);

struct host_flow {
	struct bpf_sock_tuple tuple;
	struct allow_key rule;
	/* For a fragment: something that its datagram's others share, and never zero. */
	__u64 datagram;
	bool later_fragment;
	bool multicast;
	/* The first four bytes after the IP header, if this frame has them. */
	union {
		struct {
			__be16 remote_port;
			__be16 local_port;
		};
		struct {
			__u8 icmp_type;
			__u8 icmp_code;
		};
		__u32 transport;
	};
};

static __always_inline void host_parse4(struct host_flow *flow, const struct iphdr *ip,
					const void *end)
{
	const void *transport = (const void *)ip + ip->ihl * 4L;

	if (ip->frag_off & bpf_htons(IP_FRAGMENT))
		flow->datagram = (__u64)ip->saddr << 32 | ip->id << 1 | 1;
	flow->later_fragment = ip->frag_off & bpf_htons(IP_FRAGMENT_OFFSET);
	if (!flow->later_fragment && transport + sizeof(flow->transport) <= end)
		flow->transport = load32(transport);
	flow->rule.protocol = ip->protocol;
	flow->rule.remote_address[2] = bpf_htonl(0xffff);
	flow->rule.remote_address[3] = ip->saddr;
	flow->tuple.ipv4.saddr = ip->saddr;
	flow->tuple.ipv4.daddr = ip->daddr;
	store32(&flow->tuple.ipv4.sport, flow->transport);
}

static __always_inline void host_parse6(struct host_flow *flow, const struct ipv6hdr *ip,
					const void *end)
{
	const struct ipv6_fragment *fragment = (const void *)(ip + 1);
	const void *transport = fragment;

	flow->rule.protocol = ip->nexthdr;
	flow->multicast = ip->daddr.in6_u.u6_addr8[0] == 0xff;
	if (ip->nexthdr == IPPROTO_FRAGMENT && (const void *)(fragment + 1) <= end) {
		flow->datagram = (__u64)fragment->id << 32 | ip->saddr.in6_u.u6_addr32[3] | 1;
		flow->later_fragment = fragment->offset_and_flags & bpf_htons(IPV6_FRAGMENT_OFFSET);
		flow->rule.protocol = fragment->next_header;
		transport = fragment + 1;
	}
	barrier_var(transport);
	if (!flow->later_fragment && transport + sizeof(flow->transport) <= end)
		flow->transport = load32(transport);
	__builtin_memcpy(flow->rule.remote_address, &ip->saddr, sizeof(ip->saddr));
	__builtin_memcpy(flow->tuple.ipv6.saddr, &ip->saddr, sizeof(ip->saddr));
	__builtin_memcpy(flow->tuple.ipv6.daddr, &ip->daddr, sizeof(ip->daddr));
	store32(&flow->tuple.ipv6.sport, flow->transport);
}

/* Path MTU discovery, neighbour discovery, and DHCP, which may use raw sockets. */
static __always_inline bool host_keeps_link_up(const struct host_flow *flow)
{
	switch (flow->rule.protocol) {
	case IPPROTO_HOPOPTS:
		/* Multicast listener queries, without which a switch may stop neighbour discovery. */
		return flow->multicast;
	case IPPROTO_ICMP:
		return flow->icmp_type == ICMP4_UNREACHABLE &&
		       flow->icmp_code == ICMP4_FRAGMENTATION_NEEDED;
	case IPPROTO_ICMPV6:
		return flow->icmp_type == ICMP6_TOO_BIG ||
		       (flow->icmp_type >= ICMP6_ROUTER_SOLICITATION &&
			flow->icmp_type <= ICMP6_NEIGHBOUR_ADVERTISEMENT);
	case IPPROTO_UDP:
		return flow->remote_port == bpf_htons(PORT_DHCP_SERVER) &&
		       flow->local_port == bpf_htons(PORT_DHCP_CLIENT);
	}
	return false;
}

/*
 * Connections of the host's own pass. A socket that listens to everyone gets
 * only SSH, or the answers of name, time and DHCPv6 servers.
 */
static __always_inline bool host_expects(struct xdp_md *ctx, struct host_flow *flow, __u32 size)
{
	struct bpf_sock *socket;
	bool expected;

	if (flow->rule.protocol == IPPROTO_TCP) {
		socket = bpf_skc_lookup_tcp(ctx, &flow->tuple, size, BPF_F_CURRENT_NETNS, 0);
		if (!socket)
			return false;
		expected = socket->state != BPF_TCP_LISTEN ||
			   flow->local_port == bpf_htons(PORT_SSH);
	} else if (flow->rule.protocol == IPPROTO_UDP) {
		socket = bpf_sk_lookup_udp(ctx, &flow->tuple, size, BPF_F_CURRENT_NETNS, 0);
		if (!socket)
			return false;
		expected = socket->state == BPF_TCP_ESTABLISHED ||
			   flow->remote_port == bpf_htons(PORT_DNS) ||
			   flow->remote_port == bpf_htons(PORT_NTP) ||
			   flow->remote_port == bpf_htons(PORT_DHCP6_SERVER);
	} else {
		return false;
	}
	bpf_sk_release(socket);
	return expected;
}

static __always_inline bool host_allows(struct allow_key *rule, enum allow_match match, __be16 port)
{
	rule->prefix_bits = ALLOW_FIXED_BITS + 8 * sizeof(rule->remote_address);
	rule->match = match;
	rule->port = port;
	return bpf_map_lookup_elem(&allow_map, rule);
}

static __noinline bool host_wants(struct xdp_md *ctx)
{
	const struct ethhdr *ethernet = xdp_start(ctx);
	const void *network = ethernet + 1;
	const void *end = xdp_end(ctx);
	struct host_flow flow = {};
	__u32 tuple_size, slot;
	__u64 *passed;
	bool wanted;

	if (network > end)
		return true;
	if (ethernet->h_proto == bpf_htons(ETH_P_IP)) {
		if (network + sizeof(struct iphdr) > end)
			return false;
		host_parse4(&flow, network, end);
		tuple_size = sizeof(flow.tuple.ipv4);
	} else if (ethernet->h_proto == bpf_htons(ETH_P_IPV6)) {
		if (network + sizeof(struct ipv6hdr) > end)
			return false;
		host_parse6(&flow, network, end);
		tuple_size = sizeof(flow.tuple.ipv6);
	} else {
		return true;
	}

	slot = flow.datagram % FRAGMENT_SLOTS;
	passed = bpf_map_lookup_elem(&fragment_map, &slot);
	if (flow.later_fragment)
		return passed && *passed == flow.datagram;
	wanted = host_keeps_link_up(&flow) || host_allows(&flow.rule, ALLOW_ANY_PORT, 0) ||
		 host_allows(&flow.rule, ALLOW_LOCAL_PORT, flow.local_port) ||
		 host_allows(&flow.rule, ALLOW_REMOTE_PORT, flow.remote_port) ||
		 turn_host_needs(flow.rule.protocol, flow.local_port, flow.datagram) ||
		 host_expects(ctx, &flow, tuple_size);
	if (wanted && passed && flow.datagram)
		*passed = flow.datagram;
	return wanted;
}

static __always_inline struct outcome host_handle(const struct frame *frame)
{
	if (unlikely(!started))
		housekeeping();
	if (!frame->config->dedicated || host_wants(frame->ctx))
		return PASS(HOST_PASSED);
	return DROP(HOST_DROPPED);
}

#endif /* XRELAY_BPF_HOST_H */
