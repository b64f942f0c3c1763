/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The fleet as it lives: what each relay last reported, and the costs that follow. */
#ifndef XRELAY_BACKEND_ROSTER_H
#define XRELAY_BACKEND_ROSTER_H

#include <stdio.h>

#include "control_wire.h"
#include "fleet_index.h"

/* Times are in seconds, and never zero. A relay or a sample that is older than this is gone. */
#define ROSTER_PATIENCE 30
#define LINK_HISTORY 300
#define UPDATES_PER_SECOND 64

enum relay_status { RELAY_OFFLINE, RELAY_DRAINING, RELAY_ONLINE };

struct link_limits {
	unsigned int jitter;
	float loss_percent;
};

/* What one relay says of the way to another. */
struct link {
	struct control_link figures;
	__u32 time;
};

struct link_history {
	__u64 count;
	__u32 jitter_sum;
	__u32 loss_sum;
	__u8 highest_rtt;
	/* Sample k is at k mod LINK_HISTORY. */
	struct control_link samples[LINK_HISTORY];
};

/* Apart from the rest, so that a walk over all relays stays in the cache. */
struct presence {
	__u32 heard_at;
	bool draining;
	/* The same for relays of one private network, or 0. */
	__u16 network;
	/* On the unit sphere. */
	float position[3];
};

struct member {
	bool has_secret;
	struct fleet_secret secret;
	/* By its own clock. No earlier update is taken, so only that second's nonces matter. */
	__u64 latest_time;
	size_t nonce_count;
	__u64 nonces[UPDATES_PER_SECOND];
	__u64 start_time;
	struct control_load load;
	char version[CONTROL_MAX_TEXT + 1];
	__u64 counters[XRELAY_COUNTER_SLOTS];
};

struct roster {
	struct fleet *fleet;
	struct fleet_index index;
	struct presence *presences;
	struct member *members;
	/* A row for each relay. Histories are kept only if asked for, and made when needed. */
	struct link *links;
	struct link_history **histories;
};

/* Takes @fleet over, and from @old, which it frees, what is known of the relays that stay. */
struct roster *roster_new(struct fleet *fleet, const __u8 *backend_private_key, bool histories,
			  struct roster *old);
void roster_record(struct roster *roster, size_t relay, const struct control_update *update,
		   __u64 now);
/* Fills in one for each pair. */
void roster_costs(const struct roster *roster, struct link_limits limits, __u64 now, __u8 *costs);
void roster_write_csv(const struct roster *roster, __u64 now, FILE *stream);
const char *relay_status_name(enum relay_status status);
void position_on_sphere(float position[3], float latitude, float longitude);

static inline int roster_find(const struct roster *roster, __u64 id)
{
	return fleet_find(&roster->index, roster->fleet, id);
}

static inline enum relay_status roster_status(const struct roster *roster, size_t relay, __u64 now)
{
	const struct presence *presence = &roster->presences[relay];

	if (!presence->heard_at || now > presence->heard_at + ROSTER_PATIENCE)
		return RELAY_OFFLINE;
	return presence->draining ? RELAY_DRAINING : RELAY_ONLINE;
}

static inline bool roster_share_network(const struct roster *roster, size_t a, size_t b)
{
	return roster->presences[a].network &&
	       roster->presences[a].network == roster->presences[b].network;
}

/* Where @from sends what is meant for @to. */
static inline struct endpoint roster_address(const struct roster *roster, size_t from, size_t to)
{
	const struct fleet_relay *relay = &roster->fleet->relays[to];

	return (struct endpoint){ roster_share_network(roster, from, to) ?
					  relay->internal_address.address :
					  relay->address.address,
				  relay->address.port };
}

static inline float link_loss_percent(struct control_link link)
{
	return (float)link.loss / CONTROL_ALL_LOST * 100;
}

#endif /* XRELAY_BACKEND_ROSTER_H */
