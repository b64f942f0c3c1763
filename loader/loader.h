/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef XRELAY_LOADER_H
#define XRELAY_LOADER_H

#include <err.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "xrelay_kfuncs.h"
#include "xrelay_maps.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Say what went wrong and how to mend it, and yield the value to return. */
#define fail(...) (warnx(__VA_ARGS__), -1)

enum table { TABLE_SESSIONS, TABLE_WHITELIST, TABLE_RESERVE, TABLE_COUNT };

/* The working directory is @pins, so a pin's path is its name. */
struct options {
	const char *pins;
	char *object;
	const char *device;
	enum xrelay_crypto crypto;
	bool generic;
	__u32 capacities[TABLE_COUNT]; /* 0: not given */
};

struct bpf_object *object_load(const struct options *options);
int object_program(const struct bpf_object *object);
int object_pin(struct bpf_object *object);
int pins_remove(const struct options *options);
int pins_check(const struct options *options);

int link_create(const struct options *options, int program);
int link_remove(void);

#endif /* XRELAY_LOADER_H */
