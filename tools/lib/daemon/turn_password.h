/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* TURN's HMACs, and the passwords that follow from a shared secret. */
#ifndef XRELAY_LIB_DAEMON_TURN_PASSWORD_H
#define XRELAY_LIB_DAEMON_TURN_PASSWORD_H

#include <sys/uio.h>

#include "xrelay_types.h"

#define TURN_SHA1_SIZE 20
#define TURN_SECRET_VARIABLE "XRELAY_TURN_SECRET"

/* @size chooses the hash: TURN_SHA1_SIZE or XRELAY_SHA256_SIZE. @parts ends with {}. */
void turn_hmac(__u8 *digest, size_t size, const void *key, size_t key_size,
	       const struct iovec *parts);

struct turn_password {
	char text[29];
};

struct turn_password turn_password(const char *secret, const char *username);
/* Is it short enough, and free of control characters? */
bool turn_username_is_sound(const char *username, size_t length);

#endif /* XRELAY_LIB_DAEMON_TURN_PASSWORD_H */
