// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The loads of rooms. Each room has a host and a player, written straight into the maps. */
#include <err.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "bench.h"
#include "room_maps.h"
#include "sessions.h"

#define EDGEGAP_HOST_PORT 8888
#define EDGEGAP_PLAYER_PORT 9999
#define PROMUL_PORT 4098
#define PLAYER_SEAT 1
#define ADDRESS_SEED 1
/* Whoever was heard then stays settled, and never falls silent. */
#define FUTURE_NS (1ULL << 62)

static void put(int map, const void *key, const void *value)
{
	if (bpf_map_update_elem(map, key, value, BPF_ANY))
		err(1, "cannot fill the maps of rooms");
}

static bool uses_ipv6(const struct rooms *rooms, enum room_role role)
{
	return role == ROOM_HOST ? rooms->kind.host_ipv6 : rooms->kind.player_ipv6;
}

static struct host member_host(__u32 room, enum room_role role)
{
	return host_make(bench_client_address(room), BENCH_SERVER_PORT + role);
}

static struct host relay_host(const struct rooms *rooms, enum room_role role)
{
	__u16 edgegap_port = role == ROOM_HOST ? EDGEGAP_HOST_PORT : EDGEGAP_PLAYER_PORT;

	return host_make(BENCH_RELAY_ADDRESS, rooms->kind.promul ? PROMUL_PORT : edgegap_port);
}

static struct udp_path path_of(const struct rooms *rooms, __u32 room, enum room_role role)
{
	struct host peer = member_host(room, role), relay = relay_host(rooms, role);
	struct udp_path path = { .peer = widen(peer.endpoint.address, uses_ipv6(rooms, role)),
				 .local = widen(relay.endpoint.address, uses_ipv6(rooms, role)),
				 .peer_port = peer.endpoint.port,
				 .local_port = relay.endpoint.port };

	memcpy(path.link.peer_mac, peer.mac, ETH_ALEN);
	memcpy(path.link.relay_mac, relay.mac, ETH_ALEN);
	return path;
}

static __u32 seat_of(enum room_role role)
{
	return role == ROOM_HOST ? ROOM_HOST_SEAT : PLAYER_SEAT;
}

static __u32 user_of(enum room_role role)
{
	return 1 + role;
}

static __u64 member_key(const struct rooms *rooms, __u32 room, enum room_role role)
{
	struct udp_path path = path_of(rooms, room, role);

	return rooms->kind.promul ? promul_member_key(&path, ADDRESS_SEED) :
				    room_key(room, user_of(role));
}

static void put_member(const struct rooms *rooms, __u32 room, enum room_role role, bool settled)
{
	const struct room_binding binding = { .path = path_of(rooms, room, role),
					      .heard_ns = FUTURE_NS,
					      .settled_ns = settled ? FUTURE_NS : 0,
					      .seat = seat_of(role),
					      .order = room * ROOM_ROLES + role };
	struct room_member member = { .allowed = binding.path.peer };
	__u64 key = member_key(rooms, room, role);

	if (rooms->kind.promul)
		member = (struct room_member){ .protocol = ROOM_PROMUL,
					       .stage = PROMUL_SEATED,
					       .room = room };
	member.bindings[rooms->kind.promul ? ROOM_PLAYER : role] = binding;
	put(rooms->members, &key, &member);
}

static void put_seat(const struct rooms *rooms, __u32 room, enum room_role role)
{
	const struct room_seat seat = { .key = room_key(room, seat_of(role)),
					.member = member_key(rooms, room, role),
					.path = path_of(rooms, room, role),
					.heard_ns = FUTURE_NS,
					.order = room * ROOM_ROLES + role };

	put(rooms->seats, &seat.key, &seat);
	put(rooms->orders, &seat.order, &(struct room_order){});
}

void rooms_make(struct rooms *rooms, __u32 count)
{
	const struct room room = { .protocol = rooms->kind.promul ? ROOM_PROMUL : ROOM_EDGEGAP };

	for (__u32 number = 0; number < count; number++) {
		put(rooms->rooms, &number, &room);
		for (enum room_role role = 0; role < ROOM_ROLES; role++) {
			put_member(rooms, number, role, true);
			put_seat(rooms, number, role);
		}
	}
	rooms->count = count;
}

void rooms_clear(struct rooms *rooms)
{
	for (__u32 number = 0; number < rooms->count; number++) {
		bpf_map_delete_elem(rooms->rooms, &number);
		for (enum room_role role = 0; role < ROOM_ROLES; role++) {
			bpf_map_delete_elem(rooms->members,
					    &(__u64){ member_key(rooms, number, role) });
			bpf_map_delete_elem(rooms->seats,
					    &(__u64){ room_key(number, seat_of(role)) });
		}
	}
	rooms->count = 0;
}

static enum room_role sender_of(struct load load)
{
	return load.kind == LOAD_ROOM_TO_PLAYER ? ROOM_HOST : ROOM_PLAYER;
}

