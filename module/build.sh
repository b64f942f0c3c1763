#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Build xrelay.ko with BTF for any kernel, running or not:
#
#   build.sh KERNEL-HEADERS SOURCE [MAKE-ARGUMENT]...
#
# kbuild makes a module's BTF only if the headers hold a vmlinux to base it on.
# Where they hold none (Ubuntu, Debian's 6.1), it gets a folder of links to them,
# with the BTF of that kernel's boot image as its vmlinux. A vmlinux put into the
# headers themselves would break the builds of other modules.
set -euo pipefail
export LC_ALL=C PATH=$PATH:/usr/sbin

fail() {
	echo "xrelay.ko would have no BTF: $*" >&2
	exit 1
}

headers=$(realpath -m "$1")
source=$(realpath "$2")
shift 2
[ -e "$headers/Makefile" ] || fail "there are no kernel headers in $headers. Install that kernel's linux-headers package"
release=$(cut -s -d '"' -f 2 "$headers/include/generated/utsrelease.h")
shadow=$source/.headers

# offsets FILE PATTERN
offsets() {
	grep -aboP "$2" "$1" | cut -d : -f 1
}

# Copy the BTF in file $1 to $2. A kernel's has megabytes, unlike those of
# the programs that are built into it.
carve_btf() {
	local offset size strings_offset strings_size

	for offset in $(offsets "$1" '\x9f\xeb\x01\x00\x18\x00\x00\x00\x00\x00\x00\x00'); do
		read -r strings_offset strings_size < <(od -An -tu4 -j $((offset + 16)) -N 8 "$1")
		size=$((24 + strings_offset + strings_size))
		((size > 500000)) || continue
		dd if="$1" of="$2" iflag=skip_bytes,count_bytes skip="$offset" count="$size" bs=1M status=none
		return
	done
	return 1
}

# A boot image is a decompressor with the kernel somewhere inside, or the kernel itself.
extract_btf() {
	local format offset

	carve_btf "$1" "$2" && return
	for format in 'xz \xfd7zXZ\x00' 'zstd \x28\xb5\x2f\xfd' 'gzip \x1f\x8b\x08'; do
		for offset in $(offsets "$1" "${format#* }"); do
			# They complain about what follows the stream.
			tail -c "+$((offset + 1))" "$1" | "${format% *}" -dc >"$shadow/image" 2>/dev/null || :
			carve_btf "$shadow/image" "$2" && return
		done
	done
	return 1
}

make_shadow() {
	local image=${KERNEL_IMAGE:-/boot/vmlinuz-$release}

	[ -r "$image" ] ||
		fail "the headers of $release hold no vmlinux, and $image cannot be read. Install linux-image-$release, and build as root"
	rm -rf "$shadow"
	mkdir "$shadow"
	trap 'rm -rf "$shadow"' EXIT
	find "$headers/" -mindepth 1 -maxdepth 1 -exec ln -s -t "$shadow" {} +
	extract_btf "$image" "$shadow/vmlinux" ||
		fail "$image holds none, or cannot be unpacked. Install xz-utils and zstd"
	headers=$shadow
}

if [ ! -e "$headers/tools/bpf/resolve_btfids/resolve_btfids" ]; then
	command -v bpftool >/dev/null || fail "the headers of $release lack resolve_btfids. Install bpftool, which stands in"
	set -- "$@" "RESOLVE_BTFIDS=bash $source/module/resolve-btfids.sh"
fi
[ -e "$headers/vmlinux" ] || make_shadow
make -C "$headers" M="$source" MO="$source" "$@" modules
[[ $(readelf -SW "$source/xrelay.ko") == *' .BTF '* ]] || fail "kbuild skipped that step; see its output"
