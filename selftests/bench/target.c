// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The loads of routes. They use nothing of a relay but the wire and its six maps. */
#include <err.h>
#include <sodium.h>
#include <string.h>

#include <bpf/bpf.h>

#include "bench.h"
#include "fatal.h"
#include "sessions.h"

#define NOW 1800000000
#define FAR_FUTURE (NOW + 86400)
/* Envelopes are enforced, and this one is never reached. */
#define KBPS 1000000000

static const struct xrelay_state_value state = {
	.state = { .timestamp = NOW,
		   .magics = { "current", "former", "coming" },
		   .ping_key = "the ping key of the benchmark.." },
};
static const __u8 secret_key[XRELAY_KEY_SIZE] = "the token key of the benchmark.";

static struct host relay_host(void)
{
	return host_make(BENCH_RELAY_ADDRESS, BENCH_RELAY_PORT);
}

static struct host client_host(__u32 session)
{
	return host_make(bench_client_address(session), bench_client_port(session));
}

static struct host server_host(__u32 session)
{
	return host_make(bench_server_address(session), BENCH_SERVER_PORT);
}

static struct route_ticket ticket_of(const struct target *target, __u32 session)
{
	__u64 random = session;
	struct route_ticket ticket = { .session_id = bench_session_id(target->seed, session),
				       .session_version = 1,
				       .expire_timestamp = FAR_FUTURE,
				       .kbps_up = KBPS,
				       .kbps_down = KBPS };

	for (size_t i = 0; i < XRELAY_KEY_SIZE; i += 8)
		store64(ticket.session_key + i, random_next(&random));
	return ticket;
}

static void wrap(struct frame *frame, struct host from, struct route_packet *packet)
{
	struct host relay = relay_host();

	route_packet_stamp(packet, state.state.magics[MAGIC_CURRENT], from.endpoint.address,
			   relay.endpoint.address);
	frame_build(frame, &from, &relay, packet->bytes, packet->length);
}

static void ping_frame(const struct target *target, enum route_type type, struct host from,
		       struct frame *frame)
{
	struct route_ping_claim claim = route_ping_claim(type, FAR_FUTURE, from.endpoint,
							 relay_host().endpoint);
	struct route_packet packet;

	route_packet_ping(&packet, type, 1, 1, state.state.ping_key, &claim);
	if (target->stubbed)
		memset(packet.bytes + packet.length - XRELAY_SHA256_SIZE, 0, XRELAY_SHA256_SIZE);
	wrap(frame, from, &packet);
}

static void request_frame(const struct target *target, __u32 session, __u32 hosts,
			  struct frame *frame)
{
	static const __u8 zeros[ROUTE_SEALED_SIZE(sizeof(struct route_token))];
	struct route_ticket ticket = ticket_of(target, session);
	struct host client = client_host(hosts);
	struct route_token token = route_token_for(&ticket,
						   (struct endpoint){ client.endpoint.address, 0 },
						   server_host(hosts).endpoint);
	struct route_packet packet;

	route_packet_start(&packet, ROUTE_REQUEST);
	if (target->stubbed) {
		route_packet_append(&packet, zeros, XRELAY_NONCE_SIZE);
		route_packet_append(&packet, &token, sizeof(token));
		route_packet_append(&packet, zeros, XRELAY_AUTHENTICATOR_SIZE);
	} else {
		route_packet_append_token(&packet, &token, sizeof(token), secret_key);
	}
	route_packet_append(&packet, zeros, sizeof(zeros));
	wrap(frame, client, &packet);
}

static void forward_frame(struct target *target, __u32 session, size_t payload, struct frame *frame)
{
	static const __u8 zeros[ROUTE_MAX_PAYLOAD];
	struct route_ticket ticket = ticket_of(target, session);
	bool up = random_next(&target->random) & 1;
	enum route_type type = up ? ROUTE_CLIENT_TO_SERVER : ROUTE_SERVER_TO_CLIENT;
	const struct route_header header = { ++target->sequences[session][up], ticket.session_id,
					     ticket.session_version };
	__u64 tag = target->stubbed ? 0 : route_header_tag(ticket.session_key, type, &header);
	struct route_packet packet;

	route_packet_start(&packet, type);
	route_packet_append(&packet, &header, sizeof(header));
	route_packet_append(&packet, &tag, sizeof(tag));
	route_packet_append(&packet, zeros, payload);
	wrap(frame, up ? client_host(session) : server_host(session), &packet);
}

