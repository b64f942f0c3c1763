/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A route's session, whose newest part is in its flows. */
#ifndef XRELAY_LIB_SESSION_STORE_H
#define XRELAY_LIB_SESSION_STORE_H

#include "relay_maps.h"

/* These return 0 or a negative errno. */
int session_read(const struct relay_maps *maps, __u64 key, struct route_session *session);
/* Makes @session, as it was read, its own tombstone, and ends its flows. */
int session_bury(const struct relay_maps *maps, __u64 key, struct route_session *session);

#endif /* XRELAY_LIB_SESSION_STORE_H */
