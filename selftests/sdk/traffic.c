// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Replay windows, limits and measurements, and input that is damaged. */
#include "support/either.h"

/* Mostly near the highest, and often at the window's edges. */
static __u64 pick_sequence(__u64 highest)
{
	static const int spreads[] = { 3, 70, WINDOW + 50 };
	__u64 distance = random_below(&chance, 4) ?
				 random_below(&chance, spreads[random_below(&chance, 3)]) :
				 WINDOW - 2 + random_below(&chance, 4);

	if (!random_below(&chance, 2000))
		return highest + (1ULL << 50);
	return random_below(&chance, 20) ? highest - distance : highest + distance;
}

TEST_F(either, replay_windows_agree_with_a_model)
{
	static struct {
		__u64 highest;
		__u64 slots[WINDOW];
	} models[2] = { { .highest = LATE }, { .highest = LATE } };
	const int types[2][2] = { { variant->payload, variant->direct_payload },
				  { variant->special, variant->direct_special } };

	for (int lane = 0; lane < 2; lane++) {
		ASSERT_EQ(1, arrive(tagged(types[lane][0], &self->route, LATE)));
		models[lane].slots[LATE % WINDOW] = LATE;
	}
	read_all(variant->end);
	for (int step = 0; step < 100000; step++) {
		int lane = step % 2, direct = random_below(&chance, 2);
		__u64 highest = models[lane].highest, sequence = pick_sequence(highest);
		__u64 *slot = &models[lane].slots[sequence % WINDOW];
		bool fresh = sequence + WINDOW > highest && *slot < sequence;

		ASSERT_EQ(fresh, arrive(tagged(types[lane][direct], direct ? NULL : &self->route,
					       sequence)));
		ASSERT_EQ(fresh && !lane, read_all(variant->end));
		if (fresh)
			*slot = sequence;
		models[lane].highest = sequence > highest ? sequence : highest;
		carry(EVERYTHING);
	}
	for (int lane = 0; lane < 2; lane++)
		for (int fresh = 1; fresh >= 0; fresh--)
			ASSERT_EQ(fresh, arrive(tagged(types[lane][0], &self->route, ~0ULL)));
}

TEST_F(either, keeps_to_the_routes_bandwidth)
{
	/* Each counts as 2,000 bits. */
	const int size = 250 - 73, allowed = variant->end == CLIENT ? 50 : 100;
	const int routed = variant->end == CLIENT ? ROUTE_CLIENT_TO_SERVER : ROUTE_SERVER_TO_CLIENT;

	for (int direct = 0; direct < 2; direct++) {
		open_by_hand(direct);
		self->route = new_route(1, 25);
		self->route.kbps_up = 100;
		self->route.kbps_down = 200;
		apply(GAME_ROUTE, &self->route);
		run(300, NOTHING);
		for (int second = 1; second <= 3; second++) {
			for (int i = 0; i < allowed + 5; i++)
				ASSERT_EQ(i < allowed || direct ? 0 : RELAY_ERROR_BANDWIDTH,
					  send_bytes(variant->end, bytes, size));
			run(1000, NOTHING);
			ASSERT_EQ(second * allowed, sent[routed].count);
			ASSERT_EQ(allowed + 5 * direct, read_all(!variant->end));
		}
		ASSERT_EQ(15, traffic(variant->end).over_bandwidth);
		ASSERT_NEAR(2 * allowed, traffic(variant->end).allowed_kbps, 0);
		ASSERT_NEAR(2 * allowed + 10, traffic(variant->end).kbps, 0.1);
		run(2000, NOTHING);
		ASSERT_NEAR(0, traffic(variant->end).kbps, 0);
	}
}

