// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sodium.h>
#include <string.h>

#include "backend.h"

/* Tickets and stored slices depend on these, so they never change. */
static const __u8 purposes[][crypto_generichash_blake2b_PERSONALBYTES] = {
	[DERIVED_MAGIC] = "xrelay magic",	[DERIVED_PING_KEY] = "xrelay ping",
	[DERIVED_CLAIMS_KEY] = "xrelay claims", [DERIVED_TICKET_KEYS] = "xrelay ticket",
	[DERIVED_DIRECT_KEY] = "xrelay direct", [DERIVED_LABEL] = "xrelay label",
};

void derive(void *result, size_t size, enum derived purpose, const void *input, size_t length)
{
	crypto_generichash_blake2b_salt_personal(result, size, input, length, settings.private_key,
						 XRELAY_KEY_SIZE, NULL, purposes[purpose]);
}

void magics_now(__u8 magics[MAGIC_COUNT][8])
{
	static const int offsets[MAGIC_COUNT] = { [MAGIC_PREVIOUS] = -1, [MAGIC_NEXT] = 1 };
	static __u8 known[MAGIC_COUNT][crypto_generichash_BYTES_MIN];
	static __u64 known_period;
	__u64 period = time(NULL) / settings.magic_period;

	for (int i = 0; i < MAGIC_COUNT; i++) {
		if (period != known_period)
			derive(known[i], sizeof(known[i]), DERIVED_MAGIC,
			       &(__u64){ period + offsets[i] }, sizeof(period));
		memcpy(magics[i], known[i], sizeof(magics[i]));
	}
	known_period = period;
}
