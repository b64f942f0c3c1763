/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What lasts as long as a session does, across its routes: sequences, windows and figures. */
#ifndef XRELAY_SDK_FLOW_H
#define XRELAY_SDK_FLOW_H

#include "sdk.h"

#define REPLAY_WINDOW 1024

/* All zero, it has seen sequence 0. */
struct window {
	__u64 highest;
	__u64 bits[REPLAY_WINDOW / 64];
};

struct limiter {
	__u64 period_start_ns;
	__u32 bits;
	float kbps;
};

/* What each payload touches comes first. */
struct flow {
	__u64 payload_sequence;
	__u64 sent;
	struct limiter limiter;
	__u64 received;
	__u64 arrived_ns;
	float gap_ms;
	float jitter_ms;
	/* No payload up to this one counts as lost. */
	__u64 first_sequence;
	struct window payloads;
	__u64 lost;
	__u64 out_of_order;
	__u64 over_bandwidth;
	__u64 dropped;
	/* For responses, pings and pongs. */
	__u64 special_sequence;
	struct window specials;
};

static inline bool window_has(const struct window *window, __u64 sequence)
{
	return window->bits[sequence % REPLAY_WINDOW / 64] >> sequence % 64 & 1;
}

static inline bool window_is_new(const struct window *window, __u64 sequence)
{
	return sequence > window->highest ||
	       (sequence && window->highest - sequence < REPLAY_WINDOW &&
		!window_has(window, sequence));
}

/* Both are for a sequence that is new, in a packet that has verified. */
void window_record(struct window *window, __u64 sequence);
void flow_record_payload(struct flow *flow, __u64 sequence, __u64 now_ns);

/* Counts the payload either way. Zero kbps is no limit. */
bool flow_within_bandwidth(struct flow *flow, size_t size, __u32 kbps, __u64 now_ns);
relay_Traffic flow_traffic(const struct flow *flow, __u32 kbps, __u64 now_ns);

#endif /* XRELAY_SDK_FLOW_H */
