/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The requests of the benchmark's TURN clients, who are all one user, and their answers. */
#ifndef XRELAY_BENCH_TURN_REQUEST_H
#define XRELAY_BENCH_TURN_REQUEST_H

#include <stddef.h>

#include "turn_wire.h"

struct request_nonce {
	size_t size;
	__u8 bytes[128];
};

struct request_address {
	union xrelay_ip ip;
	__be16 port;
};

struct request {
	__be16 type;
	__be16 length;
	__be32 cookie;
	/* The transaction id. */
	__u32 client;
	__u32 serial;
	__u32 unused;
	__u8 attributes[492];
};

struct request_answer {
	/* Zero for a success. */
	int error;
	struct request_nonce nonce;
	struct request_address relayed;
};

void request_set_user(const char *name, const char *realm, const char *password);
/* Each adds its method's attributes to a request that has a transaction id. */
void request_allocate(struct request *request);
void request_release(struct request *request);
void request_bind(struct request *request, __u16 channel, const struct request_address *peer);
/* Signs it, if there is a nonce, and returns its size. */
size_t request_finish(struct request *request, const struct request_nonce *nonce);
struct request_answer request_read_answer(const struct request *message, size_t size);

#endif /* XRELAY_BENCH_TURN_REQUEST_H */
