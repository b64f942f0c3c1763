// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Plays backend, client and server for one route, through ordinary sockets:
 *
 *	game [--endless | --lossy] KEYS CLIENT=ADDRESS RELAY=ADDRESS... SERVER=ADDRESS
 *
 * Each name is a network namespace; a relay's pins are in /sys/fs/bpf/NAME and its
 * key in KEYS/NAME. An address is the one that others see. With an option the
 * game goes on until SIGTERM; a lossy one only has to be whole again by then.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "key_file.h"
#include "relay_maps.h"
#include "route_socket.h"

#define PORT 40000
#define PACKETS 1000
#define PATIENCE_NS (5 * XRELAY_NSEC_PER_SEC)

struct node {
	const char *name;
	struct route_socket socket;
	struct relay_maps maps;
	__u8 secret_key[XRELAY_KEY_SIZE];
};

struct game {
	struct xrelay_state state;
	struct route_ticket ticket;
	struct node nodes[ROUTE_MAX_RELAYS + 2];
	int count;
	__u64 control_sequence;
	const char *keys;
	bool lossy;
};

static void check(int error, const struct node *node, const char *what)
{
	if (error)
		errx(1, "%s: %s: %s", node->name, what, strerror(-error));
}

static void open_node(struct game *game, struct node *node, char *argument, bool relay)
{
	struct endpoint self = { .port = htons(PORT) };
	char path[PATH_MAX];

	node->name = strsep(&argument, "=");
	snprintf(path, sizeof(path), "/run/netns/%s", node->name);
	if (!argument || !inet_pton(AF_INET, argument, &self.address) ||
	    setns(open(path, O_RDONLY), CLONE_NEWNET))
		errx(2, "%s: give NAMESPACE=ADDRESS", node->name);
	check(route_socket_open(&node->socket, (struct endpoint){ .port = self.port },
				&game->state),
	      node, "socket");
	node->socket.self = self;
	randombytes_buf(node->secret_key, XRELAY_KEY_SIZE);
	if (!relay)
		return;
	snprintf(path, sizeof(path), "%s/%s", game->keys, node->name);
	if (key_file_read(path, node->secret_key))
		errx(1, "%s holds no key", path);
	snprintf(path, sizeof(path), "/sys/fs/bpf/%s", node->name);
	check(relay_maps_open(&node->maps, path), node, "pins");
	check(relay_read_state(&node->maps, &game->state), node, "state_map");
	game->state.timestamp = time(NULL);
}

static void ping(struct node *from, enum route_type type, const struct node *relay)
{
	__u64 round_trip;

	check(route_socket_ping(&from->socket, type, relay->socket.self, PATIENCE_NS, &round_trip),
	      from, "ping");
}

/* A relay hears only from those who have pinged it, and that includes their pongs. */
static void introduce(struct game *game)
{
	struct node *client = game->nodes, *server = client + game->count - 1;

	ping(client, ROUTE_CLIENT_PING, client + 1);
	ping(server, ROUTE_SERVER_PING, server - 1);
	for (struct node *a = client + 1, *b = a + 1; b < server; a++, b++) {
		check(relay_add_peer(&a->maps, b->socket.self), a, "relay_map");
		check(relay_add_peer(&b->maps, a->socket.self), b, "relay_map");
		for (int tries = 0; route_socket_ping(&b->socket, ROUTE_RELAY_PING, a->socket.self,
						      PATIENCE_NS / 50, &(__u64){ 0 });
		     tries++) {
			check(tries < 50 ? 0 : -ETIMEDOUT, b, "ping");
			check(route_socket_send_ping(&a->socket, ROUTE_RELAY_PING, b->socket.self),
			      a, "ping");
		}
	}
}

/* Send from one end to its relay, and receive at the other. */
static void carry(struct game *game, struct route_packet *packet, bool to_server)
{
	struct node *client = game->nodes, *server = client + game->count - 1;
	struct node *from = to_server ? client : server, *to = to_server ? server : client;
	const struct endpoint last_hop = to[to_server ? -1 : 1].socket.self;
	struct endpoint sender = {};
	int error;

	check(route_socket_send(&from->socket, packet, from[to_server ? 1 : -1].socket.self), from,
	      "send");
	memset(packet, 0, sizeof(*packet));
	error = route_socket_receive(&to->socket, packet, &sender,
				     monotonic_ns() + PATIENCE_NS / (game->lossy ? 50 : 1));
	if (error == -ETIMEDOUT && game->lossy)
		return;
	check(error, to, "receive");
	if (sender.address != last_hop.address || sender.port != last_hop.port)
		errx(1, "%s: a packet came from another address than its relay's", to->name);
}

/* Did a packet with a header, and its body, arrive unharmed? */
static bool deliver(struct game *game, enum route_type type, __u64 sequence, const void *body,
		    size_t size)
{
	struct route_packet packet;

	route_packet_session(&packet, type, &game->ticket, sequence);
	route_packet_append(&packet, body, size);
	carry(game, &packet, type == ROUTE_CLIENT_TO_SERVER || type == ROUTE_SESSION_PING);
	return route_packet_verify(&packet, type, &game->ticket) &&
	       load64(packet.bytes + sizeof(struct route_prefix)) == sequence &&
	       packet.length == sizeof(struct route_session_packet) + size &&
	       !memcmp(packet.bytes + sizeof(struct route_session_packet), body, size);
}

