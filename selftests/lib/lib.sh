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

# in_ns NAME COMMAND...: unlike "ip netns exec", this keeps /sys/fs/bpf in sight.
in_ns() {
	nsenter "--net=/run/netns/$1" "${@:2}"
}

# A bridge, in the script's own namespace, for add_host to plug into.
add_switch() {
	ip link add switch type bridge
	ip link set switch up
}

# add_host NAME ADDRESS/BITS: a namespace whose eth0 is on the switch.
add_host() {
	ip netns add "$1"
	ip link add "$1" type veth peer name eth0 netns "$1"
	# Without GRO on its peer, a veth drops what XDP sends back.
	ethtool -K "$1" gro on
	ip link set "$1" master switch up
	ip -n "$1" address add "$2" dev eth0
	ip -n "$1" link set eth0 up
	ip -n "$1" link set lo up
}

# wait_for COMMAND...: for 20 seconds at most.
wait_for() {
	local deadline=$((SECONDS + 20))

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
		scratch=$(mktemp -d)
		trap 'jobs -p | xargs -r kill 2>/dev/null || :; rm -rf "$scratch"' EXIT
		"$name"
		exit
	fi
	mapfile -t tests < <(compgen -A function test_)
	printf 'TAP version 13\n1..%d\n' "${#tests[@]}"
	for name in "${tests[@]}"; do
		if XRELAY_TEST=$name timeout 600 bash "${0##*/}" 2>&1 | sed 's/^/# /'; then
			echo "ok $((++number)) ${name#test_}"
		else
			echo "not ok $((++number)) ${name#test_}"
			failed=1
		fi
	done
	exit "$failed"
}
