/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A fixture that runs a test for each end, and what the tests of routes share. */
#ifndef XRELAY_TEST_SDK_EITHER_H
#define XRELAY_TEST_SDK_EITHER_H

#include <kselftest_harness.h>
#include <math.h>

#include "route_stamp.h"
#include "by_hand.h"

#define WINDOW 1024
#define ROUTED (TYPE(ROUTE_TYPE_END) - 1)
#define DIRECT (~ROUTED)
/* Above any sequence that an end reaches by itself in a test. */
#define LATE 1000000

#define ASSERT_NEAR(expected, seen, margin) \
	ASSERT_LE(fabs((double)(seen) - (expected)), margin) TH_LOG("it is %f", (double)(seen))

/* Ends the test unless the client has just given up its route for this one reason. */
#define ASSERT_FELL_BACK(reason)                                             \
	do {                                                                 \
		ASSERT_EQ(relay_FLAGS_##reason, relay_client_flags(client)); \
		ASSERT_EQ(RELAY_WAY_DIRECT, ways(CLIENT));                   \
		ASSERT_TRUE(recovers());                                     \
	} while (0)

static __u8 bytes[RELAY_MAX_UPDATE];

/* Payloads go directly at once, and a new route is taken up. The reasons stay. */
static inline bool recovers(void)
{
	__u32 flags = relay_client_flags(client);

	run(10, DIRECT & ~TYPE(DIRECT_PING));
	if (!gets_through(CLIENT, ROUTED) || !gets_through(SERVER, ROUTED))
		return false;
	set_up_route(100, 100);
	run(1000, NOTHING);
	return gets_through(CLIENT, DIRECT) && gets_through(SERVER, DIRECT) &&
	       relay_client_flags(client) == flags;
}

static inline int go_direct(void)
{
	return relay_client_apply_route(client, RELAY_UPDATE_DIRECT, 0, NULL, 0);
}

static inline int extend(struct route_ticket *route, __u64 seconds)
{
	route->expire_timestamp += seconds;
	return apply(GAME_CONTINUE, route);
}

static inline bool was_sent(int type, const struct route_ticket *route, struct endpoint to)
{
	carry(EVERYTHING);
	return route_packet_verify(&sent[type].packet, type, route) &&
	       endpoint_equal(sent[type].to, to);
}

static inline bool server_sends_on(const struct route_ticket *route, int relay)
{
	forget_sent();
	send_bytes(SERVER, bytes, 1);
	return was_sent(ROUTE_SERVER_TO_CLIENT, route, relay_endpoint(relay));
}

static inline void open_with_tickets(void)
{
	issuer_start(1);
	start_with_ticket(CLIENT);
	start_with_ticket(SERVER);
	run(10, NOTHING);
}

/* What each end does in the same way. */
FIXTURE(either)
{
	struct route_ticket route;
};

FIXTURE_VARIANT(either)
{
	enum game_end end;
	/* The types that it receives. */
	int payload;
	int direct_payload;
	int special;
	int direct_special;
	int relay_pong;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(either, client) {
	CLIENT, ROUTE_SERVER_TO_CLIENT, DIRECT_TO_CLIENT, ROUTE_SESSION_PONG, DIRECT_PONG,
	ROUTE_CLIENT_PONG
};

FIXTURE_VARIANT_ADD(either, server) {
	SERVER, ROUTE_CLIENT_TO_SERVER, DIRECT_TO_SERVER, ROUTE_SESSION_PING, DIRECT_PING,
	ROUTE_SERVER_PONG
};
/* clang-format on */

FIXTURE_SETUP(either)
{
	open_by_hand(true);
	self->route = set_up_route(1, 25);
	forget_sent();
}

FIXTURE_TEARDOWN(either)
{
}

#endif /* XRELAY_TEST_SDK_EITHER_H */
