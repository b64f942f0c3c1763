// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <err.h>
#include <string.h>

#include "random.h"
#include "turn_rig.h"

void turn_rig_start(struct turn_rig *t)
{
	struct turn_config config = { .port = htons(TURN_PORT),
				      .other_port = htons(OTHER_PORT),
				      .secure_port = htons(SECURE_PORT),
				      .first_relayed_port = FIRST_RELAYED_PORT,
				      .relayed_ports = RELAYED_PORTS,
				      .lowest_peer_port = 1024,
				      .seed = 0xfedcba9876543210 };

	/* Rooms are on too, at the same addresses. */
	rig_start(&t->rig);
	for (int i = 0; i < 4; i++)
		config.addresses[i] = (struct turn_address){ .bound = t->rig.config.addresses[i],
							     .outside = t->rig.config.addresses[i],
							     .number = i + 1 };
	config.addresses[2].outside = ip_make("203.0.113.2");
	seeder_open(&t->seeder, TEST_PINS, &config);
}

void turn_rig_empty(struct turn_rig *t)
{
	struct turn_grant grant;
	__u64 key;

	while (!bpf_map_get_next_key(t->seeder.maps.grants, NULL, &key)) {
		map_read(t->seeder.maps.grants, &key, &grant);
		t->seeder.maps.allocations[grant.allocation % TURN_SLOTS].id = 0;
		if (bpf_map_delete_elem(t->seeder.maps.grants, &key))
			err(1, "cannot delete a grant");
	}
	t->hops_used = 0;
}

void turn_rig_reset(struct turn_rig *t)
{
	rig_reset(&t->rig);
	turn_rig_empty(t);
	memset(t->seeder.maps.limits, 0, TURN_STRANGER_KINDS * sizeof(*t->seeder.maps.limits));
	seeder_write_config(&t->seeder);
}

int turn_listen(__u16 port)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "cannot open port %u", port);
	return fd;
}

struct udp_path turn_path(__u64 *random, bool ipv6, int tags)
{
	struct udp_path path = random_path(random, ipv6, tags);

	path.local_port = htons(TURN_PORT);
	memcpy(path.link.relay_mac, (__u8[]){ 2, 0, 192, 0, 2, 1 }, ETH_ALEN);
	return path;
}

static __u8 address_of(const struct udp_path *path)
{
	return !xrelay_ip_is_v4(&path->local) + 2 * (path->local.bytes[15] - 1);
}

static __u16 add_hop(struct turn_rig *t, const struct udp_path *path)
{
	t->seeder.maps.hops[++t->hops_used] = (struct turn_hop){ .link = path->link, .mtu = 1500 };
	return t->hops_used;
}

static void allocate(struct turn_rig *t, struct party *client, __u32 address, __u16 port)
{
	const struct turn_flow flow = { .client = client->path.peer,
					.client_port = client->path.peer_port,
					.server_port = client->path.local_port,
					.address = address_of(&client->path) };

	client->ip = t->seeder.config.addresses[address].outside;
	client->port = htons(port);
	client->channel = 0x4000 + random_below(&t->rig.relay.random, 0x4000);
	client->allocation = seed_allocation(&t->seeder, address, port, &flow,
					     add_hop(t, &client->path), FOREVER);
}

void party_permit(struct turn_rig *t, const struct party *client, __u64 expires_ns)
{
	struct turn_grant grant = client->grant;

	grant.expires_ns = expires_ns;
	seed_grant(&t->seeder, client->allocation, grant);
}

void party_bind(struct turn_rig *t, const struct party *client, __u64 expires_ns)
{
	struct party bound = *client;

	bound.grant.channel = htons(client->channel);
	party_permit(t, &bound, expires_ns);
}

static void introduce(struct turn_rig *t, struct party *client, const struct party *other)
{
	client->grant = (struct turn_grant){ .peer = other->ip, .peer_port = other->port };
	if (other->form == BARE)
		client->grant.hop = add_hop(t, &other->path);
	else
		client->grant.own_address = turn_slot_address(other->allocation->id) + 1;
	client->grant.inside_only = client->grant.own_address;
	party_permit(t, client, FOREVER);
	if (client->form == CHANNEL)
		party_bind(t, client, FOREVER);
}

