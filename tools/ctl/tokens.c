// SPDX-License-Identifier: GPL-2.0 OR MIT
/* token: do a backend's work by hand. ping: probe a relay as a client would. */
#include <arpa/inet.h>

#include "ctl.h"
#include "route_socket.h"

#define TOKEN_LIFETIME 30 /* seconds */

struct order {
	struct route_ticket ticket;
	struct endpoint prev, next;
	__u8 prev_internal, next_internal;
	__u8 key[XRELAY_KEY_SIZE];
	__u8 sender;
	__u8 magic[8];
	__be32 from;
	__u16 count;
	__u16 interval_ms;
};

#define ORDER(member, kind, help) FIELD(struct order, member, kind, help)
#define TICKET(member, kind, help) FIELD_AS(#member, struct order, ticket.member, kind, help)
#define EXPIRES FIELD_AS("expires", struct order, ticket.expire_timestamp, TIME, "+30")
#define PING_KEY ORDER(key, SECRET, "the ping key; the pinned relay's if absent")
#define SENDER ORDER(sender, CHOICE, "client|relay|server")
#define SESSION                                                                         \
	TICKET(session_id, ID, "needed"), TICKET(session_version, NUMBER, ""), EXPIRES, \
		ORDER(key, SECRET, "of the node that opens it; the pinned relay's if absent")

static const struct field ping_token_fields[] = { SENDER, EXPIRES, PING_KEY, {} };
static const struct field continue_fields[] = { SESSION, {} };

static const struct field route_fields[] = { SESSION,
					     TICKET(session_key, SECRET,
						    "needed; the same for each node"),
					     ORDER(prev, ENDPOINT, "port 0 for the client"),
					     ORDER(next, ENDPOINT, ""),
					     ORDER(prev_internal, SWITCH, ""),
					     ORDER(next_internal, SWITCH, ""),
					     TICKET(kbps_up, NUMBER, "0 is no limit"),
					     TICKET(kbps_down, NUMBER, ""),
					     {} };

static const struct field ping_fields[] = {
	PING_KEY,
	ORDER(count, NUMBER, "3"),
	ORDER(interval_ms, NUMBER, "also how long to wait; 1000"),
	ORDER(from, ADDRESS, "ours as the relay sees it, behind NAT"),
	ORDER(magic, BYTES, "for the advanced filter"),
	{}
};

static struct order order_parse(const struct field *fields, char **arguments, bool ping_key)
{
	struct order order = { .ticket.expire_timestamp = time(NULL) + TOKEN_LIFETIME,
			       .count = 3,
			       .interval_ms = 1000 };

	fields_parse(fields, &order, arguments);
	if (!ping_key && !field_given(arguments, "session_id"))
		fail(EXIT_USAGE, "add session_id=NUMBER");
	if (field_given(arguments, "key"))
		return order;
	if (!field_given(arguments, "expires"))
		order.ticket.expire_timestamp = relay_now() + TOKEN_LIFETIME;
	if (!field_given(arguments, "magic"))
		memcpy(order.magic, relay_state().magics[MAGIC_CURRENT], sizeof(order.magic));
	memcpy(order.key, ping_key ? relay_state().ping_key : relay_config().secret_key,
	       XRELAY_KEY_SIZE);
	if (sodium_is_zero(order.key, XRELAY_KEY_SIZE))
		fail(EXIT_FAILURE, "the relay's maps hold no such key: add key=@FILE");
	return order;
}

static int print_token(const struct order *order, const void *token, size_t size)
{
	return print(json_pack("{so sI}", "token", show_hex(token, size), "expires",
			       (json_int_t)order->ticket.expire_timestamp));
}

static int print_sealed(const struct order *order, const void *token, size_t size)
{
	__u8 sealed[ROUTE_SEALED_SIZE(sizeof(struct route_token))];

	route_seal(sealed, token, size, order->key);
	return print_token(order, sealed, ROUTE_SEALED_SIZE(size));
}