TEST_F(either, counts_loss_and_reordering)
{
	for (__u64 sequence = 1; sequence <= 2000; sequence++) {
		if (sequence % 100 != 10 && sequence % 100 != 20)
			arrive(tagged(variant->payload, &self->route, sequence));
		if (sequence % 100 == 49)
			arrive(tagged(variant->payload, &self->route, sequence - 29));
	}
	ASSERT_EQ(20, traffic(variant->end).lost);
	ASSERT_EQ(20, traffic(variant->end).out_of_order);
	/* A burst counts, but not a jump beyond the window. */
	for (__u64 sequence = 2501; sequence <= 2600; sequence++)
		arrive(tagged(variant->payload, &self->route, sequence));
	for (__u64 sequence = LATE; sequence < LATE + 100; sequence++)
		arrive(tagged(variant->payload, &self->route, sequence));
	ASSERT_EQ(520, traffic(variant->end).lost);
	ASSERT_EQ(2180, traffic(variant->end).received);
}

TEST_F(either, measures_the_jitter_of_payloads)
{
	for (__u64 sequence = 1; sequence <= 2000; sequence++) {
		now_us += sequence <= 1000 ? 5000 : 3000 + sequence % 2 * 4000;
		arrive(tagged(variant->payload, &self->route, sequence));
		if (sequence == 1000)
			ASSERT_NEAR(0, traffic(variant->end).jitter_ms, 0.001);
	}
	ASSERT_NEAR(4, traffic(variant->end).jitter_ms, 0.01);
}

TEST(round_trip_jitter_and_loss_of_both_paths)
{
	relay_ClientStatus status;

	open_by_hand(true);
	ASSERT_NEAR(100, client_status().route.loss_percent, 0);
	set_up_route(1, 25);
	/* Pongs take 30 and 50 ms by turns, and every tenth of the direct path's is lost. */
	for (int ping = 0; ping < 70; ping++) {
		__u64 pinged_us = now_us + 200000;

		now_us = pinged_us;
		tick(CLIENT);
		now_us += ping % 2 ? 30000 : 50000;
		carry(ping % 10 == 5 ? DIRECT : NOTHING);
		now_us = pinged_us;
	}
	status = client_status();
	ASSERT_NEAR(30, status.route.rtt_ms, 0.01);
	ASSERT_NEAR(10, status.route.jitter_ms, 0.5);
	ASSERT_NEAR(0, status.route.loss_percent, 0);
	ASSERT_NEAR(30, status.direct.rtt_ms, 0.01);
	ASSERT_NEAR(10, status.direct.loss_percent, 1.5);
	run(1500, DIRECT);
	ASSERT_NEAR(100, client_status().direct.loss_percent, 0);
	ASSERT_NEAR(0, client_status().direct.rtt_ms, 0);
}

TEST_F(either, multipath)
{
	relay_client_set_multipath(client, 1);
	run(10, NOTHING);
	ASSERT_EQ(BOTH_WAYS, ways(variant->end));
	ASSERT_TRUE(gets_through(variant->end, NOTHING));
	ASSERT_TRUE(gets_through(variant->end, ROUTED));
	ASSERT_TRUE(gets_through(variant->end, DIRECT));
	ASSERT_EQ(3, traffic(variant->end).sent);
	relay_client_set_multipath(client, 0);
	run(10, NOTHING);
	ASSERT_EQ(RELAY_WAY_ROUTE, ways(variant->end));
}

