// SPDX-License-Identifier: GPL-2.0 OR MIT
/* How many connections there may be, and how long one may go without an allocation. */
#include "connection.h"

#define WAITING_SECONDS 10
#define MAX_WAITING 4096

/* The oldest comes first. */
static TAILQ_HEAD(, connection) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static size_t waiting_count;

bool connection_may_open(const struct turn_flow *flow)
{
	if (count_of(PARTY_CONNECTIONS, xrelay_ip_party(&flow->client)) >=
	    2 * options.address_quota) {
		COUNT(TURN_STRANGER_LIMITED);
		return false;
	}
	if (flow->transport != TURN_TCP && !stranger_may(flow, TURN_HANDSHAKES))
		return false;
	/* Those who only hold a place must not keep everyone else out. */
	if (waiting_count &&
	    (waiting_count >= MAX_WAITING || tally.connections >= options.max_connections))
		connection_close(TAILQ_FIRST(&waiting));
	if (tally.connections < options.max_connections)
		return true;
	warn_rarely("%u clients are connected: raise --max-connections", tally.connections);
	return false;
}

static void time_out(evutil_socket_t fd, short what, void *connection)
{
	connection_close(connection);
}

static void start_waiting(struct connection *connection)
{
	TAILQ_INSERT_TAIL(&waiting, connection, waiting);
	waiting_count++;
	loop_schedule(connection->timer, seconds_ns(WAITING_SECONDS));
}

static void stop_waiting(struct connection *connection)
{
	TAILQ_REMOVE(&waiting, connection, waiting);
	waiting_count--;
	event_del(connection->timer);
}

void connection_open(struct connection *connection, const struct connection_kind *kind,
		     const struct turn_flow *flow)
{
	*connection =
		(struct connection){ .kind = kind,
				     .flow = *flow,
				     .timer = allocated(evtimer_new(loop, time_out, connection)) };
	count_add(PARTY_CONNECTIONS, xrelay_ip_party(&flow->client), 1);
	tally.connections++;
	start_waiting(connection);
}

void connection_hold(struct connection *connection, struct allocation *allocation)
{
	connection->allocation = allocation;
	if (allocation) {
		allocation->connection = connection;
		stop_waiting(connection);
	} else {
		start_waiting(connection);
	}
}

void connection_close(struct connection *connection)
{
	if (connection->allocation)
		allocation_end(connection->allocation);
	stop_waiting(connection);
	event_free(connection->timer);
	count_add(PARTY_CONNECTIONS, xrelay_ip_party(&connection->flow.client), -1);
	tally.connections--;
	connection->kind->release(connection);
}
