/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reading and writing STUN messages. It knows nothing of the rest of the daemon. */
#ifndef XRELAY_TURN_STUN_H
#define XRELAY_TURN_STUN_H

#include "turn_wire.h"

#define STUN_MAX_UNKNOWN 16
/* Above any answer of ours, and what every path carries whole. */
#define STUN_MAX_ANSWER 548

enum stun_fault { STUN_SOUND, STUN_MALFORMED, STUN_BAD_FINGERPRINT };

struct stun_value {
	/* NULL if the attribute is absent. */
	const __u8 *bytes;
	size_t length;
};

struct stun_message {
	const __u8 *bytes;
	__u16 type;
	/* Where the first of each known attribute begins, or 0. */
	__u32 offsets[STUN_RESERVATION_TOKEN + 1];
	__u32 algorithms_offset;
	/* Where those end that count: what follows integrity does not. */
	__u32 end;
	bool fingerprinted;
	/* A known attribute has a length that it cannot have, and counts as absent. */
	bool misshapen;
	size_t unknown_count;
	__be16 unknown[STUN_MAX_UNKNOWN];
};

struct stun_key {
	/* STUN_INTEGRITY or STUN_INTEGRITY_SHA256. */
	enum stun_attribute integrity;
	__u8 bytes[XRELAY_SHA256_SIZE];
	size_t size;
};

enum stun_fault stun_parse(struct stun_message *message, const __u8 *bytes, size_t size);
struct stun_value stun_value(const struct stun_message *message, enum stun_attribute type);
/* The next of @value's type. */
struct stun_value stun_next_value(const struct stun_message *message, struct stun_value value);
bool stun_verify(const struct stun_message *message, const struct stun_key *key);

static inline bool stun_has(const struct stun_message *message, enum stun_attribute type)
{
	return stun_value(message, type).bytes;
}

struct stun_answer {
	__u8 bytes[STUN_MAX_ANSWER];
	size_t size;
};

void stun_begin(struct stun_answer *answer, const struct stun_message *request);
void stun_add(struct stun_answer *answer, enum stun_attribute type, const void *value,
	      size_t length);
void stun_add_error(struct stun_answer *answer, unsigned int code);
/* @key may be NULL. */
void stun_finish(struct stun_answer *answer, __u16 type, const struct stun_key *key,
		 bool fingerprint);

enum stun_code {
	STUN_OK = 200,
	STUN_BAD_REQUEST = 400,
	STUN_UNAUTHENTICATED = 401,
	STUN_FORBIDDEN = 403,
	STUN_UNKNOWN_ATTRIBUTE = 420,
	STUN_ALLOCATION_MISMATCH = 437,
	STUN_STALE_NONCE = 438,
	STUN_FAMILY_UNSUPPORTED = 440,
	STUN_WRONG_CREDENTIALS = 441,
	STUN_TRANSPORT_UNSUPPORTED = 442,
	STUN_FAMILY_MISMATCH = 443,
	STUN_QUOTA_REACHED = 486,
	STUN_NO_CAPACITY = 508,
	STUN_CODES,
};

/* NULL for a code that we never give. */
const char *stun_reason(unsigned int code);

#endif /* XRELAY_TURN_STUN_H */
