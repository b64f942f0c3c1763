#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# xrelayctl, as an operator or a script uses it.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

# Passes the basic filter, after a type.
stamp=119f2bd734434fb872075382b0362bf014

load() {
	says 'room for' xrelay-loader load --sessions 10 --reserve 10
}

test_help_and_exit_codes() {
	says 'session revoke ID' xrelayctl --help
	says 'address_mode +one of: internal.nat.dual' xrelayctl config set --help
	exits 2 xrelayctl
	exits 2 xrelayctl config
	exits 2 xrelayctl peer add
	exits 2 xrelayctl stats now
	exits 3 xrelayctl stats
	refuses '^\{"error": ".*: no relay is pinned' xrelayctl stats --json
	load
	exits 3 xrelayctl session show 1
	exits 3 xrelayctl peer delete 192.0.2.1:1
	refuses 'cannot write' eval 'xrelayctl stats >/dev/full'
}

test_settings_by_name() {
	load
	xrelayctl config set public_address=192.0.2.1 Port=40000 dedicated=ON address_mode=nat \
		gateway_mac=02-00-00-00-00-0A advanced_filter=yes max_client_ports=010
	holds '.port == 40000 and .dedicated and .advanced_filter and .address_mode == "nat" and
		.gateway_mac == "02:00:00:00:00:0a" and .max_client_ports == 10 and
		.secret_key_fingerprint == null' xrelayctl config show
	says '"use_gateway": 1,.*"flags": 1' bpftool map dump pinned /sys/fs/bpf/xrelay/config_map
	grep -qx 40000 /proc/sys/net/ipv4/ip_local_reserved_ports
	xrelayctl state set timestamp=1800000000 next_magic=00112233445566FF
	xrelayctl state set ping_key=random
	holds '.now >= 1800000000 and .next_magic == "00112233445566ff" and
		(.ping_key_fingerprint | length) == 16' xrelayctl state show
}

test_bad_settings_change_nothing() {
	local before bad

	load
	before=$(xrelayctl config show)
	for bad in port=65536 port=-1 port= port=1 public_address=192.0.2 gateway_mac=02:00 dedicated=maybe \
		address_mode=3 envelope_headroom_percent=256 colour=red 'max_client_ports=1 ' dedicated; do
		exits 2 xrelayctl config set accept_sdk_pittle=on "$bad"
	done
	refuses 'given twice' xrelayctl config set dedicated=on dedicated=off
	refuses 'visible to everyone' xrelayctl config set secret_key=c2VjcmV0
	refuses 'give seconds' xrelayctl state set timestamp=1800000000000
	[ "$(xrelayctl config show)" = "$before" ]
}

test_key_files_as_people_save_them() {
	local fingerprint form text hex

	load
	fingerprint=$(xrelayctl keygen "$scratch/key" --json | jq .fingerprint)
	[ "$(stat -c %a "$scratch/key")" = 600 ]
	refuses 'may hold a key in use' xrelayctl keygen "$scratch/key"
	text=$(<"$scratch/key")
	hex=$(base64 -d "$scratch/key" | od -An -tx1 | tr -d ' \n')
	for form in "$text" "$text\r\n" "\xef\xbb\xbf$text\n" "\n  $text \n\n" "$hex\n" "${hex^^}\r\n"; do
		xrelayctl config set secret_key=none
		printf '%b' "$form" | xrelayctl config set secret_key=@-
		holds ".secret_key_fingerprint == $fingerprint" xrelayctl config show
	done
	for form in '' "${text:4}" "$text\n$text" "${hex}00" "${hex//?/0}"; do
		printf '%b' "$form" >"$scratch/bad"
		refuses 'xrelayctl keygen' xrelayctl config set secret_key="@$scratch/bad"
	done
	printf '%s\xc2\xa0\n' "$text" >"$scratch/bad"
	refuses 'no-break space' xrelayctl config set secret_key="@$scratch/bad"
	refuses 'holds no key' xrelayctl config set secret_key=@/dev/zero
}

