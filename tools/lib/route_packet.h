/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Writing and checking the route protocol's tokens and packets in user space. */
#ifndef XRELAY_LIB_ROUTE_PACKET_H
#define XRELAY_LIB_ROUTE_PACKET_H

#include "route_hash.h"
#include "route_seal.h"

struct route_packet {
	size_t length;
	__u8 bytes[ROUTE_MAX_PACKET];
};

/* What the nodes of one route share. */
struct route_ticket {
	__u64 session_id;
	__u8 session_version;
	__u8 session_key[XRELAY_KEY_SIZE];
	__u64 expire_timestamp;
	__u32 kbps_up;
	__u32 kbps_down;
};

struct route_node {
	struct endpoint endpoint;
	const __u8 *secret_key;
};

struct route_token route_token_for(const struct route_ticket *ticket, struct endpoint prev,
				   struct endpoint next);
struct route_ping_claim route_ping_claim(enum route_type type, __u64 expiry, struct endpoint from,
					 struct endpoint to);

/* These leave the stamp to route_packet_stamp(). */
void route_packet_start(struct route_packet *packet, enum route_type type);
/* The caller keeps the packet within ROUTE_MAX_PACKET. */
void route_packet_append(struct route_packet *packet, const void *data, size_t size);
void route_packet_append_token(struct route_packet *packet, const void *token, size_t size,
			       const __u8 *secret_key);
/*
 * A route or continue request as the client sends it. @nodes are the client,
 * up to ROUTE_MAX_RELAYS relays and the server.
 */
void route_packet_request(struct route_packet *packet, enum route_type type,
			  const struct route_ticket *ticket, const struct route_node *nodes,
			  size_t count);
/* A packet with a header; append what follows it. */
void route_packet_session(struct route_packet *packet, enum route_type type,
			  const struct route_ticket *ticket, __u64 sequence);
/* @extra is a client ping's session id, or a relay ping's internal flag. */
void route_packet_ping(struct route_packet *packet, enum route_type type, __u64 sequence,
		       __u64 extra, const __u8 *ping_key, const struct route_ping_claim *claim);
void route_packet_stamp(struct route_packet *packet, const __u8 *magic, __be32 from, __be32 to);

/* Is this a packet of @type whose header belongs to @ticket? */
bool route_packet_verify(const struct route_packet *packet, enum route_type type,
			 const struct route_ticket *ticket);

#endif /* XRELAY_LIB_ROUTE_PACKET_H */
