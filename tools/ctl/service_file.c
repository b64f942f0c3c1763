// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <limits.h>

#include "ctl.h"
#include "key_file.h"
#include "service_file.h"
#include "text_file.h"

#define MAX_FILE_SIZE (1 << 20)
#define MAX_RULE_WORDS 8

static void read_setting(struct service_file *service, char *name, char *value);

static char *trim(char *text)
{
	return text_trimmed(text) ?: "";
}

static char *unquote(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

/* The text lives as long as the program, and settings point into it. */
static void read_settings(struct service_file *service, const char *device)
{
	static char text[MAX_FILE_SIZE + 1], path[PATH_MAX], place[PATH_MAX + 16];
	char *rest = text;
	size_t size;
	FILE *file;

	snprintf(path, sizeof(path), XRELAY_CONFIG_FOLDER "/%s.conf", device);
	file = fopen(path, "re");
	if (!file)
		return must(errno == ENOENT ? 0 : -errno, path);
	size = fread(text, 1, MAX_FILE_SIZE + 1, file);
	if (ferror(file) || size > MAX_FILE_SIZE || strlen(text) != size)
		fail(EXIT_FAILURE, "%s is not plain text of up to 1 MiB: save it as UTF-8", path);
	fclose(file);
	rest += text_mark_length(text, size);

	/* A carriage return alone ends a line too, or a comment would swallow the file. */
	for (char *end = rest; (end = strchr(end, '\r')); end++)
		if (end[1] != '\n')
			*end = '\n';
	options.place = place;
	for (int number = 1; rest; number++) {
		char *line = strsep(&rest, "\n"), *value = strsep(&line, "#"),
		     *name = trim(strsep(&value, "="));

		snprintf(place, sizeof(place), "%s:%d: ", path, number);
		if (strstr(name, NO_BREAK_SPACE) || (value && strstr(value, NO_BREAK_SPACE)))
			fail(EXIT_USAGE, "the line " TEXT_HAS_NO_BREAK_SPACE);
		if (*name || value)
			read_setting(service, name, value ? unquote(trim(value)) : NULL);
	}
	options.place = "";
}

static bool read_pins(struct service_file *service, char *name, char *value)
{
	if (strcasecmp(name, "pins") != 0)
		return false;
	service->pins = value;
	return true;
}

static bool read_loader_option(struct service_file *service, const char *name, char *value)
{
	static char *const known[SERVICE_LOADER_OPTIONS] = { "--mode",	   "--crypto",
							     "--sessions", "--whitelist",
							     "--reserve",  "--rooms" };
	char **next = service->loader_options;

	while (*next)
		next++;
	for (int i = 0; i < SERVICE_LOADER_OPTIONS; i++) {
		if (strcasecmp(name, known[i] + 2) != 0)
			continue;
		next[0] = known[i];
		next[1] = value;
		service->portable |= !strcasecmp(value, "portable");
		return true;
	}
	return false;
}

static bool read_list_entry(struct relay_settings *settings, const char *name, char *value)
{
	bool peer = !strcasecmp(name, "peer");
	struct key_list *list = peer ? &settings->peers : &settings->rules;
	char *words[MAX_RULE_WORDS + 1] = { "" }, *position;

	if (!peer && strcasecmp(name, "allow") != 0)
		return false;
	if (list->count == SERVICE_LIST_SIZE)
		fail(EXIT_USAGE, "more than %d of %s: remove some", SERVICE_LIST_SIZE, name);
	for (int i = 0; !peer && *value && i < MAX_RULE_WORDS; i++)
		words[i] = strtok_r(i ? NULL : value, " \t", &position);
	if (peer)
		list->keys[list->count++].peer = peer_parse(value);
	else
		list->keys[list->count++].rule = rule_parse(words);
	return true;
}

static bool read_field(const struct field *fields, void *target, void *given, const char *name,
		       char *value)
{
	while (fields->name && (strcasecmp(fields->name, name) != 0 || fields->kind == FIELD_TIME))
		fields++;
	if (!fields->name)
		return false;
	if (!strcasecmp(value, "random"))
		fail(EXIT_USAGE, "%s would change at each reload: give a fixed value", name);
	field_parse(fields, value, target);
	memset((__u8 *)given + fields->offset, 1, fields->size);
	return true;
}

static void read_setting(struct service_file *service, char *name, char *value)
{
	static const char *seen[64];
	size_t count = 0;

	/* Not quoted back: a stray line may be a key. */
	if (!value)
		fail(EXIT_USAGE, "write NAME=VALUE, or begin a comment with #");
	if (read_list_entry(&service->settings, name, value))
		return;
	for (; seen[count]; count++)
		if (!strcasecmp(seen[count], name))
			fail(EXIT_USAGE, "%s is given twice: keep one", name);
	if (!read_pins(service, name, value) && !read_loader_option(service, name, value) &&
	    !read_field(config_fields, &service->settings.config, &service->settings.config_given,
			name, value) &&
	    !read_field(state_fields, &service->settings.state, &service->settings.state_given,
			name, value))
		fail(EXIT_USAGE, "no such setting: 'man xrelay.conf' lists them");
	seen[count] = name;
}

static void read_named_key(__u32 id, __u8 *bytes)
{
	char path[PATH_MAX];
	const char *fault;

	snprintf(path, sizeof(path), XRELAY_KEY_FOLDER "/%u", id);
	fault = id ? key_file_read(path, bytes) : NULL;
	if (fault)
		fail(EXIT_FAILURE, "%s: %s", path, fault);
}

void service_file_read(struct service_file *service, const char *device)
{
	const struct xrelay_config *config = &service->settings.config;

	read_settings(service, device);
	if (config->port && !config->public_address)
		fail(EXIT_USAGE, "%s.conf: a port needs an address: add public_address=ADDRESS",
		     device);
	read_named_key(config->key_id, service->settings.named_keys[0]);
	read_named_key(config->second_key_id, service->settings.named_keys[1]);
}
