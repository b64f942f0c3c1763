// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The exchange with the backend, once a second. A response is checked whole before any of it is used. */
#include <string.h>
#include <systemd/sd-daemon.h>

#include "agent.h"
#include "daemon/http_client.h"

#define UPDATE_PERIOD_NS XRELAY_NSEC_PER_SEC
#define UPDATE_TIMEOUT_MS 10000

struct fleet_view fleet = { .token_key = UNSET };

static struct event *timer;
static __u8 nonce[XRELAY_NONCE_SIZE];
static __u64 start_time, sent_ns;
static long failures_in_a_row;
static bool draining, backend_is_network_next;

static struct control_load measure_load(const __u64 *counters, __u64 now_ns)
{
	static __u64 before[CONTROL_COUNTERS];
	float rates[CONTROL_COUNTERS];

	for (int i = 0; i < CONTROL_COUNTERS; i++) {
		__u64 growth = sent_ns && counters[i] > before[i] ? counters[i] - before[i] : 0;

		rates[i] = (double)growth * XRELAY_NSEC_PER_SEC / (now_ns - sent_ns);
		before[i] = counters[i];
	}
	return (struct control_load){
		.sessions = counters[COUNTER_SESSIONS],
		.envelope_kbps_up = counters[COUNTER_ENVELOPE_KBPS_UP],
		.envelope_kbps_down = counters[COUNTER_ENVELOPE_KBPS_DOWN],
		.packets_sent_per_second = rates[COUNTER_PACKETS_SENT],
		.packets_received_per_second = rates[COUNTER_PACKETS_RECEIVED],
		.sent_kbps = rates[COUNTER_BYTES_SENT] * 8 / 1000,
		.received_kbps = rates[COUNTER_BYTES_RECEIVED] * 8 / 1000,
		.client_pings_per_second = rates[COUNTER_CLIENT_PING_PACKET_RECEIVED],
		.server_pings_per_second = rates[COUNTER_SERVER_PING_PACKET_RECEIVED],
		.relay_pings_per_second = rates[COUNTER_RELAY_PING_PACKET_RECEIVED],
		/* A relay that has lost its maps should get no new routes either. */
		.flags = draining || plane_fault() ? CONTROL_SHUTTING_DOWN : 0,
	};
}

/* It numbers the pong counters from 15, which is also the last of the pings'. */
static void renumber_for_network_next(__u64 *counters)
{
	for (int i = COUNTER_RELAY_PONG_PACKET_SENT; i <= COUNTER_RELAY_PONG_PACKET_UNKNOWN_RELAY;
	     i++) {
		counters[i - 1] += counters[i];
		counters[i] = 0;
	}
}

static const char *check_identity(const struct control_response *response)
{
	if (!endpoint_equal(response->public_address, settings.public_address))
		return "it has another RELAY_PUBLIC_ADDRESS on record for this relay";
	if (response->internal_address.address &&
	    response->internal_address.address != settings.internal_address)
		return "it has another RELAY_INTERNAL_ADDRESS on record for this relay";
	if (memcmp(response->relay_public_key, settings.public_key, XRELAY_KEY_SIZE) != 0)
		return "it has another RELAY_PUBLIC_KEY on record for this relay";
	return response->timestamp ? NULL : "its clock is not set";
}

