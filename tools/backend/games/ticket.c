// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Tickets, the keys that follow from them, and the notes that ends carry for us. */
#include "games.h"
#include "route_seal.h"

#define BASE64 sodium_base64_VARIANT_URLSAFE_NO_PADDING
#define SEAL_OVERHEAD ROUTE_SEALED_SIZE(0)

XRELAY_ASSERT_SIZE(struct game_notes, ROUTE_SEALED_SIZE(sizeof(struct notes)));

static const struct sealing_keys {
	__u8 claims[XRELAY_KEY_SIZE];
	__u8 notes[XRELAY_KEY_SIZE];
} *sealing_keys(void)
{
	static struct sealing_keys keys;
	static bool known;

	if (!known)
		derive(&keys, sizeof(keys), DERIVED_CLAIMS_KEY, "", 0);
	known = true;
	return &keys;
}

static void derive_for(void *result, size_t size, enum derived purpose, const struct claims *claims,
		       enum game_end end)
{
	const __u64 input[] = { claims->session_id, claims->created_at, claims->server_address,
				claims->server_port, end };

	derive(result, size, purpose, input, sizeof(input));
}

static struct ticket_keys keys_of(const struct claims *claims, enum game_end end)
{
	struct ticket_keys keys;

	derive_for(&keys, sizeof(keys), DERIVED_TICKET_KEYS, claims, end);
	return keys;
}

struct ticket_keys ticket_server_keys(const struct claims *claims)
{
	return keys_of(claims, GAME_SERVER);
}

json_t *ticket_issue(const struct claims *claims)
{
	size_t size = offsetof(struct claims, relays) + claims->relay_count * sizeof(__u64);
	struct game_ticket ticket = { .version = GAME_WIRE_VERSION,
				      .end = claims->end,
				      .flags = claims->flags,
				      .session_id = claims->session_id,
				      .expires_at = claims->expires_at,
				      .claims_size = ROUTE_SEALED_SIZE(size) };
	const struct ticket_keys keys = keys_of(claims, claims->end);
	char text[sodium_base64_ENCODED_LEN(sizeof(ticket), BASE64)];

	memcpy(ticket.message_key, keys.message, XRELAY_KEY_SIZE);
	memcpy(ticket.token_key, keys.token, XRELAY_KEY_SIZE);
	if (!(claims->flags & GAME_RELAYS_ONLY)) {
		derive_for(ticket.direct_key, XRELAY_KEY_SIZE, DERIVED_DIRECT_KEY, claims,
			   GAME_CLIENT);
		ticket.server_address = claims->server_address;
		ticket.server_port = claims->server_port;
	}
	route_seal(ticket.claims, claims, size, sealing_keys()->claims);
	return json_string(
		sodium_bin2base64(text, sizeof(text), (const __u8 *)&ticket,
				  offsetof(struct game_ticket, claims) + ticket.claims_size,
				  BASE64));
}

bool ticket_open(struct claims *claims, struct ticket_keys *keys, const __u8 *sealed, size_t size)
{
	*claims = (struct claims){};
	if (size < SEAL_OVERHEAD || size > ROUTE_SEALED_SIZE(sizeof(*claims)) ||
	    !route_open(claims, size - SEAL_OVERHEAD, sealed, sealing_keys()->claims))
		return false;
	*keys = keys_of(claims, claims->end);
	return true;
}

void notes_seal(struct game_notes *sealed, const struct notes *notes)
{
	route_seal(sealed->bytes, notes, sizeof(*notes), sealing_keys()->notes);
}

bool notes_open(struct notes *notes, const struct game_notes *sealed, __u64 session_id)
{
	return route_open(notes, sizeof(*notes), sealed->bytes, sealing_keys()->notes) &&
	       notes->session_id == session_id;
}
