#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What "make demo-rooms" shows."""
import os
import sys

import suite
from promul import ORDERED, UNRELIABLE, room_of
from rooms import Rooms, edgegap_peers


def show(*words):
    print(*words, flush=True)


def demo():
    rooms = Rooms().start()
    ada, bob, eve = (rooms.add_host(number) for number in (10, 20, 30))

    show("== An Edgegap room: a host and a player on IPv4, and a player on IPv6")
    session = rooms.session(ada.address, bob.address, eve.address6)
    host, *players = edgegap_peers(session, ada, bob, eve)
    for player in players:
        show(f"player {[player.reaches(host) for _ in range(100)][0]}: 100 round trips")

    show("== The daemon is killed")
    rooms.daemon.end()
    for player in players:
        show(f"player {[player.reaches(host) for _ in range(100)][0]}: 100 more")

    rooms.start()
    code = rooms.code()["joinCode"]
    show(f"== It is back, and makes the Promul room {code}")
    host, player = room_of(code, ada, eve, ipv6=[1])
    for channel, text in (UNRELIABLE, b"unreliably, by XDP"), (ORDERED, b"reliably, by the daemon"):
        player.send(0, text, channel)
        _, author, received = host.receive()
        show(f"player {author} to the host: {received.decode()}")

    show("== xrelayctl room list")
    show(suite.run("xrelayctl", "--pins", rooms.pins, "room", "list").rstrip())


if os.environ.pop("XRELAY_TEST", None):
    suite.run_isolated(demo)
else:
    sys.exit(suite.start_isolated("demo").returncode)
