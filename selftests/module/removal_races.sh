#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The module comes and goes while it is being used in every way. Only for a guest.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

sys=/sys/kernel/xrelay
loops=()

# keep COMMAND...: again and again until stop_loops, whether or not it works.
keep() {
	while [ ! -e "$scratch/stop" ]; do
		"$@" >/dev/null 2>&1 || :
	done &
	loops+=($!)
}

stop_loops() {
	touch "$scratch/stop"
	wait "${loops[@]}"
}

reload() {
	rmmod xrelay && insmod "$XRELAY_MODULE"
}

use_sysfs() {
	echo 1 >"$sys/force_fallback"
	echo 1 >"$sys/selftest"
	echo 0 >"$sys/force_fallback"
	read -r _ <"$sys/header_tag/calls"
}

use_netlink() {
	xrelayctl key add 5 "$scratch/key"
	xrelayctl key replace 5 "$scratch/key"
	xrelayctl key list
}

loads() {
	dmesg | grep -c 'ping tokens use'
}

loaded_since() {
	(($(loads) > $1))
}

test_removal_races_its_controls() {
	xrelayctl keygen "$scratch/key" >/dev/null
	keep use_sysfs
	keep use_netlink
	for _ in {1..10}; do
		wait_for reload
	done
	stop_loops
	wait_for reload
}

# The loader may find the module gone halfway, and must then leave the old program at work.
test_removal_races_upgrades_under_traffic() {
	local before

	add_route
	start_game --endless "${route[@]}"
	keep eval 'reload; use_sysfs; sleep 0.5'
	for _ in 1 2; do
		before=$(loads)
		loader relay upgrade --crypto portable >/dev/null
		wait_for loaded_since "$before"
		loader relay upgrade --crypto module >/dev/null 2>&1 || :
	done
	stop_loops
	says 'module crypto' loader relay upgrade --crypto module
	stop_game
	holds '.counters.dropped_packets == 0' ctl relay stats
}

run_tests
