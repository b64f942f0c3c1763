// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Stamps, tags and seals, for bytes that a mutation has changed. */
#include "sdk.h"

#define TAGGED_SIZE (sizeof(struct route_header) + sizeof(__u64))

static size_t plain_size(int kind)
{
	return game_token_size(kind) - ROUTE_SEALED_SIZE(0);
}

static void seal(__u8 *token, int kind, enum game_end end)
{
	if (kind == GAME_ROUTE)
		memcpy(token + XRELAY_NONCE_SIZE, usual_route.session_key, XRELAY_KEY_SIZE);
	route_seal_after_nonce(token, token + XRELAY_NONCE_SIZE, plain_size(kind),
			       tickets[end].token_key);
}

void fix_tokens(__u8 *tokens, size_t size, int kind)
{
	if (size < 2 * game_token_size(kind))
		return;
	seal(tokens, kind, CLIENT);
	seal(tokens + size - game_token_size(kind), kind, SERVER);
}

void open_tokens(__u8 *tokens, size_t size, int kind)
{
	__u8 *last = tokens + size - game_token_size(kind);

	if (last != tokens)
		route_open(tokens + XRELAY_NONCE_SIZE, plain_size(kind), tokens,
			   tickets[CLIENT].token_key);
	route_open(last + XRELAY_NONCE_SIZE, plain_size(kind), last, tickets[SERVER].token_key);
}

/* GAME_DIRECT unless it is a request with one token. */
static int request_kind(const struct route_packet *packet)
{
	int kind = packet->bytes[0] == ROUTE_REQUEST	      ? GAME_ROUTE :
		   packet->bytes[0] == ROUTE_CONTINUE_REQUEST ? GAME_CONTINUE :
								GAME_DIRECT;

	return packet->length == sizeof(struct route_prefix) + game_token_size(kind) ? kind :
										       GAME_DIRECT;
}

static bool has_header(const struct route_packet *packet)
{
	return (const __u8 *)header_of(packet) + TAGGED_SIZE <= packet->bytes + packet->length;
}

static __u64 right_tag(const struct route_packet *packet)
{
	return route_header_tag(packet->bytes[0] < ROUTE_TYPE_END ? usual_route.session_key :
								    tickets[CLIENT].direct_key,
				packet->bytes[0], header_of(packet));
}

void fix_packet(struct route_packet *packet, __u8 fixes)
{
	if (request_kind(packet) != GAME_DIRECT && fixes & FIX_TOKENS)
		seal(packet->bytes + sizeof(struct route_prefix), request_kind(packet), SERVER);
	if (request_kind(packet) == GAME_DIRECT && has_header(packet) && fixes & FIX_PROOF)
		store64((void *)(header_of(packet) + 1), right_tag(packet));
	if (packet->bytes[0] < ROUTE_TYPE_END && fixes & FIX_STAMP)
		route_packet_stamp(packet, magic, relay_endpoint(0).address, 0);
}

bool packet_is_authentic(const struct route_packet *packet)
{
	int kind = request_kind(packet);

	if (kind != GAME_DIRECT)
		return route_open(&(struct route_token){}, plain_size(kind),
				  packet->bytes + sizeof(struct route_prefix),
				  tickets[SERVER].token_key);
	return has_header(packet) && load64(header_of(packet) + 1) == right_tag(packet);
}
