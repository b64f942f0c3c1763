/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The parts of the two fuzzers of the XDP program. */
#ifndef XRELAY_FUZZ_XDP_H
#define XRELAY_FUZZ_XDP_H

#include "../support/fuzz.h"
#include "room.h"
#include "turn_seed.h"

#define TURN_PORT 3478
#define TURN_OTHER_PORT 3479
#define TURN_SECURE_PORT 5349
#define FIRST_RELAYED_PORT 50000
#define PEER_CHANNEL 0x4000
#define HAIRPIN_CHANNEL 0x4001

/* A step is a frame, but for this action. */
#define ACTION_SETTING 0xff
#define SETTINGS 15

enum fix {
	FIX_LENGTHS = 0x01,
	/* A tag, a ping's token, a token's seal, or STUN's length and fingerprint. */
	FIX_PROOF = 0x02,
	FIX_STAMP = 0x04,
	FIX_CHECKSUM = 0x08,
	/* As a sender with offload leaves it. */
	FIX_PARTIAL_CHECKSUM = 0x10,
	FIX_ALL = 0x0f,
};

/* In a step's "who": the machine that the frame meets, where that can be chosen. */
enum machine { NO_HEADROOM = 0x01, SMALL_BUFFERS = 0x02, NO_MODULE = 0x04 };

/* in_process.c or in_kernel.c: where the program runs. */
void target_start(struct rig *rig);
void target_empty(void);
void target_prepare(__u8 machine);

/* world.c */
extern struct rig rig;

/* Each has a channel and a permission for its peer, and a channel to the next of its family. */
extern struct turn_user {
	struct udp_path client;
	struct udp_path peer;
} turn_users[4];

void world_start(void);
/* Sessions, members and allocations, all live. */
void world_fill(void);
void world_keep_time(void);
void world_change(__u8 setting);
struct host world_peer_relay(void);
/* The first is the host. */
struct udp_path world_member(enum room_protocol protocol, int seat);
__u64 world_user(int seat);

#define WORLD_SEATS 4

/* datagram.c */
struct datagram {
	/* The peer is its source. */
	struct udp_path path;
	bool ipv4;
	__u8 *ip;
	__u8 *udp;
	__u8 *payload;
	/* Both by the size of the frame, until datagram_read() has held them against the headers. */
	size_t length;
	size_t padding;
};

/* False if the frame has no room for the headers of its family. */
bool datagram_locate(struct datagram *datagram, struct frame *frame);
/* False unless it is one whole UDP datagram, without options. */
bool datagram_read(struct datagram *datagram, struct frame *frame);
bool datagram_checksum_holds(const struct datagram *datagram);

/* fixes.c */
void frame_fix(struct frame *frame, __u8 fixes);
/* For a ping of the right size. */
struct route_ping_claim ping_claim(const struct datagram *ping, __be32 named_address);
/* The plain size of a request's tokens, or 0 if it is no request with room for one. */
size_t request_token_size(const struct datagram *request);
size_t ping_size(__u8 type);

/* properties.c and entitled.c: they abort if the last frame was not treated as it must be. */
void check_frame(void);
void check_entitled(const struct datagram *in, const struct datagram *out);
void entitled_reset(void);
/* Does it count frames that are sent or passed, and has none done so yet? */
bool outcome_is_missing(enum xrelay_counter counter);

#endif /* XRELAY_FUZZ_XDP_H */
