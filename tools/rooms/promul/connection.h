/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A Promul member's connection, which ends here. */
#ifndef XRELAY_ROOMS_PROMUL_CONNECTION_H
#define XRELAY_ROOMS_PROMUL_CONNECTION_H

#include <event2/event_struct.h>
#include <sys/queue.h>

#include "transport.h"

#define WINDOW 64
/* What may wait for one member. Past half of it, players that send to it are held up. */
#define QUEUE_LIMIT (1 << 20)

struct packet {
	STAILQ_ENTRY(packet) next;
	__u64 first_sent_ns;
	__u64 sent_ns;
	/* Of one that is held for a joiner. */
	__u32 author;
	__u16 size;
	__u8 resends;
	bool acknowledged;
	__u8 bytes[];
};

STAILQ_HEAD(packets, packet);

struct sender {
	struct packets queue;
	struct packet *unsent;
	/* How many have ever been queued, sent, and acknowledged with all before them. */
	__u64 queued;
	__u64 sent;
	__u64 released;
};

struct receiver {
	__u16 window_start;
	__u16 expected;
	__u64 bits;
	__u8 unacknowledged;
	/* Those that came early or could not be delivered yet, by sequence. Made when needed. */
	struct packet **waiting;
};

/* A message that is being relayed in fragments. */
struct fragment_set {
	__u16 id;
	__u16 new_id;
	__u16 total;
	/* 0: this place is free. */
	__u16 missing;
	__u8 channel;
	__u64 target;
};

/* After those that the program knows. */
#define PROMUL_CLOSING (PROMUL_SEATED + 1)

struct connection {
	LIST_ENTRY(connection) same_hash;
	__u64 key;
	struct udp_path path;
	int fd;
	__u8 number;
	__u8 stage;
	__u64 connect_time;
	/* When it connected, or began to close. */
	__u64 since_ns;
	/* NULL once it is closing. */
	struct live_room *room;
	__u32 seat;
	__u32 order;
	/* For its life, and for its channels. */
	struct event watch;
	struct event chores;

	__u16 challenge;
	__u8 challenges;
	__u64 challenged_ns;
	/* While it joins: how far the host must have acknowledged, and what could not wait in a channel. */
	__u64 host_must_release;
	struct packets held;
	size_t held_count;

	/* By channel / 2, for the two reliable ones. */
	struct sender senders[2];
	struct receiver receivers[2];
	struct packet *latest;
	__u16 latest_sent;
	__u16 latest_received;
	/* Of the sequenced messages that came this way: the newest from it, and how many to it. */
	struct room_order passed;
	size_t queued_bytes;
	__u64 rtt_ns;
	__u16 fragment_ids;
	struct fragment_set *fragment_sets;
	bool listed_for_acks;
	SLIST_ENTRY(connection) owing;
};

/* A room with connections. The host's comes first. */
struct live_room {
	__u32 number;
	__u32 last_seat;
	size_t count;
	struct connection *members[ROOM_MAX_MEMBERS];
};

extern struct room_order *orders;
extern size_t all_queued_bytes;

static inline void connection_send(const struct connection *connection, const void *packet,
				   size_t size)
{
	transport_send(connection->fd, &connection->path, packet, size);
}

enum farewell {
	/* It has left, or cannot hear us. */
	FAREWELL_NONE,
	FAREWELL_DISCONNECT,
	/* The same, and the host is not told, having asked for it. */
	FAREWELL_KICKED,
};

/* members.c: connections, rooms, and their records in the maps. */
struct connection *connection_find(const struct udp_path *path);
/* NULL if there is no room for it. */
struct connection *connection_open(int fd, const struct udp_path *path, __u32 room, __u8 number,
				   __u64 connect_time);
/* Never frees it at once, so a caller need only look at its stage. */
void connection_close(struct connection *connection, enum farewell farewell);
/* Lets another take its address now. */
void connection_forget(struct connection *connection);
void connection_proved(struct connection *connection);
/* Seats those joiners for whom this member's acknowledgements were all that was missing. */
void connection_acknowledged(struct connection *connection);
/* False if it has left the maps, and so has been closed. */
bool connection_check(struct connection *connection);
struct live_room *live_room_find(__u32 number);
struct connection *live_room_member(const struct live_room *room, __u64 seat);
void send_disconnect(int fd, const struct udp_path *path, __u8 number, __u64 connect_time);

/* ports.c */
void promul_ports_start(void);
/* The room that this port stands for, or 0. */
__u32 promul_port_room(__be16 port);

/* channels.c */
struct packet *packet_new(const void *bytes, size_t size);
void packets_free(struct packets *packets);
void channels_start(struct connection *connection);
void channels_free(struct connection *connection);
/* Takes @packet over, and numbers it for the channel that it names. */
void channel_send(struct connection *connection, struct packet *packet);
void channel_receive(struct connection *connection, const __u8 *packet, size_t size);
void channel_take_ack(struct connection *connection, const __u8 *packet, size_t size);
/* Sends and delivers what has been waiting. */
void channels_resume(struct connection *connection);

/* messages.c. False if it must wait, which only one from a reliable channel does. */
bool message_relay(struct connection *author, const __u8 *packet, size_t size);
void message_notify(struct connection *connection, enum promul_type type, __u32 seat);

#endif /* XRELAY_ROOMS_PROMUL_CONNECTION_H */
