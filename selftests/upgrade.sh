#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# xrelay-loader upgrade, under traffic.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

attached_id() {
	ip -n relay -j link show eth0 | jq '.[0].xdp.prog.id'
}

pinned_id() {
	bpftool -j prog show pinned /sys/fs/bpf/relay/prog | jq .id
}

upgrades() {
	local before

	before=$(attached_id)
	says 'room for 1000 sessions' loader relay upgrade "$@"
	[ "$(attached_id)" != "$before" ]
	[ "$(attached_id)" = "$(pinned_id)" ]
}

# With the module, every other one changes the cryptography.
test_no_packet_is_lost_or_doubled() {
	local cryptos=(auto portable) i

	add_route
	start_game --endless "${route[@]}"
	for ((i = 1; i <= ${XRELAY_UPGRADES:-100}; i++)); do
		upgrades --crypto "${cryptos[i % 2]}"
	done
	stop_game
	grep 'round trips' "$scratch/game"
	holds '.counters.session_created == 1 and .counters.dropped_packets == 0' ctl relay stats
}

program_is_gone() {
	! bpftool prog show id "$1"
}

test_clock_and_sweep_go_on_and_the_old_program_goes() {
	local old

	add_route
	plays "${route[@]}"
	ctl relay state set timestamp=+302
	old=$(pinned_id)
	upgrades
	wait_for program_is_gone "$old"
	wait_for holds '.counters.session_destroyed == 1' ctl relay stats
}

test_a_relay_that_bpftool_attached() {
	add_route
	loader relay detach
	in_ns relay bpftool net attach xdpgeneric pinned /sys/fs/bpf/relay/prog dev eth0
	start_game --endless "${route[@]}"
	upgrades
	stop_game
}

# room_capacities ROOMS: each has four members, seats and sequences, on average.
room_capacities() {
	local name

	for name in room room_book; do
		holds ".max_entries == $1" bpftool map show pinned "/sys/fs/bpf/relay/${name}_map"
	done
	for name in room_member room_seat room_order; do
		holds ".max_entries == 4 * $1" bpftool map show pinned "/sys/fs/bpf/relay/${name}_map"
	done
}

program_uses() {
	local id

	id=$(bpftool -j map show pinned "/sys/fs/bpf/relay/$1" | jq .id)
	holds "any(.map_ids[]; . == $id)" bpftool prog show pinned /sys/fs/bpf/relay/prog
}

test_a_relay_without_the_maps_of_flows_rooms_and_turn_gains_them() {
	add_route
	room_capacities 100
	start_game --endless "${route[@]}"
	rm /sys/fs/bpf/relay/{flow,room,turn}_*
	upgrades --rooms 50
	program_uses flow_map
	holds '.max_entries == 3000' bpftool map show pinned /sys/fs/bpf/relay/flow_map
	program_uses turn_grant_map
	room_capacities 50
	program_uses room_config_map
	program_uses room_member_map
	# From here on they are kept like any other, and must all be there.
	upgrades
	room_capacities 50
	refuses 'room_map is loaded with 50 entries' loader relay upgrade --rooms 60
	rm /sys/fs/bpf/relay/room_seat_map
	refuses 'room_seat_map is missing' loader relay upgrade
	rm /sys/fs/bpf/relay/room_*
	upgrades
	room_capacities 131072
	stop_game
	holds '.counters.session_created == 1 and .counters.dropped_packets == 0' ctl relay stats
	loader relay detach
	loader relay unload
	[ ! -e /sys/fs/bpf/relay ]
}

# with_layout VERSION: a copy of the object that claims another layout.
with_layout() {
	local offset

	offset=$(readelf -SW xrelay.bpf.o | sed -n 's/.*\.rodata\.setup *PROGBITS *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
	cp xrelay.bpf.o "$scratch/$1.o"
	printf '%b' "\\0$1" | dd of="$scratch/$1.o" bs=1 seek=$((0x$offset + 4)) conv=notrunc status=none
}

test_what_does_not_fit_is_refused_and_the_old_program_goes_on() {
	local before

	add_route
	before=$(attached_id)
	start_game --endless "${route[@]}"
	with_layout 2
	refuses 'layout 1 and this program 2: the old program goes on' loader relay upgrade --object "$scratch/2.o"
	refuses 'not a BPF object' loader relay upgrade --object dispatcher.bpf.o
	refuses 'loaded with 1000 entries' loader relay upgrade --sessions 2000
	rm /sys/fs/bpf/relay/allow_map
	bpftool map create /sys/fs/bpf/relay/allow_map type hash key 4 value 4 entries 1 name other
	refuses 'allow_map is missing or of another shape' loader relay upgrade
	stop_game
	[ "$(attached_id)" = "$before" ]
	[ "$(pinned_id)" = "$before" ]
}

test_a_downgrade_across_layouts_is_refused() {
	with_layout 2
	says 'room for' xrelay-loader load --sessions 10 --object "$scratch/2.o"
	refuses 'layout 2 and this program 1' xrelay-loader upgrade
	refuses 'another map layout' xrelayctl stats
}

run_tests
