#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# sysfs, netlink, stored keys, and swapping the module. Only for a guest.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

sys=/sys/kernel/xrelay

# The kernel's own client, which knows the family only from its YAML.
ynl() {
	/usr/bin/python3 -B tools/tools/net/ynl/cli.py --spec xrelay.yaml \
		--schema tools/Documentation/netlink/genetlink.yaml "$@"
}

fresh_module() {
	wait_for rmmod xrelay
	insmod "$XRELAY_MODULE"
}

test_sysfs() {
	local before calls

	fresh_module
	says "$(<"$sys/version")" xrelayctl --version
	add_route
	before=$(<"$sys/header_tag/calls")
	plays "${route[@]}"
	# Each second game packet finds its tag waiting, unless the FPU was busy.
	calls=$(($(<"$sys/header_tag/calls") - before))
	((calls >= 1002 && calls < 1500))
	before=$(<"$sys/ping_token/failures")
	exits 4 in_ns client xrelayctl ping 192.0.2.1:40000 key=random count=1 interval_ms=500
	[ $(($(<"$sys/ping_token/failures") - before)) = 1 ]
	grep -qx '[0-9][0-9]*' "$sys/header_tag/simd_fallbacks"

	start_game --endless "${route[@]}"
	echo 1 >"$sys/force_fallback"
	says '^library.library$' cat "$sys"/{header_tag,ping_token}/implementation
	echo 1 >"$sys/selftest"
	echo 0 >"$sys/force_fallback"
	says "^$XRELAY_EXPECT_HASH.passed\$" cat "$sys"/{header_tag/implementation,selftest}
	stop_game
	refuses 'Invalid argument' eval "echo perhaps >$sys/force_fallback"
}

