// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "clock.h"
#include "random.h"
#include "room.h"

static int pin_open(const char *name)
{
	int map = relay_pin_open(TEST_PINS, name);

	if (map < 0)
		errx(1, "cannot open %s", name);
	return map;
}

void map_read(int map, const void *key, void *value)
{
	if (bpf_map_lookup_elem(map, key, value))
		err(1, "cannot read an entry");
}

void map_write(int map, const void *key, const void *value)
{
	if (bpf_map_update_elem(map, key, value, BPF_ANY))
		err(1, "cannot write an entry");
}

static void map_empty(int map)
{
	__u64 key;

	while (!bpf_map_get_next_key(map, NULL, &key))
		if (bpf_map_delete_elem(map, &key))
			err(1, "cannot delete an entry");
}

void rig_start(struct rig *rig)
{
	relay_start(&rig->relay, RIG_ROOMS);
	rig_open(rig);
}

void rig_open(struct rig *rig)
{
	rig->config = (struct room_config){
		.edgegap_host_port = htons(HOST_PORT),
		.edgegap_player_port = htons(PLAYER_PORT),
		.promul_port = htons(PROMUL_PORT),
		.first_room_port = htons(FIRST_ROOM_PORT),
		.last_room_port = htons(LAST_ROOM_PORT),
		.addresses = { ip_make("192.0.2.1"), ip_make("2001:db8::1"), ip_make("192.0.2.2"),
			       ip_make("2001:db8::2") },
		.promul_clock_at_zero = PROMUL_UNIX_EPOCH + TEST_NOW * 10000000,
		.address_seed = 0x0123456789abcdef,
	};
	rig->configs = pin_open("room_config_map");
	rig->limits = pin_open("room_limit_map");
	rig->rooms = pin_open("room_map");
	rig->members = pin_open("room_member_map");
	rig->seats = pin_open("room_seat_map");
	rig->orders = mmap(NULL, sizeof(*rig->orders) * RIG_SEATS, PROT_READ | PROT_WRITE,
			   MAP_SHARED, pin_open("room_order_map"), 0);
	if (rig->orders == MAP_FAILED)
		err(1, "cannot map room_order_map");
}

void rig_empty(struct rig *rig)
{
	map_empty(rig->rooms);
	map_empty(rig->members);
	map_empty(rig->seats);
	rig->orders_used = 0;
}

void rig_reset(struct rig *rig)
{
	rig_empty(rig);
	rig_set_strangers(rig, 0, 0);
	rig_set_strangers(rig, 1, 0);
	rig_apply(rig);
}

void rig_apply(struct rig *rig)
{
	if (!rig->daemon_is_dead)
		rig->config.daemon_seen_ns = monotonic_ns();
	map_write(rig->configs, &(__u32){ 0 }, &rig->config);
	relay_apply(&rig->relay);
}

void rig_set_device(struct rig *rig, bool no_headroom, bool gateway)
{
	rig->relay.config.assume_no_headroom = no_headroom;
	rig->relay.config.use_gateway = gateway;
	random_fill(&rig->relay.random, rig->relay.config.gateway_mac, ETH_ALEN);
	relay_apply(&rig->relay);
}

/* A value of room_limit_map is the program's own, and begins with the shared bucket. */
static __u64 *new_limits(const struct rig *rig)
{
	struct bpf_map_info info = {};
	__u64 *limits;

	if (bpf_obj_get_info_by_fd(rig->limits, &info, &(__u32){ sizeof(info) }))
		err(1, "cannot ask about room_limit_map");
	limits = calloc(1, info.value_size);
	if (!limits)
		err(1, "calloc");
	return limits;
}

void rig_set_strangers(struct rig *rig, __u32 kind, __u64 all_full_ns)
{
	__u64 *limits = new_limits(rig);

	limits[0] = all_full_ns;
	map_write(rig->limits, &kind, limits);
	free(limits);
}

__u64 rig_strangers(const struct rig *rig, __u32 kind)
{
	__u64 *limits = new_limits(rig), all_full_ns;

	map_read(rig->limits, &kind, limits);
	all_full_ns = limits[0];
	free(limits);
	return all_full_ns;
}

void rig_add_room(struct rig *rig, __u32 room, enum room_protocol protocol)
{
	map_write(rig->rooms, &room, &(struct room){ .protocol = protocol });
}

__u64 rig_add_user(struct rig *rig, __u32 room, __u32 user)
{
	__u64 key = room_key(room, user);

	map_write(rig->members, &key, &(struct room_member){});
	return key;
}

