/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * JSON whose numbers stay as they were written. jansson refuses integers from
 * 2^63 up, and writes 35.6 back as 35.600000000000001. So each number in the
 * tree is only an index into a list of texts.
 */
#ifndef XRELAY_LIB_EXACT_JSON_H
#define XRELAY_LIB_EXACT_JSON_H

#include <jansson.h>
#include <stdbool.h>

struct exact_json {
	json_t *root;
	json_t *numbers;
};

/* Refuses an object that has a member twice. */
bool exact_json_parse(struct exact_json *json, const char *text, json_error_t *error);
/* The result is the caller's to free(). */
char *exact_json_format(const struct exact_json *json);
void exact_json_free(struct exact_json *json);

/* A value to put in the tree, or NULL if JSON has no such number. */
json_t *exact_json_number(struct exact_json *json, const char *text);
/* "" if @value is no number. */
const char *exact_json_digits(const struct exact_json *json, const json_t *value);
/* NaN if @value is no number. */
double exact_json_real(const struct exact_json *json, const json_t *value);

#endif /* XRELAY_LIB_EXACT_JSON_H */
