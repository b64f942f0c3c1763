// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The pin directory, which may hold other people's pins too. */
#include <dirent.h>

#include "loader.h"

/* The program goes last: its pin says that the rest is there. */
int pins_create(struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
		if (!bpf_map__is_internal(map) && bpf_map__pin(map, bpf_map__name(map)))
			break;
	if (!map && !bpf_obj_pin(object_program(object), "prog"))
		return 0;
	warnx("cannot pin %s (%s): remove what is in the way, or choose other --pins",
	      map ? bpf_map__name(map) : "prog", strerror(errno));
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

void pins_remove(int program)
{
	__u32 ids[64];
	struct bpf_prog_info info = { .nr_map_ids = 64, .map_ids = (unsigned long)ids };
	DIR *pins = opendir(".");

	get_info(program, &info);
	unlink("prog");
	for (struct dirent *pin; pins && (pin = readdir(pins));) {
		struct bpf_map_info map = {};

		get_info(bpf_obj_get(pin->d_name), &map);
		for (__u32 i = 0; i < info.nr_map_ids; i++)
			if (map.id == ids[i] && map.max_entries)
				unlink(pin->d_name);
	}
}

/* Say what is pinned, and refuse options that ask for something else. */
int pins_report(const struct options *options)
{
	struct bpf_map_info tables[TABLE_COUNT] = {};
	struct xrelay_snapshot snapshot = {};

	bpf_map_lookup_elem(bpf_obj_get("snapshot_map"), &(__u32){ 0 }, &snapshot);
	if (options->crypto && options->crypto != snapshot.crypto)
		return fail("%s is loaded with other crypto: unload it first", options->pins);
	for (int i = 0; i < TABLE_COUNT; i++) {
		get_info(bpf_obj_get(TABLE_MAP(i)), &tables[i]);
		if (options->capacities[i] && options->capacities[i] != tables[i].max_entries)
			return fail("%s/%s is loaded with %u entries: unload it first",
				    options->pins, TABLE_MAP(i), tables[i].max_entries);
	}
	printf("%s: %s crypto, room for %u sessions\n", options->pins,
	       snapshot.crypto == XRELAY_CRYPTO_MODULE ? "module" : "portable",
	       tables[TABLE_SESSIONS].max_entries);
	return 0;
}