static void junk_frame(struct target *target, size_t payload, struct frame *frame)
{
	struct host from = client_host(random_below(&target->random, 100000));
	struct host relay = relay_host();
	__u8 junk[ROUTE_MAX_PAYLOAD] = {};

	random_fill(&target->random, junk, sizeof(struct route_prefix));
	frame_build(frame, &from, &relay, junk, payload);
}

void target_next_frame(struct target *target, struct load load, struct frame *frame)
{
	__u32 session;

	if (load_is_for_turn(load))
		return allocations_frame(&target->allocations, load, target->frames++, frame);
	if (load_is_for_rooms(load))
		return rooms_frame(&target->rooms, load, target->frames++, frame);
	if (++target->frames % (load.run ?: 1) == 0)
		target->session = random_below(&target->random, target->sessions);
	session = target->session;
	switch (load.kind) {
	case LOAD_FORWARD:
		return forward_frame(target, session, load.payload, frame);
	case LOAD_ROUTE_REQUEST:
		return request_frame(target, target->sessions + target->extra_sessions++, session,
				     frame);
	case LOAD_PING:
		return ping_frame(target, ROUTE_CLIENT_PING, client_host(session), frame);
	default:
		return junk_frame(target, load.payload, frame);
	}
}

__u64 target_progress(const struct target *target, struct load load)
{
	__u64 counters[XRELAY_COUNTER_SLOTS];

	if (relay_read_counters(&target->maps, counters))
		err(1, "cannot read stats_map");
	if (load_is_for_rooms(load))
		return counters[COUNTER_EDGEGAP_FORWARDED] + counters[COUNTER_PROMUL_FORWARDED];
	return counters[load.kind == LOAD_JUNK ? COUNTER_BASIC_PACKET_FILTER_DROPPED_PACKET :
						 COUNTER_PACKETS_SENT];
}

static bool answers_ping(const struct target *target, enum route_type type, struct host from)
{
	struct frame frame;

	ping_frame(target, type, from, &frame);
	return frame_run(target->program, &frame, NULL, NULL) == XDP_TX;
}

void target_grow(struct target *target, __u32 sessions)
{
	target->first_sequence += target->turns + 1;
	target->turns = 0;
	target->sequences =
		allocated(reallocarray(target->sequences, sessions, sizeof(*target->sequences)));
	for (; target->sessions < sessions; target->sessions++) {
		__u32 session = target->sessions;
		struct frame frame;

		memset(target->sequences[session], 0, sizeof(*target->sequences));
		request_frame(target, session, session, &frame);
		if ((session < BENCH_SERVERS &&
		     !answers_ping(target, ROUTE_SERVER_PING, server_host(session))) ||
		    !answers_ping(target, ROUTE_CLIENT_PING, client_host(session)) ||
		    frame_run(target->program, &frame, NULL, NULL) != XDP_TX)
			errx(1, "the relay refused session %u: give it room for %u", session + 1,
			     sessions);
	}
}

void target_shrink(struct target *target, __u32 sessions)
{
	struct bpf_map_info info = {};

	/* Other relays key their sessions by id and version, a word each. */
	bpf_obj_get_info_by_fd(target->maps.sessions, &info, &(__u32){ sizeof(info) });
	for (__u32 i = sessions; i < target->sessions + target->extra_sessions; i++) {
		struct route_ticket ticket = ticket_of(target, i);
		__u64 key[] = { ticket.session_id, ticket.session_version };

		if (info.key_size == sizeof(key[0]))
			key[0] = session_map_key(ticket.session_id, ticket.session_version);
		bpf_map_delete_elem(target->maps.sessions, key);
	}
	target->sessions = sessions;
	target->extra_sessions = 0;
}

void target_open(struct target *target, const char *pins, bool advanced_filter)
{
	struct host relay = relay_host();
	struct xrelay_config config = {
		.public_address = relay.endpoint.address,
		.internal_address = relay.endpoint.address,
		.port = relay.endpoint.port,
		.flags = advanced_filter ? XRELAY_ADVANCED_FILTER : 0,
	};

	*target = (struct target){ .program = relay_pin_open(pins, "prog"), .random = 1 };
	randombytes_buf(&target->seed, sizeof(target->seed));
	memcpy(config.secret_key, secret_key, sizeof(secret_key));
	/* Without BPF_F_LOCK, which another relay's state_map would refuse. */
	if (target->program < 0 || relay_maps_open(&target->maps, pins) ||
	    relay_write_config(&target->maps, &config) ||
	    bpf_map_update_elem(target->maps.state, &(__u32){ 0 }, &state, BPF_ANY))
		errx(1, "%s must hold 'prog' and the six route maps", pins);
	target->stubbed = !answers_ping(target, ROUTE_SERVER_PING, server_host(0));
}
