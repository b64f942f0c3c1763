// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "arguments.h"
#include "fatal.h"
#include "ip_prefix.h"

#define BITS_PER_KILOBYTE 8192

static long number(const char *option, const char *text, long lowest, long highest)
{
	char *end = "";
	long value = text && isdigit((unsigned char)*text) ? strtol(text, &end, 10) : -1;

	if (*end || value < lowest || value > highest)
		errx(EXIT_USAGE,
		     "--%s: '%s' is wrong; give numbers from %ld to %ld, as --help shows", option,
		     optarg, lowest, highest);
	return value;
}

long argument_number(const char *option, long lowest, long highest)
{
	return number(option, optarg, lowest, highest);
}

void argument_two_ports(const char *option, const char *separator, __be16 *first, __be16 *second)
{
	char *rest = strdupa(optarg);

	*first = htons(number(option, strsep(&rest, separator), 0, 0xffff));
	*second = htons(number(option, rest, 0, 0xffff));
}

__u32 argument_kilobyte_ns(const char *option)
{
	return BITS_PER_KILOBYTE * 1000000ULL / argument_number(option, 64, 100000000);
}

static bool parse_address(union xrelay_ip *ip, const char *text)
{
	return ip_parse((struct in6_addr *)ip, text) &&
	       (xrelay_ip_is_v4(ip) ? ip->words[3] != 0 : ip->halves[0] != 0);
}

void argument_address(union xrelay_ip *bound, union xrelay_ip *outside)
{
	char *public = strdupa(optarg), *bind = strsep(&public, "=");

	if (!parse_address(bound, bind) || !parse_address(outside, public ?: bind))
		errx(EXIT_USAGE,
		     "--address: '%s' is not IP or IP=PUBLIC; name the device's own address",
		     optarg);
}
