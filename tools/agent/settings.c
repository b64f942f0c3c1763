// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The environment. See xrelay-agent(8). */
#include <netinet/ether.h>
#include <string.h>

#include "agent.h"
#include "daemon/environment.h"

#define DEFAULT_DRAIN_SECONDS 60

struct settings settings;

static void read_addresses(void)
{
	const char *gateway = environment_text("RELAY_GATEWAY_ETHERNET_ADDRESS");
	size_t size = 0;

	environment_required("RELAY_PUBLIC_ADDRESS", "the ADDRESS:PORT that the relays file gives");
	settings.public_address = environment_endpoint("RELAY_PUBLIC_ADDRESS");
	if (!settings.public_address.port)
		errx(EXIT_FAILURE, "RELAY_PUBLIC_ADDRESS: give a port other than 0");
	settings.internal_address = environment_endpoint("RELAY_INTERNAL_ADDRESS").address ?:
					    settings.public_address.address;
	settings.use_gateway = gateway;
	if (gateway && (sodium_hex2bin(settings.gateway_mac, ETH_ALEN, gateway, strlen(gateway),
				       ":", &size, NULL) ||
			size != ETH_ALEN))
		errx(EXIT_FAILURE,
		     "RELAY_GATEWAY_ETHERNET_ADDRESS: '%s' is not six hex bytes with colons",
		     gateway);
}

static void read_keys(void)
{
	__u8 private_key[XRELAY_KEY_SIZE];

	environment_key_pair("RELAY_PUBLIC_KEY", settings.public_key, "RELAY_PRIVATE_KEY",
			     private_key);
	environment_key("RELAY_BACKEND_PUBLIC_KEY", settings.backend_public_key);
	if (!fleet_secret_at_relay(&settings.secret, private_key, settings.backend_public_key))
		errx(EXIT_FAILURE,
		     "RELAY_BACKEND_PUBLIC_KEY is no usable key: copy it from the backend's settings");
	sodium_memzero(private_key, sizeof(private_key));
	settings.token_key = environment_choice("XRELAY_TOKEN_KEY",
						(const char *[]){ "A", "B", NULL });
}

void settings_read(void)
{
	settings.name = environment_required("RELAY_NAME", "this relay's name");
	read_addresses();
	read_keys();
	settings.backend_url = environment_required("RELAY_BACKEND_URL", "the backend's URL");
	settings.pins = settings.pins ?: environment_text("XRELAY_PINS") ?: XRELAY_DEFAULT_PINS;
	settings.dedicated = environment_text("RELAY_DEDICATED") ?
				     environment_switch("RELAY_DEDICATED") :
				     UNSET;
	settings.no_data_plane = environment_switch("RELAY_NO_BPF");
	settings.require_signature = environment_switch("XRELAY_REQUIRE_SIGNATURE");
	settings.metrics_address = environment_text("XRELAY_METRICS_LISTEN");
	settings.drain_seconds = environment_integer("XRELAY_DRAIN_SECONDS", DEFAULT_DRAIN_SECONDS,
						     0, 86400);
	settings.give_up_after = environment_integer("XRELAY_GIVE_UP_AFTER", 0, 0, 1000000);
	if (environment_text("RELAY_XDP_OBJ"))
		warnx("RELAY_XDP_OBJ has no effect here: give the file to xrelay-loader as --object");
}
