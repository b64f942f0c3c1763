#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The agent and the module's key store. Only for a guest.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

# No backend answers, which does not keep the agent from providing the keys.
start_agent() {
	# shellcheck disable=SC2046 # a word for each setting
	env $(grep -v '^#' "$scratch/fleet/relays/relay.env") \
		nsenter --net=/run/netns/relay xrelay-agent --pins /sys/fs/bpf/relay 2>/dev/null &
}

keys_are_stored() {
	holds '.key_id > 0 and .second_key_id > 0 and .secret_key_fingerprint == null and
		.second_secret_key_fingerprint == null' ctl relay config show
}

agents_keys() {
	xrelayctl --json key list | jq -c 'map(select(.id > 2147483647))'
}

test_its_keys_live_in_the_module() {
	local keys id

	mkdir -p /run/xrelay-keys
	mount -t tmpfs tmpfs /run/xrelay-keys
	add_switch
	add_host relay 192.0.2.1/24
	loader relay attach eth0 --sessions 10 --reserve 10 >/dev/null
	xrelayctl fleet init "$scratch/fleet" http://127.0.0.1:1 relay=192.0.2.1:40000 >/dev/null
	start_agent
	wait_for keys_are_stored
	keys=$(agents_keys)

	ctl relay module swap file="$XRELAY_MODULE" >/dev/null
	keys_are_stored
	[ "$(agents_keys | jq -c sort)" = "$(jq -c sort <<<"$keys")" ]

	xrelayctl key delete "$(jq '.[0].id' <<<"$keys")"
	wait_for holds 'map(select(.id > 2147483647)) | length == 2' xrelayctl key list

	kill -KILL $!
	wait $! 2>/dev/null || :
	xrelayctl fleet rekey "$scratch/fleet" relay >/dev/null
	start_agent
	wait_for holds "map(select(.id > 2147483647)) | length == 2 and . - $keys == ." xrelayctl key list
	kill -KILL $!
	wait $! 2>/dev/null || :
	for id in $(agents_keys | jq '.[].id'); do
		xrelayctl key delete "$id"
	done
}

run_tests
