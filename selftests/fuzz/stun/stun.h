/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The parts of the TURN daemon's fuzzer. */
#ifndef XRELAY_FUZZ_STUN_H
#define XRELAY_FUZZ_STUN_H

#include "../../../tools/turn/connection.h"
#include "../support/fuzz.h"

#define REALM "turn.example"
#define SECRET "a secret for the fuzzer"
#define CLIENTS 6

/* A step is a message from the client in its "who", but for these. */
enum action { ACTION_FROM_PEER = 0xfd, ACTION_SETTING, ACTION_HANG_UP };

enum fix {
	/* The cookie, the padding and the length. */
	FIX_HEADER = 0x01,
	/* These append attributes. The token is the last that was given out. */
	FIX_TOKEN = 0x02,
	FIX_CREDENTIALS = 0x04,
	FIX_SHA1 = 0x08,
	FIX_SHA256 = 0x10,
	FIX_FINGERPRINT = 0x20,
	/* Signs with the SHA-256 of the password, and not its MD5. */
	FIX_SHA256_KEY = 0x40,
	FIX_OTHER_USER = 0x80,
};

struct message {
	size_t size;
	__u8 bytes[FUZZ_MAX_STEP + 512];
};

/* fixes.c */
extern __u64 last_token;

void message_add(struct message *message, __u16 type, const void *value, size_t length);
void message_fix(struct message *message, __u8 fixes, const struct turn_flow *flow);

/* host.c: the daemon on a host that has no sockets. */
void host_reset(void);
void host_change(__u8 setting);
/* The next udp_receive() hands this over. */
extern struct udp_datagram arriving;

#endif /* XRELAY_FUZZ_STUN_H */
