// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "key_file.h"
#include "text_file.h"

#define KEY_FILE_MAX 4096
#define BLANKS " \t\r\n"

bool key_decode(const char *text, size_t length, __u8 *key)
{
	size_t mark = text_mark_length(text, length), size = 0;

	text += mark;
	length -= mark;
	if (memchr(text, 0, length))
		return false;
	/* 32 bytes are 64 hex digits or 44 of base64, so no text is both. */
	return (!sodium_hex2bin(key, XRELAY_KEY_SIZE, text, length, BLANKS, &size, NULL) &&
		size == XRELAY_KEY_SIZE) ||
	       (!sodium_base642bin(key, XRELAY_KEY_SIZE, text, length, BLANKS, &size, NULL,
				   sodium_base64_VARIANT_ORIGINAL) &&
		size == XRELAY_KEY_SIZE);
}

struct key_text key_encode(const __u8 *key)
{
	struct key_text result;

	sodium_bin2base64(result.text, sizeof(result.text), key, XRELAY_KEY_SIZE,
			  sodium_base64_VARIANT_ORIGINAL);
	return result;
}

const char *key_file_read(const char *path, __u8 *key)
{
	FILE *file = fopen(strcmp(path, "-") != 0 ? path : "/dev/stdin", "re");
	char text[KEY_FILE_MAX + 1] = "";
	const char *fault = NULL;
	size_t length;

	if (!file)
		return strerror(errno);
	length = fread(text, 1, KEY_FILE_MAX, file);
	if (ferror(file))
		fault = "cannot be read: name a file";
	else if (strstr(text, NO_BREAK_SPACE))
		fault = TEXT_HAS_NO_BREAK_SPACE;
	else if (length == KEY_FILE_MAX || !key_decode(text, length, key))
		fault = "holds no key: it must be plain text (UTF-8) with just 32 bytes in base64 or hex, as 'xrelayctl keygen' writes";
	else if (sodium_is_zero(key, XRELAY_KEY_SIZE))
		fault = "holds only zeros, which is no secret: make a key with 'xrelayctl keygen'";
	fclose(file);
	sodium_memzero(text, sizeof(text));
	return fault;
}

const char *key_file_create(const char *path, const __u8 *key)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	const char *fault = NULL;
	struct key_text encoded;

	if (fd < 0)
		return errno == EEXIST ? "exists, and may hold a key in use: choose another name" :
					 strerror(errno);
	encoded = key_encode(key);
	if (dprintf(fd, "%s\n", encoded.text) < 0 || fsync(fd)) {
		fault = strerror(errno);
		unlink(path);
	}
	close(fd);
	sodium_memzero(&encoded, sizeof(encoded));
	return fault;
}

void key_fingerprint(__u8 *fingerprint, const __u8 *key)
{
	__u8 digest[crypto_hash_sha256_BYTES];
	crypto_hash_sha256_state state;

	crypto_hash_sha256_init(&state);
	crypto_hash_sha256_update(&state, (const __u8 *)XRELAY_FINGERPRINT_LABEL,
				  strlen(XRELAY_FINGERPRINT_LABEL));
	crypto_hash_sha256_update(&state, key, XRELAY_KEY_SIZE);
	crypto_hash_sha256_final(&state, digest);
	memcpy(fingerprint, digest, XRELAY_FINGERPRINT_SIZE);
}
