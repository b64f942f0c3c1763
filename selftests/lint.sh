#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The linters and the checks of the build. "make lint" supplies the variables.
set -uo pipefail

status=0
tools=$CACHE/kernel-tools/scripts
read -ra user_flags <<<"${USER_FLAGS:?}"
read -ra bpf_flags <<<"${BPF_FLAGS:?}"

sources() {
	find bpf loader module selftests tools .ci -type f -regextype egrep -regex "$1" | sort
}

lint_format() {
	sources '.*\.[ch]' | xargs clang-format-19 --dry-run -Werror
}

lint_checkpatch() {
	sources '.*\.[chS]' | xargs -P "$(nproc)" -n 20 "$tools/checkpatch.pl" --file
}

lint_tidy() {
	sources '.*\.bpf\.c' | xargs -P "$(nproc)" -I % clang-tidy-19 --quiet % -- "${bpf_flags[@]}" &&
		sources '(loader|tools|selftests)/.*\.c' | grep -vE '(\.bpf|fuzz/xdp/program)\.c$' |
		xargs -P "$(nproc)" -I % clang-tidy-19 --quiet % -- "${user_flags[@]}"
}

lint_shellcheck() {
	{ sources '.*\.(ba)?sh|.*/init|\.ci/run' && ls debian/*.{post,pre}*; } | xargs shellcheck -f gcc
}

lint_python() {
	/usr/bin/python3 -m flake8 --max-line-length 100 Documentation selftests
}

lint_module_warnings_and_sparse() {
	local output

	output=$(make -s module BUILD="$BUILD/lint" KDIR="$CACHE/kernel-6.12/headers" \
		W=1 C=2 KCFLAGS=-Werror 2>&1) && [ -z "$output" ] && return
	echo "$output"
	return 1
}

lint_a_module_without_btf_is_not_built() {
	local output

	! output=$(make -s module BUILD="$BUILD/lint" KDIR="$CACHE/kernel-6.12/headers" \
		PAHOLE=no-pahole 2>&1) && [[ $output == *'would have no BTF'*'Install the pahole package'* ]]
}

lint_the_versions_agree() {
	local version

	version=$(sed -n 's/^#define XRELAY_VERSION "\(.*\)"/\1/p' bpf/include/xrelay_types.h)
	grep -qx "PACKAGE_VERSION=\"$version\"" dkms.conf && grep -q "^xrelay ($version)" debian/changelog
}

lint_manual() {
	make -s htmldocs mandocs
}

lint_every_counter_is_documented() {
	local name

	for name in $(sed -n '/X(150,/,$s/^\tX([0-9]*, \(.*\),.*/\1/p' bpf/include/xrelay_counters.h | xargs); do
		grep -qw "$name" Documentation/counters.rst || { echo "$name is missing" && return 1; }
	done
}

for check in ${LINT:-$(compgen -A function lint_)}; do
	if "$check" 2>&1 | sed '/ warnings generated\.$/d'; then
		echo "# ok 0 $check"
	else
		echo "# not ok 0 $check"
		status=1
	fi
done
exit $status
