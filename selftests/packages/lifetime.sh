#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# The life of the packages on a clean system, over two boots. The relay is on eth0,
# and the game's two ends hang off eth1, at the other end of the cable.
exec >>/srv/log 2>&1
set -exo pipefail
trap 'set +e; journalctl -q -b -n 30 -u "xrelay*"; dmesg; sync; systemctl poweroff -f' EXIT
export DEBIAN_FRONTEND=noninteractive

holds() {
	xrelayctl --json "${@:2}" | jq -e "$1"
}

install_and_enable() {
	dpkg -i /srv/first/*.deb
	# Installing starts nothing and opens no port.
	[ ! -e /sys/module/xrelay ]
	[ ! -e /sys/fs/bpf/xrelay ]
	[ -z "$(ss -Hltun)" ]

	mkdir -p /etc/xrelay/keys
	xrelayctl keygen /etc/xrelay/keys/1
	xrelayctl keygen /etc/xrelay/ping.key
	sed 's/200000/1000/' /usr/share/doc/xrelay/examples/example.conf >/etc/xrelay/eth0.conf
	systemctl enable xrelay@eth0
}

add_ends() {
	local end

	ip address add 192.0.2.1/24 dev eth0
	ip link set eth0 up
	ip netns attach xrelay 1
	ip link set eth1 up
	for end in client:10 server:20; do
		ip netns add "${end%:*}"
		ip link add link eth1 name game netns "${end%:*}" type macvlan
		ip -n "${end%:*}" address add "192.0.2.${end#*:}/24" dev game
		ip -n "${end%:*}" link set game up
	done
	cp /etc/xrelay/keys/1 /srv/xrelay
}

start_game() {
	/srv/game --endless /srv client=192.0.2.10 xrelay=192.0.2.1 server=192.0.2.20 >/srv/game.log &
	timeout 60 sh -c 'until grep -q playing /srv/game.log; do sleep 1; done'
}

stop_game() {
	kill $!
	wait $!
	grep 'round trips' /srv/game.log
}

upgrade_under_traffic() {
	local before

	holds '.crypto == "module" and .tables[0].capacity == 1000' stats
	holds '.key_id == 1 and .secret_key_fingerprint == null' config show
	xrelayctl config set max_client_ports=77
	start_game
	before=$(ip -j link show eth0 | jq '.[0].xdp.prog.id')
	dpkg -i /srv/second/*.deb
	[ "$(ip -j link show eth0 | jq '.[0].xdp.prog.id')" != "$before" ]
	xrelayctl module swap
	stop_game
	holds '.counters.session_created == 1 and .counters.dropped_packets == 0 and .crypto == "module"' stats
	holds '.max_client_ports == 77' config show
}

# logged COUNT TEXT: the fleet's units come to have said it so often.
logged() {
	# shellcheck disable=SC2016 # for the inner shell
	timeout 120 sh -c 'until [ "$(journalctl -u "xrelay-*" | grep -c "$1")" = "$0" ]; do sleep 1; done' "$@"
}

# As the manual has it, with one host for both.
join_a_fleet() {
	xrelayctl fleet init /srv/fleet https://192.0.2.1 here=192.0.2.1:40000
	cp -p /srv/fleet/{backend.env,relays.json} /etc/xrelay/
	install -d -m 750 -g xrelay-backend /etc/xrelay/tls
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=backend \
		-addext subjectAltName=IP:192.0.2.1 -keyout /srv/key.pem -out /etc/xrelay/tls/certificate.pem
	install -m 640 -g xrelay-backend /srv/key.pem /etc/xrelay/tls/key.pem
	cp -p /srv/fleet/relays/here.env /etc/xrelay/agent.env
	printf 'XRELAY_CA_FILE=/etc/xrelay/tls/certificate.pem\r\nXRELAY_DRAIN_SECONDS=3\r\n' >>/etc/xrelay/agent.env
	systemctl enable --now xrelay-backend xrelay-agent@eth0
	logged 1 'is in the fleet'
	holds '.key_id > 2147483647 and .secret_key_fingerprint == null' config show
	systemctl reload xrelay-backend
	logged 2 'the fleet has 1 relays'

	systemctl restart xrelay-agent@eth0
	logged 2 'is in the fleet'
	dpkg -i /srv/second/xrelay-agent_*.deb
	logged 3 'is in the fleet'
	dpkg -i /srv/second/xrelay-backend_*.deb
	logged 3 'the fleet has 1 relays'
	logged 0 draining
	systemctl stop xrelay-agent@eth0
	logged 1 draining
}

serve_rooms() {
	echo 'XRELAY_ROOMS_OPTIONS=--address 192.0.2.1 --promul-port 4099' >/etc/xrelay/rooms.env
	systemctl enable --now xrelay-rooms@eth0
	xrelayctl room create promul
	dpkg -i /srv/second/xrelay-rooms_*.deb
	systemctl reload xrelay-rooms@eth0
	[[ $(ss -Huan) == *192.0.2.1:4099* ]]
	holds 'length == 1' room list
}

serve_turn() {
	printf 'XRELAY_TURN_OPTIONS=--address 192.0.2.1 --realm turn.test\r\nXRELAY_TURN_SECRET=example\r\n' >/etc/xrelay/turn.env
	systemctl enable --now xrelay-turn@eth0
	dpkg -i /srv/second/xrelay-turn_*.deb
	logged 2 'ready, with 0 allocations'
	systemctl reload xrelay-turn@eth0
	logged 1 reloaded
	grep -x 40000,49152-65535 /proc/sys/net/ipv4/ip_local_reserved_ports
	ip netns exec client bash -c 'printf "\0\1\0\0\x21\x12\xa4\x42transaction1" >/dev/udp/192.0.2.1/3478; sleep 2'
	holds '.counters.turn_binding_answered == 1' stats
}

rejected_signature() {
	systemctl stop xrelay@eth0
	xrelay-loader unload
	timeout 60 sh -c 'until rmmod xrelay; do sleep 1; done'
	# As Secure Boot does. DKMS has signed the module, with a key that nobody enrolled.
	echo 1 >/sys/module/module/parameters/sig_enforce
	systemctl start xrelay@eth0
	journalctl -u xrelay@eth0 | grep 'mokutil --import'
	holds '.crypto == "portable"' stats
	sleep 3
	start_game
	stop_game
}

purge() {
	ip netns delete xrelay
	xrelay-tunnel --version
	dpkg --purge xrelay-turn xrelay-rooms xrelay-agent xrelay xrelay-dkms xrelay-tunnel libxrelay-dev libxrelay0
	[ -e /etc/xrelay/backend.env ]
	dpkg --purge xrelay-backend
	[[ $(ip link show eth0) != *xdp* ]]
	[ -z "$(find / /run /sys/fs/bpf /sys/module -xdev -path /srv -prune -o -iname '*xrelay*' -print | tee -a /srv/log)" ]
}

if [ ! -e /srv/installed ]; then
	install_and_enable
	touch /srv/installed
	trap - EXIT
	systemctl reboot
	exit
fi
systemctl is-active xrelay@eth0
add_ends
upgrade_under_traffic
join_a_fleet
serve_rooms
serve_turn
rejected_signature
purge
set +x
echo 'all done'
