// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <event2/dns.h>
#include <hiredis/adapters/libevent.h>
#include <stdarg.h>

#include "backend.h"
#include "daemon/environment.h"
#include "redis.h"

#define SILENT_TICKS 3

static struct evdns_base *resolver;
static const char *host, *password;
static long port = 6379;

void redis_start(void)
{
	char *text = allocated(strdup(settings.redis)), *colon = strrchr(text, ':'), *end = "";

	if (colon && !strchr(colon, ']')) {
		*colon = '\0';
		port = strtol(colon + 1, &end, 10);
	}
	host = strtok(text, "[]");
	if (!host || strpbrk(host, "/@") || *end || port < 1 || port > 0xffff)
		errx(EXIT_FAILURE, "REDIS_HOSTNAME is not HOST:PORT, such as 127.0.0.1:6379");
	password = environment_secret("XRELAY_REDIS_PASSWORD");
	resolver = allocated(evdns_base_new(loop, 0));
	evdns_base_resolv_conf_parse(resolver, DNS_OPTIONS_ALL, "/etc/resolv.conf");
}

static void complain(const char *reason)
{
	warn_rarely("Redis at %s: %s; running alone until it answers", settings.redis, reason);
}

static void replied(redisAsyncContext *context, void *answer, void *done)
{
	const redisReply *reply = answer;
	struct redis *redis = context->data;

	if (!reply)
		return;
	if (reply->type == REDIS_REPLY_ERROR) {
		complain(reply->str);
		return;
	}
	redis->silent_ticks = 0;
	if (done)
		((redis_done_t *)done)(reply);
}

void redis_ask(struct redis *redis, redis_done_t *done, const char *format, ...)
{
	va_list arguments;

	if (!redis->context)
		return;
	va_start(arguments, format);
	redisvAsyncCommand(redis->context, replied, done, format, arguments);
	va_end(arguments);
}

/* hiredis frees a context that has failed. */
static void changed(const redisAsyncContext *context, int status)
{
	if (status == REDIS_OK)
		return;
	complain(context->errstr);
	((struct redis *)context->data)->context = NULL;
}

static void connect_to(struct redis *redis, const char *address)
{
	redisAsyncContext *context = allocated(redisAsyncConnect(address, port));

	if (context->err) {
		complain(context->errstr);
		redisAsyncFree(context);
		return;
	}
	context->data = redis;
	redis->context = context;
	redis->silent_ticks = 0;
	redisLibeventAttach(context, loop);
	redisAsyncSetConnectCallback(context, changed);
	redisAsyncSetDisconnectCallback(context, changed);
	if (password)
		redis_ask(redis, NULL, "AUTH %s", password);
	redis->opened();
}

/* hiredis would look the name up itself, and block. Each try takes another of its addresses. */
static void resolved(int err, struct evutil_addrinfo *found, void *data)
{
	const struct evutil_addrinfo *chosen = found;
	struct redis *redis = data;
	char address[NI_MAXHOST];

	redis->resolving = false;
	if (err) {
		complain(evutil_gai_strerror(err));
		return;
	}
	for (unsigned int skip = redis->tries++ % 8; skip; skip--)
		chosen = chosen->ai_next ?: found;
	getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, sizeof(address), NULL, 0,
		    NI_NUMERICHOST);
	evutil_freeaddrinfo(found);
	connect_to(redis, address);
}

void redis_tick(struct redis *redis)
{
	if (redis->context && ++redis->silent_ticks > SILENT_TICKS) {
		complain("it is silent");
		redisAsyncFree(redis->context);
		redis->context = NULL;
	}
	if (redis->context || redis->resolving)
		return;
	redis->resolving = true;
	evdns_getaddrinfo(resolver, host, NULL,
			  &(struct evutil_addrinfo){ .ai_socktype = SOCK_STREAM }, resolved, redis);
}
