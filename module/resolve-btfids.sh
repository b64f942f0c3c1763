#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Stands in for the kernel's resolve_btfids where the headers lack it:
#
#   resolve-btfids.sh -b VMLINUX xrelay.ko
#
# It does only what this module needs. Its one set of kfuncs is a count, a word of
# flags, and pairs of BTF id and flags in the order of the ids. Every flag is zero.
set -euo pipefail

base=$2
module=$3

# put OFFSET VALUE: a little-endian word, within the set.
put() {
	printf '%b' "$(printf '\\x%02x' $(($2 & 255)) $(($2 >> 8 & 255)) $(($2 >> 16 & 255)) $(($2 >> 24)))" |
		dd of="$module" bs=1 seek=$((0x$section + 0x$set + $1)) conv=notrunc status=none
}

section=$(readelf -SW "$module" | sed -n 's/.* \.BTF_ids *PROGBITS *[0-9a-f]* \([0-9a-f]*\) .*/\1/p')
symbols=$(readelf -sW "$module")
set=$(awk '$8 ~ /^__BTF_ID__set8__/ { print $2 }' <<<"$symbols")
names=$(sed -n 's/.* __BTF_ID__func__\(.*\)__[0-9]*$/\1/p' <<<"$symbols")
mapfile -t ids < <(bpftool -B "$base" btf dump file "$module" |
	sed -nE "s/^\[([0-9]+)\] FUNC '($(paste -sd '|' <<<"$names"))' .*/\1/p" | sort -n)
if [ "${#ids[@]}" != "$(wc -l <<<"$names")" ]; then
	echo "$module: its BTF lacks some of its kfuncs; a newer pahole may help" >&2
	exit 1
fi

put 0 "${#ids[@]}"
for i in "${!ids[@]}"; do
	put $((8 + 8 * i)) "${ids[i]}"
done
