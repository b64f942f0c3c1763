// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A client and a server that share a route, given datagrams, updates and tickets. */
#include <sys/param.h>

#include "route_stamp.h"
#include "sdk.h"

struct route_ticket usual_route;
unsigned int successes[ACTIONS];

static __u64 start_us, report_sequences[2];
/* A ticket that was not fixed has been taken, or an update that changed a key. */
static bool other_keys;

/* The linker puts this in between. Small queues are quick to make, and to fill. */
bool __wrap_end_start(void *end, size_t queue_size)
{
	return __real_end_start(end, 8192);
}

void fuzz_begin(void)
{
	issuer_start(1);
	start_us = now_us;
	other_keys = false;
	memset(report_sequences, 0, sizeof(report_sequences));
	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		struct update update;

		start_with_ticket(end);
		tick(end);
		answer_report(&update, end);
		update_add_relay(&update, end, end);
		give_update(end, &update);
	}
	usual_route = set_up_route(1, 60);
}

static int read_payloads(enum game_end end)
{
	__u8 payload[RELAY_MAX_PAYLOAD];
	int count = 0;

	while (end == CLIENT ?
		       relay_client_recv_packet(client, payload, sizeof(payload)) :
		       relay_server_recv_packet(server, &(uint64_t){ 0 }, payload, sizeof(payload)))
		count++;
	return count;
}

static int read_datagrams(enum game_end end)
{
	struct route_packet packet;
	int count = 0;

	for (; next_datagram(end, &packet, &(struct endpoint){}); count++) {
		assert(packet.bytes[0] && packet.bytes[0] < TYPES);
		assert(packet.bytes[0] >= DIRECT_TO_SERVER ||
		       (packet.length >= sizeof(struct route_prefix) &&
			route_stamp_plausible(packet.bytes, &(__u8){ false })));
	}
	return count;
}

static bool take_datagram(const struct step *step, enum game_end end)
{
	const struct endpoint senders[] = { relay_endpoint(end), addresses[!end],
					    relay_endpoint(!end), relay_endpoint(9) };
	struct route_packet packet = { MIN(step->size, sizeof(packet.bytes)) };
	int taken, payloads, answers;

	memcpy(packet.bytes, step->bytes, packet.length);
	fix_packet(&packet, step->fixes);
	read_payloads(end);
	read_datagrams(end);
	taken = feed(end, senders[step->who / 2 % COUNT_OF(senders)], &packet);
	payloads = read_payloads(end);
	answers = read_datagrams(end);
	assert(payloads + answers <= taken);
	assert(!(payloads + answers) || other_keys || packet_is_authentic(&packet));
	return payloads;
}

static bool take_update(const struct step *step, enum game_end end)
{
	__u8 plain[RELAY_MAX_UPDATE] = {}, sealed[2 * RELAY_MAX_UPDATE];
	size_t size = MIN(step->size, sizeof(plain)), tokens;
	struct game_update *head = memcpy(plain, step->bytes, size);
	struct game_report report;
	struct route_packet request;

	if (write_report(end, &request) &&
	    route_open(&report, sizeof(report),
		       request.bytes + request.length - ROUTE_SEALED_SIZE(sizeof(report)),
		       tickets[end].message_key))
		report_sequences[end] = report.sequence;
	if (!(step->fixes & FIX_PROOF)) {
		int result = read_update(end, plain, size);

		assert(result < 0);
		return false;
	}
	tokens = sizeof(*head) + head->relay_count * sizeof(struct game_ping_target);
	if (step->fixes & FIX_SEQUENCE)
		head->sequence = report_sequences[end];
	if (step->fixes & FIX_TOKENS && tokens < size)
		fix_tokens(plain + tokens, size - tokens, head->kind);
	other_keys |= sodium_memcmp(head->token_key, tickets[end].token_key, XRELAY_KEY_SIZE) != 0;
	route_seal(sealed, plain, size, tickets[end].message_key);
	return !read_update(end, sealed, ROUTE_SEALED_SIZE(size));
}

static bool take_ticket(const struct step *step, enum game_end end)
{
	const size_t keys = offsetof(struct game_ticket, message_key);
	struct game_ticket ticket = {};
	char *text;
	int result;

	memcpy(&ticket, step->bytes, MIN(step->size, sizeof(ticket)));
	memcpy((__u8 *)&ticket + keys, (__u8 *)&tickets[end] + keys, 3UL * XRELAY_KEY_SIZE);
	text = allocated(step->fixes & FIX_PROOF ? strdup(ticket_text(&ticket)) :
						   strndup((const char *)step->bytes, step->size));
	result = end == CLIENT ? relay_client_open_ticket(client, text) :
				 relay_server_add_ticket(server, text, NULL);
	other_keys |= !result && !(step->fixes & FIX_PROOF);
	free(text);
	return !result;
}

static bool take_tokens(const struct step *step)
{
	__u8 *tokens;
	int result;

	if (step->size < 2)
		return false;
	tokens = exact_copy(step->bytes + 2, step->size - 2);
	if (step->fixes & FIX_TOKENS)
		fix_tokens(tokens, step->size - 2, step->bytes[0]);
	result = relay_client_apply_route(client, step->bytes[0], step->bytes[1], tokens,
					  step->size - 2);
	free(tokens);
	return !result;
}

static bool act(const struct step *step, enum game_end end)
{
	switch (step->action % ACTIONS) {
	case DATAGRAM:
		return take_datagram(step, end);
	case UPDATE:
		return take_update(step, end);
	case TICKET:
		return take_ticket(step, end);
	case TOKENS:
		return take_tokens(step);
	case PAYLOAD:
		return !send_bytes(end, step->bytes, step->size);
	default:
		carry(NOTHING);
		return true;
	}
}

void fuzz_step(const struct step *step)
{
	now_us = start_us + fake_elapsed_ns / 1000;
	tick(CLIENT);
	tick(SERVER);
	successes[step->action % ACTIONS] += act(step, step->who % 2);
	assert(memchr(client_status().route_name, 0, GAME_ROUTE_NAME));
	traffic(SERVER);
}
