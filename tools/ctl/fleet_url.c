// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The backend's URL. */
#include <arpa/inet.h>
#include <regex.h>

#include "fleet_ctl.h"

/* None of these characters means anything in an assignment, to systemd or to a shell. */
#define URL_PATTERN \
	"^http(s?)://([a-z0-9._-]+|\\[([0-9a-f:.]+)])(:([0-9]{1,5}))?(/[a-z0-9._~%/-]*)?$"

enum { PART_SECURE = 1, PART_HOST, PART_IPV6, PART_PORT = 5, PARTS };

static char *part_text(const char *text, regmatch_t part)
{
	return part.rm_so < 0 ? "" : FORMAT("%.*s", part.rm_eo - part.rm_so, text + part.rm_so);
}

static bool split(const char *text, regmatch_t *parts)
{
	regex_t pattern;
	bool matches;

	if (regcomp(&pattern, URL_PATTERN, REG_EXTENDED | REG_ICASE))
		must(-ENOMEM, "regcomp");
	matches = !regexec(&pattern, text, PARTS, parts, 0);
	regfree(&pattern);
	return matches;
}

static const char *listen_address(const char *name, const char *host, const char *ipv6)
{
	struct in6_addr address6;
	struct in_addr address;

	if (*ipv6) {
		if (!inet_pton(AF_INET6, ipv6, &address6))
			fail(EXIT_USAGE, "%s: %s is no IPv6 address: correct it", name, host);
		return IN6_IS_ADDR_LOOPBACK(&address6) ? "::1" : "::";
	}
	if (inet_pton(AF_INET, host, &address) &&
	    ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
		return host;
	return !strcasecmp(host, "localhost") ? "127.0.0.1" : "::";
}

struct backend_url backend_url_parse(const char *name, const char *text)
{
	size_t length = strlen(text);
	regmatch_t parts[PARTS];
	struct backend_url url;
	const char *digits;
	unsigned long port;

	/* Not quoted back: it may hold a password. */
	if (!split(text, parts))
		fail(EXIT_USAGE,
		     "%s: write http://HOST[:PORT][/PREFIX] or the same with https, using only letters, digits and . _ ~ %% / -",
		     name);
	while (text[length - 1] == '/')
		length--;
	url.text = allocated(strndup(text, length));
	url.https = *part_text(text, parts[PART_SECURE]);
	digits = part_text(text, parts[PART_PORT]);
	port = *digits ? strtoul(digits, NULL, 10) : url.https ? 443 : 80;
	if (!port || port > UINT16_MAX)
		fail(EXIT_USAGE, "%s: %s is no port: give one from 1 to 65535", name, digits);
	url.port = port;
	url.listen_address = listen_address(name, part_text(text, parts[PART_HOST]),
					    part_text(text, parts[PART_IPV6]));
	return url;
}
