// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sets of structures that begin with a 64-bit key, and counts by such a key. */
#include <search.h>

#include "turn.h"

struct count {
	__u64 key;
	__u32 value;
};

static void *counts[COUNT_KINDS];

static int compare_keys(const void *a, const void *b)
{
	return (load64(a) > load64(b)) - (load64(a) < load64(b));
}

void *keyed_find(void **set, __u64 key)
{
	void **found = tfind(&key, set, compare_keys);

	return found ? *found : NULL;
}

void keyed_add(void **set, void *member)
{
	allocated(tsearch(member, set, compare_keys));
}

void keyed_remove(void **set, void *member)
{
	tdelete(member, set, compare_keys);
}

__u32 count_of(enum count_kind kind, __u64 key)
{
	const struct count *count = keyed_find(&counts[kind], key);

	return count ? count->value : 0;
}

void count_add(enum count_kind kind, __u64 key, int change)
{
	struct count *count = keyed_find(&counts[kind], key);

	if (!count) {
		count = allocated(malloc(sizeof(*count)));
		*count = (struct count){ key, 0 };
		keyed_add(&counts[kind], count);
	}
	count->value += change;
	if (!count->value) {
		keyed_remove(&counts[kind], count);
		free(count);
	}
}
