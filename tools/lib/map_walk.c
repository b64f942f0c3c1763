// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <bpf/bpf.h>
#include <errno.h>

#include "fatal.h"
#include "map_walk.h"

#define BATCH 4096

int map_walk_step(struct map_walk *walk, __u32 count)
{
	__u8 *values = allocated(malloc(count * (walk->key_size + walk->value_size)));
	__u8 *keys = values + count * walk->value_size;
	int result = bpf_map_lookup_batch(walk->map, walk->begun ? &walk->cursor : NULL,
					  &walk->cursor, keys, values, &count, NULL);

	walk->begun = !result;
	for (size_t i = 0; (!result || result == -ENOENT) && i < count; i++)
		walk->visit(keys + i * walk->key_size, values + i * walk->value_size, walk->data);
	free(values);
	return result == -ENOENT ? 0 : result ?: 1;
}

int map_walk_all(struct map_walk *walk)
{
	int result;

	do
		result = map_walk_step(walk, BATCH);
	while (result > 0);
	return result;
}
