// SPDX-License-Identifier: GPL-2.0 OR MIT
/* STUN and TURN in the program: what it reads, and every byte that it writes. */
#include "harness.h"
#include "turn_rig.h"

#define TEXT PACKET('x', 'y', 'z')
#define SOFTWARE 0x8022

TURN_FIXTURE(frames)

/* If @other is not NULL, it has RFC 5780's addresses too. */
static struct packet binding_answer(const struct packet *request, const struct udp_path *from,
				    const struct turn_address *origin,
				    const struct turn_address *other)
{
	struct packet answer = message_like(request->bytes, 0x0101);

	message_add_address(&answer, STUN_XOR_MAPPED_ADDRESS, &from->peer, from->peer_port);
	if (other) {
		message_add_address(&answer, STUN_MAPPED_ADDRESS, &from->peer, from->peer_port);
		message_add_address(&answer, STUN_RESPONSE_ORIGIN, &origin->outside,
				    from->local_port);
		message_add_address(&answer, STUN_OTHER_ADDRESS, &other->outside,
				    htons(TURN_PORT + OTHER_PORT - ntohs(from->local_port)));
	}
	if (request->length > 20)
		message_add_fingerprint(&answer);
	return answer;
}

RELAY_TEST(frames, a_binding_is_answered_on_every_kind_of_link)
{
	struct turn_rig *t = &self->turn;
	struct turn_address *addresses = t->seeder.config.addresses;
	__u64 *random = &t->rig.relay.random;

	for (unsigned int i = 0; i < 4 * 3 * 2 * 2 * 2 * 2; i++) {
		unsigned int rest = i, address = digit(&rest, 4), tags = digit(&rest, 3);
		struct udp_path from = turn_path(random, address % 2, tags);
		struct packet request = message_begin(random, STUN_BINDING), answer;
		bool discovery = digit(&rest, 2);

		from.local = addresses[address].bound;
		from.local_port = htons(digit(&rest, 2) ? OTHER_PORT : TURN_PORT);
		if (digit(&rest, 2))
			message_add_fingerprint(&request);
		addresses[address].other = discovery ? (address ^ 2) + 1 : 0;
		seeder_write_config(&t->seeder);
		rig_set_device(&t->rig, random_below(random, 2), false);
		answer = binding_answer(&request, &from, &addresses[address],
					discovery ? &addresses[address ^ 2] : NULL);
		rig_send_as(&t->rig, &from, &request, random_below(random, 2) ? WHOLE : PARTIAL, 0,
			    rest ? 1 + random_below(random, 90) : 0);
		ASSERT_TRUE(SENT(&t->rig.relay, COUNTER_TURN_BINDING_ANSWERED) &&
			    rig_sent(&t->rig, &from, answer, true))
		{
			TH_LOG("combination %u", i);
		}
	}
}

/* Damage is one bit of the data, changed after the sum was made. It leaves with the old sum. */
static bool carries(struct turn_rig *t, const struct call *call, struct packet data,
		    enum checksum checksum, size_t padding)
{
	struct packet packet = call_packet(t, call, data);
	size_t in_tail = call->from.form == INDICATION ? -data.length & 3 : 0;
	size_t out_tail = call->to.form == INDICATION ? -data.length & 3 : 0;
	struct frame expected;
	bool carried;

	if (checksum == DAMAGED && !data.length)
		checksum = WHOLE;
	carried = rig_send_as(&t->rig, &call->from.path, &packet, checksum,
			      packet.length - in_tail - 1, padding);
	if (checksum == ZERO && !xrelay_ip_is_v4(&call->from.path.peer))
		return DROPPED(&t->rig.relay, COUNTER_MISSING_CHECKSUM);
	packet = call_result(t, call, data);
	rig_expect(&t->rig, &expected, &call->to.path, &packet, carried);
	expected.bytes[expected.size - out_tail - 1] ^= carried && checksum == DAMAGED;
	return SENT(&t->rig.relay, call_counter(call)) &&
	       frames_equal(&t->rig.relay.out, &expected);
}

