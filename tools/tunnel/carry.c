// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tunnel.h"

#define SOCKET_BUFFER (1 << 20)
#define REPORT_TIMEOUT_MS 5000
/* A half that waits longer has lost its other, and must not meet a later one of its number. */
#define PARTIAL_NS (2 * XRELAY_NSEC_PER_SEC)

/* A payload's first byte. A half has its number next. */
enum piece { WHOLE, FIRST_HALF, SECOND_HALF };

#define HALF_HEADER 3
#define FIRST_HALF_SIZE (MAX_GAME_DATAGRAM / 2)

int game_socket(struct endpoint local)
{
	const struct sockaddr_in address = endpoint_sockaddr(local);
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), reason;

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ SOCKET_BUFFER }, sizeof(int));
	if (!bind(fd, (const struct sockaddr *)&address, sizeof(address)))
		return fd;
	reason = errno;
	close(fd);
	errno = reason;
	return -1;
}

/* There is room for a header before @bytes. */
static int send_half(struct stream *stream, enum piece piece, __u8 *bytes, int size)
{
	bytes[-HALF_HEADER] = piece;
	store16(bytes - HALF_HEADER + 1, stream->next_number);
	return stream->send(stream, bytes - HALF_HEADER, HALF_HEADER + size);
}

static int send_datagram(struct stream *stream, __u8 *datagram, int size)
{
	if (size < RELAY_MAX_PAYLOAD) {
		datagram[-1] = WHOLE;
		return stream->send(stream, datagram - 1, size + 1);
	}
	stream->next_number++;
	return send_half(stream, FIRST_HALF, datagram, FIRST_HALF_SIZE) ?:
		       send_half(stream, SECOND_HALF, datagram + FIRST_HALF_SIZE,
				 size - FIRST_HALF_SIZE);
}

void stream_from_game(struct stream *stream, int fd, struct sockaddr_in *sender)
{
	__u8 buffer[HALF_HEADER + MAX_GAME_DATAGRAM], *datagram = buffer + HALF_HEADER;

	for (int i = 0; i < READ_BATCH; i++) {
		int err, size = recvfrom(fd, datagram, MAX_GAME_DATAGRAM, MSG_TRUNC,
					 (struct sockaddr *)sender,
					 sender ? &(socklen_t){ sizeof(*sender) } : NULL);

		if (size < 0 && errno == ECONNREFUSED)
			warn_rarely("no game listens at %s: start it, or check --game",
				    ENDPOINT_TEXT(options.game));
		if (size < 0)
			return;
		if (size > MAX_GAME_DATAGRAM) {
			warn_rarely(
				"dropped a datagram of %d bytes: set the game's MTU to %d or less",
				size, MAX_GAME_DATAGRAM);
			continue;
		}
		err = send_datagram(stream, datagram, size);
		if (err)
			warn_rarely("dropped a datagram: %s", relay_error_text(err));
	}
}

/* Returns the datagram once both halves have come. */
static struct partial *take_half(struct stream *stream, const __u8 *payload, int size)
{
	size_t offset = payload[0] == SECOND_HALF ? FIRST_HALF_SIZE : 0;
	struct partial *partial;
	__u16 number;

	size -= HALF_HEADER;
	if (payload[0] > SECOND_HALF || size < 0 || size > FIRST_HALF_SIZE ||
	    (payload[0] == FIRST_HALF && size != FIRST_HALF_SIZE))
		return NULL;
	stream->partials = stream->partials ?:
					      allocated(calloc(PARTIAL_DATAGRAMS, sizeof(*partial)));
	number = load16(payload + 1);
	partial = &stream->partials[number % PARTIAL_DATAGRAMS];
	if (partial->number != number || monotonic_ns() - partial->started_ns > PARTIAL_NS)
		partial->halves = 0;
	if (!partial->halves)
		partial->started_ns = monotonic_ns();
	partial->number = number;
	partial->halves |= payload[0];
	memcpy(partial->bytes + offset, payload + HALF_HEADER, size);
	if (offset)
		partial->size = offset + size;
	if (partial->halves != (FIRST_HALF | SECOND_HALF))
		return NULL;
	partial->halves = 0;
	return partial;
}

void stream_to_game(struct stream *stream, const __u8 *payload, int size, int fd,
		    const struct sockaddr_in *game)
{
	const struct partial *whole = payload[0] == WHOLE ? NULL : take_half(stream, payload, size);

	if (whole || payload[0] == WHOLE)
		sendto(fd, whole ? whole->bytes : payload + 1, whole ? whole->size : size - 1, 0,
		       (const struct sockaddr *)game, sizeof(*game));
}

static void report_answered(const struct http_answer *answer, void *take_update)
{
	if (answer->fault)
		warn_rarely("no update from the backend: %s", answer->fault);
	((update_taker_t *)take_update)(answer);
}

void post_report(const __u8 *report, int size, update_taker_t *take_update)
{
	if (size > 0)
		http_post(&(struct http_post){ .url = options.backend,
					       .path = RELAY_UPDATE_PATH,
					       .type = "application/octet-stream",
					       .body = report,
					       .size = size,
					       .timeout_ms = REPORT_TIMEOUT_MS,
					       .ipv4_only = true,
					       .done = report_answered,
					       .data = take_update });
}
