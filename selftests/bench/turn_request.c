// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "turn_request.h"

#define SHA1_SIZE 20

static struct {
	const char *name, *realm;
	__u8 key[16];
} user;

void request_set_user(const char *name, const char *realm, const char *password)
{
	char text[256];

	user.name = name;
	user.realm = realm;
	snprintf(text, sizeof(text), "%s:%s:%s", name, realm, password);
	EVP_Digest(text, strlen(text), user.key, NULL, EVP_md5(), NULL);
}

static size_t attribute_size(size_t length)
{
	return STUN_ATTRIBUTE_HEADER + STUN_PADDED(length);
}

static size_t request_size(const struct request *request)
{
	return STUN_HEADER_SIZE + ntohs(request->length);
}

static __u8 *add(struct request *request, enum stun_attribute type, const void *value,
		 size_t length)
{
	__u8 *at = request->attributes + ntohs(request->length);

	store32(at, stun_heading(type, length));
	memcpy(at + STUN_ATTRIBUTE_HEADER, value, length);
	request->length = htons(ntohs(request->length) + attribute_size(length));
	return at;
}

static void begin(struct request *request, enum stun_type method, enum stun_attribute first,
		  __u32 value)
{
	request->type = htons(method);
	request->cookie = htonl(STUN_COOKIE);
	add(request, first, &(__be32){ htonl(value) }, sizeof(__be32));
}

void request_allocate(struct request *request)
{
	begin(request, STUN_ALLOCATE, STUN_TRANSPORT, IPPROTO_UDP << 24);
}

void request_release(struct request *request)
{
	begin(request, STUN_REFRESH, STUN_LIFETIME, 0);
}

void request_bind(struct request *request, __u16 channel, const struct request_address *peer)
{
	size_t size;

	begin(request, STUN_CHANNEL_BIND, STUN_CHANNEL_NUMBER, channel << 16);
	size = stun_write_address((__u8 *)request, request_size(request), STUN_XOR_PEER_ADDRESS,
				  &peer->ip, peer->port);
	request->length = htons(size - STUN_HEADER_SIZE);
}

size_t request_finish(struct request *request, const struct request_nonce *nonce)
{
	const __u8 blank[SHA1_SIZE] = {}, *start = (__u8 *)request;
	__u8 *integrity;

	if (nonce->size) {
		add(request, STUN_USERNAME, user.name, strlen(user.name));
		add(request, STUN_REALM, user.realm, strlen(user.realm));
		add(request, STUN_NONCE, nonce->bytes, nonce->size);
		integrity = add(request, STUN_INTEGRITY, blank, sizeof(blank));
		HMAC(EVP_sha1(), user.key, sizeof(user.key), start, integrity - start,
		     integrity + STUN_ATTRIBUTE_HEADER, NULL);
	}
	return request_size(request);
}

struct request_answer request_read_answer(const struct request *message, size_t size)
{
	const __u8 *at = message->attributes, *end = (__u8 *)message + size;
	struct request_answer answer = {};

	while (at + STUN_ATTRIBUTE_HEADER <= end) {
		size_t type = stun_get16(at), length = stun_get16(at + 2);
		const __u8 *value = at + STUN_ATTRIBUTE_HEADER;

		at += attribute_size(length);
		if (at > end)
			break;
		if (type == STUN_ERROR_CODE && length >= 4)
			answer.error = value[2] * 100 + value[3];
		if (type == STUN_NONCE && length <= sizeof(answer.nonce.bytes)) {
			memcpy(answer.nonce.bytes, value, length);
			answer.nonce.size = length;
		}
		if (type == STUN_XOR_RELAYED_ADDRESS)
			stun_read_address((__u8 *)message, value, length, &answer.relayed.ip,
					  &answer.relayed.port);
	}
	return answer;
}
