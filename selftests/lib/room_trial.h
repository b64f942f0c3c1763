/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One packet of each kind that the rooms send on or answer, between any two paths. */
#ifndef XRELAY_TEST_ROOM_TRIAL_H
#define XRELAY_TEST_ROOM_TRIAL_H

#include "room.h"

#define UDP_LENGTH(path) (path_payload_offset(path) - 4)
#define UDP_CHECK(path) (path_payload_offset(path) - 2)

enum checksum { WHOLE, ZERO, PARTIAL, DAMAGED, CHECKSUMS };
/* Up to PROBE, they carry their checksum over. */
enum traffic { UP, DOWN, UNRELIABLE, SEQUENCED, PROBE, STATE, REFUSAL, PONG, UNKNOWN, TRAFFICS };

/* A packet, and what must become of it. */
struct trial {
	struct udp_path from, to;
	struct packet in, out;
	int counter;
};

/* Takes one digit off a number that counts through every combination. */
static inline unsigned int digit(unsigned int *number, unsigned int base)
{
	unsigned int value = *number % base;

	*number /= base;
	return value;
}

struct udp_path random_path(__u64 *random, bool ipv6, int tags);
/* Changes a bit of its headers, or cuts it short. */
void frame_mangle(struct frame *frame, const struct udp_path *path, __u64 *random);
/*
 * Runs @packet, with @padding after it in the frame. DAMAGED changes its byte at @victim.
 * Returns whether its checksum says anything of the payload; if not, nothing was damaged.
 */
bool rig_send_as(struct rig *t, const struct udp_path *from, const struct packet *packet,
		 enum checksum checksum, size_t victim, size_t padding);
/* Given both paths: makes a room with random numbers, the only one, and fills in the rest. */
void trial_set_up(struct rig *t, struct trial *trial, enum traffic traffic, struct packet data);
/* Checks the verdict, the counters and every byte. */
bool trial_run(struct rig *t, const struct trial *trial, enum traffic traffic,
	       enum checksum checksum, size_t padding);

#endif /* XRELAY_TEST_ROOM_TRIAL_H */