static void adopt(const struct control_response *response, bool is_signed)
{
	struct route_token token;

	/* Whole seconds would jolt a clock that already agrees. */
	if (!fleet.state.timestamp || fleet_time() - response->timestamp > 1) {
		fleet.state.timestamp = response->timestamp;
		fleet.state.written_ns = monotonic_ns();
	}
	memcpy(fleet.state.magics, response->magics, sizeof(fleet.state.magics));
	memcpy(fleet.state.ping_key, response->ping_key, XRELAY_KEY_SIZE);
	memcpy(fleet.peers, response->peers, response->peer_count * sizeof(*fleet.peers));
	fleet.peer_count = response->peer_count;
	for (int key = 0; key < TOKEN_KEYS; key++)
		if (route_open(&token, sizeof(token), response->test_token,
			       settings.secret.token_keys[key]))
			fleet.token_key = key;
	backend_is_network_next = fleet.token_key == TOKEN_KEY_B && !is_signed;
	if (settings.token_key != UNSET && fleet.token_key == !settings.token_key)
		warn_rarely("the backend seals tokens with the other key: unset XRELAY_TOKEN_KEY");
	if (sodium_is_zero(response->ping_key, XRELAY_KEY_SIZE))
		warn_rarely("the backend's ping key is all zero, so anyone's pings are answered");
	plane_follow_fleet();
	pinger_follow_fleet();
}

static const char *take_response(const struct http_answer *answer)
{
	bool is_signed = control_response_is_signed(answer->body, answer->size, nonce,
						    &settings.secret);
	struct control_response response;
	const char *fault;

	if (answer->status != 200)
		return answer->fault ?: "its status is not 200";
	if (settings.require_signature && !is_signed)
		return "its response is not signed, and XRELAY_REQUIRE_SIGNATURE is set";
	fault = control_response_read(&response, answer->body, answer->size) ?:
			check_identity(&response);
	if (!fault)
		adopt(&response, is_signed);
	return fault;
}

static void succeeded(void)
{
	if (failures_in_a_row || !fleet.updates) {
		warnx("%s is in the fleet", settings.name);
		sd_notify(0, "STATUS=in the fleet");
	}
	failures_in_a_row = 0;
	fleet.updates++;
	fleet.answered_ns = monotonic_ns();
}

static void failed(const char *fault)
{
	fleet.failures++;
	if (!failures_in_a_row++)
		sd_notifyf(0, "STATUS=no backend: %s", fault);
	if (failures_in_a_row == settings.give_up_after)
		errx(EXIT_FAILURE, "giving up after %ld failed updates: %s", failures_in_a_row,
		     fault);
	warn_rarely("the update to the backend failed, and relaying goes on: %s", fault);
}

static void answered(const struct http_answer *answer, void *unused)
{
	const char *fault = take_response(answer);
	__u64 spent_ns = monotonic_ns() - sent_ns;

	if (fault)
		failed(fault);
	else
		succeeded();
	loop_schedule(timer, spent_ns < UPDATE_PERIOD_NS ? UPDATE_PERIOD_NS - spent_ns : 0);
}

static void send_update(void)
{
	static struct control_sample samples[CONTROL_MAX_SAMPLES];
	static __u8 body[CONTROL_MAX_SIZE];
	struct control_update update = { .address = settings.public_address,
					 .current_time = time(NULL),
					 .start_time = start_time,
					 .sample_count = pinger_samples(samples),
					 .samples = samples,
					 .version = "xrelay-" XRELAY_VERSION };
	__u64 now_ns = monotonic_ns();
	size_t size;

	plane_counters(update.counters);
	update.load = measure_load(update.counters, now_ns);
	sent_ns = now_ns;
	if (backend_is_network_next)
		renumber_for_network_next(update.counters);
	randombytes_buf(nonce, sizeof(nonce));
	size = control_update_seal(body, control_update_write(body, &update), nonce,
				   &settings.secret);
	http_post(&(struct http_post){ .url = settings.backend_url,
				       .path = CONTROL_PATH,
				       .type = "application/octet-stream",
				       .body = body,
				       .size = size,
				       .timeout_ms = UPDATE_TIMEOUT_MS,
				       .done = answered });
}

void updater_start(void)
{
	http_client_start("RELAY_BACKEND_URL", settings.backend_url);
	start_time = time(NULL);
	timer = loop_timer(send_update);
	loop_schedule(timer, 0);
}

void updater_drain(void)
{
	draining = true;
	if (evtimer_pending(timer, NULL))
		loop_schedule(timer, 0);
}

bool updater_is_draining(void)
{
	return draining;
}
