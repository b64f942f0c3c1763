// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Makes a message whole, and signs it, without the daemon's code for either. */
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <zlib.h>

#include "../../../tools/turn/credentials.h"
#include "stun.h"
#include "daemon/turn_password.h"

__u64 last_token;

static void set_length(struct message *message, size_t to_come)
{
	store16(message->bytes + 2, htons(message->size + to_come - STUN_HEADER_SIZE));
}

void message_add(struct message *message, __u16 type, const void *value, size_t length)
{
	__u8 *attribute = message->bytes + message->size;

	store32(attribute, stun_heading(type, length));
	memset(mempcpy(attribute + STUN_ATTRIBUTE_HEADER, value, length), 0, -length & 3);
	message->size += STUN_ATTRIBUTE_HEADER + STUN_PADDED(length);
	set_length(message, 0);
}

static const char *username(__u8 fixes)
{
	return fixes & FIX_OTHER_USER ? "1800000100" : "1900000000:player";
}

static void add_credentials(struct message *message, __u8 fixes, const struct turn_flow *flow)
{
	struct stun_answer challenge = { .size = STUN_HEADER_SIZE };

	message_add(message, STUN_USERNAME, username(fixes), strlen(username(fixes)));
	credentials_challenge(&challenge, flow);
	memcpy(message->bytes + message->size, challenge.bytes + STUN_HEADER_SIZE,
	       challenge.size - STUN_HEADER_SIZE);
	message->size += challenge.size - STUN_HEADER_SIZE;
	set_length(message, 0);
}

static void sign(struct message *message, __u8 fixes, __u16 type, const EVP_MD *hash)
{
	__u8 key[EVP_MAX_MD_SIZE], digest[EVP_MAX_MD_SIZE];
	unsigned int key_size;
	char text[128];

	snprintf(text, sizeof(text), "%s:" REALM ":%s", username(fixes),
		 turn_password(SECRET, username(fixes)).text);
	EVP_Digest(text, strlen(text), key, &key_size,
		   fixes & FIX_SHA256_KEY ? EVP_sha256() : EVP_md5(), NULL);
	set_length(message, STUN_ATTRIBUTE_HEADER + EVP_MD_size(hash));
	HMAC(hash, key, key_size, message->bytes, message->size, digest, NULL);
	message_add(message, type, digest, EVP_MD_size(hash));
}

void message_fix(struct message *message, __u8 fixes, const struct turn_flow *flow)
{
	if (message->size < STUN_HEADER_SIZE || turn_is_channel(message->bytes[0]))
		return;
	if (fixes & FIX_HEADER) {
		while (message->size % 4)
			message->bytes[message->size++] = 0;
		store32(message->bytes + 4, htonl(STUN_COOKIE));
		set_length(message, 0);
	}
	if (fixes & FIX_TOKEN)
		message_add(message, STUN_RESERVATION_TOKEN, &last_token, sizeof(last_token));
	if (fixes & FIX_CREDENTIALS)
		add_credentials(message, fixes, flow);
	if (fixes & FIX_SHA1)
		sign(message, fixes, STUN_INTEGRITY, EVP_sha1());
	if (fixes & FIX_SHA256)
		sign(message, fixes, STUN_INTEGRITY_SHA256, EVP_sha256());
	if (fixes & FIX_FINGERPRINT) {
		set_length(message, STUN_FINGERPRINT_SIZE);
		message_add(message, STUN_FINGERPRINT,
			    &(__be32){ htonl(crc32(0, message->bytes, message->size) ^
					     STUN_FINGERPRINT_MASK) },
			    4);
	}
}
