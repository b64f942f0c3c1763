// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "backend.h"
#include "cluster.h"
#include "plan.h"

#define WORKER_NICENESS 15
/* A route matrix can be 100 MB, and a slow reader keeps an old one alive. */
#define MAX_OLD_PLANS 4

struct plan *plan;

/* The worker's while it runs. */
static struct plan *unfinished, *to_free;
static pthread_t worker;
static int finished;

static struct plan *retired;
static unsigned int plans_in_use;

static struct plan *plan_of_roster(void)
{
	struct plan *own = allocated(calloc(1, sizeof(*own)));
	size_t count = roster->fleet->count;
	size_t size = sizeof(*own->fleet) + count * sizeof(*own->fleet->relays);

	own->fleet = memcpy(allocated(malloc(size)), roster->fleet, size);
	own->costs = allocated(malloc(pair_count(count) + 1));
	roster_costs(roster, settings.link_limits, uptime(), own->costs);
	own->cost_matrix = cost_matrix_write(own->fleet, own->costs);
	return own;
}

/* The search is deterministic, so the leader's costs give the leader's routes. */
static struct plan *plan_of_leader(void)
{
	struct plan theirs = { .cost_matrix = cluster_leader_costs() };
	const char *fault;

	if (!theirs.cost_matrix.data)
		return NULL;
	fault = cost_matrix_read(theirs.cost_matrix.data, theirs.cost_matrix.size, &theirs.fleet,
				 &theirs.costs);
	if (!fault)
		return memcpy(allocated(malloc(sizeof(theirs))), &theirs, sizeof(theirs));
	warn_rarely("using our own costs in place of the leader's: %s", fault);
	free(theirs.cost_matrix.data);
	return NULL;
}

static void optimize(struct plan *fresh)
{
	__u64 started_ns = monotonic_ns();

	fleet_index_fill(&fresh->index, fresh->fleet);
	fresh->table = route_table_new(fresh->fleet, fresh->costs);
	fresh->route_matrix = route_matrix_write(fresh->fleet, fresh->costs, fresh->table,
						 time(NULL), started_ns);
	fresh->took_ms = (monotonic_ns() - started_ns) / NSEC_PER_MSEC;
}

/* Giving back 100 MB takes milliseconds, so that is done here too. */
static void *work(void *unused)
{
	setpriority(PRIO_PROCESS, gettid(), WORKER_NICENESS);
	while (to_free) {
		struct plan *old = to_free;

		to_free = old->next_retired;
		route_table_free(old->table);
		free(old->route_matrix.data);
		free(old->cost_matrix.data);
		free(old->costs);
		free(old->fleet);
		free(old);
	}
	optimize(unfinished);
	eventfd_write(finished, 1);
	return NULL;
}

static void release(const void *data, size_t size, void *used)
{
	struct plan *old = used;

	if (--old->users)
		return;
	plans_in_use--;
	old->next_retired = retired;
	retired = old;
}

static void adopt(struct plan *fresh)
{
	if (plan)
		release(NULL, 0, plan);
	plan = fresh;
	plan->users = 1;
	plans_in_use++;
}

static void worker_finished(void)
{
	eventfd_read(finished, &(eventfd_t){ 0 });
	pthread_join(worker, NULL);
	adopt(unfinished);
	unfinished = NULL;
}

static void start_worker(void)
{
	if (unfinished)
		return;
	unfinished = plan_of_leader() ?: plan_of_roster();
	cluster_exchange_costs(unfinished->cost_matrix);
	to_free = retired;
	retired = NULL;
	if (pthread_create(&worker, NULL, work, NULL))
		errx(EXIT_FAILURE, "cannot start a thread");
}

void plan_start(void)
{
	struct plan *first = plan_of_roster();

	optimize(first);
	adopt(first);
	finished = eventfd(0, EFD_CLOEXEC);
	loop_on_readable(finished, worker_finished);
	loop_every(settings.matrix_period_ms * NSEC_PER_MSEC, start_worker);
}

int plan_send(struct http_call *call, const struct bytes *matrix)
{
	if (plans_in_use > MAX_OLD_PLANS && plan->users == 1)
		return http_fail(call, HTTP_TOO_MANY,
				 "slow readers still hold %d older matrices: try again",
				 MAX_OLD_PLANS);
	call->type = HTTP_BINARY;
	plan->users++;
	evbuffer_add_reference(call->output, matrix->data, matrix->size, release, plan);
	return HTTP_OK;
}
