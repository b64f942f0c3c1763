/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The module's generic netlink family. Documentation/netlink/specs/xrelay.yaml
 * describes it, and a test drives the module from that description.
 */
#ifndef XRELAY_NETLINK_H
#define XRELAY_NETLINK_H

#include "xrelay_types.h"

#define XRELAY_FAMILY_NAME "xrelay"
#define XRELAY_FAMILY_VERSION 1
#define XRELAY_MCGRP_KEYS "keys"

#define XRELAY_MAX_KEYS 256
/* A fingerprint is the start of SHA-256 over this text and the key. */
#define XRELAY_FINGERPRINT_LABEL "xrelay key fingerprint"
#define XRELAY_FINGERPRINT_SIZE 8

enum {
	XRELAY_A_VERSION = 1,
	XRELAY_A_KEY_COUNT,
	XRELAY_A_FORCE_FALLBACK,
	XRELAY_A_PRIMITIVE,
	XRELAY_A_IMPLEMENTATION,
	XRELAY_A_CALLS,
	XRELAY_A_FAILURES,
	XRELAY_A_SIMD_FALLBACKS,
	XRELAY_A_KEY_ID,
	XRELAY_A_KEY,
	XRELAY_A_FINGERPRINT,
	XRELAY_A_PAD,
	XRELAY_A_MAX = XRELAY_A_PAD
};

enum {
	XRELAY_CMD_INFO_GET = 1,
	XRELAY_CMD_STATS_GET,
	XRELAY_CMD_SELFTEST,
	XRELAY_CMD_KEY_GET,
	XRELAY_CMD_KEY_ADD,
	XRELAY_CMD_KEY_REPLACE,
	XRELAY_CMD_KEY_DEL,
	XRELAY_CMD_KEY_ADD_NTF,
	XRELAY_CMD_KEY_REPLACE_NTF,
	XRELAY_CMD_KEY_DEL_NTF,
};

#endif /* XRELAY_NETLINK_H */
