/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The steps of Promul's fuzzer. A step's "who" is a client, and the first four share a port. */
#ifndef XRELAY_FUZZ_PROMUL_H
#define XRELAY_FUZZ_PROMUL_H

#include "../support/fuzz.h"

#define CLIENTS 6
#define ROOMS 2
#define FIRST_PORT 7680
#define MAX_REPEATS 200

enum fix {
	FIX_NUMBER = 0x01,
	/* A pong's is that of the last ping. A channel's counts from the one that is expected. */
	FIX_SEQUENCE = 0x02,
	FIX_ALL = 0x03,
};

/* A packet comes once, but for these. The first repeats it MAX_REPEATS times. */
enum action { ACTION_REPEAT = 0xc0, ACTION_DELETE_ROOM = 0xfe, ACTION_DELETE_MEMBER };

__u64 messages_relayed(void);

#endif /* XRELAY_FUZZ_PROMUL_H */