test_peers_and_rules() {
	load
	xrelayctl peer add 192.0.2.2:40000
	holds '. == [{peer: "192.0.2.2:40000", seconds_since_heard: null}]' xrelayctl peer list
	xrelayctl peer delete 192.0.2.2:40000
	holds '. == []' xrelayctl peer list
	exits 2 xrelayctl peer add 192.0.2.2
	xrelayctl allow add udp remote_port=514 from=2001:db8::/32
	xrelayctl allow add 47 from=192.0.2.0/24
	says 'udp +- +514 +2001:db8::/32' xrelayctl allow list
	xrelayctl allow delete UDP remote_port=514 from=2001:db8::/32
	holds 'map(.from) == ["192.0.2.0/24"]' xrelayctl allow list
	exits 2 xrelayctl allow add tcp from=192.0.2.0/33
}

test_sessions() {
	local id

	add_route
	plays "${route[@]}"
	holds 'length == 1 and .[0].next == "192.0.2.20:40000" and .[0].state == "live"' ctl relay session list
	id=$(ctl relay session list | awk 'NR == 2 { print $1 }')
	holds '.[0] | .up.packets == 1001 and .down.packets == 1003 and .up.drops == 0' ctl relay session show "$id"
	exits 3 ctl relay session revoke "$id" version=9
	says 'state +revoked' ctl relay session revoke "$id"
	holds '.[0].state == "revoked"' ctl relay session list
}

test_revoking_stops_a_live_game() {
	local id

	add_route
	start_game --lossy "${route[@]}"
	id=$(ctl relay session list --json | jq -r '.[0].id')
	ctl relay session revoke "$id" >/dev/null
	wait_for holds '.[0] | .up.drops > 1 and .down.drops > 1' ctl relay session show "$id"
}

token() {
	ctl relay token "$@" --json | jq -r .token
}

# The client is its own next hop, so each request comes back without its first token.
test_minted_tokens_are_accepted() {
	local expiry=$((EPOCHSECONDS + 60)) self=192.0.2.10:5000 little_endian ping request renewal

	add_route
	little_endian=$(printf %016x "$expiry" | fold -w2 | tac | tr -d '\n')
	ping=$(token ping "$self" 192.0.2.1:40000 sender=server expires="$expiry")
	request=$(token route session_id=0xffffffffffffffff session_version=3 session_key=random \
		prev="$self" next="$self" kbps_up=77)
	renewal=$(token continue session_id=0xffffffffffffffff session_version=3 expires=+500)
	says "^0e.{34}0100000000000000.01.{34}$request.07.{34}$renewal\$" in_ns client probe.py exchange \
		192.0.2.1 40000 5000 "0d${stamp}0100000000000000$little_endian$ping" \
		"01$stamp$request$request" "07$stamp$renewal$renewal"
	holds '.[0] | .version == 3 and .up.kbps == 77 and .expires_in > 400' ctl relay session show 0xffffffffffffffff
	exits 2 ctl relay token continue
}

test_ping() {
	add_route
	holds '.answered == 2 and .pings[1].round_trip_ms > 0' \
		in_ns client xrelayctl ping 192.0.2.1:40000 key="@$scratch/ping" count=2 interval_ms=500
	exits 4 in_ns client xrelayctl ping 192.0.2.1:40000 key=random count=1 interval_ms=100
	holds '.drops.client_ping_packet_did_not_verify == 1' ctl relay stats
}

test_stats_and_metrics() {
	add_route
	plays "${route[@]}"
	in_ns client probe.py send 192.0.2.1 40000 00 5
	wait_for holds '.drops.packet_too_small == 5 and .tables[0] == {table: "sessions", used: 1, capacity: 1000} and
		([.cpus[].packets] | add) == .counters.packets_received and .device == "eth0" and
		.driver.rx_queue_xdp_drops == 5' ctl relay stats
	says 'drops:.  packet_too_small +5' ctl relay stats
	ctl relay metrics >"$scratch/metrics"
	tools/promtool check metrics <"$scratch/metrics"
	grep -qx 'xrelay_drops_total{reason="packet_too_small"} 5' "$scratch/metrics"
}

