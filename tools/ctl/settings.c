// SPDX-License-Identifier: GPL-2.0 OR MIT
/* config and state. */
#include <arpa/inet.h>

#include "ctl.h"
#include "host.h"

#define CONFIG(member, kind, help) FIELD(struct xrelay_config, member, kind, help)
/* In the year 5138. Above it, somebody has given milliseconds. */
#define MAX_TIMESTAMP 100000000000ULL

/* The id of a key follows its bytes: the service takes the two as one setting. */
const struct field config_fields[] = {
	CONFIG(public_address, ADDRESS, "where peers send to"),
	CONFIG(internal_address, ADDRESS, "the device's own, if that differs"),
	CONFIG(port, PORT, "0 turns routes off"),
	CONFIG(address_mode, CHOICE, "internal|nat|dual"),
	CONFIG(secret_key, SECRET, "opens tokens"),
	CONFIG(key_id, NUMBER, "a key in the module, in place of secret_key"),
	CONFIG(second_secret_key, SECRET, "tried when the first fails"),
	CONFIG(second_key_id, NUMBER, "in place of second_secret_key"),
	CONFIG(backend_public_key, BYTES, "for managers"),
	CONFIG(gateway_mac, MAC, "send every frame there"),
	CONFIG(dedicated, SWITCH, "drop what is not for the relay"),
	FIELD_AS("advanced_filter", struct xrelay_config, flags, SWITCH, "check stamps in full"),
	CONFIG(accept_sdk_pittle, SWITCH, "admit relay-sdk's stamps"),
	CONFIG(envelope_count_only, SWITCH, "forward what is over a session's rate"),
	CONFIG(envelope_headroom_percent, NUMBER, "added to each rate"),
	CONFIG(max_client_ports, NUMBER, "per address; 0 is 2048"),
	CONFIG(accept_zero_ping_key, SWITCH, "for test backends that send one"),
	CONFIG(assume_no_headroom, SWITCH, "for tests: resize as on gve"),
	{}
};

const struct field state_fields[] = {
	FIELD(struct xrelay_state, timestamp, TIME, "the relay's clock runs on from it"),
	FIELD(struct xrelay_state, ping_key, SECRET, ""),
	FIELD_AS("current_magic", struct xrelay_state, magics[MAGIC_CURRENT], BYTES, ""),
	FIELD_AS("previous_magic", struct xrelay_state, magics[MAGIC_PREVIOUS], BYTES, ""),
	FIELD_AS("next_magic", struct xrelay_state, magics[MAGIC_NEXT], BYTES, ""),
	{}
};

static int config_show(char **arguments)
{
	struct xrelay_config config = relay_config();

	if (!config.use_gateway)
		memset(config.gateway_mac, 0, sizeof(config.gateway_mac));
	return print(fields_show(config_fields, &config));
}

static void check_stored(__u32 id)
{
	if (relay_snapshot().crypto == XRELAY_CRYPTO_PORTABLE)
		fail(EXIT_FAILURE,
		     "portable crypto cannot use stored keys: run 'xrelay-loader upgrade --crypto module'");
	if (!module_fingerprint(id))
		fail(EXIT_NOT_FOUND, "the module has no key %u: run 'xrelayctl key add %u FILE'",
		     id, id);
}

/* A key is bytes or an id: setting one form clears the other. */
static void settle_key(char **arguments, const char *bytes_name, __u8 *bytes, const char *id_name,
		       __u32 *id)
{
	bool named = field_given(arguments, id_name) && *id;

	if (named && field_given(arguments, bytes_name))
		fail(EXIT_USAGE, "give %s or %s, not both", bytes_name, id_name);
	if (named) {
		check_stored(*id);
		sodium_memzero(bytes, XRELAY_KEY_SIZE);
	} else if (field_given(arguments, bytes_name)) {
		*id = 0;
	}
}

void config_write(const struct xrelay_config *config)
{
	must(relay_change_config(relay(), config), "config_map");
	/* Or the host might pick it for a DNS query, and never get the answer. */
	if (config->port && host_port_is_ephemeral(ntohs(config->port)) &&
	    !host_reserve_ports(ntohs(config->port), ntohs(config->port)))
		fprintf(stderr, "xrelayctl: cannot reserve the port: see 'xrelayctl doctor'\n");
}

static int config_set(char **arguments)
{
	struct xrelay_config config;

	relay_lock();
	config = relay_config();
	fields_parse(config_fields, &config, arguments);
	settle_key(arguments, "secret_key", config.secret_key, "key_id", &config.key_id);
	settle_key(arguments, "second_secret_key", config.second_secret_key, "second_key_id",
		   &config.second_key_id);
	if (field_given(arguments, "gateway_mac"))
		config.use_gateway = !sodium_is_zero(config.gateway_mac,
						     sizeof(config.gateway_mac));
	if (config.port && !config.public_address)
		fail(EXIT_USAGE, "a port needs an address: add public_address=ADDRESS");
	config_write(&config);
	return 0;
}

static int state_show(char **arguments)
{
	struct xrelay_state state = relay_state();
	json_t *shown = fields_show(state_fields, &state);

	json_object_set_new(shown, "now", json_integer(relay_now()));
	return print(shown);
}

static int state_set(char **arguments)
{
	struct xrelay_state state;

	relay_lock();
	state = relay_state();
	fields_parse(state_fields, &state, arguments);
	if (state.timestamp > MAX_TIMESTAMP)
		fail(EXIT_USAGE, "timestamp: that would end every session; give seconds, or now");
	if (field_given(arguments, "timestamp"))
		state.written_ns = monotonic_ns();
	must(relay_write_state(relay(), &state), "state_map");
	return 0;
}

const struct command settings_commands[] = {
	{ "config show", "", "the relay's settings; of keys, only fingerprints", NULL,
	  config_show },
	{ "config set", "", "change some of them", config_fields, config_set },
	{ "state show", "", "time, magics and ping key", NULL, state_show },
	{ "state set", "", "change some of them", state_fields, state_set },
	{}
};
