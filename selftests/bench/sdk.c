// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What libxrelay takes to write and to read a routed payload, without a socket. */
#include <stdio.h>
#include <string.h>
#include <xrelay.h>

#include "clock.h"
#include "fatal.h"
#include "route_packet.h"

/* Enough packets to hide the cost of reading the clock, and few enough to stay in the cache. */
#define BATCH 256
/* Some times more packets than the largest server has sessions. */
#define ROUNDS 1501
#define RELAY_TEXT "192.0.2.1:40000"
#define OWN_TEXT "192.0.2.2:40000"

/* A client or a server, with a route for each of its sessions. */
struct subject {
	relay_RelayClient *client;
	relay_RelayServer *server;
	unsigned int sessions;
	/* Of each session, the last that it was fed. */
	__u32 *sequences;
	__u64 now_us;
};

static const relay_Address relay = { { 192, 0, 2, 1 }, 40000 };
static const __u8 magic[RELAY_MAGIC_BYTES] = { 1, 2, 3, 4, 5, 6, 7, 8 };
static __u8 payload[RELAY_MAX_PAYLOAD];

static void require(bool condition, const char *failure)
{
	if (!condition)
		errx(EXIT_FAILURE, "%s", failure);
}

static __u64 scramble(__u64 value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

static unsigned int random_session(const struct subject *subject)
{
	static __u64 draws;

	return scramble(++draws) % subject->sessions;
}

/* Computed, since a table of them would push the server's sessions out of the cache. */
static struct route_ticket ticket_of(unsigned int session)
{
	struct route_ticket ticket = { .session_id = scramble(session + 1),
				       .session_version = 1,
				       .expire_timestamp = 2000000000,
				       .kbps_up = UINT32_MAX };

	for (size_t i = 0; i < XRELAY_KEY_SIZE; i += sizeof(__u64))
		store64(ticket.session_key + i, scramble(ticket.session_id + i));
	return ticket;
}

static void build_packet(struct route_packet *packet, enum route_type type,
			 const struct route_ticket *ticket, __u64 sequence, int size)
{
	route_packet_session(packet, type, ticket, sequence);
	route_packet_append(packet, payload, size);
	route_packet_stamp(packet, magic, load32(relay.ip), 0);
}

static struct subject start_client(void)
{
	const struct route_ticket ticket = ticket_of(0);
	const struct endpoint first = { load32(relay.ip), __builtin_bswap16(relay.port) };
	const struct route_token token = route_token_for(&ticket, (struct endpoint){}, first);
	relay_RelayClient *client = allocated(relay_client_create(OWN_TEXT));
	struct route_packet packet = {};

	/* No relay is there to open the second. */
	for (int i = 0; i < 2; i++)
		route_packet_append_token(&packet, &token, sizeof(token), ticket.session_key);
	require(!relay_client_open_session(client, OWN_TEXT, ticket.session_key) &&
			!relay_client_set_magic(client, magic, OWN_TEXT) &&
			!relay_client_apply_route(client, RELAY_UPDATE_ROUTE, 2, packet.bytes,
						  packet.length),
		"the client refused its route");
	build_packet(&packet, ROUTE_RESPONSE, &ticket, 1, 0);
	require(relay_client_feed(client, 0, &relay, packet.bytes, packet.length),
		"the client refused the route response");
	while (relay_client_next_datagram(client, &(relay_Address){}, packet.bytes,
					  sizeof(packet.bytes)) > 0)
		continue;
	return (struct subject){ .client = client,
				 .sessions = 1,
				 .sequences = allocated(calloc(1, sizeof(__u32))) };
}

static struct subject start_server(unsigned int sessions)
{
	relay_RelayServer *server = allocated(relay_server_create(OWN_TEXT));

	require(!relay_server_set_magic(server, magic, OWN_TEXT), "the server refused its magic");
	for (unsigned int i = 0; i < sessions; i++) {
		const struct route_ticket ticket = ticket_of(i);

		require(!relay_server_register_session(server, ticket.session_id,
						       ticket.session_version, ticket.session_key,
						       RELAY_TEXT),
			"the server refused a session");
	}
	return (struct subject){ .server = server,
				 .sessions = sessions,
				 .sequences = allocated(calloc(sessions, sizeof(__u32))) };
}

static double ns_each_since(__u64 start_ns)
{
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / BATCH;
}

static double time_writes(struct subject *subject, int size)
{
	enum route_type type = subject->client ? ROUTE_CLIENT_TO_SERVER : ROUTE_SERVER_TO_CLIENT;
	const int length = sizeof(struct route_session_packet) + size;
	struct route_packet packet = { .length = length };
	struct route_ticket ticket;
	__u64 ids[BATCH], start_ns;
	relay_Address to;
	int written = 0;
	double ns;

	for (int i = 0; i < BATCH; i++) {
		ticket = ticket_of(random_session(subject));
		ids[i] = ticket.session_id;
	}
	start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (int i = 0; i < BATCH; i++)
		if (subject->client)
			written += !relay_client_send_packet(subject->client, payload, size) &&
				   relay_client_next_datagram(subject->client, &to, packet.bytes,
							      sizeof(packet.bytes)) == length;
		else
			written += !relay_server_send(subject->server, ids[i], payload, size) &&
				   relay_server_next_datagram(subject->server, &to, packet.bytes,
							      sizeof(packet.bytes)) == length;
	ns = ns_each_since(start_ns);
	require(written == BATCH, "a payload was not written");
	require(route_packet_verify(&packet, type, &ticket) &&
			!memcmp(packet.bytes + length - size, payload, size),
		"a packet was written wrongly");
	return ns;
}

static double time_reads(struct subject *subject, int size)
{
	enum route_type type = subject->client ? ROUTE_SERVER_TO_CLIENT : ROUTE_CLIENT_TO_SERVER;
	static struct route_packet packets[BATCH];
	__u8 buffer[RELAY_MAX_PAYLOAD];
	int accepted = 0;
	__u64 start_ns;
	uint64_t id;
	double ns;

	for (int i = 0; i < BATCH; i++) {
		unsigned int session = random_session(subject);
		const struct route_ticket ticket = ticket_of(session);

		build_packet(&packets[i], type, &ticket, ++subject->sequences[session], size);
	}
	start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (const struct route_packet *packet = packets; packet < packets + BATCH; packet++)
		if (subject->client)
			accepted += relay_client_feed(subject->client, ++subject->now_us, &relay,
						      packet->bytes, packet->length) &&
				    relay_client_recv_packet(subject->client, buffer,
							     sizeof(buffer)) == size;
		else
			accepted += relay_server_feed(subject->server, ++subject->now_us, &relay,
						      packet->bytes, packet->length) &&
				    relay_server_recv_packet(subject->server, &id, buffer,
							     sizeof(buffer)) == size;
	ns = ns_each_since(start_ns);
	require(accepted == BATCH, "a packet was not accepted");
	require(!memcmp(buffer, payload, size), "a payload was read wrongly");
	return ns;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double median_ns(double (*time_batch)(struct subject *, int), struct subject *subject,
			int size)
{
	double times[ROUNDS];

	for (int i = 0; i < ROUNDS; i++)
		times[i] = time_batch(subject, size);
	qsort(times, ROUNDS, sizeof(*times), compare_times);
	return times[ROUNDS / 2];
}

static void report(const char *name, struct subject subject)
{
	static const int sizes[] = { 100, RELAY_MAX_PAYLOAD };

	printf("%-24s", name);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		printf("%12.0f", median_ns(time_writes, &subject, sizes[i]));
		printf("%12.0f", median_ns(time_reads, &subject, sizes[i]));
	}
	putchar('\n');
	relay_client_destroy(subject.client);
	relay_server_destroy(subject.server);
	free(subject.sequences);
}

int main(void)
{
	require(sodium_init() >= 0, "libsodium did not start");
	randombytes_buf(payload, sizeof(payload));
	printf("%-24s%12s%12s%12s%12s\n", "ns a payload", "write 100", "read 100", "write 1200",
	       "read 1200");
	report("client", start_client());
	report("server, 10 sessions", start_server(10));
	report("server, 10,000 sessions", start_server(10000));
	report("server, 100,000 sessions", start_server(100000));
	return 0;
}
