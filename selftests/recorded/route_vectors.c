// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Replays frames recorded from Network Next's relay and relay-xdp, from the file
 * that XRELAY_ROUTE_VECTORS names. The recordings are not part of this tree.
 */
#include "harness.h"
#include "vectors.h"

#define RECORDED(name) vectors("XRELAY_ROUTE_VECTORS", name)

static void set_state(struct relay *r, const json_t *state)
{
	r->state.timestamp = number(state, "timestamp");
	bytes(state, "current_magic", r->state.magics[MAGIC_CURRENT], 8);
	bytes(state, "previous_magic", r->state.magics[MAGIC_PREVIOUS], 8);
	bytes(state, "next_magic", r->state.magics[MAGIC_NEXT], 8);
	bytes(state, "ping_key", r->state.ping_key, XRELAY_KEY_SIZE);
	relay_apply(r);
}

static void set_up(struct relay *r, const json_t *scenario)
{
	const json_t *config = json_object_get(scenario, "config"), *peer;
	size_t i;

	relay_start(r, 16);
	r->config.public_address = inet_addr(text(config, "public_address"));
	r->config.internal_address = inet_addr(text(config, "internal_address"));
	r->config.port = htons(number(config, "port"));
	r->config.dedicated = json_is_true(json_object_get(config, "dedicated"));
	r->config.flags = json_is_true(json_object_get(config, "advanced_filter"));
	r->config.use_gateway = bytes(config, "gateway_mac", r->config.gateway_mac, ETH_ALEN) > 0;
	bytes(config, "secret_key", r->config.secret_key, XRELAY_KEY_SIZE);
	set_state(r, json_object_get(scenario, "state"));
	json_array_foreach(json_object_get(scenario, "relays"), i, peer)
		relay_add_peer(&r->maps, endpoint(json_string_value(peer)));
}

static bool step_reproduced(struct relay *r, const json_t *step)
{
	static const char *const verdicts[] = { "ABORTED", "DROP", "PASS", "TX" };
	struct frame expected;

	if (json_object_get(step, "state"))
		set_state(r, json_object_get(step, "state"));
	r->in.size = bytes(step, "in", r->in.bytes, FRAME_MAX);
	if (relay_run(r) < 0 || strcmp(verdicts[r->verdict], text(step, "verdict")) != 0)
		return false;
	for (int i = 0; i < 133; i++)
		if (r->changes[i] !=
		    number(json_object_get(step, "counters"), relay_counter_name(i) ?: ""))
			return false;
	if (r->verdict != XDP_TX)
		return r->verdict == XDP_DROP || bytes_are(step, "in", r->out.bytes, r->out.size);

	/* Where the recording has no UDP checksum, a right one is right too. */
	expected = r->out;
	frame_checksum(&expected);
	if (r->out.udp.check == expected.udp.check)
		r->out.udp.check = 0;
	return bytes_are(step, "out", r->out.bytes, r->out.size);
}

static bool session_reproduced(const struct relay *r, const json_t *expected)
{
	const struct route_ticket ticket = { .session_id = number(expected, "session_id"),
					     .session_version = number(expected,
								       "session_version") };
	struct route_session session = {};
	bool same = relay_session(r, &ticket, &session) &&
		    session.expire_timestamp == number(expected, "expire_timestamp") &&
		    session.first_hop == number(expected, "first_hop");

	for (int to = 0; to < ROUTE_DIRECTIONS; to++) {
		const json_t *lanes = json_object_get(expected, "sequences");
		struct endpoint hop = endpoint(text(expected, to == TO_NEXT ? "next" : "prev"));

		same &= session.addresses[to] == hop.address && session.ports[to] == hop.port &&
			session.ways[to].window.highest ==
				strtoull(json_string_value(json_array_get(lanes, to)), NULL, 16) &&
			session.control_windows[to].highest ==
				strtoull(json_string_value(json_array_get(lanes, 2 + to)), NULL,
					 16);
	}
	return same;
}

static bool peer_reproduced(const struct relay *r, const json_t *expected)
{
	const struct host peer = { .endpoint = endpoint(text(expected, "peer")) };
	struct whitelist_entry entry = {};

	return relay_whitelisted(r, &peer, &entry) &&
	       entry.expire_timestamp == number(expected, "expire_timestamp") &&
	       bytes_are(expected, "peer_mac", entry.link.peer_mac, ETH_ALEN) &&
	       bytes_are(expected, "relay_mac", entry.link.relay_mac, ETH_ALEN);
}

static bool map_reproduced(const struct relay *r, int map, const json_t *entries,
			   bool (*reproduced)(const struct relay *, const json_t *))
{
	size_t count = 0;
	__u64 key;

	for (; !bpf_map_get_next_key(map, count ? &key : NULL, &key); count++)
		if (count >= json_array_size(entries) ||
		    !reproduced(r, json_array_get(entries, count)))
			return false;
	return count == json_array_size(entries);
}

