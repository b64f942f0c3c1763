// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "endpoint.h"
#include "route_stamp.h"

bool endpoint_parse(struct endpoint *endpoint, const char *text)
{
	char *port = strndupa(text, sizeof(struct endpoint_text));
	const char *address = strsep(&port, ":");
	unsigned long number;

	if (!port || !isdigit((unsigned char)*port) || strlen(text) >= sizeof(struct endpoint_text))
		return false;
	number = strtoul(port, &port, 10);
	*endpoint = (struct endpoint){ .port = htons(number) };
	return !*port && number <= 0xffff && inet_pton(AF_INET, address, &endpoint->address);
}

struct endpoint_text endpoint_format(struct endpoint endpoint)
{
	char address[INET_ADDRSTRLEN];
	struct endpoint_text result;

	inet_ntop(AF_INET, &endpoint.address, address, sizeof(address));
	snprintf(result.text, sizeof(result.text), "%s:%u", address, ntohs(endpoint.port));
	return result;
}

__u64 endpoint_relay_id(struct endpoint endpoint)
{
	struct endpoint_text address = endpoint_format(endpoint);
	__u64 hash = FNV_OFFSET;

	for (const char *letter = address.text; *letter; letter++)
		hash = (hash ^ *letter) * FNV_PRIME;
	return hash;
}
