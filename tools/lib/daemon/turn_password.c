// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <ctype.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <string.h>

#include "fatal.h"
#include "turn_password.h"

#define LONGEST_USERNAME 508

/* Finding the algorithms takes OpenSSL longer than using them, so it is done once. */
static EVP_MAC_CTX *new_hmac(char *hash)
{
	const OSSL_PARAM choice[] = {
		OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, hash, strlen(hash)), OSSL_PARAM_END
	};
	EVP_MAC_CTX *hmac =
		allocated(EVP_MAC_CTX_new(allocated(EVP_MAC_fetch(NULL, "HMAC", NULL))));

	if (!EVP_MAC_CTX_set_params(hmac, choice))
		errx(EXIT_FAILURE, "OpenSSL has no %s, which TURN needs: check its configuration",
		     hash);
	return hmac;
}

void turn_hmac(__u8 *digest, size_t size, const void *key, size_t key_size,
	       const struct iovec *parts)
{
	static EVP_MAC_CTX *hmacs[2];
	bool sha1 = size == TURN_SHA1_SIZE, done;
	EVP_MAC_CTX *hmac = hmacs[sha1] ?: new_hmac(sha1 ? "SHA1" : "SHA256");

	hmacs[sha1] = hmac;
	done = EVP_MAC_init(hmac, key, key_size, NULL);
	for (; parts->iov_base; parts++)
		done &= EVP_MAC_update(hmac, parts->iov_base, parts->iov_len);
	if (!done || !EVP_MAC_final(hmac, digest, &size, size))
		errx(EXIT_FAILURE, "OpenSSL cannot compute an HMAC");
}

struct turn_password turn_password(const char *secret, const char *username)
{
	struct turn_password password;
	__u8 digest[TURN_SHA1_SIZE];

	turn_hmac(digest, sizeof(digest), secret, strlen(secret),
		  (struct iovec[]){ { (void *)username, strlen(username) }, {} });
	EVP_EncodeBlock((__u8 *)password.text, digest, sizeof(digest));
	return password;
}

bool turn_username_is_sound(const char *username, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (iscntrl((unsigned char)username[i]))
			return false;
	return length && length <= LONGEST_USERNAME;
}
