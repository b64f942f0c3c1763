// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the daemon has in main.c, and what it asks of the kernel. */
#include <linux/rtnetlink.h>
#include <sched.h>

#include "../../../tools/turn/credentials.h"
#include "../../../tools/turn/hops.h"
#include "../support/fake_maps.h"
#include "stun.h"
#include "daemon/turn_password.h"

/* One that is not open, for setsockopt() to fail on. */
#define NO_SOCKET 500

struct turn_config config;
struct turn_maps maps;
struct tally tally;
bool draining;
struct udp_datagram arriving;

static struct options usual_options;
static loop_handler_t *on_routes_changed;

int udp_bind(const union xrelay_ip *ip, __be16 port)
{
	return ntohs(port) == config.first_relayed_port + 3 ? -1 : NO_SOCKET;
}

void udp_close(int fd)
{
}

void udp_flush(void)
{
}

void udp_receive(int fd, void (*take)(const struct udp_datagram *datagram, void *data), void *data)
{
	take(&arriving, data);
}

void kernel_routes_start(neighbour_handler_t *neighbour_changed, loop_handler_t *routes_changed)
{
	on_routes_changed = routes_changed;
}

__u8 kernel_route(const union xrelay_ip *from, const union xrelay_ip *to, struct turn_hop *hop)
{
	hop->device = 1 + to->bytes[15] % 2;
	return to->bytes[15] == 0xff ? RTN_BROADCAST : to->bytes[15] ? RTN_UNICAST : RTN_UNSPEC;
}

bool kernel_device(struct turn_hop *hop)
{
	hop->mtu = ETH_DATA_LEN;
	return true;
}

bool kernel_neighbour(struct turn_hop *hop, bool ask)
{
	return hop->device == 1;
}

void fuzz_start(void)
{
	static struct turn_allocation allocations[TURN_SLOTS];
	static struct stranger_limits limits[TURN_STRANGER_KINDS];
	static struct turn_hop hops[TURN_HOPS];
	char *argv[] = { "xrelay-turn",
			 "--realm",
			 REALM,
			 "--address=192.0.2.1",
			 "--address=192.0.2.2",
			 "--address=2001:db8::1",
			 "--relay-ports=50000-50007",
			 "--allow-peer=203.0.113.0/24",
			 "--allow-peer=2001:db8:2::/48",
			 "--user-quota=4",
			 NULL };

	/* The daemon reserves its ports in the namespace that it runs in. */
	if (unshare(CLONE_NEWNET) && unshare(CLONE_NEWUSER | CLONE_NEWNET))
		err(EXIT_FAILURE, "cannot make a network namespace");
	options_read(COUNT_OF(argv) - 1, argv);
	usual_options = options;
	maps = (struct turn_maps){
		.grants = fake_map_create("grants", BPF_MAP_TYPE_HASH, 8, sizeof(struct turn_grant),
					  300),
		.books = fake_map_create("books", BPF_MAP_TYPE_HASH, 4, sizeof(struct turn_book),
					 CLIENTS - 1),
		.allocations = allocations,
		.hops = hops,
		.limits = limits,
	};
	config.addresses[0].other = 2;
	config.addresses[1].other = 1;
	setenv(TURN_SECRET_VARIABLE, SECRET, true);
	credentials_load();
	ports_start();
	hops_start();
	allocations_start();
}

/* Reservations lapse, and then nothing is left. */
void host_reset(void)
{
	for (__u32 address = 0; address < TURN_MAX_ADDRESSES; address++) {
		for (__u32 i = 0; i < config.relayed_ports; i++) {
			__u32 slot = turn_slot(address, config.first_relayed_port + i);

			if (allocation_at(slot))
				allocation_end(allocation_at(slot));
		}
	}
	draining = false;
	fake_events_wait(seconds_ns(60));
	assert(!allocations_count() && !tally.grants && !tally.connections);
	assert(!fake_map_count(maps.grants) && !fake_map_count(maps.books));
	fake_maps_empty();
	memset(maps.limits, 0, sizeof(*maps.limits) * TURN_STRANGER_KINDS);
	options = usual_options;
}

void host_change(__u8 setting)
{
	options.negotiate_sha256 = setting & 1;
	options.strict_allocate = setting & 2;
	options.request_rate = setting & 4 ? 1 : usual_options.request_rate;
	draining = setting & 8 && allocations_count();
	if (setting & 16)
		on_routes_changed();
}
