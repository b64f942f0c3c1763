/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_LOADER_H
#define XRELAY_LOADER_H

#include <err.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "room_maps.h"
#include "xrelay_kfuncs.h"

/* Say what went wrong and how to mend it, and yield the value to return. */
#define fail(...) (warnx(__VA_ARGS__), -1)
#define get_info(fd, info) bpf_obj_get_info_by_fd(fd, info, &(__u32){ sizeof(*(info)) })

enum table { TABLE_SESSIONS, TABLE_WHITELIST, TABLE_RESERVE, TABLE_ROOMS, TABLE_COUNT };

#define TABLE_MAP(table) \
	((const char *[]){ "session_map", "whitelist_map", "reserve_map", "room_map" })[table]

#define IS_ROOM_MAP(name) (!strncmp(name, "room_", strlen("room_")))
#define IS_TURN_MAP(name) (!strncmp(name, "turn_", strlen("turn_")))

/* The working directory is @pins, so a pin's path is its name. */
struct options {
	const char *pins;
	char *object;
	const char *device;
	enum xrelay_crypto crypto;
	bool generic;
	__u32 capacities[TABLE_COUNT]; /* 0: not given */
};

/* If @inherit, the new program uses the pinned maps. */
struct bpf_object *object_load(const struct options *options, bool inherit);
int object_program(const struct bpf_object *object);
int program_start(int program);

/* Those that are not pinned yet. */
int pins_add_maps(struct bpf_object *object);
int pins_create(struct bpf_object *object);
int pins_program(const struct options *options);
int pins_inherit(struct bpf_object *object, const struct xrelay_setup *setup, bool module);
int pins_check_capacities(const struct options *options);
int pins_report(const struct options *options);
void pins_remove_maps(int program, bool all);

int link_create(const struct options *options, int program);
int link_remove(void);
const char *link_other_device(int program);
int link_replace(int old, int new);

#endif /* XRELAY_LOADER_H */
