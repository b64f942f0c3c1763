// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host_ports.h"

#define RESERVED_PORTS "/proc/sys/net/ipv4/ip_local_reserved_ports"

const char *host_read_line(const char *path)
{
	static size_t size;
	static char *line;
	FILE *file = fopen(path, "re");
	bool read = file && getline(&line, &size, file) > 0;

	if (file)
		fclose(file);
	if (!read)
		return "";
	line[strcspn(line, "\n")] = '\0';
	return line;
}

/* @ranges is a list like "1,5-9", or two numbers with white space between. */
static bool in_ranges(const char *ranges, unsigned long port)
{
	for (char *next = (char *)ranges; isdigit(*next); next += *next == ',') {
		unsigned long low = strtoul(next, &next, 10);
		unsigned long high = *next && *next != ',' ? strtoul(next + 1, &next, 10) : low;

		if (port >= low && port <= high)
			return true;
	}
	return false;
}

bool host_port_is_ephemeral(unsigned int port)
{
	return in_ranges(host_read_line(HOST_PORT_RANGE), port) &&
	       !in_ranges(host_read_line(RESERVED_PORTS), port);
}

bool host_reserve_ports(unsigned int first, unsigned int last)
{
	const char *reserved = host_read_line(RESERVED_PORTS);
	FILE *file = fopen(RESERVED_PORTS, "we");

	if (!file)
		return false;
	fprintf(file, "%s%s%u-%u\n", reserved, *reserved ? "," : "", first, last);
	return !fclose(file);
}
