/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Routes for games. An instance keeps nothing about a session: the ticket and the
 * notes that the client returns say it all. Only servers' reports are stored.
 */
#ifndef XRELAY_BACKEND_GAMES_GAMES_H
#define XRELAY_BACKEND_GAMES_GAMES_H

#include "../backend.h"
#include "game_wire.h"

#define MAX_LABEL 128
#define SERVER_REPORT_SECONDS 60
#define PING_TOKEN_SECONDS 60
#define MAX_SUSPECTS 10

/* Sealed in a ticket, and cut off after the relays that it names. */
struct claims {
	__u64 session_id;
	/* Hashed, or 0. */
	__u64 label;
	__u32 created_at;
	__u32 expires_at;
	__u32 kbps_up;
	__u32 kbps_down;
	__be32 server_address;
	__be16 server_port;
	/* 0: the one that asks. */
	__be32 client_address;
	__u8 end;
	__u8 flags;
	__u8 has_location;
	float latitude;
	float longitude;
	__u8 relay_count;
	__u64 relays[GAME_SERVER_RELAYS];
} __packed;

struct ticket_keys {
	__u8 message[XRELAY_KEY_SIZE];
	__u8 token[XRELAY_KEY_SIZE];
};

/* Of a route. Ids outlive a change to the relays file. */
struct relay_list {
	__u8 count;
	__u64 ids[ROUTE_MAX_RELAYS];
} __packed;

/* What a game_notes holds. */
struct notes {
	__u64 session_id;
	__u32 tokens_expire_at;
	__be32 client_address;
	__u8 version;
	struct relay_list route;
	/* For how many slices the direct path has been the better one. */
	__u8 direct_ahead;
	/* By how much the last route was slower than foreseen. */
	__u16 bias_ms;
	/* Relays of routes that failed, the latest first; one may stand here twice. */
	__u32 suspects[MAX_SUSPECTS];
	__u32 suspects_until;
	__u8 reserved[47];
} __packed;

#define SLICE_REASONS(X)    \
	X(MEASURING)        \
	X(STEADY)           \
	X(DIRECT_IS_GOOD)   \
	X(FASTER)           \
	X(DIRECT_LOSES)     \
	X(RELAYS_ONLY)      \
	X(BETTER_ROUTE)     \
	X(DIRECT_IS_FASTER) \
	X(ROUTE_FAILED)     \
	X(ROUTE_LOSES)      \
	X(RELAY_DRAINING)   \
	X(RELAY_OFFLINE)    \
	X(LINK_LOST)        \
	X(NEW_ADDRESS)      \
	X(NO_ALTERNATIVE)   \
	X(NO_SERVER_REPORT) \
	X(NO_ROUTE)

/* Stored in Redis, so new ones go at the end. */
#define SLICE_REASON_ENUM(name) REASON_##name,
enum slice_reason { SLICE_REASONS(SLICE_REASON_ENUM) REASON_COUNT };

/* One exchange with an end. */
struct slice {
	struct claims claims;
	struct ticket_keys keys;
	struct game_report report;
	struct endpoint outside;
	__u64 now_ms;
	/* Not above the last report of this ticket: a recording, or an end that has started again. */
	bool stale;
	/* As they came, until decide() has brought them up to date. */
	struct notes notes;
	enum game_update_kind kind;
	enum slice_reason reason;
	__u32 foreseen_ms;
};

struct server_report {
	__be32 address;
	__be16 port;
	__u64 made_at_ms;
	/* It came from the address that it speaks for. */
	__u8 first_hand;
	__u8 relay_count;
	struct game_measurement relays[GAME_SERVER_RELAYS];
} __packed;

/* ticket.c */
json_t *ticket_issue(const struct claims *claims);
bool ticket_open(struct claims *claims, struct ticket_keys *keys, const __u8 *sealed, size_t size);
/* Those of the session's server, given either end's claims. */
struct ticket_keys ticket_server_keys(const struct claims *claims);
void notes_seal(struct game_notes *sealed, const struct notes *notes);
/* False for notes that are not of this session. */
bool notes_open(struct notes *notes, const struct game_notes *sealed, __u64 session_id);

/* servers.c */
void server_report_take(const struct slice *slice, __be32 sender);
void server_report_shared(const __u8 *data, size_t size);
/* NULL unless it is recent. */
const struct server_report *server_report_find(const struct slice *slice);

/* candidates.c: the relays that an end should ping. Returns how many. */
size_t choose_candidates(const struct slice *slice, __u16 relays[GAME_CLIENT_RELAYS]);

/* decide.c: sets the kind, the reason and the notes of a client's slice. */
void decide(struct slice *slice);

/* history.c */
__u64 label_hash(const char *label);
void history_record(const struct slice *slice);
void history_shared(const __u8 *data, size_t size);

/* Spreads sessions over equal choices, the same way each time. */
static inline __u64 scatter(__u64 seed, __u64 id)
{
	__u64 mixed = (seed ^ id) * 0xbf58476d1ce4e5b9ULL;

	return (mixed ^ mixed >> 29) * 0x94d049bb133111ebULL;
}

#endif /* XRELAY_BACKEND_GAMES_GAMES_H */
