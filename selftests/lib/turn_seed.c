// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <err.h>

#include <bpf/bpf.h>

#include "relay_maps.h"
#include "turn_seed.h"

void seeder_write_config(const struct turn_seeder *seeder)
{
	if (bpf_map_update_elem(seeder->maps.config, &(__u32){ 0 }, &seeder->config, BPF_ANY))
		err(1, "turn_config_map");
}

void seeder_open(struct turn_seeder *seeder, const char *pins, const struct turn_config *config)
{
	int result = turn_maps_open(&seeder->maps, pins);

	if (result)
		errx(1, "%s: %s", pins, relay_pins_fault(result));
	seeder->config = *config;
	seeder_write_config(seeder);
}

static void put(const struct turn_seeder *seeder, struct turn_grant grant,
		enum turn_grant_kind kind, __u64 key)
{
	grant.key = key;
	grant.kind = kind;
	if (bpf_map_update_elem(seeder->maps.grants, &key, &grant, BPF_ANY))
		err(1, "turn_grant_map");
}

struct turn_allocation *seed_allocation(const struct turn_seeder *seeder, __u32 address, __u16 port,
					const struct turn_flow *flow, __u16 hop, __u64 expires_ns)
{
	__u32 slot = turn_slot(address, port);
	struct turn_allocation *allocation = &seeder->maps.allocations[slot];
	__u16 generation = allocation->generation + 1;

	*allocation = (struct turn_allocation){ .id = generation * TURN_SLOTS + slot,
						.generation = generation,
						.hop = hop,
						.expires_ns = expires_ns,
						.flow = *flow };
	put(seeder, (struct turn_grant){ .allocation = allocation->id, .expires_ns = UINT64_MAX },
	    TURN_GRANT_CLIENT, turn_client_key(seeder->config.seed, flow, 0));
	return allocation;
}

void seed_grant(const struct turn_seeder *seeder, const struct turn_allocation *allocation,
		struct turn_grant grant)
{
	__u64 seed = seeder->config.seed;

	grant.allocation = allocation->id;
	if (grant.channel)
		put(seeder, grant, TURN_GRANT_CHANNEL_UP,
		    turn_client_key(seed, &allocation->flow, grant.channel));
	else
		grant.peer_port = 0;
	put(seeder, grant, grant.channel ? TURN_GRANT_CHANNEL_DOWN : TURN_GRANT_PERMISSION,
	    turn_peer_key(seed, allocation->id, &grant.peer, grant.peer_port));
}
