#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What "make demo" runs.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

test_the_route_moves_and_nothing_is_lost() {
	says 'route (london|paris) > tokyo: .*Stopping.*route (london|paris) > tokyo: .*came back' demo.sh
}

run_tests
