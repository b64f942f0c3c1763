/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A relay with rooms and no daemon: the test fills the maps. A peer is its
 * struct udp_path. Packets are written out byte by byte from the protocols'
 * descriptions, and not with the program's own structures.
 */
#ifndef XRELAY_TEST_ROOM_H
#define XRELAY_TEST_ROOM_H

#include "relay.h"
#include "room_maps.h"

#define HOST_PORT 8888
#define PLAYER_PORT 9999
#define PROMUL_PORT 4098
#define FIRST_ROOM_PORT 7680
#define LAST_ROOM_PORT 7950
#define RIG_ROOMS 16
#define RIG_SEATS ((size_t)RIG_ROOMS * ROOM_AVERAGE_MEMBERS)

struct packet {
	size_t length;
	__u8 bytes[1500];
};

#define PACKET(...) ((struct packet){ sizeof((__u8[]){ __VA_ARGS__ }), { __VA_ARGS__ } })

struct rig {
	struct relay relay;
	struct room_config config;
	/* Unless set, the configuration is rewritten often enough to pass for a daemon's. */
	bool daemon_is_dead;
	int configs, limits, rooms, members, seats;
	struct room_order *orders;
	__u32 orders_used;
};

/* Loading is slow, so a program does it once and each of its tests starts from empty maps. */
#define ROOM_FIXTURE(name)                                         \
	static struct rig loaded;                                  \
	static void __attribute__((constructor)) name##_load(void) \
	{                                                          \
		rig_start(&loaded);                                \
	}                                                          \
	FIXTURE(name)                                              \
	{                                                          \
		struct rig rig;                                    \
	};                                                         \
	FIXTURE_SETUP(name)                                        \
	{                                                          \
		self->rig = loaded;                                \
		rig_reset(&self->rig);                             \
	}                                                          \
	FIXTURE_TEARDOWN(name)                                     \
	{                                                          \
		relay_log_counters(&self->rig.relay);              \
	}

/* Peers and frames: room_frame.c */

union xrelay_ip ip_make(const char *text);
/* To the relay's first address of the same family. The MAC is made from address and port. */
struct udp_path path_make(const char *address, __u16 port, __u16 relay_port);
/* Where the IP header and the payload of a frame on this path begin. */
size_t path_network_offset(const struct udp_path *path);
size_t path_payload_offset(const struct udp_path *path);
/* What a peer sends, and what it must get. */
void frame_from(struct frame *frame, const struct udp_path *path, const struct packet *packet);
void frame_to(struct frame *frame, const struct udp_path *path, const struct packet *packet,
	      __be16 ip_id);
/* What a sender with checksum offload leaves in the field. */
__u16 path_pseudo_sum(const struct udp_path *path, size_t length);

/* Packets: room_frame.c */

/* Appends the low @size bytes of @value. */
void packet_put(struct packet *packet, __u64 value, size_t size);
struct packet packet_join(struct packet head, struct packet tail);
struct packet packet_random(__u64 *random, size_t length);
struct packet packet_hex(const char *hex);
/* With zeros, or cut short. */
struct packet packet_sized(struct packet packet, size_t length);

/* @user is a room_key(). */
struct packet edgegap_ping(__u64 user);
struct packet edgegap_from_player(__u64 user, struct packet payload);
struct packet edgegap_to_host(__u32 connection, struct packet payload);
struct packet edgegap_from_host(__u64 user, __u32 connection, struct packet payload);
struct packet edgegap_to_player(struct packet payload);
struct packet promul_unreliable(__u8 number, __u64 id, struct packet data);
struct packet promul_sequenced(__u8 number, __u16 sequence, __u64 id, struct packet data);
struct packet promul_probe(__u8 first, __u32 size);

/* The maps */

void rig_start(struct rig *rig);
/* What that does once the relay has started. */
void rig_open(struct rig *rig);
/* Empties rooms, members and seats. */
void rig_empty(struct rig *rig);
/* That, and the configuration and the strangers' limits too. */
void rig_reset(struct rig *rig);
/* Writes both configurations. */
void rig_apply(struct rig *rig);
void rig_set_device(struct rig *rig, bool no_headroom, bool gateway);
/* Refills every stranger's bucket, and sets when the one that they share is full. */
void rig_set_strangers(struct rig *rig, __u32 kind, __u64 all_full_ns);
__u64 rig_strangers(const struct rig *rig, __u32 kind);

/* These end the test if they fail. */
void map_read(int map, const void *key, void *value);
void map_write(int map, const void *key, const void *value);

#define MAP_GET(map, type, key_type, key)      \
	({                                     \
		key_type key_ = (key);         \
		type found_;                   \
		map_read(map, &key_, &found_); \
		found_;                        \
	})
#define MAP_SET(map, type, key_type, key, field, value)             \
	do {                                                        \
		key_type place_ = (key);                            \
		type entry_ = MAP_GET(map, type, key_type, place_); \
		entry_.field = (value);                             \
		map_write(map, &place_, &entry_);                   \
	} while (0)
#define ROOM(rig, key) MAP_GET((rig)->rooms, struct room, __u32, key)
#define MEMBER(rig, key) MAP_GET((rig)->members, struct room_member, __u64, key)
#define SEAT(rig, key) MAP_GET((rig)->seats, struct room_seat, __u64, key)
#define SET_ROOM(rig, ...) MAP_SET((rig)->rooms, struct room, __u32, __VA_ARGS__)
#define SET_MEMBER(rig, ...) MAP_SET((rig)->members, struct room_member, __u64, __VA_ARGS__)
#define SET_SEAT(rig, ...) MAP_SET((rig)->seats, struct room_seat, __u64, __VA_ARGS__)

void rig_add_room(struct rig *rig, __u32 room, enum room_protocol protocol);
/* Both return the member's key. An Edgegap user is all zeros, as bpftool would write it. */
__u64 rig_add_user(struct rig *rig, __u32 room, __u32 user);
/* It has a seat only at the last stage. */
__u64 rig_add_member(struct rig *rig, const struct udp_path *path, __u32 room, __u32 seat,
		     __u8 number, enum promul_stage stage);
/* As if this binding's last packet had come that long ago. */
void rig_age(struct rig *rig, __u64 member, enum room_role role, __u64 milliseconds);

/* Running frames. What returns a bool explains itself if false. */

/* Runs @rig->relay.in, and returns the verdict. */
int rig_run(struct rig *rig);
int rig_send(struct rig *rig, const struct udp_path *from, struct packet packet);
/* What @to must get. Of the frame that left, only the IPv4 identification is taken on trust. */
void rig_expect(const struct rig *rig, struct frame *frame, const struct udp_path *to,
		const struct packet *packet, bool checksum);
bool rig_sent(const struct rig *rig, const struct udp_path *to, struct packet packet,
	      bool checksum);

/* Each sends a packet, and checks the verdict, the counters and every byte. */
bool rig_drops(struct rig *rig, const struct udp_path *from, struct packet packet, int counter);
bool rig_passes(struct rig *rig, const struct udp_path *from, struct packet packet, int counter);
bool rig_answers(struct rig *rig, const struct udp_path *from, struct packet packet,
		 struct packet answer, int counter);
bool rig_relays(struct rig *rig, const struct udp_path *from, struct packet packet,
		const struct udp_path *to, struct packet expected, int counter);
/* Did the last frame draw this Pong? @sent_ns is CLOCK_MONOTONIC_COARSE before it was sent. */
bool rig_ponged(const struct rig *rig, const struct udp_path *to, __u8 number, __u16 sequence,
		__u64 sent_ns);

#endif /* XRELAY_TEST_ROOM_H */
