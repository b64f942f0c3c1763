# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=bash
#
# For scripts that run beside the built programs. Sourcing this moves the script
# into mount and network namespaces of its own, with a fresh bpffs: whatever it
# makes is gone when it ends, however it ends, and no packet can leave.

if [ -z "${XRELAY_ISOLATED:-}" ]; then
	XRELAY_ISOLATED=1 exec unshare --mount --net --propagation private bash "$0" "$@"
fi
unset XRELAY_ISOLATED
set -uo pipefail
cd "$(dirname "$0")" || exit
PATH=$PWD:$PATH:/usr/sbin
mkdir -p /run/netns
mount -t tmpfs tmpfs /run/netns && mount -t bpf bpf /sys/fs/bpf || exit
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill 2>/dev/null || :; rm -rf "$scratch"' EXIT

# in_ns NAME COMMAND...: unlike "ip netns exec", this keeps /sys/fs/bpf in sight.
in_ns() {
	nsenter "--net=/run/netns/$1" "${@:2}"
}

# add_switch [NAME]: a bridge in the script's own namespace.
add_switch() {
	ip link add "${1:-switch}" type bridge
	ip link set "${1:-switch}" up
}

# plug HOST DEVICE [SWITCH]: the switch's end is named HOST-DEVICE.
plug() {
	if [ ! -e "/run/netns/$1" ]; then
		ip netns add "$1"
		ip -n "$1" link set lo up
	fi
	ip link add "$1-$2" type veth peer name "$2" netns "$1"
	# Without GRO on its peer, a veth drops what XDP sends back.
	ethtool -K "$1-$2" gro on
	ip link set "$1-$2" master "${3:-switch}" up
	ip -n "$1" link set "$2" up
}

# add_host NAME ADDRESS/BITS [SWITCH]: a namespace whose eth0 is on the switch.
add_host() {
	plug "$1" eth0 "${3:-switch}"
	ip -n "$1" address add "$2" dev eth0
}

# ctl RELAY ARGUMENT... and loader RELAY ARGUMENT...
ctl() {
	in_ns "$1" xrelayctl --pins "/sys/fs/bpf/$1" "${@:2}"
}

loader() {
	in_ns "$1" xrelay-loader --pins "/sys/fs/bpf/$1" "${@:2}"
}

# start_relay NAME DEVICE ADDRESS [LOADER-OPTION]...: its key is $scratch/NAME.
start_relay() {
	[ -e "$scratch/ping" ] || xrelayctl keygen "$scratch/ping" >/dev/null
	xrelayctl keygen "$scratch/$1" >/dev/null
	loader "$1" attach "$2" --sessions 1000 --reserve 100 --rooms 100 "${@:4}" 2>&1 | grep -v 'using portable'
	ctl "$1" config set public_address="$3" port=40000 secret_key="@$scratch/$1"
	ctl "$1" state set timestamp=now ping_key="@$scratch/ping" current_magic=0123456789abcdef
}

# The usual three: client, relay and server on one switch.
# shellcheck disable=SC2034 # for the scripts that source this
route=(client=192.0.2.10 relay=192.0.2.1 server=192.0.2.20)

add_ends() {
	add_switch
	add_host client 192.0.2.10/24
	add_host server 192.0.2.20/24
}

add_route() {
	add_ends
	add_host relay 192.0.2.1/24
	start_relay relay eth0 192.0.2.1 "$@" >/dev/null
}

# plays NODE=ADDRESS...: a thousand numbered packets arrive each way.
plays() {
	says ' 1000 of 1000 .* 1000 of 1000 ' game "$scratch" "$@"
}

# start_game OPTION NODE=ADDRESS...: numbered traffic and requests, until stop_game.
start_game() {
	game "$1" "$scratch" "${@:2}" >"$scratch/game" 2>&1 &
	game_pid=$!
	wait_for grep -q playing "$scratch/game"
}

stop_game() {
	kill "$game_pid" || :
	wait "$game_pid" || { cat "$scratch/game" && false; }
}

# holds FILTER COMMAND...: the command prints JSON of which jq finds this true.
holds() {
	local output

	output=$("${@:2}" --json) && jq -e "$1" <<<"$output" >/dev/null && return
	echo "expected $1 of '${*:2}', got: $output"
	return 1
}

# exits STATUS COMMAND...
exits() {
	local status=0

	"${@:2}" >/dev/null 2>&1 || status=$?
	[ "$status" = "$1" ]
}

# wait_for COMMAND...: for 20 seconds at most, times XRELAY_SLOWNESS.
wait_for() {
	local deadline=$((SECONDS + 20 * ${XRELAY_SLOWNESS:-1}))

	until "$@" >/dev/null 2>&1; do
		((SECONDS < deadline)) || return
		sleep 0.05
	done
}

# says PATTERN COMMAND...: the command succeeds, and prints something that matches.
says() {
	local output

	output=$("${@:2}" 2>&1) && [[ $output =~ $1 ]] && return
	echo "expected success and /$1/ from '${*:2}', got: $output"
	return 1
}

# refuses PATTERN COMMAND...: it fails, and gives a reason that matches.
refuses() {
	local output

	! output=$("${@:2}" 2>&1) && [[ $output =~ $1 ]] && return
	echo "expected failure and /$1/ from '${*:2}', got: $output"
	return 1
}

# Run each function named test_* in fresh namespaces, to its first failure, as TAP.
run_tests() {
	local tests name number=0 failed=0

	if [ -n "${XRELAY_TEST:-}" ]; then
		name=$XRELAY_TEST
		unset XRELAY_TEST
		set -eE
		trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR
		"$name"
		exit
	fi
	mapfile -t tests < <(compgen -A function test_)
	printf 'TAP version 13\n1..%d\n' "${#tests[@]}"
	for name in "${tests[@]}"; do
		if XRELAY_TEST=$name timeout $((600 * ${XRELAY_SLOWNESS:-1})) bash "${0##*/}" 2>&1 |
			sed 's/^/# /'; then
			echo "ok $((++number)) ${name#test_}"
		else
			echo "not ok $((++number)) ${name#test_}"
			failed=1
		fi
	done
	exit "$failed"
}