test_netlink_from_its_specification() {
	local key fingerprint

	fresh_module
	key=$(printf '%064x' 7)
	fingerprint=$(xrelayctl keygen "$scratch/key" --json | jq -r .fingerprint)
	says "'key-count': 0, 'version'" ynl --do info-get
	says "'primitive': 'ping_token'" ynl --dump stats-get
	says None ynl --do selftest
	says None ynl --do key-add --json "{\"key-id\": 4294967295, \"key\": \"$key\"}"
	xrelayctl key add 2 "$scratch/key"
	ynl --dump key-get --output-json >"$scratch/keys"
	jq -e "map(keys) == [[\"fingerprint\", \"key-id\"], [\"fingerprint\", \"key-id\"]] and
		.[0] == {\"key-id\": 2, fingerprint: \"$fingerprint\"}" "$scratch/keys" >/dev/null
	says None ynl --do key-replace --json "{\"key-id\": 2, \"key\": \"$key\"}"
	says None ynl --do key-del --json '{"key-id": 2}'
	says "'key-id': 4294967295" ynl --do key-get --json '{"key-id": 4294967295}'

	# ynl prints a refusal, with its extended acknowledgement, and may exit with 0.
	says 'no key has this id' eval "ynl --do key-get --json '{\"key-id\": 2}' || :"
	says 'key-id is missing' eval 'ynl --do key-del || :'
	says 'key is missing' eval "ynl --do key-add --json '{\"key-id\": 3}' || :"
	says "'msg'.*" eval "ynl --do key-add --json '{\"key-id\": 3, \"key\": \"00\"}' || :"
	says 'no secret' eval "ynl --do key-add --json '{\"key-id\": 3, \"key\": \"${key/7/0}\"}' || :"
}

test_changes_need_the_initial_user_namespace() {
	local reason='needs CAP_NET_ADMIN in the initial user namespace'

	fresh_module
	xrelayctl keygen "$scratch/key" >/dev/null
	refuses "$reason" unshare --user --map-root-user --net xrelayctl key add 1 "$scratch/key"
	refuses "$reason" setpriv --bounding-set=-net_admin xrelayctl module selftest
	holds '. == []' unshare --user --map-root-user --net xrelayctl key list
}

test_the_store_has_a_limit_and_announces_changes() {
	local id

	fresh_module
	xrelayctl keygen "$scratch/key" >/dev/null
	xrelayctl monitor >"$scratch/events" 2>&1 &
	wait_for grep -q listening "$scratch/events"
	xrelayctl key add 1 "$scratch/key"
	refuses 'a key has this id' xrelayctl key add 1 "$scratch/key"
	xrelayctl key replace 1 "$scratch/key"
	xrelayctl key delete 1
	exits 3 xrelayctl key delete 1
	wait_for says 'key 1 added: .*key 1 replaced: .*key 1 deleted: ' cat "$scratch/events"
	for id in {1..256}; do
		xrelayctl key add "$id" "$scratch/key"
	done
	refuses 'store is full' xrelayctl key add 257 "$scratch/key"
	holds 'map(.id) == [range(1; 257)]' xrelayctl key list
	fresh_module
	wait_for grep -q 'module was removed' "$scratch/events"
}

use_stored_key() {
	mkdir "$scratch/keys"
	cp "$scratch/relay" "$scratch/keys/5"
	xrelayctl key add 5 "$scratch/keys/5"
	ctl relay config set key_id=5
}

no_map_shows_the_key() {
	local key pin

	key=$(base64 -d "$scratch/relay" | od -An -tx1 | tr -d ' \n')
	for pin in config state snapshot request crypto session; do
		bpftool -j map dump pinned "/sys/fs/bpf/relay/${pin}_map" | sed 's/"0x\(..\)",\?/\1/g' >"$scratch/dump"
		[ -s "$scratch/dump" ]
		exits 1 grep -q "$key" "$scratch/dump"
	done
}

test_a_stored_key_opens_tokens_and_is_replaced_under_traffic() {
	fresh_module
	add_route
	refuses 'no key 5' ctl relay config set key_id=5
	start_game --endless "${route[@]}"
	use_stored_key
	for _ in {1..30}; do
		xrelayctl key replace 5 "$scratch/relay"
	done
	refuses 'config_map names a key in the module' loader relay upgrade --crypto portable
	stop_game
	no_map_shows_the_key
	xrelayctl key replace 5 "$scratch/ping"
	xrelayctl key delete 5
	refuses 'key 5 is not in the module' ctl relay doctor eth0
	xrelayctl key add 5 "$scratch/ping"
	refuses 'timed out' game "$scratch" "${route[@]}"
}

test_the_module_is_swapped_without_loss() {
	local calls

	fresh_module
	add_route
	use_stored_key
	start_game --endless "${route[@]}"
	refuses 'nothing was changed' ctl relay module swap file="$XRELAY_MODULE" keys="$scratch"
	calls=$(dmesg | grep -c 'ping tokens use')
	holds '.keys == 1' ctl relay module swap file="$XRELAY_MODULE" keys="$scratch/keys"
	[ "$(dmesg | grep -c 'ping tokens use')" = $((calls + 1)) ]
	stop_game
	holds '.crypto == "module" and .counters.dropped_packets == 0' ctl relay stats
	holds '.key_id == 5' ctl relay config show
	no_map_shows_the_key
}

test_a_swap_that_cannot_finish_keeps_relaying() {
	fresh_module
	add_route
	use_stored_key
	start_game --endless "${route[@]}"
	says 'module crypto' xrelay-loader load --sessions 10
	refuses 'still in use' ctl relay module swap file="$XRELAY_MODULE" keys="$scratch/keys"
	holds '.key_id == 5' ctl relay config show
	xrelay-loader unload
	refuses 'is no module' ctl relay module swap file=lib.sh keys="$scratch/keys"
	LC_ALL=C sed 's/\xba\x78\x16\xbf/XXXX/' "$XRELAY_MODULE" >"$scratch/faulty.ko"
	refuses 'goes on with portable crypto' ctl relay module swap file="$scratch/faulty.ko" keys="$scratch/keys"
	insmod "$XRELAY_MODULE"
	stop_game
}

test_an_idle_relay_lets_go_of_the_module() {
	says 'module crypto' xrelay-loader load --sessions 10
	says 'portable crypto' xrelay-loader upgrade --crypto portable
	fresh_module
}

run_tests
