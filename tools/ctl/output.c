// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Commands build JSON. For people it is laid out as lines and tables. */
#include <limits.h>
#include <stdarg.h>

#include "ctl.h"

#define MAX_COLUMNS 16
#define TEXT_SIZE 512

void fail(int status, const char *format, ...)
{
	char message[2 * PATH_MAX];
	int used = snprintf(message, sizeof(message), "%s", options.place);
	va_list arguments;
	json_t *error;

	va_start(arguments, format);
	vsnprintf(message + used, sizeof(message) - used, format, arguments);
	va_end(arguments);
	error = options.json ? json_pack("{ss}", "error", message) : NULL;
	if (error)
		fprintf(stderr, "%s\n", json_dumps(error, 0));
	else
		fprintf(stderr, "xrelayctl: %s\n", message);
	exit(status);
}

void must(int result, const char *what)
{
	if (result < 0)
		fail(EXIT_FAILURE, "%s: %s", what, strerror(-result));
}

static const char *scalar_text(const json_t *value, char *buffer)
{
	if (json_is_string(value))
		return json_string_value(value);
	if (json_is_boolean(value))
		return json_is_true(value) ? "on" : "off";
	if (!json_is_number(value))
		return "-";
	buffer[json_dumpb(value, buffer, TEXT_SIZE - 1, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6))] =
		'\0';
	return buffer;
}

/* Without a @stream it only widens @widths. A NULL @row is the heading. */
static void render_row(FILE *stream, const json_t *first, const json_t *row, int *widths,
		       int indent)
{
	size_t column = 0;
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)first, name, value) {
		char buffer[TEXT_SIZE];
		const char *text = row ? scalar_text(json_object_get(row, name), buffer) : name;
		bool last = column + 1 == json_object_size(first);

		if (stream)
			fprintf(stream, "%*s%-*s%s", column ? 2 : indent, "",
				last ? 0 : widths[column], text, last ? "\n" : "");
		else if ((int)strlen(text) > widths[column])
			widths[column] = strlen(text);
		column++;
	}
}

static void render_table(FILE *stream, const json_t *rows, int indent)
{
	const json_t *first = json_array_get(rows, 0);
	int widths[MAX_COLUMNS] = {};

	/* Index -1 is no row, and so the heading. */
	for (int pass = 0; pass < 2; pass++)
		for (long i = -1; i < (long)json_array_size(rows); i++)
			render_row(pass ? stream : NULL, first, json_array_get(rows, i), widths,
				   indent);
}

static void render_lines(FILE *stream, const json_t *object, int indent)
{
	const char *name;
	json_t *value;
	int width = 0;

	json_object_foreach((json_t *)object, name, value)
		width = (int)strlen(name) > width ? (int)strlen(name) : width;
	json_object_foreach((json_t *)object, name, value) {
		char buffer[TEXT_SIZE];

		if (!json_is_object(value) && !json_is_array(value))
			fprintf(stream, "%*s%-*s  %s\n", indent, "", width, name,
				scalar_text(value, buffer));
	}
}

/* A table, or an object whose members may be tables or objects of scalars. */
void render(FILE *stream, const json_t *whole)
{
	const char *name;
	json_t *value;

	render_table(stream, whole, 0);
	render_lines(stream, whole, 0);
	json_object_foreach((json_t *)whole, name, value) {
		if (!json_object_size(value) && !json_array_size(value))
			continue;
		fprintf(stream, "%s:\n", name);
		render_table(stream, value, 2);
		render_lines(stream, value, 2);
	}
}

int print(json_t *value)
{
	if (options.json) {
		json_dumpf(value, stdout, JSON_REAL_PRECISION(6));
		putchar('\n');
	} else {
		render(stdout, value);
	}
	json_decref(value);
	fflush(stdout);
	return 0;
}
