// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What happens to a frame before its type matters, and to its headers after. */
#include "harness.h"
#include "xrelay_capture.h"

#define DATA ROUTE_CLIENT_TO_SERVER
#define FORWARDED                                 \
	COUNTER_CLIENT_TO_SERVER_PACKET_RECEIVED, \
		COUNTER_CLIENT_TO_SERVER_PACKET_FORWARD_TO_NEXT_HOP

RELAY_FIXTURE(frames, 16, true)

/* Leaves a good packet in the relay's input, for the test to spoil. */
static struct route_packet prepare(struct relay *relay, size_t body)
{
	static __u64 sequence;
	struct route_packet packet = make_session_packet(relay, DATA, ++sequence, body);

	relay_prepare(relay, &relay->client, &packet);
	return packet;
}

#define SPOIL(relay, change) (prepare(relay, 20), (change), relay_run(relay))

static void add_ip_options(struct frame *frame)
{
	__u8 *udp = frame->bytes + ETH_HLEN + sizeof(frame->ip);

	memmove(udp + 4, udp, frame->size - ETH_HLEN - sizeof(frame->ip));
	memset(udp, IPOPT_NOP, 4);
	frame->ip.ihl++;
	frame->ip.tot_len = htons(ntohs(frame->ip.tot_len) + 4);
	frame->size += 4;
}

RELAY_TEST(frames, foreign_traffic_passes_untouched)
{
	struct relay *r = &self->relay;

	SPOIL(r, r->in.ethernet.ether_type = htons(ETHERTYPE_ARP));
	EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
	SPOIL(r, r->in.ethernet.ether_type = htons(ETHERTYPE_IPV6));
	EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
	SPOIL(r, r->in.ip.protocol = IPPROTO_TCP);
	EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
	SPOIL(r, r->in.udp.dest ^= 1);
	EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
	SPOIL(r, r->in.ip.daddr ^= 1);
	EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
	/* The internal address is unset, which is not the address 0.0.0.0. */
	SPOIL(r, r->in.ip.daddr = 0);
	EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
}

RELAY_TEST(frames, the_protocol_is_off_without_a_port)
{
	struct relay *r = &self->relay;

	r->config.port = 0;
	relay_apply(r);
	SPOIL(r, r->in.udp.dest = 0);
	EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
}

RELAY_TEST(frames, fragments_and_options_are_never_relayed)
{
	struct relay *r = &self->relay;

	SPOIL(r, r->in.ip.frag_off = htons(IP_MF));
	EXPECT_TRUE(DROPPED(r, COUNTER_DROP_FRAGMENT));
	SPOIL(r, (r->in.ip.frag_off = htons(IP_MF), r->in.udp.dest ^= 1));
	EXPECT_TRUE(PASSED(r, COUNTER_DROP_FRAGMENT, COUNTER_HOST_PASSED));
	/* A later fragment has no ports, whatever its first bytes look like. */
	SPOIL(r, r->in.ip.frag_off = htons(100));
	EXPECT_TRUE(PASSED(r, COUNTER_DROP_FRAGMENT, COUNTER_HOST_PASSED));
	SPOIL(r, add_ip_options(&r->in));
	EXPECT_TRUE(DROPPED(r, COUNTER_DROP_LARGE_IP_HEADER));
	SPOIL(r, (r->in.udp.dest ^= 1, add_ip_options(&r->in)));
	EXPECT_TRUE(PASSED(r, COUNTER_DROP_LARGE_IP_HEADER, COUNTER_HOST_PASSED));
}

RELAY_TEST(frames, lengths_must_agree)
{
	struct relay *r = &self->relay;

	for (size_t size = ETH_HLEN; size < FRAME_HEADERS + 43 + 20; size++) {
		SPOIL(r, r->in.size = size);
		ASSERT_TRUE(DROPPED(r, size < FRAME_HEADERS ? COUNTER_TRUNCATED_HEADER :
							      COUNTER_BAD_LENGTH));
	}
	SPOIL(r, r->in.ip.version = 5);
	EXPECT_TRUE(DROPPED(r, COUNTER_BAD_LENGTH));
	SPOIL(r, r->in.udp.len = htons(ntohs(r->in.udp.len) - 1));
	EXPECT_TRUE(DROPPED(r, COUNTER_BAD_LENGTH));
	SPOIL(r, (r->in.udp.len = htons(7), r->in.ip.tot_len = htons(27)));
	EXPECT_TRUE(DROPPED(r, COUNTER_BAD_LENGTH));
}

