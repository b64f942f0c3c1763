// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The relay that --pins names. */
#include <net/if.h>

#include "ctl.h"

static int opened(int result)
{
	if (result < 0)
		fail(result == -ENOENT ? EXIT_NOT_FOUND : EXIT_FAILURE, "%s: %s", options.pins,
		     relay_pins_fault(result));
	return result;
}

int relay_pin(const char *name)
{
	return opened(relay_pin_open(options.pins, name));
}

struct xrelay_snapshot relay_snapshot(void)
{
	struct xrelay_snapshot snapshot = {};

	opened(relay_read_snapshot(options.pins, &snapshot));
	return snapshot;
}

struct relay_maps *relay(void)
{
	static struct relay_maps maps;
	static const char *pins;

	if (pins != options.pins) {
		relay_snapshot();
		opened(relay_maps_open(&maps, options.pins));
		pins = options.pins;
	}
	return &maps;
}

int relay_lock(void)
{
	return opened(relay_lock_pins(options.pins, true));
}

struct xrelay_config relay_config(void)
{
	struct xrelay_config config = {};

	must(relay_read_config(relay(), &config), "config_map");
	return config;
}

struct xrelay_state relay_state(void)
{
	struct xrelay_state state = {};

	must(relay_read_state(relay(), &state), "state_map");
	return state;
}

__u64 relay_now(void)
{
	struct xrelay_snapshot snapshot = relay_snapshot();
	const struct snapshot_slot *slot = &snapshot.slots[snapshot.adoptions & 1];
	struct xrelay_state state = relay_state();
	__u64 now_ns = monotonic_ns(), base_ns = state.written_ns;

	if (!base_ns || base_ns > now_ns)
		base_ns = slot->state.timestamp == state.timestamp ? slot->clock_base_ns : now_ns;
	return state.timestamp ? state.timestamp + (now_ns - base_ns) / XRELAY_NSEC_PER_SEC : 0;
}

const char *relay_device(void)
{
	static char name[IF_NAMESIZE];
	struct if_nameindex *devices = if_nameindex();
	int program = relay_pin_open(options.pins, "prog");
	struct bpf_prog_info info = {};

	name[0] = '\0';
	if (program >= 0) {
		bpf_obj_get_info_by_fd(program, &info, &(__u32){ sizeof(info) });
		close(program);
	}
	for (const struct if_nameindex *device = devices; info.id && device && device->if_index;
	     device++) {
		struct bpf_xdp_query_opts query = { .sz = sizeof(query) };

		if (!bpf_xdp_query(device->if_index, 0, &query) && query.prog_id == info.id)
			snprintf(name, sizeof(name), "%s", device->if_name);
	}
	if (devices)
		if_freenameindex(devices);
	return *name ? name : NULL;
}
