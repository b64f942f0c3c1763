#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# In a guest that counts instructions: has any count risen by more than 3%?
#
#   instructions.sh BUILD          compare with instructions.txt
#   instructions.sh BUILD print    print what to put there
set -euo pipefail

build=$1

# counts LOADS CRYPTO: a line for each count, with its name before a tab.
counts() {
	"$build/xrelay-loader" load --crypto "$2" --sessions 20000 --rooms 4096 >/dev/null
	"$build/bench/bench" instructions /sys/fs/bpf/xrelay "$1" 1000 |
		awk -F '  +' -v name="$1, $2" 'NR == 1 { split($0, titles); next }
			/^ / { for (i = 3; i <= NF; i++) print name ": " titles[i - 1] "\t" $i; next }
			{ print name ": " NR - 1 ". " $1 "\t" $2 }'
	"$build/xrelay-loader" unload
}

all_counts() {
	for loads in basic advanced rooms turn; do
		counts $loads module
	done
	counts basic portable
}

if [ "${2:-}" = print ]; then
	all_counts
	exit
fi
all_counts | awk -F '\t' 'NR == FNR { before[$1] = $2; left++; next }
	{ left--; print "# " ($2 <= before[$1] * 1.03 ? "ok" : "not ok"), FNR, $1 ": " $2 ", from " before[$1] }
	END { exit left != 0 }' "$(dirname "$0")/instructions.txt" -