RELAY_TEST(frames, trailing_bytes_are_cut_off)
{
	struct relay *r = &self->relay;
	const size_t extras[] = { 1, 4, 1000, 8000 };

	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		struct route_packet packet = prepare(r, 3);

		memset(r->in.bytes + r->in.size, 0xee, extras[i]);
		r->in.size += extras[i];
		relay_run(r);
		EXPECT_TRUE(SENT(r, FORWARDED));
		EXPECT_TRUE(relay_sent(r, &r->server, packet, true));
	}
}

RELAY_TEST(frames, sizes_outside_the_protocol)
{
	static const __u8 zeros[8000];
	const size_t sizes[] = { 0, 17, 18, 1400, 1401, sizeof(zeros) };
	struct relay *r = &self->relay;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		int reason = COUNTER_BASIC_PACKET_FILTER_DROPPED_PACKET;

		if (sizes[i] < 18)
			reason = COUNTER_PACKET_TOO_SMALL;
		if (sizes[i] > 1400)
			reason = COUNTER_PACKET_TOO_LARGE;
		frame_build(&r->in, &r->client, &r->self, zeros, sizes[i]);
		relay_run(r);
		/* The last one does not fit a page, and so comes in two buffers. */
		EXPECT_TRUE(DROPPED(r, sizes[i] == sizeof(zeros) ? COUNTER_MULTI_BUFFER : reason));
	}
}

RELAY_TEST(frames, the_sdk_pittle_is_a_setting)
{
	struct relay *r = &self->relay;

	/* With an even first byte, adding 1 to the second is ORing it. */
	SPOIL(r, (r->in.payload[1] = 0x11, r->in.payload[2] = (0x11 ^ 142) + 1));
	EXPECT_TRUE(DROPPED(r, COUNTER_BASIC_PACKET_FILTER_DROPPED_PACKET));
	r->config.accept_sdk_pittle = true;
	relay_apply(r);
	relay_run(r);
	EXPECT_TRUE(SENT(r, FORWARDED));
}

RELAY_TEST(frames, the_advanced_filter_knows_three_magics_and_two_addresses)
{
	struct relay *r = &self->relay;
	const __be32 addresses[] = { r->self.endpoint.address, htonl(0xc0000202),
				     htonl(0xc0000203) };

	r->config.flags = XRELAY_ADVANCED_FILTER;
	r->config.internal_address = addresses[1];
	for (int i = 0; i < 4 * 3; i++) {
		struct route_packet packet = prepare(r, i);
		int magic = i / 3, address = i % 3;

		/* A change to any magic counts from the next packet. */
		r->state.magics[magic % MAGIC_COUNT][0]++;
		r->clock_runs = true;
		relay_apply(r);
		route_packet_stamp(&packet,
				   magic < MAGIC_COUNT ? r->state.magics[magic] :
							 (const __u8 *)"unknown",
				   r->client.endpoint.address, addresses[address]);
		frame_build(&r->in, &r->client, &r->self, packet.bytes, packet.length);
		relay_run(r);
		if (magic < MAGIC_COUNT && address < 2) {
			EXPECT_TRUE(SENT(r, FORWARDED));
		} else {
			EXPECT_TRUE(DROPPED(r, COUNTER_ADVANCED_PACKET_FILTER_DROPPED_PACKET));
		}
	}
	for (int byte = 1; byte < 18; byte++) {
		SPOIL(r, r->in.payload[byte] ^= 1);
		EXPECT_EQ(XDP_DROP, r->verdict);
	}
}

RELAY_TEST(frames, checksums_match_a_full_computation)
{
	struct relay *r = &self->relay;

	for (int i = 0; i < 3000; i++) {
		struct route_packet packet = prepare(r, i < 1201 ? i : i % 8);
		struct frame expected;

		r->in.ip.id = random_next(&r->random);
		r->in.ip.tos = random_next(&r->random);
		r->in.ip.ttl = 1 + i % 255;
		frame_checksum(&r->in);
		ASSERT_EQ(XDP_TX, frame_run(r->program, &r->in, &r->out, NULL));

		route_packet_stamp(&packet, r->state.magics[MAGIC_CURRENT],
				   r->self.endpoint.address, r->server.endpoint.address);
		frame_build(&expected, &r->self, &r->server, packet.bytes, packet.length);
		expected.ip.id = r->in.ip.id;
		expected.ip.tos = r->in.ip.tos;
		frame_checksum(&expected);
		ASSERT_EQ(expected.size, r->out.size);
		ASSERT_EQ(0, memcmp(expected.bytes, r->out.bytes, expected.size));
		relay_apply(r);
	}
}

