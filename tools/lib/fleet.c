// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sodium.h>

#include "fleet.h"

bool fleet_public_key_is_safe(const __u8 *public_key)
{
	/* X25519 clears the cofactor of any scalar, so one shows what all would. */
	__u8 scalar[XRELAY_KEY_SIZE] = { 1 }, product[XRELAY_KEY_SIZE];

	return !crypto_scalarmult(product, scalar, public_key);
}

bool fleet_keys_match(const __u8 *public_key, const __u8 *private_key)
{
	__u8 derived[XRELAY_KEY_SIZE];

	return !crypto_scalarmult_base(derived, private_key) &&
	       !sodium_memcmp(derived, public_key, sizeof(derived));
}

bool fleet_secret_at_relay(struct fleet_secret *secret, const __u8 *relay_private_key,
			   const __u8 *backend_public_key)
{
	__u8 own[XRELAY_KEY_SIZE];

	return !crypto_scalarmult_base(own, relay_private_key) &&
	       !crypto_box_beforenm(secret->box_key, backend_public_key, relay_private_key) &&
	       !crypto_kx_client_session_keys(secret->token_keys[TOKEN_KEY_A],
					      secret->token_keys[TOKEN_KEY_B], own,
					      relay_private_key, backend_public_key);
}

bool fleet_secret_at_backend(struct fleet_secret *secret, const __u8 *backend_private_key,
			     const __u8 *relay_public_key)
{
	__u8 own[XRELAY_KEY_SIZE];

	return !crypto_scalarmult_base(own, backend_private_key) &&
	       !crypto_box_beforenm(secret->box_key, relay_public_key, backend_private_key) &&
	       !crypto_kx_server_session_keys(secret->token_keys[TOKEN_KEY_B],
					      secret->token_keys[TOKEN_KEY_A], own,
					      backend_private_key, relay_public_key);
}
