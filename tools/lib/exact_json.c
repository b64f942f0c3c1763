// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <string.h>

#include "exact_json.h"
#include "fatal.h"

typedef void number_writer(FILE *stream, json_t *numbers, const char *number, size_t length);

static void write_index(FILE *stream, json_t *numbers, const char *number, size_t length)
{
	fprintf(stream, "%zu", json_array_size(numbers));
	json_array_append_new(numbers, allocated(json_stringn(number, length)));
}

static void write_digits(FILE *stream, json_t *numbers, const char *index, size_t length)
{
	fputs(json_string_value(json_array_get(numbers, strtoul(index, NULL, 10))), stream);
}

static size_t string_length(const char *quote)
{
	size_t length = 1;

	while (quote[length] != '"')
		length += quote[length] == '\\' ? 2 : 1;
	return length + 1;
}

/* @text must be valid JSON: only then do strings end, and digits elsewhere begin numbers. */
static char *replace_numbers(const char *text, json_t *numbers, number_writer *write_number)
{
	size_t length, size;
	char *result = NULL;
	FILE *stream = allocated(open_memstream(&result, &size));

	for (; *text; text += length) {
		length = *text == '"' ? string_length(text) : strcspn(text, "\"-0123456789");
		if (length) {
			fwrite(text, 1, length, stream);
		} else {
			length = strspn(text, "+-.0123456789Ee");
			write_number(stream, numbers, text, length);
		}
	}
	return allocated(fclose(stream) ? NULL : result);
}

bool exact_json_parse(struct exact_json *json, const char *text, json_error_t *error)
{
	/* First as it stands, so that errors quote what is in the file. */
	json_t *rounded = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, error);
	char *indexed;

	if (!rounded)
		return false;
	json_decref(rounded);
	json->numbers = allocated(json_array());
	indexed = replace_numbers(text, json->numbers, write_index);
	json->root = allocated(json_loads(indexed, 0, NULL));
	free(indexed);
	return true;
}

char *exact_json_format(const struct exact_json *json)
{
	char *indexed = allocated(json_dumps(json->root, JSON_INDENT(2)));
	char *text = replace_numbers(indexed, json->numbers, write_digits);

	free(indexed);
	return text;
}

void exact_json_free(struct exact_json *json)
{
	json_decref(json->root);
	json_decref(json->numbers);
}

/* Unlike strtod(), this takes only JSON's forms, whatever the locale. */
static double parse_real(const char *text)
{
	json_t *value = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
	double real = json_is_real(value) ? json_real_value(value) : NAN;

	json_decref(value);
	return real;
}

json_t *exact_json_number(struct exact_json *json, const char *text)
{
	if (isnan(parse_real(text)))
		return NULL;
	json_array_append_new(json->numbers, allocated(json_string(text)));
	return allocated(json_integer(json_array_size(json->numbers) - 1));
}

const char *exact_json_digits(const struct exact_json *json, const json_t *value)
{
	if (!json_is_integer(value))
		return "";
	return json_string_value(json_array_get(json->numbers, json_integer_value(value)));
}

double exact_json_real(const struct exact_json *json, const json_t *value)
{
	return parse_real(exact_json_digits(json, value));
}
