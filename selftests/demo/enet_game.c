// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A game on ENet, which knows nothing of relays.
 *
 *   enet_game server ADDRESS PORT   echoes, for ten minutes at most
 *   enet_game client ADDRESS PORT   plays until SIGTERM, then says what came back
 */
#include <enet/enet.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define FRAME_MS 16
#define LONGEST_MS 600000
#define SETTLE_MS 1000
/* Several full datagrams. */
#define SNAPSHOT_SIZE 10000
#define FRAMES_PER_SNAPSHOT 30

enum channel { INPUTS, SNAPSHOTS, CHANNELS };

static volatile sig_atomic_t stopping;

static void stop(int signal)
{
	stopping = true;
}

static void send_on(ENetPeer *peer, enum channel channel, const void *data, size_t size)
{
	enet_peer_send(peer, channel,
		       enet_packet_create(data, size,
					  channel == INPUTS ? ENET_PACKET_FLAG_UNSEQUENCED :
							      ENET_PACKET_FLAG_RELIABLE));
}

static int serve(const ENetAddress *address)
{
	ENetHost *host = enet_host_create(address, 16, CHANNELS, 0, 0);
	ENetEvent event;

	while (host && !stopping && enet_time_get() < LONGEST_MS) {
		if (enet_host_service(host, &event, FRAME_MS) <= 0 || !event.packet)
			continue;
		send_on(event.peer, event.channelID, event.packet->data, event.packet->dataLength);
		enet_packet_destroy(event.packet);
	}
	return !host;
}

static void take_echoes(ENetHost *host, unsigned int until_ms, const char *snapshot, int *echoed)
{
	ENetEvent event;

	while (enet_time_get() < until_ms) {
		if (enet_host_service(host, &event, 1) <= 0 || !event.packet)
			continue;
		echoed[event.channelID] += !memcmp(event.packet->data, snapshot,
						   event.packet->dataLength);
		enet_packet_destroy(event.packet);
	}
}

static int play(const ENetAddress *address)
{
	ENetHost *host = enet_host_create(NULL, 1, CHANNELS, 0, 0);
	ENetPeer *server = enet_host_connect(host, address, CHANNELS, 0);
	int sent[CHANNELS] = {}, echoed[CHANNELS] = {};
	char snapshot[SNAPSHOT_SIZE];
	ENetEvent event;

	for (size_t i = 0; i < sizeof(snapshot); i++)
		snapshot[i] = i % 251;
	if (enet_host_service(host, &event, 30000) <= 0 || event.type != ENET_EVENT_TYPE_CONNECT)
		return puts("game: no connection") > 0;
	/* Or ENet itself would drop inputs when the round trip changes. */
	enet_peer_throttle_configure(server, ENET_PEER_PACKET_THROTTLE_INTERVAL, 2, 0);
	puts("game: playing");
	fflush(stdout);
	while (!stopping && enet_time_get() < LONGEST_MS) {
		if (sent[INPUTS]++ % FRAMES_PER_SNAPSHOT == 0 && ++sent[SNAPSHOTS])
			send_on(server, SNAPSHOTS, snapshot, sizeof(snapshot));
		send_on(server, INPUTS, snapshot, 40);
		take_echoes(host, enet_time_get() + FRAME_MS, snapshot, echoed);
	}
	take_echoes(host, enet_time_get() + SETTLE_MS, snapshot, echoed);
	printf("game: %d of %d inputs and %d of %d snapshots came back\n", echoed[INPUTS],
	       sent[INPUTS], echoed[SNAPSHOTS], sent[SNAPSHOTS]);
	return memcmp(sent, echoed, sizeof(sent)) != 0;
}

int main(int argc, char **argv)
{
	ENetAddress address;

	if (argc != 4 || enet_initialize() || enet_address_set_host_ip(&address, argv[2]))
		return 2;
	address.port = strtoul(argv[3], NULL, 10);
	enet_time_set(0);
	signal(SIGTERM, stop);
	return strcmp(argv[1], "server") != 0 ? play(&address) : serve(&address);
}
