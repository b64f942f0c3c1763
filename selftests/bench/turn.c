// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The loads of TURN. Every allocation has channels to one peer and to its two neighbours. */
#include <string.h>

#include <bpf/bpf.h>

#include "bench.h"
#include "map_walk.h"
#include "sessions.h"

#define PEER_CHANNEL 0x4000
#define NEXT_CHANNEL 0x4001
#define PREVIOUS_CHANNEL 0x4002
#define SERVER_PORT 3478
#define HOP 1

static struct host relay_host(__u16 port)
{
	return host_make(BENCH_RELAY_ADDRESS, port);
}

void allocations_open(struct allocations *allocations, const char *pins)
{
	const union xrelay_ip four = widen(htonl(BENCH_RELAY_ADDRESS), false);
	const union xrelay_ip six = widen(htonl(BENCH_RELAY_ADDRESS), true);
	/* Rates are enforced, and these are never reached. */
	const struct turn_config config = { .port = htons(SERVER_PORT),
					    .first_relayed_port = BENCH_FIRST_RELAYED_PORT,
					    .relayed_ports = TURN_MAX_PORTS,
					    .packet_ns = 1,
					    .kilobyte_ns = 1,
					    .answer_ns = 1,
					    .all_answers_ns = 1,
					    .seed = 1,
					    .addresses = { { four, four, 1, 0, {} },
							   { six, six, 2, 0, {} } } };
	struct turn_hop *hop;

	seeder_open(&allocations->seeder, pins, &config);
	hop = &allocations->seeder.maps.hops[HOP];
	memcpy(hop->link.relay_mac, relay_host(0).mac, ETH_ALEN);
	hop->mtu = ETH_DATA_LEN;
}

static void make_one(const struct allocations *allocations, __u32 number)
{
	const struct turn_seeder *seeder = &allocations->seeder;
	bool ipv6 = allocations->ipv6;
	const struct turn_flow flow = { .client = widen(htonl(bench_client_address(number)), ipv6),
					.client_port = htons(BENCH_SERVER_PORT),
					.server_port = htons(SERVER_PORT),
					.address = ipv6 };
	const struct turn_allocation *allocation =
		seed_allocation(seeder, ipv6, BENCH_FIRST_RELAYED_PORT + number, &flow, HOP,
				UINT64_MAX);
	struct turn_grant grant = { .expires_ns = UINT64_MAX,
				    .peer = widen(htonl(bench_server_address(0)), ipv6),
				    .peer_port = htons(BENCH_SERVER_PORT),
				    .hop = HOP };

	seed_grant(seeder, allocation, grant);
	grant.channel = htons(PEER_CHANNEL);
	seed_grant(seeder, allocation, grant);
	grant.peer = seeder->config.addresses[ipv6].outside;
	grant.own_address = 1 + ipv6;
	for (int back = 0; back < 2; back++) {
		grant.channel = htons(back ? PREVIOUS_CHANNEL : NEXT_CHANNEL);
		grant.peer_port =
			htons(BENCH_FIRST_RELAYED_PORT +
			      (number + (back ? allocations->count - 1 : 1)) % allocations->count);
		seed_grant(seeder, allocation, grant);
	}
}

static void delete_grant(const void *key, const void *grant, void *maps)
{
	bpf_map_delete_elem(((const struct turn_maps *)maps)->grants, key);
}

void allocations_make(struct allocations *allocations, __u32 count)
{
	const struct turn_maps *maps = &allocations->seeder.maps;

	map_walk_all(MAP_WALK(maps->grants, __u64, struct turn_grant, delete_grant, (void *)maps));
	allocations->count = count;
	for (__u32 number = 0; number < count; number++)
		make_one(allocations, number);
}

/* Writes what comes before the game's bytes, and returns its size. */
static size_t head_of(__u8 *packet, struct load load, const union xrelay_ip *peer)
{
	size_t size;

	if (load.kind == LOAD_TURN_CHANNEL || load.kind == LOAD_TURN_HAIRPIN) {
		store32(packet,
			stun_heading(load.kind == LOAD_TURN_CHANNEL ? PEER_CHANNEL : NEXT_CHANNEL,
				     load.payload));
		return TURN_CHANNEL_HEADER;
	}
	size = turn_write_indication(packet, peer, htons(BENCH_SERVER_PORT), load.payload);
	store16(packet, htons(STUN_SEND_INDICATION));
	return size;
}

void allocations_frame(const struct allocations *allocations, struct load load, __u64 turn,
		       struct frame *frame)
{
	__u32 number = bench_room(turn, allocations->count);
	const union xrelay_ip peer = widen(htonl(bench_server_address(0)), allocations->ipv6);
	struct host from = host_make(bench_client_address(number), BENCH_SERVER_PORT);
	struct host to = relay_host(SERVER_PORT);
	__u8 packet[ETH_DATA_LEN] = {};
	size_t head = 0;

	if (load_is_from_peer(load)) {
		/* No channel is bound to the peer's next port. */
		from = host_make(bench_server_address(0),
				 BENCH_SERVER_PORT + (load.kind == LOAD_TURN_DATA));
		to = relay_host(BENCH_FIRST_RELAYED_PORT + number);
	} else {
		head = head_of(packet, load, &peer);
	}
	frame_build(frame, &from, &to, packet, head + load.payload);
	if (allocations->ipv6)
		frame_widen(frame);
}
