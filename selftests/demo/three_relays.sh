#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# A game's traffic over a route of three relays, all on one switch:
#
#   client ---- relay1 ---- relay2 ---- relay3 ---- server
#   192.0.2.10  .1          .2          .3          .20
#
#   three_relays.sh [OFFLOAD [MODE]]    the senders' checksum offload (on), XDP mode (native)

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"
set -e

add_ends
for end in client server; do
	in_ns $end ethtool -K eth0 tx "${1:-on}" >/dev/null
done
for n in 1 2 3; do
	add_host relay$n 192.0.2.$n/24
	start_relay relay$n eth0 192.0.2.$n --mode "${2:-native}"
done
game "$scratch" client=192.0.2.10 relay1=192.0.2.1 relay2=192.0.2.2 relay3=192.0.2.3 server=192.0.2.20
