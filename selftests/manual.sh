#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The commands of the manual's page on bpftool, as they stand there.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

# The commands under one heading.
section() {
	awk -v heading="$1" '/^=+$/ { inside = previous == heading } { previous = $0 }
		/^[^ ]/ { code = /^\.\. code-block:: sh/ }
		inside && code && sub(/^   /, "")' bpftool.rst
}

# follow HEADING: in the relay's namespace, with what earlier sections defined.
follow() {
	section "$1" >"$scratch/commands"
	[ -s "$scratch/commands" ]
	touch "$scratch/defined"
	(cd "$scratch" && in_ns xrelay bash -ec '. ./defined; . ./commands; { declare -f; declare -p pins; } >defined')
}

test_from_insmod_to_a_revoked_session() {
	local crypto=portable

	add_ends
	add_host xrelay 192.0.2.1/24
	cp xrelay.bpf.o "$scratch/"
	if [ -n "${XRELAY_MODULE:-}" ]; then
		wait_for rmmod xrelay
		cp "$XRELAY_MODULE" "$scratch/xrelay.ko"
		crypto=module
	fi
	follow 'Load and attach'
	follow Configure >/dev/null
	holds '.[0].peer == "192.0.2.2:40000"' xrelayctl peer list
	cp "$scratch/secret.key" "$scratch/xrelay"
	start_game --lossy client=192.0.2.10 xrelay=192.0.2.1 server=192.0.2.20
	says '^[1-9][0-9]*.\{"session_version":0,"revoked":0' follow Look
	follow 'Revoke a session'
	wait_for holds ".drops.route_session_revoked > 0 and .crypto == \"$crypto\"" xrelayctl stats
	follow Stop
	[ ! -e /sys/fs/bpf/xrelay ]
}

run_tests
