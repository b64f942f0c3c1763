// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Valid frames of every kind, from the builders of the other tests. */
#include <netinet/ip6.h>

#include "xdp.h"

static __u8 next_machine(void)
{
	static unsigned int count;

	return count++ % 3 ? 0 : NO_MODULE;
}

static void add_frame(const struct frame *frame)
{
	seed_add((struct step){ .fixes = FIX_ALL, .who = next_machine() }, frame->bytes,
		 frame->size);
}

static void add_setting(__u8 setting)
{
	seed_add((struct step){ .action = ACTION_SETTING, .who = setting }, NULL, 0);
}

/* Each comes after a forgery: that byte is in the tag, or else in the token or what it vouches for. */
static void add_route(const struct host *from, struct route_packet packet)
{
	relay_prepare(&rig.relay, from, &packet);
	rig.relay.in.payload[offsetof(struct route_session_packet, tag)] ^= 1;
	seed_add((struct step){ .fixes = FIX_ALL & ~FIX_PROOF, .who = next_machine() },
		 rig.relay.in.bytes, rig.relay.in.size);
	relay_prepare(&rig.relay, from, &packet);
	add_frame(&rig.relay.in);
}

/* With the first token open, so that mutations reach its fields. FIX_PROOF seals it. */
static void add_request(enum route_type type)
{
	struct route_packet packet = make_request(&rig.relay, type);
	__u8 *token = packet.bytes + sizeof(struct route_prefix);

	route_open(token + XRELAY_NONCE_SIZE,
		   type == ROUTE_REQUEST ? sizeof(struct route_token) :
					   sizeof(struct route_continue_token),
		   token, rig.relay.config.secret_key);
	add_route(&rig.relay.client, packet);
}

static void add_session_packet(enum route_type type, __u64 sequence)
{
	struct relay *relay = &rig.relay;
	bool bare = type == ROUTE_RESPONSE || type == ROUTE_CONTINUE_RESPONSE;

	add_route(travels_to_server(type) ? &relay->client : &relay->server,
		  make_session_packet(relay, type, sequence, bare ? 0 : 8));
}

static void seed_routes(void)
{
	const struct host peer = world_peer_relay();
	struct relay *relay = &rig.relay;
	struct route_packet packet;

	add_route(&relay->client, make_ping(relay, ROUTE_CLIENT_PING, &relay->client));
	add_route(&relay->server, make_ping(relay, ROUTE_SERVER_PING, &relay->server));
	seed_save();
	packet = make_ping(relay, ROUTE_RELAY_PING, &peer);
	add_route(&peer, packet);
	packet.bytes[0] = ROUTE_RELAY_PONG;
	packet.length = ROUTE_PONG_SIZE(struct route_relay_ping);
	add_route(&peer, packet);
	seed_save();
	for (enum route_type type = ROUTE_RESPONSE; type <= ROUTE_CONTINUE_RESPONSE; type++) {
		for (__u64 sequence = 1; sequence < 4; sequence++)
			if (type == ROUTE_CONTINUE_REQUEST)
				add_request(type);
			else
				add_session_packet(type, sequence);
		seed_save();
	}
}

/* The ping goes as it is, so that it is stale under a new key or magic. */
static void seed_setting(__u8 setting)
{
	struct relay *relay = &rig.relay;
	struct route_packet ping = make_ping(relay, ROUTE_CLIENT_PING, &relay->client);

	add_setting(setting);
	relay_prepare(relay, &relay->client, &ping);
	seed_add((struct step){}, relay->in.bytes, relay->in.size);
	add_request(ROUTE_CONTINUE_REQUEST);
	add_session_packet(ROUTE_SERVER_TO_CLIENT, 1);
	relay->ticket.session_version++;
	relay->ticket.kbps_up = 1;
	add_request(ROUTE_REQUEST);
	for (__u64 sequence = 1; sequence < 5; sequence++)
		add_session_packet(ROUTE_CLIENT_TO_SERVER, sequence);
	seed_save();
	fuzz_begin();
}

static void seed_refusals(void)
{
	struct relay *relay = &rig.relay;
	struct host other = relay->server;

	add_route(&relay->server, make_session_packet(relay, ROUTE_CLIENT_TO_SERVER, 1, 8));
	add_setting(1);
	relay->state.magics[MAGIC_CURRENT][1]++;
	relay_prepare(relay, &relay->client, &(struct route_packet){ 64, { ROUTE_RESPONSE } });
	seed_add((struct step){}, relay->in.bytes, relay->in.size);
	seed_save();
	/* More than the tables hold. */
	for (int i = 0; i < 27; i++) {
		other.endpoint.port++;
		add_route(&other,
			  make_ping(relay, i < 26 ? ROUTE_SERVER_PING : ROUTE_CLIENT_PING, &other));
	}
	seed_save();
	for (int i = 0; i < 27; i++) {
		relay->ticket.session_version++;
		add_request(ROUTE_REQUEST);
	}
	seed_save();
}