/* Half have no tags and no padding, as the shortcut wants. */
static bool carries_combination(struct turn_rig *t, struct call call, unsigned int rest)
{
	__u64 *random = &t->rig.relay.random;
	bool plain = digit(&rest, 2);
	size_t length = digit(&rest, 4);

	length += 4UL * random_below(random, random_below(random, 2) ? 350 : 3);
	call.from.path = turn_path(random, digit(&rest, 2), plain ? 0 : random_below(random, 3));
	call.to.path = turn_path(random, digit(&rest, 2), plain ? 0 : random_below(random, 3));
	rig_set_device(&t->rig, digit(&rest, 2), !random_below(random, 4));
	call_set_up(t, &call);
	return carries(t, &call, packet_random(random, length), rest,
		       plain ? 0 : random_below(random, 2) * random_below(random, 24));
}

RELAY_TEST(frames, every_byte_is_right_in_every_form_on_every_kind_of_link)
{
	for_each_call(from, to) {
		const struct call call = { .from.form = from, .to.form = to };

		for (unsigned int i = 0; i < 2 * 4 * 2 * 2 * 2 * CHECKSUMS; i++) {
			ASSERT_TRUE(carries_combination(&self->turn, call, i))
			{
				TH_LOG("form %d to %d, combination %u", from, to, i);
			}
		}
	}
}

/* An IPv6 peer's Data indication has a longer prefix than such a frame has headers. */
RELAY_TEST(frames, the_shortest_data_has_room_for_the_longest_prefix)
{
	struct turn_rig *t = &self->turn;

	for (int i = 0; i < 2 * 5; i++) {
		struct call call;

		do
			call = call_make(t, CHANNEL, INDICATION);
		while (xrelay_ip_is_v4(&call.from.ip));
		rig_set_device(&t->rig, i % 2, false);
		EXPECT_TRUE(call_relays(t, &call, packet_random(&t->rig.relay.random, i / 2)));
	}
}

RELAY_TEST(frames, channel_data_may_be_padded_but_not_short)
{
	struct turn_rig *t = &self->turn;

	for (enum form to = 0; to < FORMS; to++) {
		struct call call = call_make(t, CHANNEL, to);

		for (size_t length = 0; length < 4; length++) {
			struct packet data = packet_random(&t->rig.relay.random, length);
			struct packet packet = call_packet(t, &call, data);

			EXPECT_TRUE(rig_drops(&t->rig, &call.from.path,
					      packet_sized(packet, packet.length - 1),
					      COUNTER_TURN_MALFORMED));
			for (int padding = 0; padding < 4; padding++) {
				EXPECT_TRUE(call_relays_packet(t, &call, packet, data));
				packet_put(&packet, 0xc1 + padding, 1);
			}
		}
	}
}

/* A letter for each attribute. Those in lower case are damaged. */
static struct packet send_of(struct turn_rig *t, const struct party *peer, const char *attributes)
{
	struct packet send = message_begin(&t->rig.relay.random, STUN_SEND_INDICATION);

	for (const char *letter = attributes; *letter; letter++) {
		if (*letter == 'P' || *letter == 'p')
			message_add_address(&send, STUN_XOR_PEER_ADDRESS, &peer->ip, peer->port);
		else if (*letter == 'D' || *letter == 'd')
			message_add(&send, STUN_DATA, TEXT, 0xee);
		else if (*letter == 'F' || *letter == 'f')
			message_add_fingerprint(&send);
		else if (*letter == 'S')
			message_add(&send, SOFTWARE, PACKET('t', 'e', 's', 't', 's'), ' ');
		else
			message_add(&send, STUN_DONT_FRAGMENT, (struct packet){}, 0);
		/* The family, the data's length or the CRC. */
		if (*letter >= 'a')
			send.bytes[send.length - (*letter == 'p' ? 7 :
						  *letter == 'd' ? 5 :
								   1)] ^= 8;
	}
	return send;
}

