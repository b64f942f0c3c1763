// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The SDK's queues, tables, memory and sockets. */
#include <arpa/inet.h>
#include <kselftest_harness.h>
#include <sys/resource.h>
#include <time.h>

#include "support/by_hand.h"
#include "support/heap.h"

#define SESSIONS 10000
#define MOST_SESSIONS 250000

static __u8 bytes[RELAY_MAX_UPDATE];
static relay_Address address;
static uint64_t id;

static int numbered(__u8 *payload, __u64 number)
{
	int size = 1 + random_below(&number, RELAY_MAX_PAYLOAD);

	memset(payload, (__u8)number, size);
	return size;
}

TEST(full_queues_refuse_count_and_recover)
{
	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		int queued = 0, kept;

		open_by_hand(true);
		run(10, NOTHING);
		while (!send_bytes(end, bytes, RELAY_MAX_PAYLOAD))
			ASSERT_LT(++queued, 100000);
		ASSERT_GE(queued, end == CLIENT ? 800 : 2 * SESSIONS);
		ASSERT_EQ(RELAY_ERROR_FULL, send_bytes(end, bytes, RELAY_MAX_PAYLOAD));
		ASSERT_EQ(2, traffic(end).dropped);
		carry(NOTHING);
		while (!traffic(!end).dropped) {
			ASSERT_EQ(0, send_bytes(end, bytes, RELAY_MAX_PAYLOAD));
			ASSERT_LT(++queued, 100000);
			carry(NOTHING);
		}
		kept = read_all(!end);
		ASSERT_EQ(queued, kept + traffic(!end).dropped);
		ASSERT_TRUE(gets_through(end, NOTHING));
	}
}

TEST(a_queue_keeps_its_order_as_it_wraps)
{
	__u64 pushed = 0, popped = 0, refusals = 0;
	struct route_packet packet;
	struct endpoint to;

	open_by_hand(true);
	/* By turns it mostly fills and mostly empties. */
	for (int step = 0; step < 200000; step++) {
		if (random_below(&chance, 100) < (step / 20000 % 2 ? 40 : 65)) {
			int err = send_bytes(CLIENT, bytes, numbered(bytes, pushed));

			ASSERT_TRUE(!err || (err == RELAY_ERROR_FULL && pushed - popped > 800));
			pushed += !err;
			refusals += !!err;
		} else if (next_datagram(CLIENT, &packet, &to)) {
			size_t size = numbered(bytes, popped++);

			ASSERT_EQ(sizeof(struct direct_packet) + size, packet.length);
			ASSERT_EQ(0,
				  memcmp(packet.bytes + sizeof(struct direct_packet), bytes, size));
		} else {
			ASSERT_EQ(pushed, popped);
		}
	}
	ASSERT_GT(refusals, 0);
	ASSERT_EQ(refusals, traffic(CLIENT).dropped);
}

TEST(sessions_come_and_go_as_in_a_model)
{
	static bool present[SESSIONS];
	static __u64 ids[SESSIONS];
	__u64 added = 0, removed = 0;

	ends_reset(1);
	end_create(SERVER);
	/* Counted from 0, differing only in their high bits, and random. */
	for (__u64 i = 0; i < SESSIONS; i++)
		ids[i] = i % 3 == 0 ? i : i % 3 == 1 ? i << 48 : random_next(&chance);
	for (int step = 1; step <= 30 * SESSIONS; step++) {
		size_t i = random_below(&chance, SESSIONS);
		bool add = random_below(&chance, 100) < (step / (5 * SESSIONS) % 2 ? 20 : 95);

		ASSERT_EQ(present[i] ? &ids[i] : NULL, relay_server_session_data(server, ids[i]));
		if (add) {
			ASSERT_EQ(0, relay_server_add_session(server, ids[i], NULL));
			ASSERT_EQ(0, relay_server_set_session_data(server, ids[i], &ids[i]));
		} else {
			relay_server_expire_session(server, ids[i]);
		}
		added += add && !present[i];
		removed += !add && present[i];
		present[i] = add;
	}
	ASSERT_EQ(added, server_stats().sessions_registered);
	ASSERT_EQ(removed, server_stats().sessions_expired);
	for (int ms = 0; ms <= 62500; ms += 50, now_us += 50000) {
		tick(SERVER);
		for (size_t i = 0; ms == 59000 && i < SESSIONS; i++)
			ASSERT_EQ(present[i], server_knows(ids[i]));
	}
	ASSERT_EQ(added, server_stats().sessions_expired);
}

