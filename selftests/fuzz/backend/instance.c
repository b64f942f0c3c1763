// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A backend without its listeners, its cluster and its thread. */
#include <sodium.h>

#include "instance.h"
#include "cluster.h"
#include "plan.h"
#include "world.h"

struct settings settings = { .private_key = { 1 },
			     .magic_period = 60,
			     .token_seconds = 600,
			     .history_seconds = 600,
			     .history_slices = 64 };
struct tally tally;
struct roster *roster;
struct plan *plan;

__u64 uptime(void)
{
	return 100 + fake_elapsed_ns / XRELAY_NSEC_PER_SEC;
}

void cluster_share(enum shared_kind kind, const void *data, size_t size)
{
}

void fuzz_start(void)
{
	static struct plan only;
	struct world world = world_new(RELAYS, 1);
	__u8 unused[XRELAY_KEY_SIZE];

	for (size_t i = 0; i < RELAYS; i++)
		crypto_box_keypair(world.fleet->relays[i].public_key, unused);
	for (size_t i = 0; i < pair_count(RELAYS); i++)
		world.costs[i] /= 4;
	roster = roster_new(world.fleet, settings.private_key, true, NULL);
	only.fleet = world.fleet;
	only.costs = world.costs;
	only.table = route_table_new(world.fleet, world.costs);
	fleet_index_fill(&only.index, world.fleet);
	plan = &only;
}

void instance_reset(void)
{
	for (size_t i = 0; i < RELAYS; i++) {
		roster->members[i].latest_time = 0;
		roster->presences[i].heard_at = uptime();
		roster->presences[i].draining = false;
	}
	for (size_t i = 0; i < (size_t)RELAYS * RELAYS; i++)
		roster->links[i] = (struct link){ { 10, 0, 0 }, uptime() };
}

int instance_post(const struct http_route *route, const void *body, size_t size, __be32 sender,
		  struct iovec *answer)
{
	static struct evbuffer *output;
	struct http_call call = { .request = allocated(evhttp_request_new(NULL, NULL)),
				  .body = exact_copy(body, size),
				  .size = size,
				  .client.s6_addr32 = { 0, 0, htonl(0xffff), sender } };
	int status;

	output = output ?: allocated(evbuffer_new());
	evbuffer_drain(output, SIZE_MAX);
	call.output = output;
	status = route->handle(&call);
	if (call.stream)
		fclose(call.stream);
	evhttp_request_free(call.request);
	free((void *)call.body);
	*answer = (struct iovec){ evbuffer_pullup(output, -1), evbuffer_get_length(output) };
	return status;
}
