// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Packets into the queue of datagrams, and out of what arrives. */
#include "end.h"
#include "route_hash.h"
#include "route_stamp.h"

#define TAGGED_SIZE (sizeof(struct route_header) + sizeof(__u64))
#define SEQUENCE_SIZE sizeof(__u64)

_Static_assert(RELAY_MAX_PAYLOAD == ROUTE_MAX_PAYLOAD, "the header is out of date");

static size_t prefix_size(__u8 type)
{
	return type < ROUTE_TYPE_END ? sizeof(struct route_prefix) : sizeof(type);
}

/* Returns where the @size bytes after the prefix go. */
static XRELAY_INLINE __u8 *begin(struct end *end, __u8 type, struct endpoint to, size_t size)
{
	size_t length = prefix_size(type) + size;
	__u8 *packet = queue_push(&end->datagrams, (__u64)to.port << 32 | to.address, length);

	if (!packet)
		return NULL;
	packet[0] = type;
	if (type < ROUTE_TYPE_END)
		route_stamp_write(packet, route_stamp_make(route_stamp_hop(end->stamp_seed,
									   end->outside_address,
									   to.address),
							   length));
	return packet + prefix_size(type);
}

bool send_plain(struct end *end, __u8 type, struct endpoint to, const void *body, size_t size)
{
	__u8 *next = begin(end, type, to, size);

	return next && memcpy(next, body, size);
}

bool send_tagged(struct end *end, __u8 type, const struct way *way, __u64 sequence,
		 const void *body, size_t size)
{
	const struct route_header header = { sequence, way->session_id, way->version };
	/* First, so that the processor does the rest while it waits for the hash. */
	__u64 tag = route_header_tag(way->key, type, &header);
	__u8 *next = begin(end, type, way->peer, TAGGED_SIZE + size);

	if (!next)
		return false;
	memcpy(next, &header, sizeof(header));
	if (size)
		memcpy(next + TAGGED_SIZE, body, size);
	store64(next + sizeof(header), tag);
	return true;
}

int send_payload(struct end *end, struct flow *flow, bool to_server, const struct way *route,
		 const struct way *direct, const struct way *spare, const __u8 *data, size_t size)
{
	bool queued = false;
	__u64 sequence;

	if (!route && !direct)
		return RELAY_ERROR_NO_PATH;
	if (!flow_within_bandwidth(flow, size, route ? route->kbps : 0, end->now_ns)) {
		flow->over_bandwidth++;
		route = NULL;
		direct = spare;
		if (!direct)
			return RELAY_ERROR_BANDWIDTH;
	}
	sequence = end_next_sequence(end, &flow->payload_sequence);
	if (route)
		queued |= send_tagged(end,
				      to_server ? ROUTE_CLIENT_TO_SERVER : ROUTE_SERVER_TO_CLIENT,
				      route, sequence, data, size);
	if (direct)
		queued |= send_tagged(end, to_server ? DIRECT_TO_SERVER : DIRECT_TO_CLIENT, direct,
				      sequence, data, size);
	if (!queued) {
		flow->dropped++;
		return RELAY_ERROR_FULL;
	}
	flow->sent++;
	return 0;
}

/* Of each type that an end takes: whether it has a header, and the size of what follows. */
static const struct shape {
	bool tagged;
	__u16 smallest;
	__u16 largest;
} shapes[] = {
#define EXACTLY(size) (size), (size)
	[ROUTE_REQUEST] = { false, EXACTLY(ROUTE_SEALED_SIZE(sizeof(struct route_token))) },
	[ROUTE_CONTINUE_REQUEST] = { false, EXACTLY(ROUTE_SEALED_SIZE(
						    sizeof(struct route_continue_token))) },
	[ROUTE_CLIENT_PONG] = { false, EXACTLY(2 * SEQUENCE_SIZE) },
	[ROUTE_SERVER_PONG] = { false, EXACTLY(SEQUENCE_SIZE) },
	[ROUTE_RESPONSE] = { true, EXACTLY(0) },
	[ROUTE_CONTINUE_RESPONSE] = { true, EXACTLY(0) },
	[ROUTE_SESSION_PING] = { true, EXACTLY(SEQUENCE_SIZE) },
	[ROUTE_SESSION_PONG] = { true, EXACTLY(SEQUENCE_SIZE) },
	[DIRECT_PING] = { true, EXACTLY(SEQUENCE_SIZE) },
	[DIRECT_PONG] = { true, EXACTLY(SEQUENCE_SIZE) },
	[ROUTE_CLIENT_TO_SERVER] = { true, 1, ROUTE_MAX_PAYLOAD },
	[ROUTE_SERVER_TO_CLIENT] = { true, 1, ROUTE_MAX_PAYLOAD },
	[DIRECT_TO_SERVER] = { true, 1, ROUTE_MAX_PAYLOAD },
	[DIRECT_TO_CLIENT] = { true, 1, ROUTE_MAX_PAYLOAD },
};

bool arrival_read(struct arrival *arrival, const relay_Address *from, const __u8 *data, int count)
{
	const struct shape *shape;
	size_t before_body;

	if (!from || !data || count < 1 || data[0] >= sizeof(shapes) / sizeof(*shapes))
		return false;
	shape = &shapes[data[0]];
	before_body = prefix_size(data[0]) + (shape->tagged ? TAGGED_SIZE : 0);
	if ((!shape->tagged && !shape->largest) || (size_t)count < before_body + shape->smallest ||
	    (size_t)count > before_body + shape->largest)
		return false;
	*arrival = (struct arrival){
		.type = data[0],
		.from = endpoint_from(from),
		.header = shape->tagged ? (const void *)(data + prefix_size(data[0])) : NULL,
		.body = data + before_body,
		.size = count - before_body,
	};
	return data[0] >= ROUTE_TYPE_END || route_stamp_plausible(data, &(__u8){ false });
}

bool arrival_verifies(const struct arrival *arrival, const struct way *way)
{
	const struct route_header *header = arrival->header;

	return way->valid && header->session_id == way->session_id &&
	       (header->session_version == way->version || arrival->type >= ROUTE_TYPE_END) &&
	       load64(header + 1) == route_header_tag(way->key, arrival->type, header);
}

void deliver_payload(struct end *end, struct flow *flow, const struct arrival *arrival)
{
	__u8 *payload = queue_push(&end->payloads, arrival->header->session_id, arrival->size);

	flow_record_payload(flow, arrival->header->sequence, end->now_ns);
	if (payload)
		memcpy(payload, arrival->body, arrival->size);
	else
		flow->dropped++;
}
