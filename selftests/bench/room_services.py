#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What rooms cost outside the XDP program's own instructions. "make bench" runs it.

PROMUL_SERVER may name a command that starts Promul's server, to measure that instead.
"""
import os
import time

import cpu
from promul import ORDERED, UNRELIABLE, room_of
from rooms import RELAY, SESSIONS, Rooms
from suite import run, wait_for
from web import ADMIN, API_KEY, Connection

PLAYERS, BURST, FRAMES = 8, 10, 500


def test_1_cpu_for_a_promul_message():
    rooms, peer = Rooms(), os.environ.get("PROMUL_SERVER")
    if peer:
        rooms.relay.run("xrelay-loader", "--pins", rooms.pins, "detach")
        rooms.relay.run("ethtool", "-K", "eth0", "gro", "on")
        rooms.daemon = rooms.relay.start(peer, env={"ASPNETCORE_URLS": f"http://{RELAY}:3000"})
    else:
        rooms.start()
    code = wait_for(rooms.code, 60)["joinCode"]
    counted = cpu.poll_in_thread(rooms.relay.prefix, "eth0"), rooms.daemon.pid
    cpu.poll_in_thread([], rooms.switch.ports[RELAY])
    machine = rooms.add_host(10)
    host, *players = room_of(code, *[machine] * (PLAYERS + 1))

    for name, channel in [("unreliable", UNRELIABLE), ("reliable", ORDERED)] * 2:
        before, start = cpu.cpu_ns(*counted), time.monotonic()
        for frame in range(FRAMES):
            for player in players * BURST:
                player.send(0, bytes(100), channel)
            for _ in players * BURST:
                host.receive()
            time.sleep(max(0, start + frame / 60 - time.monotonic()))
        count = FRAMES * PLAYERS * BURST
        spent = cpu.cpu_ns(*counted) - before
        print(f"Promul, {name}: {spent / count / 1000:.2f} µs of CPU a message, "
              f"at {count / (time.monotonic() - start):.0f} a second")


def test_2_a_hundred_thousand_rooms():
    rooms = Rooms(rooms=131072).start()
    connection = Connection((RELAY, 3000))
    order = b'{"users": [{"ip": "192.0.2.10"}, {"ip": "192.0.2.20"}]}'
    for _ in range(100000):
        connection.send(SESSIONS, order, API_KEY).receive()
    print(f"rooms made: {100000 / rooms.daemon.cpu_seconds():.0f} a second of CPU")

    def timed(title, action):
        cpu.timed("with 100,000 rooms, " + title, action)

    for path in SESSIONS, "/api/v1/rooms", "/metrics":
        timed("GET " + path, lambda: rooms.call("GET", path, secret=ADMIN))
    timed("xrelayctl room list", lambda: run("xrelayctl", "--pins", rooms.pins, "room", "list"))
    rooms.daemon.end()
    timed("a restart", rooms.start)
    assert rooms.call("GET", SESSIONS)["total_count"] == 100000


cpu.main(globals())
