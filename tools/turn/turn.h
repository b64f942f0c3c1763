/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the parts of xrelay-turn share. */
#ifndef XRELAY_TURN_TURN_H
#define XRELAY_TURN_TURN_H

#include <bpf/bpf.h>
#include <errno.h>
#include <sodium.h>
#include <string.h>
#include <sys/queue.h>

#include "daemon/loop.h"
#include "daemon/udp.h"
#include "stun.h"
#include "turn_store.h"
#include "xrelay_counters.h"

#define MAX_PEER_RULES 256
#define MAX_PERMISSIONS 128
#define MAX_CHANNELS 128
#define MAX_REALM 127
#define DEFAULT_LIFETIME 600U

struct peer_rule {
	struct ip_prefix prefix;
	bool allows;
};

/* Those that the program needs too are in the config. Lifetimes are in seconds. */
struct options {
	const char *pins;
	const char *http;
	const char *realm;
	const char *users;
	const char *certificate;
	const char *key;
	struct peer_rule rules[MAX_PEER_RULES];
	size_t rule_count;
	__u32 user_quota;
	__u32 address_quota;
	__u32 total_quota;
	__u32 max_connections;
	__u32 request_rate;
	__u32 max_lifetime;
	__u32 permission_lifetime;
	__u32 channel_lifetime;
	__u32 nonce_lifetime;
	bool strict_allocate;
	bool negotiate_sha256;
	bool log_allocations;
};

struct tally {
	/* What the slow path did, by the program's counters. */
	__u64 packets[XRELAY_COUNTER_SLOTS];
	__u64 answers[STUN_CODES];
	__u64 created;
	__u64 queue_drops;
	/* These are gauges. */
	__u32 allocations[TURN_TRANSPORTS];
	__u32 connections;
	__u32 grants;
};

extern struct options options;
extern struct turn_config config;
extern struct turn_maps maps;
extern struct tally tally;
extern bool draining;

#define COUNT(outcome) ((void)tally.packets[COUNTER_##outcome]++)

static inline __u64 seconds_ns(__u32 seconds)
{
	return seconds * XRELAY_NSEC_PER_SEC;
}

void options_read(int argc, char **argv);
void metrics_start(void);

/* keyed.c: sets of structures that begin with a 64-bit key, and counts by such a key. */
void *keyed_find(void **set, __u64 key);
void keyed_add(void **set, void *member);
void keyed_remove(void **set, void *member);

enum count_kind {
	USER_ALLOCATIONS,
	USER_RESERVATIONS,
	PARTY_ALLOCATIONS,
	PARTY_CONNECTIONS,
	COUNT_KINDS
};

__u32 count_of(enum count_kind kind, __u64 key);
void count_add(enum count_kind kind, __u64 key, int change);

/* The daemon's copy of one in turn_grant_map. */
struct grant {
	struct turn_grant value;
	LIST_ENTRY(grant) siblings;
};

struct allocation {
	TAILQ_ENTRY(allocation) order;
	/* What the program sees of it. */
	struct turn_allocation *shared;
	/* NULL for UDP. */
	struct connection *connection;
	LIST_HEAD(, grant) grants;
	__u16 grant_counts[TURN_GRANT_CHANNEL_DOWN + 1];
	/* No grant ends sooner. */
	__u64 next_expiry_ns;
	__u64 routes_seen;
	/* For answers without credentials, when strangers have used up theirs. */
	__u64 answers_full_ns;
	/* After a restart, -1 while another program has the port. */
	int fd;
	struct event *reader;
	struct turn_book book;
};

/* allocations.c */
struct allocation *allocation_at(__u32 slot);
/* Only one that is live. */
struct allocation *allocation_of(const struct turn_flow *flow);
__u32 allocations_count(void);
__u64 allocation_user_key(const struct turn_book *book);
/* The book's allocation is only the slot, and @fd its socket. NULL if the maps are full. */
struct allocation *allocation_create(const struct turn_flow *flow, const struct turn_book *book,
				     int fd);
/* Takes over what a daemon before us made. */
struct allocation *allocation_adopt(const struct turn_book *book, int fd);
void allocation_end(struct allocation *allocation);
/* Leaves its socket open if that is @fd, which its successor has chosen. */
void allocation_give_way(struct allocation *allocation, int fd);
void allocations_start(void);

/* restore.c */
void restore_addresses(void);
void restore_allocations(void);

/* grants.c */
struct grant *grant_find(__u64 key);
/* One that has not ended. Port 0 finds the permission. */
struct grant *grant_for_peer(const struct allocation *allocation, const union xrelay_ip *peer,
			     __be16 port);
struct grant *grant_for_channel(const struct allocation *allocation, __be16 channel);
bool grants_have_room(struct allocation *allocation, __u32 permissions, __u32 channels);
/* These three give false if the kernel would not take it. */
bool grant_client(struct allocation *allocation);
/* @judged has been through peer_judge(). */
bool grant_permission(struct allocation *allocation, const struct turn_grant *judged);
bool grant_channel(struct allocation *allocation, const struct turn_grant *judged, __be16 port,
		   __be16 channel);
void grant_adopt(struct allocation *allocation, const struct turn_grant *value);
void grants_expire(struct allocation *allocation, __u64 now_ns);
/* Judges each peer afresh. */
void grants_review(struct allocation *allocation);
void grants_remove_all(struct allocation *allocation);

/* peers.c */
/* May the allocation reach the grant's peer? Unless that is forbidden, fills in how. */
enum stun_code peer_judge(__u32 allocation, struct turn_grant *grant);
bool client_is_tunnelled(const union xrelay_ip *client);

/* ports.c */
struct port_choice {
	__u32 slot;
	__u16 port;
	int fd;
	__u64 token;
};

void ports_start(void);
/* Is there one to spare beyond @fd, for HTTP and for reloads? */
bool descriptor_is_spare(int fd);
/*
 * With a @reserver, also holds the next port in that user's name. The last resort is the port and
 * the very socket of @old, if there is one to be replaced.
 */
bool port_choose(struct port_choice *choice, __u32 address, bool even, const __u64 *reserver,
		 const struct allocation *old);
bool port_redeem(struct port_choice *choice, __u64 token);

/* relay.c: the slow path, and the rules that it shares with the program. */
void relay_channel_data(const struct turn_flow *flow, const __u8 *bytes, size_t size);
void relay_send(const struct turn_flow *flow, const struct stun_message *message);
void relay_from_peers(evutil_socket_t fd, short what, void *allocation);

static inline struct turn_allocation *turn_allocation_at(__u32 slot)
{
	return slot < TURN_SLOTS ? &maps.allocations[slot] : NULL;
}

static inline const struct turn_grant *turn_grant_at(__u64 key)
{
	const struct grant *grant = grant_find(key);

	return grant ? &grant->value : NULL;
}

#include "turn_rules.h"

static inline bool stranger_may(const struct turn_flow *flow, enum turn_stranger_kind kind)
{
	if (turn_stranger_may(&config, &maps.limits[kind], kind, &flow->client, monotonic_ns()))
		return true;
	COUNT(TURN_STRANGER_LIMITED);
	return false;
}

#endif /* XRELAY_TURN_TURN_H */
