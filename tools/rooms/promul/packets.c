// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What the program passes up: connecting, closing, and the way to the channels. */
#include <sodium.h>

#include "connection.h"

#define STOCK_CODE "TEST"
/* Clients answer only pings that are ahead of 0, by their own arithmetic. */
#define HIGHEST_CHALLENGE 16000
#define MOST_CHALLENGES 10
#define CHALLENGE_PERIOD_NS (200 * NSEC_PER_MSEC)
/* How long a host that has not proved its address keeps the seat from the next who asks. */
#define HOST_CLAIM_NS (2 * XRELAY_NSEC_PER_SEC)
#define FULL_PEER_NOT_FOUND 15

struct accept {
	__u8 first;
	__u64 connect_time;
	__u8 number;
	__u8 reused;
	__u32 seat;
} __packed;

/* Sent only in answer to a packet, so that a forged request draws no stream. */
static void challenge(struct connection *connection)
{
	__u8 ping[offsetof(struct promul_pong, clock)] = { PROMUL_FIRST(PROMUL_PING,
									connection->number) };

	if (connection->challenges == MOST_CHALLENGES ||
	    monotonic_ns() - connection->challenged_ns < CHALLENGE_PERIOD_NS)
		return;
	connection->challenge = connection->challenge ?: 1 + randombytes_uniform(HIGHEST_CHALLENGE);
	connection->challenged_ns = monotonic_ns();
	store16(ping + 1, connection->challenge + connection->challenges++);
	connection_send(connection, ping, sizeof(ping));
}

/* One wrong answer ends it, or the right one could be found by trying. */
static void take_proof(struct connection *connection, const struct promul_pong *pong)
{
	if ((__u16)(pong->sequence - connection->challenge) >= connection->challenges)
		return connection_close(connection, FAREWELL_NONE);
	connection->rtt_ns = monotonic_ns() - connection->challenged_ns;
	connection_proved(connection);
}

static void accept_connection(struct connection *connection)
{
	const struct accept accept = { PROMUL_CONNECT_ACCEPT, connection->connect_time,
				       connection->number, 0, connection->seat };

	connection_send(connection, &accept, sizeof(accept));
	if (connection->stage == PROMUL_UNPROVED)
		challenge(connection);
}

static bool find_room(struct room_entry *entry, const struct udp_path *path, const __u8 *data,
		      size_t size)
{
	char code[ROOM_NAME_SIZE] = "";

	/* A longer code has a longer length, and is none of ours. */
	if (!size || data[0] >= sizeof(code) || data[0] >= size || memchr(data + 1, 0, data[0]))
		return false;
	memcpy(code, data + 1, data[0]);
	if (strcmp(code, STOCK_CODE) != 0 ?
		    room_find(&maps, code, entry) :
		    room_find_number(&maps, promul_port_room(path->local_port), entry) ||
			    entry->book.port != path->local_port)
		return false;
	return entry->room.protocol == ROOM_PROMUL;
}

enum admission { REFUSED, DEFERRED, ADMITTED };

static enum admission admit(const struct room_entry *entry, const struct udp_path *path)
{
	const struct live_room *room = live_room_find(entry->book.room);
	struct connection *host = room ? room->members[0] : NULL;

	if (host && host->stage != PROMUL_UNPROVED)
		return ADMITTED;
	if (host && monotonic_ns() - host->since_ns < HOST_CLAIM_NS)
		return DEFERRED;
	if (!room_address_allows(&entry->book.host_address, &path->peer))
		return DEFERRED;
	if (host)
		connection_close(host, FAREWELL_NONE);
	return ADMITTED;
}

