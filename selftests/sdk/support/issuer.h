/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a backend makes: keys, tickets, tokens and updates. */
#ifndef XRELAY_TEST_SDK_ISSUER_H
#define XRELAY_TEST_SDK_ISSUER_H

#include "ends.h"

#define HOUR 3600
#define ROUTE_TOKEN_SIZE ROUTE_SEALED_SIZE(sizeof(struct route_token))
#define TOKENS_SIZE (GAME_MAX_TOKENS * ROUTE_TOKEN_SIZE)

struct path {
	size_t count;
	__u8 relays[ROUTE_MAX_RELAYS];
};

struct update {
	struct game_update head;
	/* Relays to ping, then tokens. */
	size_t size;
	__u8 rest[RELAY_MAX_UPDATE];
};

/* Sessions without a ticket use these tickets' keys. */
extern struct game_ticket tickets[2];
extern __u8 magic[RELAY_MAGIC_BYTES];
extern __u8 ping_key[XRELAY_KEY_SIZE];
extern __u8 relay_keys[RELAYS][XRELAY_KEY_SIZE];

/* ends_reset(), new keys, and SESSION's tickets for four hours. */
void issuer_start(__u64 seed);
/* Valid until the next call. */
char *ticket_text(const struct game_ticket *ticket);
/* end_create(), with its ticket. */
void start_with_ticket(enum game_end end);

struct route_ticket new_route(__u8 version, __u64 seconds);
/* Returns their size. */
size_t write_tokens(__u8 *tokens, int kind, const struct route_ticket *route, struct path path);
struct game_ping_target ping_target(enum game_end end, int relay, __u64 expiry);

/* Returns whose it is. */
enum game_end open_report(struct game_report *report, const struct route_packet *request);
/* A "direct" one. Add relays before tokens. */
void update_start(struct update *update, enum game_end end, const struct game_report *report);
void update_add_relay(struct update *update, enum game_end end, int relay);
void update_add_tokens(struct update *update, int kind, const struct route_ticket *route,
		       struct path path);
/* Returns the size. */
int update_seal(__u8 *sealed, enum game_end end, const struct update *update);

#endif /* XRELAY_TEST_SDK_ISSUER_H */
