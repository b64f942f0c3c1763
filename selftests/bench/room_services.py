#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What rooms cost outside the XDP program's own instructions. "make bench" runs it.

PROMUL_SERVER may name a command that starts Promul's server, to measure that instead.
"""
import os
import pathlib
import time

import suite
from promul import ORDERED, UNRELIABLE, room_of
from rooms import RELAY, SESSIONS, Rooms
from suite import run, wait_for
from web import ADMIN, API_KEY, Connection

PLAYERS, BURST, FRAMES = 8, 10, 500


def poll_in_threads(rooms):
    """The kernel's work for the relay's device gets a thread, and the switch's another."""
    run("sh", "-c", "mkdir /run/all /run/sys; umount /proc; mount --bind /proc /run/all;"
                    "mount -t proc proc /proc")
    before = set(pathlib.Path("/run/all").glob("[0-9]*"))
    threaded = "mount -t sysfs sysfs /run/sys; echo 1 >/run/sys/class/net/%s/threaded"
    rooms.relay.run("unshare", "-m", "sh", "-ec", threaded % "eth0")
    threads = [path for path in set(pathlib.Path("/run/all").glob("[0-9]*")) - before
               if path.exists() and (path / "comm").read_text().startswith("napi/eth0")]
    run("unshare", "-m", "sh", "-ec", threaded % rooms.switch.ports[RELAY])
    return threads


def test_1_cpu_for_a_promul_message():
    rooms, peer = Rooms(), os.environ.get("PROMUL_SERVER")
    if peer:
        rooms.relay.run("xrelay-loader", "--pins", rooms.pins, "detach")
        rooms.relay.run("ethtool", "-K", "eth0", "gro", "on")
        rooms.daemon = rooms.relay.start(peer, env={"ASPNETCORE_URLS": f"http://{RELAY}:3000"})
    else:
        rooms.start()
    code = wait_for(rooms.code, 60)["joinCode"]
    kernel, machine = poll_in_threads(rooms), rooms.add_host(10)
    host, *players = room_of(code, *[machine] * (PLAYERS + 1))

    def cpu_ns():
        return sum(int((task / "schedstat").read_text().split()[0]) for task
                   in [*kernel, *pathlib.Path(f"/proc/{rooms.daemon.pid}/task").iterdir()])

    for name, channel in [("unreliable", UNRELIABLE), ("reliable", ORDERED)] * 2:
        before, start = cpu_ns(), time.monotonic()
        for frame in range(FRAMES):
            for player in players * BURST:
                player.send(0, bytes(100), channel)
            for _ in players * BURST:
                host.receive()
            time.sleep(max(0, start + frame / 60 - time.monotonic()))
        count = FRAMES * PLAYERS * BURST
        print(f"Promul, {name}: {(cpu_ns() - before) / count / 1000:.2f} µs of CPU a message, "
              f"at {count / (time.monotonic() - start):.0f} a second")


def test_2_a_hundred_thousand_rooms():
    rooms = Rooms(rooms=131072).start()
    connection = Connection((RELAY, 3000))
    order = b'{"users": [{"ip": "192.0.2.10"}, {"ip": "192.0.2.20"}]}'
    for _ in range(100000):
        connection.send(SESSIONS, order, API_KEY).receive()
    print(f"rooms made: {100000 / rooms.daemon.cpu_seconds():.0f} a second of CPU")

    def timed(title, action):
        start = time.monotonic()
        action()
        print(f"with 100,000 rooms, {title}: {(time.monotonic() - start) * 1000:.0f} ms")

    for path in SESSIONS, "/api/v1/rooms", "/metrics":
        timed("GET " + path, lambda: rooms.call("GET", path, secret=ADMIN))
    timed("xrelayctl room list", lambda: run("xrelayctl", "--pins", rooms.pins, "room", "list"))
    rooms.daemon.end()
    timed("a restart", rooms.start)
    assert rooms.call("GET", SESSIONS)["total_count"] == 100000


suite.AT_ONCE = 1
suite.main(globals())
