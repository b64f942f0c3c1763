/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A relay with TURN and no daemon: the test fills the maps and holds the sockets.
 * Messages are written out byte by byte from the RFCs, and not with the program's
 * own functions.
 */
#ifndef XRELAY_TEST_TURN_RIG_H
#define XRELAY_TEST_TURN_RIG_H

#include "room_trial.h"
#include "turn_seed.h"

#define TURN_PORT 3478
#define OTHER_PORT 3479
#define SECURE_PORT 5349
/* The slots of this range wrap round. */
#define FIRST_RELAYED_PORT 45000
#define RELAYED_PORTS 10000
#define FOREVER UINT64_MAX

/* Addresses 0 and 2 are IPv4, and 1 and 3 IPv6. Address 2 is behind NAT. */
struct turn_rig {
	struct rig rig;
	struct turn_seeder seeder;
	__u16 hops_used;
};

/* Loading is slow, so a program does it once and each of its tests starts from empty maps. */
#define TURN_FIXTURE(name)                                         \
	static struct turn_rig loaded;                             \
	static void __attribute__((constructor)) name##_load(void) \
	{                                                          \
		turn_rig_start(&loaded);                           \
	}                                                          \
	FIXTURE(name)                                              \
	{                                                          \
		struct turn_rig turn;                              \
	};                                                         \
	FIXTURE_SETUP(name)                                        \
	{                                                          \
		self->turn = loaded;                               \
		turn_rig_reset(&self->turn);                       \
	}                                                          \
	FIXTURE_TEARDOWN(name)                                     \
	{                                                          \
		relay_log_counters(&self->turn.rig.relay);         \
	}

/* Messages: turn_packet.c */

/* With a random transaction id. */
struct packet message_begin(__u64 *random, __u16 type);
/* Each appends an attribute, and corrects the message's length. */
void message_add(struct packet *message, __u16 type, struct packet value, __u8 padding);
void message_add_address(struct packet *message, __u16 type, const union xrelay_ip *ip,
			 __be16 port);
void message_add_fingerprint(struct packet *message);
/* Another message with the transaction id of the one at @bytes. */
struct packet message_like(const __u8 *bytes, __u16 type);
struct packet channel_data(__u16 channel, struct packet data);

/* The maps */

void turn_rig_start(struct turn_rig *t);
/* Ends all allocations. */
void turn_rig_empty(struct turn_rig *t);
/* That, and the configurations and the strangers' limits too. */
void turn_rig_reset(struct turn_rig *t);
/* Opens a socket, as the daemon would, in the relay's own network namespace. */
int turn_listen(__u16 port);
/* To TURN_PORT, on the one device. */
struct udp_path turn_path(__u64 *random, bool ipv6, int tags);

/* How data is wrapped: not at all for a peer; for a client, in one of two ways. */
enum form { BARE, CHANNEL, INDICATION, FORMS };

/* One end of a call. */
struct party {
	struct udp_path path;
	enum form form;
	/* What the other end knows it by. */
	union xrelay_ip ip;
	__be16 port;
	/* The rest is a client's. The grant is that for the other end. */
	__u16 channel;
	struct turn_allocation *allocation;
	struct turn_grant grant;
};

struct call {
	struct party from, to;
};

/* Given the path and form of both ends: makes the only allocations, and fills in the rest. */
void call_set_up(struct turn_rig *t, struct call *call);
/* The same, on random paths over plain IPv4. */
struct call call_make(struct turn_rig *t, enum form from, enum form to);
/* Write @client's grant again with another end: as its permission, or as its channel. */
void party_permit(struct turn_rig *t, const struct party *client, __u64 expires_ns);
void party_bind(struct turn_rig *t, const struct party *client, __u64 expires_ns);
/* The hop by which the call leaves. */
struct turn_hop *call_hop(const struct turn_rig *t, const struct call *call);

/* Running frames. What returns a bool explains itself if false. */

/* What the sender writes. */
struct packet call_packet(struct turn_rig *t, const struct call *call, struct packet data);
/* What the receiver must get. Of the frame that left, only a transaction id is taken on trust. */
struct packet call_result(const struct turn_rig *t, const struct call *call, struct packet data);
int call_counter(const struct call *call);
/* Each sends data, and checks the verdict, the counters and every byte. */
bool call_relays(struct turn_rig *t, const struct call *call, struct packet data);
bool call_drops(struct turn_rig *t, const struct call *call, int counter);
bool call_passes(struct turn_rig *t, const struct call *call, int counter);
/* The same for this packet, which must come out as @data. */
bool call_relays_packet(struct turn_rig *t, const struct call *call, struct packet packet,
			struct packet data);

/* Each pair of forms but that of two peers. */
#define for_each_call(from, to)                            \
	for (enum form from = 0; (from) < FORMS; (from)++) \
		for (enum form to = (from) == BARE; (to) < FORMS; (to)++)

#endif /* XRELAY_TEST_TURN_RIG_H */
