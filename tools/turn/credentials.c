// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The long-term mechanism of RFC 8489, section 9.2, with time-limited usernames. */
#include <ctype.h>
#include <openssl/evp.h>

#include "credentials.h"
#include "daemon/environment.h"
#include "daemon/turn_password.h"

#define MD5_SIZE 16
#define NONCE_VARIANT sodium_base64_VARIANT_URLSAFE_NO_PADDING
/* Says that the challenge lists password algorithms. */
#define NONCE_COOKIE "obMatJos2gAAA"
#define SECRETS 2

enum { ALGORITHM_MD5 = 1, ALGORITHM_SHA256 };

static const __u8 algorithms[] = { 0, ALGORITHM_SHA256, 0, 0, 0, ALGORITHM_MD5, 0, 0 };
static char *secrets[SECRETS];
/* Finding one takes OpenSSL longer than using it. */
static EVP_MD *hashes[TURN_KEY_KINDS];

static bool load_secret(char **secret, const char *variable)
{
	char *fresh;

	if (!environment_read_secret(variable, &fresh))
		return false;
	free(*secret);
	*secret = fresh;
	return true;
}

bool credentials_load(void)
{
	bool sound = !options.users || users_load(options.users);

	sound &= load_secret(&secrets[0], TURN_SECRET_VARIABLE);
	sound &= load_secret(&secrets[1], "XRELAY_TURN_OLD_SECRET");
	if (sound && !options.users && !secrets[0] && !secrets[1])
		warnx("serving STUN only: for TURN, set " TURN_SECRET_VARIABLE " or give --users");
	return sound;
}

static const char *nonce_cookie(void)
{
	return options.negotiate_sha256 ? NONCE_COOKIE : "";
}

void credentials_challenge(struct stun_answer *answer, const struct turn_flow *flow)
{
	char nonce[64], *rest = stpcpy(nonce, nonce_cookie());
	__u8 ticket[TICKET_SIZE];

	ticket_make(ticket, flow);
	sodium_bin2base64(rest, nonce + sizeof(nonce) - rest, ticket, sizeof(ticket),
			  NONCE_VARIANT);
	stun_add(answer, STUN_REALM, options.realm, strlen(options.realm));
	stun_add(answer, STUN_NONCE, nonce, strlen(nonce));
	if (options.negotiate_sha256)
		stun_add(answer, STUN_PASSWORD_ALGORITHMS, algorithms, sizeof(algorithms));
}

static __u64 nonce_time(struct stun_value nonce, const struct turn_flow *flow)
{
	size_t skipped = strlen(nonce_cookie()), size;
	__u8 ticket[TICKET_SIZE];

	if (nonce.length < skipped || memcmp(nonce.bytes, nonce_cookie(), skipped) != 0 ||
	    sodium_base642bin(ticket, sizeof(ticket), (const char *)nonce.bytes + skipped,
			      nonce.length - skipped, NULL, &size, NULL, NONCE_VARIANT) ||
	    size != sizeof(ticket))
		return 0;
	return ticket_time(ticket, flow, seconds_ns(options.nonce_lifetime));
}

/* A bit for each kind of key that the request may be signed with. None if it is confused. */
static unsigned int key_kinds(const struct stun_message *request)
{
	struct stun_value list = stun_value(request, STUN_PASSWORD_ALGORITHMS);
	struct stun_value choice = stun_value(request, STUN_PASSWORD_ALGORITHM);

	/* RNL signs with the SHA-256 key and does not say so. */
	if (!choice.bytes && !(options.negotiate_sha256 && list.bytes))
		return 1 << TURN_KEY_MD5 | stun_has(request, STUN_INTEGRITY_SHA256)
						   << TURN_KEY_SHA256;
	if (options.negotiate_sha256 && (!choice.bytes || list.length != sizeof(algorithms) ||
					 memcmp(list.bytes, algorithms, sizeof(algorithms)) != 0))
		return 0;
	return (stun_get16(choice.bytes) == ALGORITHM_MD5) << TURN_KEY_MD5 |
	       (stun_get16(choice.bytes) == ALGORITHM_SHA256) << TURN_KEY_SHA256;
}

