/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reading a hash map in batches. */
#ifndef XRELAY_LIB_MAP_WALK_H
#define XRELAY_LIB_MAP_WALK_H

#include "xrelay_types.h"

typedef void map_visitor_t(const void *key, const void *value, void *data);

/* The visitor may change the map. */
struct map_walk {
	int map;
	size_t key_size;
	size_t value_size;
	map_visitor_t *visit;
	void *data;
	bool begun;
	__u64 cursor;
};

#define MAP_WALK(fd, key_type, value_type, visitor, visitor_data)                             \
	(&(struct map_walk){ fd, sizeof(key_type), sizeof(value_type), visitor, visitor_data, \
			     false, 0 })

/* Visits up to @count entries. Returns 1 while there are more, then 0, or a negative errno. */
int map_walk_step(struct map_walk *walk, __u32 count);
/* Returns 0 or a negative errno. */
int map_walk_all(struct map_walk *walk);

#endif /* XRELAY_LIB_MAP_WALK_H */
