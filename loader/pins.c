// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The pin directory, which may hold other people's pins too. */
#include <dirent.h>

#include "loader.h"

static int pin_failed(const char *name)
{
	return fail("cannot pin %s (%s): remove what is in the way, or choose other --pins", name,
		    strerror(errno));
}

static int pin_maps(struct bpf_object *object, bool only_new)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		const char *name = bpf_map__name(map);

		if (!bpf_map__is_internal(map) && (!only_new || access(name, F_OK)) &&
		    bpf_map__pin(map, name))
			return pin_failed(name);
	}
	return 0;
}

int pins_add_maps(struct bpf_object *object)
{
	return pin_maps(object, true);
}

/* The program goes last: its pin says that the rest is there. */
int pins_create(struct bpf_object *object)
{
	struct bpf_map *map;

	if (!pin_maps(object, false) &&
	    (!bpf_obj_pin(object_program(object), "prog") || !pin_failed("prog")))
		return 0;
	bpf_object__for_each_map(map, object)
		if (bpf_map__is_pinned(map))
			bpf_map__unpin(map, NULL);
	return -1;
}

int pins_program(const struct options *options)
{
	struct bpf_prog_info info = {};
	int program = bpf_obj_get("prog");

	if (get_info(program, &info) || strcmp(info.name, "xrelay") != 0)
		return fail("%s holds no xrelay: load one, or check --pins", options->pins);
	return program;
}

/* The maps of @program; unless @all, only its variables, which bpftool pins too. */
void pins_remove_maps(int program, bool all)
{
	__u32 ids[64];
	struct bpf_prog_info info = { .nr_map_ids = 64, .map_ids = (unsigned long)ids };
	DIR *pins = opendir(".");

	get_info(program, &info);
	for (struct dirent *pin; pins && (pin = readdir(pins));) {
		struct bpf_map_info map = {};

		get_info(bpf_obj_get(pin->d_name), &map);
		for (__u32 i = 0; i < info.nr_map_ids; i++)
			if (map.id == ids[i] && map.max_entries && (all || strchr(map.name, '.')))
				unlink(pin->d_name);
	}
}

static __u32 capacity(enum table table)
{
	struct bpf_map_info info = {};

	get_info(bpf_obj_get(TABLE_MAP(table)), &info);
	return info.max_entries;
}

static int inherit_map(struct bpf_map *map)
{
	const char *name = bpf_map__name(map);
	struct bpf_map_info info = {};
	int fd = bpf_obj_get(name);

	/* A relay from before there were flows, rooms or TURN gets their maps anew. */
	if (!strcmp(name, "flow_map") && fd == -ENOENT)
		return bpf_map__set_max_entries(map, XRELAY_FLOWS(capacity(TABLE_SESSIONS)));
	if ((IS_ROOM_MAP(name) && access("room_config_map", F_OK)) ||
	    (IS_TURN_MAP(name) && access("turn_config_map", F_OK)))
		return 0;
	if (get_info(fd, &info) || info.type != bpf_map__type(map) ||
	    info.key_size != bpf_map__key_size(map) ||
	    info.value_size != bpf_map__value_size(map) || bpf_map__reuse_fd(map, fd))
		return fail(
			"the pinned %s is missing or of another shape: the old program goes on; unload it to start afresh",
			name);
	return 0;
}

int pins_inherit(struct bpf_object *object, const struct xrelay_setup *setup, bool module)
{
	struct xrelay_snapshot snapshot = {};
	struct xrelay_config config = {};
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
		if (!bpf_map__is_internal(map) && inherit_map(map))
			return -1;
	bpf_map_lookup_elem(bpf_obj_get("snapshot_map"), &(__u32){ 0 }, &snapshot);
	bpf_map_lookup_elem(bpf_obj_get("config_map"), &(__u32){ 0 }, &config);
	if (snapshot.layout_version != setup->layout_version)
		return fail(
			"the pinned maps have layout %u and this program %u: the old program goes on; unload it to start afresh",
			snapshot.layout_version, setup->layout_version);
	if (!module && (config.key_id || config.second_key_id))
		return fail(
			"config_map names a key in the module: first run 'xrelayctl config set secret_key=@FILE'");
	return 0;
}

int pins_check_capacities(const struct options *options)
{
	for (int i = 0; i < TABLE_COUNT; i++)
		if (options->capacities[i] && capacity(i) && options->capacities[i] != capacity(i))
			return fail("%s/%s is loaded with %u entries: unload it first",
				    options->pins, TABLE_MAP(i), capacity(i));
	return 0;
}

/* Start the pinned program and say what it is, unless the options ask for something else. */
int pins_report(const struct options *options)
{
	struct xrelay_snapshot snapshot = {};

	if (program_start(bpf_obj_get("prog")))
		return fail("cannot run the program: %s", strerror(errno));
	bpf_map_lookup_elem(bpf_obj_get("snapshot_map"), &(__u32){ 0 }, &snapshot);
	if (options->crypto && options->crypto != snapshot.crypto)
		return fail("%s is loaded with other crypto: use 'upgrade'", options->pins);
	if (pins_check_capacities(options))
		return -1;
	printf("%s: %s crypto, room for %u sessions\n", options->pins,
	       snapshot.crypto == XRELAY_CRYPTO_MODULE ? "module" : "portable",
	       capacity(TABLE_SESSIONS));
	return 0;
}