static bool keys_verify(struct identity *identity, const struct stun_message *request)
{
	struct stun_key *key = &identity->key;

	key->integrity = stun_has(request, STUN_INTEGRITY_SHA256) ? STUN_INTEGRITY_SHA256 :
								    STUN_INTEGRITY;
	for (int kind = TURN_KEY_SHA256; kind >= TURN_KEY_MD5; kind--) {
		key->size = kind == TURN_KEY_MD5 ? MD5_SIZE : XRELAY_SHA256_SIZE;
		memcpy(key->bytes, identity->keys[kind], key->size);
		if (key_kinds(request) & 1 << kind && stun_verify(request, key))
			return true;
	}
	return false;
}

static bool password_verifies(struct identity *identity, const struct stun_message *request,
			      const char *password)
{
	char *text;
	int length = asprintf(&text, "%s:%s:%s", identity->username, options.realm, password);

	if (length < 0)
		return false;
	for (int kind = 0; kind < TURN_KEY_KINDS; kind++) {
		hashes[kind] = hashes[kind] ?:
				       EVP_MD_fetch(NULL, kind == TURN_KEY_MD5 ? "MD5" : "SHA256",
						    NULL);
		if (!EVP_Digest(text, length, identity->keys[kind], NULL, hashes[kind], NULL))
			errx(EXIT_FAILURE,
			     "OpenSSL has no MD5, which TURN needs: check its configuration");
	}
	free(text);
	return keys_verify(identity, request);
}

/* Clients refresh with the credentials that they allocated with, so only Allocate minds the time. */
static bool secret_verifies(struct identity *identity, const struct stun_message *request)
{
	char *rest;
	__u64 expiry = strtoull(identity->username, &rest, 10);

	if (!isdigit((unsigned char)*identity->username) || (*rest && *rest != ':') ||
	    (request->type == STUN_ALLOCATE && expiry <= wall_clock_ns() / XRELAY_NSEC_PER_SEC))
		return false;
	if (*rest && rest[1])
		identity->user_offset = rest + 1 - identity->username;
	for (int i = 0; i < SECRETS; i++)
		if (secrets[i] &&
		    password_verifies(identity, request,
				      turn_password(secrets[i], identity->username).text))
			return true;
	return false;
}

static bool user_verifies(struct identity *identity, const struct stun_message *request,
			  const struct turn_book *book)
{
	struct stun_value name = stun_value(request, STUN_USERNAME);
	const char *password;

	if (!turn_username_is_sound((const char *)name.bytes, name.length))
		return false;
	memcpy(identity->username, name.bytes, name.length);
	/* A call outlives its password, but no new one begins with it. */
	if (book && !strcmp(book->username, identity->username) &&
	    (request->type != STUN_ALLOCATE ||
	     !memcmp(book->transaction, request->bytes + STUN_ID_OFFSET, STUN_ID_SIZE))) {
		memcpy(identity->keys, book->keys, sizeof(book->keys));
		if (keys_verify(identity, request))
			return true;
	}
	password = user_password(identity->username);
	return password ? password_verifies(identity, request, password) :
			  secret_verifies(identity, request);
}

enum stun_code credentials_check(struct identity *identity, const struct stun_message *request,
				 const struct turn_flow *flow, const struct turn_book *book)
{
	*identity = (struct identity){};
	if (!stun_has(request, STUN_INTEGRITY) && !stun_has(request, STUN_INTEGRITY_SHA256))
		return STUN_UNAUTHENTICATED;
	if (!stun_has(request, STUN_USERNAME) || !stun_has(request, STUN_REALM) ||
	    !stun_has(request, STUN_NONCE) || !key_kinds(request))
		return STUN_BAD_REQUEST;
	if (!user_verifies(identity, request, book))
		return STUN_UNAUTHENTICATED;
	identity->nonce_ns = nonce_time(stun_value(request, STUN_NONCE), flow);
	return identity->nonce_ns ? STUN_OK : STUN_STALE_NONCE;
}
