// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <sodium.h>
#include <string.h>
#include <zlib.h>

#include "stun.h"
#include "daemon/turn_password.h"

#define ANY_LENGTH { true, 0, 0xffff }
#define LENGTH(bytes) { true, bytes, bytes }

/* RESPONSE-PORT and PADDING are unknown on purpose: they would aim and enlarge our answers. */
static const struct shape {
	bool known;
	__u16 shortest;
	__u16 longest;
} shapes[STUN_RESERVATION_TOKEN + 1] = {
	[STUN_MAPPED_ADDRESS] = ANY_LENGTH,
	[STUN_CHANGE_REQUEST] = LENGTH(4),
	[STUN_USERNAME] = ANY_LENGTH,
	[STUN_INTEGRITY] = LENGTH(TURN_SHA1_SIZE),
	[STUN_ERROR_CODE] = ANY_LENGTH,
	[STUN_UNKNOWN_ATTRIBUTES] = ANY_LENGTH,
	[STUN_CHANNEL_NUMBER] = LENGTH(4),
	[STUN_LIFETIME] = LENGTH(4),
	[STUN_XOR_PEER_ADDRESS] = { true, 8, 20 },
	[STUN_DATA] = ANY_LENGTH,
	[STUN_REALM] = ANY_LENGTH,
	[STUN_NONCE] = ANY_LENGTH,
	[STUN_XOR_RELAYED_ADDRESS] = ANY_LENGTH,
	[STUN_ADDRESS_FAMILY] = LENGTH(4),
	[STUN_EVEN_PORT] = { true, 1, 4 },
	[STUN_TRANSPORT] = LENGTH(4),
	[STUN_DONT_FRAGMENT] = ANY_LENGTH,
	[STUN_INTEGRITY_SHA256] = LENGTH(XRELAY_SHA256_SIZE),
	[STUN_PASSWORD_ALGORITHM] = LENGTH(4),
	[STUN_XOR_MAPPED_ADDRESS] = ANY_LENGTH,
	[STUN_RESERVATION_TOKEN] = LENGTH(8),
};

const char *stun_reason(unsigned int code)
{
	static const char *const reasons[STUN_CODES] = {
		[STUN_OK] = "OK",
		[STUN_BAD_REQUEST] = "Bad Request",
		[STUN_UNAUTHENTICATED] = "Unauthorized",
		[STUN_FORBIDDEN] = "Forbidden",
		[STUN_UNKNOWN_ATTRIBUTE] = "Unknown Attribute",
		[STUN_ALLOCATION_MISMATCH] = "Allocation Mismatch",
		[STUN_STALE_NONCE] = "Stale Nonce",
		[STUN_FAMILY_UNSUPPORTED] = "Address Family not Supported",
		[STUN_WRONG_CREDENTIALS] = "Wrong Credentials",
		[STUN_TRANSPORT_UNSUPPORTED] = "Unsupported Transport Protocol",
		[STUN_FAMILY_MISMATCH] = "Peer Address Family Mismatch",
		[STUN_QUOTA_REACHED] = "Allocation Quota Reached",
		[STUN_NO_CAPACITY] = "Insufficient Capacity",
	};

	return reasons[code];
}

static __u32 fingerprint_of(const __u8 *bytes, size_t size)
{
	return crc32(0, bytes, size) ^ STUN_FINGERPRINT_MASK;
}

static void note_attribute(struct stun_message *message, __u32 at)
{
	__u16 type = stun_get16(message->bytes + at), length = stun_get16(message->bytes + at + 2);

	if (message->offsets[STUN_INTEGRITY_SHA256] ||
	    (message->offsets[STUN_INTEGRITY] && type != STUN_INTEGRITY_SHA256))
		return;
	message->end = at + STUN_ATTRIBUTE_HEADER + STUN_PADDED(length);
	if (type == STUN_PASSWORD_ALGORITHMS && !message->algorithms_offset)
		message->algorithms_offset = at;
	if (type >= STUN_OPTIONAL)
		return;
	if (type > STUN_RESERVATION_TOKEN || !shapes[type].known) {
		if (message->unknown_count < STUN_MAX_UNKNOWN)
			message->unknown[message->unknown_count++] = load16(message->bytes + at);
	} else if (length < shapes[type].shortest || length > shapes[type].longest) {
		message->misshapen = true;
	} else if (!message->offsets[type]) {
		message->offsets[type] = at;
	}
}

