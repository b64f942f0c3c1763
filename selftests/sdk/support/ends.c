// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <assert.h>

#include "ends.h"

#define START_US 1800000000000000ULL

relay_RelayClient *client;
relay_RelayServer *server;
__u64 now_us;
__u64 chance;
struct endpoint addresses[2];

static uint32_t seeded_word(void)
{
	return random_next(&chance);
}

static void seeded_bytes(void *buffer, size_t size)
{
	random_fill(&chance, buffer, size);
}

static struct endpoint parsed(const char *text)
{
	relay_Address address = {};

	relay_address_parse(&address, text);
	return endpoint_of(address);
}

void ends_reset(__u64 seed)
{
	static randombytes_implementation seeded = { .random = seeded_word, .buf = seeded_bytes };

	randombytes_set_implementation(&seeded);
	if (sodium_init() < 0)
		abort();
	relay_client_destroy(client);
	relay_server_destroy(server);
	client = NULL;
	server = NULL;
	chance = seed;
	now_us = START_US;
	addresses[CLIENT] = parsed(CLIENT_TEXT);
	addresses[SERVER] = parsed(SERVER_TEXT);
}

void end_create(enum game_end end)
{
	if (end == CLIENT) {
		relay_client_destroy(client);
		client = relay_client_create("127.0.0.1:0");
	} else {
		relay_server_destroy(server);
		server = relay_server_create("127.0.0.1:0");
	}
}

struct endpoint endpoint_of(relay_Address address)
{
	return (struct endpoint){ load32(address.ip), __builtin_bswap16(address.port) };
}

relay_Address address_of(struct endpoint endpoint)
{
	relay_Address address = { .port = __builtin_bswap16(endpoint.port) };

	store32(address.ip, endpoint.address);
	return address;
}

struct endpoint relay_endpoint(int relay)
{
	return endpoint_of((relay_Address){ { 192, 0, 2, 1 + relay }, 40000 });
}

void tick(enum game_end end)
{
	if (end == CLIENT)
		relay_client_tick(client, now_us);
	else
		relay_server_tick(server, now_us);
}

/* A copy with nothing after it, so that ASan sees any read beyond. */
static const __u8 *at_the_brink(const __u8 *data, size_t size)
{
	static __u8 room[2 * RELAY_MAX_UPDATE];

	assert(size <= sizeof(room));
	return memcpy(room + sizeof(room) - size, data, size);
}

int feed(enum game_end end, struct endpoint from, const struct route_packet *packet)
{
	const __u8 *data = at_the_brink(packet->bytes, packet->length);
	relay_Address address = address_of(from);

	return end == CLIENT ? relay_client_feed(client, now_us, &address, data, packet->length) :
			       relay_server_feed(server, now_us, &address, data, packet->length);
}

bool next_datagram(enum game_end end, struct route_packet *packet, struct endpoint *to)
{
	relay_Address address;
	int size = end == CLIENT ? relay_client_next_datagram(client, &address, packet->bytes,
							      RELAY_MAX_DATAGRAM) :
				   relay_server_next_datagram(server, &address, packet->bytes,
							      RELAY_MAX_DATAGRAM);

	assert(size >= 0);
	packet->length = size;
	*to = endpoint_of(address);
	return size;
}

int send_bytes(enum game_end end, const void *data, int count)
{
	return end == CLIENT ? relay_client_send_packet(client, data, count) :
			       relay_server_send(server, SESSION, data, count);
}

int receive_bytes(enum game_end end, __u8 buffer[RELAY_MAX_PAYLOAD])
{
	uint64_t id = SESSION;
	int size = end == CLIENT ? relay_client_recv_packet(client, buffer, RELAY_MAX_PAYLOAD) :
				   relay_server_recv_packet(server, &id, buffer, RELAY_MAX_PAYLOAD);

	assert(id == SESSION);
	return size;
}

int write_report(enum game_end end, struct route_packet *report)
{
	int size = end == CLIENT ?
			   relay_client_write_report(client, report->bytes, RELAY_MAX_REPORT) :
			   relay_server_write_report(server, report->bytes, RELAY_MAX_REPORT);

	assert(size >= 0);
	report->length = size;
	return size;
}

int read_update(enum game_end end, const __u8 *data, int count)
{
	data = at_the_brink(data, count);
	return end == CLIENT ? relay_client_read_update(client, data, count) :
			       relay_server_read_update(server, data, count);
}

static relay_SessionStatus session_status(void)
{
	relay_SessionStatus status = {};

	relay_server_get_session(server, SESSION, &status);
	return status;
}

int ways(enum game_end end)
{
	return end == CLIENT ? client_status().ways : session_status().ways;
}

relay_Traffic traffic(enum game_end end)
{
	return end == CLIENT ? client_status().traffic : session_status().traffic;
}

relay_ClientStatus client_status(void)
{
	relay_ClientStatus status = {};

	relay_client_get_status(client, &status);
	return status;
}

relay_RelayClientStats client_stats(void)
{
	relay_RelayClientStats stats = {};

	relay_client_get_stats(client, &stats);
	return stats;
}

relay_RelayServerStats server_stats(void)
{
	relay_RelayServerStats stats = {};

	relay_server_get_stats(server, &stats);
	return stats;
}

bool server_knows(__u64 session_id)
{
	return !relay_server_get_session(server, session_id, &(relay_SessionStatus){});
}
