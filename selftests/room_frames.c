// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What both room protocols share: parsing and transmitting, over IPv4 and IPv6. */
#include <netinet/ip6.h>

#include "harness.h"
#include "room_trial.h"

#define TEXT PACKET('x', 'y', 'z')

ROOM_FIXTURE(frames)

RELAY_TEST(frames, every_byte_is_right_on_every_kind_of_link)
{
	struct rig *t = &self->rig;
	__u64 *random = &t->relay.random;

	for (unsigned int i = 0; i < 2 * 2 * 2 * 2 * 2 * 2 * TRAFFICS * 3 * 3 * CHECKSUMS; i++) {
		unsigned int rest = i, no_headroom = digit(&rest, 2), gateway = digit(&rest, 2);
		size_t padding = digit(&rest, 2) ? 1 + random_below(random, 24) : 0;
		size_t length = 1 + digit(&rest, 2);
		bool from_ipv6 = digit(&rest, 2), to_ipv6 = digit(&rest, 2);
		enum traffic traffic = digit(&rest, TRAFFICS);
		struct trial trial;

		length += 2UL * random_below(random, random_below(random, 2) ? 593 : 8);
		trial.from = random_path(random, from_ipv6, digit(&rest, 3));
		trial.to = random_path(random, to_ipv6, digit(&rest, 3));
		rig_set_device(t, no_headroom, gateway);
		trial_set_up(t, &trial, traffic, packet_random(random, length));
		ASSERT_TRUE(trial_run(t, &trial, traffic, rest, padding))
		{
			TH_LOG("combination %u, traffic %d", i, traffic);
		}
	}
}

RELAY_TEST(frames, a_checksum_is_made_for_ipv6_at_every_length)
{
	struct rig *t = &self->rig;
	struct trial trial = { .from = random_path(&t->relay.random, false, 0),
			       .to = random_path(&t->relay.random, true, 0) };

	/* Downwards, so that the longer packet before has left its bytes behind. */
	for (int length = 1432 - 10; length >= 0; length--) {
		trial_set_up(t, &trial, UNRELIABLE, packet_random(&t->relay.random, length));
		ASSERT_TRUE(trial_run(t, &trial, UNRELIABLE, ZERO, length % 3));
	}
}

RELAY_TEST(frames, a_checksum_of_zero_leaves_as_all_ones)
{
	struct rig *t = &self->rig;

	for (int i = 0; i < 3; i++) {
		struct trial trial = { .from = random_path(&t->relay.random, false, 0),
				       .to = random_path(&t->relay.random, i, 0) };
		struct frame frame;
		__u16 check;

		trial_set_up(t, &trial, UNRELIABLE, PACKET(0, 0));
		frame_to(&frame, &trial.to, &trial.out, 0);
		check = load16(frame.bytes + UDP_CHECK(&trial.to));
		store16(trial.in.bytes + 10, check);
		store16(trial.out.bytes + 10, check);
		EXPECT_TRUE(trial_run(t, &trial, UNRELIABLE, i == 2 ? ZERO : WHOLE, 0));
		EXPECT_EQ(0xffff, load16(t->relay.out.bytes + UDP_CHECK(&trial.to)));
	}
}

/* What is relayed may be fragmented on its way, so two in a row must be told apart. */
RELAY_TEST(frames, each_relayed_packet_has_its_own_identification)
{
	struct rig *t = &self->rig;
	struct trial trial = { .from = random_path(&t->relay.random, true, 0),
			       .to = random_path(&t->relay.random, false, 0) };
	__be16 id;

	trial_set_up(t, &trial, DOWN, TEXT);
	ASSERT_TRUE(trial_run(t, &trial, DOWN, WHOLE, 0));
	id = t->relay.out.ip.id;
	ASSERT_TRUE(trial_run(t, &trial, DOWN, WHOLE, 0));
	EXPECT_NE(id, t->relay.out.ip.id);
}

/* Adds to a 16-bit field of a good frame, and runs that. */
static void spoil(struct rig *t, const struct trial *trial, size_t offset, int change)
{
	__u8 *field = t->relay.in.bytes + offset;

	frame_from(&t->relay.in, &trial->from, &trial->in);
	store16(field, htons(ntohs(load16(field)) + change));
	rig_run(t);
}

/* Puts these bytes between a good frame's IP and UDP headers, and runs that. */
static void extend(struct rig *t, const struct trial *trial, __u8 next_header, struct packet bytes)
{
	struct frame *in = &t->relay.in;
	__u8 *ip = in->bytes + path_network_offset(&trial->from);
	__u8 *udp = in->bytes + path_payload_offset(&trial->from) - sizeof(struct udphdr);
	bool ipv4 = xrelay_ip_is_v4(&trial->from.peer);

	frame_from(in, &trial->from, &trial->in);
	memmove(udp + bytes.length, udp, sizeof(struct udphdr) + trial->in.length);
	memcpy(udp, bytes.bytes, bytes.length);
	in->size += bytes.length;
	ip[ipv4 ? 3 : 5] += bytes.length;
	if (ipv4)
		ip[0] += bytes.length / 4;
	else
		ip[offsetof(struct ip6_hdr, ip6_nxt)] = next_header;
	rig_run(t);
}

