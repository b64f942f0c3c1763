/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A strict reader of route matrices, which shares no code with the backend's writer. */
#ifndef XRELAY_TEST_MATRIX_READER_H
#define XRELAY_TEST_MATRIX_READER_H

#include "fleet.h"

#define MATRIX_MAX_ROUTES 16

struct matrix_route {
	__u32 hash;
	__u8 cost;
	__u8 count;
	__u16 relays[ROUTE_MAX_RELAYS];
};

struct matrix_entry {
	__u8 direct_cost;
	__u8 count;
	struct matrix_route *routes;
};

struct matrix {
	__u64 created_at;
	/* These two point into what was read. */
	const __u8 *attachment;
	const __u8 *costs;
	size_t attachment_size;
	struct fleet *fleet;
	size_t entry_count;
	struct matrix_entry *entries;
	/* Those of all entries. */
	size_t route_count;
	struct matrix_route *routes;
	__u32 cost_matrix_size;
	__u32 computation_ms;
};

/* Fails on a wrong hash too. Call matrix_free() either way. */
bool matrix_read(struct matrix *matrix, const __u8 *data, size_t size);
void matrix_free(struct matrix *matrix);
/* Compares all that a matrix says of them. */
bool matrix_same_fleet(const struct fleet *a, const struct fleet *b);

#endif /* XRELAY_TEST_MATRIX_READER_H */
