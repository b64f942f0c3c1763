/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How round trip, jitter and loss follow from the pings sent along a path. */
#ifndef XRELAY_ROUTE_PINGS_H
#define XRELAY_ROUTE_PINGS_H

#include "xrelay_types.h"

/* Figures rest on the pings of this long ago and later. */
#define PING_WINDOW_NS (10 * XRELAY_NSEC_PER_SEC)
/* A ping younger than this may still be answered, and is not counted as lost. */
#define PING_PATIENCE_NS XRELAY_NSEC_PER_SEC
#define PING_HISTORY 64

/* All zero, it is empty. Times are monotonic, and never zero. */
struct ping_history {
	__u64 next_sequence;
	struct ping_record {
		__u64 sent_ns;
		__u64 answered_ns;
	} records[PING_HISTORY];
};

struct ping_figures {
	/* The smallest round trip, and by how much the mean exceeds it. 0 without a pong. */
	__u64 rtt_ns;
	__u64 jitter_ns;
	/* Of the pings that have had their time. */
	__u32 judged;
	__u32 lost;
};

/* Returns the ping's sequence. */
static inline __u64 ping_sent(struct ping_history *history, __u64 now_ns)
{
	history->records[history->next_sequence % PING_HISTORY] = (struct ping_record){ now_ns, 0 };
	return history->next_sequence++;
}

/* False for a pong that is stray, stale or repeated. */
static inline bool ping_answered(struct ping_history *history, __u64 sequence, __u64 now_ns)
{
	struct ping_record *record = &history->records[sequence % PING_HISTORY];

	if (sequence >= history->next_sequence ||
	    history->next_sequence - sequence > PING_HISTORY || !record->sent_ns ||
	    record->answered_ns)
		return false;
	record->answered_ns = now_ns > record->sent_ns ? now_ns : record->sent_ns + 1;
	return true;
}

/* Pings before the first that was answered say when the far end was ready, not what is lost. */
static inline void ping_forget_before(struct ping_history *history, __u64 sequence)
{
	__u64 first_ns = history->records[sequence % PING_HISTORY].sent_ns;

	for (size_t i = 0; i < PING_HISTORY; i++)
		if (history->records[i].sent_ns < first_ns)
			history->records[i] = (struct ping_record){ 0, 0 };
}

static inline struct ping_figures ping_figures(const struct ping_history *history, __u64 now_ns,
					       __u64 window_ns)
{
	struct ping_figures figures = { 0, 0, 0, 0 };
	__u64 total_ns = 0, answered = 0;

	for (size_t i = 0; i < PING_HISTORY; i++) {
		struct ping_record record = history->records[i];
		__u64 rtt_ns = record.answered_ns - record.sent_ns;

		if (!record.sent_ns || record.sent_ns + window_ns < now_ns)
			continue;
		if (record.sent_ns + PING_PATIENCE_NS <= now_ns) {
			figures.judged++;
			figures.lost += !record.answered_ns;
		}
		if (!record.answered_ns)
			continue;
		if (!answered++ || rtt_ns < figures.rtt_ns)
			figures.rtt_ns = rtt_ns;
		total_ns += rtt_ns;
	}
	if (answered)
		figures.jitter_ns = total_ns / answered - figures.rtt_ns;
	return figures;
}

/* In parts of @all, rounded up. A path that cannot be judged yet counts as dead. */
static inline __u32 ping_loss(struct ping_figures figures, __u32 all)
{
	return figures.judged ? (figures.lost * all + figures.judged - 1) / figures.judged : all;
}

#endif /* XRELAY_ROUTE_PINGS_H */
