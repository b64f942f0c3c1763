// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Taking over from the daemon before us, while its UDP clients' data goes on flowing. */
#include "map_walk.h"
#include "turn.h"

static struct turn_config before;

static bool same_address(const struct turn_address *a, const struct turn_address *b)
{
	return a->number && b->number && xrelay_ip_equal(&a->bound, &b->bound) &&
	       xrelay_ip_equal(&a->outside, &b->outside);
}

/* The first two of a family are each other's partners; any further one has the first. */
static void pair_addresses(void)
{
	struct turn_address *first[2] = {};

	for (struct turn_address *address = config.addresses;
	     address < config.addresses + TURN_MAX_ADDRESSES; address++) {
		struct turn_address **leader = &first[xrelay_ip_is_v4(&address->bound)];

		if (address->number && *leader) {
			address->other = (*leader)->number;
			(*leader)->other = (*leader)->other ?: address->number;
		} else if (address->number) {
			*leader = address;
		}
	}
}

static void place(struct turn_address *address, int index)
{
	config.addresses[index] = *address;
	config.addresses[index].number = index + 1;
	address->number = 0;
}

/* Slots go by an address's index, so it keeps that whatever the order of the options. */
void restore_addresses(void)
{
	struct turn_address given[TURN_MAX_ADDRESSES];

	bpf_map_lookup_elem(maps.config, &(__u32){ 0 }, &before);
	config.seed = before.seed;
	if (!config.seed)
		randombytes_buf(&config.seed, sizeof(config.seed));
	memcpy(given, config.addresses, sizeof(given));
	memset(config.addresses, 0, sizeof(given));
	for (int i = 0; i < TURN_MAX_ADDRESSES; i++)
		for (int old = 0; old < TURN_MAX_ADDRESSES; old++)
			if (same_address(&given[i], &before.addresses[old]))
				place(&given[i], old);
	for (int i = 0; i < TURN_MAX_ADDRESSES; i++)
		for (int spare = 0; given[i].number && spare < TURN_MAX_ADDRESSES; spare++)
			if (!config.addresses[spare].number)
				place(&given[i], spare);
	pair_addresses();
}

static bool address_stays(__u32 index)
{
	return index < TURN_MAX_ADDRESSES &&
	       same_address(&config.addresses[index], &before.addresses[index]);
}

static void restore_book(const void *key, const void *value, void *unused)
{
	const struct turn_book *book = value;
	__u32 slot = load32(key) % TURN_SLOTS, address = turn_slot_address(slot);
	struct turn_allocation *shared = &maps.allocations[slot];
	const struct turn_flow *flow = &shared->flow;

	if (shared->id == book->allocation && turn_is_live(shared, monotonic_ns()) &&
	    flow->transport == TURN_UDP && address_stays(address) && address_stays(flow->address) &&
	    (flow->server_port == config.port || flow->server_port == config.other_port) &&
	    turn_is_relayed_port(&config, book->port)) {
		allocation_adopt(book,
				 udp_bind(&config.addresses[address].bound, htons(book->port)));
		return;
	}
	shared->id = 0;
	bpf_map_delete_elem(maps.books, key);
}

static void restore_grant(const void *key, const void *value, void *unused)
{
	const struct turn_grant *grant = value;
	struct allocation *allocation = allocation_at(grant->allocation);

	if (allocation && allocation->book.allocation == grant->allocation &&
	    grant->kind <= TURN_GRANT_CHANNEL_DOWN)
		grant_adopt(allocation, grant);
	else
		bpf_map_delete_elem(maps.grants, key);
}

/* The sweep then judges their peers by our options. */
void restore_allocations(void)
{
	int result =
		map_walk_all(MAP_WALK(maps.books, __u32, struct turn_book, restore_book, NULL));

	result = result ?:
			  map_walk_all(MAP_WALK(maps.grants, __u64, struct turn_grant, restore_grant,
						NULL));
	result = result ?: bpf_map_update_elem(maps.config, &(__u32){ 0 }, &config, BPF_ANY);
	if (result)
		errx(EXIT_FAILURE, "%s: %s", options.pins, strerror(-result));
}