RELAY_TEST(frames, fragments_and_options_are_never_relayed)
{
	struct rig *t = &self->rig;
	struct relay *r = &t->relay;

	for (int i = 0; i < 3 * 2; i++) {
		struct trial trial = { .from = random_path(&r->random, false, i % 3),
				       .to = random_path(&r->random, false, 0) };
		size_t flags = path_network_offset(&trial.from) + offsetof(struct iphdr, frag_off);

		trial_set_up(t, &trial, i / 3 ? UP : UNRELIABLE, TEXT);
		spoil(t, &trial, flags, IP_MF);
		EXPECT_TRUE(DROPPED(r, COUNTER_DROP_FRAGMENT));
		spoil(t, &trial, flags, 1);
		EXPECT_TRUE(PASSED(r, COUNTER_DROP_FRAGMENT, COUNTER_HOST_PASSED));
		extend(t, &trial, 0, PACKET(1, 1, 1, 0));
		EXPECT_TRUE(DROPPED(r, COUNTER_DROP_LARGE_IP_HEADER));
		trial.from.local_port = htons(5000);
		spoil(t, &trial, flags, IP_MF);
		EXPECT_TRUE(PASSED(r, COUNTER_DROP_FRAGMENT, COUNTER_HOST_PASSED));

		trial.from = random_path(&r->random, true, i % 3);
		trial_set_up(t, &trial, i / 3 ? UP : UNRELIABLE, TEXT);
		extend(t, &trial, IPPROTO_FRAGMENT, PACKET(IPPROTO_UDP, 0, 0, 1, 1, 2, 3, 4));
		EXPECT_TRUE(DROPPED(r, COUNTER_DROP_FRAGMENT));
		extend(t, &trial, IPPROTO_FRAGMENT, PACKET(IPPROTO_UDP, 0, 0, 8, 1, 2, 3, 4));
		EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
		extend(t, &trial, IPPROTO_DSTOPTS, PACKET(IPPROTO_UDP, 0, 1, 4, 0, 0, 0, 0));
		EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
		trial.from.local_port = htons(5000);
		extend(t, &trial, IPPROTO_FRAGMENT, PACKET(IPPROTO_UDP, 0, 0, 1, 1, 2, 3, 4));
		EXPECT_TRUE(PASSED(r, COUNTER_HOST_PASSED));
	}
}

RELAY_TEST(frames, lengths_must_agree)
{
	struct rig *t = &self->rig;
	struct relay *r = &t->relay;

	for (int i = 0; i < 3 * 2; i++) {
		bool ipv6 = i / 3;
		struct trial trial = { .from = random_path(&r->random, ipv6, i % 3),
				       .to = random_path(&r->random, false, 0) };
		size_t ip = path_network_offset(&trial.from), udp = UDP_LENGTH(&trial.from);
		size_t total = ip + (ipv6 ? 4 : 2);

		trial_set_up(t, &trial, UP, TEXT);
		for (int change = -1; change <= 1; change += 2) {
			spoil(t, &trial, total, change);
			EXPECT_TRUE(DROPPED(r, COUNTER_BAD_LENGTH));
			spoil(t, &trial, udp, change);
			EXPECT_TRUE(DROPPED(r, COUNTER_BAD_LENGTH));
		}
		spoil(t, &trial, ip, 0x1000);
		EXPECT_TRUE(DROPPED(r, COUNTER_BAD_LENGTH));
		/* They agree on each size in turn. What they leave out is padding. */
		for (int size = 0; size <= 8 + 9; size++) {
			frame_from(&r->in, &trial.from, &trial.in);
			store16(r->in.bytes + total, htons(size + (ipv6 ? 0 : 20)));
			store16(r->in.bytes + udp, htons(size));
			rig_run(t);
			EXPECT_TRUE(DROPPED(r, size < 8 ? COUNTER_BAD_LENGTH :
							  COUNTER_EDGEGAP_MALFORMED));
		}
		frame_from(&r->in, &trial.from, &trial.in);
		r->in.size--;
		rig_run(t);
		EXPECT_TRUE(DROPPED(r, COUNTER_BAD_LENGTH));
		/* More than a page, and so in two buffers. */
		r->in.size = udp - 4 + 5000;
		store16(r->in.bytes + total, htons(5000 + (ipv6 ? 0 : 20)));
		store16(r->in.bytes + udp, htons(5000));
		rig_run(t);
		EXPECT_TRUE(DROPPED(r, COUNTER_MULTI_BUFFER));
	}
}