void call_set_up(struct turn_rig *t, struct call *call)
{
	__u64 *random = &t->rig.relay.random;
	__u16 port = FIRST_RELAYED_PORT + random_below(random, RELAYED_PORTS - 1);
	struct party *client = call->from.form == BARE ? &call->to : &call->from;
	struct party *other = client == &call->to ? &call->from : &call->to;
	__u32 address = other->form == BARE ? address_of(&other->path) : random_below(random, 4);

	turn_rig_empty(t);
	allocate(t, client, address, port);
	if (other->form == BARE) {
		other->ip = other->path.peer;
		other->port = other->path.peer_port;
		other->path.local_port = client->port;
	} else {
		allocate(t, other, address ^ 2 * random_below(random, 2), port + 1);
		introduce(t, other, client);
	}
	introduce(t, client, other);
}

struct call call_make(struct turn_rig *t, enum form from, enum form to)
{
	struct call call = { .from.form = from, .to.form = to };

	call.from.path = turn_path(&t->rig.relay.random, false, 0);
	call.to.path = turn_path(&t->rig.relay.random, false, 0);
	call_set_up(t, &call);
	return call;
}

struct turn_hop *call_hop(const struct turn_rig *t, const struct call *call)
{
	return &t->seeder.maps.hops[call->to.form == BARE ? call->from.grant.hop :
							    call->to.allocation->hop];
}

static struct packet wrap(const struct party *party, const struct party *other,
			  struct packet message, struct packet data, __u8 padding)
{
	if (party->form != INDICATION)
		return party->form == BARE ? data : channel_data(party->channel, data);
	message_add_address(&message, STUN_XOR_PEER_ADDRESS, &other->ip, other->port);
	message_add(&message, STUN_DATA, data, padding);
	return message;
}

struct packet call_packet(struct turn_rig *t, const struct call *call, struct packet data)
{
	return wrap(&call->from, &call->to,
		    message_begin(&t->rig.relay.random, STUN_SEND_INDICATION), data, 0xa5);
}

struct packet call_result(const struct turn_rig *t, const struct call *call, struct packet data)
{
	const __u8 *sent = t->rig.relay.out.bytes + path_payload_offset(&call->to.path);

	return wrap(&call->to, &call->from, message_like(sent, STUN_DATA_INDICATION), data, 0);
}

int call_counter(const struct call *call)
{
	if (call->to.form == BARE)
		return call->from.form == CHANNEL ? COUNTER_TURN_CHANNEL_TO_PEER :
						    COUNTER_TURN_SEND_TO_PEER;
	if (call->from.form != BARE)
		return COUNTER_TURN_HAIRPINNED;
	return call->to.form == CHANNEL ? COUNTER_TURN_CHANNEL_TO_CLIENT :
					  COUNTER_TURN_DATA_TO_CLIENT;
}

bool call_relays_packet(struct turn_rig *t, const struct call *call, struct packet packet,
			struct packet data)
{
	bool carried = rig_send_as(&t->rig, &call->from.path, &packet, WHOLE, 0, 0);

	return SENT(&t->rig.relay, call_counter(call)) &&
	       rig_sent(&t->rig, &call->to.path, call_result(t, call, data), carried);
}

bool call_relays(struct turn_rig *t, const struct call *call, struct packet data)
{
	return call_relays_packet(t, call, call_packet(t, call, data), data);
}

bool call_drops(struct turn_rig *t, const struct call *call, int counter)
{
	return rig_drops(&t->rig, &call->from.path, call_packet(t, call, PACKET(1, 2, 3)), counter);
}

bool call_passes(struct turn_rig *t, const struct call *call, int counter)
{
	return rig_passes(&t->rig, &call->from.path, call_packet(t, call, PACKET(1, 2, 3)),
			  counter);
}
