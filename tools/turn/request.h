/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A request that has shown credentials, and the methods that serve it. */
#ifndef XRELAY_TURN_REQUEST_H
#define XRELAY_TURN_REQUEST_H

#include "connection.h"
#include "credentials.h"

struct request {
	struct stun_message message;
	const struct turn_flow *flow;
	struct connection *connection;
	/* The flow's, or NULL. All methods but Allocate can count on one. */
	struct allocation *allocation;
	struct identity identity;
	/* A method adds to it only on success. */
	struct stun_answer answer;
};

/* allocate.c */
enum stun_code method_allocate(struct request *request);
enum stun_code method_refresh(struct request *request);

/* permit.c */
enum stun_code method_create_permission(struct request *request);
enum stun_code method_channel_bind(struct request *request);

static inline bool allocation_is_v4(const struct allocation *allocation)
{
	return xrelay_ip_is_v4(
		&config.addresses[turn_slot_address(allocation->book.allocation)].bound);
}

#endif /* XRELAY_TURN_REQUEST_H */
