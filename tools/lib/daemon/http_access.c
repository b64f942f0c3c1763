// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Who is asking, and whether they may. */
#include <event2/keyvalq_struct.h>
#include <sodium.h>
#include <string.h>

#include "environment.h"
#include "http_internal.h"
#include "loop.h"
#include "rate_limit.h"

#define MAX_SECRETS 32
#define SHORTEST_SECRET 16
#define LONGEST_SECRET 1024
#define MAX_PROXIES 64
#define ADMIN_VARIABLE "XRELAY_ADMIN_SECRET"

struct secrets {
	const char *variable;
	size_t count;
	/* Digests are compared, so that the time taken tells nothing, not even a length. */
	__u8 digests[MAX_SECRETS][crypto_generichash_BYTES];
};

static struct secrets admin, api;
static struct ip_prefix proxies[MAX_PROXIES];
static size_t proxy_count;
static struct rate_limit wrong_secrets = { .per_second = 1, .burst = 20 };

static void digest(__u8 *result, const char *text)
{
	crypto_generichash(result, crypto_generichash_BYTES, (const __u8 *)text, strlen(text), NULL,
			   0);
}

static void secrets_read(struct secrets *secrets, const char *variable)
{
	char *list = allocated(strdup((variable ? environment_secret(variable) : NULL) ?: "")),
	     *rest;

	secrets->variable = variable;
	for (char *text = strtok_r(list, ", ", &rest); text; text = strtok_r(NULL, ", ", &rest)) {
		if (strlen(text) < SHORTEST_SECRET || strlen(text) > LONGEST_SECRET ||
		    secrets->count == MAX_SECRETS)
			errx(EXIT_FAILURE,
			     "%s must list up to %d secrets of %d to %d characters, so that they cannot be guessed",
			     variable, MAX_SECRETS, SHORTEST_SECRET, LONGEST_SECRET);
		digest(secrets->digests[secrets->count++], text);
	}
	free(list);
}

static bool is_among(const struct secrets *secrets, const __u8 *given)
{
	bool found = false;

	for (size_t i = 0; i < secrets->count; i++)
		found |= !sodium_memcmp(secrets->digests[i], given, sizeof(secrets->digests[i]));
	return found;
}

void http_access_start(const char *api_variable)
{
	const char *list = environment_text("XRELAY_TRUSTED_PROXIES") ?: "";
	char *rest;

	secrets_read(&admin, ADMIN_VARIABLE);
	secrets_read(&api, api_variable);
	for (size_t i = 0; i < api.count; i++)
		if (is_among(&admin, api.digests[i]))
			errx(EXIT_FAILURE,
			     "games may hold %s, so give " ADMIN_VARIABLE " another value",
			     api_variable);
	for (char *word = strtok_r(strdupa(list), ", ", &rest); word;
	     word = strtok_r(NULL, ", ", &rest), proxy_count++)
		if (proxy_count == MAX_PROXIES || !ip_prefix_parse(&proxies[proxy_count], word))
			errx(EXIT_FAILURE,
			     "XRELAY_TRUSTED_PROXIES: at '%s': list up to %d of ADDRESS or ADDRESS/BITS",
			     word, MAX_PROXIES);
}

bool http_is_proxy(const struct in6_addr *address)
{
	for (size_t i = 0; i < proxy_count; i++)
		if (ip_prefix_holds(&proxies[i], address))
			return true;
	return false;
}

__u64 http_address_hash(const struct in6_addr *address)
{
	return keyed_hash(address, IN6_IS_ADDR_V4MAPPED(address) ? sizeof(*address) : 8);
}

/* Each proxy appends its own client, so the last that is no proxy of ours is the true one. */
static void follow_forwarded(struct in6_addr *client, const char *list)
{
	struct in6_addr address;
	char *rest;

	for (char *word = strtok_r(strdupa(list), ", ", &rest); word;
	     word = strtok_r(NULL, ", ", &rest)) {
		if (!ip_parse(&address, word))
			*client = in6addr_any;
		else if (!http_is_proxy(&address))
			*client = address;
	}
}

struct in6_addr http_client_address(struct evhttp_request *request)
{
	struct in6_addr client =
		ip_of_sockaddr(evhttp_connection_get_addr(evhttp_request_get_connection(request)));
	const struct evkeyval *header = evhttp_request_get_input_headers(request)->tqh_first;

	if (!http_is_proxy(&client))
		return client;
	for (; header; header = header->next.tqe_next)
		if (!strcasecmp(header->key, "X-Forwarded-For"))
			follow_forwarded(&client, header->value);
	return client;
}

/* What follows any scheme, or stands alone; of Basic, which a browser can ask for, the password. */
static void presented(__u8 *result, const char *authorization)
{
	const char *text = strchr(authorization, ' ') ?: authorization;
	char pair[2048] = "";

	text += strspn(text, " ");
	if (!strncasecmp(authorization, "Basic ", strlen("Basic "))) {
		sodium_base642bin((__u8 *)pair, sizeof(pair) - 1, text, strlen(text), NULL, NULL,
				  NULL, sodium_base64_VARIANT_ORIGINAL);
		text = strchr(pair, ':') ? strchr(pair, ':') + 1 : "";
	}
	digest(result, text);
}

int http_check_access(struct http_call *call, enum http_access access)
{
	const char *authorization =
		evhttp_find_header(evhttp_request_get_input_headers(call->request),
				   "Authorization");
	const struct secrets *needed = access == HTTP_API ? &api : &admin;
	__u64 party = http_address_hash(&call->client);
	__u8 given[crypto_generichash_BYTES];

	if (authorization) {
		if (rate_limit_is_spent(&wrong_secrets, party))
			return http_fail(call, HTTP_TOO_MANY,
					 "too many wrong secrets from this address: wait a second");
		presented(given, authorization);
		call->admin = is_among(&admin, given);
		call->holder = is_among(&api, given) ? load32(given) | 1 : 0;
		if (call->admin || (call->holder && access == HTTP_API))
			return 0;
		if (call->holder)
			return http_fail(call, HTTP_FORBIDDEN, "this needs " ADMIN_VARIABLE);
		rate_limit_take(&wrong_secrets, party);
	}
	http_header(call, "WWW-Authenticate",
		    access == HTTP_READER ? "Basic realm=\"xrelay\"" : "Bearer");
	if (!needed->count)
		return http_fail(call, HTTP_UNAUTHORIZED,
				 "this is closed until the daemon is given %s", needed->variable);
	return http_fail(call, HTTP_UNAUTHORIZED, "the secret is %s: send %s as a bearer token",
			 authorization ? "wrong" : "missing", needed->variable);
}
