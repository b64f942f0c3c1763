// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The part of libevent that the daemons' timers use, on the fake clock. No descriptor is watched. */
#include <event2/event.h>
#include <event2/event_struct.h>

#include "fuzz.h"

static struct timer {
	struct event *event;
	__u64 due_ns;
	__u64 period_ns;
} timers[1024];
static size_t count;

static struct timer *timer_of(const struct event *event)
{
	for (size_t i = 0; i < count; i++)
		if (timers[i].event == event)
			return &timers[i];
	return NULL;
}

int event_assign(struct event *event, struct event_base *base, evutil_socket_t fd, short what,
		 event_callback_fn callback, void *data)
{
	assert(!timer_of(event));
	*event = (struct event){ .ev_fd = fd, .ev_events = what };
	event->ev_evcallback.evcb_cb_union.evcb_callback = callback;
	event->ev_evcallback.evcb_arg = data;
	return 0;
}

struct event *event_new(struct event_base *base, evutil_socket_t fd, short what,
			event_callback_fn callback, void *data)
{
	struct event *event = allocated(malloc(sizeof(*event)));

	event_assign(event, base, fd, what, callback, data);
	return event;
}

int event_add(struct event *event, const struct timeval *delay)
{
	__u64 delay_ns;

	if (!delay)
		return 0;
	delay_ns = delay->tv_sec * XRELAY_NSEC_PER_SEC + delay->tv_usec * 1000;
	event_del(event);
	assert(count < COUNT_OF(timers));
	timers[count++] = (struct timer){ event, fake_elapsed_ns + delay_ns,
					  event->ev_events & EV_PERSIST ? delay_ns : 0 };
	return 0;
}

int event_del(struct event *event)
{
	struct timer *timer = timer_of(event);

	if (timer)
		*timer = timers[--count];
	return 0;
}

void event_free(struct event *event)
{
	event_del(event);
	free(event);
}

int event_pending(const struct event *event, short what, struct timeval *due)
{
	return timer_of(event) ? what & EV_TIMEOUT : 0;
}

static void fire(const struct event *event)
{
	event->ev_evcallback.evcb_cb_union.evcb_callback(event->ev_fd, EV_TIMEOUT,
							 event->ev_evcallback.evcb_arg);
}

static struct timer *first_due(__u64 until_ns)
{
	struct timer *first = NULL;

	for (struct timer *timer = timers; timer < timers + count; timer++)
		if (!timer->period_ns && timer->due_ns <= until_ns &&
		    (!first || timer->due_ns < first->due_ns))
			first = timer;
	return first;
}

/* One that repeats fires once, at the end of a wait that is as long as its period. */
void fake_events_wait(__u64 ns)
{
	__u64 until_ns = fake_elapsed_ns + ns;

	for (struct timer *timer; (timer = first_due(until_ns));) {
		struct event *event = timer->event;

		if (timer->due_ns > fake_elapsed_ns)
			fake_elapsed_ns = timer->due_ns;
		event_del(event);
		fire(event);
	}
	fake_elapsed_ns = until_ns;
	for (size_t i = 0; i < count; i++)
		if (timers[i].period_ns && timers[i].period_ns <= ns)
			fire(timers[i].event);
}
