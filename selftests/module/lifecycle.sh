#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Loading and removing the module that XRELAY_MODULE names. Only for a guest.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

# A program lets go of the module a moment after its last pin.
remove_module() {
	wait_for rmmod xrelay
}

# Run a command while the module is out, then put it back.
instead_of_the_module() {
	local status=0

	remove_module
	"$@" || status=$?
	[ ! -e /sys/module/xrelay ] || remove_module
	insmod "$XRELAY_MODULE"
	return "$status"
}

test_the_implementation_suits_the_processor() {
	local expected=library

	! grep -qw sha_ni /proc/cpuinfo || expected=sha-ni
	says "ping tokens use $expected" dmesg
	[ "${XRELAY_EXPECT_HASH:-$expected}" = "$expected" ]
}

test_a_loaded_program_holds_the_module() {
	says 'module crypto' xrelay-loader load --sessions 10
	refuses 'in use' rmmod xrelay
	xrelay-loader unload
	instead_of_the_module true
}

test_portable_crypto_can_be_forced() {
	says 'portable crypto' xrelay-loader load --sessions 10 --crypto portable
}

test_a_wrong_known_answer_fails_the_load() {
	local answer

	# The first bytes of the answers for SHA-256 and for the header tag.
	for answer in '\xba\x78\x16\xbf' '\x6e\x74\xfb\x6d'; do
		LC_ALL=C sed "s/$answer/XXXX/" "$XRELAY_MODULE" >"$scratch/xrelay.ko"
		instead_of_the_module refuses 'Bad message' insmod "$scratch/xrelay.ko"
	done
	says 'self-test failed: sha256.*self-test failed: keyed hash, library' dmesg
}

without_btf() {
	objcopy --remove-section .BTF "$XRELAY_MODULE" "$scratch/xrelay.ko"
	insmod "$scratch/xrelay.ko"
	refuses 'module has no BTF: rebuild it' xrelay-loader load --crypto module
}

test_a_module_without_btf_is_explained() {
	instead_of_the_module without_btf
}

run_tests
