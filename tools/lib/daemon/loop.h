/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A daemon's event loop, of which there is one, and its log. */
#ifndef XRELAY_LIB_DAEMON_LOOP_H
#define XRELAY_LIB_DAEMON_LOOP_H

#include <event2/event.h>

#include "clock.h"
#include "fatal.h"

extern struct event_base *loop;

void loop_start(void);
/* Until loop_stop(), whose argument it returns. */
int loop_run(void);
void loop_stop(int status);

typedef void loop_handler_t(void);

void loop_on_signal(int number, loop_handler_t *handler);
void loop_on_readable(int fd, loop_handler_t *handler);
void loop_every(__u64 period_ns, loop_handler_t *handler);
/* It fires once for each loop_schedule(). */
struct event *loop_timer(loop_handler_t *handler);
void loop_schedule(struct event *timer, __u64 delay_ns);

/* For what strangers or a lasting fault can cause: a line in ten seconds from each place. */
#define warn_rarely(...)                                                    \
	do {                                                                \
		static __u64 quiet_until_ns;                                \
		if (monotonic_ns() < quiet_until_ns)                        \
			break;                                              \
		quiet_until_ns = monotonic_ns() + 10 * XRELAY_NSEC_PER_SEC; \
		warnx(__VA_ARGS__);                                         \
	} while (0)

#endif /* XRELAY_LIB_DAEMON_LOOP_H */
