// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Listeners, and the way from a request to its handler. */
#include <ctype.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <string.h>

#include "arguments.h"
#include "http_internal.h"
#include "loop.h"

#define MAX_HEADERS 8192
#define BACKLOG 4096

static const struct http_route *const *all_routes;

void http_server_start(const struct http_route *const *routes, const char *api_variable)
{
	all_routes = routes;
	http_access_start(api_variable);
	http_connections_start();
}

/* What follows the route's own part of @path, in whatever case, or NULL if it is another's. */
static const char *match(const struct http_route *route, const char *path)
{
	const char *pattern = route->path;

	for (; *pattern && *pattern != '*' && tolower(*pattern) == tolower((unsigned char)*path);
	     path++)
		pattern++;
	return *pattern == '*' || (!*pattern && !*path) ? path : NULL;
}

static int run(struct http_call *call, const struct http_route *route, bool for_readers)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(call->request);
	int refusal = 0;

	call->client = http_client_address(call->request);
	if (route->access >= HTTP_API || (route->access == HTTP_READER && !for_readers))
		refusal = http_check_access(call, route->access);
	call->size = evbuffer_get_length(input);
	call->body = call->size ? evbuffer_pullup(input, -1) : (const __u8 *)"";
	return refusal ?: route->handle(call);
}

static int dispatch(struct http_call *call, bool for_readers)
{
	const char *path = http_path(call);
	enum evhttp_cmd_type method = evhttp_request_get_command(call->request);
	bool known = false;

	if (!http_connection_renew(call->request)) {
		http_header(call, "Connection", "close");
		return http_fail(call, HTTP_TOO_MANY,
				 "too many connections from this address: reuse or close some");
	}
	for (const struct http_route *const *list = all_routes; *list; list++) {
		for (const struct http_route *route = *list; route->path; route++) {
			call->rest = match(route, path);
			if (!call->rest || (for_readers && route->access > HTTP_READER))
				continue;
			if (route->method == (method == EVHTTP_REQ_HEAD ? EVHTTP_REQ_GET : method))
				return run(call, route, for_readers);
			known = true;
		}
	}
	return known ? http_fail(call, HTTP_BADMETHOD, "this path does not take that method") :
		       http_fail(call, HTTP_NOTFOUND, "there is no such path");
}

static void serve(struct evhttp_request *request, void *for_readers)
{
	struct http_call call = { .request = request,
				  .output = evhttp_request_get_output_buffer(request) };
	int status = dispatch(&call, for_readers);

	if (call.stream)
		fclose(call.stream);
	if (call.type)
		http_header(&call, "Content-Type", call.type);
	if (status == HTTP_TOO_MANY)
		http_header(&call, "Retry-After", "1");
	/* libevent would send it. */
	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
		evbuffer_drain(call.output, evbuffer_get_length(call.output));
	evhttp_send_reply(request, status, NULL, NULL);
}

static void accept_failed(struct evconnlistener *listener, void *unused)
{
	warn_rarely("cannot accept a connection: %m");
}

bool http_address_is_loopback(const char *address)
{
	struct sockaddr_storage local = {};
	struct in6_addr ip;

	evutil_parse_sockaddr_port(address, (struct sockaddr *)&local, &(int){ sizeof(local) });
	ip = ip_of_sockaddr((struct sockaddr *)&local);
	return ip_is_loopback(&ip);
}

static struct evconnlistener *bind_listener(const char *setting, const char *address)
{
	struct sockaddr_storage local;
	struct evconnlistener *listener;
	int size = sizeof(local);

	if (evutil_parse_sockaddr_port(address, (struct sockaddr *)&local, &size) ||
	    !((struct sockaddr_in *)&local)->sin_port)
		errx(*setting == '-' ? EXIT_USAGE : EXIT_FAILURE,
		     "%s: '%s' is not IPV4:PORT or [IPV6]:PORT", setting, address);
	listener = evconnlistener_new_bind(loop, NULL, NULL,
					   LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC |
						   LEV_OPT_REUSEABLE,
					   BACKLOG, (struct sockaddr *)&local, size);
	if (!listener)
		errx(EXIT_FAILURE, "cannot listen on %s: %m; check %s", address, setting);
	/* Connections inherit it. */
	setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &(int){ 1 },
		   sizeof(int));
	evconnlistener_set_error_cb(listener, accept_failed);
	return listener;
}

void http_listen(const char *setting, const char *address, bool for_readers)
{
	struct evhttp *http = allocated(evhttp_new(loop));

	evhttp_set_max_headers_size(http, MAX_HEADERS);
	evhttp_set_max_body_size(http, HTTP_MAX_BODY);
	evhttp_set_allowed_methods(http, 0xffff);
	evhttp_set_default_content_type(http, NULL);
	evhttp_set_bevcb(http, http_connection_new, for_readers ? NULL : http);
	evhttp_set_gencb(http, serve, for_readers ? http : NULL);
	allocated(evhttp_bind_listener(http, bind_listener(setting, address)));
	warnx("listening on http%s://%s%s", http_tls_is_on() && !for_readers ? "s" : "", address,
	      for_readers ? ", for readers without a secret" : "");
}
