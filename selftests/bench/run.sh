#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
#   run.sh BUILD CACHE      measure this tree by both methods
#   run.sh BUILD CACHE DIR  measure the program pinned in DIR instead
set -euo pipefail

build=$1
cache=$2
sessions=(1 1000 100000)

# measure TITLE METHOD LOADS LOADER-OPTION...
measure() {
	printf '\n%s\n' "$1"
	"$build/xrelay-loader" load "${@:4}" >/dev/null
	"$build/bench/bench" "$2" /sys/fs/bpf/xrelay "$3" "${sessions[@]}"
	"$build/xrelay-loader" unload
}

# timed TITLE COMMAND...
timed() {
	local TIMEFORMAT="$1: %2R s"

	time "${@:2}" >/dev/null
}

measure_commands() {
	local count

	echo
	for count in 200000 1000000; do
		timed "load, $count sessions" "$build/xrelay-loader" load --crypto portable --sessions $count \
			--whitelist $((count + 1000))
		"$build/bench/bench" fill /sys/fs/bpf/xrelay basic $count
		timed upgrade "$build/xrelay-loader" upgrade --crypto portable
		timed 'session list' "$build/xrelayctl" session list
		timed 'session list --json' "$build/xrelayctl" session list --json
		timed metrics "$build/xrelayctl" metrics
		"$build/xrelay-loader" unload
	done
}

case ${3:-} in
'')
	selftests/guest/run.sh "$cache/kernel-6.12" "$cache/qemu" --count \
		--module "$build/guest-6.12/xrelay.ko" "$0" "$build" "$cache" --guest
	unshare --mount --propagation private "$0" "$build" "$cache" --host
	"$build/bench/sdk"
	"$build/bench/services.py" | sed -n 's/^# //p'
	"$build/bench/room_services.py" | sed -n 's/^# //p'
	"$build/bench/route_services.py" | sed -n 's/^# //p'
	"$build/bench/interfaces.py" | sed -n 's/^# //p'
	TURNSERVER=$cache/coturn/usr/bin/turnserver "$build/bench/turn_services.py" | sed -n 's/^# //p'
	;;
--guest)
	measure 'Guest instructions a packet, with the module' instructions basic --crypto module
	measure 'Guest instructions a packet in rooms' instructions rooms --crypto module
	sessions=(10 16000)
	measure 'Guest instructions a packet in TURN' instructions turn --crypto module
	sessions=(100000)
	measure 'Memory of the maps of rooms' fill rooms --crypto module
	sessions=(1000)
	measure '... and the advanced filter on' instructions advanced --crypto module
	measure '... with portable crypto' instructions basic --crypto portable
	;;
--host)
	mount -t bpf bpf /sys/fs/bpf
	measure 'Native nanoseconds a packet, without its hash' time basic --crypto portable \
		--object "$build/bench/stubbed.bpf.o"
	"$build/bench/bench" hash
	"$build/xrelay-loader" load --crypto portable --object "$build/bench/stubbed.bpf.o" >/dev/null
	"$build/bench/scaling" /sys/fs/bpf/xrelay
	"$build/xrelay-loader" unload
	measure 'Native nanoseconds a packet, with portable crypto' time basic --crypto portable
	measure 'Native nanoseconds a packet in rooms' time rooms --crypto portable
	sessions=(10 16000)
	measure 'Native nanoseconds a packet in TURN' time turn --crypto portable
	measure_commands
	;;
*)
	# In a guest whose nanoseconds are instructions, METHOD=instructions counts them.
	"$build/bench/bench" "${METHOD:-time}" "$3" basic "${sessions[@]}"
	;;
esac
