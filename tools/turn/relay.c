// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The slow path: data that the program cannot carry, by the program's own rules. */
#include "connection.h"

/* What a STUN message can hold, less the attributes of a Data indication. */
#define MAX_DATA (0xffff - TURN_MAX_PREFIX)

static void to_client(const struct turn_plan *plan, const __u8 *data, size_t length)
{
	static __u8 frame[TURN_MAX_PREFIX + MAX_DATA + 4];
	const struct allocation *receiver = allocation_at(plan->id);
	size_t prefix = TURN_CHANNEL_HEADER, padding = plan->channel ? 0 : -length & 3;

	if (plan->channel) {
		store32(frame, stun_heading(ntohs(plan->channel), length));
	} else {
		randombytes_buf(frame + STUN_ID_OFFSET, STUN_ID_SIZE);
		prefix = turn_write_indication(frame, &plan->peer, plan->peer_port, length);
	}
	memset(mempcpy(frame + prefix, data, length), 0, padding);
	client_send(&receiver->shared->flow, receiver->connection, frame,
		    prefix + length + padding);
}

static void set_dont_fragment(int fd, int mode)
{
	udp_flush();
	setsockopt(fd, IPPROTO_IP, IP_MTU_DISCOVER, &mode, sizeof(mode));
}

static void to_peer(const struct turn_plan *plan, const __u8 *data, size_t length, bool whole)
{
	int fd = allocation_at(plan->id)->fd;

	if (whole)
		set_dont_fragment(fd, IP_PMTUDISC_DO);
	udp_send(fd, &plan->peer, plan->peer_port, data, length);
	if (whole)
		set_dont_fragment(fd, IP_PMTUDISC_DONT);
}

enum framing { BARE, BY_CHANNEL, BY_SEND, BY_SEND_WHOLE };

/* @refusal is what planning gave. */
static void carry_out(const struct turn_plan *plan, __u32 refusal, struct stun_value data,
		      enum framing framing)
{
	if (!refusal && data.length > MAX_DATA)
		refusal = COUNTER_TURN_MALFORMED;
	if (!refusal && !allocation_at(plan->id))
		refusal = COUNTER_TURN_NO_ALLOCATION;
	if (!refusal && !turn_plan_charge(&config, plan, data.length, monotonic_ns()))
		refusal = COUNTER_TURN_RATE;
	tally.packets[refusal ?: turn_plan_counter(plan, framing == BY_CHANNEL)]++;
	if (!refusal && plan->receiver)
		to_client(plan, data.bytes, data.length);
	else if (!refusal)
		to_peer(plan, data.bytes, data.length, framing == BY_SEND_WHOLE);
}

void relay_channel_data(const struct turn_flow *flow, const __u8 *bytes, size_t size)
{
	struct stun_value data = { bytes + TURN_CHANNEL_HEADER, stun_get16(bytes + 2) };
	__u64 now_ns = monotonic_ns();
	struct turn_plan plan;

	if (TURN_CHANNEL_HEADER + data.length > size)
		COUNT(TURN_MALFORMED);
	else if (turn_find_sender(&config, flow, load16(bytes), now_ns, &plan))
		carry_out(&plan, turn_plan_departure(&config, now_ns, &plan), data, BY_CHANNEL);
	else if (turn_find_sender(&config, flow, 0, now_ns, &plan))
		COUNT(TURN_NO_PERMISSION);
	else
		COUNT(TURN_NO_ALLOCATION);
}

void relay_send(const struct turn_flow *flow, const struct stun_message *message)
{
	struct stun_value peer = stun_value(message, STUN_XOR_PEER_ADDRESS);
	struct stun_value data = stun_value(message, STUN_DATA);
	__u64 now_ns = monotonic_ns();
	struct turn_plan plan;

	if (!turn_find_sender(&config, flow, 0, now_ns, &plan))
		COUNT(TURN_NO_ALLOCATION);
	else if (message->unknown_count || message->misshapen || !data.bytes ||
		 !stun_read_address(message->bytes, peer.bytes, peer.length, &plan.peer,
				    &plan.peer_port))
		COUNT(TURN_MALFORMED);
	else if (!turn_find_peer(&config, 0, now_ns, &plan))
		COUNT(TURN_NO_PERMISSION);
	else
		carry_out(&plan, turn_plan_departure(&config, now_ns, &plan), data,
			  stun_has(message, STUN_DONT_FRAGMENT) ? BY_SEND_WHOLE : BY_SEND);
}

static void from_peer(const struct udp_datagram *datagram, void *data)
{
	const struct turn_book *book = &((const struct allocation *)data)->book;
	struct turn_plan plan = { .peer = datagram->peer, .peer_port = datagram->peer_port };
	__u64 now_ns = monotonic_ns();

	if (turn_find_receiver(&config, turn_slot_address(book->allocation), htons(book->port),
			       now_ns, &plan))
		carry_out(&plan, turn_plan_arrival(&config, now_ns, &plan),
			  (struct stun_value){ datagram->bytes, datagram->size }, BARE);
	else
		COUNT(TURN_NO_ALLOCATION);
}

void relay_from_peers(evutil_socket_t fd, short what, void *allocation)
{
	udp_receive(fd, from_peer, allocation);
}
