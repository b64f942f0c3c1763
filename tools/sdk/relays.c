// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The relays that an end pings, to be let in and to measure them. */
#include <sodium.h>

#include "end.h"

static struct endpoint target_endpoint(const struct game_ping_target *target)
{
	return (struct endpoint){ target->address, target->port };
}

static struct relay_probe *find_relay(struct relay_probe *relays, size_t count,
				      struct endpoint address)
{
	for (size_t i = 0; i < count; i++)
		if (endpoint_equal(target_endpoint(&relays[i].target), address))
			return &relays[i];
	return NULL;
}

void relays_set(struct end *end, const struct game_ping_target *targets, size_t count, __u64 expiry)
{
	struct relay_probe old[GAME_CLIENT_RELAYS];

	memcpy(old, end->relays, sizeof(old));
	for (size_t i = 0; i < count; i++) {
		const struct relay_probe *known = find_relay(old, end->relay_count,
							     target_endpoint(&targets[i]));

		end->relays[i] = known ? *known : (struct relay_probe){};
		end->relays[i].target = targets[i];
		/* A relay's pong has no tag, so only its sequence keeps strangers from forging it. */
		if (!known)
			end->relays[i].probe.history.next_sequence = (__u64)randombytes_random()
								     << 8;
		/* Its old token may have been the reason. */
		if (!probe_is_alive(&end->relays[i].probe, end->now_ns))
			end->relays[i].pings = 0;
	}
	end->relay_count = count;
	end->ping_expiry = expiry;
}

int relays_set_by_caller(struct end *end, const relay_PingTarget *targets, int count, int limit,
			 __u64 expiry)
{
	struct game_ping_target own[GAME_CLIENT_RELAYS] = {};

	if (count < 0 || count > limit || (count && !targets))
		return RELAY_ERROR;
	for (int i = 0; i < count; i++) {
		struct endpoint address = endpoint_from(&targets[i].address);

		own[i].address = address.address;
		own[i].port = address.port;
		memcpy(own[i].token, targets[i].token, sizeof(own[i].token));
	}
	relays_set(end, own, count, expiry);
	return 0;
}

void ping_relay(struct end *end, struct relay_probe *relay, const __u64 *session_id)
{
	__u8 body[sizeof(struct route_client_ping) - sizeof(struct route_prefix)], *next = body;

	/* While the backend is away, the tokens run out, and the relays are no worse for that. */
	if (end->updated_ns && has_expired(end->ping_expiry - 1, end->clock_offset_ns, end->now_ns))
		return;
	relay->pings++;
	store64(next, probe_ping(&relay->probe, end->now_ns));
	if (session_id)
		store64(next += sizeof(__u64), *session_id);
	store64(next += sizeof(__u64), end->ping_expiry);
	memcpy(next += sizeof(__u64), relay->target.token, sizeof(relay->target.token));
	send_plain(end, session_id ? ROUTE_CLIENT_PING : ROUTE_SERVER_PING,
		   target_endpoint(&relay->target), body,
		   next + sizeof(relay->target.token) - body);
}

bool relays_take_pong(struct end *end, const struct arrival *arrival)
{
	struct relay_probe *relay = find_relay(end->relays, end->relay_count, arrival->from);

	return relay && probe_pong(&relay->probe, load64(arrival->body), end->now_ns);
}

int relays_get(const struct end *end, int index, relay_Address *address, relay_Path *path)
{
	if (index < 0 || (size_t)index >= end->relay_count || !path)
		return RELAY_ERROR;
	if (address)
		*address = address_from(target_endpoint(&end->relays[index].target));
	*path = path_for_caller(probe_sparse_path(&end->relays[index].probe, end->now_ns));
	return 0;
}
