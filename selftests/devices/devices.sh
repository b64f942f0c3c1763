#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Devices that need a guest: VLANs, a bond, and its two virtio cards on one cable.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

# add_vlan HOST PARENT NAME PROTOCOL ID
add_vlan() {
	ip -n "$1" link add link "$2" name "$3" up type vlan protocol "$4" id "$5"
}

# The client has one tag and the server two. Offloads would hide them from XDP.
test_vlan_tags() {
	local host off=(rxvlan off txvlan off rx-vlan-stag-hw-parse off tx-vlan-stag-hw-insert off)

	add_switch
	for host in client relay server; do
		plug "$host" eth0
		ethtool -K "$host-eth0" "${off[@]}"
		in_ns "$host" ethtool -K eth0 "${off[@]}"
	done
	for host in client relay; do
		add_vlan "$host" eth0 single 802.1Q 10
	done
	for host in server relay; do
		add_vlan "$host" eth0 outer 802.1ad 20
		add_vlan "$host" outer inner 802.1Q 30
	done
	ip -n client address add 192.0.2.10/24 dev single
	ip -n server address add 192.0.2.20/24 dev inner
	ip -n relay address add 192.0.2.1 peer 192.0.2.10 dev single
	ip -n relay address add 192.0.2.1 peer 192.0.2.20 dev inner
	start_relay relay eth0 192.0.2.1 >/dev/null
	plays "${route[@]}"
}

test_a_bond_that_fails_over() {
	local member

	add_ends
	plug relay eth0
	plug relay eth1
	ip -n relay link add bond0 up type bond mode active-backup miimon 50
	for member in eth0 eth1; do
		ip -n relay link set "$member" down
		ip -n relay link set "$member" master bond0
	done
	ip -n relay address add 192.0.2.1/24 dev bond0
	start_relay relay bond0 192.0.2.1 >/dev/null
	says 'driver +bonding.*this relay, in native mode' ctl relay doctor bond0
	plays "${route[@]}"
	ip link set relay-eth0 down
	wait_for plays "${route[@]}"
}

test_virtio_net_in_native_mode() {
	modprobe virtio_net
	add_ends
	ip netns add relay
	nsenter -t 1 -n ip link set eth0 netns relay
	nsenter -t 1 -n ip link set eth1 netns $$
	ip link set eth1 master switch up
	ip -n relay address add 192.0.2.1/24 dev eth0
	ip -n relay link set eth0 up
	says 'attached in native mode' start_relay relay eth0 192.0.2.1
	says 'driver +virtio_net' ctl relay doctor eth0
	wait_for plays "${route[@]}"
	holds '.driver | keys | any(endswith("xdp_drops"))' ctl relay stats
}

run_tests
