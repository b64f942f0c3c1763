#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Run the fuzzers that are built in FOLDER, with one TAP result each.
#
#   run.sh FOLDER                        briefly, from their seeds, with a fixed seed
#   run.sh FOLDER SECONDS [FUZZER...]    for that long each, adding to FOLDER/corpus
#
# An input that fails is left in FOLDER/failures. To see it fail again, give it to its
# fuzzer as the only argument, in FOLDER.
set -uo pipefail

cd "$1" || exit
seconds=${2:-}
# The loaded program comes after the one in user space, and begins with what that has found.
fuzzers=(xdp xdp_loaded control matrix backend stun promul sdk)
(($# < 3)) || fuzzers=("${@:3}")
declare -A runs=([xdp]=10000 [xdp_loaded]=3000 [control]=50000 [matrix]=5000 [backend]=5000
	[stun]=10000 [promul]=5000 [sdk]=10000)
corpus=corpus
if [ -z "$seconds" ]; then
	corpus=brief
	rm -rf brief
fi

fuzz() {
	local limits=(-seed=1 -runs="${runs[$1]}") folders=("$corpus/$1")

	[ -z "$seconds" ] || limits=(-max_total_time="$seconds" -entropic_scale_per_exec_time=1)
	[ "$1" != xdp_loaded ] || folders+=("$corpus/xdp")
	mkdir -p "${folders[@]}" failures logs
	XRELAY_FUZZ_SEEDS=$corpus/$1 UBSAN_OPTIONS=print_stacktrace=1 "./$1" "${limits[@]}" \
		-max_len=16384 -timeout=60 -reload=0 -print_funcs=0 -artifact_prefix="failures/$1-" \
		"${folders[@]}" >"logs/$1" 2>&1
}

status=0
number=0
TIMEFORMAT='#     %1R s, of which %1U s and %1S s on the CPU'
echo "1..${#fuzzers[@]}"
for fuzzer in "${fuzzers[@]}"; do
	if { time fuzz "$fuzzer"; } 2>&1; then
		grep -a DONE "logs/$fuzzer" | sed 's/^#/#     runs: /'
		echo "ok $((++number)) fuzz $fuzzer"
	else
		grep -av '^#[0-9]' "logs/$fuzzer" | tail -n 80 | cut -c 1-300 | sed 's/^/# /'
		echo "not ok $((++number)) fuzz $fuzzer"
		status=1
	fi
done
exit $status
