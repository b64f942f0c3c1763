// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <assert.h>

#include "by_hand.h"

const struct path usual_path = { 2, { 0, 1 } };
struct sent sent[TYPES];

void open_by_hand(bool direct)
{
	const __u8 *direct_key = direct ? tickets[CLIENT].direct_key : NULL;

	issuer_start(1);
	end_create(CLIENT);
	end_create(SERVER);
	if (relay_client_open_session(client, SERVER_TEXT, tickets[CLIENT].token_key) ||
	    relay_client_set_magic(client, magic, CLIENT_TEXT) ||
	    relay_server_set_magic(server, magic, SERVER_TEXT) ||
	    relay_server_set_token_key(server, tickets[SERVER].token_key) ||
	    relay_server_add_session(server, SESSION, direct_key))
		abort();
	tick(CLIENT);
	tick(SERVER);
	relay_client_set_direct_key(client, SESSION, direct_key);
	forget_sent();
}

static void keep_last_token(struct route_packet *packet, int kind)
{
	size_t size = game_token_size(kind);

	memmove(packet->bytes + sizeof(struct route_prefix), packet->bytes + packet->length - size,
		size);
	packet->length = sizeof(struct route_prefix) + size;
}

static bool carry_from(enum game_end end, __u64 lost)
{
	struct route_packet packet;
	struct endpoint to;
	bool any = false;

	while (next_datagram(end, &packet, &to)) {
		__u8 type = packet.bytes[0];

		assert(type < TYPES);
		sent[type] = (struct sent){ sent[type].count + 1, packet, to };
		if (type == ROUTE_REQUEST || type == ROUTE_CONTINUE_REQUEST)
			keep_last_token(&packet,
					type == ROUTE_REQUEST ? GAME_ROUTE : GAME_CONTINUE);
		if (!(lost & TYPE(type)))
			arrive(packet);
		any = true;
	}
	return any;
}

void carry(__u64 lost)
{
	while (carry_from(CLIENT, lost) || carry_from(SERVER, lost))
		continue;
}

void run(__u64 ms, __u64 lost)
{
	for (__u64 until_us = now_us + ms * 1000; now_us < until_us;) {
		now_us += 10000;
		tick(CLIENT);
		tick(SERVER);
		carry(lost);
	}
}

void forget_sent(void)
{
	carry(EVERYTHING);
	memset(sent, 0, sizeof(sent));
}

int apply(int kind, const struct route_ticket *route)
{
	__u8 tokens[TOKENS_SIZE];
	int size = write_tokens(tokens, kind, route, usual_path);

	return relay_client_apply_route(client, kind, usual_path.count + 2, tokens, size);
}

struct route_ticket set_up_route(__u8 version, __u64 seconds)
{
	struct route_ticket route = new_route(version, seconds);

	apply(GAME_ROUTE, &route);
	carry(NOTHING);
	assert(ways(CLIENT) & ways(SERVER) & RELAY_WAY_ROUTE);
	return route;
}

struct route_packet request_for(int kind, const struct route_ticket *route)
{
	struct route_packet packet;

	route_packet_start(&packet, kind == GAME_ROUTE ? ROUTE_REQUEST : ROUTE_CONTINUE_REQUEST);
	packet.length += write_tokens(packet.bytes + packet.length, kind, route, usual_path);
	keep_last_token(&packet, kind);
	route_packet_stamp(&packet, magic, relay_endpoint(1).address, addresses[SERVER].address);
	return packet;
}

int request(int kind, const struct route_ticket *route)
{
	return arrive(request_for(kind, route));
}

struct route_packet tagged(int type, const struct route_ticket *route, __u64 sequence)
{
	struct route_ticket direct = { .session_id = SESSION };
	struct route_packet packet;

	memcpy(direct.session_key, tickets[CLIENT].direct_key, XRELAY_KEY_SIZE);
	route_packet_session(&packet, type, route ?: &direct, sequence);
	if (type != ROUTE_RESPONSE && type != ROUTE_CONTINUE_RESPONSE)
		route_packet_append(&packet, &sequence, sizeof(sequence));
	if (type < ROUTE_TYPE_END) {
		route_packet_stamp(&packet, magic, relay_endpoint(0).address, 0);
	} else {
		packet.length -= sizeof(struct route_prefix) - 1;
		memmove(packet.bytes + 1, packet.bytes + sizeof(struct route_prefix),
			packet.length - 1);
	}
	return packet;
}

int arrive(struct route_packet packet)
{
	__u8 type = packet.bytes[0];

	if (type >= ROUTE_TYPE_END)
		return type % 2 ? feed(CLIENT, addresses[SERVER], &packet) :
				  feed(SERVER, addresses[CLIENT], &packet);
	return type % 2 ? feed(SERVER, relay_endpoint(1), &packet) :
			  feed(CLIENT, relay_endpoint(0), &packet);
}

const struct route_header *header_of(const struct route_packet *packet)
{
	return (const void *)(packet->bytes + (packet->bytes[0] < ROUTE_TYPE_END ?
						       sizeof(struct route_prefix) :
						       1));
}

int read_all(enum game_end end)
{
	__u8 payload[RELAY_MAX_PAYLOAD];
	int count = 0;

	while (receive_bytes(end, payload))
		count++;
	return count;
}

bool gets_through(enum game_end from, __u64 lost)
{
	__u64 word = random_next(&chance);
	__u8 payload[RELAY_MAX_PAYLOAD];

	read_all(!from);
	send_bytes(from, &word, sizeof(word));
	carry(lost);
	return receive_bytes(!from, payload) == sizeof(word) && load64(payload) == word &&
	       !read_all(!from);
}

void answer_report(struct update *update, enum game_end end)
{
	struct route_packet request;
	struct game_report report;

	if (!write_report(end, &request))
		abort();
	open_report(&report, &request);
	update_start(update, end, &report);
}

int give_update(enum game_end end, const struct update *update)
{
	__u8 sealed[2 * RELAY_MAX_UPDATE];

	return read_update(end, sealed, update_seal(sealed, end, update));
}