TEST(a_full_server_says_so)
{
	ends_reset(1);
	end_create(SERVER);
	for (id = 0; id < MOST_SESSIONS; id++)
		ASSERT_EQ(0, relay_server_add_session(server, id, NULL));
	ASSERT_EQ(RELAY_ERROR_FULL, relay_server_add_session(server, id, NULL));
	ASSERT_EQ(RELAY_ERROR_FULL,
		  relay_server_register_session(server, id, 1, bytes, RELAY_TEXT));
	ASSERT_EQ(0, relay_server_add_session(server, 0, NULL));
	relay_server_expire_session(server, 0);
	ASSERT_EQ(0, relay_server_add_session(server, id, NULL));
}

TEST(nothing_is_allocated_for_a_packet_and_nothing_is_left)
{
	struct heap_counts before;
	struct update update;

	issuer_start(1);
	heap_counts();
	start_with_ticket(CLIENT);
	start_with_ticket(SERVER);
	relay_client_set_multipath(client, 1);
	before = heap_counts();
	ASSERT_GT(before.allocated, 0);
	for (int slice = 1; slice <= 3; slice++) {
		for (enum game_end end = CLIENT; end <= SERVER; end++) {
			answer_report(&update, end);
			update_add_relay(&update, end, slice);
			ASSERT_EQ(0, give_update(end, &update));
		}
		set_up_route(slice, 25);
		for (int frame = 0; frame < 1001; frame++) {
			run(10, NOTHING);
			ASSERT_TRUE(gets_through(CLIENT, NOTHING) && gets_through(SERVER, NOTHING));
		}
	}
	ASSERT_EQ(before.allocated, heap_counts().allocated);
	ends_reset(1);
	ASSERT_EQ(heap_counts().allocated, heap_counts().freed);
}

static relay_Address bound_address(relay_Socket *socket)
{
	struct sockaddr_in local = {};

	getsockname(relay_socket_handle(socket), (struct sockaddr *)&local,
		    &(socklen_t){ sizeof(local) });
	return address_of((struct endpoint){ local.sin_addr.s_addr, local.sin_port });
}

static __u64 clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

TEST(sockets_on_loopback)
{
	struct sockaddr_in target = { .sin_family = AF_INET };
	__u8 payload[RELAY_MAX_PAYLOAD];
	relay_Socket *sockets[2];
	__u64 started_ms;

	issuer_start(1);
	start_with_ticket(SERVER);
	sockets[SERVER] = relay_server_socket(server);
	ASSERT_NE(NULL, sockets[SERVER]);
	started_ms = clock_ms();
	relay_socket_pump(sockets[SERVER], 30);
	ASSERT_GE(clock_ms() - started_ms, 29);

	target.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	target.sin_port = htons(bound_address(sockets[SERVER]).port);
	tickets[CLIENT].server_address = target.sin_addr.s_addr;
	tickets[CLIENT].server_port = target.sin_port;
	start_with_ticket(CLIENT);
	sockets[CLIENT] = relay_client_socket(client);
	ASSERT_NE(NULL, sockets[CLIENT]);
	/* Neither an empty datagram nor an overlong one holds up those behind it. */
	for (size_t size = 0; size <= sizeof(bytes); size += sizeof(bytes))
		ASSERT_EQ(size, sendto(relay_socket_handle(sockets[CLIENT]), bytes, size, 0,
				       (struct sockaddr *)&target, sizeof(target)));
	for (int number = 0; number < 200; number++) {
		enum game_end from = number % 2;
		int size = numbered(bytes, number), got = 0;

		ASSERT_EQ(0, send_bytes(from, bytes, size));
		relay_socket_flush(sockets[from]);
		for (int tries = 0; !got && tries < 100; tries++) {
			relay_socket_pump(sockets[!from], 50);
			got = receive_bytes(!from, payload);
		}
		ASSERT_EQ(size, got);
		ASSERT_EQ(0, memcmp(payload, bytes, size));
	}
	ASSERT_GT(client_status().direct.rtt_ms, 0);
	relay_socket_close(sockets[CLIENT]);
	relay_socket_close(sockets[SERVER]);
}

TEST(a_socket_that_fails_says_why)
{
	char text[RELAY_ADDRESS_TEXT];
	relay_Socket *first;

	ends_reset(1);
	end_create(SERVER);
	first = relay_server_socket(server);
	address = bound_address(first);
	client = relay_client_create(relay_address_format(&address, text));
	ASSERT_EQ(NULL, relay_client_socket(client));
	ASSERT_EQ(EADDRINUSE, errno);
	relay_socket_close(first);
	ASSERT_NE(NULL, relay_client_socket(client));

	ASSERT_EQ(NULL, relay_client_socket(relay_client_create("anything")));
	ASSERT_EQ(EINVAL, errno);
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 }));
	ASSERT_EQ(NULL, relay_server_socket(server));
	ASSERT_EQ(EMFILE, errno);
}

TEST_HARNESS_MAIN
