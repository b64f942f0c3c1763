#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# Build the module for an unpacked kernel, where a warning is an error:
#
#   build-module.sh KERNEL-DIR SOURCE
set -euo pipefail

kernel=$(realpath "$1")
build=(module/build.sh "$kernel/headers" "$(realpath "$2")" KCFLAGS=-Werror)
export KERNEL_IMAGE=$kernel/vmlinuz

if [ -e "$kernel/arm64" ]; then
	"${build[@]}" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- CC=aarch64-linux-gnu-gcc-12
elif [ ! -e "$kernel/own-toolchain" ]; then
	"${build[@]}"
elif [ -z "${IN_PRIVATE_MOUNTS:-}" ]; then
	IN_PRIVATE_MOUNTS=1 unshare --mount --propagation private "$0" "$@"
else
	# Its system takes the place of ours, and every other path stays as it is.
	mount --bind "$kernel/usr" /usr
	build[1]=/$(readlink "$kernel/headers")
	PATH=/usr/bin:/usr/sbin "${build[@]}"
fi
