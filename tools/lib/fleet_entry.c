// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "fleet_entry.h"
#include "key_file.h"

/* A member's value in each form that it may take: "" or NaN where it has another type. */
struct value {
	const json_t *json;
	const char *string;
	const char *digits;
	double real;
};

static bool has_control_character(const unsigned char *text)
{
	/* UTF-8 writes U+0080 to U+009F, which terminals also obey, after 0xc2. */
	for (; *text; text++)
		if (*text < ' ' || *text == 0x7f || (*text == 0xc2 && text[1] < 0xa0))
			return true;
	return false;
}

static const char *read_name(const struct value *value, void *name)
{
	size_t length = strlen(value->string);

	if (!length || length > FLEET_MAX_NAME)
		return "must be a string of 1 to 62 bytes";
	if (has_control_character((const unsigned char *)value->string))
		return "holds a control character, such as a tab or a line end: take it out";
	memcpy(name, value->string, length + 1);
	return NULL;
}

static const char *read_endpoint(const struct value *value, void *target)
{
	struct endpoint *endpoint = target;

	if (!endpoint_parse(endpoint, value->string))
		return "must be a string with an IPv4 address and a port, as \"203.0.113.1:40000\"";
	if (!endpoint->address || !endpoint->port)
		return "has address 0.0.0.0 or port 0: give those at which others reach the relay";
	return NULL;
}

static const char *read_key(const struct value *value, void *key)
{
	if (!key_decode(value->string, strlen(value->string), key))
		return "must be a string with 32 bytes in base64: copy the relay's RELAY_PUBLIC_KEY";
	if (!fleet_public_key_is_safe(key))
		return "is zero or of low order, so anyone could pose as the relay: run 'xrelayctl fleet rekey'";
	return NULL;
}

static const char *read_token_key(const struct value *value, void *target)
{
	enum token_key *key = target;

	if (!strcasecmp(value->string, "B"))
		*key = TOKEN_KEY_B;
	else if (strcasecmp(value->string, "A") != 0)
		return "must be \"A\" or \"B\"";
	return NULL;
}

static const char *read_latitude(const struct value *value, void *degrees)
{
	*(float *)degrees = value->real;
	return fabs(value->real) <= 90 ? NULL : "must be a number from -90 to 90, without quotes";
}

static const char *read_longitude(const struct value *value, void *degrees)
{
	*(float *)degrees = value->real;
	return fabs(value->real) <= 180 ? NULL :
					  "must be a number from -180 to 180, without quotes";
}

static bool parse_whole(const char *digits, __u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(digits, &end, 10);
	return isdigit((unsigned char)*digits) && !*end && !errno;
}

static const char *read_id(const struct value *value, void *id)
{
	if (!parse_whole(value->digits, id))
		return "must be a whole number from 0 to 18446744073709551615, in digits alone";
	return NULL;
}

static const char *read_price(const struct value *value, void *price)
{
	__u64 number;

	if (!parse_whole(value->digits, &number) || number > UINT8_MAX)
		return "must be a whole number from 0 to 255, in digits alone";
	*(__u8 *)price = number;
	return NULL;
}

static const char *read_switch(const struct value *value, void *on)
{
	*(bool *)on = json_is_true(value->json);
	return json_is_boolean(value->json) ? NULL : "must be true or false, without quotes";
}

#define MEMBER(name, read) { #name, offsetof(struct fleet_relay, name), read }

static const struct member {
	const char *name;
	size_t offset;
	/* Returns NULL, or the fault. */
	const char *(*read)(const struct value *value, void *target);
} members[] = {
	MEMBER(name, read_name),
	MEMBER(address, read_endpoint),
	MEMBER(internal_address, read_endpoint),
	MEMBER(network, read_name),
	MEMBER(public_key, read_key),
	MEMBER(token_key, read_token_key),
	MEMBER(latitude, read_latitude),
	MEMBER(longitude, read_longitude),
	MEMBER(datacenter_id, read_id),
	MEMBER(price, read_price),
	MEMBER(dest, read_switch),
	{},
};

const char *fleet_entry_misspelling(json_t *object, const char *name)
{
	const char *written;
	json_t *value;

	json_object_foreach(object, written, value)
		if (!strcasecmp(written, name) && strcmp(written, name) != 0)
			return written;
	return NULL;
}

static const char *read_member(struct fleet_relay *relay, const struct exact_json *json,
			       json_t *entry, const struct member *member)
{
	const json_t *found = json_object_get(entry, member->name);
	struct value value = { .json = found,
			       .string = json_string_value(found) ?: "",
			       .digits = exact_json_digits(json, found),
			       .real = exact_json_real(json, found) };

	if (fleet_entry_misspelling(entry, member->name))
		return "is spelt another way: write it as here, in lower case";
	if (!found || json_is_null(found))
		return NULL;
	return member->read(&value, (__u8 *)relay + member->offset);
}

static struct fleet_entry_fault find_missing(const struct fleet_relay *relay, bool keys_optional)
{
	if (!*relay->name)
		return (struct fleet_entry_fault){ "name", "is missing: add it" };
	if (!relay->address.port)
		return (struct fleet_entry_fault){ "address", "is missing: add it" };
	if (*relay->network && !relay->internal_address.port)
		return (struct fleet_entry_fault){
			"network", "needs an internal_address: add one, or leave the network out"
		};
	if (!keys_optional && sodium_is_zero(relay->public_key, sizeof(relay->public_key)))
		return (struct fleet_entry_fault){
			"public_key", "is missing: add it, or run 'xrelayctl fleet rekey'"
		};
	return (struct fleet_entry_fault){};
}

struct fleet_entry_fault fleet_entry_read(struct fleet_relay *relay, const struct exact_json *json,
					  json_t *entry, bool keys_optional)
{
	for (const struct member *member = members; member->name; member++) {
		const char *fault = read_member(relay, json, entry, member);

		if (fault)
			return (struct fleet_entry_fault){ member->name, fault };
	}
	relay->id = endpoint_relay_id(relay->address);
	return find_missing(relay, keys_optional);
}
