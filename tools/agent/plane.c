// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Brings the pinned maps in line with the settings and the backend. They are opened
 * anew each time, since the relay may have been unloaded and loaded again.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "agent.h"
#include "xrelay_kfuncs.h"

static enum xrelay_address_mode address_mode;
static const char *fault;

static int follow_config(const struct relay_maps *maps, bool module)
{
	struct xrelay_config old, config;
	int err = relay_read_config(maps, &old);

	if (err)
		return err;
	config = old;
	config.public_address = settings.public_address.address;
	config.port = settings.public_address.port;
	config.internal_address = settings.internal_address;
	config.address_mode = address_mode;
	memcpy(config.backend_public_key, settings.backend_public_key, XRELAY_KEY_SIZE);
	if (settings.dedicated != UNSET)
		config.dedicated = settings.dedicated;
	if (settings.use_gateway) {
		config.use_gateway = true;
		memcpy(config.gateway_mac, settings.gateway_mac, ETH_ALEN);
	}
	if (fleet.state.timestamp)
		config.accept_zero_ping_key = sodium_is_zero(fleet.state.ping_key, XRELAY_KEY_SIZE);
	token_keys_provide(&config, module);
	if (!memcmp(&config, &old, sizeof(config)))
		return 0;
	err = relay_change_config(maps, &config);
	if (!err && module)
		token_keys_retire(&old);
	return err;
}

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct relay_key));
}

static int follow_peers(const struct relay_maps *maps)
{
	static struct relay_key wanted[CONTROL_MAX_PEERS];
	bool present[CONTROL_MAX_PEERS] = {};
	struct relay_key key, next;
	int end = bpf_map_get_next_key(maps->relays, NULL, &next), err = 0;

	for (size_t i = 0; i < fleet.peer_count; i++) {
		struct endpoint peer = control_endpoint(fleet.peers[i].address);

		wanted[i] = (struct relay_key){ .port = peer.port, .address = peer.address };
	}
	qsort(wanted, fleet.peer_count, sizeof(*wanted), compare_keys);
	while (!end) {
		const struct relay_key *found;

		key = next;
		end = bpf_map_get_next_key(maps->relays, &key, &next);
		found = bsearch(&key, wanted, fleet.peer_count, sizeof(*wanted), compare_keys);
		if (found)
			present[found - wanted] = true;
		else
			bpf_map_delete_elem(maps->relays, &key);
	}
	for (size_t i = 0; i < fleet.peer_count && !err; i++)
		if (!present[i])
			err = relay_add_peer(maps, (struct endpoint){ wanted[i].address,
								      wanted[i].port });
	return err;
}

/* Until the backend has answered, the maps know more than we do. */
static int follow_maps(const struct relay_maps *maps, bool module)
{
	int err = follow_config(maps, module);

	if (err || !fleet.state.timestamp)
		return err;
	return relay_write_state(maps, &fleet.state) ?: follow_peers(maps);
}

static int follow(bool wait)
{
	int lock = relay_lock_pins(settings.pins, wait), err;
	struct xrelay_snapshot snapshot;
	struct relay_maps maps;

	/* Somebody is upgrading the relay. The next second will do. */
	if (lock < 0)
		return lock == -EWOULDBLOCK ? 0 : lock;
	err = relay_read_snapshot(settings.pins, &snapshot) ?:
							      relay_maps_open(&maps, settings.pins);
	if (!err) {
		err = follow_maps(&maps, snapshot.crypto == XRELAY_CRYPTO_MODULE);
		relay_maps_close(&maps);
	}
	close(lock);
	return err;
}

void plane_follow_fleet(void)
{
	int err = settings.no_data_plane ? 0 : follow(false);

	fault = err ? relay_pins_fault(err) : NULL;
	if (fault)
		warn_rarely("%s: %s", settings.pins, fault);
}

void plane_start(enum xrelay_address_mode mode)
{
	int err;

	address_mode = mode;
	err = settings.no_data_plane ? 0 : follow(true);
	if (err)
		errx(EXIT_FAILURE, "%s: %s", settings.pins, relay_pins_fault(err));
}

const char *plane_fault(void)
{
	return fault;
}

void plane_counters(__u64 *counters)
{
	struct relay_maps maps;

	memset(counters, 0, XRELAY_COUNTER_SLOTS * sizeof(*counters));
	if (!settings.no_data_plane && !relay_maps_open(&maps, settings.pins)) {
		relay_read_counters(&maps, counters);
		relay_maps_close(&maps);
	}
	pinger_add_counters(counters);
}
