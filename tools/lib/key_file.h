/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Files that hold one 32-byte key, as base64 or hex. */
#ifndef XRELAY_LIB_KEY_FILE_H
#define XRELAY_LIB_KEY_FILE_H

#include <sodium.h>
#include <stdbool.h>

#include "xrelay_netlink.h"

struct key_text {
	char text[sodium_base64_ENCODED_LEN(XRELAY_KEY_SIZE, sodium_base64_VARIANT_ORIGINAL)];
};

/* Takes base64 or hex, and ignores blanks. */
bool key_decode(const char *text, size_t length, __u8 *key);
struct key_text key_encode(const __u8 *key);
/* In base64. Valid until the end of the expression. */
#define KEY_TEXT(key) (key_encode(key).text)

/* Both return NULL, or what is wrong and how to mend it. "-" is standard input. */
const char *key_file_read(const char *path, __u8 *key);
/* Never overwrites, and only the owner may read it. */
const char *key_file_create(const char *path, const __u8 *key);

/* As the module's key store computes it. */
void key_fingerprint(__u8 *fingerprint, const __u8 *key);

#endif /* XRELAY_LIB_KEY_FILE_H */
