/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What a manager asks for in capture_map, and gets from capture_ring. */
#ifndef XRELAY_CAPTURE_H
#define XRELAY_CAPTURE_H

#include "xrelay_types.h"

#define CAPTURE_MAX_BYTES 1536

struct capture_request {
	/* Monotonic. A reader that dies stops renewing it, and the capture ends. */
	__u64 until_ns;
	__u64 session_id; /* 0: any */
	__be32 address; /* 0: any */
	__u32 one_in; /* 0: every frame */
	__u8 reserved[40];
};

/* Only @captured of the bytes are in the ring. */
struct capture_record {
	__u64 monotonic_ns;
	__u32 size;
	__u16 captured;
	__u16 reason; /* a counter */
	__u8 verdict;
	__u8 outgoing;
	__u16 network_offset;
	__u32 cpu;
	__u8 bytes[CAPTURE_MAX_BYTES];
};

#endif /* XRELAY_CAPTURE_H */
