// SPDX-License-Identifier: GPL-2.0 OR MIT
/* From a client's message to its method, and back. The order of checks is RFC 8489's, 6.3. */
#include <sys/param.h>

#include "request.h"

#define CHANGE_ADDRESS 4
#define CHANGE_PORT 2
#define PEERS_A_REQUEST 4
#define CHANNELS_A_REQUEST 96

typedef enum stun_code method_t(struct request *request);

static method_t *const methods[] = { [STUN_ALLOCATE] = method_allocate,
				     [STUN_REFRESH] = method_refresh,
				     [STUN_CREATE_PERMISSION] = method_create_permission,
				     [STUN_CHANNEL_BIND] = method_channel_bind };

static bool take_requests(__u64 *full_ns, __u32 count)
{
	return bucket_take(full_ns, monotonic_ns(),
			   XRELAY_NSEC_PER_SEC * count / options.request_rate, RATE_BURST_NS);
}

/* Strangers cannot use up the 438 that a call needs to go on. */
static bool may_answer_anyone(const struct request *request)
{
	return (request->allocation && take_requests(&request->allocation->answers_full_ns, 1)) ||
	       stranger_may(request->flow, request->connection ? TURN_CONNECTED : TURN_ANSWERED);
}

static void answer(struct request *request, const struct turn_flow *flow, enum stun_code code,
		   const struct stun_key *key)
{
	const struct stun_message *message = &request->message;
	struct stun_answer *out = &request->answer;

	if (code != STUN_OK)
		stun_add_error(out, code);
	if (code == STUN_UNKNOWN_ATTRIBUTE)
		stun_add(out, STUN_UNKNOWN_ATTRIBUTES, message->unknown,
			 message->unknown_count * sizeof(*message->unknown));
	if (code == STUN_UNAUTHENTICATED || code == STUN_STALE_NONCE)
		credentials_challenge(out, flow);
	stun_finish(out, message->type | (code == STUN_OK ? STUN_SUCCESS : STUN_ERROR), key,
		    message->fingerprinted);
	tally.answers[code]++;
	client_send(flow, request->connection, out->bytes, out->size);
}

/* To ignore CHANGE-REQUEST would make every NAT look open. */
static void serve_binding(struct request *request)
{
	struct stun_message *message = &request->message;
	const __u8 *change = stun_value(message, STUN_CHANGE_REQUEST).bytes;
	struct turn_flow back = *request->flow;
	__be16 other_port;
	__u32 other;

	if (!turn_other_end(&config, request->flow, &other, &other_port) && change &&
	    message->unknown_count < STUN_MAX_UNKNOWN)
		message->unknown[message->unknown_count++] = htons(STUN_CHANGE_REQUEST);
	if (message->unknown_count || message->misshapen)
		return answer(request, &back,
			      message->unknown_count ? STUN_UNKNOWN_ATTRIBUTE : STUN_BAD_REQUEST,
			      NULL);
	if (change && change[3] & CHANGE_ADDRESS)
		back.address = other;
	if (change && change[3] & CHANGE_PORT)
		back.server_port = other_port;
	request->answer.size = turn_write_binding(&config, request->answer.bytes, request->flow,
						  back.address, back.server_port);
	COUNT(TURN_BINDING_ANSWERED);
	answer(request, &back, STUN_OK, NULL);
}

static enum stun_code call_method(struct request *request)
{
	const struct stun_message *message = &request->message;

	if (message->unknown_count)
		return STUN_UNKNOWN_ATTRIBUTE;
	if (message->type != STUN_ALLOCATE && !request->allocation)
		return STUN_ALLOCATION_MISMATCH;
	if (message->type != STUN_ALLOCATE &&
	    strcmp(request->allocation->book.username, request->identity.username) != 0)
		return STUN_WRONG_CREDENTIALS;
	return message->misshapen ? STUN_BAD_REQUEST : methods[message->type](request);
}

/* Each peer takes a question to the kernel, and may have every channel written again. */
static __u32 weight(const struct allocation *allocation, const struct stun_message *message)
{
	struct stun_value peer = stun_value(message, STUN_XOR_PEER_ADDRESS);
	__u32 peers = 0, channels = allocation->grant_counts[TURN_GRANT_CHANNEL_UP];

	for (; peer.bytes; peer = stun_next_value(message, peer))
		peers++;
	return MIN(1 + peers / PEERS_A_REQUEST + (peers ? channels / CHANNELS_A_REQUEST : 0),
		   options.request_rate);
}

static void serve_method(struct request *request)
{
	struct allocation *allocation = request->allocation;
	enum stun_code code = credentials_check(&request->identity, &request->message,
						request->flow,
						allocation ? &allocation->book : NULL);

	if (code != STUN_OK) {
		if (may_answer_anyone(request))
			answer(request, request->flow, code, NULL);
	} else if (allocation && !take_requests(&allocation->shared->requests_full_ns,
						weight(allocation, &request->message))) {
		COUNT(TURN_RATE);
	} else if (allocation || !request->connection ||
		   stranger_may(request->flow, TURN_UNALLOCATED)) {
		answer(request, request->flow, call_method(request), &request->identity.key);
	}
}

void client_receive(const struct turn_flow *flow, struct connection *connection, const __u8 *frame,
		    size_t size)
{
	struct request request;
	enum stun_fault fault;
	__u16 type;

	if (size >= TURN_CHANNEL_HEADER && turn_is_channel(frame[0]))
		return relay_channel_data(flow, frame, size);
	fault = stun_parse(&request.message, frame, size);
	if (fault)
		return fault == STUN_BAD_FINGERPRINT ? COUNT(TURN_BAD_FINGERPRINT) :
						       COUNT(TURN_MALFORMED);
	type = request.message.type;
	if (type == STUN_SEND_INDICATION)
		return relay_send(flow, &request.message);
	/* A keep-alive. */
	if (type == (STUN_BINDING | STUN_INDICATION))
		return;
	if (type != STUN_BINDING && (type > STUN_CHANNEL_BIND || !methods[type]))
		return COUNT(TURN_MALFORMED);
	request.flow = flow;
	request.connection = connection;
	request.allocation = allocation_of(flow);
	stun_begin(&request.answer, &request.message);
	if (type != STUN_BINDING)
		serve_method(&request);
	else if (may_answer_anyone(&request))
		serve_binding(&request);
}
