// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Clients, permissions and channels: each is written to the program's map, and kept here too. */
#include <sys/param.h>

#include "hops.h"

/* When the table is this full, what is left goes to allocations that have few. */
#define CROWDED (TURN_GRANTS / 4 * 3)
#define FEW 8

static void *all;

struct grant *grant_find(__u64 key)
{
	return keyed_find(&all, key);
}

static struct grant *unended(struct grant *grant)
{
	return grant && grant->value.bound_until_ns > monotonic_ns() ? grant : NULL;
}

struct grant *grant_for_peer(const struct allocation *allocation, const union xrelay_ip *peer,
			     __be16 port)
{
	return unended(
		grant_find(turn_peer_key(config.seed, allocation->book.allocation, peer, port)));
}

struct grant *grant_for_channel(const struct allocation *allocation, __be16 channel)
{
	return unended(
		grant_find(turn_client_key(config.seed, &allocation->shared->flow, channel)));
}

void grant_adopt(struct allocation *allocation, const struct turn_grant *value)
{
	struct grant *grant = grant_find(value->key);

	if (grant) {
		hop_hold(grant->value.hop, -1);
		grant->value = *value;
	} else {
		grant = allocated(malloc(sizeof(*grant)));
		grant->value = *value;
		keyed_add(&all, grant);
		LIST_INSERT_HEAD(&allocation->grants, grant, siblings);
		allocation->grant_counts[value->kind]++;
		tally.grants++;
	}
	hop_hold(value->hop, 1);
	allocation->next_expiry_ns = MIN(allocation->next_expiry_ns, value->bound_until_ns);
}

static bool put(struct allocation *allocation, struct turn_grant value)
{
	const struct grant *old = grant_find(value.key);

	value.allocation = allocation->book.allocation;
	/* Two whose keys meet must not take each other's place. */
	if (old && (old->value.allocation != value.allocation || old->value.kind != value.kind))
		return false;
	if (bpf_map_update_elem(maps.grants, &value.key, &value, BPF_ANY)) {
		warn_rarely("cannot write to turn_grant_map: %m");
		return false;
	}
	grant_adopt(allocation, &value);
	return true;
}

static void remove_grant(struct allocation *allocation, struct grant *grant)
{
	bpf_map_delete_elem(maps.grants, &grant->value.key);
	keyed_remove(&all, grant);
	LIST_REMOVE(grant, siblings);
	allocation->grant_counts[grant->value.kind]--;
	tally.grants--;
	hop_hold(grant->value.hop, -1);
	free(grant);
}

/* Each is called grant in turn, and may be removed. */
#define for_each_grant(allocation)                                           \
	for (struct grant *grant = LIST_FIRST(&(allocation)->grants), *next; \
	     grant && (next = LIST_NEXT(grant, siblings), true); grant = next)

void grants_expire(struct allocation *allocation, __u64 now_ns)
{
	if (allocation->next_expiry_ns > now_ns)
		return;
	allocation->next_expiry_ns = UINT64_MAX;
	for_each_grant(allocation) {
		if (grant->value.bound_until_ns <= now_ns)
			remove_grant(allocation, grant);
		else
			allocation->next_expiry_ns = MIN(allocation->next_expiry_ns,
							 grant->value.bound_until_ns);
	}
}

void grants_remove_all(struct allocation *allocation)
{
	for_each_grant(allocation)
		remove_grant(allocation, grant);
}

bool grants_have_room(struct allocation *allocation, __u32 permissions, __u32 channels)
{
	bool crowded = tally.grants >= CROWDED;

	grants_expire(allocation, monotonic_ns());
	return tally.grants + permissions + 2 * channels <= TURN_GRANTS &&
	       (!permissions || allocation->grant_counts[TURN_GRANT_PERMISSION] + permissions <=
					(crowded ? FEW : MAX_PERMISSIONS)) &&
	       (!channels || allocation->grant_counts[TURN_GRANT_CHANNEL_UP] + channels <=
				     (crowded ? FEW : MAX_CHANNELS));
}

bool grant_client(struct allocation *allocation)
{
	return put(allocation,
		   (struct turn_grant){
			   .key = turn_client_key(config.seed, &allocation->shared->flow, 0),
			   .expires_ns = UINT64_MAX,
			   .bound_until_ns = UINT64_MAX,
			   .kind = TURN_GRANT_CLIENT });
}

static bool is_channel(const struct grant *grant)
{
	return grant->value.kind == TURN_GRANT_CHANNEL_UP ||
	       grant->value.kind == TURN_GRANT_CHANNEL_DOWN;
}

/* Each channel carries the end of its permission, so that a packet takes one lookup. */
bool grant_permission(struct allocation *allocation, const struct turn_grant *judged)
{
	struct turn_grant value = *judged;
	bool done;

	value.key = turn_peer_key(config.seed, allocation->book.allocation, &value.peer, 0);
	value.kind = TURN_GRANT_PERMISSION;
	value.bound_until_ns = monotonic_ns() + seconds_ns(options.permission_lifetime);
	value.expires_ns = value.bound_until_ns;
	done = put(allocation, value);
	for_each_grant(allocation) {
		struct turn_grant channel = grant->value;

		channel.expires_ns = MIN(channel.bound_until_ns, value.expires_ns);
		if (done && is_channel(grant) && channel.expires_ns != grant->value.expires_ns &&
		    xrelay_ip_equal(&channel.peer, &value.peer))
			done = put(allocation, channel);
	}
	return done;
}

bool grant_channel(struct allocation *allocation, const struct turn_grant *judged, __be16 port,
		   __be16 channel)
{
	struct turn_grant value = *judged;
	__u64 now_ns = monotonic_ns();

	if (!grant_permission(allocation, judged))
		return false;
	value.peer_port = port;
	value.channel = channel;
	value.bound_until_ns = now_ns + seconds_ns(options.channel_lifetime);
	value.expires_ns = MIN(value.bound_until_ns,
			       now_ns + seconds_ns(options.permission_lifetime));
	value.key = turn_client_key(config.seed, &allocation->shared->flow, channel);
	value.kind = TURN_GRANT_CHANNEL_UP;
	if (!put(allocation, value))
		return false;
	value.key = turn_peer_key(config.seed, allocation->book.allocation, &value.peer, port);
	value.kind = TURN_GRANT_CHANNEL_DOWN;
	return put(allocation, value);
}

void grants_review(struct allocation *allocation)
{
	for_each_grant(allocation) {
		struct turn_grant value = grant->value;

		if (value.kind == TURN_GRANT_CLIENT)
			continue;
		if (peer_judge(allocation->book.allocation, &value) == STUN_FORBIDDEN ||
		    (memcmp(&value, &grant->value, sizeof(value)) != 0 && !put(allocation, value)))
			remove_grant(allocation, grant);
	}
}
