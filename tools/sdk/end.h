/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a client and a server have in common: time, queues, packets, relays and the backend. */
#ifndef XRELAY_SDK_END_H
#define XRELAY_SDK_END_H

#include "flow.h"
#include "probe.h"
#include "queue.h"

/* A route's secrets, as one end knows them. The direct path has the same, without an expiry. */
struct way {
	__u8 key[XRELAY_KEY_SIZE];
	/* The first relay, the last, or the other end. */
	struct endpoint peer;
	__u32 kbps;
	__u8 version;
	bool valid;
	/* In the issuer's seconds. 0: never. */
	__u64 expiry;
	__u64 session_id;
};

struct relay_probe {
	struct game_ping_target target;
	struct probe probe;
	unsigned int pings;
	/* As the backend was last told. */
	bool reported_alive;
};

struct end {
	/* Far from zero, so that zero is always long ago. */
	__u64 now_ns;
	/* Our clock less the caller's, modulo 2^64. */
	__u64 caller_offset_ns;
	bool has_time;
	struct queue datagrams;
	struct queue payloads;
	__u64 stamp_seed;
	__be32 outside_address;
	/* An end that starts again with the same ticket must go on above its old sequences. */
	__u64 lowest_sequence;

	bool has_ticket;
	struct game_ticket ticket;
	struct game_notes notes;
	/* The issuer's clock less ours, modulo 2^64. */
	__u64 clock_offset_ns;
	/* 0 before the first. */
	__u64 updated_ns;
	__u64 reported_ns;
	/* Reports above the one and up to the other still await an update. */
	__u64 answered_sequence;
	__u64 report_sequence;
	unsigned int unanswered;

	__u64 ping_expiry;
	size_t relay_count;
	struct relay_probe relays[GAME_CLIENT_RELAYS];
};

/* A packet with a header, routed or direct. Nothing in it is believed until it verifies. */
struct arrival {
	__u8 type;
	struct endpoint from;
	const struct route_header *header;
	const __u8 *body;
	size_t size;
};

/* end.c */
bool end_start(struct end *end, size_t queue_size);
/* Keeps only the queues' memory. */
void end_reset(struct end *end);
void end_free(struct end *end);
void end_set_magic(struct end *end, const __u8 *magic, __be32 outside_address);
int end_set_magic_from_text(struct end *end, const __u8 *magic, const char *outside_address);
int end_next_datagram(struct end *end, relay_Address *to, __u8 *buffer, int capacity);

#define CLOCK_START_NS (1000000 * SECOND)

/* Our clock starts when it is first told the time, so what came before that is not long ago. */
static inline void end_set_time(struct end *end, __u64 now_us)
{
	__u64 now_ns = now_us * 1000 + end->caller_offset_ns;

	if (!end->has_time) {
		end->caller_offset_ns = end->now_ns - now_ns;
		end->has_time = true;
	} else if ((long long)(now_ns - end->now_ns) > 0) {
		end->now_ns = now_ns;
	}
}

/* Tokens hold through the second of their expiry. */
static inline bool has_expired(__u64 expiry, __u64 clock_offset_ns, __u64 now_ns)
{
	return (now_ns + clock_offset_ns) / SECOND > expiry;
}

/* Without a backend's clock, a first route is taken to last for 20 s. */
static inline __u64 guess_clock_offset(__u64 expiry, __u64 now_ns)
{
	return (expiry + 1) * SECOND - 20 * SECOND - now_ns;
}

static inline __u64 end_next_sequence(const struct end *end, __u64 *sequence)
{
	*sequence = (*sequence < end->lowest_sequence ? end->lowest_sequence : *sequence) + 1;
	return *sequence;
}

/* packet.c. Senders return false if the queue is full. */

/* A packet without a header: @body follows the stamp. */
bool send_plain(struct end *end, __u8 type, struct endpoint to, const void *body, size_t size);
/* The type tells whether it is routed or direct. */
bool send_tagged(struct end *end, __u8 type, const struct way *way, __u64 sequence,
		 const void *body, size_t size);
/* @route and @direct may be NULL. A payload that is over the route's bandwidth takes @spare. */
int send_payload(struct end *end, struct flow *flow, bool to_server, const struct way *route,
		 const struct way *direct, const struct way *spare, const __u8 *data, size_t size);
/* False unless it has a known type, a size to suit and a plausible stamp. */
bool arrival_read(struct arrival *arrival, const relay_Address *from, const __u8 *data, int count);
bool arrival_verifies(const struct arrival *arrival, const struct way *way);
/* For one that is new and has verified. */
void deliver_payload(struct end *end, struct flow *flow, const struct arrival *arrival);

/* relays.c */
void relays_set(struct end *end, const struct game_ping_target *targets, size_t count,
		__u64 expiry);
int relays_set_by_caller(struct end *end, const relay_PingTarget *targets, int count, int limit,
			 __u64 expiry);
/* A server passes no @session_id. */
void ping_relay(struct end *end, struct relay_probe *relay, const __u64 *session_id);
bool relays_take_pong(struct end *end, const struct arrival *arrival);
int relays_get(const struct end *end, int index, relay_Address *address, relay_Path *path);

/* backend.c */
int ticket_read(struct game_ticket *ticket, const char *text, enum game_end end);
bool ticket_has_expired(const struct end *end, __u32 expires_at);
/* Is a report due, given that the end wants one @after_ns from the last update? */
bool report_is_due(const struct end *end, __u64 after_ns);
/* Adds what both ends report to @report, and returns the size of the request. */
int report_write(struct end *end, struct game_report *report, __u8 *buffer);

struct opened_update {
	struct game_update head;
	__u8 rest[GAME_MAX_UPDATE - sizeof(struct game_update)];
	const __u8 *tokens;
	size_t tokens_size;
};

/* Acts on what concerns both ends. */
int update_read(struct end *end, struct opened_update *update, const __u8 *data, int count);

#endif /* XRELAY_SDK_END_H */
