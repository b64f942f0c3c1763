// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The environment. See xrelay-backend(8). */
#include <sodium.h>
#include <string.h>

#include "backend.h"
#include "daemon/environment.h"

#define DAY 86400

struct settings settings;

static void read_keys(void)
{
	settings.plain_updates = environment_switch("XRELAY_PLAIN_UPDATES");
	if (settings.plain_updates)
		warnx("XRELAY_PLAIN_UPDATES is set: whoever reaches this port can pose as any relay");
	if (settings.plain_updates && !environment_secret("RELAY_BACKEND_PRIVATE_KEY"))
		crypto_box_keypair(settings.public_key, settings.private_key);
	else
		environment_key_pair("RELAY_BACKEND_PUBLIC_KEY", settings.public_key,
				     "RELAY_BACKEND_PRIVATE_KEY", settings.private_key);
	if (environment_secret("PING_KEY"))
		environment_key("PING_KEY", settings.ping_key);
	else
		derive(settings.ping_key, XRELAY_KEY_SIZE, DERIVED_PING_KEY, "", 0);
}

static void read_addresses(void)
{
	const char *address = environment_text("XRELAY_HTTP_ADDRESS") ?: "127.0.0.1";
	long port = environment_integer("HTTP_PORT", 80, 1, 0xffff);
	struct in6_addr parsed;

	if (!ip_parse(&parsed, address))
		errx(EXIT_FAILURE, "XRELAY_HTTP_ADDRESS: '%s' is no IP address; :: is all of them",
		     address);
	if (!environment_text("XRELAY_HTTP_ADDRESS"))
		warnx("only this host can connect: set XRELAY_HTTP_ADDRESS=:: to let relays in");
	snprintf(settings.http_address, sizeof(settings.http_address),
		 strchr(address, ':') ? "[%s]:%ld" : "%s:%ld", address, port);
	settings.reader_address = environment_text("XRELAY_READER_LISTEN");
	settings.redis = environment_text("REDIS_HOSTNAME");
	snprintf(settings.announced_address, sizeof(settings.announced_address), "%s:%ld",
		 environment_text("INTERNAL_ADDRESS") ?: "127.0.0.1",
		 environment_integer("INTERNAL_PORT", port, 1, 0xffff));
}

void settings_read(void)
{
	read_keys();
	read_addresses();
	settings.relays_path = environment_text("RELAY_DATA_FILE");
	settings.link_limits.jitter = environment_integer("MAX_JITTER", 1000, 0, 1000000);
	settings.link_limits.loss_percent = environment_real("MAX_PACKET_LOSS", 100, 0, 100);
	settings.link_history = environment_switch("ENABLE_RELAY_HISTORY");
	settings.matrix_period_ms = environment_integer("ROUTE_MATRIX_INTERVAL_MS", 1000, 10,
							60000);
	settings.initial_delay = environment_integer("INITIAL_DELAY", 15, 0, DAY);
	settings.magic_period = environment_integer("XRELAY_MAGIC_SECONDS", 60, 1, DAY);
	settings.token_seconds = environment_integer("XRELAY_TOKEN_SECONDS", 65L * 60, 25, DAY);
	settings.history_seconds = environment_integer("XRELAY_HISTORY_SECONDS", DAY, 1, 30L * DAY);
	settings.history_slices = environment_integer("XRELAY_HISTORY_SLICES", 1000000, 1,
						      100000000);
}
