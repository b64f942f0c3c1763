/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_BENCH_H
#define XRELAY_BENCH_H

#include "frame.h"
#include "relay_maps.h"
#include "turn_seed.h"

enum load_kind {
	LOAD_FORWARD,
	LOAD_ROUTE_REQUEST,
	LOAD_PING,
	LOAD_JUNK,
	/* In rooms. All but the first go from the player to the host. */
	LOAD_ROOM_TO_PLAYER,
	LOAD_ROOM_TO_HOST,
	LOAD_ROOM_SEQUENCED,
	LOAD_ROOM_SETTLING,
	/* In TURN. The last two come from a peer. */
	LOAD_TURN_CHANNEL,
	LOAD_TURN_SEND,
	LOAD_TURN_HAIRPIN,
	LOAD_TURN_CHANNEL_BACK,
	LOAD_TURN_DATA,
};

struct load {
	enum load_kind kind;
	size_t payload;
	__u32 run; /* frames in a row for one session; 0: one */
};

static inline bool load_is_for_rooms(struct load load)
{
	return load.kind >= LOAD_ROOM_TO_PLAYER && load.kind <= LOAD_ROOM_SETTLING;
}

static inline bool load_is_for_turn(struct load load)
{
	return load.kind >= LOAD_TURN_CHANNEL;
}

static inline bool load_is_from_peer(struct load load)
{
	return load.kind >= LOAD_TURN_CHANNEL_BACK;
}

union xrelay_ip widen(__be32 address, bool ipv6);
void frame_widen(struct frame *frame);

struct allocations {
	struct turn_seeder seeder;
	bool ipv6;
	__u32 count;
};

void allocations_open(struct allocations *allocations, const char *pins);
/* At least three, in place of those before. */
void allocations_make(struct allocations *allocations, __u32 count);
void allocations_frame(const struct allocations *allocations, struct load load, __u64 turn,
		       struct frame *frame);

struct room_kind {
	bool promul;
	bool player_ipv6;
	bool host_ipv6;
};

/* The maps of rooms, and what we have put in them. */
struct rooms {
	int rooms;
	int members;
	int seats;
	int orders;
	struct room_kind kind;
	__u32 count;
};

void rooms_open(struct rooms *rooms, const char *pins);
/* The first @count afresh. Their members are settled, and stay so. */
void rooms_make(struct rooms *rooms, __u32 count);
void rooms_clear(struct rooms *rooms);
/* Have the next packet of every player settle it. */
void rooms_unsettle(const struct rooms *rooms);
/* For LOAD_ROOM_SETTLING, this also unsettles the sender. */
void rooms_frame(const struct rooms *rooms, struct load load, __u64 turn, struct frame *frame);
/* Leaves the rooms in place. */
void rooms_print_memory(struct rooms *rooms, const char *pins, __u32 count);

/* Any program with the six route maps, and the sessions that we gave it. */
struct target {
	int program;
	struct relay_maps maps;
	bool stubbed; /* its digests are zero and its tokens plain */
	__u64 seed; /* of the session ids */
	__u32 sessions;
	__u32 extra_sessions; /* made by a load of route requests */
	__u32 session; /* of the last frame */
	__u64 frames;
	/* Of the frames that the feeder varies. */
	__u64 turns;
	__u64 first_sequence;
	__u64 (*sequences)[ROUTE_DIRECTIONS]; /* the last, for each session */
	__u64 random;
	struct rooms rooms;
	struct allocations allocations;
};

void target_open(struct target *target, const char *pins, bool advanced_filter);
void target_grow(struct target *target, __u32 sessions);
/* Delete the extra sessions, and all beyond the first @sessions. */
void target_shrink(struct target *target, __u32 sessions);
void target_next_frame(struct target *target, struct load load, struct frame *frame);
/* The counter that rises by one for each frame of @load that is handled right. */
__u64 target_progress(const struct target *target, struct load load);

struct feeder_bpf;

struct feeder_bpf *feeder_open(const struct target *target);
double measure_instructions(struct feeder_bpf *feeder, struct target *target, struct load load);
double measure_time(struct feeder_bpf *feeder, struct target *target, struct load load);
/* The module's own, assembled for user space. */
__u64 xrelay_sha256_ni(const __u8 *key, __u64 first, __u64 second, __u64 third, __u32 tail_size,
		       __u64 *digest);
unsigned __int128 xrelay_sha256_ni_pair(const __u8 *key, __u64 first, __u64 second, __u64 third,
					__u64 other_first, __u64 other_second);
/* The module's SHA-NI routine in nanoseconds a hash, or 0 if it cannot run here. */
double measure_hash(bool in_pairs);

#endif /* XRELAY_BENCH_H */
