/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One client, one server, a clock and seeded chance. Each test has a process to itself. */
#ifndef XRELAY_TEST_SDK_ENDS_H
#define XRELAY_TEST_SDK_ENDS_H

#include <string.h>
#include <xrelay.h>

#include "game_wire.h"
#include "random.h"
#include "route_packet.h"

#define CLIENT GAME_CLIENT
#define SERVER GAME_SERVER
#define SESSION 0x1122334455667788ULL

#define CLIENT_TEXT "198.51.100.7:30000"
#define SERVER_TEXT "203.0.113.5:50000"
#define RELAY_TEXT "192.0.2.1:40000"
#define RELAYS 16

extern relay_RelayClient *client;
extern relay_RelayServer *server;
/* Unix time. */
extern __u64 now_us;
extern __u64 chance;
extern struct endpoint addresses[2];

/* Destroys both ends, sets the clock back, and seeds chance, libsodium's included. */
void ends_reset(__u64 seed);
/* In place of the one that is there. */
void end_create(enum game_end end);

static inline __u64 now_seconds(void)
{
	return now_us / 1000000;
}

struct endpoint endpoint_of(relay_Address address);
relay_Address address_of(struct endpoint endpoint);
/* The first is RELAY_TEXT. */
struct endpoint relay_endpoint(int relay);

/* The same calls for either end. Payloads are SESSION's. */
void tick(enum game_end end);
int feed(enum game_end end, struct endpoint from, const struct route_packet *packet);
bool next_datagram(enum game_end end, struct route_packet *packet, struct endpoint *to);
int send_bytes(enum game_end end, const void *data, int count);
int receive_bytes(enum game_end end, __u8 buffer[RELAY_MAX_PAYLOAD]);
int write_report(enum game_end end, struct route_packet *report);
int read_update(enum game_end end, const __u8 *data, int count);
int ways(enum game_end end);
relay_Traffic traffic(enum game_end end);

relay_ClientStatus client_status(void);
relay_RelayClientStats client_stats(void);
relay_RelayServerStats server_stats(void);
bool server_knows(__u64 session_id);

#endif /* XRELAY_TEST_SDK_ENDS_H */
