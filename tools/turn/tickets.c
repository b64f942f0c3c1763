// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A time and its signature: what nonces and DTLS's cookies are made of. */
#include "credentials.h"

/* Hides how long the host has been up. */
static __u64 time_offset(void)
{
	static __u64 offset;

	if (!offset)
		randombytes_buf(&offset, sizeof(offset));
	return offset;
}

static __u64 signature(const __u8 *ticket, const struct turn_flow *flow)
{
	static __u8 key[crypto_shorthash_KEYBYTES];
	const __u64 signed_words[] = { load64(ticket), flow->client.halves[0],
				       flow->client.halves[1], flow->client_port };
	__u8 hash[crypto_shorthash_BYTES];

	if (!load64(key))
		crypto_shorthash_keygen(key);
	crypto_shorthash(hash, (const __u8 *)signed_words, sizeof(signed_words), key);
	return load64(hash);
}

void ticket_make(__u8 *ticket, const struct turn_flow *flow)
{
	store64(ticket, monotonic_ns() + time_offset());
	store64(ticket + 8, signature(ticket, flow));
}

__u64 ticket_time(const __u8 *ticket, const struct turn_flow *flow, __u64 lifetime_ns)
{
	__u64 made_ns = load64(ticket) - time_offset();

	return load64(ticket + 8) == signature(ticket, flow) &&
			       monotonic_ns() - made_ns < lifetime_ns ?
		       made_ns :
		       0;
}
