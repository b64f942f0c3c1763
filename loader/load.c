// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From the object file to a loaded program. */
#include <bpf/btf.h>

#include "loader.h"
#include "xrelay.skel.h"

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

static int choose_crypto(struct bpf_object *object, enum xrelay_crypto crypto)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, XRELAY_CRYPTO_SECTION);
	const char *fault = crypto == XRELAY_CRYPTO_PORTABLE ? NULL : module_fault();
	__u32 choice = crypto;

	if (fault && crypto == XRELAY_CRYPTO_MODULE)
		return fail("%s, or use --crypto portable", fault);
	if (fault)
		warnx("using portable crypto, which is slower, since %s", fault);
	if (!map || bpf_map__set_initial_value(map, &choice, sizeof(choice)))
		return fail("the object is not xrelay's: check --object");
	return 0;
}

static int resize(struct bpf_object *object, const char *name, __u32 entries)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, name);

	if (!map || bpf_map__set_max_entries(map, entries))
		return fail("the object has no %s: check --object", name);
	return 0;
}

static int set_capacities(struct bpf_object *object, const __u32 *given)
{
	__u32 sessions = given[TABLE_SESSIONS] ?: XRELAY_DEFAULT_SESSIONS;
	const __u32 defaults[TABLE_COUNT] = { sessions, sessions, XRELAY_DEFAULT_RESERVE };
	__u32 total = 0;

	for (int i = 0; i < TABLE_COUNT; i++) {
		__u32 entries = given[i] ?: defaults[i];

		if (resize(object, TABLE_MAP(i), entries))
			return -1;
		total += entries;
	}
	return resize(object, "sweep_queue", XRELAY_SWEEP_QUEUE_SIZE(total));
}

static struct bpf_object *object_open(const struct options *options)
{
	LIBBPF_OPTS(bpf_object_open_opts, open, .object_name = "xrelay");
	struct bpf_object *object;
	const void *bytes;
	size_t size;

	bytes = xrelay_bpf__elf_bytes(&size);
	object = options->object ? bpf_object__open_file(options->object, &open) :
				   bpf_object__open_mem(bytes, size, &open);
	if (!object)
		warnx("%s is not a BPF object: check --object", options->object);
	return object;
}

int object_program(const struct bpf_object *object)
{
	return bpf_program__fd(bpf_object__next_program(object, NULL));
}

/* The first frame starts the sweep's timer. This one is counted as passed. */
int program_start(int program)
{
	char frame[ETH_HLEN] = {};
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = frame, .data_size_in = sizeof(frame));

	return bpf_prog_test_run_opts(program, &run);
}

static int load_and_start(struct bpf_object *object)
{
	if (!bpf_object__load(object) && !program_start(object_program(object)))
		return 0;
	if (errno == ENOMEM || errno == E2BIG)
		return fail("not enough memory for the maps: lower --sessions");
	return fail(
		"the kernel refused the program (%s): xrelay needs Linux 6.1 or later, with BTF",
		strerror(errno));
}

struct bpf_object *object_load(const struct options *options)
{
	struct bpf_object *object = object_open(options);

	if (!object || choose_crypto(object, options->crypto) ||
	    set_capacities(object, options->capacities) || load_and_start(object)) {
		bpf_object__close(object);
		return NULL;
	}
	return object;
}
