// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The relay that --pins names. */
#include <fcntl.h>
#include <net/if.h>
#include <sys/file.h>

#include "ctl.h"

static int opened(int result)
{
	if (result == -ENOENT)
		fail(EXIT_NOT_FOUND,
		     "no relay is pinned in %s: run 'xrelay-loader attach DEV', or check --pins",
		     options.pins);
	if (result == -EACCES || result == -EPERM)
		fail(EXIT_FAILURE,
		     "%s: not allowed, or not on bpffs: run as root, and check --pins",
		     options.pins);
	must(result, options.pins);
	return result;
}

int relay_pin(const char *name)
{
	return opened(relay_pin_open(options.pins, name));
}

struct bpf_map_info map_info(int map)
{
	struct bpf_map_info info = {};

	must(bpf_obj_get_info_by_fd(map, &info, &(__u32){ sizeof(info) }), options.pins);
	return info;
}

struct xrelay_snapshot relay_snapshot(void)
{
	struct xrelay_snapshot snapshot = {};
	int map = relay_pin("snapshot_map");

	if (map_info(map).value_size == sizeof(snapshot))
		must(bpf_map_lookup_elem(map, &(__u32){ 0 }, &snapshot), "snapshot_map");
	else
		snapshot.layout_version = ~0U;
	close(map);
	/* Zero until the program has seen a frame. */
	if (snapshot.layout_version && snapshot.layout_version != XRELAY_LAYOUT_VERSION)
		fail(EXIT_FAILURE,
		     "%s has another map layout than ours: use the xrelayctl of its release",
		     options.pins);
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

/* The lock that the loader takes, too. */
int relay_lock(void)
{
	int dir = open(options.pins, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	opened(dir < 0 || flock(dir, LOCK_EX) ? -errno : 0);
	return dir;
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
