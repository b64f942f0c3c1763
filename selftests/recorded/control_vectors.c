// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Replays the exchange between relay and backend, as recorded from Network Next and
 * relay-xdp, from the file that XRELAY_CONTROL_VECTORS names.
 */
#include <kselftest_harness.h>
#include <math.h>

#include "optimizer/optimizer.h"
#include "roster.h"
#include "route_pings.h"
#include "route_seal.h"
#include "vectors.h"

#define RECORDED(name) vectors("XRELAY_CONTROL_VECTORS", name)
#define for_each_in(item, list) \
	for (size_t index = 0; ((item) = json_array_get(list, index)); index++)
#define for_each_recorded(item, name)                  \
	ASSERT_LT(0, json_array_size(RECORDED(name))); \
	for_each_in(item, RECORDED(name))

static struct fleet_secret secret_of(const json_t *keys, bool at_relay)
{
	__u8 private_key[XRELAY_KEY_SIZE], public_key[XRELAY_KEY_SIZE];
	struct fleet_secret secret = {};

	bytes(keys, at_relay ? "relay_private_key" : "backend_private_key", private_key, 32);
	bytes(keys, at_relay ? "backend_public_key" : "relay_public_key", public_key, 32);
	(at_relay ? fleet_secret_at_relay : fleet_secret_at_backend)(&secret, private_key,
								     public_key);
	return secret;
}

static struct fleet_secret secret_for(const json_t *vector, bool at_relay)
{
	return secret_of(json_array_get(RECORDED("key_derivation"), number(vector, "keys")),
			 at_relay);
}

TEST(keys_and_ids)
{
	const json_t *item;

	for_each_recorded(item, "key_derivation") {
		struct fleet_secret relay = secret_of(item, true), backend = secret_of(item, false);

		EXPECT_EQ(0, memcmp(&relay, &backend, sizeof(relay)));
		EXPECT_TRUE(bytes_are(item, "secret_key_a", relay.token_keys[TOKEN_KEY_A], 32));
		EXPECT_TRUE(bytes_are(item, "secret_key_b", relay.token_keys[TOKEN_KEY_B], 32));
	}
	for_each_recorded(item, "relay_ids") {
		EXPECT_EQ(number(item, "id"), endpoint_relay_id(endpoint(text(item, "address"))));
	}
}

/* With a @fleet, samples name their relays by index. */
static struct control_update load_update(const json_t *fields, const struct fleet *fleet)
{
	static struct control_sample samples[CONTROL_MAX_SAMPLES];
	struct control_update update = {
		.address = endpoint(text(fields, "address")),
		.current_time = number(fields, "current_time"),
		.start_time = number(fields, "start_time"),
		.samples = samples,
		.load = { number(fields, "session_count"), number(fields, "envelope_kbps_up"),
			  number(fields, "envelope_kbps_down"),
			  real(fields, "packets_sent_per_second"),
			  real(fields, "packets_received_per_second"),
			  real(fields, "bandwidth_sent_kbps"),
			  real(fields, "bandwidth_received_kbps"),
			  real(fields, "client_pings_per_second"),
			  real(fields, "server_pings_per_second"),
			  real(fields, "relay_pings_per_second"), number(fields, "relay_flags") },
	};
	const json_t *item;

	snprintf(update.version, sizeof(update.version), "%s", text(fields, "relay_version"));
	for_each_in(item, json_object_get(fields, "samples"))
		samples[update.sample_count++] = (struct control_sample){
			fleet ? fleet->relays[number(item, "relay")].id : number(item, "relay_id"),
			{ number(item, "rtt"), number(item, "jitter"), number(item, "packet_loss") }
		};
	for_each_in(item, json_object_get(fields, "counters"))
		update.counters[index] = strtoull(json_string_value(item), NULL, 16);
	return update;
}

TEST(updates_are_written_and_read)
{
	__u8 body[CONTROL_MAX_SIZE], plain[CONTROL_MAX_SIZE], nonce[XRELAY_NONCE_SIZE];
	const json_t *item;

	for_each_recorded(item, "update_requests") {
		struct fleet_secret relay = secret_for(item, true),
				    backend = secret_for(item, false);
		struct control_update update = load_update(json_object_get(item, "fields"), NULL);
		size_t size = control_update_write(body, &update);

		EXPECT_TRUE(bytes_are(item, "plain", body, size));
		bytes(item, "nonce", nonce, sizeof(nonce));
		size = control_update_seal(body, size, nonce, &relay);
		EXPECT_TRUE(bytes_are(item, "body", body, size));

		memset(&update, 0xff, sizeof(update));
		size = control_update_open(plain, body, size, &backend);
		ASSERT_EQ(NULL, control_update_read(&update, plain, size));
		EXPECT_TRUE(bytes_are(item, "plain", body, control_update_write(body, &update)));
	}
}

TEST(bad_updates_are_refused)
{
	__u8 body[CONTROL_MAX_SIZE], plain[CONTROL_MAX_SIZE];
	const json_t *item;

	for_each_recorded(item, "bad_update_requests") {
		struct fleet_secret secret = secret_for(item, false);
		size_t size = bytes(item, "body", body, sizeof(body));
		struct control_update update;

		if (!size)
			size = bytes(item, "plain", plain, sizeof(plain));
		else if (control_update_sender(&update.address, body, size))
			continue;
		else
			size = control_update_open(plain, body, size, &secret);
		EXPECT_NE(NULL, control_update_read(&update, plain, size));
	}
}

