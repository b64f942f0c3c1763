// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdarg.h>
#include <string.h>

#include "fatal.h"
#include "fleet_entry.h"
#include "fleet_file.h"
#include "text_file.h"

/* Of a longer path only the end is shown, which leaves room for the cause. */
#define MAX_PATH_SHOWN 160

struct report {
	const char *path;
	char *fault;
};

__attribute__((format(printf, 2, 3))) static void refuse(struct report report, const char *format,
							 ...)
{
	size_t length = strlen(report.path);
	size_t cut = length > MAX_PATH_SHOWN ? length - MAX_PATH_SHOWN : 0;
	int used = sprintf(report.fault, "%s%s: ", cut ? "..." : "", report.path + cut);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(report.fault + used, FLEET_FAULT_SIZE - used, format, arguments);
	va_end(arguments);
}

static const char *syntax_fix(const json_error_t *error)
{
	switch (json_error_code(error)) {
	case json_error_invalid_utf8:
		return "save the file as UTF-8";
	case json_error_duplicate_key:
		return "keep one";
	case json_error_premature_end_of_input:
		return "the file is empty or cut short, so copy it again";
	case json_error_null_character:
	case json_error_null_byte_in_key:
		return "take this control character out";
	case json_error_numeric_overflow:
		return "write a smaller number";
	default:
		return "write plain JSON, with double quotes, no comments and no comma before ] or }";
	}
}

bool fleet_file_load(struct exact_json *json, const char *path, char fault[FLEET_FAULT_SIZE])
{
	struct report report = { path, fault };
	json_error_t error;
	char *text;
	const char *unreadable = text_file_read(path, &text);
	bool parsed;

	if (unreadable) {
		refuse(report, "%s", unreadable);
		return false;
	}
	parsed = exact_json_parse(json, text, &error);
	if (!parsed)
		refuse(report, "line %d: %s: %s", error.line, error.text, syntax_fix(&error));
	free(text);
	return parsed;
}

static bool read_relay(struct report report, struct fleet *fleet, const struct exact_json *json,
		       json_t *entry, bool keys_optional)
{
	struct fleet_relay *relay = &fleet->relays[fleet->count++];
	struct fleet_entry_fault fault = fleet_entry_read(relay, json, entry, keys_optional);

	if (!json_is_object(entry))
		refuse(report, "relay %zu: must be an object, with a name and an address",
		       fleet->count);
	else if (fault.text && *relay->name)
		refuse(report, "relay '%s': %s %s", relay->name, fault.member, fault.text);
	else if (fault.text)
		refuse(report, "relay %zu: %s %s", fleet->count, fault.member, fault.text);
	return !fault.text;
}

static const char *shared_member(const struct fleet_relay *a, const struct fleet_relay *b)
{
	if (!strcmp(a->name, b->name))
		return "name";
	if (endpoint_equal(a->address, b->address))
		return "address";
	if (*a->network && endpoint_equal(a->internal_address, b->internal_address) &&
	    !strcmp(a->network, b->network))
		return "internal_address in one network";
	return NULL;
}

static bool newest_is_unique(struct report report, const struct fleet *fleet)
{
	const struct fleet_relay *newest = &fleet->relays[fleet->count - 1];

	for (size_t i = 0; i < fleet->count - 1; i++) {
		const char *member = shared_member(&fleet->relays[i], newest);

		if (!member)
			continue;
		refuse(report, "relays %zu ('%s') and %zu ('%s') have the same %s: change one",
		       i + 1, fleet->relays[i].name, fleet->count, newest->name, member);
		return false;
	}
	return true;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct fleet_relay *)a)->name, ((const struct fleet_relay *)b)->name);
}

static json_t *find_entries(struct report report, json_t *root)
{
	json_t *entries = json_object_get(root, "relays");
	const char *misspelt = fleet_entry_misspelling(root, "relays");

	if (misspelt)
		refuse(report, "\"%.32s\" would be ignored: write \"relays\"", misspelt);
	else if (!json_is_array(entries))
		refuse(report, "has no list of relays: write {\"relays\": [...]}");
	else if (json_array_size(entries) > FLEET_MAX_RELAYS)
		refuse(report, "%zu relays are more than the %d of a fleet: remove some",
		       json_array_size(entries), FLEET_MAX_RELAYS);
	else
		return entries;
	return NULL;
}

struct fleet *fleet_file_check(const struct exact_json *json, const char *path, bool keys_optional,
			       char fault[FLEET_FAULT_SIZE])
{
	struct report report = { path, fault };
	json_t *entries = find_entries(report, json->root), *entry;
	struct fleet *fleet;
	size_t index;

	if (!entries)
		return NULL;
	fleet = allocated(
		calloc(1, sizeof(*fleet) + json_array_size(entries) * sizeof(*fleet->relays)));
	json_array_foreach(entries, index, entry) {
		if (!read_relay(report, fleet, json, entry, keys_optional) ||
		    !newest_is_unique(report, fleet)) {
			free(fleet);
			return NULL;
		}
	}
	qsort(fleet->relays, fleet->count, sizeof(*fleet->relays), compare_names);
	return fleet;
}

struct fleet *fleet_file_read(const char *path, bool keys_optional, char fault[FLEET_FAULT_SIZE])
{
	struct exact_json json;
	struct fleet *fleet;

	if (!fleet_file_load(&json, path, fault))
		return NULL;
	fleet = fleet_file_check(&json, path, keys_optional, fault);
	exact_json_free(&json);
	return fleet;
}
