#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Run a command in a QEMU guest that sees this machine's files. Its only network is
# a cable between its own two cards.
#
#   run.sh KERNEL-DIR QEMU-DIR [OPTION]... COMMAND [ARGUMENT]...
#
#   --module FILE   load this module first
#   --cpu MODEL     QEMU's name for the processor (max)
#   --count         one CPU, whose nanoseconds are instructions
#
# The exit status is the command's. A guest that dies, overruns or logs a kernel
# warning fails.
set -euo pipefail

kernel=$(realpath "$1")
qemu=$(realpath "$2")
shift 2
module=
cpu=max
machine=(-smp 2 -accel "tcg,thread=multi")
emulator=(qemu-system-x86_64)
console=ttyS0
busybox=/bin/busybox
if [ -e "$kernel/arm64" ]; then
	emulator=(qemu-system-aarch64 -M virt)
	console=ttyAMA0
	cpu=cortex-a72
	busybox=$kernel/bin/busybox
fi
while [[ $1 == --* ]]; do
	case $1 in
	--module) module=$(realpath "$2") && shift ;;
	--cpu) cpu=$2 && shift ;;
	--count) machine=(-smp 1 -accel tcg -icount "shift=0,sleep=off") ;;
	*) echo "$1: no such option" >&2 && exit 2 ;;
	esac
	shift
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/exchange" "$work"/initrd/{bin,modules}

make_initrd() {
	local file

	cp "$(dirname "$0")/init" "$work/initrd/"
	cp "$busybox" "$work/initrd/bin/"
	[ ! -e "$kernel/arm64" ] || echo "$kernel/usr" >"$work/initrd/modules/usr"
	realpath "$kernel/lib/modules" >"$work/initrd/modules/source"
	modprobe -d "$kernel" -S "$(<"$kernel/release")" -C /dev/null --show-depends \
		-a virtio_pci 9pnet_virtio 9p overlay |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r file; do
			xzcat -f "$file" >"$work/initrd/modules/${file##*/}.raw"
			echo "${file##*/}.raw"
		done >"$work/initrd/modules/order"
	(cd "$work/initrd" && find . | cpio --quiet -o -H newc) >"$work/initrd.cpio"
}

make_job() {
	cat <<-EOF
		export PATH=/usr/sbin:/usr/bin:/sbin:/bin XRELAY_MODULE=${module@Q}
		job() {
			cd ${PWD@Q} || return
			if [ -n "\$XRELAY_MODULE" ]; then
				modprobe -a libchacha20poly1305 && insmod "\$XRELAY_MODULE" || return
			fi
			${*@Q}
		}
		job </dev/null 2>&1 | cat >>/exchange/output
		status=\${PIPESTATUS[0]}
		dmesg >/exchange/kernel-log
		echo \$status >/exchange/status
		sync
		echo o >/proc/sysrq-trigger
		sleep 60
	EOF
}

make_initrd
make_job "$@" >"$work/exchange/job"
# A guest that never finishes must not pass.
echo 125 >"$work/exchange/status"
: >"$work/exchange/output"

timeout --foreground "${GUEST_TIMEOUT:-4200}" "$(dirname "$0")/qemu.sh" "$qemu" "$work" "${emulator[@]}" \
	-no-reboot -cpu "$cpu" "${machine[@]}" \
	-kernel "$kernel/vmlinuz" -initrd "$work/initrd.cpio" \
	-append "console=$console quiet panic=-1 oops=panic sysrq_always_enabled" \
	-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
	-virtfs "local,path=$work/exchange,mount_tag=exchange,security_model=none" &
guest=$!
trap 'kill $guest 2>/dev/null || :; rm -rf "$work"' EXIT
tail -n +1 -s 0.1 -f --pid "$guest" "$work/exchange/output"

status=$(<"$work/exchange/status")
if [ ! -e "$work/exchange/kernel-log" ]; then
	echo "the guest died or overran; its console said:" >&2
	tail -n 60 "$work/console" >&2
elif grep -E -A 40 -f "$(dirname "$0")/../lib/kernel-warnings" "$work/exchange/kernel-log" >&2; then
	echo "the guest's kernel logged a warning" >&2
	status=125
fi
exit "$status"
