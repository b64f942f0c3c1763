// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <assert.h>
#include <sodium.h>
#include <string.h>

#include "route_packet.h"
#include "route_stamp.h"

struct route_token route_token_for(const struct route_ticket *ticket, struct endpoint prev,
				   struct endpoint next)
{
	struct route_token token = {
		.expire_timestamp = ticket->expire_timestamp,
		.session_id = ticket->session_id,
		.session_version = ticket->session_version,
		.kbps_up = ticket->kbps_up,
		.kbps_down = ticket->kbps_down,
		.next_address = next.address,
		.next_port = next.port,
		.prev_address = prev.address,
		.prev_port = prev.port,
	};

	memcpy(token.session_key, ticket->session_key, sizeof(token.session_key));
	return token;
}

struct route_ping_claim route_ping_claim(enum route_type type, __u64 expiry, struct endpoint from,
					 struct endpoint to)
{
	return (struct route_ping_claim){
		.expire_timestamp = expiry,
		.from_address = from.address,
		.to_address = to.address,
		.from_port = type == ROUTE_CLIENT_PING ? 0 : from.port,
		.to_port = to.port,
	};
}

void route_packet_start(struct route_packet *packet, enum route_type type)
{
	const struct route_prefix prefix = { .type = type };

	packet->length = 0;
	route_packet_append(packet, &prefix, sizeof(prefix));
}

static __u8 *route_packet_extend(struct route_packet *packet, size_t size)
{
	assert(size <= sizeof(packet->bytes) - packet->length);
	packet->length += size;
	return packet->bytes + packet->length - size;
}

void route_packet_append(struct route_packet *packet, const void *data, size_t size)
{
	memcpy(route_packet_extend(packet, size), data, size);
}

void route_packet_append_token(struct route_packet *packet, const void *token, size_t size,
			       const __u8 *secret_key)
{
	route_seal(route_packet_extend(packet, ROUTE_SEALED_SIZE(size)), token, size, secret_key);
}

void route_packet_request(struct route_packet *packet, enum route_type type,
			  const struct route_ticket *ticket, const struct route_node *nodes,
			  size_t count)
{
	const struct route_continue_token renewal = { ticket->expire_timestamp, ticket->session_id,
						      ticket->session_version };

	route_packet_start(packet, type);
	for (size_t i = 1; i < count; i++) {
		struct endpoint next = i + 1 < count ? nodes[i + 1].endpoint : (struct endpoint){};
		struct route_token token = route_token_for(ticket, nodes[i - 1].endpoint, next);

		/* Only the first relay can know what NAT makes of the client's port. */
		if (i == 1)
			token.prev_port = 0;
		if (type == ROUTE_REQUEST)
			route_packet_append_token(packet, &token, sizeof(token),
						  nodes[i].secret_key);
		else
			route_packet_append_token(packet, &renewal, sizeof(renewal),
						  nodes[i].secret_key);
		sodium_memzero(&token, sizeof(token));
	}
}

void route_packet_session(struct route_packet *packet, enum route_type type,
			  const struct route_ticket *ticket, __u64 sequence)
{
	const struct route_header header = { sequence, ticket->session_id,
					     ticket->session_version };
	__u64 tag = route_header_tag(ticket->session_key, type, &header);

	route_packet_start(packet, type);
	route_packet_append(packet, &header, sizeof(header));
	route_packet_append(packet, &tag, sizeof(tag));
}

void route_packet_ping(struct route_packet *packet, enum route_type type, __u64 sequence,
		       __u64 extra, const __u8 *ping_key, const struct route_ping_claim *claim)
{
	route_packet_start(packet, type);
	route_packet_append(packet, &sequence, sizeof(sequence));
	if (type == ROUTE_CLIENT_PING)
		route_packet_append(packet, &extra, sizeof(extra));
	route_packet_append(packet, &claim->expire_timestamp, sizeof(claim->expire_timestamp));
	if (type == ROUTE_RELAY_PING)
		route_packet_append(packet, &(__u8){ extra }, 1);
	route_ping_token(route_packet_extend(packet, XRELAY_SHA256_SIZE), ping_key, claim);
}

void route_packet_stamp(struct route_packet *packet, const __u8 *magic, __be32 from, __be32 to)
{
	struct route_stamp_hop hop = route_stamp_hop(route_stamp_seed(magic), from, to);

	route_stamp_write(packet->bytes, route_stamp_make(hop, packet->length));
}

bool route_packet_verify(const struct route_packet *packet, enum route_type type,
			 const struct route_ticket *ticket)
{
	const struct route_session_packet *fields = (const void *)packet->bytes;

	return packet->length >= sizeof(*fields) && fields->prefix.type == type &&
	       fields->header.session_id == ticket->session_id &&
	       fields->header.session_version == ticket->session_version &&
	       fields->tag == route_header_tag(ticket->session_key, type, &fields->header);
}