RELAY_TEST(frames, a_send_is_relayed_in_any_order_and_passed_if_unusual)
{
	static const char *const usual[] = { "DP", "PDF", "DPF", "SPD", "DSP", "PDS", "SDPF" };
	static const char *const unusual[] = { "",    "P",   "D",  "PDD", "PPD",  "PDW",
					       "PDf", "PFD", "pD", "Pd",  "SSSPD" };
	struct turn_rig *t = &self->turn;
	struct call call = call_make(t, INDICATION, BARE);

	turn_listen(TURN_PORT);
	for (size_t i = 0; i < ARRAY_SIZE(unusual); i++) {
		/* What a good one leaves behind must not complete the next. */
		EXPECT_TRUE(call_relays_packet(t, &call,
					       send_of(t, &call.to, usual[i % ARRAY_SIZE(usual)]),
					       TEXT));
		EXPECT_TRUE(rig_passes(&t->rig, &call.from.path, send_of(t, &call.to, unusual[i]),
				       COUNTER_TURN_DATA_PASSED))
		{
			TH_LOG("attributes %s", unusual[i]);
		}
	}
}

RELAY_TEST(frames, a_fingerprint_covers_a_long_send)
{
	struct turn_rig *t = &self->turn;
	struct call call = call_make(t, INDICATION, BARE);
	struct packet data = packet_random(&t->rig.relay.random, 1401);
	struct packet send = call_packet(t, &call, data);

	turn_listen(TURN_PORT);
	message_add_fingerprint(&send);
	EXPECT_TRUE(call_relays_packet(t, &call, send, data));
	send.bytes[send.length - 12] ^= 1;
	EXPECT_TRUE(rig_passes(&t->rig, &call.from.path, send, COUNTER_TURN_DATA_PASSED));
}

RELAY_TEST(frames, two_packets_in_a_row_can_be_told_apart)
{
	struct turn_rig *t = &self->turn;
	const struct frame *out = &t->rig.relay.out;

	for_each_call(from, to) {
		struct call call = call_make(t, from, to);
		struct frame first;

		ASSERT_TRUE(call_relays(t, &call, TEXT));
		first = *out;
		ASSERT_TRUE(call_relays(t, &call, TEXT));
		EXPECT_NE(first.ip.id, out->ip.id);
		if (to == INDICATION)
			EXPECT_NE(0, memcmp(first.payload + 8, out->payload + 8, 12));
	}
}

RELAY_TEST(frames, what_is_not_stun_is_dropped)
{
	static const struct {
		size_t at;
		__u8 change;
	} faults[] = {
		{ 0, 0x80 }, { 0, 0xc0 }, { 0, 0x01 }, { 2, 1 }, { 3, 4 }, { 4, 1 }, { 7, 1 }
	};
	struct rig *rig = &self->turn.rig;
	struct udp_path from = turn_path(&rig->relay.random, false, 0);
	struct packet request = message_begin(&rig->relay.random, STUN_BINDING), bad;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		bad = request;
		bad.bytes[faults[i].at] ^= faults[i].change;
		EXPECT_TRUE(rig_drops(rig, &from, bad, COUNTER_TURN_MALFORMED));
	}
	for (size_t length = 0; length < 24; length++) {
		bad = packet_sized(request, length);
		bad.bytes[3] = length > 20 ? length - 20 : 0;
		if (length != 20)
			EXPECT_TRUE(rig_drops(rig, &from, bad, COUNTER_TURN_MALFORMED));
	}
	message_add_fingerprint(&request);
	request.bytes[19] ^= 1;
	EXPECT_TRUE(rig_drops(rig, &from, request, COUNTER_TURN_BAD_FINGERPRINT));
}

