// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "fatal.h"
#include "ip_prefix.h"

#define BITS_PER_KILOBYTE 8192
#define MAX_ROWS 64

__u64 arguments_read(int argc, char **argv, const char *program, const char *usage,
		     const struct argument *rows)
{
	/* Beyond the letters. Each has its own, or an ambiguous abbreviation would pass. */
	const int first_row = 256;
	struct option table[MAX_ROWS + 3] = { { "help", no_argument, NULL, 'h' },
					      { "version", no_argument, NULL, 'v' } };
	__u64 given = 0;
	int found;

	for (int i = 0; rows[i].name; i++)
		table[2 + i] = (struct option){ rows[i].name, rows[i].take != take_switch, NULL,
						first_row + i };
	while ((found = getopt_long(argc, argv, "h", table, NULL)) >= first_row) {
		rows[found - first_row].take(&rows[found - first_row]);
		given |= 1ULL << (found - first_row);
	}
	if (found == 'h')
		exit(fputs(usage, stdout) < 0);
	if (found == 'v')
		exit(printf("%s " XRELAY_VERSION "\n", program) < 0);
	if (found != -1)
		errx(EXIT_USAGE, "wrong arguments: see '%s --help'", program);
	return given;
}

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

long argument_number(const struct argument *row)
{
	return number(row->name, optarg, row->lowest, row->highest);
}

void take_text(const struct argument *row)
{
	*(const char **)row->target = optarg;
}

void take_switch(const struct argument *row)
{
	*(bool *)row->target = true;
}

void take_number(const struct argument *row)
{
	*(__u32 *)row->target = argument_number(row);
}

void take_port(const struct argument *row)
{
	*(__be16 *)row->target = htons(argument_number(row));
}

void take_rate(const struct argument *row)
{
	*(__u32 *)row->target = XRELAY_NSEC_PER_SEC / argument_number(row);
}

void take_kbps(const struct argument *row)
{
	*(__u32 *)row->target = BITS_PER_KILOBYTE * 1000000ULL /
				number(row->name, optarg, 64, 100000000);
}

void argument_two_ports(const char *option, const char *separator, __be16 *first, __be16 *second)
{
	char *rest = strdupa(optarg);

	*first = htons(number(option, strsep(&rest, separator), 0, 0xffff));
	*second = htons(number(option, rest, 0, 0xffff));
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
