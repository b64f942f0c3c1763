// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "relay_maps.h"

static const __u32 only_key;

int relay_pin_open(const char *pins, const char *name)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s", pins, name) >= PATH_MAX)
		return -ENAMETOOLONG;
	return bpf_obj_get(path);
}

struct bpf_map_info map_info(int map)
{
	struct bpf_map_info info = {};

	bpf_obj_get_info_by_fd(map, &info, &(__u32){ sizeof(info) });
	return info;
}

bool relay_pin_is_gone(const char *pins, const char *name, int map)
{
	int pinned = relay_pin_open(pins, name);
	/* Clients may have taken every descriptor, which says nothing of the pins. */
	bool gone = pinned != -EMFILE && pinned != -ENFILE &&
		    map_info(pinned).id != map_info(map).id;

	if (pinned >= 0)
		close(pinned);
	return gone;
}

int relay_lock_pins(const char *pins, bool wait)
{
	int dir = open(pins, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;

	if (dir >= 0 && !flock(dir, LOCK_EX | (wait ? 0 : LOCK_NB)))
		return dir;
	err = -errno;
	if (dir >= 0)
		close(dir);
	return err;
}

int relay_read_snapshot(const char *pins, struct xrelay_snapshot *snapshot)
{
	int map = relay_pin_open(pins, "snapshot_map"), err = -EPROTO;

	if (map < 0)
		return map;
	if (map_info(map).value_size == sizeof(*snapshot))
		err = bpf_map_lookup_elem(map, &only_key, snapshot);
	close(map);
	/* Zero until the program has seen a frame. */
	if (!err && snapshot->layout_version && snapshot->layout_version != XRELAY_LAYOUT_VERSION)
		return -EPROTO;
	return err;
}

const char *relay_pins_fault(int err)
{
	if (err == -ENOENT)
		return "no relay is pinned there: run 'xrelay-loader attach DEV', or check --pins";
	if (err == -EACCES || err == -EPERM)
		return "not allowed, or not on bpffs: run as root, and check --pins";
	if (err == -EOPNOTSUPP)
		return "its program is too old for this: run 'xrelay-loader upgrade'";
	if (err == -EPROTO)
		return "it has another map layout than ours: use the programs of its release";
	return strerror(-err);
}

static int open_next(const char *pins, const char *name, int *err)
{
	int fd = relay_pin_open(pins, name);

	if (fd >= 0)
		return fd;
	*err = fd;
	return -1;
}

int relay_maps_open(struct relay_maps *maps, const char *pins)
{
	int err = 0;

	maps->config = open_next(pins, "config_map", &err);
	maps->state = open_next(pins, "state_map", &err);
	maps->stats = open_next(pins, "stats_map", &err);
	maps->relays = open_next(pins, "relay_map", &err);
	maps->sessions = open_next(pins, "session_map", &err);
	maps->whitelist = open_next(pins, "whitelist_map", &err);
	maps->flows = relay_pin_open(pins, "flow_map");
	if (err)
		relay_maps_close(maps);
	return err;
}

void relay_maps_close(struct relay_maps *maps)
{
	close(maps->config);
	close(maps->state);
	close(maps->stats);
	close(maps->relays);
	close(maps->sessions);
	close(maps->whitelist);
	if (maps->flows >= 0)
		close(maps->flows);
}

int relay_write_config(const struct relay_maps *maps, const struct xrelay_config *config)
{
	return bpf_map_update_elem(maps->config, &only_key, config, BPF_ANY);
}

int relay_read_config(const struct relay_maps *maps, struct xrelay_config *config)
{
	return bpf_map_lookup_elem(maps->config, &only_key, config);
}

/* Keep whichever form of a key is on its way out, until the other is in. */
static void overlap_key(__u8 *bytes, __u32 *id, const __u8 *old_bytes, __u32 old_id)
{
	if (*id)
		memcpy(bytes, old_bytes, XRELAY_KEY_SIZE);
	else
		*id = old_id;
}

int relay_change_config(const struct relay_maps *maps, const struct xrelay_config *config)
{
	struct xrelay_config old, between = *config;
	int err = relay_read_config(maps, &old);

	if (err)
		return err;
	overlap_key(between.secret_key, &between.key_id, old.secret_key, old.key_id);
	overlap_key(between.second_secret_key, &between.second_key_id, old.second_secret_key,
		    old.second_key_id);
	return relay_write_config(maps, &between) ?: relay_write_config(maps, config);
}

int relay_read_state(const struct relay_maps *maps, struct xrelay_state *state)
{
	struct xrelay_state_value value = {};
	int err = bpf_map_lookup_elem_flags(maps->state, &only_key, &value, BPF_F_LOCK);

	*state = value.state;
	return err;
}

int relay_write_state(const struct relay_maps *maps, const struct xrelay_state *state)
{
	const struct xrelay_state_value value = { .state = *state };

	return bpf_map_update_elem(maps->state, &only_key, &value, BPF_F_LOCK);
}

int relay_add_peer(const struct relay_maps *maps, struct endpoint peer)
{
	const struct relay_key key = { .port = peer.port, .address = peer.address };

	return bpf_map_update_elem(maps->relays, &key, &(__u64){ 1 }, BPF_ANY);
}

int relay_read_counters(const struct relay_maps *maps, __u64 *counters)
{
	return relay_read_cpu_counters(maps, counters, NULL);
}

int relay_read_cpu_counters(const struct relay_maps *maps, __u64 *counters, __u64 *received)
{
	int cpus = libbpf_num_possible_cpus();
	size_t stride = (map_info(maps->stats).value_size + 7) / sizeof(__u64);
	__u64 *shares;
	int err;

	if (cpus < 0 || !stride)
		return cpus < 0 ? cpus : -EBADF;
	shares = calloc(cpus * stride, sizeof(*shares));
	if (!shares)
		return -ENOMEM;
	err = bpf_map_lookup_elem(maps->stats, &only_key, shares);
	for (size_t i = 0; i < XRELAY_COUNTER_SLOTS; i++) {
		counters[i] = 0;
		for (int cpu = 0; cpu < cpus && i < stride; cpu++)
			counters[i] += shares[cpu * stride + i];
	}
	for (int cpu = 0; received && cpu < cpus; cpu++)
		received[cpu] = shares[cpu * stride + COUNTER_PACKETS_RECEIVED];
	free(shares);
	return err;
}

void relay_write_metrics(const char *pins, FILE *stream)
{
	__u64 counters[XRELAY_COUNTER_SLOTS] = {};
	struct relay_maps maps;

	if (!relay_maps_open(&maps, pins)) {
		relay_read_counters(&maps, counters);
		relay_maps_close(&maps);
	}
	relay_counters_as_metrics(stream, counters);
}