__u64 rig_add_member(struct rig *rig, const struct udp_path *path, __u32 room, __u32 seat,
		     __u8 number, enum promul_stage stage)
{
	/* From the far end, so that a seat's number does not pass for its place. */
	__u32 order = RIG_SEATS - ++rig->orders_used;
	const struct room_member member = {
		.protocol = ROOM_PROMUL,
		.stage = stage,
		.connection_number = number,
		.room = room,
		.bindings[ROOM_PLAYER] = { .path = *path,
					   .heard_ns = monotonic_ns(),
					   .seat = seat,
					   .order = order },
	};
	const struct room_seat entry = {
		.key = room_key(room, seat),
		.member = promul_member_key(path, rig->config.address_seed),
		.path = *path,
		.heard_ns = monotonic_ns(),
		.order = order,
		.connection_number = number,
	};

	rig->orders[order] = (struct room_order){};
	map_write(rig->members, &entry.member, &member);
	if (stage == PROMUL_SEATED)
		map_write(rig->seats, &entry.key, &entry);
	return entry.member;
}

/*
 * A guest may have been up for less time than that. A seat's time may then wrap,
 * since it is compared with only one span, which is the longest.
 */
void rig_age(struct rig *rig, __u64 key, enum room_role role, __u64 milliseconds)
{
	struct room_member member = MEMBER(rig, key);
	struct room_binding *binding = &member.bindings[role];
	__u64 now_ns = monotonic_ns(), age_ns = milliseconds * NSEC_PER_MSEC;
	__u32 room = member.protocol == ROOM_PROMUL ? member.room : key >> 32;

	binding->heard_ns = now_ns > age_ns ? now_ns - age_ns : 1;
	binding->settled_ns = binding->heard_ns;
	map_write(rig->members, &key, &member);
	if (member.protocol == ROOM_EDGEGAP || member.stage == PROMUL_SEATED)
		SET_SEAT(rig, room_key(room, binding->seat), heard_ns, now_ns - age_ns);
}

int rig_run(struct rig *rig)
{
	if (monotonic_ns() - rig->config.daemon_seen_ns > 100 * NSEC_PER_MSEC)
		rig_apply(rig);
	return relay_run(&rig->relay);
}

int rig_send(struct rig *rig, const struct udp_path *from, struct packet packet)
{
	frame_from(&rig->relay.in, from, &packet);
	return rig_run(rig);
}

void rig_expect(const struct rig *rig, struct frame *frame, const struct udp_path *to,
		const struct packet *packet, bool checksum)
{
	const __u8 *ip = rig->relay.out.bytes + path_network_offset(to);

	frame_to(frame, to, packet, load16(ip + offsetof(struct iphdr, id)));
	if (!checksum && xrelay_ip_is_v4(&to->peer))
		store16(frame->bytes + path_payload_offset(to) - 2, 0);
	if (rig->relay.config.use_gateway)
		memcpy(frame->bytes, rig->relay.config.gateway_mac, ETH_ALEN);
}

bool rig_sent(const struct rig *rig, const struct udp_path *to, struct packet packet, bool checksum)
{
	struct frame expected;

	rig_expect(rig, &expected, to, &packet, checksum);
	return frames_equal(&rig->relay.out, &expected);
}

bool rig_drops(struct rig *rig, const struct udp_path *from, struct packet packet, int counter)
{
	rig_send(rig, from, packet);
	return DROPPED(&rig->relay, counter);
}

bool rig_passes(struct rig *rig, const struct udp_path *from, struct packet packet, int counter)
{
	rig_send(rig, from, packet);
	return PASSED(&rig->relay, counter);
}

bool rig_answers(struct rig *rig, const struct udp_path *from, struct packet packet,
		 struct packet answer, int counter)
{
	rig_send(rig, from, packet);
	return SENT(&rig->relay, counter) && rig_sent(rig, from, answer, false);
}

bool rig_relays(struct rig *rig, const struct udp_path *from, struct packet packet,
		const struct udp_path *to, struct packet expected, int counter)
{
	__be16 check;

	rig_send(rig, from, packet);
	/* One whole checksum in 65,535 cannot be told from a partial one. */
	check = load16(rig->relay.in.bytes + path_payload_offset(from) - 2);
	return SENT(&rig->relay, counter) &&
	       rig_sent(rig, to, expected, check != path_pseudo_sum(from, packet.length));
}

bool rig_ponged(const struct rig *rig, const struct udp_path *to, __u8 number, __u16 sequence,
		__u64 sent_ns)
{
	struct packet pong = PACKET(5 | number << 5, sequence, sequence >> 8);
	__u64 clock = load64(rig->relay.out.bytes + path_payload_offset(to) + pong.length);
	__u64 steps = clock - rig->config.promul_clock_at_zero;

	packet_put(&pong, clock, sizeof(clock));
	if (!SENT(&rig->relay, COUNTER_PROMUL_PING_ANSWERED) || !rig_sent(rig, to, pong, false))
		return false;
	if (steps >= sent_ns / 100 && steps <= monotonic_ns() / 100)
		return true;
	printf("# the clock is %llu steps on, and not about %llu\n", steps, sent_ns / 100);
	return false;
}
