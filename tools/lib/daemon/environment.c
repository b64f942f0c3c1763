// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <math.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>

#include "environment.h"
#include "fatal.h"
#include "fleet.h"
#include "key_file.h"
#include "text_file.h"

const char *environment_text(const char *name)
{
	char *value = getenv(name);

	return value ? text_trimmed(value) : NULL;
}

const char *environment_required(const char *name, const char *what)
{
	const char *text = environment_text(name);

	if (!text)
		errx(EXIT_FAILURE, "%s is not set: set it to %s", name, what);
	return text;
}

int environment_choice(const char *name, const char *const *choices)
{
	const char *text = environment_text(name);
	char list[128] = "", *end = list;

	if (!text)
		return -1;
	for (int i = 0; choices[i]; i++) {
		if (!strcasecmp(text, choices[i]))
			return i;
		end = stpcpy(stpcpy(end, i ? ", " : ""), choices[i]);
	}
	errx(EXIT_FAILURE, "%s: '%s' is not one of %s", name, text, list);
}

bool environment_switch(const char *name)
{
	return environment_choice(name, (const char *[]){ "0", "false", "1", "true", NULL }) >= 2;
}

double environment_real(const char *name, double fallback, double lowest, double highest)
{
	const char *text = environment_text(name);
	char *end;
	double number;

	if (!text)
		return fallback;
	number = strtod(text, &end);
	if (*end || isnan(number) || number < lowest || number > highest)
		errx(EXIT_FAILURE, "%s: '%s' is not a number from %.0f to %.0f", name, text, lowest,
		     highest);
	return number;
}

long environment_integer(const char *name, long fallback, long lowest, long highest)
{
	double number = environment_real(name, fallback, lowest, highest);

	if (number != (long)number)
		errx(EXIT_FAILURE, "%s: '%s' is not a whole number", name, environment_text(name));
	return number;
}

struct endpoint environment_endpoint(const char *name)
{
	const char *text = environment_text(name);
	struct endpoint endpoint = {};

	if (text && (!endpoint_parse(&endpoint, text) || !endpoint.address))
		errx(EXIT_FAILURE, "%s: '%s' is not an IPv4 ADDRESS:PORT, such as 192.0.2.1:40000",
		     name, text);
	return endpoint;
}

static bool read_secret_file(const char *variable, const char *path, char **secret)
{
	char *text = NULL;
	const char *fault = text_file_read(path, &text), *line = fault ? NULL : text_trimmed(text);

	if (line && !strpbrk(line, "\r\n"))
		*secret = allocated(strdup(line));
	else if (fault)
		warnx("%s: %s: %s", variable, path, fault);
	else
		warnx("%s: %s must hold just one line", variable, path);
	free(text);
	return *secret;
}

bool environment_read_secret(const char *name, char **secret)
{
	const char *path, *text = environment_text(name);
	char file_name[64];

	snprintf(file_name, sizeof(file_name), "%s_FILE", name);
	path = environment_text(file_name);
	if (path && text)
		errx(EXIT_FAILURE, "%s and %s are both set: keep one", name, file_name);
	*secret = text ? allocated(strdup(text)) : NULL;
	return !path || read_secret_file(file_name, path, secret);
}

const char *environment_secret(const char *name)
{
	char *secret;

	if (!environment_read_secret(name, &secret))
		exit(EXIT_FAILURE);
	return secret;
}

void environment_key(const char *name, __u8 *key)
{
	const char *text = environment_secret(name);

	if (!text || !key_decode(text, strlen(text), key) || sodium_is_zero(key, XRELAY_KEY_SIZE))
		errx(EXIT_FAILURE,
		     "%s is %s: set it to 32 bytes in base64, as 'xrelayctl fleet init' does", name,
		     text ? "not a key" : "not set");
}

void environment_key_pair(const char *public_name, __u8 *public_key, const char *private_name,
			  __u8 *private_key)
{
	environment_key(private_name, private_key);
	environment_key(public_name, public_key);
	if (!fleet_keys_match(public_key, private_key))
		errx(EXIT_FAILURE, "%s does not belong to %s: copy both from one environment file",
		     public_name, private_name);
}
