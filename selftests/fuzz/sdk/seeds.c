// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One of each packet, update and ticket, from the builders of the SDK's tests. */
#include "sdk.h"

/* About 16 s, after which a report is due. */
#define SLICE 198

static void add(enum action action, __u8 who, __u8 wait, const void *bytes, size_t size)
{
	seed_add((struct step){ action, FIX_ALL, who, wait }, bytes, size);
}

static void add_update(enum game_end end, const struct update *update)
{
	__u8 plain[sizeof(update->head) + sizeof(update->rest)];

	memcpy(mempcpy(plain, &update->head, sizeof(update->head)), update->rest, update->size);
	add(UPDATE, end, SLICE, plain, sizeof(update->head) + update->size);
}

static void seed_packets(void)
{
	static const __u8 types[] = {
		ROUTE_RESPONSE,	    ROUTE_CLIENT_TO_SERVER, ROUTE_SERVER_TO_CLIENT,
		ROUTE_SESSION_PING, ROUTE_SESSION_PONG,	    ROUTE_CONTINUE_RESPONSE,
		DIRECT_TO_SERVER,   DIRECT_TO_CLIENT,	    DIRECT_PING,
		DIRECT_PONG
	};

	for (size_t i = 0; i < COUNT_OF(types); i++) {
		bool direct = types[i] >= ROUTE_TYPE_END;

		for (__u64 sequence = 1; sequence < 4; sequence++) {
			struct route_packet packet = tagged(types[i], direct ? NULL : &usual_route,
							    (1ULL << 60) + sequence);
			__u8 who = (types[i] % 2 != direct) + 2 * direct;

			/* A forgery first. */
			store64((void *)(header_of(&packet) + 1), 0);
			seed_add((struct step){ DATAGRAM, FIX_STAMP, who }, packet.bytes,
				 packet.length);
			add(DATAGRAM, who, 20, packet.bytes, packet.length);
		}
		seed_save();
	}
	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		__u8 pong[ROUTE_PONG_SIZE(struct route_client_ping)] = {
			end == CLIENT ? ROUTE_CLIENT_PONG : ROUTE_SERVER_PONG,
			[sizeof(struct route_prefix)] = 1
		};

		store64(pong + sizeof(pong) - sizeof(__u64), SESSION);
		add(DATAGRAM, end, 100, pong, sizeof(pong) - end * sizeof(__u64));
		add(PAYLOAD, end, 0, "hello", 5);
		add(CARRY, end, 100, NULL, 0);
		seed_save();
	}
}

static void seed_tokens(int kind)
{
	const struct route_ticket route = new_route(1 + (kind == GAME_ROUTE), 120);
	struct route_packet request = request_for(kind, &route);
	__u8 tokens[2 + TOKENS_SIZE] = { kind, usual_path.count + 2 };
	size_t size = write_tokens(tokens + 2, kind, &route, usual_path);
	struct update update;

	update_start(&update, CLIENT, &(struct game_report){});
	update_add_relay(&update, CLIENT, 0);
	update_add_tokens(&update, kind, &route, usual_path);
	open_tokens(update.rest + update.size - size, size, kind);
	open_tokens(tokens + 2, size, kind);
	open_tokens(request.bytes + sizeof(struct route_prefix), game_token_size(kind), kind);
	add_update(CLIENT, &update);
	add(CARRY, 0, 10, NULL, 0);
	seed_save();
	add(TOKENS, CLIENT, 0, tokens, 2 + size);
	add(CARRY, 0, 10, NULL, 0);
	seed_save();
	add(DATAGRAM, SERVER, 0, request.bytes, request.length);
	seed_save();
}

void fuzz_seed(void)
{
	fuzz_begin();
	seed_packets();
	seed_tokens(GAME_ROUTE);
	seed_tokens(GAME_CONTINUE);
	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		struct game_ticket ticket = tickets[end];
		struct update update;

		ticket.session_id += end;
		add(TICKET, end, 0, &ticket, sizeof(ticket));
		update_start(&update, end, &(struct game_report){});
		update_add_relay(&update, end, 2);
		add_update(end, &update);
		seed_save();
		seed_add((struct step){ TICKET, 0, end }, ticket_text(&ticket),
			 strlen(ticket_text(&ticket)));
		seed_save();
	}
	for (int action = 0; action < ACTIONS; action++)
		assert(successes[action]);
}
