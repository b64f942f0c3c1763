/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The parts of the SDK's fuzzer. */
#ifndef XRELAY_FUZZ_SDK_H
#define XRELAY_FUZZ_SDK_H

#include "../../sdk/support/by_hand.h"
#include "../support/fuzz.h"

/* The lowest bit of a step's "who" is the end, and the next ones say where a datagram is from. */
enum action {
	DATAGRAM,
	/* The answer to a report, if one is due. */
	UPDATE,
	TICKET,
	/* For relay_client_apply_route(): the kind, the count and the tokens. */
	TOKENS,
	PAYLOAD,
	/* Gives each end what the other has queued. */
	CARRY,
	ACTIONS
};

enum fix {
	FIX_STAMP = 0x01,
	/* Tags a packet, seals an update, or encodes a ticket and gives it the usual keys. */
	FIX_PROOF = 0x02,
	/* Seals the tokens, which are written in the clear, and gives them the usual key. */
	FIX_TOKENS = 0x04,
	/* An update's is that of the last report. */
	FIX_SEQUENCE = 0x08,
	FIX_ALL = 0x0f,
};

/* Every route has its key. */
extern struct route_ticket usual_route;
/* What each action has achieved. */
extern unsigned int successes[ACTIONS];

/* The linker's name for the SDK's end_start(). */
bool __real_end_start(void *end, size_t queue_size);

/* fixes.c */
void fix_packet(struct route_packet *packet, __u8 fixes);
/* Whether it has the tag or the token that a key of the session gives. */
bool packet_is_authentic(const struct route_packet *packet);
void fix_tokens(__u8 *tokens, size_t size, int kind);
/* Undoes the seals of the first token and the last. */
void open_tokens(__u8 *tokens, size_t size, int kind);

#endif /* XRELAY_FUZZ_SDK_H */