static void request(struct game *game, enum route_type type, size_t token_size)
{
	const struct node *server = &game->nodes[game->count - 1];
	struct route_node nodes[ROUTE_MAX_RELAYS + 2];
	struct route_packet packet;
	struct route_token token;

	for (int i = 0; i < game->count; i++)
		nodes[i] = (struct route_node){ game->nodes[i].socket.self,
						game->nodes[i].secret_key };
	game->ticket.expire_timestamp = time(NULL) + 300;
	route_packet_request(&packet, type, &game->ticket, nodes, game->count);
	carry(game, &packet, true);
	if (packet.length != sizeof(struct route_prefix) + ROUTE_SEALED_SIZE(token_size) ||
	    !route_open(&token, token_size, packet.bytes + sizeof(struct route_prefix),
			server->secret_key) ||
	    !deliver(game, type + 1, ++game->control_sequence, "", 0))
		errx(1, "the request of type %d, or its response, arrived damaged", type);
}

static int compare_times(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

static bool play(struct game *game)
{
	__u8 payload[ROUTE_MAX_PAYLOAD];
	__u64 round_trips[PACKETS];
	int up = 0, down = 0;

	for (__u64 number = 1; number <= PACKETS; number++) {
		size_t size = sizeof(number) + number * 7 % (sizeof(payload) - sizeof(number) + 1);
		__u64 start;

		randombytes_buf(payload, size);
		store64(payload, number);
		start = monotonic_ns();
		up += deliver(game, ROUTE_CLIENT_TO_SERVER, number, payload, size);
		down += deliver(game, ROUTE_SERVER_TO_CLIENT, number, payload, size);
		round_trips[number - 1] = monotonic_ns() - start;
	}
	qsort(round_trips, PACKETS, sizeof(round_trips[0]), compare_times);
	printf("\nclient to server: %d of %d delivered\n", up, PACKETS);
	printf("server to client: %d of %d delivered\n", down, PACKETS);
	printf("round trip through %d relays: median %llu us, 99th percentile %llu us\n",
	       game->count - 2, round_trips[PACKETS / 2] / 1000,
	       round_trips[PACKETS * 99 / 100] / 1000);
	return up == PACKETS && down == PACKETS;
}

static volatile sig_atomic_t stopped;

static void stop(int signal)
{
	stopped = true;
}

/* A doubled packet would be received in place of the next, and show as damage. */
static bool play_until_stopped(struct game *game)
{
	__u64 number = 0, lost = 0;
	bool whole = false;

	signal(SIGTERM, stop);
	while (!stopped) {
		number++;
		whole = deliver(game, ROUTE_CLIENT_TO_SERVER, number, &number, sizeof(number));
		whole &= deliver(game, ROUTE_SERVER_TO_CLIENT, number, &number, sizeof(number));
		lost += !whole;
		if (!game->lossy && number % 10 == 0)
			request(game, ROUTE_CONTINUE_REQUEST, sizeof(struct route_continue_token));
		if (number == 1)
			dprintf(STDOUT_FILENO, "playing\n");
	}
	printf("%llu of %llu round trips failed\n", lost, number);
	return game->lossy ? whole : !lost;
}

static void print_counters(const struct game *game)
{
	__u64 counters[ROUTE_MAX_RELAYS][XRELAY_COUNTER_SLOTS];
	const struct node *relays = game->nodes + 1;
	int count = game->count - 2;

	printf("\n%-50s", "");
	for (int r = 0; r < count; r++) {
		check(relay_read_counters(&relays[r].maps, counters[r]), &relays[r], "stats_map");
		printf("%9s", relays[r].name);
	}
	for (int i = 0; i < XRELAY_COUNTER_SLOTS; i++) {
		bool used = false;

		for (int r = 0; r < count; r++)
			used |= counters[r][i] != 0;
		if (used)
			printf("\n%-50s", relay_counter_name(i));
		for (int r = 0; used && r < count; r++)
			printf("%9llu", counters[r][i]);
	}
	printf("\n");
}

int main(int argc, char **argv)
{
	static struct game game = { .ticket = { .kbps_up = 1000000, .kbps_down = 1000000 } };
	bool endless = argc > 1 && argv[1][0] == '-', whole;
	char **nodes = argv + 2 + endless;

	game.count = argc - 2 - endless;
	if (game.count < 3 || game.count > ROUTE_MAX_RELAYS + 2 || sodium_init() < 0)
		errx(2,
		     "usage: game [--endless | --lossy] KEYS CLIENT=ADDRESS RELAY=ADDRESS... SERVER=ADDRESS");
	game.keys = nodes[-1];
	randombytes_buf(game.ticket.session_key, XRELAY_KEY_SIZE);
	game.ticket.session_id = randombytes_random();
	for (int i = 0; i < game.count; i++)
		open_node(&game, &game.nodes[i], nodes[i], i > 0 && i < game.count - 1);

	introduce(&game);
	request(&game, ROUTE_REQUEST, sizeof(struct route_token));
	game.lossy = !strcmp(argv[1], "--lossy");
	whole = endless ? play_until_stopped(&game) : play(&game);
	request(&game, ROUTE_CONTINUE_REQUEST, sizeof(struct route_continue_token));
	whole &= deliver(&game, ROUTE_SESSION_PING, 1, "sequence", 8) &&
		 deliver(&game, ROUTE_SESSION_PONG, ++game.control_sequence, "sequence", 8);
	print_counters(&game);
	return !whole;
}
