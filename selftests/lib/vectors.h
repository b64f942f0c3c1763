/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Reading recorded vectors, which are JSON with bytes in hex. */
#ifndef XRELAY_TEST_VECTORS_H
#define XRELAY_TEST_VECTORS_H

#include <jansson.h>
#include <sodium.h>
#include <string.h>

#include "endpoint.h"

/* A member of the file that the environment's @variable names. */
static inline json_t *vectors(const char *variable, const char *name)
{
	static json_t *all;

	all = all ?: json_load_file(getenv(variable) ?: "", 0, NULL);
	return json_object_get(all, name);
}

static inline const char *text(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name)) ?: "";
}

static inline __u64 number(const json_t *object, const char *name)
{
	const json_t *value = json_object_get(object, name);

	return json_is_integer(value) ? (__u64)json_integer_value(value) :
					strtoull(text(object, name), NULL, 16);
}

static inline double real(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
}

static inline __u64 element(const json_t *object, const char *name, size_t index)
{
	return json_integer_value(json_array_get(json_object_get(object, name), index));
}

static inline size_t bytes(const json_t *object, const char *name, void *buffer, size_t size)
{
	sodium_hex2bin(buffer, size, text(object, name), strlen(text(object, name)), ":", &size,
		       NULL);
	return size;
}

static inline bool bytes_are(const json_t *object, const char *name, const void *expected,
			     size_t size)
{
	__u8 *buffer = alloca(size + 1);

	return bytes(object, name, buffer, size + 1) == size && !memcmp(buffer, expected, size);
}

/* The port, or all of it, may be absent. */
static inline struct endpoint endpoint(const char *string)
{
	struct endpoint result = {};
	char whole[64];

	snprintf(whole, sizeof(whole), "%s%s", string, strchr(string, ':') ? "" : ":0");
	endpoint_parse(&result, whole);
	return result;
}

#endif /* XRELAY_TEST_VECTORS_H */
