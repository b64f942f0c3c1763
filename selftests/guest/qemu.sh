#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Start an unpacked QEMU, with a cable between its two cards for a network:
#
#   qemu.sh QEMU-DIR WORK-DIR EMULATOR ARGUMENT...
#
# The guest's console goes to WORK-DIR/console.
qemu=$1
work=$2
cards=()
for ends in a:b b:a; do
	cards+=(-device "virtio-net-pci,netdev=${ends%:*},romfile=" -netdev
		"dgram,id=${ends%:*},local.type=unix,local.path=$work/${ends%:*},remote.type=unix,remote.path=$work/${ends#*:}")
done
LD_LIBRARY_PATH=$qemu/usr/lib/x86_64-linux-gnu:$qemu/lib/x86_64-linux-gnu exec "$qemu/usr/bin/$3" \
	-L "$qemu/usr/share/qemu" -L "$qemu/usr/share/seabios" -nodefaults -display none -m 3G \
	-serial "file:$work/console" "${cards[@]}" "${@:4}"
