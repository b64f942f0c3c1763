#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The networks that relays really stand in, on live sockets.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

# A router joins the switch (192.0.2.0/24) to a LAN (198.51.100.0/24).
add_router() {
	add_switch lan
	add_host router 192.0.2.254/24
	plug router eth1 lan
	ip -n router address add 198.51.100.254/24 dev eth1
	in_ns router sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
}

add_lan_host() {
	add_host "$1" "$2/24" lan
	ip -n "$1" route add default via 198.51.100.254
}

serve() {
	nsenter "--net=/run/netns/$1" probe.py serve "${@:2}" >"$scratch/$*" 2>&1 &
	wait_for grep -q ready "$scratch/$*"
}

# The second relay's advanced filter proves that the first stamps with its public address.
test_one_to_one_nat() {
	add_ends
	add_router
	add_lan_host relay 198.51.100.1
	add_host relay2 192.0.2.2/24
	ip -n router address add 192.0.2.1/24 dev eth0
	in_ns router nft -f - <<-EOF
		table ip nat {
			chain in { type nat hook prerouting priority -100; ip daddr 192.0.2.1 dnat to 198.51.100.1; }
			chain out { type nat hook postrouting priority 100; ip saddr 198.51.100.1 snat to 192.0.2.1; }
		}
	EOF
	# NAT would adjust a partial checksum into one that looks whole.
	for device in client:eth0 server:eth0 relay2:eth0 router:eth1; do
		in_ns "${device%:*}" ethtool -K "${device#*:}" tx off >/dev/null
	done
	start_relay relay eth0 192.0.2.1 >/dev/null
	start_relay relay2 eth0 192.0.2.2 >/dev/null
	ctl relay config set internal_address=198.51.100.1 address_mode=nat
	ctl relay2 config set advanced_filter=on
	plays client=192.0.2.10 relay=192.0.2.1 relay2=192.0.2.2 server=192.0.2.20
}

test_a_host_that_holds_both_addresses() {
	add_route
	ip -n relay address add 198.51.100.1/24 dev eth0
	ctl relay config set internal_address=198.51.100.1 address_mode=dual
	plays "${route[@]}"
}

# The client is behind the router, and the server on the relay's LAN.
add_split_route() {
	add_switch
	add_router
	add_host client 192.0.2.10/24
	ip -n client route add default via 192.0.2.254
	add_lan_host relay 198.51.100.1
	add_lan_host server 198.51.100.20
	start_relay relay eth0 198.51.100.1 >/dev/null
	route=(client=192.0.2.10 relay=198.51.100.1 server=198.51.100.20)
}

test_peers_on_the_lan_and_behind_a_router() {
	add_split_route
	plays "${route[@]}"
}

test_a_gateway_whose_mac_changes() {
	add_split_route
	start_game --lossy "${route[@]}"
	ip -n router link set eth1 address 02:00:00:00:00:99
	wait_for holds '.counters.route_link_followed == 1' ctl relay stats
	sleep 2
	stop_game
}

test_a_fixed_gateway() {
	add_split_route
	ip -n router link set eth1 address 02:00:00:00:00:99
	in_ns router sh -c 'echo 0 | tee /proc/sys/net/ipv4/conf/*/send_redirects' >/dev/null
	ctl relay config set gateway_mac=02:00:00:00:00:99
	plays "${route[@]}"
	ctl relay config set gateway_mac=02:00:00:00:00:98
	says 'config set gateway_mac=02:00:00:00:00:99' eval 'ctl relay doctor eth0 || :'
}

test_padded_frames() {
	add_route
	in_ns client probe.py repeat-padded eth0 40000 >"$scratch/padded" &
	wait_for grep -q ready "$scratch/padded"
	in_ns client xrelayctl ping 192.0.2.1:40000 key="@$scratch/ping" count=1 interval_ms=5000 >/dev/null
	wait $!
	holds '.counters.client_ping_packet_responded_with_pong == 2' ctl relay stats
}

test_jumbo_frames_in_several_buffers() {
	local host

	add_ends
	add_host relay 192.0.2.1/24
	for host in client relay server; do
		ip link set "$host-eth0" mtu 9000
		ip -n "$host" link set eth0 mtu 9000
	done
	start_relay relay eth0 192.0.2.1 >/dev/null
	plays "${route[@]}"
	serve relay udp 7
	in_ns client probe.py ask udp 192.0.2.1 7 0 8900
	in_ns client probe.py send 192.0.2.1 40000 "$(printf '%017800d' 0)"
	wait_for holds '.drops.multi_buffer == 1' ctl relay stats
}

test_without_headroom() {
	add_route
	ctl relay config set assume_no_headroom=on
	plays "${route[@]}"
}

test_a_dedicated_host_keeps_its_own_traffic() {
	add_route
	ctl relay config set dedicated=on
	serve relay tcp 22
	serve relay tcp 9100
	serve server udp 53
	serve server udp 123
	serve server udp 67
	serve server tcp 443
	in_ns client probe.py ask tcp 192.0.2.1 22
	in_ns relay probe.py ask udp 192.0.2.20 53
	in_ns relay probe.py ask udp 192.0.2.20 53 0 4000
	in_ns relay probe.py ask udp 192.0.2.20 123 123
	in_ns relay probe.py ask udp 192.0.2.20 67 68
	in_ns relay probe.py ask tcp 192.0.2.20 443
	refuses 'timed out' in_ns client probe.py ask tcp 192.0.2.1 9100
	ctl relay allow add tcp local_port=9100 from=192.0.2.8/29
	in_ns client probe.py ask tcp 192.0.2.1 9100
	plays "${route[@]}"
}

test_behind_a_dispatcher() {
	local root=/sys/fs/bpf/root

	add_route
	loader relay detach
	mkdir "$root"
	bpftool prog load dispatcher.bpf.o "$root/prog" pinmaps "$root"
	bpftool map update pinned "$root/programs" key 0 0 0 0 value pinned /sys/fs/bpf/relay/prog
	in_ns relay bpftool net attach xdpdrv pinned "$root/prog" dev eth0
	plays "${route[@]}"
}

run_tests
