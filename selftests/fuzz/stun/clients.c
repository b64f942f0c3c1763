// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The TURN daemon, given what clients and peers send. */
#include "stun.h"

/* The last two are on TCP. */
#define FIRST_CONNECTED (CLIENTS - 2)

static struct connection *connections[CLIENTS];

/* What is being taken. */
static struct {
	const struct turn_flow *flow;
	const struct message *message;
	bool is_signed;
	bool has_allocation;
	unsigned int sent;
} taking;

static struct turn_flow flow_of(unsigned int client)
{
	struct turn_flow flow = { .client_port = htons(30000 + client),
				  .server_port = config.port,
				  .address = client % 3,
				  .transport = client >= FIRST_CONNECTED ? TURN_TCP : TURN_UDP };

	ip_parse((struct in6_addr *)&flow.client,
		 flow.address == 2 ? "2001:db8:1::7" : "198.51.100.7");
	return flow;
}

static void check_answer(const struct turn_flow *flow, const struct stun_message *answer)
{
	const __u8 *token = stun_value(answer, STUN_RESERVATION_TOKEN).bytes;
	const __u8 *error = stun_value(answer, STUN_ERROR_CODE).bytes;
	const __u8 *request = taking.message->bytes;
	int code = error ? error[2] * 100 + error[3] : STUN_OK;

	assert(xrelay_ip_equal(&flow->client, &taking.flow->client));
	assert(flow->client_port == taking.flow->client_port);
	assert(answer->type == (stun_get16(request) | (error ? STUN_ERROR : STUN_SUCCESS)));
	assert(!memcmp(answer->bytes + STUN_ID_OFFSET, request + STUN_ID_OFFSET, STUN_ID_SIZE));
	if (stun_get16(request) != STUN_BINDING && !taking.is_signed)
		assert(code == STUN_UNAUTHENTICATED || code == STUN_BAD_REQUEST);
	if (token)
		last_token = load64(token);
}

void client_send(const struct turn_flow *flow, struct connection *connection, const __u8 *frame,
		 size_t size)
{
	struct stun_message message;
	enum stun_fault fault;

	taking.sent++;
	if (turn_is_channel(frame[0])) {
		assert(taking.has_allocation);
		assert(size - TURN_CHANNEL_HEADER == stun_get16(frame + 2));
		return;
	}
	fault = stun_parse(&message, frame, size);
	assert(!fault && !message.misshapen && !message.unknown_count);
	if (message.type == STUN_DATA_INDICATION) {
		assert(taking.has_allocation && stun_has(&message, STUN_DATA));
		return;
	}
	assert(taking.message && size <= STUN_MAX_ANSWER);
	check_answer(flow, &message);
}

/* No rule here opens the private networks, or the relay's own addresses. */
void udp_send(int fd, const union xrelay_ip *peer, __be16 port, const void *bytes, size_t size)
{
	taking.sent++;
	assert(taking.message && taking.has_allocation && ntohs(port) >= config.lowest_peer_port);
	assert(xrelay_ip_is_remote(peer) && !(xrelay_ip_is_v4(peer) && peer->bytes[12] == 10));
	for (int i = 0; i < TURN_MAX_ADDRESSES; i++)
		assert(!xrelay_ip_equal(peer, &config.addresses[i].bound));
	assert(memmem(taking.message->bytes, taking.message->size, bytes, size));
}

static void release(struct connection *connection)
{
	connections[ntohs(connection->flow.client_port) - 30000] = NULL;
	free(connection);
}

static void from_client(const struct step *step, unsigned int client, const struct turn_flow *flow)
{
	static const struct connection_kind kind = { .release = release };
	static struct message message;
	__u64 created = tally.created;
	__u32 grants = tally.grants;
	__u8 *frame;

	if (client >= FIRST_CONNECTED && !connections[client]) {
		connections[client] = allocated(malloc(sizeof(struct connection)));
		connection_open(connections[client], &kind, flow);
	}
	message.size = step->size;
	memcpy(message.bytes, step->bytes, step->size);
	message_fix(&message, step->fixes, flow);
	frame = exact_copy(message.bytes, message.size);
	taking.message = &message;
	taking.is_signed = step->fixes & (FIX_SHA1 | FIX_SHA256);
	client_receive(flow, connections[client], frame, message.size);
	assert(taking.is_signed || (tally.created == created && tally.grants <= grants));
	free(frame);
}

/* The bytes are the peer's address and port, and then its data. */
static void from_peer(const struct step *step, struct allocation *allocation)
{
	const size_t head = sizeof(arriving.peer) + sizeof(arriving.peer_port);

	if (!allocation || step->size < head)
		return;
	arriving = (struct udp_datagram){ .peer_port = load16(step->bytes + sizeof(arriving.peer)),
					  .bytes = step->bytes + head,
					  .size = step->size - head };
	memcpy(&arriving.peer, step->bytes, sizeof(arriving.peer));
	relay_from_peers(allocation->fd, EV_READ, allocation);
}

static void hang_up(unsigned int client)
{
	if (connections[client])
		connection_close(connections[client]);
}

void fuzz_step(const struct step *step)
{
	unsigned int client = step->who % CLIENTS;
	const struct turn_flow flow = flow_of(client);

	taking.flow = &flow;
	taking.has_allocation = allocation_of(&flow);
	if (step->action == ACTION_SETTING)
		host_change(step->who);
	else if (step->action == ACTION_HANG_UP)
		hang_up(client);
	else if (step->action == ACTION_FROM_PEER)
		from_peer(step, allocation_of(&flow));
	else
		from_client(step, client, &flow);
	assert(taking.sent <= 1);
	memset(&taking, 0, sizeof(taking));
}

void fuzz_end(void)
{
	for (int client = 0; client < CLIENTS; client++)
		hang_up(client);
	host_reset();
	last_token = 0;
}