/* The note of the first step that went otherwise, or NULL. */
static const char *first_difference(const json_t *scenario)
{
	const json_t *final = json_object_get(scenario, "final"), *step;
	const char *difference = NULL;
	static struct relay r;
	size_t i;

	set_up(&r, scenario);
	json_array_foreach(json_object_get(scenario, "steps"), i, step)
		if (!difference && !step_reproduced(&r, step))
			difference = text(step, "note");
	if (!difference && (!map_reproduced(&r, r.maps.sessions, json_object_get(final, "sessions"),
					    session_reproduced) ||
			    !map_reproduced(&r, r.maps.whitelist,
					    json_object_get(final, "whitelist"), peer_reproduced)))
		difference = "the maps at the end";
	relay_stop(&r);
	return difference;
}

FIXTURE(recorded)
{
	const json_t *scenarios;
};

FIXTURE_SETUP(recorded)
{
	self->scenarios = RECORDED("scenarios");
	ASSERT_NE(NULL, self->scenarios);
}

FIXTURE_TEARDOWN(recorded)
{
}

RELAY_TEST(recorded, every_scenario_is_reproduced)
{
	const json_t *scenarios = self->scenarios, *scenario;
	size_t i;

	json_array_foreach(scenarios, i, scenario) {
		const char *difference = first_difference(scenario);

		TH_LOG("%s: %s", text(scenario, "name"), difference ?: "reproduced");
		EXPECT_EQ(NULL, difference);
	}
	EXPECT_LT(0, i);
}

RELAY_TEST(recorded, no_faulty_scenario_is_reproduced)
{
	const json_t *scenarios = RECORDED("legacy_scenarios"), *scenario;
	size_t i;

	json_array_foreach(scenarios, i, scenario) {
		const char *difference = first_difference(scenario);

		TH_LOG("%s differs at: %s", text(scenario, "name"), difference ?: "nothing");
		EXPECT_NE(NULL, difference);
	}
	EXPECT_LT(0, i);
}

#define for_each_primitive(name) \
	for (size_t i = 0; (item = json_array_get(json_object_get(primitives, name), i)); i++)

RELAY_TEST(recorded, primitives)
{
	__u8 key[XRELAY_KEY_SIZE], nonce[XRELAY_NONCE_SIZE], plain[71], result[111];
	const json_t *primitives = RECORDED("primitives"), *item;
	int checked = 0;

	for_each_primitive("stamps") {
		struct route_packet packet = { .length = number(item, "length") };

		bytes(item, "magic", key, 8);
		route_packet_stamp(&packet, key, inet_addr(text(item, "from")),
				   inet_addr(text(item, "to")));
		EXPECT_TRUE(bytes_are(item, "pittle", packet.bytes + 1, 2));
		EXPECT_TRUE(bytes_are(item, "chonkle", packet.bytes + 3, 15));
		checked |= 1;
	}
	for_each_primitive("header_tags") {
		struct route_ticket ticket = { .session_id = number(item, "session_id"),
					       .session_version = number(item, "session_version") };
		struct route_packet packet;

		bytes(item, "session_key", ticket.session_key, XRELAY_KEY_SIZE);
		route_packet_session(&packet, number(item, "type"), &ticket,
				     number(item, "sequence"));
		EXPECT_TRUE(bytes_are(item, "header", packet.bytes + 18, 25));
		checked |= 2;
	}
	for_each_primitive("ping_tokens") {
		struct route_ping_claim claim =
			route_ping_claim(ROUTE_SERVER_PING, number(item, "expire_timestamp"),
					 endpoint(text(item, "from")), endpoint(text(item, "to")));

		bytes(item, "ping_key", key, sizeof(key));
		route_ping_token(result, key, &claim);
		EXPECT_TRUE(bytes_are(item, "token", result, XRELAY_SHA256_SIZE));
		checked |= 4;
	}
	for (int kind = 0; kind < 2; kind++) {
		for_each_primitive(kind ? "route_tokens" : "continue_tokens") {
			size_t size = bytes(item, "plaintext", plain, sizeof(plain));

			bytes(item, "secret_key", key, sizeof(key));
			bytes(item, "nonce", nonce, sizeof(nonce));
			memcpy(result, nonce, XRELAY_NONCE_SIZE);
			route_seal_after_nonce(result, plain, size, key);
			EXPECT_TRUE(bytes_are(item, "sealed", result, ROUTE_SEALED_SIZE(size)));
			checked |= 8 << kind;
		}
	}
	EXPECT_EQ(31, checked);
}

TEST_HARNESS_MAIN
