// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Environment files. No value needs quotes, so systemd and a shell read them alike. */
#include "fleet_ctl.h"

#define BLANKS " \t"
#define EXPORT "export "

struct text {
	FILE *stream;
	char *bytes;
	size_t size;
};

static FILE *text_begin(struct text *text)
{
	text->stream = allocated(open_memstream(&text->bytes, &text->size));
	return text->stream;
}

static char *text_end(struct text *text)
{
	return allocated(fclose(text->stream) ? NULL : text->bytes);
}

static void put(FILE *stream, const char *name, const char *value)
{
	fprintf(stream, "%s=%s\n", name, value);
}

static void put_random(FILE *stream, const char *name)
{
	__u8 secret[XRELAY_KEY_SIZE];
	char hex[2 * sizeof(secret) + 1];

	randombytes_buf(secret, sizeof(secret));
	put(stream, name, sodium_bin2hex(hex, sizeof(hex), secret, sizeof(secret)));
}

char *env_for_backend(const struct backend_url *url, const struct key_pair *keys)
{
	struct text text;
	FILE *stream = text_begin(&text);

	put(stream, "RELAY_BACKEND_PUBLIC_KEY", KEY_TEXT(keys->public_key));
	put(stream, "RELAY_BACKEND_PRIVATE_KEY", KEY_TEXT(keys->private_key));
	put(stream, "RELAY_DATA_FILE", XRELAY_CONFIG_FOLDER "/" RELAYS_FILE);
	put(stream, "HTTP_PORT", FORMAT("%u", url->port));
	put(stream, "XRELAY_HTTP_ADDRESS", url->listen_address);
	put(stream, "MAX_PACKET_LOSS", "5");
	put_random(stream, "XRELAY_API_KEY");
	put_random(stream, "XRELAY_ADMIN_SECRET");
	if (url->https) {
		put(stream, "XRELAY_TLS_CERTIFICATE", XRELAY_CONFIG_FOLDER "/tls/certificate.pem");
		put(stream, "XRELAY_TLS_KEY", XRELAY_CONFIG_FOLDER "/tls/key.pem");
	}
	return text_end(&text);
}

char *env_for_relay(const struct fleet_relay *relay, const struct key_pair *keys,
		    const struct backend *backend)
{
	struct text text;
	FILE *stream = text_begin(&text);

	put(stream, "RELAY_NAME", relay->name);
	put(stream, "RELAY_PUBLIC_ADDRESS", ENDPOINT_TEXT(relay->address));
	if (relay->internal_address.port)
		put(stream, "RELAY_INTERNAL_ADDRESS", ENDPOINT_TEXT(relay->internal_address));
	put(stream, "RELAY_PUBLIC_KEY", KEY_TEXT(keys->public_key));
	put(stream, "RELAY_PRIVATE_KEY", KEY_TEXT(keys->private_key));
	put(stream, "RELAY_BACKEND_PUBLIC_KEY", KEY_TEXT(backend->public_key));
	put(stream, "RELAY_BACKEND_URL", backend->url.text);
	put(stream, "XRELAY_REQUIRE_SIGNATURE", "1");
	return text_end(&text);
}

/* Where @name stands in @line, if the line assigns to it. */
static const char *find_assignment(const char *line, const char *name)
{
	const char *rest;

	line += strspn(line, BLANKS);
	if (!strncmp(line, EXPORT, strlen(EXPORT)))
		line += strlen(EXPORT) + strspn(line + strlen(EXPORT), BLANKS);
	if (strncmp(line, name, strlen(name)) != 0)
		return NULL;
	rest = line + strlen(name);
	return rest[strspn(rest, BLANKS)] == '=' ? line : NULL;
}

static char *with_value(const char *old, const char *name, const char *value)
{
	struct text text;
	FILE *stream = text_begin(&text);
	bool found = false;

	while (*old) {
		const char *assignment = find_assignment(old, name);
		int length = strcspn(old, "\r\n");

		fwrite(old, 1, assignment ? assignment - old : length, stream);
		if (assignment)
			put(stream, name, value);
		else
			fputc('\n', stream);
		found |= !!assignment;
		/* Line ends become plain, since a shell takes a carriage return for data. */
		old += length;
		old += *old == '\r';
		old += *old == '\n';
	}
	if (!found)
		put(stream, name, value);
	return text_end(&text);
}

char *env_with_keys(const char *old, const struct key_pair *keys)
{
	return with_value(with_value(old, "RELAY_PUBLIC_KEY", KEY_TEXT(keys->public_key)),
			  "RELAY_PRIVATE_KEY", KEY_TEXT(keys->private_key));
}
