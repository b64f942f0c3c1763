// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/resource.h>

#include "loop.h"

struct event_base *loop;
static int exit_status;

void loop_start(void)
{
	struct event_config *config = allocated(event_config_new());
	struct rlimit files;

	if (sodium_init() < 0)
		errx(EXIT_FAILURE, "libsodium cannot start");
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	signal(SIGPIPE, SIG_IGN);
	setvbuf(stderr, NULL, _IOLBF, 0);
	/* Saves most of a request's epoll_ctl() calls. It forbids watching a dup()ed descriptor. */
	event_config_set_flag(config, EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST);
	/* The coarse clock moves in steps of up to 10 ms. */
	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	loop = allocated(event_base_new_with_config(config));
	event_config_free(config);
}

int loop_run(void)
{
	event_base_dispatch(loop);
	return exit_status;
}

void loop_stop(int status)
{
	exit_status = status;
	event_base_loopbreak(loop);
}

static void call_handler(evutil_socket_t fd, short what, void *handler)
{
	((loop_handler_t *)handler)();
}

static struct event *new_event(int source, short what, loop_handler_t *handler)
{
	return allocated(event_new(loop, source, what, call_handler, handler));
}

void loop_on_signal(int number, loop_handler_t *handler)
{
	event_add(new_event(number, EV_SIGNAL | EV_PERSIST, handler), NULL);
}

void loop_on_readable(int fd, loop_handler_t *handler)
{
	event_add(new_event(fd, EV_READ | EV_PERSIST, handler), NULL);
}

void loop_every(__u64 period_ns, loop_handler_t *handler)
{
	loop_schedule(new_event(-1, EV_PERSIST, handler), period_ns);
}

struct event *loop_timer(loop_handler_t *handler)
{
	return new_event(-1, 0, handler);
}

void loop_schedule(struct event *timer, __u64 delay_ns)
{
	event_add(timer, &(struct timeval){ delay_ns / XRELAY_NSEC_PER_SEC,
					    delay_ns % XRELAY_NSEC_PER_SEC / 1000 });
}
