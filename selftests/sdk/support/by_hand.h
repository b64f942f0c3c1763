/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Two ends whose datagrams a test makes, looks at and carries itself. */
#ifndef XRELAY_TEST_SDK_BY_HAND_H
#define XRELAY_TEST_SDK_BY_HAND_H

#include "issuer.h"

#define TYPE(type) (1ULL << (type))
#define NOTHING 0
#define EVERYTHING (~0ULL)
#define BOTH_WAYS (RELAY_WAY_ROUTE | RELAY_WAY_DIRECT)
#define TYPES (DIRECT_PONG + 1)

/* Through relays 0 and 1. */
extern const struct path usual_path;
/* What carry() has taken out, by type: how many, the latest, and where that was to go. */
extern struct sent {
	int count;
	struct route_packet packet;
	struct endpoint to;
} sent[TYPES];

/* Both ends, without tickets. */
void open_by_hand(bool direct);
/* Gives each end what the other has queued, at once, but for the types in @lost. */
void carry(__u64 lost);
/* Ticks and carries, every 10 ms. */
void run(__u64 ms, __u64 lost);
/* Throws away what is queued, and what is in sent[]. */
void forget_sent(void);

/* Gives the client the tokens. */
int apply(int kind, const struct route_ticket *route);
/* A new route for @seconds, on which both ends are when it returns. */
struct route_ticket set_up_route(__u8 version, __u64 seconds);
/* A route or continue request, as it reaches the server. */
struct route_packet request_for(int kind, const struct route_ticket *route);
int request(int kind, const struct route_ticket *route);

/* With a body of the usual size. The direct types need no @route. */
struct route_packet tagged(int type, const struct route_ticket *route, __u64 sequence);
/* Feeds it to the end that its type is for, from where that would come. */
int arrive(struct route_packet packet);
const struct route_header *header_of(const struct route_packet *packet);
/* Reads all payloads, and counts them. */
int read_all(enum game_end end);
/* Does a payload get to the other end, once? */
bool gets_through(enum game_end from, __u64 lost);

/* Starts the answer to the report that is due. */
void answer_report(struct update *update, enum game_end end);
int give_update(enum game_end end, const struct update *update);

#endif /* XRELAY_TEST_SDK_BY_HAND_H */
