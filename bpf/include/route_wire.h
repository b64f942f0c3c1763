/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The route protocol on the wire. Integers are little-endian; addresses and
 * ports are in network order. See Documentation/protocol.rst.
 */
#ifndef XRELAY_ROUTE_WIRE_H
#define XRELAY_ROUTE_WIRE_H

#include "xrelay_types.h"

enum route_type {
	ROUTE_REQUEST = 1,
	ROUTE_RESPONSE,
	ROUTE_CLIENT_TO_SERVER,
	ROUTE_SERVER_TO_CLIENT,
	ROUTE_SESSION_PING,
	ROUTE_SESSION_PONG,
	ROUTE_CONTINUE_REQUEST,
	ROUTE_CONTINUE_RESPONSE,
	ROUTE_CLIENT_PING,
	ROUTE_CLIENT_PONG,
	ROUTE_RELAY_PING,
	ROUTE_RELAY_PONG,
	ROUTE_SERVER_PING,
	ROUTE_SERVER_PONG,
	ROUTE_TYPE_END
};

#define ROUTE_MAX_PACKET 1400
#define ROUTE_MAX_PAYLOAD 1200
#define ROUTE_MAX_RELAYS 5
/* What a packet is charged against its envelope beyond its own length. */
#define ROUTE_ENVELOPE_OVERHEAD 30

/* Both in network order. */
struct endpoint {
	__be32 address;
	__be16 port;
};

static XRELAY_INLINE bool endpoint_equal(struct endpoint a, struct endpoint b)
{
	return a.address == b.address && a.port == b.port;
}

/* Every packet begins with this. Pittle and chonkle together are the stamp. */
struct route_prefix {
	__u8 type;
	__u8 pittle[2];
	__u8 chonkle[15];
} __packed;
XRELAY_ASSERT_SIZE(struct route_prefix, 18);

struct route_header {
	__u64 sequence;
	__u64 session_id;
	__u8 session_version;
} __packed;
XRELAY_ASSERT_SIZE(struct route_header, 17);

/* Types 2 to 6 and 8. Game data or a ping sequence may follow. */
struct route_session_packet {
	struct route_prefix prefix;
	struct route_header header;
	__u64 tag;
} __packed;
XRELAY_ASSERT_SIZE(struct route_session_packet, 43);

struct route_client_ping {
	struct route_prefix prefix;
	__u64 sequence;
	__u64 session_id;
	__u64 expire_timestamp;
	__u8 token[XRELAY_SHA256_SIZE];
} __packed;
XRELAY_ASSERT_SIZE(struct route_client_ping, 74);

struct route_relay_ping {
	struct route_prefix prefix;
	__u64 sequence;
	__u64 expire_timestamp;
	__u8 internal;
	__u8 token[XRELAY_SHA256_SIZE];
} __packed;
XRELAY_ASSERT_SIZE(struct route_relay_ping, 67);

struct route_server_ping {
	struct route_prefix prefix;
	__u64 sequence;
	__u64 expire_timestamp;
	__u8 token[XRELAY_SHA256_SIZE];
} __packed;
XRELAY_ASSERT_SIZE(struct route_server_ping, 66);

/* A pong is its ping with the next type, cut off before the expiry. */
#define ROUTE_PONG_SIZE(ping) offsetof(ping, expire_timestamp)

struct route_token {
	__u8 session_key[XRELAY_KEY_SIZE];
	__u64 expire_timestamp;
	__u64 session_id;
	__u32 kbps_up;
	__u32 kbps_down;
	__be32 next_address;
	__be32 prev_address;
	__be16 next_port;
	__be16 prev_port; /* 0: the first relay learns it from the request */
	__u8 session_version;
	__u8 next_internal;
	__u8 prev_internal;
} __packed;
XRELAY_ASSERT_SIZE(struct route_token, 71);

struct route_continue_token {
	__u64 expire_timestamp;
	__u64 session_id;
	__u8 session_version;
} __packed;
XRELAY_ASSERT_SIZE(struct route_continue_token, 17);

/* A sealed token is nonce, ciphertext and authenticator. */
#define ROUTE_SEALED_SIZE(plain) (XRELAY_NONCE_SIZE + (plain) + XRELAY_AUTHENTICATOR_SIZE)

/* What a ping token vouches for, in the order in which it is hashed. */
struct route_ping_claim {
	__u64 expire_timestamp;
	__be32 from_address;
	__be32 to_address;
	__be16 from_port;
	__be16 to_port;
};

/*
 * Header tags and ping tokens are both SHA-256 over a key and a short tail,
 * which fit one block. The tail is held in words, SHA-256's end mark included,
 * so that it reaches the hash in registers.
 */
struct keyed_tail {
	__u64 words[3];
	__u32 size;
};

#define KEYED_TAIL_END_MARK 0x80ULL

static XRELAY_INLINE struct keyed_tail route_header_tail(__u8 type,
							 const struct route_header *header)
{
	const __u8 *bytes = (const __u8 *)header;

	return (struct keyed_tail){
		.words = { type | load64(bytes) << 8, load64(bytes + 7),
			   load16(bytes + 15) | KEYED_TAIL_END_MARK << 16 },
		.size = sizeof(type) + sizeof(*header),
	};
}

/* That of the same sender's next packet of this type. */
static XRELAY_INLINE struct keyed_tail route_next_tail(__u8 type, const struct route_header *header)
{
	struct keyed_tail tail = route_header_tail(type, header);
	__u64 next = load64(header) + 1;

	tail.words[0] = type | next << 8;
	tail.words[1] = (tail.words[1] & ~0xffULL) | next >> 56;
	return tail;
}

static XRELAY_INLINE struct keyed_tail route_ping_tail(const struct route_ping_claim *claim)
{
	const __u8 *bytes = (const __u8 *)claim;

	return (struct keyed_tail){
		.words = { load64(bytes), load64(bytes + 8),
			   load32(bytes + 16) | KEYED_TAIL_END_MARK << 32 },
		.size = offsetof(struct route_ping_claim, to_port) + sizeof(claim->to_port),
	};
}

#endif /* XRELAY_ROUTE_WIRE_H */