void rooms_unsettle(const struct rooms *rooms)
{
	for (__u32 number = 0; number < rooms->count; number++)
		put_member(rooms, number, ROOM_PLAYER, false);
}

/* These two write what comes before the game's bytes, and return its size. */
static size_t edgegap_head(__u8 *packet, __u32 room, enum room_role sender)
{
	const struct edgegap_header header = { user_of(sender), room, EDGEGAP_DATA };

	memcpy(packet, &header, sizeof(header));
	if (sender == ROOM_PLAYER)
		return sizeof(header);
	store32(packet + sizeof(header), PLAYER_SEAT);
	return sizeof(header) + sizeof(__u32);
}

static size_t promul_head(__u8 *packet, struct load load, __u16 sequence)
{
	const struct promul_channeled head = { PROMUL_CHANNELED, sequence, PROMUL_SEQUENCED };
	const struct promul_message message = { PROMUL_DATA, sender_of(load) == ROOM_HOST ?
								     PLAYER_SEAT :
								     ROOM_HOST_SEAT };
	size_t at = 1;

	packet[0] = PROMUL_UNRELIABLE;
	if (load.kind == LOAD_ROOM_SEQUENCED) {
		memcpy(packet, &head, sizeof(head));
		at = sizeof(head);
	}
	memcpy(packet + at, &message, sizeof(message));
	return at + sizeof(message);
}

void rooms_frame(const struct rooms *rooms, struct load load, __u64 turn, struct frame *frame)
{
	enum room_role sender = sender_of(load);
	__u32 room = bench_room(turn, rooms->count);
	struct host from = member_host(room, sender), to = relay_host(rooms, sender);
	__u8 packet[PROMUL_MAX_DATAGRAM] = {};
	size_t head = rooms->kind.promul ?
			      promul_head(packet, load, bench_room_sequence(turn, rooms->count)) :
			      edgegap_head(packet, room, sender);

	if (load.kind == LOAD_ROOM_SETTLING)
		put_member(rooms, room, sender, false);
	frame_build(frame, &from, &to, packet, head + load.payload);
	if (uses_ipv6(rooms, sender))
		frame_widen(frame);
}

static int open_map(const char *pins, const char *name)
{
	int map = relay_pin_open(pins, name);

	if (map < 0)
		errx(1, "%s must hold %s", pins, name);
	return map;
}

void rooms_open(struct rooms *rooms, const char *pins)
{
	/* Rates are enforced, and these are never reached. */
	const struct room_config config = {
		.edgegap_host_port = htons(EDGEGAP_HOST_PORT),
		.edgegap_player_port = htons(EDGEGAP_PLAYER_PORT),
		.promul_port = htons(PROMUL_PORT),
		.addresses = { widen(htonl(BENCH_RELAY_ADDRESS), false),
			       widen(htonl(BENCH_RELAY_ADDRESS), true) },
		.packet_ns = 1,
		.kilobyte_ns = 1,
		.daemon_seen_ns = FUTURE_NS,
		.address_seed = ADDRESS_SEED,
	};

	*rooms = (struct rooms){ .rooms = open_map(pins, "room_map"),
				 .members = open_map(pins, "room_member_map"),
				 .seats = open_map(pins, "room_seat_map"),
				 .orders = open_map(pins, "room_order_map") };
	put(open_map(pins, "room_config_map"), &(__u32){ 0 }, &config);
}

/* The number after @label in a file of /proc. */
static double proc_number(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, label, strlen(label))) {
			fclose(file);
			return strtod(line + strlen(label), NULL);
		}
	}
	errx(1, "%s has no '%s'", path, label);
}

/* By the maps' own account, which leaves out what the allocator rounds up. */
static double maps_mib(const char *pins)
{
	char path[PATH_MAX];
	double bytes = 0;
	glob_t maps;

	snprintf(path, sizeof(path), "%s/room_*", pins);
	if (glob(path, 0, NULL, &maps))
		errx(1, "%s holds no maps of rooms", pins);
	for (size_t i = 0; i < maps.gl_pathc; i++) {
		int map = bpf_obj_get(maps.gl_pathv[i]);

		snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", map);
		bytes += proc_number(path, "memlock:");
		close(map);
	}
	globfree(&maps);
	return bytes / (1 << 20);
}

static double slab_mib(void)
{
	return proc_number("/proc/meminfo", "SUnreclaim:") / 1024;
}

void rooms_print_memory(struct rooms *rooms, const char *pins, __u32 count)
{
	double empty = maps_mib(pins), slab = slab_mib();
	int books = open_map(pins, "room_book_map");

	rooms_make(rooms, count);
	for (__u32 number = 0; number < count; number++) {
		struct room_name name = {};

		snprintf(name.text, sizeof(name.text), "%u", number);
		put(books, &name, &(struct room_book){ .room = number });
	}
	printf("empty: %.0f MiB\n", empty);
	printf("%u rooms of two: %.0f MiB by the maps' account, %.0f MiB by the slab's\n", count,
	       maps_mib(pins), empty + slab_mib() - slab);
}
