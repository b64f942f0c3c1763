#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Install the Debian 12 packages that the named jobs need.
set -euo pipefail

declare -A needs=(
	[build]="gcc libc6-dev clang-19 bpftool libbpf-dev libsodium-dev libjansson-dev libmnl-dev
		libncurses-dev libevent-dev libssl-dev libcurl4-openssl-dev libhiredis-dev libsystemd-dev
		libenet-dev zlib1g-dev iproute2 ethtool util-linux"
	[python]="python3 procps"
	[guest]="busybox-static cpio kmod xz-utils zstd pahole procps"
	[deb]="debhelper dh-dkms python3-sphinx build-essential"
	[kernels]="gcc-12-aarch64-linux-gnu libc6-dev-arm64-cross debian-archive-keyring"
	[fuzz]="libclang-rt-19-dev llvm-19 g++"
	[debug]="bc bison flex libelf-dev"
	[packages]="lintian mmdebstrap e2fsprogs git"
	[check]="clang-format-19 clang-tidy-19 sparse shellcheck flake8 perl git python3-sphinx
		python3-yaml python3-jsonschema jq tshark tmux nftables openssl curl redis-server python3-nacl
		chromium chromium-driver python3-selenium iperf3 gcc-mingw-w64-x86-64-win32 g++ pkgconf
		libmariadb3 libpq5 libsqlite3-0 libfaketime"
)

missing=()
for job; do
	for package in ${needs[$job]}; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
			missing+=("$package")
	done
done
if ((${#missing[@]})); then
	apt-get -q update
	DEBIAN_FRONTEND=noninteractive apt-get -q -y --no-install-recommends install "${missing[@]}"
fi