TEST_F(either, truncated_and_random_datagrams_change_nothing)
{
	struct route_ticket next = new_route(2, 25);
	const struct route_packet samples[] = {
		tagged(variant->special, &self->route, LATE),
		tagged(variant->direct_special, NULL, LATE),
		tagged(ROUTE_RESPONSE, &next, LATE),
		request_for(GAME_ROUTE, &next),
		request_for(GAME_CONTINUE, &self->route),
	};
	struct route_packet packet;
	struct endpoint to;

	apply(GAME_ROUTE, &next);
	forget_sent();
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		for (packet = samples[i]; packet.length--;)
			ASSERT_EQ(0, feed(variant->end, relay_endpoint(0), &packet));
	/* Of every type and size, with a good stamp and our session's id to get further. */
	for (int round = 0; round < 2 * 40 * ROUTE_MAX_PACKET; round++) {
		random_fill(&chance, packet.bytes, 150);
		packet.bytes[0] = round % 40;
		packet.length = round / 80;
		if (round / 40 % 2) {
			route_packet_stamp(&packet, magic, 1, 2);
			store64((__u8 *)header_of(&packet) + sizeof(__u64), SESSION);
			((struct route_header *)header_of(&packet))->session_version = 1;
		}
		ASSERT_EQ(0, feed(variant->end, relay_endpoint(0), &packet));
	}
	ASSERT_FALSE(next_datagram(variant->end, &packet, &to));
	ASSERT_EQ(0, read_all(variant->end));
	run(1000, DIRECT);
	ASSERT_TRUE(gets_through(!variant->end, DIRECT));
	ASSERT_EQ(2, client_stats().route_changes);
}

TEST_F(either, takes_only_a_whole_update_for_an_open_report)
{
	enum game_end end = variant->end;
	struct update update, other;
	int size;

	open_with_tickets();
	answer_report(&update, end);
	update_add_relay(&update, end, 0);
	size = update_seal(bytes, end, &update);
	for (int i = 0; i < size; i++) {
		ASSERT_EQ(RELAY_ERROR_UPDATE, read_update(end, bytes, i));
		bytes[i] ^= 1;
		ASSERT_EQ(RELAY_ERROR_UPDATE, read_update(end, bytes, size));
		bytes[i] ^= 1;
	}
	ASSERT_EQ(RELAY_ERROR_UPDATE, read_update(end, bytes, sizeof(bytes)));
	ASSERT_EQ(RELAY_ERROR_UPDATE, read_update(end, bytes, update_seal(bytes, !end, &update)));
	for (int fault = 0; fault < 5; fault++) {
		other = update;
		other.head.message = fault == 0 ? GAME_REPORT : GAME_UPDATE;
		other.head.sequence += (fault == 1) - (fault == 2);
		other.head.relay_count += fault == 3;
		for (int i = 0; fault == 4 && i < (end == CLIENT ? 16 : 8); i++)
			update_add_relay(&other, end, i);
		ASSERT_EQ(RELAY_ERROR_UPDATE, give_update(end, &other));
	}
	/* Of the answers to a report and to its repeat, the first to come counts. */
	run(1000, NOTHING);
	answer_report(&other, end);
	ASSERT_EQ(0, give_update(end, &update));
	ASSERT_EQ(RELAY_ERROR_UPDATE, give_update(end, &update));
	ASSERT_EQ(RELAY_ERROR_UPDATE, give_update(end, &other));
	/* Nor is one of an earlier life taken. */
	start_with_ticket(end);
	answer_report(&other, end);
	ASSERT_EQ(RELAY_ERROR_UPDATE, give_update(end, &update));
	ASSERT_EQ(0, give_update(end, &other));
}

TEST_F(either, survives_updates_that_are_sealed_but_random)
{
	enum game_end end = variant->end;
	struct route_packet report;
	struct game_report opened;
	struct update update;

	open_with_tickets();
	for (int round = 0; round < 2000; round++) {
		run(10, NOTHING);
		now_us += 10000000;
		tick(end);
		if (!write_report(end, &report)) {
			start_with_ticket(end);
			continue;
		}
		open_report(&opened, &report);
		random_fill(&chance, &update, sizeof(update));
		update.head.message = GAME_UPDATE;
		update.head.sequence = opened.sequence;
		update.head.timestamp_ms = round % 50 ? now_us / 1000 : update.head.timestamp_ms;
		update.head.kind %= 4;
		update.head.relay_count %= 18;
		update.head.token_count %= 9;
		update.size %= 1800;
		give_update(end, &update);
	}
}

TEST_HARNESS_MAIN
