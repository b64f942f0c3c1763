/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The relays file. See xrelay-relays.json(5). */
#ifndef XRELAY_LIB_FLEET_FILE_H
#define XRELAY_LIB_FLEET_FILE_H

#include "exact_json.h"
#include "fleet.h"

#define FLEET_FAULT_SIZE 512

/*
 * The result is the caller's to free(). Without one, @fault names the file,
 * the line or relay, what is wrong and how to mend it. A relay may lack its
 * public key, which is then all zero, only with @keys_optional.
 */
struct fleet *fleet_file_read(const char *path, bool keys_optional, char fault[FLEET_FAULT_SIZE]);

/* The same in two steps, for those who edit the file in between. @path is only for @fault. */
bool fleet_file_load(struct exact_json *json, const char *path, char fault[FLEET_FAULT_SIZE]);
struct fleet *fleet_file_check(const struct exact_json *json, const char *path, bool keys_optional,
			       char fault[FLEET_FAULT_SIZE]);

#endif /* XRELAY_LIB_FLEET_FILE_H */
