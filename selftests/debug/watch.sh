#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# In a guest on the kernel with the checkers: run a command, remove the module,
# and then ask the checkers what they saw.
#
#   watch.sh COMMAND [ARGUMENT]...
set -euo pipefail

debug=/sys/kernel/debug

fail() {
	echo "$*" >&2
	exit 1
}

mount -t debugfs debugfs "$debug"
# Let the fuzzer fail any allocation, and without a stack trace in the log.
echo N >"$debug/failslab/ignore-gfp-wait"
echo 0 >"$debug/failslab/verbose"

"$@"

# A program lets go of the module a moment after its last pin.
for _ in {1..60}; do
	! rmmod xrelay 2>/dev/null || break
	sleep 1
done
[ ! -e /sys/module/xrelay ] || fail "the module is still in use"

# kmemleak reports what is five seconds old, and unchanged since the scan before.
for _ in 1 2; do
	sleep 6
	echo scan >"$debug/kmemleak"
done
! grep . "$debug/kmemleak" || fail "kmemleak found the above"
grep -q 'debug_locks: *1' /proc/lockdep_stats || fail "lockdep turned itself off"
