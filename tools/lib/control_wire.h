/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A relay's update to its backend, and the response. See Documentation/control.rst. */
#ifndef XRELAY_LIB_CONTROL_WIRE_H
#define XRELAY_LIB_CONTROL_WIRE_H

#include "fleet.h"
#include "xrelay_counters.h"
#include "xrelay_maps.h"

#define CONTROL_PATH "/relay_update"
#define CONTROL_MAX_SAMPLES 1000
#define CONTROL_MAX_PEERS 1024
#define CONTROL_MAX_TEXT 32
/* The counters that every backend knows. */
#define CONTROL_COUNTERS 150
/* Holds any update or response. */
#define CONTROL_MAX_SIZE 20480

#define CONTROL_ALL_LOST 0xffff
#define CONTROL_SHUTTING_DOWN 0x01

struct control_link {
	__u8 rtt; /* milliseconds */
	__u8 jitter;
	__u16 loss; /* of CONTROL_ALL_LOST */
} __packed;

struct control_sample {
	__u64 relay_id;
	struct control_link link;
} __packed;

struct control_load {
	__u32 sessions;
	__u32 envelope_kbps_up;
	__u32 envelope_kbps_down;
	float packets_sent_per_second;
	float packets_received_per_second;
	float sent_kbps;
	float received_kbps;
	float client_pings_per_second;
	float server_pings_per_second;
	float relay_pings_per_second;
	__u64 flags;
} __packed;

struct control_update {
	struct endpoint address;
	__u64 current_time;
	__u64 start_time;
	__u32 sample_count;
	const struct control_sample *samples;
	struct control_load load;
	char version[CONTROL_MAX_TEXT + 1];
	__u64 counters[XRELAY_COUNTER_SLOTS];
};

struct control_address {
	__u8 kind;
	__be32 address;
	__u16 port; /* not in network order */
} __packed;

struct control_peer {
	__u64 id;
	struct control_address address;
	__u8 internal;
} __packed;

struct control_response {
	__u64 timestamp;
	__u32 peer_count;
	const struct control_peer *peers;
	char target_version[CONTROL_MAX_TEXT + 1];
	__u8 magics[MAGIC_COUNT][8];
	struct endpoint public_address;
	/* All zero if there is none. */
	struct endpoint internal_address;
	__u8 relay_public_key[XRELAY_KEY_SIZE];
	__u8 backend_public_key[XRELAY_KEY_SIZE];
	__u8 test_token[ROUTE_SEALED_SIZE(sizeof(struct route_token))];
	__u8 ping_key[XRELAY_KEY_SIZE];
};

struct control_address control_address(struct endpoint endpoint);
struct endpoint control_endpoint(struct control_address address);

/*
 * Writers fill CONTROL_MAX_SIZE bytes at most, and return how many. Readers
 * return NULL or what is wrong, and leave pointers into their input.
 */

/* The plain form. */
size_t control_update_write(__u8 *plain, const struct control_update *update);
const char *control_update_read(struct control_update *update, const __u8 *plain, size_t size);
/* Reads the part that is never encrypted. */
const char *control_update_sender(struct endpoint *sender, const __u8 *body, size_t size);
/* Turns the plain form into the body, in place. */
size_t control_update_seal(__u8 *body, size_t size, const __u8 *nonce,
			   const struct fleet_secret *secret);
/* For a body whose sender was read. @plain holds @size bytes. Returns 0 if it is not authentic. */
size_t control_update_open(__u8 *plain, const __u8 *body, size_t size,
			   const struct fleet_secret *secret);

static inline const __u8 *control_update_nonce(const __u8 *body, size_t size)
{
	return body + size - XRELAY_NONCE_SIZE;
}

size_t control_response_write(__u8 *body, const struct control_response *response);
const char *control_response_read(struct control_response *response, const __u8 *body, size_t size);
/* Appends what binds a response to the update with this nonce. Other relays ignore it. */
size_t control_response_sign(__u8 *body, size_t size, const __u8 *nonce,
			     const struct fleet_secret *secret);
bool control_response_is_signed(const __u8 *body, size_t size, const __u8 *nonce,
				const struct fleet_secret *secret);

#endif /* XRELAY_LIB_CONTROL_WIRE_H */
