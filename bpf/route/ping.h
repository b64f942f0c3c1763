/* SPDX-License-Identifier: GPL-2.0 */
/* Pings of clients, servers and relays, and the pongs of relays. */
#ifndef XRELAY_BPF_ROUTE_PING_H
#define XRELAY_BPF_ROUTE_PING_H

#include "crypto/crypto.h"
#include "route/whitelist.h"

struct ping_rule {
	__u8 size;
	__u8 pong_size; /* which is also where the expiry is */
	__u8 received;
	__u8 wrong_size;
	__u8 expired;
	__u8 unverified;
	__u8 answered;
};

#define PING_RULE(family, ping, answer)                                 \
	((const struct ping_rule){                                      \
		.size = sizeof(ping),                                   \
		.pong_size = ROUTE_PONG_SIZE(ping),                     \
		.received = COUNTER_##family##_PACKET_RECEIVED,         \
		.wrong_size = COUNTER_##family##_PACKET_WRONG_SIZE,     \
		.expired = COUNTER_##family##_PACKET_EXPIRED,           \
		.unverified = COUNTER_##family##_PACKET_DID_NOT_VERIFY, \
		.answered = COUNTER_##answer,                           \
	})

/* Taken out of the packet, since a global function cannot be given that. */
struct ping_proof {
	struct route_ping_claim claim;
	__u8 token[XRELAY_SHA256_SIZE];
};

/* Global, so that the verifier goes through the loop only once. */
__noinline int ping_verify_old_keys(struct ping_proof *proof)
{
	struct xrelay_snapshot *snapshot = map_only_value(&snapshot_map);
	struct xrelay_stats *stats = map_only_value(&stats_map);
	__u32 count;

	if (!proof || !snapshot || !stats)
		return false;
	count = READ_ONCE(snapshot->old_key_count);
	for (__u32 age = 1; age <= OLD_PING_KEYS; age++) {
		struct old_ping_key *old = &snapshot->old_keys[(count - age) % OLD_PING_KEYS];

		/* Either way round, since the clock may be set back. */
		if (!old->retired_timestamp ||
		    snapshot->now - old->retired_timestamp + PING_KEY_GRACE > 2L * PING_KEY_GRACE)
			return false;
		if (crypto_ping_verify(old->key, proof->token, &proof->claim)) {
			stats->ROUTE_OLD_PING_KEY++;
			return true;
		}
	}
	return false;
}

static __always_inline bool ping_verify(const struct route *route, struct ping_proof *proof,
					__be32 address)
{
	const struct snapshot_slot *slot = SNAPSHOT_SLOT_FOR(route->snapshot, ping_key);

	/* A key of zeros is one that was never set, and everybody knows it. */
	if (words_are_zero(slot->state.ping_key, XRELAY_KEY_SIZE) &&
	    !route->frame->config->accept_zero_ping_key)
		return false;
	proof->claim.to_address = address;
	return crypto_ping_verify((__u8 *)slot->state.ping_key, proof->token, &proof->claim) ||
	       ping_verify_old_keys(proof);
}

/* Leaves in the claim the address of ours that the token names. */
static __always_inline bool ping_authentic(const struct route *route, __u8 type,
					   struct ping_proof *proof)
{
	const struct xrelay_config *config = route->frame->config;
	__be32 internal = config_internal_address(config);

	proof->claim.from_address = route_sender_address(route);
	/* NAT may change a client's port, so its token names none. */
	if (type != ROUTE_CLIENT_PING)
		proof->claim.from_port = route_sender_port(route);
	proof->claim.to_port = config->port;
	if (ping_verify(route, proof, config->public_address))
		return true;
	return type == ROUTE_RELAY_PING && internal != config->public_address &&
	       ping_verify(route, proof, internal);
}

static __always_inline bool ping_from_known_relay(const struct route *route)
{
	const struct relay_key key = { .port = route_sender_port(route),
				       .address = route_sender_address(route) };

	return bpf_map_lookup_elem(&relay_map, &key);
}

static __always_inline void ping_reflect(struct route *route, __u8 type, __be32 named_address)
{
	const struct frame *frame = route->frame;
	struct departure *out = route->out;
	__u8 mode = frame->config->address_mode;

	out->link = link_back(frame);
	out->to_address = route_sender_address(route);
	out->to_port = route_sender_port(route);
	out->from_address = frame->headers->ip.daddr;
	if (mode == XRELAY_ADDRESS_INTERNAL && type == ROUTE_SERVER_PING)
		out->from_address = frame->config->public_address;
	route->stamp = route_hop(route,
				 mode == XRELAY_ADDRESS_NAT ? named_address : out->from_address,
				 out->to_address);
}

static __always_inline struct outcome ping_answer(struct route *route, __u8 type,
						  const struct ping_rule rule)
{
	__u8 *packet = route_packet(route, rule.size);
	struct ping_proof proof = {};
	struct outcome admission;

	/* Or the compiler tests the bounds a second time, and the verifier loses the thread. */
	barrier_var(packet);
	stats_add(route->frame->stats, rule.received, 1);
	if (route->frame->length != rule.size || !packet)
		return DROP_FOR(rule.wrong_size);
	proof.claim.expire_timestamp = load64(packet + rule.pong_size);
	if (route_expired(route, proof.claim.expire_timestamp))
		return DROP_FOR(rule.expired);
	if (type == ROUTE_RELAY_PING && !ping_from_known_relay(route))
		return DROP(RELAY_PING_PACKET_UNKNOWN_RELAY);
	words_copy(proof.token, packet + rule.size - sizeof(proof.token), sizeof(proof.token));
	if (!ping_authentic(route, type, &proof))
		return DROP_FOR(rule.unverified);
	admission = whitelist_admit(route, type == ROUTE_CLIENT_PING);
	if (admission.action != ACTION_CONTINUE)
		return admission;

	packet[0] = type + 1;
	route->out->length = rule.pong_size;
	ping_reflect(route, type, proof.claim.to_address);
	return OUTCOME(SEND, rule.answered);
}

static __always_inline struct outcome ping_from_client(struct route *route)
{
	return ping_answer(route, ROUTE_CLIENT_PING,
			   PING_RULE(CLIENT_PING, struct route_client_ping,
				     CLIENT_PING_PACKET_RESPONDED_WITH_PONG));
}

static __always_inline struct outcome ping_from_server(struct route *route)
{
	return ping_answer(route, ROUTE_SERVER_PING,
			   PING_RULE(SERVER_PING, struct route_server_ping,
				     SERVER_PING_PACKET_RESPONDED_WITH_PONG));
}

static __always_inline struct outcome ping_from_relay(struct route *route)
{
	return ping_answer(route, ROUTE_RELAY_PING,
			   PING_RULE(RELAY_PING, struct route_relay_ping, RELAY_PONG_PACKET_SENT));
}

/* The manager that sent the ping times the round trip. */
static __always_inline struct outcome pong_from_relay(const struct route *route,
						      struct whitelist_entry *sender)
{
	route->frame->stats->RELAY_PONG_PACKET_RECEIVED++;
	if (route->frame->length != ROUTE_PONG_SIZE(struct route_relay_ping))
		return DROP(RELAY_PONG_PACKET_WRONG_SIZE);
	if (!ping_from_known_relay(route))
		return DROP(RELAY_PONG_PACKET_UNKNOWN_RELAY);
	whitelist_refresh(route, sender);
	return PASS(ROUTE_PONG_PASSED);
}

#endif /* XRELAY_BPF_ROUTE_PING_H */
