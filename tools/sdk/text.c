// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Addresses and errors as text. */
#include <stdio.h>

#include "sdk.h"

/* inet_pton() would tie the core to Winsock. */
int relay_address_parse(relay_Address *address, const char *text)
{
	static const char ends[] = "...:";
	unsigned int parts[sizeof(ends)];

	if (!address || !text)
		return RELAY_ERROR;
	for (size_t i = 0; i < sizeof(ends); i++) {
		const char *start = text;

		for (parts[i] = 0; *text >= '0' && *text <= '9' && text < start + 5; text++)
			parts[i] = parts[i] * 10 + *text - '0';
		if (text == start || *text != ends[i] || parts[i] > (ends[i] ? 0xff : 0xffff))
			return RELAY_ERROR;
		text++;
	}
	*address = (relay_Address){ { parts[0], parts[1], parts[2], parts[3] }, parts[4] };
	return 0;
}

char *relay_address_format(const relay_Address *address, char text[RELAY_ADDRESS_TEXT])
{
	if (!address || !text)
		return NULL;
	snprintf(text, RELAY_ADDRESS_TEXT, "%u.%u.%u.%u:%u", address->ip[0], address->ip[1],
		 address->ip[2], address->ip[3], address->port);
	return text;
}

bool endpoint_from_text(struct endpoint *endpoint, const char *text)
{
	relay_Address address;

	if (relay_address_parse(&address, text))
		return false;
	*endpoint = endpoint_from(&address);
	return true;
}

const char *relay_error_text(int error)
{
	static const char *const texts[] = {
		[0] = "no error",
		[-RELAY_ERROR] =
			"a bad argument, or a closed client: payloads have 1 to 1200 bytes",
		[-RELAY_ERROR_NO_PATH] = "there is no route or direct path yet: send again later",
		[-RELAY_ERROR_BANDWIDTH] =
			"the session's bandwidth is used up: send less, or ask for more kbps",
		[-RELAY_ERROR_FULL] =
			"a queue or the table of sessions is full: take datagrams out more often",
		[-RELAY_ERROR_TICKET] = "this is no ticket: copy all of it, and nothing else",
		[-RELAY_ERROR_WRONG_END] =
			"this ticket is the other end's: give each end the one made for it",
		[-RELAY_ERROR_UPDATE] = "this update is damaged, late or another's: ignore it",
		[-RELAY_ERROR_SESSION] = "the session is unknown or has expired: add its ticket",
	};

	return error <= 0 && error >= RELAY_ERROR_SESSION ? texts[-error] : "no error of ours";
}
