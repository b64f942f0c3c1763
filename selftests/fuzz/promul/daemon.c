// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The room daemon's end of Promul, given what the program would pass up. */
#include "../../../tools/rooms/promul/connection.h"
#include "../support/fake_maps.h"
#include "promul.h"

struct room_config config;
struct room_maps maps;
struct tally tally;

static const struct room_name names[ROOMS] = { { "AAAAAAAAAA" }, { "BBBBBBBBBB" } };

static struct client {
	struct udp_path path;
	__u16 challenge;
	/* It has answered one, and so is where it says. */
	bool proved;
} clients[CLIENTS];

/* Whose packet is being taken, if any, and what it has drawn. */
static const struct client *speaker;
static size_t drawn;

void udp_flush(void)
{
}

int transport_socket(const struct udp_path *path)
{
	return -1;
}

void udp_send(int fd, const union xrelay_ip *peer, __be16 port, const void *bytes, size_t size)
{
	struct client *client = &clients[ntohs(port) % CLIENTS];
	const __u8 *packet = bytes;
	__u8 kind = PROMUL_KIND(packet[0]);

	assert(xrelay_ip_equal(peer, &client->path.peer) && port == client->path.peer_port);
	assert(size >= promul_header_size(packet[0]) && size <= PROMUL_MAX_DATAGRAM);
	assert(promul_header_size(packet[0]) || kind == PROMUL_CONNECT_ACCEPT ||
	       kind == PROMUL_INVALID_PROTOCOL);
	if (kind == PROMUL_PING)
		client->challenge = load16(packet + 1);
	if (client->proved)
		return;
	/* Only in answer, never data, and no more than an accept and a ping. */
	drawn += size;
	assert(client == speaker && kind > PROMUL_ACK && drawn <= 18);
}

void fuzz_start(void)
{
	config.first_room_port = htons(FIRST_PORT);
	config.last_room_port = htons(FIRST_PORT + ROOMS - 1);
	maps = (struct room_maps){
		.rooms = fake_map_create("rooms", BPF_MAP_TYPE_HASH, 4, sizeof(struct room), ROOMS),
		.books = fake_map_create("books", BPF_MAP_TYPE_HASH, sizeof(struct room_name),
					 sizeof(struct room_book), ROOMS),
		.members = fake_map_create("members", BPF_MAP_TYPE_HASH, 8,
					   sizeof(struct room_member), CLIENTS - 1),
		.seats = fake_map_create("seats", BPF_MAP_TYPE_HASH, 8, sizeof(struct room_seat),
					 CLIENTS - 2),
		.order = fake_map_create("order", BPF_MAP_TYPE_ARRAY, 4, sizeof(struct room_order),
					 CLIENTS),
		.folder = -1,
	};
	promul_start();
}

void fuzz_begin(void)
{
	for (__u32 i = 0; i < ROOMS; i++) {
		const struct room_book book = { .room = i + 1, .port = htons(FIRST_PORT + i) };

		bpf_map_update_elem(maps.rooms, &book.room,
				    &(struct room){ .protocol = ROOM_PROMUL, .name = names[i] }, 0);
		bpf_map_update_elem(maps.books, &names[i], &book, 0);
		promul_assign_port(book.port, book.room, 0);
	}
	for (int i = 0; i < CLIENTS; i++) {
		clients[i] = (struct client){ .path = { .peer_port = htons(CLIENTS * 5000 + i),
							.local_port = htons(FIRST_PORT + i / 4) } };
		xrelay_ip_set_v4(&clients[i].path.peer, htonl(0xc6336400 + i));
	}
}

/* Once all have fallen silent, nothing of them is left. */
void fuzz_end(void)
{
	fake_events_wait(3 * PROMUL_SILENCE_NS);
	assert(!tally.connections && !all_queued_bytes);
	assert(!fake_map_count(maps.members) && !fake_map_count(maps.seats));
	fake_maps_empty();
}

static __u16 expected_sequence(const struct client *client, const struct connection *connection,
			       const __u8 *packet)
{
	__u8 channel = packet[offsetof(struct promul_channeled, channel)];

	if (PROMUL_KIND(packet[0]) == PROMUL_ACK)
		return channel == PROMUL_LATEST ? connection->latest_sent :
						  connection->senders[channel / 2 % 2].released;
	if (PROMUL_KIND(packet[0]) != PROMUL_CHANNELED)
		return client->challenge;
	if (channel == PROMUL_SEQUENCED)
		return orders[connection->order].received + 1;
	return channel == PROMUL_LATEST ? connection->latest_received + 1 :
					  connection->receivers[channel / 2 % 2].expected;
}

static void fix(__u8 *packet, const struct step *step, const struct client *client,
		unsigned int repeat)
{
	const struct connection *connection = connection_find(&client->path);
	__u8 kind = PROMUL_KIND(packet[0]);

	if (!connection)
		return;
	if (step->fixes & FIX_NUMBER)
		packet[0] = (packet[0] & PROMUL_FRAGMENT) | PROMUL_FIRST(kind, connection->number);
	if (step->fixes & FIX_SEQUENCE && step->size >= sizeof(struct promul_channeled) &&
	    (kind == PROMUL_CHANNELED || kind == PROMUL_ACK || kind == PROMUL_PONG))
		store16(packet + 1,
			(load16(packet + 1) + expected_sequence(client, connection, packet)) %
				PROMUL_SEQUENCES);
	if (packet[0] & PROMUL_FRAGMENT && step->size >= sizeof(struct promul_fragment))
		((struct promul_fragment *)packet)->part += repeat;
}

static void receive(const struct step *step, struct client *client, unsigned int repeat)
{
	struct room_member *member = fake_map_find(maps.members,
						   &(__u64){ promul_member_key(&client->path, 0) });
	__u8 *packet = exact_copy(step->bytes, step->size);

	if (step->size)
		fix(packet, step, client, repeat);
	/* What the program does. */
	if (member) {
		member->packets++;
		member->bindings[ROOM_PLAYER].heard_ns = monotonic_ns();
	}
	/* It may answer any of the last ten pings, and within a merged packet. */
	for (size_t at = 1; client->challenge && at + sizeof(__u16) <= step->size; at++)
		client->proved |= PROMUL_KIND(packet[at - 1]) == PROMUL_PONG &&
				  (__u16)(client->challenge - load16(packet + at)) < 10;
	speaker = client;
	drawn = 0;
	promul_receive(-1, &client->path, packet, step->size);
	speaker = NULL;
	free(packet);
}

void fuzz_step(const struct step *step)
{
	struct client *client = &clients[step->who % CLIENTS];
	__u32 room = 1 + step->who % ROOMS;

	if (step->action == ACTION_DELETE_ROOM) {
		bpf_map_delete_elem(maps.rooms, &room);
		promul_check_room(room);
	} else if (step->action == ACTION_DELETE_MEMBER) {
		bpf_map_delete_elem(maps.members, &(__u64){ promul_member_key(&client->path, 0) });
	} else if (step->size <= PROMUL_MAX_DATAGRAM) {
		unsigned int count = step->action == ACTION_REPEAT ? MAX_REPEATS : 1;

		for (unsigned int i = 0; i < count; i++)
			receive(step, client, i);
	}
}

__u64 messages_relayed(void)
{
	return tally.messages;
}
