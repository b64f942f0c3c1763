/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Files that hold one 32-byte key, as base64 or hex. */
#ifndef XRELAY_LIB_KEY_FILE_H
#define XRELAY_LIB_KEY_FILE_H

#include "xrelay_netlink.h"

/* Both return NULL, or what is wrong and how to mend it. "-" is standard input. */
const char *key_file_read(const char *path, __u8 *key);
/* Never overwrites, and only the owner may read it. */
const char *key_file_create(const char *path, const __u8 *key);

/* As the module's key store computes it. */
void key_fingerprint(__u8 *fingerprint, const __u8 *key);

#endif /* XRELAY_LIB_KEY_FILE_H */
