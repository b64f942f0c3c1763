/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who may send to us and be sent to, and by which link header. Only a valid
 * ping enters anyone. One client token fits every source port, so ports per
 * address are capped, and relays and servers that find the list full go into a
 * reserve that clients cannot enter.
 */
#ifndef XRELAY_BPF_ROUTE_WHITELIST_H
#define XRELAY_BPF_ROUTE_WHITELIST_H

#include "link.h"
#include "route/context.h"
#include "snapshot.h"
#include "sweep_queue.h"

static __always_inline struct whitelist_entry *whitelist_lookup(const struct route *route,
								const struct whitelist_key *key)
{
	struct whitelist_entry *entry = bpf_map_lookup_elem(&whitelist_map, key);

	if (entry || !route->snapshot->reserve_used)
		return entry;
	return bpf_map_lookup_elem(&reserve_map, key);
}

/* An expired entry is as good as none, swept or not. */
static __always_inline struct whitelist_entry *whitelist_find(const struct route *route,
							      __be32 address, __be16 port)
{
	const struct whitelist_key key = { .address = address, .port = port };
	struct whitelist_entry *entry = whitelist_lookup(route, &key);

	if (entry && route_expired(route, entry->expire_timestamp)) {
		route->frame->stats->WHITELIST_ENTRY_EXPIRED++;
		return NULL;
	}
	return entry;
}

static __always_inline struct whitelist_entry *whitelist_find_sender(const struct route *route)
{
	return whitelist_find(route, route_sender_address(route), route_sender_port(route));
}

static __always_inline void whitelist_refresh(const struct route *route,
					      struct whitelist_entry *entry)
{
	__u64 expiry = route->snapshot->now + WHITELIST_LIFETIME;

	/* A server's entry is shared by all CPUs: leave its cache line clean. */
	if (entry->expire_timestamp != expiry)
		entry->expire_timestamp = expiry;
}

static __always_inline void whitelist_relink(struct whitelist_entry *entry,
					     const struct xrelay_link *link)
{
	words_copy(&entry->link, link, sizeof(*link));
	entry->strayed_timestamp = 0;
}

/*
 * Clients ping only every few minutes, and a gateway may change its MAC between.
 * So follow a peer whose authentic packets still come by another link a second
 * later. A single stray one teaches nothing. Sessions see the change in their
 * next epoch: ending this one for each of a gateway's peers would slow them all.
 */
static __always_inline void whitelist_follow(const struct route *route,
					     struct whitelist_entry *entry)
{
	const struct xrelay_link link __attribute__((aligned(8))) = link_back(route->frame);
	__u32 since = entry->strayed_timestamp, now = route->snapshot->now;

	if (likely(!words_differ(&entry->link, &link, sizeof(link)))) {
		if (since)
			entry->strayed_timestamp = 0;
	} else if (!since) {
		entry->strayed_timestamp = now;
	} else if (since != now) {
		whitelist_relink(entry, &link);
		route->frame->stats->ROUTE_LINK_FOLLOWED++;
	}
}

/*
 * Count a client's ports, and return the count from before. Addresses share
 * counters by a keyed hash, so there is no table of them to fill.
 */
static __always_inline __u32 client_ports_add(const struct xrelay_snapshot *snapshot,
					      __be32 address, __s32 change)
{
	__u32 index = address * snapshot->port_count_seed >> (64 - CLIENT_PORT_COUNT_BITS);
	__u32 *count = bpf_map_lookup_elem(&port_count_map, &index);

	return count ? __sync_fetch_and_add(count, change) : 0;
}

static __always_inline struct outcome whitelist_inserted(int err)
{
	/* Another CPU has just entered the same peer. */
	if (!err || err == -EEXIST)
		return CONTINUE;
	return DROP(ROUTE_WHITELIST_FULL);
}

static __always_inline struct outcome whitelist_add_client(const struct route *route,
							   struct sweep_record *record,
							   const struct whitelist_entry *entry)
{
	__u32 limit = route->frame->config->max_client_ports ?: XRELAY_DEFAULT_CLIENT_PORTS;
	__be32 address = record->peer.address;
	int err;

	if (client_ports_add(route->snapshot, address, 1) >= limit) {
		client_ports_add(route->snapshot, address, -1);
		return DROP(ROUTE_CLIENT_PORT_LIMIT);
	}
	record->kind = SWEEP_CLIENT;
	err = sweep_insert(&whitelist_map, entry, record);
	if (err)
		client_ports_add(route->snapshot, address, -1);
	return whitelist_inserted(err);
}

static __always_inline struct outcome whitelist_add_node(const struct route *route,
							 struct sweep_record *record,
							 const struct whitelist_entry *entry)
{
	int err;

	record->kind = SWEEP_NODE;
	err = sweep_insert(&whitelist_map, entry, record);
	if (err == -E2BIG) {
		route->snapshot->reserve_used = true;
		record->kind = SWEEP_RESERVE;
		err = sweep_insert(&reserve_map, entry, record);
	}
	return whitelist_inserted(err);
}

static __always_inline struct outcome whitelist_renew(const struct route *route,
						      struct whitelist_entry *entry,
						      const struct whitelist_entry *fresh)
{
	__u64 expiry = READ_ONCE(entry->expire_timestamp);

	if (expiry != fresh->expire_timestamp && expiry != WHITELIST_CLAIMED)
		expiry = __sync_val_compare_and_swap(&entry->expire_timestamp, expiry,
						     fresh->expire_timestamp);
	if (expiry == WHITELIST_CLAIMED)
		return DROP(ROUTE_WHITELIST_BUSY);
	if (words_differ(&entry->link, &fresh->link, sizeof(fresh->link))) {
		whitelist_relink(entry, &fresh->link);
		snapshot_next_epoch(route->snapshot);
	}
	return CONTINUE;
}

/* Enter the sender of a ping that has verified. */
static __always_inline struct outcome whitelist_admit(const struct route *route, bool client)
{
	struct whitelist_entry fresh = {
		.expire_timestamp = route->snapshot->now + WHITELIST_LIFETIME,
		.link = link_back(route->frame),
	};
	struct sweep_record record = {};
	struct whitelist_entry *entry;

	record.peer.address = route_sender_address(route);
	record.peer.port = route_sender_port(route);
	record.expire_timestamp = fresh.expire_timestamp;
	entry = whitelist_lookup(route, &record.peer);
	if (entry)
		return whitelist_renew(route, entry, &fresh);
	fresh.serial = bpf_get_prandom_u32();
	record.serial = fresh.serial;
	if (client)
		return whitelist_add_client(route, &record, &fresh);
	return whitelist_add_node(route, &record, &fresh);
}

#endif /* XRELAY_BPF_ROUTE_WHITELIST_H */
