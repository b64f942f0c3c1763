// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From the object file to a loaded program. */
#include <fcntl.h>

#include <bpf/btf.h>

#include "loader.h"
#include "xrelay.skel.h"

#define MAX_OBJECT_SIZE (16 << 20)

/* Why the module cannot be used, or NULL if it can. */
static const char *module_fault(void)
{
	struct btf *base, *btf;
	bool matches;

	if (access("/sys/module/xrelay", F_OK))
		return "the xrelay module is not loaded: run 'modprobe xrelay'";
	if (access("/sys/kernel/btf/xrelay", F_OK))
		return "the xrelay module has no BTF: rebuild it for this kernel, with pahole installed";
	base = btf__load_vmlinux_btf();
	btf = btf__load_module_btf("xrelay", base);
	matches = btf && btf__find_by_name(btf, "xrelay_kfuncs_v1") > 0;
	btf__free(btf);
	btf__free(base);
	return matches ? NULL : "the xrelay module is of another release: reload it";
}

static int resize(struct bpf_object *object, const char *name, __u32 entries)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, name);

	if (!map || bpf_map__set_max_entries(map, entries))
		return fail("the object has no %s: check --object", name);
	return 0;
}

/* Those that grow with the rooms keep their proportions. */
static void set_room_capacities(struct bpf_object *object, __u32 rooms)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		__u32 entries = bpf_map__max_entries(map);

		if (rooms && IS_ROOM_MAP(bpf_map__name(map)) && entries >= XRELAY_DEFAULT_ROOMS)
			bpf_map__set_max_entries(map, entries / XRELAY_DEFAULT_ROOMS * rooms);
	}
}

static int set_capacities(struct bpf_object *object, const __u32 *given)
{
	__u32 sessions = given[TABLE_SESSIONS] ?: XRELAY_DEFAULT_SESSIONS;
	const __u32 defaults[TABLE_COUNT] = { sessions, sessions, XRELAY_DEFAULT_RESERVE };
	__u32 total = 0;

	for (int i = 0; i <= TABLE_RESERVE; i++) {
		__u32 entries = given[i] ?: defaults[i];

		if (resize(object, TABLE_MAP(i), entries))
			return -1;
		total += entries;
	}
	return resize(object, "flow_map", XRELAY_FLOWS(sessions)) ?:
		       resize(object, "sweep_queue", XRELAY_SWEEP_QUEUE_SIZE(total));
}

/*
 * libbpf binds every kfunc that it can find, and the kernel then holds the module
 * even if the calls are dead code. Under other names it finds none.
 */
static void hide_kfuncs(char *bytes, size_t size)
{
	for (size_t i = 0; i + sizeof("bpf_xrelay_") < size; i++)
		if (!strncmp(bytes + i, "bpf_relay_", 10) || !strncmp(bytes + i, "bpf_xrelay_", 11))
			bytes[i] = 'x';
}

static struct bpf_object *object_open(const char *path, bool module)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "xrelay");
	static char bytes[MAX_OBJECT_SIZE];
	size_t size;
	const void *built_in = xrelay_bpf__elf_bytes(&size);

	if (path)
		size = read(open(path, O_RDONLY), bytes, sizeof(bytes));
	else
		memcpy(bytes, built_in, size);
	if (size >= sizeof(bytes))
		return NULL;
	if (!module)
		hide_kfuncs(bytes, size);
	return bpf_object__open_mem(bytes, size, &options);
}

int object_program(const struct bpf_object *object)
{
	return object ? bpf_program__fd(bpf_object__next_program(object, NULL)) : -1;
}

/* The first frame starts the sweep's timer, or takes it over. This one is counted as passed. */
int program_start(int program)
{
	char frame[ETH_HLEN] = {};
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame, .data_size_in = sizeof(frame));

	return bpf_prog_test_run_opts(program, &run);
}

static int object_prepare(struct bpf_object *object, const struct options *options, bool module,
			  bool inherit)
{
	struct bpf_map *map = object ? bpf_object__find_map_by_name(object, XRELAY_SETUP_SECTION) :
				       NULL;
	size_t size = 0;
	struct xrelay_setup *setup = map ? (void *)bpf_map__initial_value(map, &size) : NULL;

	if (!setup || size < sizeof(*setup))
		return fail("%s is not a BPF object of xrelay's: check --object", options->object);
	setup->crypto = module ? XRELAY_CRYPTO_MODULE : XRELAY_CRYPTO_PORTABLE;
	set_room_capacities(object, options->capacities[TABLE_ROOMS]);
	if (inherit ? pins_inherit(object, setup, module) :
		      set_capacities(object, options->capacities))
		return -1;
	if (!bpf_object__load(object))
		return 0;
	if (errno == ENOMEM || errno == E2BIG)
		return fail("not enough memory for the maps: lower --sessions");
	return fail(
		"the kernel refused the program (%s): xrelay needs Linux 6.1 or later, with BTF",
		strerror(errno));
}

struct bpf_object *object_load(const struct options *options, bool inherit)
{
	const char *fault = options->crypto == XRELAY_CRYPTO_PORTABLE ? NULL : module_fault();
	bool module = options->crypto != XRELAY_CRYPTO_PORTABLE && !fault;
	struct bpf_object *object;

	if (fault && options->crypto == XRELAY_CRYPTO_MODULE) {
		warnx("%s, or use --crypto portable", fault);
		return NULL;
	}
	if (fault)
		warnx("using portable crypto, which is slower, since %s", fault);
	object = object_open(options->object, module);
	return object_prepare(object, options, module, inherit) ? NULL : object;
}
