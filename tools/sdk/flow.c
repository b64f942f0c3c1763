// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "flow.h"

/* A payload is lost if it is still missing when one this much later comes. */
#define LOSS_DISTANCE 30
#define JITTER_WEIGHT 0.01F
#define USAGE_WEIGHT 0.1F
/* Prefix, header, and what relays add. */
#define PAYLOAD_OVERHEAD (sizeof(struct route_session_packet) + ROUTE_ENVELOPE_OVERHEAD)

void window_record(struct window *window, __u64 sequence)
{
	if (sequence > window->highest) {
		if (sequence - window->highest >= REPLAY_WINDOW)
			memset(window->bits, 0, sizeof(window->bits));
		else
			for (__u64 skipped = window->highest + 1; skipped != sequence; skipped++)
				window->bits[skipped % REPLAY_WINDOW / 64] &= ~(1ULL
										<< skipped % 64);
		window->highest = sequence;
	}
	window->bits[sequence % REPLAY_WINDOW / 64] |= 1ULL << sequence % 64;
}

/* Of the payloads that @sequence, a new highest, leaves far enough behind. */
static void count_lost(struct flow *flow, __u64 sequence)
{
	const struct window *window = &flow->payloads;

	if (!flow->received || sequence - window->highest > REPLAY_WINDOW) {
		flow->first_sequence = sequence;
		return;
	}
	for (__u64 later = window->highest; later++ != sequence;) {
		__u64 judged = later - LOSS_DISTANCE;

		if (later - flow->first_sequence > LOSS_DISTANCE)
			flow->lost += judged > window->highest || !window_has(window, judged);
	}
}

void flow_record_payload(struct flow *flow, __u64 sequence, __u64 now_ns)
{
	__u64 highest = flow->payloads.highest;

	if (sequence < highest) {
		flow->out_of_order++;
	} else {
		float gap_ms = (float)(long long)(now_ns - flow->arrived_ns) * (1.0F / MS);
		bool follows = flow->received && sequence == highest + 1;

		if (follows && flow->gap_ms >= 0) {
			flow->jitter_ms += JITTER_WEIGHT * (__builtin_fabsf(gap_ms - flow->gap_ms) -
							    flow->jitter_ms);
			/* Left to fade, it would become a subnormal number, which is slow. */
			flow->jitter_ms = flow->jitter_ms < 1e-6F ? 0 : flow->jitter_ms;
		}
		flow->gap_ms = follows ? gap_ms : -1;
		flow->arrived_ns = now_ns;
		count_lost(flow, sequence);
	}
	flow->received++;
	window_record(&flow->payloads, sequence);
}

bool flow_within_bandwidth(struct flow *flow, size_t size, __u32 kbps, __u64 now_ns)
{
	struct limiter *limiter = &flow->limiter;
	__u64 elapsed_ns = now_ns - limiter->period_start_ns, bits;

	if (elapsed_ns >= SECOND) {
		float sample = (float)limiter->bits * MS / elapsed_ns;

		limiter->kbps = !limiter->kbps || sample <= limiter->kbps ?
					sample :
					limiter->kbps + USAGE_WEIGHT * (sample - limiter->kbps);
		limiter->period_start_ns = now_ns;
		limiter->bits = 0;
	}
	bits = limiter->bits + (size + PAYLOAD_OVERHEAD) * 8;
	limiter->bits = bits < UINT32_MAX ? bits : UINT32_MAX;
	return !kbps || bits <= kbps * 1000ULL;
}

relay_Traffic flow_traffic(const struct flow *flow, __u32 kbps, __u64 now_ns)
{
	bool sending = now_ns - flow->limiter.period_start_ns < 2 * SECOND;

	return (relay_Traffic){ .sent = flow->sent,
				.received = flow->received,
				.lost = flow->lost,
				.out_of_order = flow->out_of_order,
				.over_bandwidth = flow->over_bandwidth,
				.dropped = flow->dropped,
				.jitter_ms = flow->jitter_ms,
				.kbps = sending ? flow->limiter.kbps : 0,
				.allowed_kbps = kbps };
}
