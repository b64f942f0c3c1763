/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A relay under test: loaded by xrelay-loader into a bpffs of its own, and fed
 * by BPF_PROG_TEST_RUN. It uses the module if that is loaded. Set-up that
 * fails ends the process, which the harness reports as a failed test.
 */
#ifndef XRELAY_TEST_RELAY_H
#define XRELAY_TEST_RELAY_H

#include <bpf/bpf.h>

#include "frame.h"
#include "relay_maps.h"

#define TEST_NOW 1800000000ULL
#define TEST_PINS "/sys/fs/bpf/test"

struct relay {
	int program;
	struct relay_maps maps;
	struct xrelay_config config;
	struct xrelay_state state;
	/* Unless set, the state is rewritten often enough to hold the clock still. */
	bool clock_runs;
	struct host self, client, server;
	struct route_ticket ticket;
	__u64 random;

	/* The last frame, and what became of it. */
	struct frame in, out;
	int verdict;
	__u64 changes[XRELAY_COUNTER_SLOTS];
};

/* Loads and configures it. @capacity sizes sessions, whitelist and reserve. */
void relay_start(struct relay *relay, unsigned int capacity);
/* Configures one that is at TEST_PINS already. */
void relay_open(struct relay *relay);
/* Records which counters have been provoked. Stopping does that too. */
void relay_log_counters(const struct relay *relay);
void relay_stop(struct relay *relay);
/* Write @relay->config and @relay->state to the maps. */
void relay_apply(struct relay *relay);
void relay_advance(struct relay *relay, __s64 seconds);
__u64 relay_counter(const struct relay *relay, enum xrelay_counter counter);
/* Wait up to 20 seconds for a counter to have @value. */
bool relay_await(const struct relay *relay, enum xrelay_counter counter, __u64 value);
/* Look an entry up, and say whether it is there. */
bool relay_session(const struct relay *relay, const struct route_ticket *ticket,
		   struct route_session *session);
bool relay_whitelisted(const struct relay *relay, const struct host *host,
		       struct whitelist_entry *entry);

/* Put a stamped packet in @relay->in. */
void relay_prepare(struct relay *relay, const struct host *from, struct route_packet *packet);
/* These return the verdict. The first runs @relay->in. */
int relay_run(struct relay *relay);
int relay_send(struct relay *relay, const struct host *from, struct route_packet *packet);
int relay_ping(struct relay *relay, enum route_type type, const struct host *from);
/* From the client, with @relay->ticket. */
int relay_request(struct relay *relay, enum route_type type);
/* From the end that sends @type. */
int relay_forward(struct relay *relay, enum route_type type, __u64 sequence, size_t body);
/* Both ends ping, and the client asks for its route. */
void relay_connect(struct relay *relay);

struct route_packet make_ping(const struct relay *relay, enum route_type type,
			      const struct host *from);
struct route_packet make_request(const struct relay *relay, enum route_type type);
struct route_packet make_session_packet(struct relay *relay, enum route_type type, __u64 sequence,
					size_t body);
bool travels_to_server(enum route_type type);

/* The one counter that has risen, besides those of packets and bytes; or -1. */
int relay_only_reason(const struct relay *relay);
/* Shows both if they differ. */
bool frames_equal(const struct frame *got, const struct frame *expected);

/*
 * Did the last frame get @verdict, and raise by one exactly these counters,
 * besides those of packets and bytes? Explains itself if not.
 */
bool relay_outcome(const struct relay *relay, int verdict, const int *counters);
#define OUTCOME(relay, verdict, ...) relay_outcome(relay, verdict, (const int[]){ __VA_ARGS__, -1 })
#define DROPPED(relay, ...) OUTCOME(relay, XDP_DROP, __VA_ARGS__)
#define PASSED(relay, ...) OUTCOME(relay, XDP_PASS, __VA_ARGS__)
#define SENT(relay, ...) OUTCOME(relay, XDP_TX, __VA_ARGS__)

/*
 * Is the frame that left, byte for byte, @packet from @from to @to, stamped as
 * coming from @apparent? @checksum says whether its UDP checksum is not zero.
 */
bool relay_sent_as(const struct relay *relay, const struct host *from, __be32 apparent,
		   const struct host *to, struct route_packet packet, bool checksum);
bool relay_sent(const struct relay *relay, const struct host *to, struct route_packet packet,
		bool checksum);

#endif /* XRELAY_TEST_RELAY_H */
