// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A relay that serves all its protocols at once. */
#include "session_store.h"
#include "xdp.h"
#include "xrelay_capture.h"

#define EDGEGAP_ROOM 0x1001
#define PROMUL_ROOM 0x2002
#define GRANT_SECONDS 300

struct rig rig;
struct turn_user turn_users[4];

static struct rig pristine;
static struct turn_seeder seeder;
static struct turn_config turn_config;
static int allocation_map, hop_map, capture_map;

static const char *const member_addresses[WORLD_SEATS] = { "198.51.100.20", "198.51.100.21",
							   "2001:db8:1::22", "198.51.100.23" };

/* The last is behind two tags. */
struct udp_path world_member(enum room_protocol protocol, int seat)
{
	struct udp_path path = path_make(member_addresses[seat], 20000 + seat,
					 protocol == ROOM_PROMUL ? PROMUL_PORT :
					 seat			 ? PLAYER_PORT :
								   HOST_PORT);

	if (seat == WORLD_SEATS - 1) {
		path.link.vlans[0] = 100 | XRELAY_VLAN_8021AD;
		path.link.vlans[1] = 200;
	}
	return path;
}

__u64 world_user(int seat)
{
	return room_key(EDGEGAP_ROOM, 0x5000 + seat);
}

struct host world_peer_relay(void)
{
	return host_make(0xc6336463, 40000);
}

static void describe_turn(void)
{
	static const char *const ends[][2] = { { "198.51.100.30", "203.0.113.40" },
					       { "198.51.100.31", "2001:db8:2::41" },
					       { "2001:db8:1::32", "203.0.113.42" },
					       { "2001:db8:1::33", "2001:db8:2::43" } };

	turn_config = (struct turn_config){ .port = htons(TURN_PORT),
					    .other_port = htons(TURN_OTHER_PORT),
					    .secure_port = htons(TURN_SECURE_PORT),
					    .first_relayed_port = FIRST_RELAYED_PORT,
					    .relayed_ports = 16,
					    .lowest_peer_port = 1024,
					    .packet_ns = 1000,
					    .kilobyte_ns = 1000,
					    .seed = 1 };
	for (int i = 0; i < 4; i++) {
		turn_config.addresses[i] =
			(struct turn_address){ .bound = rig.config.addresses[i],
					       .outside = rig.config.addresses[i],
					       .number = i + 1,
					       .other = (i ^ 2) + 1 };
		turn_users[i] = (struct turn_user){ path_make(ends[i][0], 30000 + i, TURN_PORT),
						    path_make(ends[i][1], 31000 + i,
							      FIRST_RELAYED_PORT + i) };
	}
}

void world_start(void)
{
	static struct turn_allocation allocations[2 * TURN_MAX_PORTS];

	target_start(&rig);
	describe_turn();
	seeder.maps = (struct turn_maps){ .config = relay_pin_open(TEST_PINS, "turn_config_map"),
					  .grants = relay_pin_open(TEST_PINS, "turn_grant_map"),
					  .allocations = allocations };
	allocation_map = relay_pin_open(TEST_PINS, "turn_allocation_map");
	hop_map = relay_pin_open(TEST_PINS, "turn_hop_map");
	capture_map = relay_pin_open(TEST_PINS, "capture_map");
	/* The kernel's counts of ports outlast an input. */
	rig.relay.config.max_client_ports = UINT32_MAX;
	pristine = rig;
}

static void fill_rooms(void)
{
	rig_add_room(&rig, EDGEGAP_ROOM, ROOM_EDGEGAP);
	rig_add_room(&rig, PROMUL_ROOM, ROOM_PROMUL);
	for (int seat = 0; seat < WORLD_SEATS; seat++) {
		struct udp_path path = world_member(ROOM_PROMUL, seat);

		rig_add_member(&rig, &path, PROMUL_ROOM, seat, seat, PROMUL_SEATED);
		path.peer_port = htons(21000 + seat);
		rig_add_member(&rig, &path, PROMUL_ROOM, WORLD_SEATS + seat, 0, seat % 2);
		path = world_member(ROOM_EDGEGAP, seat);
		rig_send(&rig, &path,
			 edgegap_ping(rig_add_user(&rig, EDGEGAP_ROOM, world_user(seat))));
	}
}

