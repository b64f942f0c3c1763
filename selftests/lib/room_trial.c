// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "clock.h"
#include "random.h"
#include "room_trial.h"

struct udp_path random_path(__u64 *random, bool ipv6, int tags)
{
	struct udp_path path = path_make(ipv6 ? "2001:db8:1::" : "10.0.0.0",
					 1024 + random_below(random, 64512), PROMUL_PORT);

	random_fill(random, path.peer.bytes + (ipv6 ? 6 : 13), ipv6 ? 10 : 3);
	random_fill(random, path.link.peer_mac + 1, ETH_ALEN - 1);
	random_fill(random, path.link.relay_mac + 1, ETH_ALEN - 1);
	path.local.bytes[15] += random_below(random, 2);
	for (int i = 0; i < tags; i++)
		path.link.vlans[i] = (1 + random_below(random, 4094)) |
				     random_below(random, 2) * XRELAY_VLAN_8021AD;
	return path;
}

static void set_up_edgegap(struct rig *t, struct trial *trial, enum traffic traffic,
			   struct packet data)
{
	__u64 *random = &t->relay.random;
	__u32 room = random_next(random), id = 1 + random_below(random, 0x7fffffff);
	__u64 sender = rig_add_user(t, room, random_next(random));
	__u64 target = rig_add_user(t, room, ~sender);
	struct udp_path *host = traffic == DOWN ? &trial->from : &trial->to;

	map_write(t->rooms, &room, &(struct room){ .last_seat = id - 1 });
	trial->from.local_port = htons(PLAYER_PORT);
	trial->to.local_port = htons(PLAYER_PORT);
	host->local_port = htons(HOST_PORT);
	if (traffic == STATE || traffic == REFUSAL) {
		trial->to = trial->from;
		trial->in = edgegap_ping(sender ^ (traffic == REFUSAL));
		trial->out = PACKET(1, traffic == REFUSAL ? 3 : 2);
		trial->counter = traffic == REFUSAL ? COUNTER_EDGEGAP_PING_REFUSED :
						      COUNTER_EDGEGAP_PING_ANSWERED;
		return;
	}
	rig_send(t, &trial->to, edgegap_ping(target));
	trial->in = traffic == UP ? edgegap_from_player(sender, data) :
				    edgegap_from_host(sender, id, data);
	trial->out = traffic == UP ? edgegap_to_host(id, data) : edgegap_to_player(data);
	trial->counter = COUNTER_EDGEGAP_FORWARDED;
}

static void set_up_promul(struct rig *t, struct trial *trial, enum traffic traffic,
			  struct packet data)
{
	__u64 *random = &t->relay.random, target;
	__u32 room = random_next(random), from = random_next(random), to = random_next(random);
	__u8 in = random_below(random, 4), out = random_below(random, 4);
	__u16 old = 1 + random_below(random, 16383), new = random_below(random, 32768);

	rig_add_room(t, room, ROOM_PROMUL);
	if (traffic != UNKNOWN)
		rig_add_member(t, &trial->from, room, from, in, PROMUL_SEATED);
	if (traffic == UNRELIABLE || traffic == SEQUENCED) {
		target = rig_add_member(t, &trial->to, room, to, out, PROMUL_SEATED);
		t->orders[MEMBER(t, target).bindings[ROOM_PLAYER].order].sent = new - 1;
		trial->in = traffic == SEQUENCED ? promul_sequenced(in, old, to, data) :
						   promul_unreliable(in, to, data);
		trial->out = traffic == SEQUENCED ? promul_sequenced(out, new, from, data) :
						    promul_unreliable(out, from, data);
		trial->counter = COUNTER_PROMUL_FORWARDED;
		return;
	}
	trial->to = trial->from;
	if (traffic == PROBE) {
		trial->in = promul_probe(10, 508 + data.length % 884);
		trial->out = promul_probe(11 | in << 5, trial->in.length);
		trial->counter = COUNTER_PROMUL_PROBE_ANSWERED;
	} else if (traffic == PONG) {
		trial->in = PACKET(4 | in << 5, old, old >> 8);
	} else {
		trial->in = packet_sized(PACKET(1), data.length);
		trial->out = PACKET(0x0f);
		trial->counter = COUNTER_PROMUL_PEER_UNKNOWN;
	}
}

void trial_set_up(struct rig *t, struct trial *trial, enum traffic traffic, struct packet data)
{
	rig_empty(t);
	if (traffic == UP || traffic == DOWN || traffic == STATE || traffic == REFUSAL)
		set_up_edgegap(t, trial, traffic, data);
	else
		set_up_promul(t, trial, traffic, data);
}

void frame_mangle(struct frame *frame, const struct udp_path *path, __u64 *random)
{
	if (random_below(random, 4))
		frame->bytes[random_below(random, path_payload_offset(path))] ^=
			1 << random_below(random, 8);
	else
		frame->size = ETH_HLEN + random_below(random, frame->size - ETH_HLEN);
}

bool rig_send_as(struct rig *t, const struct udp_path *from, const struct packet *packet,
		 enum checksum checksum, size_t victim, size_t padding)
{
	struct frame *in = &t->relay.in;
	__u8 *check = in->bytes + UDP_CHECK(from);
	__u16 partial = path_pseudo_sum(from, packet->length);
	bool whole;

	frame_from(in, from, packet);
	if (checksum == ZERO || checksum == PARTIAL)
		store16(check, checksum == ZERO ? 0 : partial);
	whole = load16(check) && load16(check) != partial;
	if (whole && checksum == DAMAGED)
		in->bytes[path_payload_offset(from) + victim] ^= 1;
	random_fill(&t->relay.random, in->bytes + in->size, padding);
	in->size += padding;
	rig_run(t);
	return whole;
}

/* Damage is one bit, changed after the sum was made. It must leave with the undamaged sum. */
bool trial_run(struct rig *t, const struct trial *trial, enum traffic traffic,
	       enum checksum checksum, size_t padding)
{
	struct relay *r = &t->relay;
	__u64 sent_ns = clock_ns(CLOCK_MONOTONIC_COARSE);
	size_t from_end = traffic == PROBE ? 5 : 1;
	struct frame expected;
	bool carried;

	if (traffic > PROBE && checksum == DAMAGED)
		checksum = WHOLE;
	carried = rig_send_as(t, &trial->from, &trial->in, checksum, trial->in.length - from_end,
			      padding) &&
		  traffic <= PROBE;
	if (checksum == ZERO && !xrelay_ip_is_v4(&trial->from.peer))
		return DROPPED(r, COUNTER_MISSING_CHECKSUM);
	if (traffic == PONG)
		return rig_ponged(t, &trial->to, trial->in.bytes[0] >> 5,
				  load16(trial->in.bytes + 1), sent_ns);
	rig_expect(t, &expected, &trial->to, &trial->out, carried);
	expected.bytes[expected.size - from_end] ^= carried && checksum == DAMAGED;
	return SENT(r, trial->counter) && frames_equal(&r->out, &expected);
}
