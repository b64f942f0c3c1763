/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Connections to Redis that mend themselves, and never hold up the loop. */
#ifndef XRELAY_BACKEND_REDIS_H
#define XRELAY_BACKEND_REDIS_H

#include <hiredis/async.h>
#include <stdbool.h>

struct redis {
	/* NULL while it is down. */
	redisAsyncContext *context;
	/* Called on each new connection. */
	void (*opened)(void);
	bool resolving;
	unsigned int tries;
	unsigned int silent_ticks;
};

typedef void redis_done_t(const struct redisReply *reply);

void redis_start(void);
/* Call it every second: it connects, or gives up a connection that has gone silent. */
void redis_tick(struct redis *redis);
/* Does nothing while it is down. @done is optional, and is not called with an error. */
void redis_ask(struct redis *redis, redis_done_t *done, const char *format, ...);

#endif /* XRELAY_BACKEND_REDIS_H */