/* Hop 2 has a tag. The last user gets what comes by the hairpin as indications. */
static void fill_allocation(int number)
{
	const struct turn_user *user = &turn_users[number];
	const struct turn_flow flow = { .client = user->client.peer,
					.client_port = user->client.peer_port,
					.server_port = user->client.local_port,
					.address = number / 2 };
	__u32 slot = turn_slot(number % 2, FIRST_RELAYED_PORT + number);
	struct turn_grant grant = { .expires_ns = monotonic_ns() +
						  GRANT_SECONDS * XRELAY_NSEC_PER_SEC,
				    .peer = user->peer.peer,
				    .peer_port = user->peer.peer_port,
				    .hop = 1 + (number == 2) };
	const struct turn_allocation *allocation;

	seeder.maps.allocations[slot].generation = 0;
	allocation = seed_allocation(&seeder, number % 2, FIRST_RELAYED_PORT + number, &flow,
				     1 + (number == 3), grant.expires_ns);
	map_write(allocation_map, &slot, allocation);
	seed_grant(&seeder, allocation, grant);
	grant.channel = htons(PEER_CHANNEL);
	seed_grant(&seeder, allocation, grant);
	grant.peer = user->peer.local;
	grant.peer_port = htons(FIRST_RELAYED_PORT + (number ^ 2));
	grant.own_address = 1 + number % 2;
	grant.inside_only = true;
	grant.channel = 0;
	seed_grant(&seeder, allocation, grant);
	grant.channel = htons(HAIRPIN_CHANNEL);
	if (number != 3)
		seed_grant(&seeder, allocation, grant);
}

void world_fill(void)
{
	struct turn_hop hop = { .link = turn_users[0].client.link, .mtu = ETH_DATA_LEN };

	rig = pristine;
	rig_apply(&rig);
	relay_add_peer(&rig.relay.maps, world_peer_relay().endpoint);
	relay_connect(&rig.relay);
	fill_rooms();
	seeder.config = turn_config;
	seeder_write_config(&seeder);
	map_write(hop_map, &(__u32){ 1 }, &hop);
	hop.link.vlans[0] = 300;
	map_write(hop_map, &(__u32){ 2 }, &hop);
	for (size_t i = 0; i < COUNT_OF(turn_users); i++)
		fill_allocation(i);
}

void world_keep_time(void)
{
	rig.relay.state.timestamp = TEST_NOW + fake_elapsed_ns / XRELAY_NSEC_PER_SEC;
	rig_apply(&rig);
}

static void revoke_session(void)
{
	const struct route_ticket *ticket = &rig.relay.ticket;
	struct route_session session;

	if (relay_session(&rig.relay, ticket, &session))
		session_bury(&rig.relay.maps,
			     session_map_key(ticket->session_id, ticket->session_version),
			     &session);
}

void world_change(__u8 setting)
{
	struct xrelay_config *config = &rig.relay.config;

	switch (setting % SETTINGS) {
	case 0:
		config->dedicated ^= 1;
		break;
	case 1:
		config->flags ^= XRELAY_ADVANCED_FILTER;
		break;
	case 2:
		config->assume_no_headroom ^= 1;
		break;
	case 3:
		config->use_gateway ^= 1;
		break;
	case 4:
		config->internal_address = rig.config.addresses[2].words[3];
		config->address_mode = setting / SETTINGS % 3;
		break;
	case 5:
		config->envelope_count_only ^= 1;
		config->accept_sdk_pittle ^= 1;
		break;
	case 6:
		config->max_client_ports = 2;
		break;
	case 7:
		rig.daemon_is_dead ^= 1;
		break;
	case 8:
		rig.config.packet_ns = XRELAY_NSEC_PER_SEC;
		seeder.config.packet_ns = XRELAY_NSEC_PER_SEC;
		seeder.config.answer_ns = XRELAY_NSEC_PER_SEC;
		break;
	case 9:
		seeder.config.other_port ^= htons(TURN_OTHER_PORT);
		break;
	case 10:
		rig.relay.state.magics[MAGIC_CURRENT][0]++;
		break;
	case 11:
		rig.relay.state.ping_key[0] ^= 1;
		break;
	case 12:
		revoke_session();
		break;
	case 13:
		memcpy(config->second_secret_key, config->secret_key, XRELAY_KEY_SIZE);
		config->key_id ^= 1;
		break;
	case 14:
		map_write(capture_map, &(__u32){ 0 },
			  &(struct capture_request){
				  .until_ns = UINT64_MAX,
				  .session_id = setting & 0x80 ? rig.relay.ticket.session_id : 0 });
	}
	seeder_write_config(&seeder);
	rig_apply(&rig);
}
