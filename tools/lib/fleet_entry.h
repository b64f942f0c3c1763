/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* One relay of the relays file, for fleet_file.c. */
#ifndef XRELAY_LIB_FLEET_ENTRY_H
#define XRELAY_LIB_FLEET_ENTRY_H

#include "exact_json.h"
#include "fleet.h"

struct fleet_entry_fault {
	const char *member;
	/* What is wrong with it and how to mend that, or NULL if nothing is. */
	const char *text;
};

/* @relay must be all zero. It gets its name first, if that is valid. */
struct fleet_entry_fault fleet_entry_read(struct fleet_relay *relay, const struct exact_json *json,
					  json_t *entry, bool keys_optional);

/* Finds @name spelt another way. As an unknown member it would be ignored without a word. */
const char *fleet_entry_misspelling(json_t *object, const char *name);

#endif /* XRELAY_LIB_FLEET_ENTRY_H */
