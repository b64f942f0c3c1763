/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a game's client and server say to the backend, and what it answers.
 * Integers are little-endian; addresses and ports are in network order.
 * See Documentation/game-api.rst.
 */
#ifndef XRELAY_GAME_WIRE_H
#define XRELAY_GAME_WIRE_H

#include "route_wire.h"

#define GAME_WIRE_VERSION 1
#define GAME_UPDATE_PATH "/api/v1/update"

#define GAME_SLICE_SECONDS 10
#define GAME_CLIENT_RELAYS 16
#define GAME_SERVER_RELAYS 8
#define GAME_ROUTE_NAME 96
#define GAME_MAX_CLAIMS 255
#define GAME_MAX_TOKENS (ROUTE_MAX_RELAYS + 2)

enum game_end { GAME_CLIENT, GAME_SERVER };

/* There is no direct path, and neither end is told the other's address. */
#define GAME_RELAYS_ONLY 0x01

/*
 * As text, a ticket is this in URL-safe base64 without padding, cut off after its
 * claims. It holds all that the two ends need to find each other without a backend.
 */
struct game_ticket {
	__u8 version;
	__u8 end;
	__u8 flags;
	__u64 session_id;
	__u32 expires_at;
	/* Seals reports and updates, and is never sent. */
	__u8 message_key[XRELAY_KEY_SIZE];
	/* Opens this end's route and continue tokens. */
	__u8 token_key[XRELAY_KEY_SIZE];
	/* Both ends have it, to tag what they send directly. With the next, zero for relays only. */
	__u8 direct_key[XRELAY_KEY_SIZE];
	__be32 server_address;
	__be16 server_port;
	__u8 claims_size;
	/* Only a backend can read them. */
	__u8 claims[GAME_MAX_CLAIMS];
} __packed;

/* A request is this, the ticket's claims and a sealed report. The answer is a sealed update. */
struct game_request_head {
	__u8 version;
	__u8 claims_size;
} __packed;

/* Keeps an update from passing for a report, since one key seals both. */
enum game_message { GAME_REPORT = 1, GAME_UPDATE };

/* Loss is in hundredths of a percent. A path that is dead or unmeasured has this much. */
#define GAME_ALL_LOST 10000

struct game_path {
	__u32 rtt_us;
	__u32 jitter_us;
	__u16 loss;
} __packed;

struct game_measurement {
	__u64 relay_id;
	struct game_path path;
} __packed;

/* The backend's notes on a session, sealed. An end returns the latest, and zeros at first. */
struct game_notes {
	__u8 bytes[192];
};

/* The end wants relays to ping, with new tokens. */
#define GAME_WANTS_RELAYS 0x01
/* The latest route does not work, or was never set up. */
#define GAME_ROUTE_FAILED 0x02

struct game_report {
	__u8 message;
	__u8 flags;
	/*
	 * Rises with every report, and the update repeats it. Once an end knows the
	 * backend's clock it counts on in that, or a server's figures are not believed.
	 */
	__u64 sequence;
	/* The client's. */
	struct game_path direct;
	struct game_path route;
	__u8 relay_count;
	struct game_measurement relays[GAME_CLIENT_RELAYS];
	struct game_notes notes;
} __packed;
XRELAY_ASSERT_SIZE(struct game_report, 511);

enum game_update_kind { GAME_DIRECT, GAME_ROUTE, GAME_CONTINUE };

struct game_ping_target {
	__u64 relay_id;
	__be32 address;
	__be16 port;
	__u8 token[XRELAY_SHA256_SIZE];
} __packed;

/* After it come its relays to ping, then its sealed route or continue tokens in path order. */
struct game_update {
	__u8 message;
	__u64 sequence;
	/* The backend's clock, in Unix milliseconds. Expiries are in its seconds. */
	__u64 timestamp_ms;
	__u64 ping_expiry;
	/* For this update's tokens. */
	__u8 token_key[XRELAY_KEY_SIZE];
	/* Current, previous and next. */
	__u8 magics[3][8];
	/* This end as relays see it. A client's port is 0. */
	__be32 outside_address;
	__be16 outside_port;
	__u8 kind;
	__u8 relay_count;
	__u8 token_count;
	/* The relays of the route, to show to people. Zeros fill it up. */
	char route_name[GAME_ROUTE_NAME];
	struct game_notes notes;
} __packed;
XRELAY_ASSERT_SIZE(struct game_update, 378);

#define GAME_MAX_UPDATE                                                                      \
	(sizeof(struct game_update) + GAME_CLIENT_RELAYS * sizeof(struct game_ping_target) + \
	 GAME_MAX_TOKENS * ROUTE_SEALED_SIZE(sizeof(struct route_token)))

static inline size_t game_token_size(enum game_update_kind kind)
{
	return ROUTE_SEALED_SIZE(kind == GAME_ROUTE ? sizeof(struct route_token) :
						      sizeof(struct route_continue_token));
}

/* Each session has its own token key, so the nonce of a server's token begins with its id. */
static inline __u64 game_token_session(const __u8 *sealed)
{
	return load64(sealed);
}

/* What the two ends send straight to each other. No relay sees these. */
enum direct_type { DIRECT_TO_SERVER = 32, DIRECT_TO_CLIENT, DIRECT_PING, DIRECT_PONG };

/* In a direct ping, the header's version holds these. */
#define DIRECT_COPIES_WANTED 0x01
#define DIRECT_ROUTE_UNUSED 0x02

/* Game data, or a ping's sequence, follows. Sequences are shared with routed packets. */
struct direct_packet {
	__u8 type;
	struct route_header header;
	__u64 tag;
} __packed;

#endif /* XRELAY_GAME_WIRE_H */
