#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# xrelay-loader: what it leaves behind, and what it says when it cannot.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

pins=/sys/fs/bpf/xrelay

small() {
	xrelay-loader --sessions 10 --reserve 10 "$@"
}

add_device() {
	ip link add eth0 type veth peer name peer
}

has_xdp() {
	[[ $(ip link show eth0) == *xdp* ]]
}

nothing_left() {
	[ ! -e "$pins" ] && ! has_xdp
}

test_attach_detach_unload() {
	add_device
	says 'attached in native mode' small attach eth0
	says ' xdp ' ip link show eth0
	bpftool map update pinned "$pins/relay_map" key 1 2 0 0 192 0 2 1 value 1 0 0 0 0 0 0 0
	refuses 'already attached' small attach peer
	xrelay-loader detach
	refuses '' has_xdp
	refuses 'not attached' xrelay-loader detach

	says 'attached in generic mode' xrelay-loader attach eth0 --mode generic
	says ' xdpgeneric ' ip link show eth0
	says '"value": 1' bpftool map dump pinned "$pins/relay_map"
	xrelay-loader unload
	nothing_left
}

test_load_pins_without_attaching() {
	local name

	add_device
	says 'room for 200000 sessions' xrelay-loader load
	for name in prog {config,state,stats,relay,session,whitelist}_map; do
		[ -e "$pins/$name" ]
	done
	refuses '' has_xdp
	says '"PACKETS_SENT": 0' bpftool map dump pinned "$pins/stats_map"
	refuses 'already loaded' xrelay-loader load
	refuses 'session_map is loaded with 200000' xrelay-loader attach eth0 --sessions 5
	refuses 'drop --object' xrelay-loader attach eth0 --object xrelay.bpf.o
}

test_a_million_sessions() {
	says 'room for 1000000 sessions' xrelay-loader load --sessions 1000000
	says 'max_entries 1000000' bpftool map show pinned "$pins/whitelist_map"
}

test_bpftool_alone_gives_the_same_pins() {
	add_device
	mkdir /sys/fs/bpf/plain
	bpftool prog load xrelay.bpf.o /sys/fs/bpf/plain/prog pinmaps /sys/fs/bpf/plain
	bpftool net attach xdpdrv pinned /sys/fs/bpf/plain/prog dev eth0
	small load --object xrelay.bpf.o 2>/dev/null >&2
	for pin in "$pins"/*; do
		[ -e "/sys/fs/bpf/plain/${pin##*/}" ]
	done
	refuses 'eth0 still runs it' xrelay-loader unload --pins /sys/fs/bpf/plain
	says 'room for' xrelay-loader upgrade --pins /sys/fs/bpf/plain
	holds '.device == "eth0"' xrelayctl stats --pins /sys/fs/bpf/plain
	bpftool net detach xdp dev eth0
	xrelay-loader unload --pins /sys/fs/bpf/plain
	[ ! -e /sys/fs/bpf/plain ]
}

test_another_program_keeps_its_device() {
	add_device
	small --pins /sys/fs/bpf/other attach eth0 --mode generic >/dev/null 2>&1
	refuses 'eth0 already runs XDP program xrelay \(id [0-9]+\)' small attach eth0
	[ ! -e "$pins" ]
	has_xdp
}

test_a_driver_that_refuses_is_quoted() {
	add_device
	ip link add switch type bridge
	refuses 'driver does not support XDP.*switch: the driver refuses.*--mode generic' small attach switch
	ip link add narrow numrxqueues 1 type veth peer name wide numtxqueues 2
	ethtool -L wide tx 2
	refuses 'number of rx queues' small attach narrow
	refuses 'nosuch: no such device' small attach nosuch
	nothing_left
}

test_a_failed_attach_keeps_an_earlier_load() {
	small load >/dev/null 2>&1
	refuses 'no such device' small attach nosuch
	[ -e "$pins/prog" ]
}

test_pins_that_are_in_the_way_are_kept() {
	add_device
	mkdir "$pins"
	bpftool map create "$pins/session_map" type array key 4 value 4 entries 1 name theirs
	refuses 'cannot pin session_map' small attach eth0
	refuses 'holds no xrelay' xrelay-loader unload
	[ "$(ls "$pins")" = session_map ]
	refuses '' has_xdp
}

test_missing_privileges_and_bpffs() {
	refuses 'not privileged' setpriv --bounding-set=-all --inh-caps=-all xrelay-loader load
	refuses 'not in a directory on bpffs.*mount -t bpf' xrelay-loader load --pins "$scratch/pins"
	[ ! -e "$scratch/pins" ]
}

test_missing_module() {
	mount -t tmpfs tmpfs /sys/module
	refuses "module is not loaded: run 'modprobe xrelay'" small load --crypto module
	[ ! -e "$pins" ]
	says 'using portable crypto' small load --crypto auto
}

test_bad_arguments() {
	says 'Usage:' xrelay-loader --help
	refuses 'Usage:' xrelay-loader
	refuses 'Usage:' xrelay-loader attach
	refuses 'Usage:' xrelay-loader load eth0
	refuses 'from 1 to' xrelay-loader load --sessions 0
	refuses 'from 1 to' xrelay-loader load --sessions 1e6
	refuses 'from 1 to' xrelay-loader load --sessions 99999999999999999999
	refuses 'not a choice' xrelay-loader load --crypto fast
	refuses 'No such file' xrelay-loader load --object nosuch.o
	refuses 'not a BPF object' xrelay-loader load --object lib.sh
	[ ! -e "$pins" ]
}

run_tests
