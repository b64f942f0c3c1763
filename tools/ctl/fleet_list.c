// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A fleet as the backend reads it, in the order of its matrices. */
#include "fleet_ctl.h"

static void set(json_t *row, const char *column, json_t *value)
{
	json_object_set_new(row, column, value ?: json_null());
}

static json_t *show_relay(const struct fleet_relay *relay)
{
	bool keyed = !sodium_is_zero(relay->public_key, sizeof(relay->public_key));
	struct endpoint internal = relay->internal_address;
	json_t *row = json_object();

	set(row, "name", json_string(relay->name));
	set(row, "id", json_sprintf("%016llx", relay->id));
	set(row, "address", show_endpoint(relay->address));
	set(row, "internal_address", internal.port ? show_endpoint(internal) : NULL);
	set(row, "network", *relay->network ? json_string(relay->network) : NULL);
	set(row, "dest", json_boolean(relay->dest));
	set(row, "latitude", json_real(relay->latitude));
	set(row, "longitude", json_real(relay->longitude));
	set(row, "datacenter_id", json_sprintf("%llu", relay->datacenter_id));
	set(row, "price", json_integer(relay->price));
	set(row, "token_key", json_string(relay->token_key == TOKEN_KEY_B ? "B" : "A"));
	set(row, "public_key", keyed ? json_string(KEY_TEXT(relay->public_key)) : NULL);
	return row;
}

int fleet_list(char **arguments)
{
	char fault[FLEET_FAULT_SIZE];
	json_t *rows = json_array();
	struct fleet *fleet;

	folder_lock(arguments[0]);
	fleet = fleet_file_read(folder_path(RELAYS_FILE), true, fault);
	if (!fleet)
		fail(EXIT_FAILURE, "%s", fault);
	for (size_t i = 0; i < fleet->count; i++)
		json_array_append_new(rows, show_relay(&fleet->relays[i]));
	return print(rows);
}
