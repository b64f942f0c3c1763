// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A client's pings. When a pong of the route is overdue, it pings the route and every
 * relay quickly for a moment. So it knows within a second whether the route is dead and
 * where else it could go, and those pings let it back in if NAT has changed its port.
 */
#include "client.h"

#define SESSION_PERIOD_NS (200 * MS)
#define QUICK_PERIOD_NS (50 * MS)
#define QUICK_PINGS 12
#define ROUTE_DEAD_AFTER 8
/* A relay that is new, the route's first, and any other. */
#define NEW_RELAY_PERIOD_NS (100 * MS)
#define NEW_RELAY_PINGS 10
#define FIRST_RELAY_PERIOD_NS SECOND
#define RELAY_PERIOD_NS (2500 * MS)

static void ping_along(relay_RelayClient *client, __u8 type, const struct way *way,
		       struct probe *probe)
{
	__u64 number = probe_ping(probe, client->end.now_ns);

	send_tagged(&client->end, type, way,
		    end_next_sequence(&client->end, &client->session.flow.special_sequence),
		    &number, sizeof(number));
}

static void ping_relays(relay_RelayClient *client, bool quickly)
{
	const struct way *route = &client->session.current;

	for (size_t i = 0; i < client->end.relay_count; i++) {
		struct relay_probe *relay = &client->end.relays[i];
		__u64 period_ns = RELAY_PERIOD_NS;

		if (quickly)
			period_ns = QUICK_PERIOD_NS;
		else if (relay->pings < NEW_RELAY_PINGS)
			period_ns = NEW_RELAY_PERIOD_NS;
		else if (!route->valid ? !client->session.direct_alive :
					 client->session.stalled ||
						 relay->target.address == route->peer.address)
			period_ns = FIRST_RELAY_PERIOD_NS;
		if (probe_is_due(&relay->probe, period_ns, client->end.now_ns))
			ping_relay(&client->end, relay, &client->session.id);
	}
}

static void ping_direct(relay_RelayClient *client)
{
	struct client_session *session = &client->session;
	struct way direct = session->direct;

	direct.version = (client_sends_direct(client) ? DIRECT_COPIES_WANTED : 0) |
			 (session->current.valid ? 0 : DIRECT_ROUTE_UNUSED);
	session->direct_alive = probe_is_alive(&session->direct_probe, client->end.now_ns);
	if (direct.version != session->told_server ||
	    probe_is_due(&session->direct_probe, SESSION_PERIOD_NS, client->end.now_ns))
		ping_along(client, DIRECT_PING, &direct, &session->direct_probe);
	session->told_server = direct.version;
}

void client_ping(relay_RelayClient *client)
{
	struct client_session *session = &client->session;
	unsigned int overdue = probe_overdue(&session->route_probe, client->end.now_ns);
	bool quickly = overdue && overdue < QUICK_PINGS;

	session->stalled = overdue;
	session->failed = overdue >= ROUTE_DEAD_AFTER;
	/* One lost pong is no cause to ping sixteen relays. */
	ping_relays(client, quickly && overdue > 1);
	if (session->current.valid &&
	    probe_is_due(&session->route_probe, quickly ? QUICK_PERIOD_NS : SESSION_PERIOD_NS,
			 client->end.now_ns))
		ping_along(client, ROUTE_SESSION_PING, &session->current, &session->route_probe);
	if (session->direct.valid)
		ping_direct(client);
}
