// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Reading every room, which takes tens of milliseconds, without holding up reliable channels. */
#include "promul/transport.h"

/* About a quarter of a millisecond. */
#define STEP_ROOMS 1024

void census_walk(map_visitor_t *visit, void *data)
{
	struct map_walk walk = *MAP_WALK(maps.rooms, __u32, struct room, visit, data);

	while (map_walk_step(&walk, STEP_ROOMS) > 0)
		transport_catch_up();
}

struct birth {
	__u64 created_ns;
	__u32 number;
};

struct census {
	census_filter_t *wanted;
	const void *data;
	size_t read;
	size_t count;
	struct birth *births;
};

static void note_room(const void *number, const void *value, void *data)
{
	const struct room *room = value;
	struct census *census = data;

	census->read++;
	if (!census->wanted(room, census->data))
		return;
	if (!(census->count & (census->count - 1)))
		census->births = allocated(
			reallocarray(census->births, 2 * census->count + 1, sizeof(struct birth)));
	census->births[census->count++] = (struct birth){ room->created_ns, load32(number) };
}

static bool is_older(struct birth a, struct birth b)
{
	return a.created_ns != b.created_ns ? a.created_ns < b.created_ns : a.number < b.number;
}

static int by_age(const void *a, const void *b)
{
	const struct birth *first = a, *second = b;

	return is_older(*second, *first) - is_older(*first, *second);
}

static void exchange(struct birth *a, struct birth *b)
{
	const struct birth kept = *a;

	*a = *b;
	*b = kept;
}

/* Quickselect: puts the @oldest in front, in any order. A hash's order makes any pivot fair. */
static void bring_forward(struct birth *births, size_t count, size_t oldest)
{
	for (size_t start = 0, end = count; start < oldest && oldest < end;) {
		struct birth *pivot = &births[end - 1];
		size_t split = start;

		for (struct birth *birth = births + start; birth < pivot; birth++)
			if (is_older(*birth, *pivot))
				exchange(birth, &births[split++]);
		exchange(pivot, &births[split]);
		if (split < oldest)
			start = split + 1;
		else
			end = split;
		transport_catch_up();
	}
}

size_t census_page(struct page *page, census_filter_t *wanted, const void *data)
{
	struct census census = { .wanted = wanted, .data = data };
	size_t first = (page->number - 1) * PAGE_ROOMS, end;

	census_walk(note_room, &census);
	page->total = census.count;
	page->pages = page->total ? (page->total - 1) / PAGE_ROOMS + 1 : 1;
	page->entries = allocated(calloc(PAGE_ROOMS, sizeof(*page->entries)));
	end = first + PAGE_ROOMS < census.count ? first + PAGE_ROOMS : census.count;
	if (first < end) {
		bring_forward(census.births, census.count, end);
		bring_forward(census.births, end, first);
		qsort(census.births + first, end - first, sizeof(*census.births), by_age);
	}
	for (size_t i = first; i < end; i++)
		page->count += !room_find_number(&maps, census.births[i].number,
						 &page->entries[page->count]);
	free(census.births);
	return census.read;
}
