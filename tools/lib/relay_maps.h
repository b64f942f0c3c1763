/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A manager's hold on the pinned maps of one relay. */
#ifndef XRELAY_LIB_RELAY_MAPS_H
#define XRELAY_LIB_RELAY_MAPS_H

#include <linux/bpf.h>

#include "counters.h"
#include "route_packet.h"
#include "xrelay_maps.h"

/* The six maps that every relay of this protocol has, and one that is negative if absent. */
struct relay_maps {
	int config;
	int state;
	int stats;
	int relays;
	int sessions;
	int whitelist;
	int flows;
};

/* These return a descriptor or a negative errno. */
int relay_pin_open(const char *pins, const char *name);
/* The lock that the loader takes too. Closing the descriptor gives it up. */
int relay_lock_pins(const char *pins, bool wait);
/* Is the pin @name gone, or no longer the map that is open as @map? */
bool relay_pin_is_gone(const char *pins, const char *name, int map);
/* All zeros if @map is not open. */
struct bpf_map_info map_info(int map);
/* The cause and the fix, for what any call here returned. */
const char *relay_pins_fault(int err);

/* These return 0 or a negative errno. */
/* Gives -EPROTO if the maps have a layout that we do not know. */
int relay_read_snapshot(const char *pins, struct xrelay_snapshot *snapshot);
int relay_maps_open(struct relay_maps *maps, const char *pins);
void relay_maps_close(struct relay_maps *maps);
int relay_write_config(const struct relay_maps *maps, const struct xrelay_config *config);
int relay_read_config(const struct relay_maps *maps, struct xrelay_config *config);
/* Writes it so that tokens still open while a key moves into or out of the module. */
int relay_change_config(const struct relay_maps *maps, const struct xrelay_config *config);
int relay_read_state(const struct relay_maps *maps, struct xrelay_state *state);
/* Atomic for the program: no packet sees half of it. */
int relay_write_state(const struct relay_maps *maps, const struct xrelay_state *state);
int relay_add_peer(const struct relay_maps *maps, struct endpoint peer);
/* Fills XRELAY_COUNTER_SLOTS counters, each summed over all CPUs. */
int relay_read_counters(const struct relay_maps *maps, __u64 *counters);
/* As Prometheus text; zeros if they cannot be read. */
void relay_write_metrics(const char *pins, FILE *stream);
/* Also gives PACKETS_RECEIVED for each possible CPU. */
int relay_read_cpu_counters(const struct relay_maps *maps, __u64 *counters, __u64 *received);

#endif /* XRELAY_LIB_RELAY_MAPS_H */