RELAY_TEST(frames, a_computed_checksum_of_zero_leaves_as_ones)
{
	struct relay *r = &self->relay;
	struct route_packet packet = make_session_packet(r, DATA, 1000, 3);
	struct frame expected;

	/* The last word of the payload takes up whatever the checksum would be. */
	store16(packet.bytes + 44, 0);
	route_packet_stamp(&packet, r->state.magics[MAGIC_CURRENT], r->self.endpoint.address,
			   r->server.endpoint.address);
	frame_build(&expected, &r->self, &r->server, packet.bytes, packet.length);
	store16(packet.bytes + 44, expected.udp.check);
	relay_send(r, &r->client, &packet);
	EXPECT_EQ(0xffff, r->out.udp.check);
	EXPECT_TRUE(relay_sent(r, &r->server, packet, true));
}

RELAY_TEST(frames, damage_stays_visible_to_the_receiver)
{
	struct relay *r = &self->relay;
	struct route_packet packet = prepare(r, 50);

	r->in.payload[60] ^= 0x10;
	relay_run(r);
	/* Undo it, and the frame that left is right, checksum and all. */
	r->out.payload[60] ^= 0x10;
	EXPECT_TRUE(relay_sent(r, &r->server, packet, true));
}

RELAY_TEST(frames, absent_and_partial_checksums_leave_as_zero)
{
	struct relay *r = &self->relay;

	for (int partial = 0; partial < 2; partial++) {
		struct route_packet packet = prepare(r, 51);

		r->in.udp.check = partial ? frame_pseudo_sum(&r->in) : 0;
		relay_run(r);
		EXPECT_TRUE(relay_sent(r, &r->server, packet, false));
	}
}

RELAY_TEST(frames, a_gateway_takes_every_frame_from_the_next_on)
{
	struct relay *r = &self->relay;
	struct host through_gateway = r->server;
	struct route_packet packet;

	prepare(r, 9);
	ASSERT_EQ(XDP_TX, relay_run(r));
	memcpy(through_gateway.mac, "\x02gatew", ETH_ALEN);
	memcpy(r->config.gateway_mac, through_gateway.mac, ETH_ALEN);
	r->config.use_gateway = true;
	relay_apply(r);
	packet = prepare(r, 9);
	relay_run(r);
	EXPECT_TRUE(relay_sent(r, &through_gateway, packet, true));
	relay_ping(r, ROUTE_CLIENT_PING, &r->client);
	EXPECT_EQ(0, memcmp(r->out.ethernet.ether_dhost, through_gateway.mac, ETH_ALEN));
}

RELAY_TEST(frames, a_capture_that_nobody_reads_costs_no_packet)
{
	struct relay *r = &self->relay;
	const struct capture_request request = { .until_ns = ~0ULL };

	ASSERT_EQ(0, bpf_map_update_elem(relay_pin_open(TEST_PINS, "capture_map"), &(__u32){ 0 },
					 &request, BPF_ANY));
	relay_advance(r, 1);
	for (int i = 0; i < 1000; i++) {
		prepare(r, 1200);
		ASSERT_EQ(XDP_TX, relay_run(r));
	}
	EXPECT_LT(0, relay_counter(r, COUNTER_CAPTURE_LOST));
}

/* Whatever arrives is counted once, and only what is authentic is sent on. */
RELAY_TEST(frames, random_damage_is_accounted_for)
{
	struct relay *r = &self->relay;

	for (int i = 0; i < 3000; i++) {
		struct route_packet packet = prepare(r, random_below(&r->random, 30));
		__u32 position = random_below(&r->random, r->in.size);

		r->in.bytes[position] ^= 1 + random_below(&r->random, 255);
		relay_run(r);
		ASSERT_EQ(1, r->changes[COUNTER_PACKETS_SENT] +
				     r->changes[COUNTER_DROPPED_PACKETS] +
				     r->changes[COUNTER_HOST_PASSED]);
		if (r->verdict != XDP_TX)
			continue;
		ASSERT_EQ(r->server.endpoint.address, r->out.ip.daddr);
		ASSERT_EQ(packet.bytes[0], r->out.payload[0]);
		ASSERT_EQ(0, memcmp(packet.bytes + 18, r->out.payload + 18, 25));
	}
}

TEST_HARNESS_MAIN
