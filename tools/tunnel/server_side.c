// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The end beside a game server. Each player has a socket of its own towards the game. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tunnel.h"

#define WATCH_PERIOD_NS (250 * NSEC_PER_MSEC)
/* Below the ports that the kernel hands out. */
#define FIRST_PORT 10000
#define PORTS 22000
#define BIND_TRIES 1000

struct player {
	struct stream stream;
	__u64 session_id;
	/* Both only once it has sent something. */
	struct event *readable;
	struct endpoint local;
	/* As last shown. */
	int ways;
	relay_Address relay;
	bool needs_no_file;
	char name[];
};

static relay_RelayServer *server;
static relay_Socket *outside;
static struct player **players;
static size_t player_count;
static bool port_taken[PORTS];
static unsigned int reports_under_way;
/* Has a player come since the oldest of those was written? */
static bool admitted_meanwhile;
static bool knows_time;

static int send_payload(struct stream *stream, const __u8 *payload, int size)
{
	return relay_server_send(server, ((struct player *)stream)->session_id, payload, size);
}

static void from_game(evutil_socket_t fd, short what, void *player)
{
	stream_from_game(&((struct player *)player)->stream, fd, NULL);
	relay_socket_flush(outside);
}

/*
 * Games tell players apart by address or port, and ban by address. Both follow from the
 * session, so they stay when the tunnel starts again; and the address holds the port's number,
 * so no two are alike. It is never in 127.0.0.0/16, which games trust as their own.
 */
static bool connect_player(struct player *player)
{
	const struct sockaddr_in game = endpoint_sockaddr(options.game);

	for (int try = 0; try < BIND_TRIES; try++) {
		__u32 number = (player->session_id % PORTS + try) % PORTS;
		__u32 network = 1 + (player->session_id >> 32) % 254;
		int fd;

		if (port_taken[number])
			continue;
		player->local = (struct endpoint){ htonl(IN_LOOPBACKNET << 24 | network << 16 |
							 number / 254 << 8 | (number % 254 + 1)),
						   htons(FIRST_PORT + number) };
		fd = game_socket(player->local);
		if (fd < 0 && errno == EADDRINUSE)
			continue;
		if (fd < 0)
			break;
		if (connect(fd, (const struct sockaddr *)&game, sizeof(game))) {
			close(fd);
			break;
		}
		port_taken[number] = true;
		player->readable =
			allocated(event_new(loop, fd, EV_READ | EV_PERSIST, from_game, player));
		event_add(player->readable, NULL);
		show("%s: reaches the game from %s", player->name, ENDPOINT_TEXT(player->local));
		return true;
	}
	warn_rarely("%s cannot be given a socket: %m", player->name);
	return false;
}

static void remove_player(size_t index)
{
	struct player *player = players[index];

	if (player->readable) {
		int fd = event_get_fd(player->readable);

		event_free(player->readable);
		close(fd);
		port_taken[ntohs(player->local.port) - FIRST_PORT] = false;
	}
	relay_server_expire_session(server, player->session_id);
	free(player->stream.partials);
	free(player);
	players[index] = players[--player_count];
}

void server_dismiss(const char *name)
{
	for (size_t i = 0; i < player_count; i++) {
		if (!strcmp(players[i]->name, name)) {
			show("%s: dismissed", name);
			return remove_player(i);
		}
	}
}

void server_dismiss_unless(bool (*keep)(const char *name))
{
	for (size_t i = player_count; i--;)
		if (!players[i]->needs_no_file && !keep(players[i]->name))
			server_dismiss(players[i]->name);
}

int server_admit(const char *name, const char *ticket)
{
	struct player *player;
	uint64_t session_id;
	int result = relay_server_add_ticket(server, ticket, &session_id);

	if (result || relay_server_session_data(server, session_id))
		return result;
	server_dismiss(name);
	player = allocated(calloc(1, sizeof(*player) + strlen(name) + 1));
	player->stream.send = send_payload;
	player->session_id = session_id;
	memcpy(player->name, name, strlen(name) + 1);
	players = allocated(reallocarray(players, player_count + 1, sizeof(struct player *)));
	players[player_count++] = player;
	admitted_meanwhile = true;
	return relay_server_set_session_data(server, session_id, player);
}

