// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What handlers read of a request, and how they answer. */
#include <stdarg.h>
#include <string.h>

#include "fatal.h"
#include "http_server.h"
#include "text_file.h"

/* Pages run their own files and nothing else, whatever text finds its way into them. */
#define PAGE_POLICY \
	"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

json_t *(*http_explain)(struct http_call *call, int status, const char *message);

const char *http_path(const struct http_call *call)
{
	return evhttp_uri_get_path(evhttp_request_get_evhttp_uri(call->request)) ?: "";
}

void http_header(struct http_call *call, const char *name, const char *value)
{
	evhttp_add_header(evhttp_request_get_output_headers(call->request), name, value);
}

static void set_type(struct http_call *call, const char *type)
{
	call->type = type;
	http_header(call, "X-Content-Type-Options", "nosniff");
	http_header(call, "Cache-Control", "no-store");
	if (!strcmp(type, HTTP_HTML))
		http_header(call, "Content-Security-Policy", PAGE_POLICY);
}

static ssize_t stream_write(void *output, const char *bytes, size_t size)
{
	return evbuffer_add(output, bytes, size) ? 0 : size;
}

FILE *http_stream(struct http_call *call, const char *type)
{
	set_type(call, type);
	call->stream = allocated(
		fopencookie(call->output, "w", (cookie_io_functions_t){ .write = stream_write }));
	return call->stream;
}

int http_text(struct http_call *call, int status, const char *text)
{
	set_type(call, HTTP_TEXT);
	evbuffer_add(call->output, text, strlen(text));
	return status;
}

int http_file(struct http_call *call, const char *type, const char *text)
{
	set_type(call, type);
	evbuffer_add_reference(call->output, text, strlen(text), NULL, NULL);
	return HTTP_OK;
}

int http_json(struct http_call *call, int status, json_t *value)
{
	json_dumpf(allocated(value), http_stream(call, call->type ?: HTTP_JSON),
		   JSON_COMPACT | JSON_REAL_PRECISION(8));
	fputc('\n', call->stream);
	json_decref(value);
	return status;
}

int http_fail(struct http_call *call, int status, const char *format, ...)
{
	va_list arguments;
	json_t *message, *body;

	va_start(arguments, format);
	message = json_vsprintf(format, arguments);
	va_end(arguments);
	/* What it quotes may not be UTF-8. */
	message = message ?: json_string("the request is not UTF-8");
	body = http_explain ? http_explain(call, status, json_string_value(message)) : NULL;
	body = body ?: json_pack("{sO}", "error", message);
	json_decref(message);
	return http_json(call, status, body);
}

json_t *http_json_body(const struct http_call *call, char fault[HTTP_FAULT_SIZE])
{
	const char *text = (const char *)call->body;
	size_t mark = text_mark_length(text, call->size);
	json_error_t error;
	json_t *body = json_loadb(text + mark, call->size - mark, JSON_REJECT_DUPLICATES, &error);

	if (json_is_object(body))
		return body;
	snprintf(fault, HTTP_FAULT_SIZE, "send a JSON object: %s",
		 body ? "not a list" : error.text);
	json_decref(body);
	return NULL;
}

static bool is_listed(const struct http_member *members, const char *name)
{
	while (members->name && strcmp(members->name, name) != 0)
		members++;
	return members->name;
}

bool http_read_members(struct http_call *call, json_t *object, const struct http_member *members,
		       bool strict)
{
	json_error_t error;
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value)
		if (strict && !is_listed(members, name))
			return !http_fail(call, HTTP_BADREQUEST,
					  "%.64s is no member of this call: check its spelling",
					  name);
	for (; members->name; members++) {
		value = json_object_get(object, members->name) ?: json_null();
		if (json_is_null(value) && members->required)
			return !http_fail(call, HTTP_BADREQUEST, "%s is missing", members->name);
		if (!json_is_null(value) &&
		    json_unpack_ex(value, &error, 0, members->format, members->target))
			return !http_fail(call, HTTP_BADREQUEST, "%s: %s", members->name,
					  error.text);
	}
	return true;
}

static bool decode(char *text, size_t size, const char *encoded, size_t length, bool in_query)
{
	char *decoded = allocated(evhttp_uridecode(strndupa(encoded, length), in_query, &length));
	bool fits = length < size && strlen(decoded) == length;

	if (fits)
		memcpy(text, decoded, length + 1);
	free(decoded);
	return fits;
}

bool http_decode(char *text, size_t size, const char *encoded, size_t length)
{
	return decode(text, size, encoded, length, false);
}

bool http_parameter(struct http_call *call, const char *name, char *text, size_t size)
{
	char *rest = strdupa(evhttp_uri_get_query(evhttp_request_get_evhttp_uri(call->request)) ?:
												  "");

	while (rest) {
		char *value = strsep(&rest, "&");

		if (!strcmp(strsep(&value, "="), name) && value)
			return decode(text, size, value, strlen(value), true);
	}
	return true;
}