static void take_request(int fd, const struct udp_path *path, struct connection *old,
			 const __u8 *packet, size_t size)
{
	const struct promul_connect_request *request = (const void *)packet;
	size_t before_code = sizeof(*request) + request->address_size;
	__u8 number = old ? (old->number + 1) % 4 : PROMUL_NUMBER(request->first);
	enum admission admission = REFUSED;
	struct connection *connection = NULL;
	struct room_entry entry;

	if (request->protocol != PROMUL_PROTOCOL_ID)
		return transport_send(fd, path, &(__u8){ PROMUL_INVALID_PROTOCOL }, 1);
	if (before_code > size || (old && (__s64)request->connect_time < (__s64)old->connect_time))
		return;
	if (old && request->connect_time == old->connect_time && old->stage != PROMUL_CLOSING)
		return accept_connection(old);
	/* Without the code, a forged request must not end the connection that is there. */
	if (old && find_room(&entry, path, packet + before_code, size - before_code)) {
		connection_close(old, FAREWELL_NONE);
		connection_forget(old);
	}
	if (find_room(&entry, path, packet + before_code, size - before_code))
		admission = admit(&entry, path);
	if (admission == ADMITTED)
		connection = connection_open(fd, path, entry.book.room, number,
					     request->connect_time);
	if (connection)
		accept_connection(connection);
	else if (admission != DEFERRED)
		send_disconnect(fd, path, PROMUL_NUMBER(request->first), request->connect_time);
}

static void take_disconnect(int fd, const struct udp_path *path, struct connection *connection,
			    const __u8 *packet)
{
	if (connection && (load64(packet + 1) != connection->connect_time ||
			   PROMUL_NUMBER(packet[0]) != connection->number))
		return;
	transport_send(fd, path, &(__u8){ PROMUL_SHUTDOWN_OK }, 1);
	if (!connection)
		return;
	connection_close(connection, FAREWELL_NONE);
	connection_forget(connection);
}

static bool is_whole(const __u8 *packet, size_t size)
{
	return size && promul_header_size(packet[0]) && size >= promul_header_size(packet[0]);
}

static void take_traffic(struct connection *connection, const __u8 *packet, size_t size)
{
	if (!is_whole(packet, size) || connection->stage == PROMUL_CLOSING)
		return;
	if (connection->stage == PROMUL_UNPROVED && PROMUL_KIND(packet[0]) != PROMUL_PONG)
		return challenge(connection);
	if (PROMUL_NUMBER(packet[0]) != connection->number)
		return;
	switch (PROMUL_KIND(packet[0])) {
	case PROMUL_UNRELIABLE:
		message_relay(connection, packet, size);
		break;
	case PROMUL_CHANNELED:
		channel_receive(connection, packet, size);
		break;
	case PROMUL_ACK:
		channel_take_ack(connection, packet, size);
		break;
	case PROMUL_PONG:
		if (connection->stage == PROMUL_UNPROVED)
			take_proof(connection, (const void *)packet);
		break;
	}
}

static void take_merged(struct connection *connection, const __u8 *packet, size_t size)
{
	for (size_t at = 1, length; at + sizeof(__u16) <= size; at += length) {
		length = load16(packet + at);
		at += sizeof(__u16);
		if (length > size - at)
			return;
		take_traffic(connection, packet + at, length);
	}
}

void promul_receive(int fd, const struct udp_path *path, const __u8 *packet, size_t size)
{
	struct connection *connection = connection_find(path);

	if (!is_whole(packet, size))
		return;
	switch (PROMUL_KIND(packet[0])) {
	case PROMUL_CONNECT_REQUEST:
		return take_request(fd, path, connection, packet, size);
	case PROMUL_DISCONNECT:
		return take_disconnect(fd, path, connection, packet);
	case PROMUL_SHUTDOWN_OK:
		if (connection && connection->stage == PROMUL_CLOSING)
			connection_forget(connection);
		return;
	case PROMUL_PEER_NOT_FOUND:
		/* The program has told it that it is a stranger, and it asks whether that is so. */
		if (size == FULL_PEER_NOT_FOUND && !(connection && connection_check(connection)))
			transport_send(fd, path, (__u8[]){ PROMUL_PEER_NOT_FOUND, true }, 2);
		return;
	}
	if (connection && PROMUL_KIND(packet[0]) == PROMUL_MERGED)
		take_merged(connection, packet, size);
	else if (connection)
		take_traffic(connection, packet, size);
}