enum stun_fault stun_parse(struct stun_message *message, const __u8 *bytes, size_t size)
{
	if (size < STUN_HEADER_SIZE || !stun_header_is_sound(bytes, size))
		return STUN_MALFORMED;
	*message = (struct stun_message){ .bytes = bytes, .type = stun_get16(bytes) };
	for (size_t at = STUN_HEADER_SIZE, next; at < size; at = next) {
		next = at + STUN_ATTRIBUTE_HEADER + STUN_PADDED(stun_get16(bytes + at + 2));
		if (next > size)
			return STUN_MALFORMED;
		if (stun_get16(bytes + at) != STUN_FINGERPRINT) {
			note_attribute(message, at);
			continue;
		}
		if (next != size || stun_get16(bytes + at + 2) != 4)
			return STUN_MALFORMED;
		if (stun_get32(bytes + at + STUN_ATTRIBUTE_HEADER) != fingerprint_of(bytes, at))
			return STUN_BAD_FINGERPRINT;
		message->fingerprinted = true;
	}
	return STUN_SOUND;
}

static struct stun_value value_at(const __u8 *attribute)
{
	return (struct stun_value){ attribute + STUN_ATTRIBUTE_HEADER, stun_get16(attribute + 2) };
}

struct stun_value stun_value(const struct stun_message *message, enum stun_attribute type)
{
	__u32 at = type == STUN_PASSWORD_ALGORITHMS ? message->algorithms_offset :
						      message->offsets[type];

	return at ? value_at(message->bytes + at) : (struct stun_value){};
}

struct stun_value stun_next_value(const struct stun_message *message, struct stun_value value)
{
	__u16 type = load16(value.bytes - STUN_ATTRIBUTE_HEADER);

	while (value.bytes + STUN_PADDED(value.length) < message->bytes + message->end) {
		value = value_at(value.bytes + STUN_PADDED(value.length));
		if (load16(value.bytes - STUN_ATTRIBUTE_HEADER) == type)
			return value;
	}
	return (struct stun_value){};
}

/* Of the @size bytes before it, with a length as if the message ended after it. Gives its own. */
static size_t integrity_of(__u8 *digest, const __u8 *bytes, size_t size, const struct stun_key *key)
{
	size_t length = shapes[key->integrity].longest;
	__u32 heading = stun_heading(stun_get16(bytes),
				     size - STUN_HEADER_SIZE + STUN_ATTRIBUTE_HEADER + length);

	turn_hmac(digest, length, key->bytes, key->size,
		  (struct iovec[]){ { &heading, sizeof(heading) },
				    { (void *)bytes + sizeof(heading), size - sizeof(heading) },
				    {} });
	return length;
}

bool stun_verify(const struct stun_message *message, const struct stun_key *key)
{
	__u32 at = message->offsets[key->integrity];
	__u8 digest[XRELAY_SHA256_SIZE];

	return at && !sodium_memcmp(digest, message->bytes + at + STUN_ATTRIBUTE_HEADER,
				    integrity_of(digest, message->bytes, at, key));
}

void stun_begin(struct stun_answer *answer, const struct stun_message *request)
{
	memcpy(answer->bytes, request->bytes, STUN_HEADER_SIZE);
	answer->size = STUN_HEADER_SIZE;
}

void stun_add(struct stun_answer *answer, enum stun_attribute type, const void *value,
	      size_t length)
{
	__u8 *attribute = answer->bytes + answer->size;

	answer->size += STUN_ATTRIBUTE_HEADER + STUN_PADDED(length);
	store32(answer->bytes + answer->size - 4, 0);
	store32(attribute, stun_heading(type, length));
	memcpy(attribute + STUN_ATTRIBUTE_HEADER, value, length);
}

void stun_add_error(struct stun_answer *answer, unsigned int code)
{
	char value[64] = { 0, 0, code / 100, code % 100 };

	stun_add(answer, STUN_ERROR_CODE, value, stpcpy(value + 4, stun_reason(code)) - value);
}

void stun_finish(struct stun_answer *answer, __u16 type, const struct stun_key *key,
		 bool fingerprint)
{
	__u8 digest[XRELAY_SHA256_SIZE];
	size_t tail = fingerprint ? STUN_FINGERPRINT_SIZE : 0;

	store32(answer->bytes, stun_heading(type, 0));
	if (key)
		stun_add(answer, key->integrity, digest,
			 integrity_of(digest, answer->bytes, answer->size, key));
	store32(answer->bytes, stun_heading(type, answer->size + tail - STUN_HEADER_SIZE));
	if (fingerprint)
		stun_add(answer, STUN_FINGERPRINT,
			 &(__u32){ __builtin_bswap32(fingerprint_of(answer->bytes, answer->size)) },
			 4);
}
