// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Every loop over the lanes is one for the compiler to vectorise, once per instruction set. */
#include <sys/param.h>

#include "midpoints.h"

void strip_fill(struct strip *strip, const __s16 *legs, size_t relays, size_t first)
{
	strip->relays = relays;
	for (size_t midpoint = 0; midpoint < relays; midpoint++) {
		for (size_t i = 0; i < LANES; i++) {
			int leg = first + i < relays ? legs[midpoint * relays + first + i] : 0;

			/* Doubling the flag makes it KEY_SECOND_STOP. */
			leg += leg & KEY_FIRST_STOP;
			strip->legs[midpoint].lane[i] = leg + midpoint / GROUPS - KEY_BIAS;
		}
	}
}

static __always_inline void find_winner(struct lanes *restrict winner, size_t group,
					const __s16 *first_legs, const struct strip *strip)
{
	struct lanes best;

	for (size_t i = 0; i < LANES; i++)
		best.lane[i] = KEY_NONE;
	for (size_t midpoint = group; midpoint < strip->relays; midpoint += GROUPS) {
#pragma GCC unroll 4
		for (size_t i = 0; i < LANES; i++) {
			__s16 key = first_legs[midpoint] + strip->legs[midpoint].lane[i];

			best.lane[i] = MIN(best.lane[i], key);
		}
	}
	for (size_t i = 0; i < LANES; i++)
		winner->lane[i] = best.lane[i];
}

/*
 * A route of four relays has two midpoints. So that it is listed once, it counts
 * only at the later, where the first leg has the stop.
 */
static __always_inline void nominate(struct lanes *restrict rank, size_t group,
				     const struct lanes *winner, const struct lanes *limits)
{
	for (size_t i = 0; i < LANES; i++) {
		__s16 key = winner->lane[i], stops = key & (KEY_FIRST_STOP | KEY_SECOND_STOP);
		__s16 renamed = (key & ~KEY_NAME) | group;

		renamed = stops == KEY_SECOND_STOP ? KEY_NONE : renamed;
		rank->lane[i] = key_cost(key) < limits->lane[i] ? renamed : KEY_NONE;
	}
}

static __always_inline void order(struct lanes *restrict low, struct lanes *restrict high)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < LANES; i++) {
		__s16 a = low->lane[i], b = high->lane[i];

		low->lane[i] = MIN(a, b);
		high->lane[i] = MAX(a, b);
	}
}

/* A bitonic network: its steps do not depend on the keys, so it sorts all lanes at once. */
static __always_inline void sort(struct lanes ranks[GROUPS])
{
	for (size_t run = 1; run < GROUPS; run *= 2) {
		for (size_t gap = run; gap; gap /= 2) {
			size_t partner = gap == run ? 2 * run - 1 : gap;

			for (size_t i = 0; i < GROUPS; i = (i + gap + 1) & ~gap)
				order(&ranks[i], &ranks[i ^ partner]);
		}
	}
}

static __always_inline void rank(struct ranking *ranking, const __s16 *first_legs,
				 const struct strip *strip, const struct lanes *limits)
{
	for (size_t group = 0; group < GROUPS; group++) {
		find_winner(&ranking->winners[group], group, first_legs, strip);
		nominate(&ranking->ranks[group], group, &ranking->winners[group], limits);
	}
	sort(ranking->ranks);
}

#ifdef __x86_64__
#define DEFINE_X86_SET(set)                                                              \
	static bool set##_usable(void)                                                   \
	{                                                                                \
		return __builtin_cpu_supports(#set);                                     \
	}                                                                                \
	static __attribute__((target(#set))) void set##_rank(struct ranking *ranking,    \
							     const __s16 *first_legs,    \
							     const struct strip *strip,  \
							     const struct lanes *limits) \
	{                                                                                \
		rank(ranking, first_legs, strip, limits);                                \
	}

DEFINE_X86_SET(avx512bw)
DEFINE_X86_SET(avx2)
#endif

static bool generic_usable(void)
{
	return true;
}

const struct instruction_set instruction_sets[] = {
#ifdef __x86_64__
	{ "avx512bw", avx512bw_usable, avx512bw_rank },
	{ "avx2", avx2_usable, avx2_rank },
#endif
	{ "generic", generic_usable, rank },
	{}
};