static int token_ping(char **arguments)
{
	struct order order = order_parse(ping_token_fields, arguments + 2, true);
	struct endpoint from = {}, to = {};
	__u8 token[XRELAY_SHA256_SIZE];
	struct route_ping_claim claim;

	operand_parse("from", FIELD_ENDPOINT, &from, sizeof(from), arguments[0]);
	operand_parse("to", FIELD_ENDPOINT, &to, sizeof(to), arguments[1]);
	claim = route_ping_claim(ROUTE_CLIENT_PING + 2 * order.sender,
				 order.ticket.expire_timestamp, from, to);
	route_ping_token(token, order.key, &claim);
	return print_token(&order, token, sizeof(token));
}

static int token_route(char **arguments)
{
	struct order order = order_parse(route_fields, arguments, false);
	struct route_token token = route_token_for(&order.ticket, order.prev, order.next);

	if (sodium_is_zero(token.session_key, XRELAY_KEY_SIZE))
		fail(EXIT_USAGE, "add session_key=@FILE");
	token.prev_internal = order.prev_internal;
	token.next_internal = order.next_internal;
	return print_sealed(&order, &token, sizeof(token));
}

static int token_continue(char **arguments)
{
	struct order order = order_parse(continue_fields, arguments, false);
	const struct route_continue_token token = { order.ticket.expire_timestamp,
						    order.ticket.session_id,
						    order.ticket.session_version };

	return print_sealed(&order, &token, sizeof(token));
}

/* Connecting makes the kernel choose the address that we send from. */
static void open_towards(struct route_socket *socket, struct endpoint relay,
			 const struct xrelay_state *state)
{
	struct sockaddr_in address = { AF_INET, relay.port, { relay.address }, {} };

	must(route_socket_open(socket, (struct endpoint){}, state), "socket");
	if (connect(socket->fd, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockname(socket->fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }))
		must(-errno, "cannot reach it");
	socket->self.address = address.sin_addr.s_addr;
}

static int ping(char **arguments)
{
	struct order order = order_parse(ping_fields, arguments + 1, true);
	__u64 interval_ns = order.interval_ms * NSEC_PER_MSEC, start_ns = monotonic_ns();
	json_t *pings = json_array();
	struct xrelay_state state = {};
	struct endpoint target = {};
	struct route_socket socket;
	int answered = 0;

	operand_parse("relay", FIELD_ENDPOINT, &target, sizeof(target), arguments[0]);
	memcpy(state.ping_key, order.key, XRELAY_KEY_SIZE);
	memcpy(state.magics[MAGIC_CURRENT], order.magic, sizeof(order.magic));
	open_towards(&socket, target, &state);
	socket.self.address = order.from ?: socket.self.address;
	for (int i = 1; i <= order.count; i++) {
		__u64 round_trip_ns = 0;
		int err;

		state.timestamp = order.ticket.expire_timestamp +
				  (monotonic_ns() - start_ns) / XRELAY_NSEC_PER_SEC;
		err = route_socket_ping(&socket, ROUTE_CLIENT_PING, target, interval_ns,
					&round_trip_ns);
		answered += !err;
		json_array_append_new(pings, json_pack("{si so}", "sequence", i, "round_trip_ms",
						       err ? json_null() :
							     json_real((double)round_trip_ns /
								       NSEC_PER_MSEC)));
		if (i < order.count && round_trip_ns < interval_ns)
			usleep((interval_ns - round_trip_ns) / 1000);
	}
	print(json_pack("{si si so}", "sent", order.count, "answered", answered, "pings", pings));
	if (!answered)
		fail(EXIT_UNHEALTHY,
		     "no answer: ping from another host than the relay's, and see 'xrelayctl stats' there");
	return 0;
}

const struct command token_commands[] = {
	{ "token ping", "FROM:PORT RELAY:PORT", "mint a ping token", ping_token_fields,
	  token_ping },
	{ "token route", "", "mint one node's route token", route_fields, token_route },
	{ "token continue", "", "mint one node's continue token", continue_fields, token_continue },
	{ "ping", "ADDRESS:PORT", "probe a relay as a client would", ping_fields, ping },
	{}
};
