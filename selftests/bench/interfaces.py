#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The CPU time of commands and HTTP routes, at a usual size and at ten times that.

"make bench" runs it.
"""
import json
import os
import select
import statistics
import subprocess
import time

import cpu
from fleet import Fleet
from mock_backend import MockBackend, Peers
from promul import ORDERED, room_of
from rig import PINS
from rooms import RELAY, SESSIONS, Rooms
from suite import run, wait_for
from tunnels import Echo, Tunnel, start_server_tunnel
from turn_servers import Clients, Xrelay
from web import ADMIN, API_KEY, Connection
from world_fleet import fresh_body, world_fleet

RUNS = 3


def table(what, usual, measure):
    """@measure yields titles and figures for a size."""
    small, large = dict(measure(usual)), dict(measure(10 * usual))
    print(f"{f'Milliseconds of CPU, by {what}':<56}{usual:10,}{10 * usual:10,}")
    for title in small:
        print(f"{title:<56}{small[title]:10.2f}{large[title]:10.2f}")


def command_ms(*command):
    process = subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, command
    return 1000 * (usage.ru_utime + usage.ru_stime)


def commands(pins, *lines):
    for line in lines:
        yield "xrelayctl " + line, command_ms("xrelayctl", "--pins", pins, *line.split())


def spent_ms(process, action, *arguments, **options):
    """Of its first thread, which is the one that everything else waits for."""
    before = cpu.thread_ns(process.pid)
    action(*arguments, **options)
    # A thread's time is brought up to date when it sleeps.
    time.sleep(0.001)
    return (cpu.thread_ns(process.pid) - before) / 1e6


def pages(process, address, *paths):
    connection = Connection(address)
    for path in paths:
        yield "GET " + path, statistics.median(
            spent_ms(process, lambda: connection.send(path, secret=ADMIN, method="GET").receive())
            for _ in range(RUNS))


def test_1_sessions():
    def measure(count):
        loader = "xrelay-loader", "--crypto", "portable"
        yield "xrelay-loader load", command_ms(*loader, "load", "--sessions", count, "--whitelist",
                                               count + 1000)
        run("bench", "fill", PINS, "basic", count)
        yield "xrelay-loader upgrade", command_ms(*loader, "upgrade")
        yield from commands(PINS, "session list", "--json session list", "stats", "metrics",
                            "config show", "state show")
        yield "xrelay-loader unload", command_ms("xrelay-loader", "unload")

    table("sessions", 20_000, measure)


def test_2_relays():
    def measure(count):
        fleet, relays = world_fleet(count)
        backend = fleet.backend(ROUTE_MATRIX_INTERVAL_MS=1000, ENABLE_RELAY_HISTORY=1).start()
        connection = Connection(backend.address)

        def hear_from_relays():
            for relay in relays:
                connection.send("/relay_update", fresh_body(relay)).receive()

        wait_for(lambda: hear_from_relays() or time.sleep(0.3) or backend.routes("r000", "r001"))
        yield "POST /relay_update", spent_ms(backend.process, hear_from_relays) / count
        yield from pages(backend.process, backend.address, "/", "/health", "/ready", "/status",
                         "/cost_matrix", "/route_matrix", "/relays", "/relay_data", "/costs",
                         "/active_relays", "/relay_counters/r000", "/relay_history/r000/r001",
                         "/metrics", "/api/v1/relays", "/api/v1/costs",
                         "/api/v1/routes?from=r000&to=r099")
        backend.process.end()
        yield from commands(PINS, "fleet list .")

    table("relays", 100, measure)


def longest_wait_ms(host, player, path):
    """By the clock, of reliable messages sent one at a time while the daemon answers."""
    connection, waits = Connection((RELAY, 3000)).send(path, secret=ADMIN, method="GET"), []
    while not waits or not select.select([connection.socket], [], [], 0)[0]:
        start = time.monotonic()
        player.send(0, b"hello", ORDERED)
        with player.lock:
            player.step(start)
        host.receive()
        waits.append(time.monotonic() - start)
    connection.receive()
    return 1000 * max(waits)


def test_3_rooms():
    rooms, made = Rooms(rooms=131072).start("--quota", 131072), 0
    order = {"users": [{"ip": "192.0.2.10"}, {"ip": "192.0.2.20"}]}
    connections = [Connection((RELAY, 3000)) for _ in range(50)]
    machine = rooms.add_host(10)

    def one_room():
        session = rooms.call("POST", SESSIONS, order)
        name, token = session["session_id"], session["session_users"][1]["authorization_token"]
        user = {"session_id": name, "user_ip": "192.0.2.30", "authorization_token": token}
        for method, path, body in [("POST", SESSIONS, order), ("GET", f"{SESSIONS}/{name}", None),
                                   ("POST", SESSIONS + ":authorize-user", user),
                                   ("POST", SESSIONS + ":revoke-user", user),
                                   ("PUT", "/session/create", None),
                                   ("PUT", "/session/join", {"joinCode": rooms.code()["joinCode"]}),
                                   ("DELETE", f"{SESSIONS}/{name}", None)]:
            yield f"{method} {path.replace(name, 'NAME')}", spent_ms(
                rooms.daemon, rooms.call, method, path, body, 204 if method == "DELETE" else 200)

    def measure(count):
        nonlocal made
        body = json.dumps(order).encode()
        for made in range(made + len(connections), count + 1, len(connections)):
            for connection in [each.send(SESSIONS, body, API_KEY) for each in connections]:
                connection.receive()
        yield from one_room()
        yield from pages(rooms.daemon, (RELAY, 3000), "/health", "/metrics", SESSIONS)
        # Lists are rationed.
        time.sleep(count / 100_000)
        yield from commands(rooms.pins, "room list", "--json room list")
        talkers = room_of(rooms.code()["joinCode"], machine, machine)
        for path in "/metrics", "/api/v1/rooms":
            yield f"(clock) a reliable message during {path}", longest_wait_ms(*talkers, path)

    table("rooms", 10_000, measure)


def test_4_turn():
    def measure(count):
        with Xrelay() as server, Clients(count) as clients:
            clients.all("allocate")
            clients.all("bind")
            yield from commands(PINS, "turn list", "--json turn list", "turn usage")
            with server.relay.inside():
                yield from pages(server.daemon, ("127.0.0.1", 9641), "/health", "/metrics")

    table("allocations", 1600, measure)


def test_5_agent():
    mock = MockBackend()
    everyone = Peers(mock, 1000) and mock.fields["peers"]
    mock.fields["peers"] = []
    agent = mock.relay.start_agent(XRELAY_METRICS_LISTEN="127.0.0.1:9640")

    def measure(count):
        mock.fields["peers"] = everyone[:count]
        mock.next_update()
        before = cpu.cpu_ns(agent.pid)
        time.sleep(1)
        yield "a second of the agent", (cpu.cpu_ns(agent.pid) - before) / 1e6
        with mock.relay.host.inside():
            yield from pages(agent, ("127.0.0.1", 9640), "/health", "/metrics")
        yield from commands(mock.relay.pins, "peer list")

    table("peers", 100, measure)


def test_6_tunnel():
    fleet, tunnels, rounds = Fleet(1).start(), [], 60
    names = [f"p{number}" for number in range(100)]
    far_end = start_server_tunnel(fleet, *(f"--invite={name}" for name in names))
    game = fleet.client.udp()
    game.settimeout(10)
    Echo(fleet.server)

    def echo(count):
        for port in range(count):
            game.sendto(bytes(100), ("127.0.0.1", 10000 + port))
        for _ in range(count):
            game.recv(2000)

    def measure(count):
        tunnels.extend(Tunnel(fleet, names[number], port=10000 + number)
                       for number in range(len(tunnels), count))
        wait_for(lambda: all(tunnel.way for tunnel in tunnels))
        echo(count)
        ends = {"the server's": [far_end.pid], "a player's": [each.process.pid for each in tunnels]}
        before, start = {end: cpu.cpu_ns(*pids) for end, pids in ends.items()}, time.monotonic()
        for frame in range(rounds):
            echo(count)
            time.sleep(max(0, start + frame / 60 - time.monotonic()))
        for end, pids in ends.items():
            yield (f"1,000 datagrams through {end} tunnel",
                   (cpu.cpu_ns(*pids) - before[end]) / (2000 * rounds * count))

    table("players at 60 Hz", 10, measure)


cpu.main(globals())
