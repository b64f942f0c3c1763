#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Unpack Debian packages that must not be installed on the host into a folder:
#
#   unpack.sh WHAT DIR      the names for WHAT are at the end
#
# apt runs with lists and sources of its own, on the mirror the host already
# uses, so the host's configuration stays as it is.
set -euo pipefail

what=$1
dest=$(realpath -m "$2")
work=$dest.partial
architecture=amd64

private_apt() {
	local tool=$1

	shift
	"$tool" -q -o Dir::Etc::SourceList="$work/apt/sources.list" \
		-o Dir::Etc::Preferences="$work/apt/preferences" \
		-o Dir::Etc::SourceParts=- -o Dir::State::Lists="$work/apt/lists" \
		-o Dir::Cache="$work/apt/cache" -o APT::Sandbox::User=root \
		-o Debug::NoLocking=true -o Dir::State::status=/dev/null \
		-o APT::Architecture="$architecture" -o APT::Architectures="$architecture" "$@"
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
		[ -z "$security" ] || echo "deb $security $1-security main"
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

# With all that they depend on.
download_whole() {
	private_apt apt-get -q -y --download-only --no-install-recommends install "$@"
}

extract() {
	local deb

	for deb in "$work"/apt/cache/archives/*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -C "$work" -x --keep-directory-symlink
	done
	rm -r "$work/apt"
}

# Enough of a system to build in or to boot, though no package is configured.
make_root() {
	local folder

	for folder in bin sbin lib lib64; do
		mkdir -p "$work/usr/$folder"
		ln -s "usr/$folder" "$work/$folder"
	done
	mkdir -p "$work"/{dev,proc,sys,run,tmp}
	download_whole bash coreutils dash diffutils findutils gawk grep sed util-linux kmod perl-base "$@"
}

# Sets image, headers and release for the metapackage $1.
name_kernel() {
	image=$(dependency "$1" '^linux-image-')
	release=${image#linux-image-}
	headers=linux-headers-$release
}

download_kernel() {
	name_kernel "$1"
	download "$image" "$headers" "$(dependency "$headers" '-common$')"
}

# Leaves vmlinuz, release, headers and lib/modules, whatever the version.
finish_kernel() {
	local modules

	extract
	modules=$(find "$work" -type d -path "*/lib/modules/$release")
	[ -e "$work/lib" ] || ln -s usr/lib "$work/lib"
	rm -f "$modules/build" "$modules/source"
	depmod -b "$work" "$release"
	[ -e "$work/own-toolchain" ] ||
		sed -i "s| /usr/src/| $dest/usr/src/|" "$work/usr/src/$headers/Makefile"
	# Newer packages keep it with the modules, and copy it to /boot when configured.
	ln -sr "$(find "$work/boot" "$modules" -maxdepth 1 -name 'vmlinuz*' -print -quit)" "$work/vmlinuz"
	ln -s "usr/src/$headers" "$work/headers"
	echo "$release" >"$work/release"
	[ ! -e "$work/bin/gawk" ] || ln -s gawk "$work/bin/awk"
}

bookworm_kernel() {
	use_suites bookworm
	download_kernel "$1"
	download "$(dependency "$headers" '^linux-kbuild-')"
	finish_kernel
}

# Its headers need trixie's compiler and libc, so those come with it.
newest_kernel() {
	use_suites trixie trixie-backports
	printf 'Package: linux-*\nPin: release n=trixie-backports\nPin-Priority: 500\n' >"$work/apt/preferences"
	name_kernel linux-image-amd64
	make_root "$headers" make pahole binutils bpftool
	download_whole "$image" initramfs-tools- dracut- tiny-initramfs
	touch "$work/own-toolchain"
	finish_kernel
}

# With an arm64 system for the tests to link against and run in, and our own kbuild.
arm64_kernel() {
	architecture=arm64
	use_suites bookworm
	make_root libbpf-dev libsodium-dev libjansson-dev libmnl-dev libc6-dev busybox-static
	download_kernel linux-image-6.12-arm64
	architecture=amd64
	use_suites bookworm
	download "linux-kbuild-${release%-arm64}"
	finish_kernel
	touch "$work/arm64"
}

# Debian 12's own QEMU cannot emulate SHA-NI.
qemu() {
	use_suites bookworm bookworm-backports
	download_whole -t bookworm-backports "$1"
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

# Installed, it would start a TURN service. packages.sh installs its libraries.
coturn() {
	use_suites bookworm
	download coturn
	extract
}

# What a build for x86 needs.
kernel_source() {
	use_suites bookworm
	download linux-source-6.12
	extract
	tar -C "$work" --strip-components=1 -xf "$work/usr/src/linux-source-6.12.tar.xz" \
		--exclude='*/drivers/gpu/drm/amd/include' --exclude='*/arch/*/boot/dts'
	rm -r "${work:?}"/usr/{src,share}
}

rm -rf "$work"
case $what in
kernel-6.1) bookworm_kernel linux-image-amd64 ;;
kernel-6.12) bookworm_kernel linux-image-6.12-amd64 ;;
kernel-newest) newest_kernel ;;
kernel-arm64) arm64_kernel ;;
qemu) qemu qemu-system-x86 ;;
kernel-tools) kernel_tools ;;
coturn) coturn ;;
kernel-source) kernel_source ;;
qemu-arm64) qemu qemu-system-arm ;;
*)
	echo "$what: no such thing to unpack" >&2
	exit 2
	;;
esac
mv -T "$work" "$dest"
