// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Values as people write them, to and from the members of a structure. */
#include <arpa/inet.h>
#include <ctype.h>
#include <netinet/ether.h>

#include "ctl.h"
#include "endpoint.h"
#include "key_file.h"

static const char *const forms[] = {
	[FIELD_NUMBER] = "a number",
	[FIELD_ID] = "a number, or 0x and hex digits",
	[FIELD_TIME] = "Unix seconds, now, or +SECONDS",
	[FIELD_SWITCH] = "on or off",
	[FIELD_CHOICE] = "one of",
	[FIELD_ADDRESS] = "an IPv4 address",
	[FIELD_PORT] = "a port",
	[FIELD_ENDPOINT] = "ADDRESS:PORT",
	[FIELD_MAC] = "a MAC address, or none",
	[FIELD_BYTES] = "hex digits, or random",
	[FIELD_SECRET] = "@FILE, @- for standard input, random or none",
	[FIELD_TEXT] = "text",
};

/* Decimal unless it says 0x: a leading zero does not make it octal. */
static bool parse_number(const char *text, void *target, size_t size)
{
	char *end;
	__u64 number;

	errno = 0;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	memcpy(target, &number, size);
	return isdigit((unsigned char)*text) && !*end && !errno &&
	       (size == sizeof(number) || !(number >> 8 * size));
}

static bool parse_port(const char *text, __be16 *port)
{
	bool valid = parse_number(text, port, sizeof(*port));

	*port = htons(*port);
	return valid;
}

static bool parse_time(const char *text, __u64 *seconds)
{
	__u32 offset = 0;

	if (strcasecmp(text, "now") != 0 && *text != '+')
		return parse_number(text, seconds, sizeof(*seconds));
	if (*text == '+' && !parse_number(text + 1, &offset, sizeof(offset)))
		return false;
	*seconds = time(NULL) + offset;
	return true;
}

static int choice_index(const char *choices, const char *text)
{
	char *rest = strdupa(choices);

	for (int index = 0; rest; index++)
		if (!strcasecmp(strsep(&rest, "|"), text))
			return index;
	return -1;
}

static bool parse_secret(const struct field *field, const char *text, __u8 *key)
{
	const char *fault;

	/* Not quoted back: it may be the secret itself. */
	if (*text != '@')
		fail(EXIT_USAGE, "%s: arguments are visible to everyone, so give %s", field->name,
		     forms[FIELD_SECRET]);
	fault = key_file_read(text + 1, key);
	if (fault)
		fail(EXIT_FAILURE, "%s: %s", text + 1, fault);
	return true;
}

static bool parse_value(const struct field *field, char *text, __u8 *target)
{
	bool bytes = field->kind == FIELD_BYTES || field->kind == FIELD_SECRET;
	size_t size = 0;
	int index;

	if (bytes && !strcasecmp(text, "random")) {
		randombytes_buf(target, field->size);
		return true;
	}
	if ((bytes || field->kind == FIELD_MAC) && !strcasecmp(text, "none"))
		return memset(target, 0, field->size);

	switch (field->kind) {
	case FIELD_NUMBER:
	case FIELD_ID:
		return parse_number(text, target, field->size);
	case FIELD_TIME:
		return parse_time(text, (void *)target);
	case FIELD_SWITCH:
		index = choice_index("off|on|no|yes|false|true|0|1", text);
		*target = (*target & ~1) | (index & 1);
		return index >= 0;
	case FIELD_CHOICE:
		*target = index = choice_index(field->help, text);
		return index >= 0;
	case FIELD_ADDRESS:
		return inet_pton(AF_INET, text, target);
	case FIELD_PORT:
		return parse_port(text, (void *)target);
	case FIELD_ENDPOINT:
		return endpoint_parse((void *)target, text);
	case FIELD_MAC:
	case FIELD_BYTES:
		return !sodium_hex2bin(target, field->size, text, strlen(text), ":-", &size,
				       NULL) &&
		       size == field->size;
	case FIELD_SECRET:
		return parse_secret(field, text, target);
	case FIELD_TEXT:
		return memcpy(target, (void *)&text, sizeof(text));
	}
	return false;
}

