// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <assert.h>

#include "network.h"

#define MOST_IN_FLIGHT 4096
/* Trips for a connection and a TLS handshake. */
#define POST_TRIPS 3

struct network network;
const struct endpoint backend_address = { 1, 1 };

/* The next to arrive is the last. */
static struct {
	__u64 due_us;
	struct flight *flight;
} flights[MOST_IN_FLIGHT];
static size_t count;
static __u64 geography;

void network_start(void)
{
	while (count)
		free(flights[--count].flight);
	network = (struct network){};
	geography = random_next(&chance);
}

static __u64 delay_us(struct endpoint from, struct endpoint to)
{
	__u64 pair = geography + (__u64)from.address * to.address;

	return 2000 + random_below(&pair, 23000) +
	       random_below(&chance, network.jitter_ms * 1000 + 1);
}

static void launch(const struct flight *head, const __u8 *data, __u64 due_us)
{
	struct flight *flight = malloc(sizeof(*head) + head->size);
	size_t place = count++;

	assert(flight && count <= MOST_IN_FLIGHT);
	*flight = *head;
	memcpy(flight->bytes, data, head->size);
	for (; place && flights[place - 1].due_us <= due_us; place--)
		flights[place] = flights[place - 1];
	flights[place].due_us = due_us;
	flights[place].flight = flight;
}

static bool touches(enum game_end end, struct endpoint from, struct endpoint to)
{
	return from.address == addresses[end].address || to.address == addresses[end].address;
}

static bool happens(unsigned int percent)
{
	return random_below(&chance, 100) < percent;
}

void network_send(struct endpoint from, struct endpoint to, const struct route_packet *packet)
{
	if (touches(CLIENT, from, to) &&
	    (happens(network.loss) || (network.direct_blocked && touches(SERVER, from, to))))
		return;
	for (int copies = 1 + happens(network.duplication); copies; copies--)
		launch(&(struct flight){ from, to, false, packet->length }, packet->bytes,
		       now_us + delay_us(from, to));
}

void network_post(struct endpoint from, struct endpoint to, const __u8 *data, size_t size)
{
	launch(&(struct flight){ from, to, true, size }, data,
	       now_us + POST_TRIPS * delay_us(from, to));
}

struct flight *network_next(__u64 until_us)
{
	if (!count || flights[count - 1].due_us > until_us) {
		now_us = until_us;
		return NULL;
	}
	now_us = flights[--count].due_us;
	return flights[count].flight;
}