RELAY_TEST(frames, an_ipv6_header_cannot_pass_for_ipv4)
{
	struct rig *t = &self->rig;
	struct udp_path from = path_make("2001:db8:1::7", 5000, PLAYER_PORT);
	const union xrelay_ip mapped[] = { ip_make("198.51.100.7"), ip_make("192.0.2.1") };

	for (int i = 0; i < 2; i++) {
		rig_send(t, &from, edgegap_ping(1));
		memcpy(t->relay.in.bytes + ETH_HLEN + offsetof(struct ip6_hdr, ip6_src) + 16UL * i,
		       &mapped[i], sizeof(mapped[i]));
		rig_run(t);
		EXPECT_TRUE(i ? PASSED(&t->relay, COUNTER_HOST_PASSED) :
				DROPPED(&t->relay, COUNTER_BAD_LENGTH));
	}
}

RELAY_TEST(frames, the_rest_is_the_hosts_or_in_dedicated_mode_nobodys)
{
	struct rig *t = &self->rig;
	struct relay *r = &t->relay;
	const struct room_config config = t->config;

	for (int i = 0; i < 2 * 2; i++) {
		struct trial trial = { .from = random_path(&r->random, i % 2, 0),
				       .to = random_path(&r->random, i % 2, 0) };
		bool (*leaves)(struct rig *, const struct udp_path *, struct packet,
			       int) = i / 2 ? rig_drops : rig_passes;
		int counter = i / 2 ? COUNTER_HOST_DROPPED : COUNTER_HOST_PASSED;
		struct udp_path from = trial.from;

		r->config.dedicated = i / 2;
		t->config = config;
		rig_apply(t);
		EXPECT_TRUE(
			rig_passes(t, &from, packet_sized(PACKET(6), 40), COUNTER_PROMUL_PASSED));
		trial_set_up(t, &trial, UP, TEXT);
		EXPECT_TRUE(trial_run(t, &trial, UP, WHOLE, 0));
		from.local_port = htons(PLAYER_PORT + 1);
		EXPECT_TRUE(leaves(t, &from, trial.in, counter));
		from = trial.from;
		from.local.bytes[15] = 3;
		EXPECT_TRUE(leaves(t, &from, trial.in, counter));
		/* The same ports, of TCP. */
		spoil(t, &trial, ETH_HLEN + (i % 2 ? 6 : 8),
		      (IPPROTO_TCP - IPPROTO_UDP) * (i % 2 ? 256 : 1));
		EXPECT_TRUE(OUTCOME(r, i / 2 ? XDP_DROP : XDP_PASS, counter));

		/* A port of 0 is off, and does not mean port 0. */
		t->config.edgegap_player_port = 0;
		rig_apply(t);
		EXPECT_TRUE(leaves(t, &trial.from, trial.in, counter));
		trial.from.local_port = 0;
		EXPECT_TRUE(leaves(t, &trial.from, trial.in, counter));
		t->config = (struct room_config){};
		rig_apply(t);
		EXPECT_TRUE(leaves(t, &trial.to, trial.in, counter));
	}
	t->config = config;
	rig_apply(t);
	relay_connect(r);
	EXPECT_EQ(XDP_TX, relay_forward(r, ROUTE_CLIENT_TO_SERVER, 1, 100));
}

RELAY_TEST(frames, junk_is_counted_once_and_draws_nothing_larger)
{
	static const __u16 ports[] = { HOST_PORT, PLAYER_PORT, PROMUL_PORT, FIRST_ROOM_PORT };
	struct rig *t = &self->rig;
	struct relay *r = &t->relay;
	__u64 *random = &r->random;
	int answers = 0;

	for (int i = 0; i < 4000; i++) {
		struct udp_path from = random_path(random, i % 2, i % 3);
		struct packet junk = packet_random(random, random_below(random, i % 5 ? 24 : 1500));
		bool whole = random_below(random, 2);

		from.local_port = htons(ports[random_below(random, 4)]);
		junk.bytes[8] %= 4;
		frame_from(&r->in, &from, &junk);
		if (!whole)
			frame_mangle(&r->in, &from, random);
		ASSERT_LE(0, rig_run(t));
		ASSERT_LE(0, relay_only_reason(r))
		{
			TH_LOG("frame %d", i);
		}
		ASSERT_TRUE(r->changes[COUNTER_HOST_PASSED] ?
				    !whole && r->verdict == XDP_PASS :
				    OUTCOME(r, r->verdict, relay_only_reason(r)));
		if (r->verdict == XDP_TX) {
			ASSERT_LE(r->out.size, r->in.size);
			answers++;
		}
	}
	EXPECT_LT(100, answers);
}

TEST_HARNESS_MAIN
