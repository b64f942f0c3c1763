/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* POST requests that run beside everything else in the loop, on connections that are kept. */
#ifndef XRELAY_LIB_DAEMON_HTTP_CLIENT_H
#define XRELAY_LIB_DAEMON_HTTP_CLIENT_H

#include "xrelay_types.h"

/* The header in which a refusal without a body gives its reason. */
#define HTTP_REASON_HEADER "Xrelay-Error"

struct http_answer {
	/* 0 if none came. */
	long status;
	/* NULL for a 2xx status; else what went wrong, in the server's words if it gave any. */
	const char *fault;
	const __u8 *body;
	size_t size;
};

struct http_post {
	const char *url;
	const char *path;
	const char *type;
	/* Optional. */
	const char *secret;
	/* It is copied. */
	const void *body;
	size_t size;
	long timeout_ms;
	/* For a server that must see our IPv4 address. */
	bool ipv4_only;
	/* Called once, from the loop. */
	void (*done)(const struct http_answer *answer, void *data);
	void *data;
};

/* Ends the program unless @url, from @setting, is one that can be posted to. */
void http_client_start(const char *setting, const char *url);
void http_post(const struct http_post *post);

#endif /* XRELAY_LIB_DAEMON_HTTP_CLIENT_H */
