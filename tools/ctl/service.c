// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * service: what xrelay@DEV.service runs. A setting from the file goes into the
 * maps only while they still hold what the file gave last time, so nothing that a
 * manager or an operator wrote since is overwritten.
 */
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <sys/stat.h>

#include "ctl.h"
#include "key_file.h"
#include "module_client.h"
#include "service_file.h"

#define RUN_FOLDER "/run/xrelay"

static void applied_path(char *path, const char *device)
{
	snprintf(path, PATH_MAX, RUN_FOLDER "/%s", device);
}

/* All zero if the maps are new. */
static void applied_read(const char *device, struct relay_settings *applied, bool fresh)
{
	char path[PATH_MAX];
	int fd;

	applied_path(path, device);
	fd = fresh ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, applied, sizeof(*applied)) != sizeof(*applied))
		memset(applied, 0, sizeof(*applied));
}

static void applied_write(const char *device, const struct relay_settings *applied)
{
	char path[PATH_MAX];
	int fd;

	mkdir(RUN_FOLDER, 0700);
	applied_path(path, device);
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || write(fd, applied, sizeof(*applied)) != sizeof(*applied))
		must(-errno, path);
}

static bool merge(void *live, const void *applied, const void *wanted, size_t size)
{
	return !memcmp(live, applied, size) && memcpy(live, wanted, size);
}

static void merge_fields(const struct field *fields, __u8 *live, const __u8 *applied,
			 const __u8 *wanted)
{
	for (; fields->name; fields++)
		if (!merge(live + fields->offset, applied + fields->offset, wanted + fields->offset,
			   fields->size) &&
		    memcmp(applied + fields->offset, wanted + fields->offset, fields->size) != 0)
			fprintf(stderr, "xrelayctl: %s stays as somebody else has set it\n",
				fields->name);
}

static void read_named_key(__u32 id, __u8 *bytes)
{
	char path[PATH_MAX];
	const char *fault;

	snprintf(path, sizeof(path), XRELAY_KEY_FOLDER "/%u", id);
	fault = id ? key_file_read(path, bytes) : NULL;
	if (fault)
		fail(EXIT_FAILURE, "%s: %s", path, fault);
}

/* With the module a named key goes into its store; without, into the map. */
static void provide_key(__u32 *id, __u8 *bytes)
{
	if (relay_snapshot().crypto != XRELAY_CRYPTO_MODULE)
		*id = 0;
	if (!*id)
		return;
	if (!module_has_key(*id))
		module_ask((struct module_request){
			.command = XRELAY_CMD_KEY_ADD, .key_id = *id, .key = bytes });
	sodium_memzero(bytes, XRELAY_KEY_SIZE);
}

/* A key's bytes and id are one setting: if either is somebody else's, both are. */
static void keep_foreign_key(__u8 *bytes, __u32 *id, const __u8 *live_bytes, __u32 live_id,
			     const __u8 *applied_bytes, __u32 applied_id)
{
	if (live_id == applied_id && !memcmp(live_bytes, applied_bytes, XRELAY_KEY_SIZE))
		return;
	memcpy(bytes, live_bytes, XRELAY_KEY_SIZE);
	*id = live_id;
}

static void apply_config(const struct xrelay_config *applied, struct xrelay_config *wanted)
{
	const struct xrelay_config live = relay_config();
	struct xrelay_config config = live;

	provide_key(&wanted->key_id, wanted->secret_key);
	provide_key(&wanted->second_key_id, wanted->second_secret_key);
	merge_fields(config_fields, (void *)&config, (const void *)applied, (const void *)wanted);
	keep_foreign_key(config.secret_key, &config.key_id, live.secret_key, live.key_id,
			 applied->secret_key, applied->key_id);
	keep_foreign_key(config.second_secret_key, &config.second_key_id, live.second_secret_key,
			 live.second_key_id, applied->second_secret_key, applied->second_key_id);
	if (memcmp(config.gateway_mac, live.gateway_mac, ETH_ALEN) != 0)
		config.use_gateway = !sodium_is_zero(config.gateway_mac, ETH_ALEN);
	if (memcmp(&config, &live, sizeof(config)) != 0)
		config_write(&config);
}

