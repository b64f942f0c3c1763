// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <err.h>
#include <netinet/ip6.h>
#include <sched.h>
#include <sodium.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "random.h"
#include "relay.h"
#include "session_store.h"

static void load(unsigned int capacity)
{
	char size[16];
	char *crypto = access("/sys/module/xrelay", F_OK) ? "portable" : "module";
	char *argv[] = { "./xrelay-loader",
			 "load",
			 "--pins",
			 TEST_PINS,
			 "--crypto",
			 crypto,
			 "--sessions",
			 size,
			 "--reserve",
			 size,
			 "--rooms",
			 size,
			 NULL };
	posix_spawn_file_actions_t quiet;
	int status;
	pid_t pid;

	snprintf(size, sizeof(size), "%u", capacity);
	/* Pins and sockets are ours alone, and go with this process. */
	if (unshare(CLONE_NEWNS | CLONE_NEWNET) ||
	    mount("", "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("bpf", "/sys/fs/bpf", "bpf", 0, NULL))
		err(1, "cannot make private namespaces");
	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addclose(&quiet, STDOUT_FILENO);
	if (posix_spawn(&pid, argv[0], &quiet, NULL, argv, environ) ||
	    waitpid(pid, &status, 0) < 0 || status)
		errx(1, "%s failed", argv[0]);
	posix_spawn_file_actions_destroy(&quiet);
}

void relay_start(struct relay *relay, unsigned int capacity)
{
	load(capacity);
	relay_open(relay);
}

void relay_open(struct relay *relay)
{
	*relay = (struct relay){
		.program = relay_pin_open(TEST_PINS, "prog"),
		.state.timestamp = TEST_NOW,
		.self = host_make(0xc0000201, 40000),
		.client = host_make(0xc6336407, 51234),
		.server = host_make(0xcb007109, 30000),
		.ticket = { .session_id = 0x1122334455667788,
			    .session_version = 7,
			    .expire_timestamp = TEST_NOW + 25 },
		.random = 1,
	};
	if (sodium_init() < 0 || relay->program < 0 || relay_maps_open(&relay->maps, TEST_PINS))
		errx(1, "cannot open the pins");
	relay->config.public_address = relay->self.endpoint.address;
	relay->config.port = relay->self.endpoint.port;
	random_fill(&relay->random, relay->config.secret_key, XRELAY_KEY_SIZE);
	random_fill(&relay->random, relay->state.magics, sizeof(relay->state.magics));
	random_fill(&relay->random, relay->state.ping_key, XRELAY_KEY_SIZE);
	random_fill(&relay->random, relay->ticket.session_key, XRELAY_KEY_SIZE);
	relay_apply(relay);
}

static void read_counters(const struct relay *relay, __u64 *counters)
{
	if (relay_read_counters(&relay->maps, counters))
		errx(1, "cannot read the counters");
}

/* The test command checks, by this log, that every counter was provoked. */
void relay_log_counters(const struct relay *relay)
{
	const char *path = getenv("XRELAY_COUNTER_LOG");
	__u64 counters[XRELAY_COUNTER_SLOTS];
	FILE *log = path ? fopen(path, "a") : NULL;

	read_counters(relay, counters);
	for (int i = 0; log && i < XRELAY_COUNTER_SLOTS; i++)
		if (counters[i])
			fprintf(log, "%s\n", relay_counter_name(i));
	if (log)
		fclose(log);
}

void relay_stop(struct relay *relay)
{
	relay_log_counters(relay);
	relay_maps_close(&relay->maps);
	close(relay->program);
	umount2("/sys/fs/bpf", MNT_DETACH);
}

void relay_apply(struct relay *relay)
{
	if (!relay->clock_runs)
		relay->state.written_ns = monotonic_ns();
	if (relay_write_config(&relay->maps, &relay->config) ||
	    relay_write_state(&relay->maps, &relay->state))
		errx(1, "cannot write the maps");
}

void relay_advance(struct relay *relay, __s64 seconds)
{
	relay->state.timestamp += seconds;
	relay_apply(relay);
}

__u64 relay_counter(const struct relay *relay, enum xrelay_counter counter)
{
	__u64 counters[XRELAY_COUNTER_SLOTS];

	read_counters(relay, counters);
	return counters[counter];
}

bool relay_await(const struct relay *relay, enum xrelay_counter counter, __u64 value)
{
	for (int i = 0; i < 1000 && relay_counter(relay, counter) != value; i++)
		usleep(20000);
	return relay_counter(relay, counter) == value;
}

bool relay_session(const struct relay *relay, const struct route_ticket *ticket,
		   struct route_session *session)
{
	__u64 key = session_map_key(ticket->session_id, ticket->session_version);

	return !session_read(&relay->maps, key, session ?: &(struct route_session){});
}

bool relay_whitelisted(const struct relay *relay, const struct host *host,
		       struct whitelist_entry *entry)
{
	const struct whitelist_key key = { .address = host->endpoint.address,
					   .port = host->endpoint.port };

	return !bpf_map_lookup_elem(relay->maps.whitelist, &key,
				    entry ?: &(struct whitelist_entry){});
}

int relay_run(struct relay *relay)
{
	__u64 before[XRELAY_COUNTER_SLOTS];

	read_counters(relay, before);
	if (!relay->clock_runs && monotonic_ns() - relay->state.written_ns > 100 * NSEC_PER_MSEC)
		relay_apply(relay);
	relay->verdict = frame_run(relay->program, &relay->in, &relay->out, NULL);
	read_counters(relay, relay->changes);
	for (int i = 0; i < XRELAY_COUNTER_SLOTS; i++)
		relay->changes[i] -= before[i];
	/* The sweep changes these whenever it likes. */
	relay->changes[COUNTER_SESSION_DESTROYED] = 0;
	relay->changes[COUNTER_SESSIONS] = 0;
	relay->changes[COUNTER_ENVELOPE_KBPS_UP] = 0;
	relay->changes[COUNTER_ENVELOPE_KBPS_DOWN] = 0;
	relay->changes[COUNTER_ROUTE_WHITELIST_ENTRIES] = 0;
	return relay->verdict;
}

void relay_prepare(struct relay *relay, const struct host *from, struct route_packet *packet)
{
	route_packet_stamp(packet, relay->state.magics[MAGIC_CURRENT], from->endpoint.address,
			   relay->self.endpoint.address);
	frame_build(&relay->in, from, &relay->self, packet->bytes, packet->length);
}

int relay_send(struct relay *relay, const struct host *from, struct route_packet *packet)
{
	relay_prepare(relay, from, packet);
	return relay_run(relay);
}

struct route_packet make_ping(const struct relay *relay, enum route_type type,
			      const struct host *from)
{
	const struct endpoint public = { relay->config.public_address, relay->config.port };
	struct route_ping_claim claim = route_ping_claim(type, relay->state.timestamp + 15,
							 from->endpoint, public);
	struct route_packet packet = {};

	route_packet_ping(&packet, type, 0x0102030405060708, 1, relay->state.ping_key, &claim);
	return packet;
}

struct route_packet make_request(const struct relay *relay, enum route_type type)
{
	const struct route_node nodes[] = {
		{ relay->client.endpoint, NULL },
		{ relay->self.endpoint, relay->config.secret_key },
		{ relay->server.endpoint, relay->ticket.session_key },
	};
	struct route_packet packet = {};

	route_packet_request(&packet, type, &relay->ticket, nodes, 3);
	return packet;
}

struct route_packet make_session_packet(struct relay *relay, enum route_type type, __u64 sequence,
					size_t body)
{
	struct route_packet packet = {};

	route_packet_session(&packet, type, &relay->ticket, sequence);
	random_fill(&relay->random, packet.bytes + packet.length, body);
	packet.length += body;
	return packet;
}

bool travels_to_server(enum route_type type)
{
	return type % 2;
}

int relay_ping(struct relay *relay, enum route_type type, const struct host *from)
{
	struct route_packet packet = make_ping(relay, type, from);

	return relay_send(relay, from, &packet);
}

int relay_request(struct relay *relay, enum route_type type)
{
	struct route_packet packet = make_request(relay, type);

	return relay_send(relay, &relay->client, &packet);
}

int relay_forward(struct relay *relay, enum route_type type, __u64 sequence, size_t body)
{
	struct route_packet packet = make_session_packet(relay, type, sequence, body);

	return relay_send(relay, travels_to_server(type) ? &relay->client : &relay->server,
			  &packet);
}

void relay_connect(struct relay *relay)
{
	if (relay_ping(relay, ROUTE_CLIENT_PING, &relay->client) != XDP_TX ||
	    relay_ping(relay, ROUTE_SERVER_PING, &relay->server) != XDP_TX ||
	    relay_request(relay, ROUTE_REQUEST) != XDP_TX)
		errx(1, "cannot set up a route");
}

bool frames_equal(const struct frame *got, const struct frame *expected)
{
	char hex[2 * FRAME_MAX + 1];

	if (got->size == expected->size && !memcmp(got->bytes, expected->bytes, got->size))
		return true;
	printf("# expected %s\n",
	       sodium_bin2hex(hex, sizeof(hex), expected->bytes, expected->size));
	printf("# got      %s\n", sodium_bin2hex(hex, sizeof(hex), got->bytes, got->size));
	return false;
}

/* All UDP over IPv4 does. Over IPv6, only what is for the relay. */
static bool counts_as_received(const struct frame *frame, bool for_host)
{
	const __u8 *type = frame->bytes + offsetof(struct ether_header, ether_type), *ip;

	for (int i = 0; i < 2; i++)
		if (load16(type) == htons(ETH_P_8021Q) || load16(type) == htons(ETH_P_8021AD))
			type += 4;
	ip = type + 2;
	if (load16(type) == htons(ETHERTYPE_IPV6))
		return !for_host && ip[offsetof(struct ip6_hdr, ip6_nxt)] == IPPROTO_UDP;
	return load16(type) == htons(ETHERTYPE_IP) &&
	       ip + sizeof(struct iphdr) <= frame->bytes + frame->size &&
	       ip[offsetof(struct iphdr, protocol)] == IPPROTO_UDP;
}

bool relay_outcome(const struct relay *relay, int verdict, const int *counters)
{
	const struct frame *in = &relay->in;
	__u64 expected[XRELAY_COUNTER_SLOTS] = {};
	bool right = relay->verdict == verdict;

	if (!right)
		printf("# verdict %d, not %d\n", relay->verdict, verdict);
	for (; *counters >= 0; counters++)
		expected[*counters]++;
	if (counts_as_received(in,
			       expected[COUNTER_HOST_PASSED] || expected[COUNTER_HOST_DROPPED])) {
		expected[COUNTER_PACKETS_RECEIVED] = 1;
		expected[COUNTER_BYTES_RECEIVED] = in->size;
	}
	if (verdict == XDP_TX) {
		expected[COUNTER_PACKETS_SENT] = 1;
		expected[COUNTER_BYTES_SENT] = relay->out.size;
	} else if (verdict == XDP_DROP) {
		expected[COUNTER_DROPPED_PACKETS] = 1;
		expected[COUNTER_DROPPED_BYTES] = in->size;
	} else {
		right &= frames_equal(&relay->out, in);
	}
	for (int i = 0; i < XRELAY_COUNTER_SLOTS; i++) {
		if (relay->changes[i] == expected[i])
			continue;
		printf("# %s rose by %llu, not %llu\n", relay_counter_name(i), relay->changes[i],
		       expected[i]);
		right = false;
	}
	return right;
}

int relay_only_reason(const struct relay *relay)
{
	int reason = -1;

	for (int i = COUNTER_BYTES_RECEIVED + 1; i < XRELAY_COUNTER_SLOTS; i++) {
		if (!relay->changes[i] || i == COUNTER_DROPPED_PACKETS ||
		    i == COUNTER_DROPPED_BYTES)
			continue;
		/* The host's fragments and options are noted as such, too. */
		if (relay->changes[COUNTER_HOST_PASSED] &&
		    (i == COUNTER_DROP_FRAGMENT || i == COUNTER_DROP_LARGE_IP_HEADER))
			continue;
		if (reason >= 0 || relay->changes[i] > 1)
			return -1;
		reason = i;
	}
	return reason;
}

bool relay_sent_as(const struct relay *relay, const struct host *from, __be32 apparent,
		   const struct host *to, struct route_packet packet, bool checksum)
{
	struct frame expected;

	route_packet_stamp(&packet, relay->state.magics[MAGIC_CURRENT], apparent,
			   to->endpoint.address);
	frame_build(&expected, from, to, packet.bytes, packet.length);
	if (!checksum)
		expected.udp.check = 0;
	return relay->verdict == XDP_TX && frames_equal(&relay->out, &expected);
}

bool relay_sent(const struct relay *relay, const struct host *to, struct route_packet packet,
		bool checksum)
{
	return relay_sent_as(relay, &relay->self, relay->self.endpoint.address, to, packet,
			     checksum);
}
