// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * service: what xrelay@DEV.service runs. A setting from the file goes into the
 * maps only while they still hold what the file gave last time, so nothing that a
 * manager or an operator wrote since is overwritten. One that the file no longer
 * names stays, since a manager may have taken it over with the same value.
 */
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <sys/stat.h>

#include "ctl.h"
#include "module_client.h"
#include "service_file.h"

#define RUN_FOLDER "/run/xrelay"

/* What the service last applied, and to which relay. */
struct record {
	char pins[PATH_MAX];
	__u32 config_map_id;
	struct relay_settings settings;
};

static const char *record_path(const char *device)
{
	static char path[PATH_MAX];

	if (strlen(device) >= IF_NAMESIZE || strchr(device, '/'))
		fail(EXIT_USAGE, "%s is no device's name", device);
	snprintf(path, sizeof(path), RUN_FOLDER "/%s", device);
	return path;
}

/* All zero if there is none. */
static struct record *record_read(const char *device)
{
	int fd = open(record_path(device), O_RDONLY | O_CLOEXEC);
	static struct record record;

	if (fd < 0 || read(fd, &record, sizeof(record)) != sizeof(record))
		memset(&record, 0, sizeof(record));
	return &record;
}

static void record_write(const char *device, const struct record *record)
{
	int fd;

	mkdir(RUN_FOLDER, 0700);
	fd = open(record_path(device), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || write(fd, record, sizeof(*record)) != sizeof(*record))
		must(-errno, record_path(device));
}

/* Of one structure: in the maps, as last applied, as in the file, and what that names. */
struct versions {
	void *live, *applied;
	const void *wanted, *given;
};

/* A setting is one field, or the two forms of a key. */
static void merge_setting(struct versions all, const struct field *first, const struct field *end)
{
	bool given = false, ours = true, changed = false;

	for (const struct field *field = first; field < end; field++) {
		size_t at = field->offset;

		given |= !sodium_is_zero(all.given + at, field->size);
		ours &= !memcmp(all.live + at, all.applied + at, field->size);
		changed |= memcmp(all.wanted + at, all.applied + at, field->size) != 0;
	}
	if (given && changed && !ours && first->kind != FIELD_TIME)
		fprintf(stderr, "xrelayctl: %s stays as somebody else has set it\n", first->name);
	for (const struct field *field = first; given && ours && field < end; field++) {
		memcpy(all.live + field->offset, all.wanted + field->offset, field->size);
		memcpy(all.applied + field->offset, all.wanted + field->offset, field->size);
	}
}

static void merge(const struct field *fields, struct versions all)
{
	while (fields->name) {
		const struct field *end = fields + 1;

		end += fields->kind == FIELD_SECRET && end->name && strstr(end->name, "key_id");
		merge_setting(all, fields, end);
		fields = end;
	}
}

/* With the module a named key goes into its store; without, into the map. */
static void provide_key(__u32 *id, __u8 *bytes, const __u8 *key, __u8 *applied_key, bool module)
{
	json_t *stored = *id && module ? module_fingerprint(*id) : NULL;

	if (!*id)
		return;
	if (!module) {
		*id = 0;
		memcpy(bytes, key, XRELAY_KEY_SIZE);
		return;
	}
	sodium_memzero(bytes, XRELAY_KEY_SIZE);
	if (stored && !json_equal(stored, show_fingerprint(key)) &&
	    !json_equal(stored, show_fingerprint(applied_key))) {
		fprintf(stderr, "xrelayctl: key %u stays as somebody else has stored it\n", *id);
		return;
	}
	if (!json_equal(stored, show_fingerprint(key)))
		module_ask((struct module_request){ .command = stored ? XRELAY_CMD_KEY_REPLACE :
									XRELAY_CMD_KEY_ADD,
						    .key_id = *id,
						    .key = key });
	memcpy(applied_key, key, XRELAY_KEY_SIZE);
}

static void apply_config(struct relay_settings *applied, const struct relay_settings *file,
			 bool module)
{
	const struct xrelay_config live = relay_config();
	struct xrelay_config config = live, wanted = file->config;

	provide_key(&wanted.key_id, wanted.secret_key, file->named_keys[0], applied->named_keys[0],
		    module);
	provide_key(&wanted.second_key_id, wanted.second_secret_key, file->named_keys[1],
		    applied->named_keys[1], module);
	merge(config_fields,
	      (struct versions){ &config, &applied->config, &wanted, &file->config_given });
	if (memcmp(config.gateway_mac, live.gateway_mac, ETH_ALEN) != 0)
		config.use_gateway = !sodium_is_zero(config.gateway_mac, ETH_ALEN);
	if (memcmp(&config, &live, sizeof(config)) != 0)
		config_write(&config);
}

/* A file with a ping key is for a relay without an agent. */
static bool without_agent(const struct relay_settings *file)
{
	return !sodium_is_zero(file->state.ping_key, XRELAY_KEY_SIZE);
}

