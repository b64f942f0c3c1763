/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Settings from the environment. Blanks around a value are dropped, and an empty
 * one counts as unset. One that is malformed ends the program, and says why.
 */
#ifndef XRELAY_LIB_DAEMON_ENVIRONMENT_H
#define XRELAY_LIB_DAEMON_ENVIRONMENT_H

#include "endpoint.h"

/* NULL if it is not set. */
const char *environment_text(const char *name);
/* @what completes "set it to". */
const char *environment_required(const char *name, const char *what);
bool environment_switch(const char *name);
double environment_real(const char *name, double fallback, double lowest, double highest);
long environment_integer(const char *name, long fallback, long lowest, long highest);
/* @choices ends with NULL. Returns the index, or -1 if it is not set. */
int environment_choice(const char *name, const char *const *choices);
/* All zero if it is not set. */
struct endpoint environment_endpoint(const char *name);

/* These also read the file that NAME_FILE names, and never repeat a value. */
const char *environment_secret(const char *name);
/* For a reload: says what is wrong and gives false. @secret is NULL, or the caller's to free(). */
bool environment_read_secret(const char *name, char **secret);
void environment_key(const char *name, __u8 *key);
void environment_key_pair(const char *public_name, __u8 *public_key, const char *private_name,
			  __u8 *private_key);

#endif /* XRELAY_LIB_DAEMON_ENVIRONMENT_H */
