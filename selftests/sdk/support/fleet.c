// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <assert.h>

#include "fleet.h"

#define WHITELIST_SECONDS 1000
#define WHITELIST_SIZE 32
#define PREFIX_SIZE sizeof(struct route_prefix)

__u64 relay_died_us[RELAYS];

static struct relay {
	struct guest {
		struct endpoint address;
		__u64 expiry;
	} whitelist[WHITELIST_SIZE];
	/* By version. */
	struct hop {
		struct route_ticket route;
		struct endpoint prev;
		struct endpoint next;
	} hops[256];
} relays[RELAYS];

void fleet_start(void)
{
	memset(relays, 0, sizeof(relays));
	memset(relay_died_us, 0, sizeof(relay_died_us));
}

int relay_at(struct endpoint endpoint)
{
	int relay = address_of(endpoint).ip[3] - 1;

	return relay < RELAYS && endpoint_equal(endpoint, relay_endpoint(relay)) ? relay : -1;
}

/* Its entry, or a new one that has expired. */
static struct guest *guest_for(int relay, struct endpoint address)
{
	struct guest *guest = relays[relay].whitelist;

	for (; guest->expiry && !endpoint_equal(guest->address, address); guest++)
		assert(guest + 1 < relays[relay].whitelist + WHITELIST_SIZE);
	guest->address = address;
	return guest;
}

static bool is_let_in(int relay, struct endpoint address)
{
	return relay_at(address) >= 0 || guest_for(relay, address)->expiry >= now_seconds();
}

static void send_on(int relay, struct endpoint from, struct endpoint to,
		    struct route_packet *packet)
{
	if (relay_at(from) < 0)
		guest_for(relay, from)->expiry = now_seconds() + WHITELIST_SECONDS;
	if (!is_let_in(relay, to))
		return;
	route_packet_stamp(packet, magic, relay_endpoint(relay).address, to.address);
	network_send(relay_endpoint(relay), to, packet);
}

static void take_ping(int relay, struct endpoint from, struct route_packet *packet)
{
	enum route_type type = packet->bytes[0];
	size_t pong_size = type == ROUTE_CLIENT_PING ? ROUTE_PONG_SIZE(struct route_client_ping) :
						       ROUTE_PONG_SIZE(struct route_server_ping);
	struct route_ping_claim claim = route_ping_claim(type, load64(packet->bytes + pong_size),
							 from, relay_endpoint(relay));
	__u8 token[XRELAY_SHA256_SIZE];

	assert(packet->length == pong_size + sizeof(__u64) + sizeof(token));
	route_ping_token(token, ping_key, &claim);
	if (claim.expire_timestamp < now_seconds() ||
	    memcmp(token, packet->bytes + pong_size + sizeof(__u64), sizeof(token)) != 0)
		return;
	packet->bytes[0]++;
	packet->length = pong_size;
	send_on(relay, from, from, packet);
}

static void strip_token(int relay, struct route_packet *packet, void *token, size_t size)
{
	__u8 *first = packet->bytes + PREFIX_SIZE;

	assert(packet->length >= PREFIX_SIZE + 2 * ROUTE_SEALED_SIZE(size));
	if (!route_open(token, size, first, relay_keys[relay]))
		abort();
	packet->length -= ROUTE_SEALED_SIZE(size);
	memmove(first, first + ROUTE_SEALED_SIZE(size), packet->length - PREFIX_SIZE);
}

static void take_route_request(int relay, struct endpoint from, struct route_packet *packet)
{
	struct route_token token;
	struct hop *hop;

	strip_token(relay, packet, &token, sizeof(token));
	hop = &relays[relay].hops[token.session_version];
	if (token.expire_timestamp < now_seconds())
		return;
	/* A session that is there stays as it is, and so the client's port is learnt only once. */
	if (!hop->route.session_id) {
		*hop = (struct hop){ { .session_id = token.session_id,
				       .session_version = token.session_version,
				       .expire_timestamp = token.expire_timestamp },
				     { token.prev_address, token.prev_port ?: from.port },
				     { token.next_address, token.next_port } };
		memcpy(hop->route.session_key, token.session_key, XRELAY_KEY_SIZE);
	}
	send_on(relay, from, (struct endpoint){ token.next_address, token.next_port }, packet);
}

static void take_continue_request(int relay, struct endpoint from, struct route_packet *packet)
{
	struct route_continue_token token;
	struct hop *hop;

	strip_token(relay, packet, &token, sizeof(token));
	hop = &relays[relay].hops[token.session_version];
	if (hop->route.expire_timestamp < now_seconds())
		return;
	hop->route.expire_timestamp = token.expire_timestamp;
	send_on(relay, from, hop->next, packet);
}

/* Duplicates pass, so that it is the ends that must catch them. */
static void take_tagged(int relay, struct endpoint from, struct route_packet *packet)
{
	const struct route_session_packet *fields = (const void *)packet->bytes;
	const struct hop *hop = &relays[relay].hops[fields->header.session_version];

	assert(fields->header.sequence && packet->length <= sizeof(*fields) + ROUTE_MAX_PAYLOAD);
	if (hop->route.expire_timestamp >= now_seconds() &&
	    route_packet_verify(packet, fields->prefix.type, &hop->route))
		send_on(relay, from, fields->prefix.type % 2 ? hop->next : hop->prev, packet);
}

static bool stamp_is_right(int relay, struct endpoint from, struct route_packet *packet)
{
	__u8 prefix[PREFIX_SIZE];

	memcpy(prefix, packet->bytes, sizeof(prefix));
	route_packet_stamp(packet, magic, from.address, relay_endpoint(relay).address);
	return !memcmp(prefix, packet->bytes, sizeof(prefix));
}

void relay_take(int relay, struct endpoint from, struct route_packet *packet)
{
	__u8 type = packet->bytes[0];

	assert(type < ROUTE_TYPE_END);
	if (relay_died_us[relay] || !stamp_is_right(relay, from, packet))
		return;
	if (type == ROUTE_CLIENT_PING || type == ROUTE_SERVER_PING)
		take_ping(relay, from, packet);
	else if (!is_let_in(relay, from))
		return;
	else if (type == ROUTE_REQUEST)
		take_route_request(relay, from, packet);
	else if (type == ROUTE_CONTINUE_REQUEST)
		take_continue_request(relay, from, packet);
	else
		take_tagged(relay, from, packet);
}
