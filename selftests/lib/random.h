/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* SplitMix64: seeded, so that a failure can be repeated. */
#ifndef XRELAY_TEST_RANDOM_H
#define XRELAY_TEST_RANDOM_H

#include "xrelay_types.h"

static inline __u64 random_next(__u64 *state)
{
	__u64 z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static inline __u32 random_below(__u64 *state, __u32 limit)
{
	return random_next(state) % limit;
}

static inline void random_fill(__u64 *state, void *buffer, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((__u8 *)buffer)[i] = random_next(state);
}

#endif /* XRELAY_TEST_RANDOM_H */
