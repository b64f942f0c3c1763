/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_BENCH_FEEDER_H
#define XRELAY_BENCH_FEEDER_H

#include "xrelay_types.h"

#define FEED_FRAMES (1 << 19)

/* The start of a frame. The rest is the same in all frames of a load. */
struct feed_head {
	__u8 bytes[192];
};

/* What tells the frames of two rooms or allocations apart. The last replaces the sender's address. */
enum feed_room_field {
	FEED_ADDRESS_ONLY,
	FEED_EDGEGAP_SESSION,
	FEED_PROMUL_SEQUENCE,
	FEED_RELAYED_PORT
};

#endif /* XRELAY_BENCH_FEEDER_H */
