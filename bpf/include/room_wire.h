/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The two room protocols on the wire. Integers are little-endian.
 * See Documentation/room-protocols.rst.
 */
#ifndef XRELAY_ROOM_WIRE_H
#define XRELAY_ROOM_WIRE_H

#include "xrelay_types.h"

/* Edgegap */

enum edgegap_type { EDGEGAP_PING = 1, EDGEGAP_DATA };

enum edgegap_state {
	EDGEGAP_CHECKING = 1,
	EDGEGAP_VALID,
	EDGEGAP_INVALID,
	EDGEGAP_SESSION_TIMEOUT,
	EDGEGAP_ERROR
};

#define EDGEGAP_MAX_DATAGRAM 1200
#define EDGEGAP_MAX_PAYLOAD 1187
#define EDGEGAP_MAX_CONNECTION 0x7fffffff

/* Every datagram to the relay begins with this. In a host's DATA, a connection id follows. */
struct edgegap_header {
	__u32 user;
	__u32 session;
	__u8 type;
} __packed;
XRELAY_ASSERT_SIZE(struct edgegap_header, 9);

/* Promul */

enum promul_kind {
	PROMUL_UNRELIABLE = 1,
	PROMUL_CHANNELED,
	PROMUL_ACK,
	PROMUL_PING,
	PROMUL_PONG,
	PROMUL_CONNECT_REQUEST,
	PROMUL_CONNECT_ACCEPT,
	PROMUL_DISCONNECT,
	PROMUL_MTU_CHECK = 10,
	PROMUL_MTU_OK,
	PROMUL_MERGED = 13,
	PROMUL_SHUTDOWN_OK,
	PROMUL_PEER_NOT_FOUND,
	PROMUL_INVALID_PROTOCOL
};

/* A packet's first byte has its kind, its connection's number and this flag. */
#define PROMUL_FRAGMENT 0x80
#define PROMUL_KIND(first) ((first) & 0x1f)
#define PROMUL_NUMBER(first) ((first) >> 5 & 3)
#define PROMUL_FIRST(kind, number) ((kind) | (number) << 5)

enum promul_channel {
	PROMUL_RELIABLE,
	PROMUL_SEQUENCED,
	PROMUL_ORDERED,
	PROMUL_LATEST,
	PROMUL_CHANNELS
};

enum promul_type { PROMUL_DATA, PROMUL_KICK, PROMUL_CONNECTED = 0x10, PROMUL_DISCONNECTED = 0x12 };

#define PROMUL_PROTOCOL_ID 13
#define PROMUL_SMALLEST_MTU 508
#define PROMUL_MAX_DATAGRAM 1432
#define PROMUL_SEQUENCES 32768
/* Clocks count 100 ns steps from the year 1. This is 1970. */
#define PROMUL_UNIX_EPOCH 621355968000000000ULL

struct promul_channeled {
	__u8 first;
	__u16 sequence;
	__u8 channel;
} __packed;

struct promul_fragment {
	struct promul_channeled head;
	__u16 id;
	__u16 part;
	__u16 total;
} __packed;

/* The id is the target's on the way to the relay, and the author's from there. */
struct promul_message {
	__u8 type;
	__u64 id;
} __packed;

struct promul_pong {
	__u8 first;
	__u16 sequence;
	__u64 clock;
} __packed;

/* The relay's address follows, and then the join code. */
struct promul_connect_request {
	__u8 first;
	__u32 protocol;
	__u64 connect_time;
	__u32 local_id;
	__u8 address_size;
} __packed;

/* By how much @a is ahead of @b. */
static XRELAY_INLINE int promul_diff(__u32 a, __u32 b)
{
	return (int)((a - b + PROMUL_SEQUENCES / 2) % PROMUL_SEQUENCES) - PROMUL_SEQUENCES / 2;
}

/* The size of a packet of this kind with nothing after its header; 0 for one that we ignore. */
static XRELAY_INLINE __u32 promul_header_size(__u8 first)
{
	switch (PROMUL_KIND(first)) {
	case PROMUL_UNRELIABLE:
	case PROMUL_MTU_CHECK:
	case PROMUL_MTU_OK:
	case PROMUL_MERGED:
	case PROMUL_SHUTDOWN_OK:
	case PROMUL_PEER_NOT_FOUND:
		return 1;
	case PROMUL_CHANNELED:
		return first & PROMUL_FRAGMENT ? sizeof(struct promul_fragment) :
						 sizeof(struct promul_channeled);
	case PROMUL_ACK:
		return sizeof(struct promul_channeled);
	case PROMUL_PING:
		return offsetof(struct promul_pong, clock);
	case PROMUL_PONG:
		return sizeof(struct promul_pong);
	case PROMUL_CONNECT_REQUEST:
		return sizeof(struct promul_connect_request);
	case PROMUL_DISCONNECT:
		return 1 + sizeof(__u64);
	default:
		return 0;
	}
}

#endif /* XRELAY_ROOM_WIRE_H */
