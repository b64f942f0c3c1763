// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The end beside a player's game. */
#include <math.h>
#include <string.h>

#include "tunnel.h"

#define SHOW_PERIOD_NS (100 * NSEC_PER_MSEC)
/* A round trip is shown again once it has moved by this much, and by a tenth. */
#define NOTABLE_MS 2

static relay_RelayClient *client;
static relay_Socket *outside;
static int inside;
/* Whoever last sent to us. */
static struct sockaddr_in game;
static bool carrying;

static int send_payload(struct stream *stream, const __u8 *payload, int size)
{
	return relay_client_send_packet(client, payload, size);
}

static struct stream stream = { .send = send_payload };

static void from_game(void)
{
	stream_from_game(&stream, inside, &game);
	relay_socket_flush(outside);
}

/* One refusal in the middle of a match may be a proxy's, and ends nothing. */
static void take_update(const struct http_answer *answer)
{
	if (!carrying && (answer->status == HTTP_FORBIDDEN || answer->status == HTTP_GONE))
		errx(EXIT_FAILURE,
		     "the backend refuses the ticket: get a new one, or check --backend");
	if (!answer->fault)
		relay_client_read_update(client, answer->body, answer->size);
	relay_socket_flush(outside);
}

static void pump(void)
{
	__u8 buffer[RELAY_MAX_PAYLOAD];
	int size;

	relay_socket_pump(outside, 0);
	while ((size = relay_client_recv_packet(client, buffer, sizeof(buffer))))
		stream_to_game(&stream, buffer, size, inside, &game);
	post_report(buffer, relay_client_write_report(client, buffer, sizeof(buffer)), take_update);
}

static bool works(relay_Path path)
{
	return path.loss_percent < 100;
}

static void show_changes(const relay_ClientStatus *status)
{
	static char shown_way[sizeof(status->route_name) + 16];
	static float shown_ms;
	bool routed = status->ways & RELAY_WAY_ROUTE;
	relay_Path path = routed ? status->route : status->direct;
	char way[sizeof(shown_way)], direct[32] = "";

	/* A new route has yet to be measured. */
	if (routed && !works(path) && !status->route_failing)
		return;
	snprintf(way, sizeof(way), "%s%s",
		 routed	     ? "route " :
		 works(path) ? "direct" :
			       "no path",
		 status->route_name);
	if (!strcmp(way, shown_way) && works(path) == (shown_ms > 0) &&
	    fabsf(path.rtt_ms - shown_ms) < fmaxf(NOTABLE_MS, shown_ms / 10))
		return;
	memcpy(shown_way, way, sizeof(way));
	shown_ms = path.rtt_ms;
	if (routed && works(status->direct))
		snprintf(direct, sizeof(direct), " (direct: %.1f ms)", status->direct.rtt_ms);
	if (works(path))
		show("%s: %.1f ms%s", way, path.rtt_ms, direct);
	else
		show("%s%s", way, routed ? ": no answer" : " to the server yet");
}

static void watch(void)
{
	relay_ClientStatus status;

	relay_client_get_status(client, &status);
	if (status.ticket_expired)
		errx(EXIT_FAILURE, "the ticket has expired: get a new one");
	/* Until now, what the game has sent waits in the socket. */
	if (!carrying && (works(status.route) || works(status.direct))) {
		loop_on_readable(inside, from_game);
		carrying = true;
	}
	show_changes(&status);
}

void player_side_start(void)
{
	const char *ticket = given_ticket();
	struct endpoint local;
	int result;

	if (!ticket)
		errx(EXIT_USAGE, "give --ticket FILE, or set XRELAY_TICKET");
	client = allocated(relay_client_create("0.0.0.0:0"));
	result = relay_client_open_ticket(client, ticket);
	if (result)
		errx(EXIT_FAILURE, "%s", relay_error_text(result));
	relay_client_set_multipath(client, options.multipath);
	endpoint_parse(&local, options.listen);
	inside = game_socket(local);
	outside = inside < 0 ? NULL : relay_client_socket(client);
	if (!outside)
		errx(EXIT_FAILURE, "cannot listen on %s: %m; choose another --listen",
		     options.listen);
	show("point the game at %s", options.listen);
	loop_on_readable(relay_socket_handle(outside), pump);
	loop_every(TICK_NS, pump);
	loop_every(SHOW_PERIOD_NS, watch);
}