/*
 * The library learns the time from updates, and gets none without a live ticket. It reports
 * with the one that lasts longest, so if that has expired, all have.
 */
static void take_update(const struct http_answer *answer)
{
	reports_under_way--;
	if (!answer->fault)
		knows_time |= !relay_server_read_update(server, answer->body, answer->size);
	if (answer->status != HTTP_GONE || knows_time || admitted_meanwhile)
		return;
	for (size_t i = 0; i < player_count; i++)
		relay_server_expire_session(server, players[i]->session_id);
}

static void pump(void)
{
	const struct sockaddr_in game = endpoint_sockaddr(options.game);
	__u8 buffer[RELAY_MAX_PAYLOAD];
	uint64_t session_id;
	int size;

	relay_socket_pump(outside, 0);
	while ((size = relay_server_recv_packet(server, &session_id, buffer, sizeof(buffer)))) {
		struct player *player = relay_server_session_data(server, session_id);

		if (player && (player->readable || connect_player(player)))
			stream_to_game(&player->stream, buffer, size,
				       event_get_fd(player->readable), &game);
	}
}

static void tick(void)
{
	__u8 report[RELAY_MAX_REPORT];
	int size;

	pump();
	size = relay_server_write_report(server, report, sizeof(report));
	if (size > 0 && !reports_under_way++)
		admitted_meanwhile = false;
	post_report(report, size, take_update);
}

static void show_changes(struct player *player, const relay_SessionStatus *status)
{
	int ways = status->ways & RELAY_WAY_ROUTE ?: status->ways;
	char relay[RELAY_ADDRESS_TEXT];

	if (ways == player->ways &&
	    (ways != RELAY_WAY_ROUTE ||
	     !memcmp(&player->relay, &status->last_relay, sizeof(player->relay))))
		return;
	player->ways = ways;
	player->relay = status->last_relay;
	if (ways == RELAY_WAY_ROUTE)
		show("%s: by the relay %s", player->name,
		     relay_address_format(&player->relay, relay));
	else
		show("%s: %s", player->name, ways ? "direct" : "gone");
}

static void watch(void)
{
	relay_SessionStatus status;

	for (size_t i = player_count; i--;) {
		if (!relay_server_get_session(server, players[i]->session_id, &status)) {
			show_changes(players[i], &status);
			continue;
		}
		show("%s: the ticket has expired", players[i]->name);
		ticket_folder_renew(players[i]->name);
		remove_player(i);
	}
}

static void check_game_is_local(void)
{
	int fd = game_socket((struct endpoint){ options.game.address, 0 });

	if (fd < 0)
		errx(EXIT_FAILURE, "--game: %s is not on this host: run the tunnel beside the game",
		     ENDPOINT_TEXT(options.game));
	close(fd);
	options.game.address = options.game.address ?: htonl(INADDR_LOOPBACK);
}

void server_side_start(void)
{
	const char *ticket = given_ticket();
	int result;

	if (!ticket && !options.tickets)
		errx(EXIT_USAGE, "give --tickets DIR, or one ticket");
	if (*options.invitations && !options.tickets)
		errx(EXIT_USAGE, "--invite needs --tickets DIR, to put the tickets in");
	check_game_is_local();
	server = allocated(relay_server_create(options.listen));
	outside = relay_server_socket(server);
	if (!outside)
		errx(EXIT_FAILURE, "cannot listen on %s: %m; choose another --listen",
		     options.listen);
	result = ticket ? server_admit("player", ticket) : 0;
	if (result)
		errx(EXIT_FAILURE, "%s", relay_error_text(result));
	if (ticket)
		players[0]->needs_no_file = true;
	if (options.tickets)
		ticket_folder_start();
	loop_on_readable(relay_socket_handle(outside), pump);
	loop_every(TICK_NS, tick);
	loop_every(WATCH_PERIOD_NS, watch);
}
