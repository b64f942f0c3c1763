// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Clients that connect, and then use each channel. */
#include "promul.h"
#include "room.h"

static void add(__u8 action, int client, struct packet packet)
{
	seed_add((struct step){ action, FIX_ALL, client, .wait = 1 }, packet.bytes, packet.length);
}

static struct packet ack(enum promul_channel channel)
{
	return packet_join(PACKET(PROMUL_ACK, 0, 0, channel), packet_hex("ffffffffffffffff 00"));
}

static struct packet message(struct packet head, enum promul_type type, __u64 target)
{
	packet_put(&head, type, 1);
	packet_put(&head, target, 8);
	return packet_join(head, PACKET(1, 2, 3));
}

static void connect_client(int client, const char *code)
{
	struct packet request = PACKET(PROMUL_CONNECT_REQUEST);

	packet_put(&request, PROMUL_PROTOCOL_ID, 4);
	packet_put(&request, 1000, 8);
	packet_put(&request, 0, 4);
	request = packet_join(request, packet_sized(PACKET(16), 17));
	packet_put(&request, strlen(code), 1);
	while (*code)
		packet_put(&request, *code++, 1);
	add(0, client, request);
	add(0, client, packet_sized(PACKET(PROMUL_PONG), sizeof(struct promul_pong)));
}

/* Seats 0 and 1, and one who is still joining. */
static void open_room(void)
{
	connect_client(0, "AAAAAAAAAA");
	connect_client(1, "TEST");
	add(0, 0, ack(PROMUL_ORDERED));
	add(0, 1, ack(PROMUL_ORDERED));
	connect_client(2, "TEST");
}

static void seed_channel(enum promul_channel channel)
{
	const struct packet head = PACKET(PROMUL_CHANNELED, 0, 0, channel);
	__u64 before = messages_relayed();

	open_room();
	add(0, 1, message(PACKET(PROMUL_CHANNELED, 1, 0, channel), PROMUL_DATA, 0));
	add(0, 1, message(head, PROMUL_DATA, 0));
	add(0, 0, ack(channel));
	add(0, 0, message(head, PROMUL_DATA, 2));
	add(0, 2, message(head, PROMUL_DATA, 0));
	add(0, 2, ack(PROMUL_ORDERED));
	add(0, 0, ack(PROMUL_ORDERED));
	seed_save();
	assert(messages_relayed() > before);
}

void fuzz_seed(void)
{
	const struct packet piece = PACKET(PROMUL_CHANNELED | PROMUL_FRAGMENT, 0, 0, PROMUL_ORDERED,
					   7, 0, 0, 0, MAX_REPEATS, 0);
	const struct packet unreliable = message(PACKET(PROMUL_UNRELIABLE), PROMUL_DATA, 2);
	const struct packet merged = packet_join(PACKET(unreliable.length, 0), unreliable);

	for (int channel = 0; channel < PROMUL_CHANNELS; channel++)
		seed_channel(channel);
	open_room();
	for (int i = 0; i < 4; i++)
		add(ACTION_REPEAT, 0, packet_sized(message(piece, PROMUL_DATA, 1), 1400));
	seed_save();
	open_room();
	add(0, 1, packet_join(PACKET(PROMUL_MERGED), packet_join(merged, merged)));
	add(0, 0, message(PACKET(PROMUL_UNRELIABLE), PROMUL_KICK, 1));
	add(0, 1, PACKET(PROMUL_SHUTDOWN_OK));
	add(0, 3, packet_sized(PACKET(PROMUL_PEER_NOT_FOUND), 15));
	add(0, 0, packet_hex("08 e803000000000000"));
	seed_save();
	open_room();
	connect_client(4, "TEST");
	add(ACTION_DELETE_MEMBER, 1, PACKET(0));
	add(ACTION_DELETE_ROOM, 0, PACKET(0));
	seed_save();
}
