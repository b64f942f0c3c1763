/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A match in the simulated world. It aborts if a payload comes twice, or altered. */
#ifndef XRELAY_TEST_SDK_MATCH_H
#define XRELAY_TEST_SDK_MATCH_H

#include "planner.h"

/* What one end sends: a payload in each frame. */
struct stream {
	/* Those that were refused included. */
	__u32 sent;
	__u32 received;
	__u64 arrived_us;
	__u64 longest_gap_us;
};

extern struct match {
	__u64 frame_us;
	bool idle;
	struct stream streams[2];
} match;

/* A new world. The tickets may be changed before match_join(). */
void match_prepare(__u64 seed);
/* Starts both ends, plays until they have settled, and begins to count. */
void match_join(void);
void match_play(__u64 ms);
/* Lets what is under way arrive, and returns how many payloads never did, both ways. */
__u32 match_lost(void);
/* The longest that either end has gone without a payload, up to now. */
__u64 match_longest_gap_ms(void);
/* Counts from nothing again. */
void match_recount(void);

#endif /* XRELAY_TEST_SDK_MATCH_H */