on_screen() {
	tmux -S "$scratch/tmux" capture-pane -p | grep -E "$1"
}

test_top() {
	add_route
	mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
	start_game --endless "${route[@]}"
	holds '.per_second.packets_sent > 0 and .xdp_exceptions == 0 and ([.cpus[].packets_per_second] | add) > 0' \
		ctl relay top count=1 interval_ms=300
	TERM=xterm tmux -S "$scratch/tmux" new -d -x 100 -y 50 timeout 60 xrelayctl top --pins /sys/fs/bpf/relay
	wait_for on_screen 'sessions +1 +1000'
	wait_for on_screen 'packets_sent +[1-9]'
	tmux -S "$scratch/tmux" send-keys q
	wait_for exits 1 tmux -S "$scratch/tmux" has-session
	stop_game
}

finds() {
	says "$1" eval 'ctl relay doctor eth0 || :'
}

test_doctor() {
	local variables=/sys/firmware/efi/efivars

	add_route
	holds 'map(.check) | unique == ["bpffs", "btf", "driver", "kernel", "module", "mtu", "next_hop",
		"occupant", "offloads", "queues", "secure_boot", "settings"]' ctl relay doctor eth0
	finds 'fix: ethtool -K eth0 rxvlan off'
	ip -n relay link set eth0 mtu 1300
	finds 'warn +mtu +1300.*fix: ip link set eth0 mtu 1500'
	mount -t tmpfs tmpfs /sys/firmware
	mkdir -p "$variables"
	printf '\6\0\0\0\1' >"$variables/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
	finds 'secure_boot +on'
	ctl relay config set public_address=203.0.113.1 internal_address=192.0.2.1
	finds 'config set address_mode=nat'
	ctl relay state set timestamp=0
	finds 'fail +settings.*fix: xrelayctl --pins /sys/fs/bpf/relay state set'
	exits 4 ctl relay doctor eth0
	refuses 'another program: xrelay' in_ns relay xrelayctl doctor eth0 --pins /sys/fs/bpf/none
	exits 3 ctl relay doctor nosuch
}

# captured NAME=VALUE...: junk, a ping and a game, as tshark reads their capture.
captured() {
	local pid

	rm -f "$scratch/capture" "$scratch/log"
	xrelayctl capture --pins /sys/fs/bpf/relay "$scratch/capture" "$@" >"$scratch/log" 2>&1 &
	pid=$!
	wait_for grep -q capturing "$scratch/log"
	refuses 'another capture' ctl relay capture "$scratch/second"
	in_ns server probe.py send 192.0.2.1 40000 00
	in_ns client xrelayctl ping 192.0.2.1:40000 key="@$scratch/ping" count=1 interval_ms=5000 >/dev/null
	kill "$pid"
	wait "$pid"
	tshark -n -r "$scratch/capture" -Y udp -T fields -e ip.src -e ip.dst -e frame.packet_flags_direction \
		-e frame.comment 2>/dev/null
}

test_capture() {
	add_route
	says '^192.0.2.20.192.0.2.1.0x00000001.DROP PACKET_TOO_SMALL cpu [0-9]+.192.0.2.10.192.0.2.1.0x00000001.TX CLIENT_PING_PACKET_RESPONDED_WITH_PONG cpu [0-9]+.192.0.2.1.192.0.2.10.0x00000002.TX ' captured
	says '^[^ ]*DROP PACKET_TOO_SMALL cpu [0-9]+$' captured address=192.0.2.20
	says '^$' captured sample=1000000000
}

test_capture_by_session() {
	local id

	add_route
	start_game --endless "${route[@]}"
	id=$(ctl relay session list --json | jq -r '.[0].id')
	holds '.frames == 50' ctl relay capture "$scratch/one" session="$id" count=50 2>/dev/null
	holds '.frames == 0' ctl relay capture "$scratch/none" session=1 seconds=1 2>/dev/null
	refuses 'name a new file' ctl relay capture "$scratch/one"
	stop_game
}

run_tests
