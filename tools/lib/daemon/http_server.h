/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The HTTP layer of every daemon: routes, secrets, limits and TLS. See Documentation/http.rst. */
#ifndef XRELAY_LIB_DAEMON_HTTP_SERVER_H
#define XRELAY_LIB_DAEMON_HTTP_SERVER_H

#include <event2/buffer.h>
#include <event2/http.h>
#include <jansson.h>
#include <stdio.h>

#include "ip_prefix.h"

#define HTTP_MAX_BODY 65536

#define HTTP_UNAUTHORIZED 401
#define HTTP_FORBIDDEN 403
#define HTTP_CREATED 201
#define HTTP_CONFLICT 409
#define HTTP_GONE 410
#define HTTP_UNSUPPORTED_TYPE 415
#define HTTP_TOO_MANY 429

#define HTTP_TEXT "text/plain; charset=utf-8"
#define HTTP_HTML "text/html; charset=utf-8"
#define HTTP_JSON "application/json"
#define HTTP_SCRIPT "text/javascript; charset=utf-8"
#define HTTP_STYLE "text/css; charset=utf-8"
#define HTTP_BINARY "application/octet-stream"
#define HTTP_METRICS "text/plain; version=0.0.4; charset=utf-8"

enum http_access {
	/* Anyone, on any listener. */
	HTTP_HEALTH,
	/* Anyone on a readers' listener; elsewhere the admin. */
	HTTP_READER,
	/* The rest are not on a readers' listener. */
	HTTP_ANYONE,
	/* With the API's secret, or the admin's. */
	HTTP_API,
	HTTP_ADMIN,
};

struct http_call {
	struct evhttp_request *request;
	/* What the route's final * stands for, still percent-encoded. */
	const char *rest;
	const __u8 *body;
	size_t size;
	/* As far as trusted proxies tell. */
	struct in6_addr client;
	/* Who has shown a secret: the admin, or one of the API's holders, who are never 0. */
	bool admin;
	__u32 holder;
	/* The answer's. */
	const char *type;
	struct evbuffer *output;
	FILE *stream;
};

/* Lists end with {}. */
struct http_route {
	enum evhttp_cmd_type method;
	enum http_access access;
	const char *path;
	/* Returns the status. */
	int (*handle)(struct http_call *call);
};

/* The style sheet, icon and scripts in web/, for a daemon that has a page. */
extern const struct http_route http_page_routes[];

/* How many the daemon may open later for other things. Set it before the start. */
extern size_t http_other_descriptors;

/*
 * Reads the settings that all daemons share. @routes is a list of lists, and ends
 * with NULL. @api_variable names the one that holds the API's secrets, if any.
 */
void http_server_start(const struct http_route *const *routes, const char *api_variable);
/* @address is IPV4:PORT or [IPV6]:PORT. @setting is what to blame if it cannot be used. */
void http_listen(const char *setting, const char *address, bool for_readers);
bool http_address_is_loopback(const char *address);
/* Reads the certificate again. If that fails, the old one stays. */
void http_server_reload(void);

/* For rate limits: of the address, or of its /64, which one party commonly holds. */
__u64 http_address_hash(const struct in6_addr *address);
/* What a route's access does, for a handler that decides for itself. 0, or the refusal's status. */
int http_check_access(struct http_call *call, enum http_access access);

/* Makes the body of an error, for a daemon that must speak another's format. NULL: ours. */
extern json_t *(*http_explain)(struct http_call *call, int status, const char *message);
const char *http_path(const struct http_call *call);

/* Each of these fills in the answer, and returns @status. */
int http_fail(struct http_call *call, int status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int http_text(struct http_call *call, int status, const char *text);
/* Frees @value. */
int http_json(struct http_call *call, int status, json_t *value);
/* For a file that is built in. */
int http_file(struct http_call *call, const char *type, const char *text);

/* For writing a longer answer. */
FILE *http_stream(struct http_call *call, const char *type);
void http_header(struct http_call *call, const char *name, const char *value);
/* The body as a JSON object, the caller's to free. Without one, @fault says why. */
#define HTTP_FAULT_SIZE (JSON_ERROR_TEXT_LENGTH + 32)
json_t *http_json_body(const struct http_call *call, char fault[HTTP_FAULT_SIZE]);

/* Lists end with {}. */
struct http_member {
	const char *name;
	/* As for json_unpack(). */
	const char *format;
	void *target;
	bool required;
};

/* Takes null for absent, and if @strict, refuses other members. On false, the answer says why. */
bool http_read_members(struct http_call *call, json_t *object, const struct http_member *members,
		       bool strict);
/* Decodes @length bytes of a path. False if they do not fit, or hold a zero byte. */
bool http_decode(char *text, size_t size, const char *encoded, size_t length);
/* The same for a parameter of the query. If it is absent, @text keeps its default. */
bool http_parameter(struct http_call *call, const char *name, char *text, size_t size);

/* Defines @handler, which answers with a file of the source tree. */
#define HTTP_BUILT_IN(handler, type, path)                                        \
	extern const char handler##_text[];                                       \
	__asm__(".pushsection .rodata\n" #handler "_text: .incbin \"" path "\"\n" \
		".byte 0\n.popsection");                                          \
	static int handler(struct http_call *call)                                \
	{                                                                         \
		return http_file(call, type, handler##_text);                     \
	}

#endif /* XRELAY_LIB_DAEMON_HTTP_SERVER_H */
