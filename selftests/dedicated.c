// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What a dedicated relay lets through to its host. */
#include <netinet/ip6.h>

#include "harness.h"

RELAY_FIXTURE(dedicated, 16, false)

static int send_to_host(struct relay *r, __u8 protocol, __u16 from_port, __u16 to_port)
{
	static const __u8 zeros[32];
	struct host from = host_make(0xc6336407, from_port), to = host_make(0xc0000201, to_port);

	r->config.dedicated = true;
	relay_apply(r);
	frame_build(&r->in, &from, &to, zeros, sizeof(zeros));
	r->in.ip.protocol = protocol;
	return relay_run(r);
}

static int send_ipv6(struct relay *r, __u8 protocol, __u16 first_word, __u16 second_word)
{
	struct ip6_hdr ip = { .ip6_flow = htonl(6 << 28),
			      .ip6_nxt = protocol,
			      .ip6_plen = htons(20) };

	r->config.dedicated = true;
	relay_apply(r);
	inet_pton(AF_INET6, "2001:db8::7", &ip.ip6_src);
	inet_pton(AF_INET6, "2001:db8::1", &ip.ip6_dst);
	r->in.ethernet.ether_type = htons(ETHERTYPE_IPV6);
	memcpy(r->in.bytes + ETH_HLEN, &ip, sizeof(ip));
	store16(r->in.bytes + ETH_HLEN + sizeof(ip), htons(first_word));
	store16(r->in.bytes + ETH_HLEN + sizeof(ip) + 2, htons(second_word));
	r->in.size = ETH_HLEN + sizeof(ip) + 20;
	return relay_run(r);
}

/* On every address, of both families. */
static int open_port(int type, __u16 port)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	int fd = socket(AF_INET6, type, 0);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return -1;
	return type == SOCK_STREAM ? listen(fd, 1) : 0;
}

static int allow(__u8 protocol, enum allow_match match, __u16 port, const char *remote, int bits)
{
	struct allow_key key = { ALLOW_FIXED_BITS + bits, protocol, match, htons(port), {} };

	inet_pton(AF_INET6, remote, key.remote_address);
	return bpf_map_update_elem(relay_pin_open(TEST_PINS, "allow_map"), &key, &(__u32){ 1 },
				   BPF_ANY);
}

RELAY_TEST(dedicated, drops_what_nobody_asked_for)
{
	struct relay *r = &self->relay;

	send_to_host(r, IPPROTO_TCP, 5000, 80);
	EXPECT_TRUE(DROPPED(r, COUNTER_HOST_DROPPED));
	send_to_host(r, IPPROTO_UDP, 53, 5000);
	EXPECT_TRUE(DROPPED(r, COUNTER_HOST_DROPPED));
	send_to_host(r, IPPROTO_ICMP, 8 << 8, 0);
	EXPECT_TRUE(DROPPED(r, COUNTER_HOST_DROPPED));
	send_ipv6(r, IPPROTO_UDP, 53, 5000);
	EXPECT_TRUE(DROPPED(r, COUNTER_HOST_DROPPED));
	send_to_host(r, IPPROTO_UDP, 67, 68);
	r->in.ip.frag_off = htons(100);
	relay_run(r);
	EXPECT_TRUE(DROPPED(r, COUNTER_DROP_FRAGMENT, COUNTER_HOST_DROPPED));
	EXPECT_EQ(XDP_TX, relay_ping(r, ROUTE_CLIENT_PING, &r->client));
}

RELAY_TEST(dedicated, keeps_the_link_up)
{
	struct relay *r = &self->relay;

	EXPECT_EQ(XDP_PASS, send_to_host(r, IPPROTO_UDP, 67, 68));
	EXPECT_EQ(XDP_PASS, send_to_host(r, IPPROTO_ICMP, 3 << 8 | 4, 0));
	for (int type = 0; type < 256; type++)
		EXPECT_EQ(type == 2 || (type >= 133 && type <= 136) ? XDP_PASS : XDP_DROP,
			  send_ipv6(r, IPPROTO_ICMPV6, type << 8, 0));
	r->in.ethernet.ether_type = htons(ETHERTYPE_ARP);
	relay_run(r);
	EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
}

RELAY_TEST(dedicated, passes_ssh_and_answers_to_open_sockets)
{
	struct relay *r = &self->relay;

	EXPECT_EQ(XDP_DROP, send_to_host(r, IPPROTO_TCP, 5000, 22));
	ASSERT_EQ(0, open_port(SOCK_STREAM, 22));
	ASSERT_EQ(0, open_port(SOCK_STREAM, 80));
	ASSERT_EQ(0, open_port(SOCK_DGRAM, 5000));
	EXPECT_EQ(XDP_PASS, send_to_host(r, IPPROTO_TCP, 5000, 22));
	EXPECT_EQ(XDP_PASS, send_ipv6(r, IPPROTO_TCP, 5000, 22));
	EXPECT_EQ(XDP_DROP, send_to_host(r, IPPROTO_TCP, 5000, 80));
	EXPECT_EQ(XDP_PASS, send_to_host(r, IPPROTO_UDP, 53, 5000));
	EXPECT_EQ(XDP_PASS, send_ipv6(r, IPPROTO_UDP, 123, 5000));
	EXPECT_EQ(XDP_DROP, send_to_host(r, IPPROTO_UDP, 54, 5000));
}

RELAY_TEST(dedicated, passes_what_the_allow_list_names)
{
	struct relay *r = &self->relay;

	ASSERT_EQ(0, allow(IPPROTO_TCP, ALLOW_LOCAL_PORT, 9100, "::ffff:198.51.100.0", 96 + 24));
	ASSERT_EQ(0, allow(IPPROTO_TCP, ALLOW_LOCAL_PORT, 9200, "::ffff:198.51.101.0", 96 + 24));
	ASSERT_EQ(0, allow(IPPROTO_UDP, ALLOW_REMOTE_PORT, 514, "::", 0));
	ASSERT_EQ(0, allow(IPPROTO_GRE, ALLOW_ANY_PORT, 0, "2001:db8::", 32));
	EXPECT_EQ(XDP_PASS, send_to_host(r, IPPROTO_TCP, 5000, 9100));
	EXPECT_EQ(XDP_DROP, send_to_host(r, IPPROTO_TCP, 9100, 5000));
	EXPECT_EQ(XDP_DROP, send_to_host(r, IPPROTO_UDP, 5000, 9100));
	EXPECT_EQ(XDP_DROP, send_to_host(r, IPPROTO_TCP, 5000, 9200));
	EXPECT_EQ(XDP_PASS, send_to_host(r, IPPROTO_UDP, 514, 5000));
	EXPECT_EQ(XDP_PASS, send_ipv6(r, IPPROTO_UDP, 514, 5000));
	EXPECT_EQ(XDP_PASS, send_ipv6(r, IPPROTO_GRE, 1, 2));
	EXPECT_EQ(XDP_DROP, send_to_host(r, IPPROTO_GRE, 1, 2));
}

TEST_HARNESS_MAIN
