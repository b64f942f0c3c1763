#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# A game that knows nothing of relays plays through a fleet, and a relay is stopped under it.
#
#   player ---+--- london ---+--- tokyo --- server        and a backend
#             +--- paris ----+

# shellcheck source=selftests/lib/lib.sh
. "$(dirname "$0")/lib.sh"
set -e
cd "$scratch"
backend=http://192.0.2.254:8000
declare -A addresses=([london]=192.0.2.1 [paris]=192.0.2.2 [tokyo]=192.0.2.3) agents

# start HOST ENVIRONMENT-FILE COMMAND...: in the background; its output goes to HOST.log.
start() {
	# shellcheck disable=SC2046 # a word for each setting
	env $(grep -v '^#' "$2") nsenter "--net=/run/netns/$1" "${@:3}" >>"$1.log" 2>&1 &
}

route() {
	sed -n 's/.* route \([a-z >]*\):.*/\1/p' player.log | tail -n 1
}

route_avoids() {
	[[ $(route) != *$1* ]]
}

add_switch
add_host backend 192.0.2.254/24
add_host player 192.0.2.10/24
add_host server 192.0.2.20/24
# All are on one switch, so distance is played by routes that lead nowhere.
ip -n player route add blackhole "${addresses[tokyo]}"
ip -n server route add blackhole "${addresses[london]}"
ip -n server route add blackhole "${addresses[paris]}"

echo '== A backend, and relays in london, paris and tokyo'
xrelayctl fleet init fleet $backend london="${addresses[london]}:40000" \
	paris="${addresses[paris]}:40000" tokyo="${addresses[tokyo]}:40000" >/dev/null
start backend fleet/backend.env env RELAY_DATA_FILE=fleet/relays.json xrelay-backend
for relay in london paris tokyo; do
	add_host $relay "${addresses[$relay]}/24"
	loader $relay attach eth0 --sessions 1000 --reserve 100 >/dev/null 2>&1
	start $relay fleet/relays/$relay.env xrelay-agent --pins /sys/fs/bpf/$relay
	agents[$relay]=$!
done
for relay in london paris tokyo; do
	wait_for grep -q 'is in the fleet' $relay.log
done
echo "The relays use $(ctl tokyo stats | sed -n 's/^crypto *//p') crypto."

echo '== An ENet game, with a tunnel at each end'
grep API_KEY fleet/backend.env >api.env
start server /dev/null enet_game server 127.0.0.1 7777
start server api.env xrelay-tunnel server --backend $backend --listen 0.0.0.0:50000 \
	--game 127.0.0.1:7777 --tickets tickets --invite ada --relays-only
wait_for test -e tickets/ada.ticket
start player /dev/null xrelay-tunnel client --backend $backend --listen 127.0.0.1:7777 \
	--ticket tickets/ada.ticket
wait_for grep -q ' route ' player.log
start player /dev/null enet_game client 127.0.0.1 7777
game=$!
wait_for grep -q playing player.log
grep -m 1 ' route ' player.log
sleep 2

first=$(route | cut -d ' ' -f 1)
echo "== Stopping $first"
kill -TERM "${agents[$first]}"
wait_for route_avoids "$first"
sleep 1
kill -INT "${agents[$first]}"
loader "$first" unload >/dev/null
grep ' route ' player.log | tail -n 1
sleep 2
kill $game
wait $game || status=$?
grep 'came back' player.log
jobs -p | xargs kill -INT 2>/dev/null || :
exit "${status:-0}"