static void add_packet(struct udp_path path, struct packet packet)
{
	struct frame frame;

	frame_from(&frame, &path, &packet);
	add_frame(&frame);
}

static void seed_rooms(int seat)
{
	const struct udp_path player = world_member(ROOM_EDGEGAP, seat);
	const struct udp_path member = world_member(ROOM_PROMUL, seat);
	const struct packet hello = packet_hex("01 0000000000000000 51 00");
	struct udp_path other = member;

	add_packet(player, edgegap_ping(world_user(seat)));
	add_packet(player, edgegap_ping(1));
	add_packet(player, seat ? edgegap_from_player(world_user(seat), hello) :
				  edgegap_from_host(world_user(seat), 2, hello));
	add_packet(world_member(ROOM_EDGEGAP, 0), edgegap_from_host(world_user(0), seat, hello));
	seed_save();
	add_packet(member, promul_unreliable(seat, seat ^ 1, hello));
	add_packet(member, promul_sequenced(seat, 1, !seat, hello));
	add_packet(member, PACKET(PROMUL_FIRST(PROMUL_PING, seat), 1, 0));
	add_packet(member, PACKET(PROMUL_FIRST(PROMUL_CHANNELED, seat), 0, 0, PROMUL_ORDERED));
	seed_save();
	add_packet(member, promul_probe(PROMUL_MTU_CHECK,
					seat ? PROMUL_SMALLEST_MTU : PROMUL_MAX_DATAGRAM));
	seed_save();
	other.peer_port = htons(21000 + seat);
	add_packet(other, promul_unreliable(0, 0, hello));
	other.local_port = htons(FIRST_ROOM_PORT);
	add_packet(other, promul_unreliable(0, 0, hello));
	add_packet(other, packet_sized(PACKET(PROMUL_CONNECT_REQUEST), 32));
	seed_save();
}

static struct packet send_to(const union xrelay_ip *peer, __be16 port)
{
	struct packet packet = {};

	packet.length = turn_write_indication(packet.bytes, peer, port, 5);
	store16(packet.bytes, htons(STUN_SEND_INDICATION));
	return packet_join(packet, packet_hex("0102030405 000000"));
}

static void seed_turn(int number)
{
	const struct packet binding = packet_hex("0001 0000 2112a442 0102030405060708090a0b0c");
	const struct packet fingerprint = packet_hex("8028 0004 00000000");
	const struct turn_user *user = &turn_users[number];
	struct udp_path other_port = user->peer;

	add_packet(user->client, binding);
	add_packet(user->client, packet_join(binding, fingerprint));
	add_packet(user->client, packet_join(binding, packet_hex("0003 0004 00000006")));
	seed_save();
	add_packet(user->client, packet_hex("4000 0003 010203"));
	add_packet(user->client, packet_hex("4001 0003 010203"));
	add_packet(user->client, packet_hex("4002 0003 010203"));
	seed_save();
	add_packet(user->client,
		   packet_join(send_to(&user->peer.peer, user->peer.peer_port), fingerprint));
	add_packet(user->client,
		   send_to(&user->peer.local, turn_users[number ^ 2].peer.local_port));
	seed_save();
	other_port.peer_port = htons(32000);
	add_packet(user->peer, PACKET(1, 2, 3));
	add_packet(other_port, PACKET(1, 2, 3));
	other_port.local_port = htons(TURN_SECURE_PORT);
	add_packet(other_port, PACKET(1, 2, 3));
	seed_save();
}

static void seed_host(const char *address)
{
	static const __u8 others[] = { IPPROTO_TCP, IPPROTO_ICMP, IPPROTO_ICMPV6,
				       IPPROTO_FRAGMENT };
	const struct udp_path path = path_make(address, 53, 22);
	size_t protocol = ETH_HLEN + (xrelay_ip_is_v4(&path.peer) ?
					      offsetof(struct iphdr, protocol) :
					      offsetof(struct ip6_hdr, ip6_nxt));
	struct frame frame;

	frame_from(&frame, &path, &PACKET(1, 2, 3, 4, 5, 6, 7, 8));
	add_frame(&frame);
	add_setting(0);
	add_frame(&frame);
	for (size_t i = 0; i < sizeof(others); i++) {
		frame.bytes[protocol] = others[i];
		add_frame(&frame);
	}
	seed_save();
}

void fuzz_seed(void)
{
	fuzz_begin();
	seed_routes();
	for (__u8 setting = 0; setting < SETTINGS; setting++)
		seed_setting(setting);
	seed_refusals();
	for (int i = 0; i < WORLD_SEATS; i++)
		seed_rooms(i);
	for (size_t i = 0; i < COUNT_OF(turn_users); i++)
		seed_turn(i);
	seed_host("198.51.100.50");
	seed_host("2001:db8:1::50");
	for (int counter = 0; counter < XRELAY_COUNTER_SLOTS; counter++)
		if (outcome_is_missing(counter))
			errx(EXIT_FAILURE, "no seed leads to %s", relay_counter_name(counter));
}