static void apply_state(struct relay_settings *applied, const struct relay_settings *file)
{
	const struct xrelay_state live = relay_state();
	struct xrelay_state state = live, wanted = file->state, given = file->state_given;

	wanted.timestamp = time(NULL);
	given.timestamp = without_agent(file);
	merge(state_fields, (struct versions){ &state, &applied->state, &wanted, &given });
	if (state.timestamp != live.timestamp)
		state.written_ns = monotonic_ns();
	if (memcmp(&state, &live, sizeof(state)) != 0)
		must(relay_write_state(relay(), &state), "state_map");
}

static bool list_has(const struct key_list *list, const void *key)
{
	for (size_t i = 0; i < list->count; i++)
		if (!memcmp(&list->keys[i].rule, key, sizeof(list->keys[i].rule)))
			return true;
	return false;
}

/* Add or delete those of @list that @other lacks. */
static void change_keys(const char *name, const struct key_list *list, const struct key_list *other,
			bool add)
{
	int map = relay_pin(name);

	for (size_t i = 0; i < list->count; i++) {
		if (list_has(other, &list->keys[i]))
			continue;
		if (add)
			must(bpf_map_update_elem(map, &list->keys[i], &(__u64){ 1 }, BPF_ANY),
			     name);
		else
			bpf_map_delete_elem(map, &list->keys[i]);
	}
}

/* Rules go in before dedicated mode begins, and before those that they replace go out. */
static void apply(const char *device, const struct service_file *service)
{
	const struct relay_settings *file = &service->settings;
	struct record *record = record_read(device);
	struct relay_settings *applied = &record->settings;
	__u32 id = map_info(relay()->config).id;
	int lock = relay_lock();

	if (record->config_map_id != id)
		memset(record, 0, sizeof(*record));
	change_keys("allow_map", &file->rules, &applied->rules, true);
	change_keys("relay_map", &file->peers, &applied->peers, true);
	apply_config(applied, file,
		     !service->portable && relay_snapshot().crypto == XRELAY_CRYPTO_MODULE);
	apply_state(applied, file);
	change_keys("allow_map", &applied->rules, &file->rules, false);
	if (without_agent(file))
		change_keys("relay_map", &applied->peers, &file->peers, false);

	applied->rules = file->rules;
	applied->peers = file->peers;
	record->config_map_id = id;
	snprintf(record->pins, sizeof(record->pins), "%s", options.pins);
	record_write(device, record);
	close(lock);
}

static struct service_file *service_of(const char *device)
{
	static struct service_file service;

	record_path(device);
	service_file_read(&service, device);
	options.pins = service.pins ?: options.pins;
	return &service;
}

static void run_loader(const struct service_file *service, char *command, char *device)
{
	char *arguments[2 * SERVICE_LOADER_OPTIONS + 3] = { command };
	size_t count = 1;

	for (char *const *option = service->loader_options; *option; option++)
		arguments[count++] = *option;
	arguments[count] = device;
	if (!loader_succeeds(arguments, false))
		fail(EXIT_FAILURE, "the loader failed, and said why above");
}

static void upgrade(const char *device, const struct service_file *service)
{
	/* The keys must have left the module before the program does. */
	if (service->portable)
		apply(device, service);
	run_loader(service, "upgrade", NULL);
}

/* Pins that are there already are those of a stopped service, with its sessions. */
static int service_start(char **arguments)
{
	struct service_file *service = service_of(arguments[0]);
	bool fresh = relay_pin_open(options.pins, "prog") < 0;

	if (relay_pin_open(options.pins, "link") >= 0)
		fail(EXIT_FAILURE,
		     "%s is attached already: run 'xrelay-loader unload', or give this device pins= of its own",
		     options.pins);
	if (!fresh)
		upgrade(arguments[0], service);
	run_loader(service, "attach", arguments[0]);
	apply(arguments[0], service);
	return 0;
}

static int service_reload(char **arguments)
{
	struct service_file *service = service_of(arguments[0]);

	upgrade(arguments[0], service);
	apply(arguments[0], service);
	return 0;
}

/* By the record and not the file, which may have been edited since. */
static int take_down(char *command, const char *device)
{
	options.pins = record_read(device)->pins;
	if (!*options.pins)
		fail(EXIT_NOT_FOUND, "the service has not run on %s: use xrelay-loader", device);
	return !loader_succeeds((char *[]){ command, NULL }, false);
}

static int service_stop(char **arguments)
{
	return take_down("detach", arguments[0]);
}

static int service_unload(char **arguments)
{
	return take_down("unload", arguments[0]) || unlink(record_path(arguments[0]));
}

const struct command service_commands[] = {
	{ "service start", "DEV", "attach, and apply /etc/xrelay/DEV.conf", NULL, service_start },
	{ "service reload", "DEV", "upgrade, and apply what changed in that file", NULL,
	  service_reload },
	{ "service stop", "DEV", "detach; sessions stay", NULL, service_stop },
	{ "service unload", "DEV", "detach, and delete the maps", NULL, service_unload },
	{}
};