/* A file with a ping key is for a relay without an agent, which needs the time too. */
static void apply_state(const struct xrelay_state *applied, struct xrelay_state *wanted)
{
	const struct xrelay_state live = relay_state();
	struct xrelay_state state = live;

	wanted->timestamp = sodium_is_zero(wanted->ping_key, XRELAY_KEY_SIZE) ? applied->timestamp :
										(__u64)time(NULL);
	merge_fields(state_fields, (void *)&state, (const void *)applied, (const void *)wanted);
	if (state.timestamp != live.timestamp)
		state.written_ns = monotonic_ns();
	if (memcmp(&state, &live, sizeof(state)) != 0)
		must(relay_write_state(relay(), &state), "state_map");
}

static bool list_has(const struct key_list *list, const void *key)
{
	for (size_t i = 0; i < list->count; i++)
		if (!memcmp(&list->keys[i], key, sizeof(list->keys[i])))
			return true;
	return false;
}

static void apply_list(const char *name, const struct key_list *applied,
		       const struct key_list *wanted)
{
	int map = relay_pin(name);

	for (size_t i = 0; i < applied->count; i++)
		if (!list_has(wanted, &applied->keys[i]))
			bpf_map_delete_elem(map, &applied->keys[i]);
	for (size_t i = 0; i < wanted->count; i++)
		if (!list_has(applied, &wanted->keys[i]))
			must(bpf_map_update_elem(map, &wanted->keys[i], &(__u64){ 1 }, BPF_ANY),
			     name);
}

static void apply(const char *device, struct relay_settings *wanted, bool fresh)
{
	static struct relay_settings applied;

	relay_lock();
	applied_read(device, &applied, fresh);
	apply_config(&applied.config, &wanted->config);
	apply_state(&applied.state, &wanted->state);
	apply_list("relay_map", &applied.peers, &wanted->peers);
	apply_list("allow_map", &applied.rules, &wanted->rules);
	applied_write(device, wanted);
}

static struct service_file *service_of(const char *device)
{
	static struct service_file service;
	struct xrelay_config *config = &service.settings.config;

	if (strlen(device) >= IF_NAMESIZE || strchr(device, '/'))
		fail(EXIT_USAGE, "%s is no device's name", device);
	service_file_read(&service, device);
	read_named_key(config->key_id, config->secret_key);
	read_named_key(config->second_key_id, config->second_secret_key);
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

/* Pins that are there already are those of a stopped service, with its sessions. */
static int service_start(char **arguments)
{
	struct service_file *service = service_of(arguments[0]);
	bool fresh = relay_pin_open(options.pins, "prog") < 0;

	if (relay_pin_open(options.pins, "link") >= 0)
		fail(EXIT_FAILURE,
		     "%s is attached already: detach it, or give this device pins= of its own",
		     options.pins);
	if (!fresh)
		run_loader(service, "upgrade", NULL);
	run_loader(service, "attach", arguments[0]);
	apply(arguments[0], &service->settings, fresh);
	return 0;
}

static int service_reload(char **arguments)
{
	struct service_file *service = service_of(arguments[0]);

	run_loader(service, "upgrade", NULL);
	apply(arguments[0], &service->settings, false);
	return 0;
}

/* Only the pins matter, so a mistake elsewhere in the file does not keep it running. */
static int take_down(char *command, const char *device)
{
	options.pins = service_file_pins(device) ?: options.pins;
	return !loader_succeeds((char *[]){ command, NULL }, false);
}

static int service_stop(char **arguments)
{
	return take_down("detach", arguments[0]);
}

static int service_unload(char **arguments)
{
	return take_down("unload", arguments[0]);
}

const struct command service_commands[] = {
	{ "service start", "DEV", "attach, and apply /etc/xrelay/DEV.conf", NULL, service_start },
	{ "service reload", "DEV", "upgrade, and apply what changed in that file", NULL,
	  service_reload },
	{ "service stop", "DEV", "detach; sessions stay", NULL, service_stop },
	{ "service unload", "DEV", "detach, and delete the maps", NULL, service_unload },
	{}
};
