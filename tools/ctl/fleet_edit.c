// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Edits the relays file as JSON, so that what we do not know of it stays. */
#include "fleet_ctl.h"

#define OPTION(member, kind, help) FIELD(struct fleet_options, member, kind, help)

#define RELAY_OPTIONS                                                                              \
	OPTION(internal_address, TEXT, "ADDRESS[:PORT] behind NAT or on a private network"),       \
		OPTION(network, TEXT, "relays of one network use their internal addresses"),       \
		OPTION(dest, SWITCH, "game servers sit beside it; on if absent"),                  \
		OPTION(latitude, TEXT, "degrees north, as 35.68"),                                 \
		OPTION(longitude, TEXT, "degrees east, as -73.99"), OPTION(datacenter_id, ID, ""), \
		OPTION(price, NUMBER, "up to 255"), OPTION(token_key, CHOICE, "A|B")

#define BACKEND_OPTIONS                                           \
	OPTION(backend_url, TEXT, "if " RELAYS_FILE " lacks it"), \
		OPTION(backend_public_key, TEXT, "in base64, if " RELAYS_FILE " lacks it")

const struct field fleet_init_fields[] = { RELAY_OPTIONS, {} };
const struct field fleet_add_fields[] = { RELAY_OPTIONS, BACKEND_OPTIONS, {} };
const struct field fleet_rekey_fields[] = { BACKEND_OPTIONS, {} };

struct fleet_options fleet_options_parse(const struct field *fields, char **arguments)
{
	struct fleet_options given = { .dest = true };

	fields_parse(fields, &given, arguments);
	return given;
}

struct exact_json relays_load(void)
{
	char fault[FLEET_FAULT_SIZE];
	struct exact_json json;

	if (!fleet_file_load(&json, folder_path(RELAYS_FILE), fault))
		fail(EXIT_FAILURE, "%s", fault);
	return json;
}

/* A key may be missing, or a file that lacked two could never be given the first. */
struct fleet *relays_check(const struct exact_json *json)
{
	char fault[FLEET_FAULT_SIZE];
	struct fleet *fleet = fleet_file_check(json, folder_path(RELAYS_FILE), true, fault);

	if (!fleet)
		fail(EXIT_FAILURE, "%s", fault);
	return fleet;
}

char *relays_format(const struct exact_json *json)
{
	char *text = FORMAT("%s\n", exact_json_format(json));

	if (strlen(text) > TEXT_FILE_MAX)
		fail(EXIT_FAILURE, "%s, once changed, " TEXT_FILE_TOO_LARGE,
		     folder_path(RELAYS_FILE));
	return text;
}

json_t *relays_entries(const struct exact_json *json)
{
	return json_object_get(json->root, "relays");
}

size_t relays_index(const struct exact_json *json, const char *name)
{
	json_t *entry;
	size_t index;

	json_array_foreach(relays_entries(json), index, entry)
		if (!strcmp(json_string_value(json_object_get(entry, "name")) ?: "", name))
			return index;
	/* A fault in the file may be why, and is then the better thing to report. */
	relays_check(json);
	fail(EXIT_NOT_FOUND, "no relay is named '%s': 'xrelayctl fleet list' shows them", name);
}

static void set_string(json_t *object, const char *member, const char *text)
{
	if (text && json_object_set_new(object, member, json_string(text)))
		fail(EXIT_USAGE, "%s: give it in UTF-8", member);
}

static void set_number(struct exact_json *json, json_t *entry, const char *member, const char *text)
{
	if (text && json_object_set_new(entry, member, exact_json_number(json, text)))
		fail(EXIT_USAGE, "%s: '%s' is not a number such as -0.5", member, text);
}

json_t *relays_append(struct exact_json *json, const char *name, char *address,
		      const struct fleet_options *given)
{
	const char *internal = given->internal_address;
	json_t *entry = allocated(json_object());
	struct endpoint endpoint;

	operand_parse(name, FIELD_ENDPOINT, &endpoint, sizeof(endpoint), address);
	if (internal && !strchr(internal, ':'))
		internal = FORMAT("%s:%u", internal, ntohs(endpoint.port));
	set_string(entry, "name", name);
	set_string(entry, "address", ENDPOINT_TEXT(endpoint));
	set_string(entry, "internal_address", internal);
	set_string(entry, "network", given->network);
	json_object_set_new(entry, "dest", json_boolean(given->dest));
	set_number(json, entry, "latitude", given->latitude);
	set_number(json, entry, "longitude", given->longitude);
	if (given->datacenter_id)
		set_number(json, entry, "datacenter_id", FORMAT("%llu", given->datacenter_id));
	if (given->price)
		set_number(json, entry, "price", FORMAT("%u", given->price));
	if (given->token_key == TOKEN_KEY_B)
		set_string(entry, "token_key", "B");
	/* Without a list this does nothing, and relays_check() says what is wrong. */
	json_array_append(relays_entries(json), entry);
	return entry;
}

struct key_pair relays_new_keys(json_t *object, const char *member)
{
	struct key_pair keys;

	crypto_box_keypair(keys.public_key, keys.private_key);
	set_string(object, member, KEY_TEXT(keys.public_key));
	return keys;
}

static const char *backend_member(json_t *root, const char *member, const char *given,
				  const char *variable)
{
	const char *stored = json_string_value(json_object_get(root, member));

	if (!stored && !given)
		fail(EXIT_USAGE, "%s has no %s: add %s=VALUE to the command, with the relays' %s",
		     folder_path(RELAYS_FILE), member, member, variable);
	if (stored && given && strcmp(stored, given) != 0)
		fail(EXIT_USAGE, "%s has another %s: leave this one out, or edit the file",
		     folder_path(RELAYS_FILE), member);
	set_string(root, member, given);
	return given ?: stored;
}

struct backend relays_backend(struct exact_json *json, const struct fleet_options *given)
{
	const char *url = given->backend_url, *key = given->backend_public_key;
	struct backend backend;

	url = backend_member(json->root, "backend_url",
			     url ? backend_url_parse("backend_url", url).text : NULL,
			     "RELAY_BACKEND_URL");
	key = backend_member(json->root, "backend_public_key", key, "RELAY_BACKEND_PUBLIC_KEY");
	backend.url = backend_url_parse("backend_url in " RELAYS_FILE, url);
	if (!key_decode(key, strlen(key), backend.public_key) ||
	    !fleet_public_key_is_safe(backend.public_key))
		fail(EXIT_USAGE,
		     "backend_public_key is no usable key: copy the backend's RELAY_BACKEND_PUBLIC_KEY");
	return backend;
}