RELAY_TEST(frames, requests_are_passed_only_while_a_daemon_listens)
{
	static const __u16 ports[] = { TURN_PORT, OTHER_PORT, SECURE_PORT };
	struct rig *rig = &self->turn.rig;
	__u64 *random = &rig->relay.random;
	struct packet packets[] = { message_begin(random, STUN_ALLOCATE),
				    message_begin(random, STUN_BINDING), PACKET(22, 0xfe, 0xfd) };

	message_add(&packets[1], STUN_CHANGE_REQUEST, PACKET(0, 0, 0, 6), 0);
	for (unsigned int i = 0; i < 3 * 2 * 3; i++) {
		unsigned int rest = i, kind = digit(&rest, 3), ipv6 = digit(&rest, 2);
		struct udp_path from = turn_path(random, ipv6, rest);
		__u16 port = ports[kind];
		int fd;

		from.local_port = htons(port);
		EXPECT_TRUE(rig_drops(rig, &from, packets[kind], COUNTER_TURN_NO_DAEMON));
		fd = turn_listen(port);
		EXPECT_TRUE(rig_passes(rig, &from, packets[kind], COUNTER_TURN_REQUEST_PASSED));
		close(fd);
	}
}

RELAY_TEST(frames, what_cannot_leave_by_this_device_is_passed_untouched)
{
	struct turn_rig *t = &self->turn;

	for_each_call(from, to)
		for (int ipv6 = 0; ipv6 < 2; ipv6++) {
			struct call call = call_make(t, from, to);
			struct turn_hop *hop;
			int fd;

			call.to.path = turn_path(&t->rig.relay.random, ipv6, 0);
			call_set_up(t, &call);
			fd = turn_listen(ntohs(call.from.path.local_port));
			hop = call_hop(t, &call);
			hop->mtu = (ipv6 ? 48 : 28) + call_result(t, &call, TEXT).length;
			EXPECT_TRUE(call_relays(t, &call, TEXT));
			for (int i = 0; i < ETH_ALEN; i++) {
				hop->link.relay_mac[i] ^= 4;
				EXPECT_TRUE(call_passes(t, &call, COUNTER_TURN_DATA_PASSED));
				hop->link.relay_mac[i] ^= 4;
			}
			hop->mtu--;
			EXPECT_TRUE(call_passes(t, &call, COUNTER_TURN_DATA_PASSED));
			hop->mtu = 0;
			EXPECT_TRUE(call_passes(t, &call, COUNTER_TURN_DATA_PASSED));
			close(fd);
			EXPECT_TRUE(call_drops(t, &call, COUNTER_TURN_NO_DAEMON));
		}
}

RELAY_TEST(frames, the_rest_is_the_hosts_or_in_dedicated_mode_nobodys)
{
	struct turn_rig *t = &self->turn;
	struct relay *r = &t->rig.relay;

	for (int dedicated = 0; dedicated < 2; dedicated++) {
		bool (*leaves)(struct turn_rig *, const struct call *,
			       int) = dedicated ? call_drops : call_passes;
		int counter = dedicated ? COUNTER_HOST_DROPPED : COUNTER_HOST_PASSED;
		struct call call = call_make(t, BARE, CHANNEL), stray = call;

		r->config.dedicated = dedicated;
		relay_apply(r);
		t->seeder.config.port = htons(TURN_PORT);
		seeder_write_config(&t->seeder);
		EXPECT_TRUE(call_relays(t, &call, TEXT));
		stray.from.path.local_port = htons(ntohs(call.to.port) + 1);
		EXPECT_TRUE(leaves(t, &stray, counter));
		/* It has the same slot, but is out of the range. */
		stray.from.path.local_port = htons(ntohs(call.to.port) - TURN_MAX_PORTS);
		EXPECT_TRUE(leaves(t, &stray, counter));
		stray = call;
		stray.from.path.local.bytes[15] = 3;
		EXPECT_TRUE(leaves(t, &stray, counter));
		t->seeder.config.port = 0;
		seeder_write_config(&t->seeder);
		EXPECT_TRUE(leaves(t, &call, counter));
	}
}

