// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Steps as bytes, and mutations that keep them apart. */
#include <sys/param.h>

#include "fuzz.h"

#define HEAD_SIZE (offsetof(struct step, size) + sizeof(__u16))

size_t fuzz_step_limit = FUZZ_MAX_STEPS;

size_t steps_read(struct step *steps, const __u8 *data, size_t size)
{
	size_t count = 0;

	for (size_t at = 0; count < fuzz_step_limit && at + HEAD_SIZE <= size; count++) {
		struct step *step = memcpy(&steps[count], data + at, HEAD_SIZE);

		at += HEAD_SIZE;
		step->size = MIN(MIN(step->size, FUZZ_MAX_STEP), size - at);
		step->bytes = data + at;
		at += step->size;
	}
	return count;
}

size_t steps_write(__u8 *data, size_t room, const struct step *steps, size_t count)
{
	size_t size = 0;

	for (; count && size + HEAD_SIZE + steps->size <= room; count--, steps++) {
		memcpy(mempcpy(data + size, steps, HEAD_SIZE), steps->bytes, steps->size);
		size += HEAD_SIZE + steps->size;
	}
	return size;
}

/* Into a list that is full, it takes the place of the last. */
static size_t insert(struct step *steps, size_t count, struct step step, __u64 *random)
{
	size_t kept = MIN(count, fuzz_step_limit - 1), place = random_below(random, kept + 1);

	memmove(steps + place + 1, steps + place, (kept - place) * sizeof(step));
	steps[place] = step;
	return kept + 1;
}

static size_t mutate(struct step *steps, size_t count, __u64 *random)
{
	static __u8 bytes[FUZZ_MAX_STEP];
	struct step *step = &steps[random_below(random, count)];

	switch (random_below(random, 16)) {
	case 0:
		return insert(steps, count, *step, random);
	case 1:
		memmove(step, step + 1, (steps + count - step - 1) * sizeof(*step));
		return count - 1;
	case 2:
		((__u8 *)step)[random_below(random, offsetof(struct step, size))] =
			random_next(random);
		return count;
	case 3:
		((__u8 *)step)[random_below(random, offsetof(struct step, size))] ^=
			1 << random_below(random, 8);
		return count;
	case 4:
	case 5:
		step->size -= MIN(step->size, 1 + random_below(random, 4));
		return count;
	case 6:
		/* Limits lie at lengths that small changes would take long to reach. */
		memset(mempcpy(bytes, step->bytes, step->size), 0, sizeof(bytes) - step->size);
		step->size = random_below(random, random_below(random, 8) ? 1600 : FUZZ_MAX_STEP);
		break;
	default:
		memcpy(bytes, step->bytes, step->size);
		step->size = LLVMFuzzerMutate(bytes, step->size,
					      MIN(step->size + 64, FUZZ_MAX_STEP));
	}
	step->bytes = bytes;
	return count;
}

size_t LLVMFuzzerCustomMutator(__u8 *data, size_t size, size_t room, unsigned int seed)
{
	struct step steps[FUZZ_MAX_STEPS] = { { .bytes = data } };
	__u8 *copy = exact_copy(data, size);
	size_t count = steps_read(steps, copy, size) ?: 1;

	size = steps_write(data, room, steps, mutate(steps, count, &(__u64){ seed }));
	free(copy);
	return size;
}

size_t LLVMFuzzerCustomCrossOver(const __u8 *data, size_t size, const __u8 *other,
				 size_t other_size, __u8 *out, size_t room, unsigned int seed)
{
	struct step steps[FUZZ_MAX_STEPS], others[FUZZ_MAX_STEPS];
	size_t count = steps_read(steps, data, size);
	size_t other_count = steps_read(others, other, other_size);
	__u64 random = seed;

	if (other_count)
		count = insert(steps, count, others[random_below(&random, other_count)], &random);
	return steps_write(out, room, steps, count);
}
