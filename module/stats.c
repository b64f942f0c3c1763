// SPDX-License-Identifier: GPL-2.0
#include "keyed_hash.h"
#include "stats.h"

DEFINE_PER_CPU(struct xrelay_events, xrelay_events);

u64 xrelay_total(enum xrelay_primitive primitive, enum xrelay_event event)
{
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(per_cpu(xrelay_events, cpu).counts[primitive][event]);
	return total;
}

const char *xrelay_primitive_name(enum xrelay_primitive primitive)
{
	static const char *const names[] = {
		[XRELAY_SHA256] = "sha256",
		[XRELAY_XCHACHA] = "xchacha20poly1305",
		[XRELAY_HEADER_TAG] = "header_tag",
		[XRELAY_PING_TOKEN] = "ping_token",
	};

	return names[primitive];
}

const char *xrelay_implementation(enum xrelay_primitive primitive)
{
	bool keyed = primitive == XRELAY_HEADER_TAG || primitive == XRELAY_PING_TOKEN;

	return keyed && static_key_enabled(&xrelay_use_sha_ni) ? "sha-ni" : "library";
}
