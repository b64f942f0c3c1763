// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <assert.h>

#include "issuer.h"

#define PING_TOKEN_SECONDS 60

struct game_ticket tickets[2];
__u8 magic[RELAY_MAGIC_BYTES];
__u8 ping_key[XRELAY_KEY_SIZE];
__u8 relay_keys[RELAYS][XRELAY_KEY_SIZE];

void issuer_start(__u64 seed)
{
	ends_reset(seed);
	random_fill(&chance, magic, sizeof(magic));
	random_fill(&chance, ping_key, sizeof(ping_key));
	random_fill(&chance, relay_keys, sizeof(relay_keys));
	random_fill(&chance, tickets, sizeof(tickets));
	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		struct game_ticket *ticket = &tickets[end];

		ticket->version = GAME_WIRE_VERSION;
		ticket->end = end;
		ticket->flags = 0;
		ticket->session_id = SESSION;
		ticket->expires_at = now_seconds() + 4ULL * HOUR;
		ticket->server_address = addresses[SERVER].address;
		ticket->server_port = addresses[SERVER].port;
		ticket->claims_size = 100;
		ticket->claims[0] = end;
	}
	memcpy(tickets[SERVER].direct_key, tickets[CLIENT].direct_key, XRELAY_KEY_SIZE);
}

char *ticket_text(const struct game_ticket *ticket)
{
	static char text[2 * sizeof(*ticket)];

	return sodium_bin2base64(text, sizeof(text), (const __u8 *)ticket,
				 offsetof(struct game_ticket, claims) + ticket->claims_size,
				 sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}

void start_with_ticket(enum game_end end)
{
	const char *text = ticket_text(&tickets[end]);

	end_create(end);
	if (end == CLIENT ? relay_client_open_ticket(client, text) :
			    relay_server_add_ticket(server, text, NULL))
		abort();
}

struct route_ticket new_route(__u8 version, __u64 seconds)
{
	struct route_ticket route = { .session_id = SESSION,
				      .session_version = version,
				      .expire_timestamp = now_seconds() + seconds };

	random_fill(&chance, route.session_key, sizeof(route.session_key));
	return route;
}

size_t write_tokens(__u8 *tokens, int kind, const struct route_ticket *route, struct path path)
{
	const struct route_continue_token renewal = { route->expire_timestamp, route->session_id,
						      route->session_version };
	/* With nobody before the client, and nobody after the server. */
	struct route_node nodes[GAME_MAX_TOKENS + 2] = { [1] = { { addresses[CLIENT].address, 0 },
								 tickets[CLIENT].token_key } };
	__u8 *next = tokens;

	for (size_t i = 0; i < path.count; i++)
		nodes[i + 2] = (struct route_node){ relay_endpoint(path.relays[i]),
						    relay_keys[path.relays[i]] };
	nodes[path.count + 2] = (struct route_node){ addresses[SERVER], tickets[SERVER].token_key };
	for (size_t i = 1; i <= path.count + 2; i++, next += game_token_size(kind)) {
		struct route_token token = route_token_for(route, nodes[i - 1].endpoint,
							   nodes[i + 1].endpoint);

		random_fill(&chance, next, XRELAY_NONCE_SIZE);
		store64(next, route->session_id);
		if (kind == GAME_ROUTE)
			route_seal_after_nonce(next, &token, sizeof(token), nodes[i].secret_key);
		else
			route_seal_after_nonce(next, &renewal, sizeof(renewal),
					       nodes[i].secret_key);
	}
	return next - tokens;
}

struct game_ping_target ping_target(enum game_end end, int relay, __u64 expiry)
{
	struct endpoint to = relay_endpoint(relay);
	struct route_ping_claim claim = route_ping_claim(end == CLIENT ? ROUTE_CLIENT_PING :
									 ROUTE_SERVER_PING,
							 expiry, addresses[end], to);
	struct game_ping_target target = { .relay_id = relay,
					   .address = to.address,
					   .port = to.port };

	route_ping_token(target.token, ping_key, &claim);
	return target;
}

enum game_end open_report(struct game_report *report, const struct route_packet *request)
{
	const struct game_request_head *head = (const void *)request->bytes;
	const __u8 *claims = request->bytes + sizeof(*head);
	enum game_end end = claims[0];

	assert(head->version == GAME_WIRE_VERSION && end <= SERVER);
	assert(!memcmp(claims, tickets[end].claims, tickets[end].claims_size));
	assert(request->length ==
	       sizeof(*head) + head->claims_size + ROUTE_SEALED_SIZE(sizeof(*report)));
	if (!route_open(report, sizeof(*report), claims + head->claims_size,
			tickets[end].message_key))
		abort();
	assert(report->message == GAME_REPORT);
	return end;
}

void update_start(struct update *update, enum game_end end, const struct game_report *report)
{
	update->size = 0;
	update->head = (struct game_update){
		.message = GAME_UPDATE,
		.sequence = report->sequence,
		.timestamp_ms = now_us / 1000,
		.ping_expiry = now_seconds() + PING_TOKEN_SECONDS,
		.outside_address = addresses[end].address,
		.outside_port = end == SERVER ? addresses[end].port : 0,
	};
	memcpy(update->head.token_key, tickets[end].token_key, XRELAY_KEY_SIZE);
	memcpy(update->head.magics[0], magic, sizeof(magic));
}

void update_add_relay(struct update *update, enum game_end end, int relay)
{
	struct game_ping_target target = ping_target(end, relay, update->head.ping_expiry);

	memcpy(update->rest + update->size, &target, sizeof(target));
	update->size += sizeof(target);
	update->head.relay_count++;
}

void update_add_tokens(struct update *update, int kind, const struct route_ticket *route,
		       struct path path)
{
	update->size += write_tokens(update->rest + update->size, kind, route, path);
	update->head.kind = kind;
	update->head.token_count = path.count + 2;
}

int update_seal(__u8 *sealed, enum game_end end, const struct update *update)
{
	__u8 plain[sizeof(update->head) + sizeof(update->rest)];
	size_t size = sizeof(update->head) + update->size;

	memcpy(mempcpy(plain, &update->head, sizeof(update->head)), update->rest, update->size);
	route_seal(sealed, plain, size, tickets[end].message_key);
	return ROUTE_SEALED_SIZE(size);
}
