/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The relays of a fleet, and the keys that each shares with the backend. */
#ifndef XRELAY_LIB_FLEET_H
#define XRELAY_LIB_FLEET_H

#include "endpoint.h"

#define FLEET_MAX_RELAYS 1000
#define FLEET_MAX_NAME 62

/* relay-xdp seals tokens with the first half of the shared secret, Network Next with the second. */
enum token_key { TOKEN_KEY_A, TOKEN_KEY_B, TOKEN_KEYS };

struct fleet_relay {
	__u64 id;
	char name[FLEET_MAX_NAME + 1];
	struct endpoint address;
	/* All zero if it has none. */
	struct endpoint internal_address;
	/* Relays that name the same network reach each other by their internal addresses. */
	char network[FLEET_MAX_NAME + 1];
	__u8 public_key[XRELAY_KEY_SIZE];
	enum token_key token_key;
	float latitude;
	float longitude;
	__u64 datacenter_id;
	__u8 price;
	/* Game servers sit beside it. */
	bool dest;
};

/* Sorted by name. A relay's place here is its index in every matrix. */
struct fleet {
	size_t count;
	struct fleet_relay relays[];
};

struct fleet_secret {
	/* For updates. */
	__u8 box_key[XRELAY_KEY_SIZE];
	/* Together they also sign responses. */
	__u8 token_keys[TOKEN_KEYS][XRELAY_KEY_SIZE];
};

/* Not if it is zero or of low order, which makes every shared secret the same. */
bool fleet_public_key_is_safe(const __u8 *public_key);
bool fleet_keys_match(const __u8 *public_key, const __u8 *private_key);
/* Both give the same secret, or fail on a public key that would make it guessable. */
bool fleet_secret_at_relay(struct fleet_secret *secret, const __u8 *relay_private_key,
			   const __u8 *backend_public_key);
bool fleet_secret_at_backend(struct fleet_secret *secret, const __u8 *backend_private_key,
			     const __u8 *relay_public_key);

#endif /* XRELAY_LIB_FLEET_H */
