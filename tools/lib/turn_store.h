/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* TURN's allocations as managers see them. The pinned maps are their only record. */
#ifndef XRELAY_LIB_TURN_STORE_H
#define XRELAY_LIB_TURN_STORE_H

#include <jansson.h>

#include "turn_maps.h"

struct turn_maps {
	int config;
	int grants;
	int books;
	/* These are the program's own memory. */
	struct turn_allocation *allocations;
	struct turn_hop *hops;
	struct stranger_limits *limits;
};

/* Returns 0 or a negative errno, for relay_pins_fault(). */
int turn_maps_open(struct turn_maps *maps, const char *pins);
/* Until the program ends. False if another has it. */
bool turn_take_charge(const char *pins);

const char *turn_transport_name(enum turn_transport transport);
/* The name by which quotas and usage go. */
const char *turn_user(const struct turn_book *book);
json_t *turn_show(const struct turn_maps *maps, const struct turn_config *config,
		  const struct turn_book *book);

#endif /* XRELAY_LIB_TURN_STORE_H */
