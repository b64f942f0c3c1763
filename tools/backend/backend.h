/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the backend's parts share. */
#ifndef XRELAY_BACKEND_BACKEND_H
#define XRELAY_BACKEND_BACKEND_H

#include "daemon/http_server.h"
#include "daemon/loop.h"
#include "roster.h"

struct settings {
	const char *relays_path;
	char http_address[64];
	const char *reader_address;
	/* NULL for a backend that runs alone. */
	const char *redis;
	char announced_address[300];
	__u8 public_key[XRELAY_KEY_SIZE];
	__u8 private_key[XRELAY_KEY_SIZE];
	__u8 ping_key[XRELAY_KEY_SIZE];
	bool plain_updates;
	bool link_history;
	struct link_limits link_limits;
	long matrix_period_ms;
	long initial_delay;
	long magic_period;
	long token_seconds;
	long history_seconds;
	long history_slices;
};

struct tally {
	__u64 relay_updates;
	__u64 relay_updates_refused;
	__u64 sessions;
	__u64 game_updates;
	__u64 game_updates_refused;
	__u64 game_updates_without_route;
};

extern struct settings settings;
extern struct tally tally;
/* Replaced whole when the relays file is read again. */
extern struct roster *roster;

void settings_read(void);

/* In whole seconds, from 1. A roster's times are these, so that no step of the clock upsets them. */
__u64 uptime(void);

static inline __u64 wall_clock_ms(void)
{
	return wall_clock_ns() / NSEC_PER_MSEC;
}

/* keys.c: all that instances must agree on follows from the private key. */
enum derived {
	DERIVED_MAGIC,
	DERIVED_PING_KEY,
	DERIVED_CLAIMS_KEY,
	DERIVED_TICKET_KEYS,
	DERIVED_DIRECT_KEY,
	DERIVED_LABEL
};

/* @size is from 16 to 64. */
void derive(void *result, size_t size, enum derived purpose, const void *input, size_t length);
void magics_now(__u8 magics[MAGIC_COUNT][8]);

/* relay_update.c: one that another instance was sent. */
void relay_update_shared(const __u8 *body, size_t size);

/* metrics.c: in lower case, relay-xdp's own included. NULL for a number that is not in use. */
const char *fleet_counter_name(unsigned int counter);

/* Each file's routes. */
extern const struct http_route relay_update_routes[], reader_routes[], metrics_routes[],
	dashboard_routes[], session_routes[], slice_routes[], history_routes[];

#endif /* XRELAY_BACKEND_BACKEND_H */
