// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "probe.h"

/* On top of the round trip, for jitter and for an end that answers once a frame. */
#define ANSWER_MARGIN_NS (150 * MS)
#define UNKNOWN_RTT_NS (500 * MS)
#define SPARSE_WINDOW_NS (300 * SECOND)

static const struct game_path dead = { .loss = GAME_ALL_LOST };

__u64 probe_ping(struct probe *probe, __u64 now_ns)
{
	probe->pinged_ns = now_ns;
	return ping_sent(&probe->history, now_ns);
}

bool probe_pong(struct probe *probe, __u64 sequence, __u64 now_ns)
{
	bool was_alive = probe_is_alive(probe, now_ns);

	if (!ping_answered(&probe->history, sequence, now_ns))
		return false;
	/* An outage that is over says nothing of the path's loss. */
	if (!was_alive)
		ping_forget_before(&probe->history, sequence);
	probe->answered_ns = now_ns;
	probe->latest_rtt_ns = now_ns - probe->history.records[sequence % PING_HISTORY].sent_ns;
	return true;
}

void probe_restart(struct probe *probe)
{
	*probe = (struct probe){ .history.next_sequence = probe->history.next_sequence };
}

unsigned int probe_overdue(const struct probe *probe, __u64 now_ns)
{
	__u64 patience_ns = (probe->answered_ns ? probe->latest_rtt_ns : UNKNOWN_RTT_NS) +
			    ANSWER_MARGIN_NS;
	unsigned int overdue = 0;

	for (__u64 back = 1; back <= PING_HISTORY; back++) {
		struct ping_record record =
			probe->history
				.records[(probe->history.next_sequence - back) % PING_HISTORY];

		if (!record.sent_ns || record.answered_ns)
			break;
		overdue += now_ns - record.sent_ns > patience_ns;
	}
	return overdue;
}

bool probe_is_alive(const struct probe *probe, __u64 now_ns)
{
	return probe->answered_ns && now_ns - probe->answered_ns < PING_WINDOW_NS &&
	       probe_overdue(probe, now_ns) < PROBE_DEAD_AFTER;
}

static struct game_path path_of(struct ping_figures times, struct ping_figures losses)
{
	__u32 loss = losses.judged ? ping_loss(losses, GAME_ALL_LOST) : 0;

	return (struct game_path){ (times.rtt_ns + 999) / 1000, times.jitter_ns / 1000,
				   loss < GAME_ALL_LOST ? loss : GAME_ALL_LOST - 1 };
}

struct game_path probe_path(const struct probe *probe, __u64 now_ns)
{
	struct ping_figures figures = ping_figures(&probe->history, now_ns, PING_WINDOW_NS);

	return probe_is_alive(probe, now_ns) && figures.rtt_ns ? path_of(figures, figures) : dead;
}

struct game_path probe_sparse_path(const struct probe *probe, __u64 now_ns)
{
	struct ping_figures times = ping_figures(&probe->history, now_ns, PING_WINDOW_NS);
	struct ping_figures losses = ping_figures(&probe->history, now_ns, SPARSE_WINDOW_NS);

	losses.lost -= losses.lost > 0;
	return probe_is_alive(probe, now_ns) && times.rtt_ns ? path_of(times, losses) : dead;
}

relay_Path path_for_caller(struct game_path path)
{
	return (relay_Path){ path.rtt_us / 1000.0F, path.jitter_us / 1000.0F, path.loss / 100.0F };
}
