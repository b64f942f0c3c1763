/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Who may allocate: users, shared secrets and nonces. */
#ifndef XRELAY_TURN_CREDENTIALS_H
#define XRELAY_TURN_CREDENTIALS_H

#include "turn.h"

struct identity {
	/* What verified the request, and signs its answer. */
	struct stun_key key;
	__u8 keys[TURN_KEY_KINDS][XRELAY_SHA256_SIZE];
	char username[TURN_MAX_USERNAME];
	__u16 user_offset;
	/* When its nonce was given out. */
	__u64 nonce_ns;
};

/* Reads users and secrets. If it gives false, it has said why, and the old ones stay. */
bool credentials_load(void);
/* STUN_OK, or the error. @book is that of the flow's allocation, or NULL. */
enum stun_code credentials_check(struct identity *identity, const struct stun_message *request,
				 const struct turn_flow *flow, const struct turn_book *book);
void credentials_challenge(struct stun_answer *answer, const struct turn_flow *flow);

/* users.c */
bool users_load(const char *path);
const char *user_password(const char *name);

/* tickets.c: proof that a flow's client got something from us, and when. They are not stored. */
#define TICKET_SIZE 16

void ticket_make(__u8 *ticket, const struct turn_flow *flow);
/* 0 if it is not ours for this flow, or older than @lifetime_ns. */
__u64 ticket_time(const __u8 *ticket, const struct turn_flow *flow, __u64 lifetime_ns);

#endif /* XRELAY_TURN_CREDENTIALS_H */
