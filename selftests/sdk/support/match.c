// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <assert.h>

#include "match.h"

#define MOST_PAYLOADS (1 << 18)

struct match match;

/* Payloads are numbered through the match. Those before the first that counts are only checked. */
static __u32 numbers[2], first_counted[2];
static bool seen[2][MOST_PAYLOADS];

/* Most are small, as a game's are. */
static size_t make_payload(__u8 *payload, enum game_end from, __u32 number)
{
	__u64 state = 2ULL * number + from;
	size_t size = number % 64 ? sizeof(number) + random_below(&state, 60) : RELAY_MAX_PAYLOAD;

	random_fill(&state, payload, size);
	store32(payload, number);
	return size;
}

static void check_payloads(enum game_end from)
{
	__u8 payload[RELAY_MAX_PAYLOAD], expected[RELAY_MAX_PAYLOAD];
	struct stream *stream = &match.streams[from];
	size_t size;

	while ((size = receive_bytes(!from, payload))) {
		__u32 number = load32(payload);
		size_t expected_size = make_payload(expected, from, number);

		assert(number < numbers[from] && !seen[from][number]);
		assert(size == expected_size && !memcmp(payload, expected, size));
		seen[from][number] = true;
		stream->received += number >= first_counted[from];
		if (now_us - stream->arrived_us > stream->longest_gap_us)
			stream->longest_gap_us = now_us - stream->arrived_us;
		stream->arrived_us = now_us;
	}
}

/* An end answers only once a frame. */
static void play_frame(enum game_end end)
{
	struct route_packet packet;
	struct endpoint to;

	tick(end);
	check_payloads(!end);
	if (!match.idle) {
		assert(numbers[end] < MOST_PAYLOADS);
		send_bytes(end, packet.bytes, make_payload(packet.bytes, end, numbers[end]++));
		match.streams[end].sent++;
	}
	if (write_report(end, &packet))
		network_post(addresses[end], backend_address, packet.bytes, packet.length);
	while (next_datagram(end, &packet, &to)) {
		network.datagrams[end]++;
		network.bytes[end] += packet.length;
		network_send(addresses[end], to, &packet);
	}
}

/* What is sent to a port that NAT has given up reaches nobody. */
static void land(const struct flight *flight)
{
	enum game_end end = flight->to.address == addresses[SERVER].address ? SERVER : CLIENT;
	struct route_packet packet;

	if (flight->post && !endpoint_equal(flight->to, backend_address)) {
		if (flight->to.address == addresses[end].address)
			read_update(end, flight->bytes, flight->size);
		return;
	}
	packet.length = flight->size;
	memcpy(packet.bytes, flight->bytes, flight->size);
	if (endpoint_equal(flight->to, backend_address))
		planner_take(flight->from, &packet);
	else if (relay_at(flight->to) >= 0)
		relay_take(relay_at(flight->to), flight->from, &packet);
	else if (endpoint_equal(flight->to, addresses[end]))
		feed(end, flight->from, &packet);
}

void match_play(__u64 ms)
{
	for (__u64 until_us = now_us + ms * 1000; now_us < until_us;) {
		__u64 frame_us = now_us + match.frame_us;
		struct flight *flight;

		while ((flight = network_next(frame_us))) {
			land(flight);
			free(flight);
		}
		play_frame(CLIENT);
		play_frame(SERVER);
	}
}

void match_prepare(__u64 seed)
{
	issuer_start(seed);
	network_start();
	fleet_start();
	planner = (struct planner){};
	match = (struct match){ .frame_us = 20000 };
	memset(numbers, 0, sizeof(numbers));
	memset(seen, 0, sizeof(seen));
}

void match_recount(void)
{
	for (enum game_end end = CLIENT; end <= SERVER; end++) {
		match.streams[end] = (struct stream){ .arrived_us = now_us };
		first_counted[end] = numbers[end];
	}
}

void match_join(void)
{
	start_with_ticket(CLIENT);
	start_with_ticket(SERVER);
	match_play(4000);
	match_recount();
}

__u32 match_lost(void)
{
	const struct stream *up = &match.streams[CLIENT], *down = &match.streams[SERVER];

	match.idle = true;
	match_play(1000);
	match.idle = false;
	return up->sent - up->received + down->sent - down->received;
}

__u64 match_longest_gap_ms(void)
{
	__u64 longest_us = 0;

	for (const struct stream *stream = match.streams; stream < match.streams + 2; stream++) {
		if (stream->longest_gap_us > longest_us)
			longest_us = stream->longest_gap_us;
		if (now_us - stream->arrived_us > longest_us)
			longest_us = now_us - stream->arrived_us;
	}
	return longest_us / 1000;
}
