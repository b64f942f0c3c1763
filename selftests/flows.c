// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Flows must change nothing but the speed: as they come, collide, and give way. */
#include "harness.h"
#include "session_store.h"

#define SESSIONS 12
#define STEPS 3000
#define UP ROUTE_CLIENT_TO_SERVER
#define DOWN ROUTE_SERVER_TO_CLIENT
#define UP_RECEIVED COUNTER_CLIENT_TO_SERVER_PACKET_RECEIVED

RELAY_FIXTURE(flows, SESSIONS, true)

static __u64 key_of(const struct relay *r)
{
	return session_map_key(r->ticket.session_id, r->ticket.session_version);
}

/* As session_map holds it, without what its flows know. */
static struct route_session stored(const struct relay *r)
{
	struct route_session session = {};

	bpf_map_lookup_elem(r->maps.sessions, &(__u64){ key_of(r) }, &session);
	return session;
}

static void delete_session(const struct relay *r)
{
	bpf_map_delete_elem(r->maps.sessions, &(__u64){ key_of(r) });
}

RELAY_TEST(flows, game_data_leaves_its_session_alone_until_the_next_epoch)
{
	struct relay *r = &self->relay;
	struct route_session session = {};

	ASSERT_EQ(XDP_TX, relay_forward(r, ROUTE_SESSION_PING, 1, 8));
	EXPECT_EQ(0, stored(r).flows[TO_NEXT]);
	for (int sequence = 1; sequence <= 9; sequence++)
		ASSERT_EQ(XDP_TX, relay_forward(r, UP, sequence, 5));
	EXPECT_GT(9, stored(r).ways[TO_NEXT].window.highest);
	ASSERT_EQ(XDP_DROP, relay_run(r));
	ASSERT_TRUE(relay_session(r, &r->ticket, &session));
	EXPECT_EQ(10, session.ways[TO_NEXT].packets);
	EXPECT_EQ(1, session.drops[TO_NEXT]);

	relay_advance(r, 1);
	ASSERT_EQ(XDP_DROP, relay_run(r));
	EXPECT_EQ(9, stored(r).ways[TO_NEXT].window.highest);
	EXPECT_EQ(10, stored(r).ways[TO_NEXT].packets);
}

RELAY_TEST(flows, a_tombstone_counts_from_the_next_epoch_and_a_burial_at_once)
{
	struct relay *r = &self->relay;
	struct route_session session = { .expire_timestamp = TEST_NOW + 25, .revoked = true };

	ASSERT_EQ(XDP_TX, relay_forward(r, UP, 1, 5));
	ASSERT_EQ(0, bpf_map_update_elem(r->maps.sessions, &(__u64){ key_of(r) }, &session, 0));
	relay_advance(r, 1);
	relay_forward(r, UP, 2, 5);
	EXPECT_TRUE(DROPPED(r, UP_RECEIVED, COUNTER_ROUTE_SESSION_REVOKED));

	r->ticket.session_id++;
	relay_connect(r);
	ASSERT_EQ(XDP_TX, relay_forward(r, UP, 1, 5));
	ASSERT_EQ(XDP_TX, relay_forward(r, DOWN, 1, 5));
	ASSERT_EQ(0, session_read(&r->maps, key_of(r), &session));
	ASSERT_EQ(0, session_bury(&r->maps, key_of(r), &session));
	relay_forward(r, UP, 2, 5);
	EXPECT_TRUE(DROPPED(r, UP_RECEIVED, COUNTER_ROUTE_SESSION_REVOKED));
	EXPECT_EQ(XDP_DROP, relay_forward(r, DOWN, 2, 5));
}

RELAY_TEST(flows, a_session_of_the_same_name_inherits_nothing)
{
	struct relay *r = &self->relay;

	for (int sequence = 1; sequence <= 4; sequence++)
		ASSERT_EQ(XDP_TX, relay_forward(r, UP, sequence, 5));
	delete_session(r);
	r->ticket.session_key[0]++;
	relay_advance(r, 1);
	relay_connect(r);
	for (int sequence = 1; sequence <= 4; sequence++)
		EXPECT_EQ(XDP_TX, relay_forward(r, UP, sequence, 5));
	EXPECT_GT(4, stored(r).ways[TO_NEXT].window.highest);
	r->ticket.session_key[0]--;
	EXPECT_EQ(XDP_DROP, relay_forward(r, UP, 5, 5));
}

RELAY_TEST(flows, a_flow_does_not_set_a_newer_window_back)
{
	struct relay *r = &self->relay;
	struct route_session session;

	ASSERT_EQ(XDP_TX, relay_forward(r, UP, 1, 5));
	session = stored(r);
	session.ways[TO_NEXT].window.highest = 200;
	ASSERT_EQ(0, bpf_map_update_elem(r->maps.sessions, &(__u64){ key_of(r) }, &session, 0));
	relay_advance(r, 1);
	EXPECT_EQ(XDP_DROP, relay_forward(r, UP, 2, 5));
	EXPECT_EQ(XDP_TX, relay_forward(r, UP, 201, 5));
}

struct player {
	struct route_ticket ticket;
	__u64 sent[ROUTE_DIRECTIONS];
	bool had_flow[ROUTE_DIRECTIONS];
};

static void replace(struct relay *r, struct player *player)
{
	delete_session(r);
	r->ticket.session_id = random_next(&r->random);
	r->ticket.expire_timestamp = TEST_NOW + 100ULL * STEPS;
	random_fill(&r->random, r->ticket.session_key, XRELAY_KEY_SIZE);
	relay_connect(r);
	*player = (struct player){ .ticket = r->ticket };
}

RELAY_TEST(flows, windows_and_counts_survive_a_crowded_table)
{
	struct player players[SESSIONS];
	struct relay *r = &self->relay;
	int evicted = 0, placeless = 0;

	for (int i = 0; i < SESSIONS; i++) {
		replace(r, &players[i]);
		r->ticket.session_id = 0;
	}
	for (int step = 0; step < STEPS; step++) {
		struct player *player = &players[random_below(&r->random, SESSIONS)];
		enum route_direction to = random_below(&r->random, ROUTE_DIRECTIONS);
		enum route_type type = to == TO_NEXT ? UP : DOWN;
		struct route_session session = {};

		r->ticket = player->ticket;
		if (!random_below(&r->random, 8))
			replace(r, player);
		if (!random_below(&r->random, 6))
			relay_advance(r, 1);
		evicted += player->had_flow[to] && !stored(r).flows[to];

		ASSERT_EQ(XDP_DROP, relay_forward(r, type, player->sent[to], 5));
		for (int i = 0; i < 2; i++)
			ASSERT_EQ(XDP_TX, relay_forward(r, type, ++player->sent[to], 5));
		ASSERT_TRUE(relay_session(r, &r->ticket, &session));
		ASSERT_EQ(player->sent[to], session.ways[to].packets);
		player->had_flow[to] = session.flows[to];
		placeless += !session.flows[to];
	}
	EXPECT_LT(10, evicted);
	EXPECT_LT(10, placeless);
}

TEST_HARNESS_MAIN
