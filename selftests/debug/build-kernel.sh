#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# Build the kernel with the checkers, laid out as unpack.sh lays out Debian's:
#
#   build-kernel.sh SOURCE DIR
set -euo pipefail
export PATH=$PATH:/usr/sbin

source=$(realpath "$1")
dest=$(realpath -m "$2")
fragment=$(realpath "$(dirname "$0")/config")
objects=$dest/headers

# Coverage only of what reads a request for the module. The verifier is not
# under test, and KASAN in it would slow every load of the program.
kbuild() {
	env -u KCOV_INSTRUMENT make -s -C "$source" O="$objects" KCOV_INSTRUMENT_{genetlink,nlattr,kstrtox}.o=y \
		KASAN_SANITIZE_{verifier,btf}.o=n "$@"
}

# The cache outlives a checkout, whose files are all new.
if cmp -s "$dest/recipe" <(cat "$0" "$fragment"); then
	exit
fi
mkdir -p "$objects"
rm -f "$dest/recipe"
kbuild KCONFIG_ALLCONFIG="$fragment" allnoconfig
if grep ^CONFIG "$fragment" | grep -vxFf "$objects/.config"; then
	echo "$fragment: the kernel did not take these settings" >&2
	exit 1
fi
kbuild bzImage modules
kbuild INSTALL_MOD_PATH="$dest" modules_install
cp "$objects/include/config/kernel.release" "$dest/release"
cp "$objects/arch/x86/boot/bzImage" "$dest/vmlinuz"
cat "$0" "$fragment" >"$dest/recipe"
