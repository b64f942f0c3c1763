#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Every way of installing xrelay, as TAP: run.sh BUILD CACHE
set -uo pipefail
export PATH=$PATH:/usr/sbin

build=$1
cache=$2
here=$(dirname "$(realpath "$0")")
system=$cache/debian-system
number=0
failed=0

# Debian 12 with systemd and a kernel, and what the packages say they depend on.
make_system() {
	local needs deb

	needs=$(for deb in "$build"/deb/*.deb; do dpkg-deb -f "$deb" Depends; done |
		tr , '\n' | grep -v xrelay | sort -u | paste -sd ,)
	[ "$(cat "$system/.needs" 2>/dev/null)" != "$needs" ] || return 0
	rm -rf "$system"
	# shellcheck disable=SC2016 # for apt, and for the hook's shell
	apt-get indextargets --format 'deb $(REPO_URI) $(CODENAME) main' | grep -E ' bookworm(-security)? ' | sort -u |
		NEEDS=$needs mmdebstrap --quiet --variant=apt --customize-hook='
			APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get -qq -o DPkg::Chroot-Directory="$1" satisfy "$NEEDS" >/dev/null' \
			--include=systemd-sysv,udev,dbus,linux-image-amd64,linux-headers-amd64,iproute2,ethtool,jq \
			bookworm "$system" -
	echo "$needs" >"$system/.needs"
}

# A copy of that system, which goes with this process's mounts.
mount_system() {
	mkdir "$work"/{upper,work,root}
	mount -t overlay -o "lowerdir=$system,upperdir=$work/upper,workdir=$work/work" overlay "$work/root"
}

test_1_the_packages_build_and_are_lintian_clean() {
	make -s deb BUILD="$build" >/dev/null
	make_system
	lintian --fail-on error,warning --allow-root "$build"/deb/*.changes
}

test_2_install_and_uninstall_honour_destdir() {
	make -s install BUILD="$build" DESTDIR="$work/a b" PREFIX=/opt/x
	grep -q '^ExecStart=/opt/x/sbin/xrelayctl' "$work/a b/opt/x/lib/systemd/system/xrelay@.service"
	[ "$(ls "$work/a b")" = opt ]
	make -s uninstall DESTDIR="$work/a b" PREFIX=/opt/x
	[ -z "$(find "$work/a b" -type f -o -name '*xrelay*')" ]
}

# Of the working tree as it is now, which may be ahead of its last commit.
clone() {
	git init -q "$work/origin"
	git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$work/origin"
	git -C "$work/origin" add -A
	git -C "$work/origin" -c user.name=test -c user.email=test@localhost commit -qm snapshot
	git clone -q "file://$work/origin" "$1"
}

test_3_a_clone_installs_into_a_prefix_and_relays() {
	clone "$work/clone"
	make -s -C "$work/clone" -j "$(nproc)" install PREFIX="$work/prefix"
	rm -r "$work/clone"
	cp "$build"/demo/{game,three_relays.sh,lib.sh} "$work/"
	# shellcheck disable=SC2046 # a word for each flag
	cc -o "$work/client" tools/sdk/examples/client.c -lcurl \
		$(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --cflags --libs xrelay)
	[[ $(echo nonsense | LD_LIBRARY_PATH=$work/prefix/lib "$work/client" url 2>&1) == *'no ticket'* ]]
	PATH=$work/prefix/sbin:$PATH "$work/three_relays.sh" | grep -c '1000 of 1000 delivered' | grep -qx 2
}

# The host's kernel is not the target, and 6.1's headers have neither vmlinux nor resolve_btfids.
test_4_dkms_builds_from_a_clone_for_another_kernel() {
	local root=$work/root release before

	mount_system
	mount --rbind /dev "$root/dev"
	mount -t proc proc "$root/proc"
	clone "$root/clone"
	release=$(ls "$root/lib/modules")
	before=$(find "$root"/usr/src/linux-headers-* | sha256sum)
	chroot "$root" dkms add /clone >/dev/null

	mv "$root/boot/vmlinuz-$release" "$work/"
	chroot "$root" dkms build xrelay/"$version" -k "$release" >/dev/null 2>&1 && false
	grep -q "no BTF.*Install linux-image-$release" "$root/var/lib/dkms/xrelay/$version/build/make.log"
	mv "$work/vmlinuz-$release" "$root/boot/"

	chroot "$root" dkms install xrelay/"$version" -k "$release" >/dev/null 2>&1
	[ "$(find "$root"/usr/src/linux-headers-* | sha256sum)" = "$before" ]
	cp "$root/lib/modules/$release/updates/dkms/xrelay.ko" "$work/"
	modinfo "$work/xrelay.ko" | grep '^signer: *DKMS' >/dev/null
	# The system's own kernel, since the cache's 6.1 may be of an older day.
	mkdir "$work/kernel"
	ln -s "$system/boot/vmlinuz-$release" "$work/kernel/vmlinuz"
	ln -s "$system/usr/lib" "$work/kernel/lib"
	echo "$release" >"$work/kernel/release"
	its_kfuncs_work "$work/kernel" "$work/xrelay.ko"
}

its_kfuncs_work() {
	selftests/guest/run.sh "$1" "$cache/qemu" --module "$2" \
		"$build/xrelay-loader" load --sessions 10 --crypto module
}

# As Ubuntu's are: with resolve_btfids, but no vmlinux.
test_5_headers_without_a_vmlinux() {
	mkdir "$work/headers"
	find "$cache/kernel-6.12/headers/" -mindepth 1 -maxdepth 1 ! -name vmlinux -exec ln -s -t "$work/headers" {} +
	KERNEL_IMAGE=$cache/kernel-6.12/vmlinuz make -s -j "$(nproc)" module BUILD="$work" KDIR="$work/headers"
	its_kfuncs_work "$cache/kernel-6.12" "$work/xrelay.ko"
}

# The same packages under a later version.
repack() {
	dpkg-deb -R "$1" "$work/package"
	sed -i -e 's/^Version: .*/&+1/' -e 's/(= [^)]*/&+1/g' "$work/package/DEBIAN/control"
	dpkg-deb -Znone -b "$work/package" "$2" >/dev/null
	rm -r "$work/package"
}

test_6_a_clean_system_installs_reboots_upgrades_and_purges() {
	local root=$work/root deb

	mount_system
	mkdir -p "$root"/srv/{first,second}
	for deb in "$build"/deb/*.deb; do
		[[ $deb != *-dbgsym_* ]] || continue
		cp "$deb" "$root/srv/first/"
		repack "$deb" "$root/srv/second"
	done
	cp "$build/demo/game" "$here/lifetime.sh" "$root/srv/"
	cp "$here/lifetime.service" "$root/etc/systemd/system/"
	mke2fs -q -t ext4 -d "$root" "$work/disk" 4G >/dev/null
	timeout 2400 selftests/guest/qemu.sh "$cache/qemu" "$work" qemu-system-x86_64 -cpu max -smp 2 \
		-accel tcg,thread=multi -drive "file=$work/disk,format=raw,if=virtio,cache=unsafe" \
		-kernel "$system"/boot/vmlinuz-* -initrd "$system"/boot/initrd.img-* \
		-append 'root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 systemd.wants=lifetime.service' || :
	debugfs -R 'cat /srv/log' "$work/disk" 2>/dev/null >"$work/log"
	grep -qx 'all done' "$work/log" || { grep -v '^\[' "$work/log" | tail -n 90 - "$work/console" && false; }
	grep 'round trips failed' "$work/log"
	grep '^\[' "$work/log" >"$work/kernel-log"
	! grep -E -A 30 -f selftests/lib/kernel-warnings "$work/kernel-log"
}

if [ -n "${XRELAY_TEST:-}" ]; then
	version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
	work=$XRELAY_WORK
	set -eE
	trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR
	name=$XRELAY_TEST
	unset XRELAY_TEST MAKEFLAGS
	"$name"
	exit
fi

for name in ${ONLY:-$(compgen -A function test_)}; do
	work=$(mktemp -d -p /var/tmp)
	if XRELAY_TEST=$name XRELAY_WORK=$work unshare --mount --propagation private "$0" "$@" 2>&1 | sed 's/^/# /'; then
		echo "ok $((++number)) ${name#test_?_}"
	else
		echo "not ok $((++number)) ${name#test_?_}"
		failed=1
	fi
	rm -rf "$work"
done
exit "$failed"