void field_parse(const struct field *field, char *text, void *target)
{
	char limit[80] = "";

	if (parse_value(field, text, (__u8 *)target + field->offset))
		return;
	if (field->kind == FIELD_NUMBER)
		snprintf(limit, sizeof(limit), " up to %llu", ~0ULL >> (64 - 8 * field->size));
	else if (field->kind == FIELD_BYTES)
		snprintf(limit, sizeof(limit), " (%zu bytes)", field->size);
	else if (field->kind == FIELD_CHOICE)
		snprintf(limit, sizeof(limit), " %s", field->help);
	fail(EXIT_USAGE, "%s: '%s' is not %s%s", field->name, text, forms[field->kind], limit);
}

void operand_parse(const char *name, enum field_kind kind, void *target, size_t size, char *text)
{
	field_parse(&(struct field){ name, kind, 0, size, "" }, text, target);
}

static bool names(const char *argument, const char *name)
{
	return !strncasecmp(argument, name, strlen(name)) && argument[strlen(name)] == '=';
}

bool field_given(char **arguments, const char *name)
{
	while (*arguments && !names(*arguments, name))
		arguments++;
	return *arguments;
}

void fields_parse(const struct field *fields, void *target, char **arguments)
{
	for (; *arguments; arguments++) {
		const struct field *field = fields;

		while (field->name && !names(*arguments, field->name))
			field++;
		if (!field->name)
			fail(EXIT_USAGE,
			     "%.*s: not NAME=VALUE with a name that this command knows; --help lists them",
			     (int)strcspn(*arguments, "="), *arguments);
		if (field_given(arguments + 1, field->name))
			fail(EXIT_USAGE, "%s is given twice: keep one", field->name);
		field_parse(field, *arguments + strlen(field->name) + 1, target);
	}
}

json_t *show_hex(const void *bytes, size_t size)
{
	char *hex = alloca(2 * size + 1);

	return json_string(sodium_bin2hex(hex, 2 * size + 1, bytes, size));
}

json_t *show_fingerprint(const __u8 *key)
{
	__u8 fingerprint[XRELAY_FINGERPRINT_SIZE];

	key_fingerprint(fingerprint, key);
	return show_hex(fingerprint, sizeof(fingerprint));
}

json_t *show_endpoint(struct endpoint endpoint)
{
	return json_string(ENDPOINT_TEXT(endpoint));
}

static json_t *show_choice(const char *choices, __u64 index)
{
	char *rest = strdupa(choices);

	while (rest && index--)
		strsep(&rest, "|");
	return json_string(rest ? strsep(&rest, "|") : "unknown");
}

static json_t *show_value(const struct field *field, const __u8 *value)
{
	__u64 number = 0;

	memcpy(&number, value, field->size < sizeof(number) ? field->size : sizeof(number));
	switch (field->kind) {
	case FIELD_SWITCH:
		return json_boolean(number & 1);
	case FIELD_CHOICE:
		return show_choice(field->help, number);
	case FIELD_ADDRESS:
		return json_string(inet_ntoa((struct in_addr){ number }));
	case FIELD_PORT:
		return json_integer(ntohs(number));
	case FIELD_MAC:
		return number ? json_sprintf("%02x:%02x:%02x:%02x:%02x:%02x", value[0], value[1],
					     value[2], value[3], value[4], value[5]) :
				json_null();
	case FIELD_BYTES:
		return show_hex(value, field->size);
	case FIELD_SECRET:
		return sodium_is_zero(value, field->size) ? json_null() : show_fingerprint(value);
	default:
		return json_integer(number);
	}
}

json_t *fields_show(const struct field *fields, const void *source)
{
	json_t *object = json_object();

	for (; fields->name; fields++) {
		char name[64];

		snprintf(name, sizeof(name), "%s%s", fields->name,
			 fields->kind == FIELD_SECRET ? "_fingerprint" : "");
		json_object_set_new(object, name,
				    show_value(fields, (const __u8 *)source + fields->offset));
	}
	return object;
}

void fields_help(const struct field *fields)
{
	for (; fields->name; fields++)
		printf("      %-26s %s%s %s\n", fields->name, forms[fields->kind],
		       *fields->help ? ":" : "", fields->help);
}
