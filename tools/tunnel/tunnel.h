/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the tunnel's parts share. */
#ifndef XRELAY_TUNNEL_TUNNEL_H
#define XRELAY_TUNNEL_TUNNEL_H

#include <stdio.h>
#include <xrelay.h>

#include "daemon/arguments.h"
#include "daemon/http_client.h"
#include "daemon/loop.h"
#include "endpoint.h"

/* The largest that one Ethernet frame carries. */
#define MAX_GAME_DATAGRAM 1472
#define TICK_NS (10 * NSEC_PER_MSEC)
/* From one socket, before the others get their turn. */
#define READ_BATCH 64
#define HTTP_FORBIDDEN 403
#define HTTP_GONE 410

struct options {
	const char *backend;
	const char *listen;
	const char *ticket_file;
	bool multipath;
	/* The server's. */
	struct endpoint game;
	const char *tickets;
	const char *address;
	bool relays_only;
	__u32 kbps;
	__u32 hours;
	/* Ends with NULL. */
	const char **invitations;
};

extern struct options options;

/* One line on standard output, after the time of day. */
void show(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* From --ticket or XRELAY_TICKET, or NULL. */
const char *given_ticket(void);

/* carry.c: datagrams between a game's socket and a session, and reports to the backend. */

#define PARTIAL_DATAGRAMS 64

/* A datagram that is too large for one payload travels as two halves with one number. */
struct stream {
	int (*send)(struct stream *stream, const __u8 *payload, int size);
	__u16 next_number;
	struct partial {
		__u16 number;
		/* A bit for each half that has come. */
		__u8 halves;
		__u16 size;
		__u64 started_ns;
		__u8 bytes[MAX_GAME_DATAGRAM];
	} *partials;
};

/* Returns a socket that does not block, or -1 with errno set. */
int game_socket(struct endpoint local);
/* Sends on what the game has sent. @sender, unless NULL, becomes the last one's address. */
void stream_from_game(struct stream *stream, int fd, struct sockaddr_in *sender);
/* Gives the game the datagram that this payload completes, if any. */
void stream_to_game(struct stream *stream, const __u8 *payload, int size, int fd,
		    const struct sockaddr_in *game);

typedef void update_taker_t(const struct http_answer *answer);

/* Does nothing for a @size of 0. */
void post_report(const __u8 *report, int size, update_taker_t *take_update);

/* player_side.c, server_side.c */
void player_side_start(void);
void server_side_start(void);
/* Returns 0 or an error of the library. A ticket under the same name is replaced. */
int server_admit(const char *name, const char *ticket);
void server_dismiss(const char *name);
void server_dismiss_unless(bool (*keep)(const char *name));

/* ticket_folder.c */
void ticket_folder_start(void);
/* The ticket under this name has expired. */
void ticket_folder_renew(const char *name);

#endif /* XRELAY_TUNNEL_TUNNEL_H */