static struct control_response load_response(const json_t *fields)
{
	static struct control_peer peers[CONTROL_MAX_PEERS];
	struct control_response response = {
		.timestamp = number(fields, "timestamp"),
		.peers = peers,
		.public_address = endpoint(text(fields, "public_address")),
		.internal_address = endpoint(text(fields, "internal_address")),
	};
	const json_t *item;

	for_each_in(item, json_object_get(fields, "relays"))
		peers[response.peer_count++] =
			(struct control_peer){ number(item, "id"),
					       control_address(endpoint(text(item, "address"))),
					       number(item, "internal") };
	snprintf(response.target_version, sizeof(response.target_version), "%s",
		 text(fields, "target_version"));
	bytes(fields, "upcoming_magic", response.magics[MAGIC_NEXT], 8);
	bytes(fields, "current_magic", response.magics[MAGIC_CURRENT], 8);
	bytes(fields, "previous_magic", response.magics[MAGIC_PREVIOUS], 8);
	bytes(fields, "relay_public_key", response.relay_public_key, 32);
	bytes(fields, "backend_public_key", response.backend_public_key, 32);
	bytes(fields, "test_token", response.test_token, sizeof(response.test_token));
	bytes(fields, "ping_key", response.ping_key, 32);
	return response;
}

TEST(responses_are_written_and_read)
{
	__u8 body[CONTROL_MAX_SIZE], again[CONTROL_MAX_SIZE];
	const json_t *item;

	for_each_recorded(item, "update_responses") {
		struct control_response response = load_response(json_object_get(item, "fields"));
		struct fleet_secret secret = secret_for(item, true);
		size_t size = control_response_write(body, &response);
		struct route_token token;

		EXPECT_TRUE(bytes_are(item, "body", body, size));
		for (size_t cut = 0; cut < size; cut++) {
			EXPECT_NE(NULL, control_response_read(&response, body, cut));
		}
		memset(&response, 0xff, sizeof(response));
		ASSERT_EQ(NULL, control_response_read(&response, body, size));
		EXPECT_TRUE(
			bytes_are(item, "body", again, control_response_write(again, &response)));
		EXPECT_TRUE(sodium_is_zero(response.test_token, sizeof(response.test_token)) ||
			    route_open(&token, sizeof(token), response.test_token,
				       secret.token_keys[TOKEN_KEY_B]));
	}
}

TEST(ping_statistics)
{
	const json_t *item, *ping;

	for_each_recorded(item, "ping_stats") {
		struct ping_history history = {};
		struct ping_figures figures;

		for (size_t i = 0; (ping = json_array_get(json_object_get(item, "pings_us"), i));
		     i++) {
			__u64 pong_us = json_integer_value(json_array_get(ping, 1));

			ping_sent(&history, json_integer_value(json_array_get(ping, 0)) * 1000);
			if (pong_us)
				ping_answered(&history, i, pong_us * 1000);
		}
		figures = ping_figures(&history, number(item, "now_us") * 1000, PING_WINDOW_NS);
		EXPECT_TRUE(fabs(figures.rtt_ns / 1e6 - real(item, "rtt_ms")) < 0.001);
		EXPECT_TRUE(fabs(figures.jitter_ns / 1e6 - real(item, "jitter_ms")) < 0.001);
		EXPECT_TRUE(fabs(ping_loss(figures, 1000000) / 1e4 - real(item, "loss_percent")) <
			    0.001);
	}
}

static struct roster *replay_updates(const json_t *vector)
{
	struct fleet *fleet = calloc(1, sizeof(*fleet) + FLEET_MAX_RELAYS * sizeof(*fleet->relays));
	const __u8 private_key[XRELAY_KEY_SIZE] = { 1 };
	struct roster *roster;
	const json_t *item;

	for_each_in(item, json_object_get(vector, "relays")) {
		struct fleet_relay *relay = &fleet->relays[fleet->count++];

		relay->id = number(item, "id");
		relay->address = endpoint(text(item, "address"));
		snprintf(relay->name, sizeof(relay->name), "%s", text(item, "name"));
	}
	roster = roster_new(fleet, private_key, false, NULL);
	for_each_in(item, json_object_get(vector, "updates")) {
		struct control_update update = load_update(item, fleet);

		roster_record(roster, number(item, "relay"), &update, number(item, "time"));
	}
	return roster;
}

/* The recordings give such a link a cost. */
static bool has_a_dead_direction(const struct roster *roster, size_t a, size_t b)
{
	return roster->links[a * roster->fleet->count + b].figures.loss == CONTROL_ALL_LOST ||
	       roster->links[b * roster->fleet->count + a].figures.loss == CONTROL_ALL_LOST;
}

TEST(costs_and_the_list_of_relays)
{
	const json_t *item;

	for_each_recorded(item, "cost_derivation") {
		struct link_limits limits = { number(item, "max_jitter"),
					      real(item, "max_packet_loss") };
		struct roster *roster = replay_updates(item);
		__u8 *costs = alloca(pair_count(roster->fleet->count));
		char csv[4096] = "";
		FILE *stream = fmemopen(csv, sizeof(csv), "w");

		roster_costs(roster, limits, number(item, "now"), costs);
		for (size_t a = 1; a < roster->fleet->count; a++) {
			for (size_t b = 0; b < a; b++) {
				EXPECT_EQ(has_a_dead_direction(roster, a, b) ?
						  COST_NONE :
						  element(item, "costs", pair_index(a, b)),
					  costs[pair_index(a, b)]);
			}
		}
		roster_write_csv(roster, number(item, "now"), stream);
		fclose(stream);
		EXPECT_STREQ(text(item, "relays_csv"), csv);
	}
}

TEST_HARNESS_MAIN
