#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Run stages of tests, and count the results. "make check" builds what they need.
#
#   check.sh BUILD CACHE lint|host|kernels|packages|debug...
set -uo pipefail

build=$(realpath "$1")
cache=$2
logs=$build/logs
suite=$build/kselftest/run_kselftest.sh
vectors=$(realpath -m ../shared/vectors)
recorded=()
settings=()
if [ -e "$vectors" ]; then
	recorded=(-c xrelay/recorded)
	settings+=("XRELAY_ROUTE_VECTORS=$vectors/route.json" "XRELAY_CONTROL_VECTORS=$vectors/control.json"
		"XRELAY_PROMUL_VECTORS=$vectors/promul.json")
fi

# verdict NAME COMMAND...: one result, at the depth of a single test case.
verdict() {
	if "${@:2}"; then
		echo "# ok 0 $1"
	else
		echo "# not ok 0 $1"
	fi
}

every_counter_was_provoked() {
	# A manager's to count, and a failure that the kernel gives no way to cause.
	local exempt='RELAY_PING_PACKET_SENT|RESIZE_FAILED'

	! sed -n 's/^\tX([0-9]*, \(.*\),.*/\1/p' bpf/include/xrelay_counters.h |
		grep -vxE "$exempt" | grep -vxFf "$logs/counters"
}

on_host() {
	local seen

	seen=$(dmesg | wc -l)
	env "${settings[@]}" XRELAY_COUNTER_LOG="$logs/counters" "$suite" -c xrelay "${recorded[@]}" \
		-c xrelay/fleet -c xrelay/sdk
	selftests/fuzz/run.sh "$build/fuzz" | sed 's/^/# /'
	verdict 'every counter was provoked' every_counter_was_provoked
	verdict 'no kernel warning' test -z \
		"$(dmesg | tail -n "+$((seen + 1))" | grep -Ef selftests/lib/kernel-warnings | tee /dev/stderr)"
}

# in_guest KERNEL QEMU OPTION... COMMAND...
in_guest() {
	verdict 'the guest finished without a kernel warning' selftests/guest/run.sh \
		"$cache/kernel-$1" "$cache/$2" --module "$build/guest-$1/xrelay.ko" "${@:3}"
}

# on_kernel KERNEL CPU EXPECTED-HASH TESTS...
on_kernel() {
	in_guest "$1" qemu --cpu "$2" \
		env "${settings[@]}" XRELAY_UPGRADES=10 XRELAY_EXPECT_HASH="$3" "$suite" "${@:4}"
}

on_arm64() {
	# shellcheck disable=SC2016 # for the guest's shell
	in_guest arm64 qemu-arm64 bash -o pipefail -ec 'cd "$0"
		for test in crypto module/kfuncs forwarding pings requests; do
			"selftests/$test" | sed "s/^/# /"
		done' "$build/arm64"
}

stages_lint() {
	stage lint make -s --no-print-directory lint-tap CACHE="$cache"
}

stages_host() {
	side_by_side host on_host
}

# tests_of COLLECTION PATTERN: the runner's options for those whose names do not match.
tests_of() {
	"$suite" -l | grep "^$1:" | grep -vE "$2" | sed 's/^/-t\n/'
}

stages_kernels() {
	local kernel tests

	side_by_side 6.1 on_kernel 6.1 max sha-ni -c xrelay "${recorded[@]}" -c xrelay/module -c xrelay/devices
	# These scripts mostly try the commands, and take a guest a quarter of an hour.
	mapfile -t tests < <(tests_of xrelay ':(ctl|loader|manual|networks|service)\.sh$')
	for kernel in 6.12 newest; do
		side_by_side "$kernel" on_kernel "$kernel" max sha-ni "${tests[@]}" "${recorded[@]}" \
			-c xrelay/module -c xrelay/devices
	done
	side_by_side 6.12-fallback on_kernel 6.12 max,sha-ni=off library -t xrelay/module:kfuncs \
		-t xrelay/module:lifecycle.sh -t xrelay:crypto -t xrelay:chain.sh
	side_by_side arm64 on_arm64
	side_by_side instructions in_guest 6.12 qemu --count selftests/bench/instructions.sh "$build"
}

on_debug_kernel() {
	GUEST_TIMEOUT=$((21600 + FUZZ_SECONDS)) in_guest debug qemu selftests/debug/watch.sh \
		env XRELAY_SLOWNESS=10 XRELAY_EXPECT_HASH=sha-ni "$@"
}

stages_debug() {
	local tests

	# The daemons of the Python tests need more than this small kernel has.
	mapfile -t tests < <(tests_of xrelay/module '\.py$')
	stage debug on_debug_kernel "$suite" -o 7200 "${tests[@]}" -t xrelay:crypto
	stage debug-fuzz on_debug_kernel XRELAY_FUZZ_SECONDS="$FUZZ_SECONDS" XRELAY_FUZZ_SEED="$RANDOM" \
		"$suite" -o $((FUZZ_SECONDS + 600)) -t xrelay/module:fuzz
}

as_cases() {
	"$@" | sed 's/^/# /'
	verdict "$* finished" [ "${PIPESTATUS[0]}" = 0 ]
}

stages_packages() {
	side_by_side packages as_cases selftests/packages/run.sh "$build" "$cache"
}

# stage NAME COMMAND...: shows each program's result, and all of a log with a failure.
stage() {
	echo "== $1"
	# Through a pipe, since the runner reopens its output by name.
	"${@:2}" 2>&1 | cat >"$logs/$1.tap"
	grep -q '^# ok' "$logs/$1.tap" || echo '# not ok 0 nothing passed' >>"$logs/$1.tap"
	if grep -qE '^(# )?not ok' "$logs/$1.tap"; then
		grep -vE '^# (ok |# +(RUN|OK) )' "$logs/$1.tap"
	else
		grep '^ok' "$logs/$1.tap" || :
	fi
	echo "== $1: $(count "$logs/$1.tap") after $SECONDS s"
}

# A guest keeps about one CPU busy, so as many run at once as there are CPUs.
side_by_side() {
	while (($(jobs -rp | wc -l) >= $(nproc))); do
		wait -n
	done
	stage "$@" &
}

# A program that fails with no failed case to show for it counts as one.
count() {
	awk '/^(# )?ok .*# (SKIP|XFAIL)/ { skipped++; next }
		/^# ok / { passed++ }
		/^# not ok / { failed++; explained = 1 }
		/^not ok / && !explained { failed++ }
		/^(not )?ok / { explained = 0 }
		END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$@"
}

rm -rf "$logs"
mkdir -p "$logs"
for name in "${@:3}"; do
	"stages_$name"
done
wait

total=$(count "$logs"/*.tap)
echo "$total"
[[ $total == *' 0 failed, 0 skipped' ]]
