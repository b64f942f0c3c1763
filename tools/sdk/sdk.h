/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What all of the library's files begin with. */
#ifndef XRELAY_SDK_SDK_H
#define XRELAY_SDK_SDK_H

#include <stdlib.h>
#include <string.h>

#ifndef _WIN32
#define RELAY_API __attribute__((__visibility__("default")))
#endif

#include "game_wire.h"
#include "xrelay.h"

#define MS 1000000ULL
#define SECOND XRELAY_NSEC_PER_SEC

static inline struct endpoint endpoint_from(const relay_Address *address)
{
	return (struct endpoint){ load32(address->ip), __builtin_bswap16(address->port) };
}

static inline relay_Address address_from(struct endpoint endpoint)
{
	relay_Address address = { .port = __builtin_bswap16(endpoint.port) };

	store32(address.ip, endpoint.address);
	return address;
}

/* False for null, too. */
bool endpoint_from_text(struct endpoint *endpoint, const char *text);

#endif /* XRELAY_SDK_SDK_H */