static int send_to_port(struct rig *rig, __u8 protocol, __u16 port, __u16 fragment)
{
	struct udp_path from = path_make("198.51.100.7", 5000, port);

	frame_from(&rig->relay.in, &from, &(struct packet){ .length = 32 });
	rig->relay.in.ip.protocol = protocol;
	rig->relay.in.ip.frag_off = htons(fragment);
	return rig_run(rig);
}

RELAY_TEST(frames, dedicated_mode_leaves_the_daemon_its_streams_and_fragments)
{
	struct rig *rig = &self->turn.rig;

	turn_listen(TURN_PORT);
	turn_listen(FIRST_RELAYED_PORT);
	rig->relay.config.dedicated = true;
	rig_apply(rig);
	EXPECT_EQ(XDP_PASS, send_to_port(rig, IPPROTO_TCP, TURN_PORT, 0));
	EXPECT_EQ(XDP_PASS, send_to_port(rig, IPPROTO_TCP, SECURE_PORT, 0));
	EXPECT_EQ(XDP_DROP, send_to_port(rig, IPPROTO_TCP, FIRST_RELAYED_PORT, 0));
	EXPECT_EQ(XDP_DROP, send_to_port(rig, IPPROTO_UDP, 5000, IP_MF));
	EXPECT_EQ(XDP_DROP, send_to_port(rig, IPPROTO_UDP, 5000, 5));
	EXPECT_EQ(XDP_PASS, send_to_port(rig, IPPROTO_UDP, TURN_PORT, IP_MF));
	EXPECT_EQ(XDP_PASS, send_to_port(rig, IPPROTO_UDP, 5000, 5));
	EXPECT_EQ(XDP_PASS, send_to_port(rig, IPPROTO_UDP, FIRST_RELAYED_PORT, IP_MF));
}

/* Random bytes, or a client's packet with a few of them. */
static struct packet junk_make(struct turn_rig *t, struct call call)
{
	__u64 *random = &t->rig.relay.random;
	struct packet junk = packet_random(random, random_below(random, 64));

	if (!random_below(random, 4))
		return packet_random(random, random_below(random, 1500));
	call.from.form = random_below(random, FORMS);
	junk = call.from.form == BARE ? message_begin(random, STUN_BINDING) :
					call_packet(t, &call, junk);
	if (call.from.form != CHANNEL && random_below(random, 2))
		message_add_fingerprint(&junk);
	for (int i = random_below(random, 3); i; i--)
		junk.bytes[random_below(random, junk.length)] = random_next(random);
	return junk;
}

RELAY_TEST(frames, junk_is_counted_once_and_draws_only_binding_answers)
{
	struct turn_rig *t = &self->turn;
	struct relay *r = &t->rig.relay;
	struct call call = call_make(t, CHANNEL, BARE);
	const __u16 ports[] = { TURN_PORT, OTHER_PORT, SECURE_PORT, ntohs(call.from.port) };
	int answers = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ports); i++)
		turn_listen(ports[i]);
	for (int i = 0; i < 2000; i++) {
		struct udp_path from = turn_path(&r->random, i % 2, i % 3);
		struct packet junk = junk_make(t, call);
		int reason;

		from.local_port = htons(ports[random_below(&r->random, 4)]);
		frame_from(&r->in, &from, &junk);
		if (!random_below(&r->random, 3))
			frame_mangle(&r->in, &from, &r->random);
		rig_run(&t->rig);
		reason = relay_only_reason(r);
		ASSERT_TRUE(reason == COUNTER_HOST_PASSED ?
				    r->verdict == XDP_PASS && frames_equal(&r->out, &r->in) :
				    reason >= 0 && OUTCOME(r, r->verdict, reason))
		{
			TH_LOG("frame %d", i);
		}
		ASSERT_EQ(reason == COUNTER_TURN_BINDING_ANSWERED, r->verdict == XDP_TX);
		if (r->verdict == XDP_TX) {
			ASSERT_LE(r->out.size, r->in.size + 24);
			answers++;
		}
	}
	EXPECT_LT(50, answers);
}

TEST_HARNESS_MAIN
