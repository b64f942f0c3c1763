// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The file of long-term users. */
#include "credentials.h"
#include "text_file.h"
#include "daemon/turn_password.h"

/* Passwords by name. */
static json_t *users;

static const char *read_line(json_t *table, char *line)
{
	char *password = line, *name = text_trimmed(strsep(&password, ":"));

	password = password ? text_trimmed(password) : NULL;
	if (!name || !password)
		return "write NAME:PASSWORD";
	if (!turn_username_is_sound(name, strlen(name)))
		return "give a name of up to 508 bytes, without control characters";
	if (json_object_get(table, name))
		return "this name is on an earlier line too: keep one";
	if (json_object_set_new(table, name, json_string(password)))
		return "this is not UTF-8: save the file as UTF-8";
	return NULL;
}

static bool read_lines(json_t *table, const char *path, char *text)
{
	for (size_t number = 1; text; number++) {
		char *end = strpbrk(text, "\r\n"), *line = text;
		const char *fault;

		text = end ? end + 1 + !strncmp(end, "\r\n", 2) : NULL;
		if (end)
			*end = '\0';
		line = text_trimmed(line);
		fault = line && *line != '#' ? read_line(table, line) : NULL;
		if (fault) {
			warnx("%s:%zu: %s", path, number, fault);
			return false;
		}
	}
	return true;
}

bool users_load(const char *path)
{
	char *text;
	const char *fault = text_file_read(path, &text);
	json_t *fresh;
	bool sound;

	if (fault) {
		warnx("--users: %s: %s", path, fault);
		return false;
	}
	fresh = allocated(json_object());
	sound = read_lines(fresh, path, text);
	free(text);
	if (sound && !json_object_size(fresh))
		warnx("%s lists no users: add lines of NAME:PASSWORD", path);
	json_decref(sound ? users : fresh);
	if (sound)
		users = fresh;
	return sound;
}

const char *user_password(const char *name)
{
	return json_string_value(json_object_get(users, name));
}
