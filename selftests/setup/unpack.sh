#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Unpack Debian packages that must not be installed on the host into a folder:
#
#   unpack.sh kernel-6.1 | kernel-6.12 | qemu | kernel-tools  DIR
#
# apt runs with lists and sources of its own, on the mirror the host already
# uses, so the host's configuration stays as it is.
set -euo pipefail

what=$1
dest=$(realpath -m "$2")
work=$dest.partial

private_apt() {
	local tool=$1

	shift
	"$tool" -q -o Dir::Etc::SourceList="$work/apt/sources.list" \
		-o Dir::Etc::SourceParts=- -o Dir::State::Lists="$work/apt/lists" \
		-o Dir::Cache="$work/apt/cache" -o APT::Sandbox::User=root \
		-o Debug::NoLocking=true "$@"
}

# The host's mirror for a Debian archive, named by its release label.
mirror() {
	# shellcheck disable=SC2016 # apt expands the field
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

use_suites() {
	local main security suite

	[ -n "$(mirror Debian)" ] || apt-get -q update
	main=$(mirror Debian)
	security=$(mirror Debian-Security)
	if [ -z "$main" ]; then
		echo "apt knows no Debian mirror: these tests need Debian 12" >&2
		exit 1
	fi
	mkdir -p "$work/apt/lists/partial" "$work/apt/cache/archives/partial"
	{
		for suite; do
			echo "deb $main $suite main"
		done
		[ -z "$security" ] || echo "deb $security bookworm-security main"
	} >"$work/apt/sources.list"
	private_apt apt-get -q update
}

# The dependency of package $1 whose name matches $2.
dependency() {
	private_apt apt-cache depends "$1" |
		awk -v want="$2" '/Depends:/ && $2 ~ want && !seen++ { print $2 }'
}

download() {
	(cd "$work/apt/cache/archives" && private_apt apt-get -q download "$@")
}

extract() {
	local deb

	for deb in "$work"/apt/cache/archives/*.deb; do
		dpkg-deb -x "$deb" "$work"
	done
	rm -r "$work/apt"
}

# Leaves vmlinuz, release, headers and lib/modules, whatever the version.
kernel() {
	local image release headers modules

	use_suites bookworm
	image=$(dependency "$1" '^linux-image-')
	release=${image#linux-image-}
	headers=linux-headers-$release
	download "$image" "$headers" "$(dependency "$headers" '-common$')" \
		"$(dependency "$headers" '^linux-kbuild-')"
	extract
	modules=$(find "$work" -type d -path "*/lib/modules/$release")
	[ -e "$work/lib" ] || ln -s usr/lib "$work/lib"
	rm -f "$modules/build" "$modules/source"
	depmod -b "$work" "$release"
	sed -i "s| /usr/src/| $dest/usr/src/|" "$work/usr/src/$headers/Makefile"
	ln -s "boot/vmlinuz-$release" "$work/vmlinuz"
	ln -s "usr/src/$headers" "$work/headers"
	echo "$release" >"$work/release"
}

# Debian 12's own QEMU cannot emulate SHA-NI.
qemu() {
	use_suites bookworm bookworm-backports
	private_apt apt-get -q -y --download-only --no-install-recommends \
		-o Dir::State::status=/dev/null -t bookworm-backports \
		install qemu-system-x86
	rm "$work"/apt/cache/archives/{libc6,libgcc-s1}_*.deb
	extract
}

# The kernel's test harness, style checker and netlink client, and promtool.
kernel_tools() {
	local tests=tools/testing/selftests

	use_suites bookworm
	download linux-source-6.12 prometheus
	extract
	tar -C "$work" --strip-components=1 --wildcards \
		-xf "$work/usr/src/linux-source-6.12.tar.xz" \
		"*/$tests/kselftest*" "*/$tests/run_kselftest.sh" \
		'*/tools/net/ynl/'{cli.py,'lib/*.py'} '*/Documentation/netlink/genetlink.yaml' \
		'*/scripts/'{checkpatch.pl,spelling.txt,const_structs.checkpatch}
	mv "$work/usr/bin/promtool" "$work/"
	rm -r "${work:?}"/{usr,etc,lib,var}
}

rm -rf "$work"
case $what in
kernel-6.1) kernel linux-image-amd64 ;;
kernel-6.12) kernel linux-image-6.12-amd64 ;;
qemu) qemu ;;
kernel-tools) kernel_tools ;;
*)
	echo "$what: not one of kernel-6.1, kernel-6.12, qemu, kernel-tools" >&2
	exit 2
	;;
esac
mv -T "$work" "$dest"
