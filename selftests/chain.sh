#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Real sockets, across three relays. The receiving kernel checks every checksum.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

delivers() {
	local crypto=portable

	[ ! -e /sys/module/xrelay ] || crypto=module
	says "$crypto crypto.*$2 mode.*1000 of 1000 .*1000 of 1000 .*SERVER_TO_CLIENT_PACKET_FORWARD_TO_PREVIOUS_HOP( +1000){3}" \
		three_relays.sh "$@"
}

test_with_checksum_offload() {
	delivers on native
}

test_without_checksum_offload() {
	delivers off native
}

test_in_generic_mode() {
	delivers on generic
	delivers off generic
}

run_tests
