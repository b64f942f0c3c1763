/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A simulated network. Each pair of hosts has a delay of its own, of 2 to 25 ms. */
#ifndef XRELAY_TEST_SDK_NETWORK_H
#define XRELAY_TEST_SDK_NETWORK_H

#include "issuer.h"

extern struct network {
	/* In percent, each way. Loss is on the client's own link. */
	unsigned int loss;
	unsigned int duplication;
	/* Up to this much more on each hop, which reorders. */
	unsigned int jitter_ms;
	bool direct_blocked;
	/* That the ends have sent. */
	__u64 datagrams[2];
	__u64 bytes[2];
} network;

/* A report or an update is a post; all else is a datagram. */
struct flight {
	struct endpoint from;
	struct endpoint to;
	bool post;
	size_t size;
	__u8 bytes[];
};

extern const struct endpoint backend_address;

/* Makes it empty and clean. */
void network_start(void);
void network_send(struct endpoint from, struct endpoint to, const struct route_packet *packet);
void network_post(struct endpoint from, struct endpoint to, const __u8 *data, size_t size);
/* Moves the clock to the next arrival, which the caller frees; or to @until_us, with NULL. */
struct flight *network_next(__u64 until_us);

#endif /* XRELAY_TEST_SDK_NETWORK_H */
