// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <stdio.h>

#include "fatal.h"
#include "random.h"
#include "world.h"

#define EARTH_RADIUS_KM 6371

/* In radians. */
struct place {
	double latitude;
	double longitude;
};

static double uniform(__u64 *random)
{
	return (random_next(random) >> 11) * 0x1p-53;
}

static double haversine(double angle)
{
	return sin(angle / 2) * sin(angle / 2);
}

static __u8 link_cost(struct place a, struct place b, __u64 *random)
{
	double h = haversine(a.latitude - b.latitude) +
		   cos(a.latitude) * cos(b.latitude) * haversine(a.longitude - b.longitude);
	double km = 2 * EARTH_RADIUS_KM * asin(sqrt(fmin(1, h)));

	return fmin(255, ceil(1 + km / 100 * (1.1 + 0.9 * uniform(random))));
}

static void describe(struct fleet_relay *relay, unsigned int index, struct place place)
{
	char address[32];

	snprintf(relay->name, sizeof(relay->name), "relay%04u", index);
	relay->address = (struct endpoint){ htonl(10 << 24 | index), htons(40000) };
	snprintf(address, sizeof(address), "10.0.%u.%u:40000", index / 256, index % 256);
	relay->id = 0xcbf29ce484222325;
	for (const char *c = address; *c; c++)
		relay->id = (relay->id ^ *c) * 0x100000001b3;
	relay->latitude = place.latitude * 180 / M_PI;
	relay->longitude = place.longitude * 180 / M_PI;
	relay->datacenter_id = index + 1;
	relay->dest = true;
}

struct world world_new(size_t relays, __u64 seed)
{
	struct place *places = allocated(calloc(relays + 1, sizeof(*places)));
	struct world world = {
		allocated(calloc(1, sizeof(struct fleet) + relays * sizeof(struct fleet_relay))),
		allocated(malloc(relays * (relays - 1) / 2 ?: 1)),
	};
	__u8 *cost = world.costs;

	world.fleet->count = relays;
	for (size_t i = 0; i < relays; i++) {
		places[i].latitude = asin(2 * uniform(&seed) - 1);
		places[i].longitude = M_PI * (2 * uniform(&seed) - 1);
		describe(&world.fleet->relays[i], i, places[i]);
	}
	for (size_t i = 0; i < relays; i++)
		for (size_t j = 0; j < i; j++)
			*cost++ = link_cost(places[i], places[j], &seed);
	free(places);
	return world;
}

void world_free(struct world world)
{
	free(world.fleet);
	free(world.costs);
}
