#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# What xrelay@DEV.service runs, and the file that it reads. Also the shell's completion.

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"

file=/etc/xrelay/eth0.conf

prepare() {
	mount -t tmpfs tmpfs "$scratch"
	mkdir "$scratch"/{upper,work}
	mount -t overlay -o "lowerdir=/etc,upperdir=$scratch/upper,workdir=$scratch/work" overlay /etc
	umount -l "$scratch"
	mount -t tmpfs tmpfs /run
	rm -rf /etc/xrelay
	mkdir -p /etc/xrelay/keys
	xrelayctl keygen /etc/xrelay/keys/9 >/dev/null
	ip link add eth0 type veth peer name peer
	printf '%s\n' sessions=10 reserve=10 public_address=192.0.2.1 port=40000 ping_key=@/etc/xrelay/keys/9 \
		peer=192.0.2.2:1 'allow=tcp local_port=80' >"$file"
}

service() {
	says '' xrelayctl service "$1" eth0
}

test_a_reload_applies_the_file_and_keeps_what_others_wrote() {
	prepare
	service start
	holds '.now > 0' xrelayctl state show
	xrelayctl config set port=40001 max_client_ports=5 secret_key=random
	xrelayctl state set timestamp=1000 ping_key=random
	xrelayctl peer add 192.0.2.3:1
	before=$(xrelayctl config show --json | jq .secret_key_fingerprint)

	sed -i 's/^port=.*/port=40002/; s/^peer=.*/peer=192.0.2.4:1/; /^allow/d' "$file"
	printf '%s\n' dedicated=on secret_key=@/etc/xrelay/keys/9 >>"$file"
	says 'port stays as somebody else has set it' xrelayctl service reload eth0
	holds ".port == 40001 and .max_client_ports == 5 and .dedicated and .secret_key_fingerprint == $before" \
		xrelayctl config show
	holds '.timestamp == 1000' xrelayctl state show
	holds 'map(.peer) | sort == ["192.0.2.3:1", "192.0.2.4:1"]' xrelayctl peer list
	holds '. == []' xrelayctl allow list
}

test_a_restart_keeps_the_maps_and_unload_leaves_nothing() {
	prepare
	service start
	xrelayctl peer add 192.0.2.3:1
	echo pins=/sys/fs/bpf/elsewhere >>"$file"
	service stop
	[[ $(ip link show eth0) != *xdp* ]]
	sed -i '$d' "$file"
	service start
	holds 'length == 2' xrelayctl peer list
	service unload
	[ ! -e /sys/fs/bpf/xrelay ]
}

test_a_setting_that_leaves_the_file_stays_in_the_maps() {
	prepare
	service start
	rm "$file"
	service reload
	holds '.port == 40000' xrelayctl config show
	holds 'length == 1' xrelayctl peer list
}

test_new_maps_get_the_whole_file() {
	prepare
	service start
	xrelay-loader unload
	says '' xrelay-loader load --sessions 10 --reserve 10
	service start
	holds '.port == 40000' xrelayctl config show
}

test_a_changed_key_file_is_applied() {
	local fingerprint

	prepare
	echo key_id=9 >>"$file"
	service start
	rm /etc/xrelay/keys/9
	fingerprint=$(xrelayctl keygen /etc/xrelay/keys/9 --json | jq .fingerprint)
	service reload
	[ ! -e /sys/module/xrelay ] || holds "any(.fingerprint == $fingerprint)" xrelayctl key list
	echo crypto=portable >>"$file"
	service reload
	holds ".key_id == 0 and .secret_key_fingerprint == $fingerprint" xrelayctl config show
	[ ! -e /sys/module/xrelay ] || xrelayctl key delete 9
}

test_a_named_key_works_without_the_module() {
	prepare
	printf '%s\n' crypto=portable key_id=9 >>"$file"
	service start
	holds '.key_id == 0 and .secret_key_fingerprint != null' xrelayctl config show
}

test_the_file_as_people_save_it() {
	prepare
	printf '\xef\xbb\xbf# a relay\r\n\r\n Sessions = 10\r\nMODE="Generic"\r\n\tPublic_Address=192.0.2.1 # ours\rport=7' >"$file"
	says 'room for 10 sessions.*generic mode' xrelayctl service start eth0
	holds '.port == 7 and .public_address == "192.0.2.1"' xrelayctl config show
}

test_a_mistake_names_its_line_and_changes_nothing() {
	local line

	prepare
	cp "$file" "$scratch/good"
	for line in colour=red port=40001 'dedicated on' dedicated=perhaps peer=192.0.2.9 allow= secret_key=random \
		secret_key=@/nosuch timestamp=now; do
		{ cat "$scratch/good" && echo "$line"; } >"$file"
		refuses 'eth0.conf:8: ' xrelayctl service start eth0
	done
	printf '# a\xc2\xa0relay\nport\xc2\xa0= 7\n' >"$file"
	refuses 'eth0.conf:2: .*no-break space' xrelayctl service start eth0
	iconv -t UTF-16 "$scratch/good" >"$file"
	refuses 'save it as UTF-8' xrelayctl service start eth0
	{ cat "$scratch/good" && echo key_id=8; } >"$file"
	refuses 'keys/8: No such file' xrelayctl service start eth0
	[ ! -e /sys/fs/bpf/xrelay ]
}

completes() {
	COMP_WORDS=(xrelayctl "${@:2}")
	COMP_CWORD=$(($# - 1))
	_xrelayctl xrelayctl
	says "^$1\$" echo "${COMPREPLY[*]}"
}

test_completion() {
	# shellcheck source=tools/ctl/system/xrelayctl.bash
	. xrelayctl.bash
	completes 'service session' se
	completes 'list revoke show' --pins /x session ''
	completes 'port= public_address=' config set dedicated=on p
	completes 'sample= seconds= session=' capture out.pcapng s
}

run_tests
