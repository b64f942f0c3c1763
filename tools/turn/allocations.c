// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The life of an allocation. */
#include "connection.h"
#include "daemon/rate_limit.h"
#include "hops.h"

#define GENERATIONS ((1ULL << 32) / TURN_SLOTS)
/* Each is looked at about once a second, a few at a time, so that requests do not wait. */
#define SWEEPS_A_SECOND 20

static struct allocation *by_slot[TURN_SLOTS];
/* The next to be swept comes first. */
static TAILQ_HEAD(, allocation) all = TAILQ_HEAD_INITIALIZER(all);

struct allocation *allocation_at(__u32 slot)
{
	return by_slot[slot % TURN_SLOTS];
}

struct allocation *allocation_of(const struct turn_flow *flow)
{
	const struct grant *grant = grant_find(turn_client_key(config.seed, flow, 0));
	struct allocation *allocation = grant ? allocation_at(grant->value.allocation) : NULL;

	if (!allocation || memcmp(&allocation->shared->flow, flow, sizeof(*flow)) != 0)
		return NULL;
	if (turn_is_live(allocation->shared, monotonic_ns()))
		return allocation;
	allocation_end(allocation);
	return NULL;
}

__u32 allocations_count(void)
{
	__u32 count = 0;

	for (int transport = 0; transport < TURN_TRANSPORTS; transport++)
		count += tally.allocations[transport];
	return count;
}

__u64 allocation_user_key(const struct turn_book *book)
{
	return keyed_hash(turn_user(book), strlen(turn_user(book)));
}

static void account(const struct allocation *allocation, int change)
{
	const struct turn_allocation *shared = allocation->shared;

	tally.allocations[shared->flow.transport] += change;
	count_add(USER_ALLOCATIONS, allocation_user_key(&allocation->book), change);
	count_add(PARTY_ALLOCATIONS, xrelay_ip_party(&shared->flow.client), change);
	hop_hold(shared->hop, change);
}

static void start_reading(struct allocation *allocation, int fd)
{
	allocation->fd = fd;
	if (fd < 0)
		return;
	allocation->reader =
		allocated(event_new(loop, fd, EV_READ | EV_PERSIST, relay_from_peers, allocation));
	event_add(allocation->reader, NULL);
}

struct allocation *allocation_adopt(const struct turn_book *book, int fd)
{
	struct allocation *allocation = allocated(calloc(1, sizeof(*allocation)));
	__u32 slot = book->allocation % TURN_SLOTS;

	allocation->shared = &maps.allocations[slot];
	allocation->book = *book;
	start_reading(allocation, fd);
	by_slot[slot] = allocation;
	TAILQ_INSERT_TAIL(&all, allocation, order);
	account(allocation, 1);
	return allocation;
}

static __u16 client_hop(const struct turn_flow *flow)
{
	return flow->transport == TURN_UDP ? route_toward(flow->address, &flow->client).hop : 0;
}

struct allocation *allocation_create(const struct turn_flow *flow, const struct turn_book *book,
				     int fd)
{
	__u32 slot = book->allocation;
	struct turn_allocation *shared = &maps.allocations[slot];
	struct allocation *allocation;

	*shared = (struct turn_allocation){
		.generation = shared->generation % (GENERATIONS - 1) + 1,
		.hop = client_hop(flow),
		.expires_ns = book->created_ns + seconds_ns(book->lifetime),
		.flow = *flow
	};
	allocation = allocation_adopt(book, fd);
	allocation->routes_seen = routes_version;
	allocation->book.allocation += shared->generation * (__u32)TURN_SLOTS;
	if (bpf_map_update_elem(maps.books, &slot, &allocation->book, BPF_ANY) ||
	    !grant_client(allocation)) {
		allocation_end(allocation);
		return NULL;
	}
	__atomic_store_n(&shared->id, allocation->book.allocation, __ATOMIC_RELEASE);
	tally.created++;
	return allocation;
}

static void log_usage(const struct allocation *allocation)
{
	json_t *usage = turn_show(&maps, &config, &allocation->book);

	json_dumpf(usage, stdout, JSON_COMPACT);
	putchar('\n');
	fflush(stdout);
	json_decref(usage);
}

void allocation_end(struct allocation *allocation)
{
	__u32 slot = allocation->book.allocation % TURN_SLOTS;

	__atomic_store_n(&allocation->shared->id, 0, __ATOMIC_SEQ_CST);
	if (options.log_allocations)
		log_usage(allocation);
	grants_remove_all(allocation);
	bpf_map_delete_elem(maps.books, &slot);
	account(allocation, -1);
	if (allocation->connection)
		connection_hold(allocation->connection, NULL);
	if (allocation->fd >= 0) {
		event_free(allocation->reader);
		udp_close(allocation->fd);
	}
	TAILQ_REMOVE(&all, allocation, order);
	by_slot[slot] = NULL;
	sodium_memzero(allocation->book.keys, sizeof(allocation->book.keys));
	free(allocation);
}

void allocation_give_way(struct allocation *allocation, int fd)
{
	if (allocation->fd == fd) {
		event_free(allocation->reader);
		allocation->fd = -1;
	}
	allocation_end(allocation);
}

static void review(struct allocation *allocation)
{
	struct turn_allocation *shared = allocation->shared;

	allocation->routes_seen = routes_version;
	hop_hold(shared->hop, -1);
	shared->hop = client_hop(&shared->flow);
	hop_hold(shared->hop, 1);
	grants_review(allocation);
}

static void look_after(struct allocation *allocation, __u64 now_ns)
{
	const struct turn_book *book = &allocation->book;

	if (!turn_is_live(allocation->shared, now_ns))
		return allocation_end(allocation);
	grants_expire(allocation, now_ns);
	if (allocation->routes_seen != routes_version)
		review(allocation);
	if (allocation->fd < 0)
		start_reading(allocation,
			      udp_bind(&config.addresses[turn_slot_address(book->allocation)].bound,
				       htons(book->port)));
	TAILQ_REMOVE(&all, allocation, order);
	TAILQ_INSERT_TAIL(&all, allocation, order);
}

static void sweep(void)
{
	__u64 start_ns = monotonic_ns(), now_ns = start_ns;

	for (__u32 due = allocations_count() / SWEEPS_A_SECOND + 1;
	     due && !TAILQ_EMPTY(&all) && now_ns - start_ns < 5 * NSEC_PER_MSEC; due--) {
		look_after(TAILQ_FIRST(&all), now_ns);
		now_ns = monotonic_ns();
	}
	if (draining && TAILQ_EMPTY(&all))
		loop_stop(EXIT_SUCCESS);
}

void allocations_start(void)
{
	loop_every(XRELAY_NSEC_PER_SEC / SWEEPS_A_SECOND, sweep);
}
