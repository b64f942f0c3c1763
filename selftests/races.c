// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Two CPUs on one session, and a manager writing under them. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "harness.h"

#define ROUNDS 20000

RELAY_FIXTURE(races, ROUNDS + 1, true)

struct racer {
	struct relay relay;
	int cpu;
	/* Prepares this round's frame. */
	void (*prepare)(struct racer *racer, int round);
	atomic_int *arrivals;
	bool sent[ROUNDS];
};

static void *race(void *argument)
{
	struct racer *racer = argument;
	struct relay *r = &racer->relay;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(racer->cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		abort();
	for (int round = 0; round < ROUNDS; round++) {
		racer->prepare(racer, round);
		/* Spinning lets both go within nanoseconds, which a futex would not. */
		atomic_fetch_add(racer->arrivals, 1);
		while (atomic_load(racer->arrivals) < 2 * (round + 1))
			;
		racer->sent[round] = frame_run(r->program, &r->in, NULL, NULL) == XDP_TX;
	}
	return NULL;
}

/* How many rounds ended with exactly @winners frames sent? */
static int run_race(struct relay *r, void (*prepare)(struct racer *, int), int winners)
{
	static struct racer racers[2];
	atomic_int arrivals = 0;
	pthread_t other;
	int rounds = 0;

	r->ticket.expire_timestamp += 900;
	relay_request(r, ROUTE_CONTINUE_REQUEST);
	for (int cpu = 0; cpu < 2; cpu++)
		racers[cpu] = (struct racer){
			.relay = *r, .cpu = cpu, .prepare = prepare, .arrivals = &arrivals
		};
	if (pthread_create(&other, NULL, race, &racers[1]))
		abort();
	race(&racers[0]);
	pthread_join(other, NULL);
	for (int round = 0; round < ROUNDS; round++)
		rounds += racers[0].sent[round] + racers[1].sent[round] == winners;
	return rounds;
}

static void prepare_data(struct relay *r, __u64 sequence)
{
	struct route_packet packet = make_session_packet(r, ROUTE_CLIENT_TO_SERVER, sequence, 0);

	relay_prepare(r, &r->client, &packet);
}

static void same_sequence(struct racer *racer, int round)
{
	prepare_data(&racer->relay, round + 1);
}

RELAY_TEST(races, a_duplicate_on_two_cpus_is_forwarded_once)
{
	EXPECT_EQ(ROUNDS, run_race(&self->relay, same_sequence, 1));
	EXPECT_EQ(ROUNDS,
		  relay_counter(&self->relay, COUNTER_CLIENT_TO_SERVER_PACKET_ALREADY_RECEIVED));
}

static void neighbouring_sequences(struct racer *racer, int round)
{
	prepare_data(&racer->relay, 2 * round + 1 + racer->cpu);
}

RELAY_TEST(races, neighbours_on_two_cpus_are_both_forwarded)
{
	struct route_session session = {};

	EXPECT_EQ(ROUNDS, run_race(&self->relay, neighbouring_sequences, 2));
	ASSERT_TRUE(relay_session(&self->relay, &self->relay.ticket, &session));
	EXPECT_EQ(2 * ROUNDS, session.ways[TO_NEXT].packets);
	EXPECT_EQ(2 * ROUNDS, session.ways[TO_NEXT].window.highest);
	EXPECT_EQ(~0ULL, session.ways[TO_NEXT].window.below);
}

/* One CPU takes the shortcut, and the other the long way. */
static void same_sequence_padded_on_one_cpu(struct racer *racer, int round)
{
	same_sequence(racer, ROUNDS + round);
	if (racer->cpu)
		racer->relay.in.size++;
}

RELAY_TEST(races, a_session_and_its_flow_share_one_window)
{
	struct route_session session = {};

	ASSERT_EQ(XDP_TX, relay_forward(&self->relay, ROUTE_CLIENT_TO_SERVER, ROUNDS, 0));
	EXPECT_EQ(ROUNDS, run_race(&self->relay, same_sequence_padded_on_one_cpu, 1));
	ASSERT_TRUE(relay_session(&self->relay, &self->relay.ticket, &session));
	EXPECT_NE(0, session.flows[TO_NEXT]);
	EXPECT_EQ(ROUNDS + 1, session.ways[TO_NEXT].packets);
}

static void same_request(struct racer *racer, int round)
{
	struct relay *r = &racer->relay;
	struct route_packet packet;

	r->ticket.session_id = round;
	packet = make_request(r, ROUTE_REQUEST);
	relay_prepare(r, &r->client, &packet);
}

RELAY_TEST(races, a_request_on_two_cpus_makes_one_session)
{
	EXPECT_EQ(ROUNDS, run_race(&self->relay, same_request, 2));
	EXPECT_EQ(ROUNDS + 1, relay_counter(&self->relay, COUNTER_SESSION_CREATED));
	EXPECT_TRUE(relay_await(&self->relay, COUNTER_SESSIONS, ROUNDS + 1));
}

/*
 * CPU 1 rotates magics and ping key while CPU 0 may still be sending the last
 * round's ping. A ping from before or after a rotation is good on both sides of it.
 */
static void ping_during_rotation(struct racer *racer, int round)
{
	struct relay *r = &racer->relay;
	struct route_packet ping;

	memcpy(r->state.magics[MAGIC_PREVIOUS], r->state.magics[MAGIC_CURRENT], 8);
	memcpy(r->state.magics[MAGIC_CURRENT], r->state.magics[MAGIC_NEXT], 8);
	random_fill(&r->random, r->state.magics[MAGIC_NEXT], 8);
	random_fill(&r->random, r->state.ping_key, XRELAY_KEY_SIZE);
	if (racer->cpu == 1)
		relay_apply(r);
	ping = make_ping(r, ROUTE_CLIENT_PING, &r->client);
	relay_prepare(r, &r->client, &ping);
}

RELAY_TEST(races, no_ping_fails_while_the_state_changes)
{
	self->relay.config.flags = XRELAY_ADVANCED_FILTER;
	relay_apply(&self->relay);
	EXPECT_EQ(ROUNDS, run_race(&self->relay, ping_during_rotation, 2));
}

TEST_HARNESS_MAIN
