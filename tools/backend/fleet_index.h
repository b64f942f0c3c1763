/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Finds a relay of a fleet by its id or name. */
#ifndef XRELAY_BACKEND_FLEET_INDEX_H
#define XRELAY_BACKEND_FLEET_INDEX_H

#include <stdlib.h>
#include <string.h>

#include "fleet.h"

#define FLEET_INDEX_BITS 12
#define NO_RELAY (-1)

/* Open addressing, a quarter full at most. A slot holds an index plus one. */
struct fleet_index {
	__u16 slots[1 << FLEET_INDEX_BITS];
};

/* That of the relay, or the empty one where it would be. */
static inline size_t fleet_index_slot(const struct fleet_index *index, const struct fleet *fleet,
				      __u64 id)
{
	size_t slot = id * 0x9e3779b97f4a7c15ULL >> (64 - FLEET_INDEX_BITS);

	while (index->slots[slot] && fleet->relays[index->slots[slot] - 1].id != id)
		slot = (slot + 1) % (1 << FLEET_INDEX_BITS);
	return slot;
}

/* @index is all zero. */
static inline void fleet_index_fill(struct fleet_index *index, const struct fleet *fleet)
{
	for (size_t i = 0; i < fleet->count; i++)
		index->slots[fleet_index_slot(index, fleet, fleet->relays[i].id)] = i + 1;
}

static inline int fleet_find(const struct fleet_index *index, const struct fleet *fleet, __u64 id)
{
	return index->slots[fleet_index_slot(index, fleet, id)] - 1;
}

static inline int fleet_find_name(const struct fleet *fleet, const char *name)
{
	for (size_t i = 0; i < fleet->count; i++)
		if (!strcmp(fleet->relays[i].name, name))
			return i;
	return NO_RELAY;
}

#endif /* XRELAY_BACKEND_FLEET_INDEX_H */
