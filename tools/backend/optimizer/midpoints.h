/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The inner loop of the search: from one relay to each of a strip of others, the
 * midpoints for which the leg there and the leg onward cost least together.
 *
 * The relays are dealt into groups by their index, and each group puts its best
 * midpoint forward. That makes the work the same whatever the costs are. A cost
 * and all that breaks ties share 16 bits, so one addition and one minimum weigh a
 * midpoint, and remember which it was.
 */
#ifndef XRELAY_OPTIMIZER_MIDPOINTS_H
#define XRELAY_OPTIMIZER_MIDPOINTS_H

#include <stdint.h>

#include "optimizer.h"

#define LANES 32
#define GROUPS 32

_Static_assert((FLEET_MAX_RELAYS - 1) / GROUPS < 32, "a place in a group must fit in 5 bits");

/*
 * A key is, from the top: 9 bits of cost; whether the second leg has a stop, a
 * relay between its ends; whether the first has; and 5 bits that name the midpoint.
 */
#define KEY_COST_SHIFT 7
#define KEY_SECOND_STOP 0x40
#define KEY_FIRST_STOP 0x20
#define KEY_NAME 0x1f

/* Keys are kept less this, because SSE2 has a minimum for signed words only. */
#define KEY_BIAS 0x8000
#define KEY_NONE INT16_MAX

struct lanes {
	__s16 lane[LANES];
} __attribute__((aligned(64)));

/* The second legs, from every midpoint to the LANES relays of a strip. */
struct strip {
	size_t relays;
	struct lanes legs[FLEET_MAX_RELAYS];
};

struct ranking {
	/* By group, and named by their place in it. */
	struct lanes winners[GROUPS];
	/* The same by rising key, and named by their group. KEY_NONE fills the rest. */
	struct lanes ranks[GROUPS];
};

struct instruction_set {
	const char *name;
	bool (*usable)(void);
	/* Ranks only what costs less than the lane's limit. */
	void (*rank)(struct ranking *ranking, const __s16 *first_legs, const struct strip *strip,
		     const struct lanes *limits);
};

/* Fastest first, and ended by one without a name. All give the same results. */
extern const struct instruction_set instruction_sets[];

/* @legs is a symmetric square of leg_key()s. The strip starts at relay @first. */
void strip_fill(struct strip *strip, const __s16 *legs, size_t relays, size_t first);

static inline __s16 leg_key(__u8 cost, bool has_stop)
{
	return cost << KEY_COST_SHIFT | (has_stop ? KEY_FIRST_STOP : 0);
}

static inline __s16 key_cost(__s16 key)
{
	return (__u16)(key + KEY_BIAS) >> KEY_COST_SHIFT;
}

static inline size_t ranking_midpoint(const struct ranking *ranking, size_t lane, __s16 key)
{
	size_t group = key & KEY_NAME, place = ranking->winners[group].lane[lane] & KEY_NAME;

	return place * GROUPS + group;
}

#endif /* XRELAY_OPTIMIZER_MIDPOINTS_H */
