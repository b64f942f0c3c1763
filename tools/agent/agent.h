/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the agent's parts share. */
#ifndef XRELAY_AGENT_AGENT_H
#define XRELAY_AGENT_AGENT_H

#include "control_wire.h"
#include "daemon/loop.h"
#include "relay_maps.h"

#define UNSET (-1)

struct settings {
	const char *name;
	const char *pins;
	const char *backend_url;
	const char *metrics_address;
	struct endpoint public_address;
	/* The public one if there is no other. */
	__be32 internal_address;
	__u8 public_key[XRELAY_KEY_SIZE];
	__u8 backend_public_key[XRELAY_KEY_SIZE];
	struct fleet_secret secret;
	/* These two may be UNSET. */
	int token_key;
	int dedicated;
	bool use_gateway;
	__u8 gateway_mac[ETH_ALEN];
	bool no_data_plane;
	bool require_signature;
	long drain_seconds;
	long give_up_after;
};

/* What the backend last said, and how we stand with it. */
struct fleet_view {
	/* Its timestamp is zero until the first response. */
	struct xrelay_state state;
	size_t peer_count;
	struct control_peer peers[CONTROL_MAX_PEERS];
	/* The one that opened its test token, or UNSET. */
	int token_key;
	__u64 answered_ns;
	__u64 updates;
	__u64 failures;
};

extern struct settings settings;
extern struct fleet_view fleet;

/* The backend's clock, which runs on while it is away. */
static inline __u64 fleet_time(void)
{
	return fleet.state.timestamp +
	       (monotonic_ns() - fleet.state.written_ns) / XRELAY_NSEC_PER_SEC;
}

void settings_read(void);

/* pinger.c */
enum xrelay_address_mode pinger_start(void);
void pinger_follow_fleet(void);
/* Fills CONTROL_MAX_SAMPLES at most, and returns how many. */
size_t pinger_samples(struct control_sample *samples);
void pinger_add_counters(__u64 *counters);

/* plane.c: the pinned maps. */
void plane_start(enum xrelay_address_mode mode);
void plane_follow_fleet(void);
/* NULL while all is well. */
const char *plane_fault(void);
/* All XRELAY_COUNTER_SLOTS of them, our own pings included. */
void plane_counters(__u64 *counters);

/* token_keys.c. Sets the keys in @config; once that is written, the old ones can be retired. */
void token_keys_provide(struct xrelay_config *config, bool module);
void token_keys_retire(const struct xrelay_config *old);

/* updater.c */
void updater_start(void);
void updater_drain(void);
bool updater_is_draining(void);

/* status.c */
void status_start(void);

#endif /* XRELAY_AGENT_AGENT_H */
