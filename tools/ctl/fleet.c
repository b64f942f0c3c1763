// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A fleet's folder: the relays file, and an environment file for each machine. */
#include <ctype.h>
#include <sys/stat.h>

#include "fleet_ctl.h"

#define SECRET_MODE 0600
#define PUBLIC_MODE 0644

/* Can it stand in a file's name, and without quotes in an environment file? */
static bool name_is_plain(const char *name)
{
	for (const char *letter = name; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && !strchr("._-", *letter))
			return false;
	return *name && *name != '.';
}

static void require_plain(const char *name, const char *fix)
{
	if (!name_is_plain(name))
		fail(EXIT_USAGE,
		     "'%s' cannot name a file: %s letters, digits and . _ -, with no dot first",
		     name, fix);
}

static char *env_path(const char *name)
{
	return folder_path(FORMAT(RELAYS_FOLDER "/%s.env", name));
}

static bool has_env(const char *name)
{
	return name_is_plain(name) && !access(env_path(name), F_OK);
}

static void add_env(const struct fleet *fleet, const char *name, const struct key_pair *keys,
		    const struct backend *backend)
{
	const struct fleet_relay *relay = fleet->relays;

	while (strcmp(relay->name, name) != 0)
		relay++;
	folder_ensure(folder_path(RELAYS_FOLDER));
	folder_add(env_path(name), env_for_relay(relay, keys, backend), SECRET_MODE);
}

static void add_step(json_t *steps, const char *machine, const char *step)
{
	json_array_append_new(steps, json_pack("{ss ss}", "on", machine, "do", step));
}

static json_t *agent_step(const char *machine, const char *name, const char *verb)
{
	json_t *steps = json_array();

	add_step(steps, machine,
		 FORMAT("copy %s to " XRELAY_CONFIG_FOLDER
			"/agent.env, then 'systemctl %s xrelay-agent@DEV'",
			env_path(name), verb));
	return steps;
}

static int print_steps(const struct fleet *fleet, json_t *steps)
{
	return print(json_pack("{sI so}", "relays", (json_int_t)fleet->count, "next", steps));
}

/* The relays file changes last, so that it never names a key that is not on the disk. */
static int finish_edit(const struct exact_json *json, const struct fleet *fleet, json_t *steps)
{
	char *path = folder_path(RELAYS_FILE);

	folder_replace(path, relays_format(json), ACCESSPERMS);
	folder_commit();
	add_step(steps, "the backend",
		 FORMAT("copy %s to " XRELAY_CONFIG_FOLDER
			", then 'systemctl reload xrelay-backend'",
			path));
	return print_steps(fleet, steps);
}

static bool is_option(char *argument)
{
	for (const struct field *field = fleet_init_fields; field->name; field++)
		if (field_given((char *[]){ argument, NULL }, field->name))
			return true;
	return false;
}

/* Takes NAME=ADDRESS:PORT and the options that follow it. Returns the rest. */
static char **append_named_relay(struct exact_json *json, char **arguments)
{
	char *address = strdupa(*arguments), *name = strsep(&address, "="), **rest = arguments + 1;
	struct fleet_options given;
	char *next;

	if (!address || is_option(*arguments))
		fail(EXIT_USAGE,
		     "%s: give each relay as NAME=ADDRESS:PORT, then its fields; none may be named like a field",
		     name);
	require_plain(name, "use");
	while (*rest && is_option(*rest))
		rest++;
	next = *rest;
	*rest = NULL;
	given = fleet_options_parse(fleet_init_fields, arguments + 1);
	*rest = next;
	relays_append(json, name, address, &given);
	return rest;
}

static json_t *first_steps(const struct backend_url *url)
{
	json_t *steps = agent_step("each relay", "NAME", "enable --now");

	if (url->https)
		add_step(steps, "the backend",
			 "put certificate.pem and key.pem in " XRELAY_CONFIG_FOLDER "/tls");
	add_step(steps, "the backend",
		 FORMAT("copy %s and %s to " XRELAY_CONFIG_FOLDER
			", then 'systemctl enable --now xrelay-backend'",
			folder_path(BACKEND_FILE), folder_path(RELAYS_FILE)));
	return steps;
}

