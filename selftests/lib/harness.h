/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The kernel's harness, and a fixture that holds one relay. */
#ifndef XRELAY_TEST_HARNESS_H
#define XRELAY_TEST_HARNESS_H

#include <kselftest_harness.h>

#include "clock.h"
#include "random.h"
#include "relay.h"

#define RELAY_FIXTURE(name, capacity, connected)     \
	FIXTURE(name)                                \
	{                                            \
		struct relay relay;                  \
	};                                           \
	FIXTURE_SETUP(name)                          \
	{                                            \
		relay_start(&self->relay, capacity); \
		if (connected)                       \
			relay_connect(&self->relay); \
	}                                            \
	FIXTURE_TEARDOWN(name)                       \
	{                                            \
		relay_stop(&self->relay);            \
	}

/* An emulated guest is slow, and more so on a busy machine. XRELAY_SLOWNESS is a factor. */
static inline int test_seconds(void)
{
	return 180 * (int)strtol(getenv("XRELAY_SLOWNESS") ?: "1", NULL, 10);
}

#define RELAY_TEST(fixture, name) TEST_F_TIMEOUT(fixture, name, test_seconds())

#endif /* XRELAY_TEST_HARNESS_H */