static int fleet_init(char **arguments)
{
	struct backend backend = { .url = backend_url_parse("URL", arguments[1]) };
	struct exact_json json = { json_pack("{ss}", "backend_url", backend.url.text),
				   json_array() };
	struct key_pair keys = relays_new_keys(json.root, "backend_public_key");
	struct fleet *fleet;
	json_t *entry;
	size_t index;

	memcpy(backend.public_key, keys.public_key, sizeof(backend.public_key));
	json_object_set_new(json.root, "relays", json_array());
	for (char **rest = arguments + 2; *rest;)
		rest = append_named_relay(&json, rest);

	folder_create(arguments[0]);
	fleet = relays_check(&json);
	folder_add(folder_path(BACKEND_FILE), env_for_backend(&backend.url, &keys), SECRET_MODE);
	json_array_foreach(relays_entries(&json), index, entry) {
		keys = relays_new_keys(entry, "public_key");
		add_env(fleet, json_string_value(json_object_get(entry, "name")), &keys, &backend);
	}
	folder_add(folder_path(RELAYS_FILE), relays_format(&json), PUBLIC_MODE);
	folder_commit();
	return print_steps(fleet, first_steps(&backend.url));
}

static size_t count_dests(const struct fleet *fleet)
{
	size_t count = 0;

	for (size_t i = 0; i < fleet->count; i++)
		count += fleet->relays[i].dest;
	return count;
}

static int fleet_add(char **arguments)
{
	struct fleet_options given = fleet_options_parse(fleet_add_fields, arguments + 3);
	const char *name = arguments[1];
	struct backend backend;
	struct exact_json json;
	struct key_pair keys;
	struct fleet *fleet;
	json_t *steps;

	require_plain(name, "use");
	folder_lock(arguments[0]);
	json = relays_load();
	keys = relays_new_keys(relays_append(&json, name, arguments[2], &given), "public_key");
	fleet = relays_check(&json);
	backend = relays_backend(&json, &given);
	add_env(fleet, name, &keys, &backend);
	steps = agent_step(name, name, "enable --now");
	/* While none was dest, the backend took all for it. */
	if (given.dest && fleet->count > 1 && count_dests(fleet) == 1)
		add_step(steps, "this machine",
			 "only the new relay is dest now: mark the others that have game servers");
	return finish_edit(&json, fleet, steps);
}

static int fleet_remove(char **arguments)
{
	const char *name = arguments[1];
	json_t *steps = json_array();
	struct exact_json json;
	struct fleet *fleet;

	folder_lock(arguments[0]);
	json = relays_load();
	json_array_remove(relays_entries(&json), relays_index(&json, name));
	fleet = relays_check(&json);
	if (has_env(name))
		folder_remove(env_path(name));
	add_step(steps, name, "'systemctl disable --now xrelay-agent@DEV'");
	return finish_edit(&json, fleet, steps);
}

static void replace_keys(const char *path, const struct key_pair *keys)
{
	char *old;
	const char *fault = text_file_read(path, &old);

	if (fault)
		fail(EXIT_FAILURE, "%s: %s", path, fault);
	/* The old key may be going because everyone could read it. */
	folder_replace(path, env_with_keys(old, keys), 0770);
}

static int fleet_rekey(char **arguments)
{
	struct fleet_options given = fleet_options_parse(fleet_rekey_fields, arguments + 2);
	const char *name = arguments[1];
	struct backend backend;
	struct exact_json json;
	struct key_pair keys;
	struct fleet *fleet;

	folder_lock(arguments[0]);
	json = relays_load();
	keys = relays_new_keys(json_array_get(relays_entries(&json), relays_index(&json, name)),
			       "public_key");
	require_plain(name, "rename the relay in " RELAYS_FILE ", using");
	fleet = relays_check(&json);
	backend = relays_backend(&json, &given);
	if (has_env(name))
		replace_keys(env_path(name), &keys);
	else
		add_env(fleet, name, &keys, &backend);
	return finish_edit(&json, fleet, agent_step(name, name, "restart"));
}

const struct command fleet_commands[] = {
	{ "fleet init", "DIR URL RELAY=ADDRESS:PORT...", "write the keys and files of a new fleet",
	  fleet_init_fields, fleet_init },
	{ "fleet add", "DIR RELAY ADDRESS:PORT", "add a relay, with new keys", fleet_add_fields,
	  fleet_add },
	{ "fleet remove", "DIR RELAY", "remove one, and its keys", NULL, fleet_remove },
	{ "fleet rekey", "DIR RELAY", "give one new keys", fleet_rekey_fields, fleet_rekey },
	{ "fleet list", "DIR", "check the relays file and show it", NULL, fleet_list },
	{}
};
