#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the agent and the backend cost. "make bench" runs it."""
import os
import resource
import select
import statistics
import subprocess
import time

import suite
from backend import ADMIN, API_KEY
from games import End
from mock_backend import MockBackend, Peers
from suite import wait_for
from web import Connection
from world_fleet import fresh_body, world_fleet

RELAYS, SECONDS = 1000, 10


def relay_load(relays, connections, seconds):
    """One update a millisecond. Returns how long after it was due each was answered."""
    poller, waiting, delays, start = select.epoll(), {}, [], time.monotonic()
    for connection in connections:
        poller.register(connection.socket, select.EPOLLIN)
    sent, total = 0, seconds * RELAYS
    while len(delays) < total:
        due = start + sent / RELAYS
        if sent < total and due <= time.monotonic():
            connection = connections[sent % RELAYS]
            connection.send("/relay_update", fresh_body(relays[sent % RELAYS]))
            waiting[connection.socket.fileno()], sent = (connection, due), sent + 1
        elif select.select([poller], [], [], max(0, due - time.monotonic()))[0]:
            for number, _ in poller.poll(0):
                connection, was_due = waiting.pop(number)
                connection.receive()
                delays.append((time.monotonic() - was_due) * 1000)
    return sorted(delays)


def test_1_optimize():
    for relays in 100, 1000:
        subprocess.run(f"world {relays} 1 >costs", shell=True, check=True)
        runs = []
        for _ in range(5):
            with open("costs") as costs, open("routes", "w") as routes:
                process = subprocess.Popen(os.environ.get("OPTIMIZER", "xrelay-backend optimize"
                                                          ).split(), stdin=costs, stdout=routes)
            usage = resource.struct_rusage(os.wait4(process.pid, 0)[2])
            runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
        print("optimize, %d relays: %.3f s of CPU, %.0f MiB" % (relays, *sorted(runs)[2]))


def test_2_relay_updates():
    fleet, relays = world_fleet(RELAYS)
    backend = fleet.backend(ROUTE_MATRIX_INTERVAL_MS=1000).start()
    connections = [Connection(backend.address) for _ in relays]
    relay_load(relays, connections, 3)
    cpu = backend.process.cpu_seconds()
    delays = relay_load(relays, connections, SECONDS)
    print(f"relay updates, {RELAYS} a second: median {statistics.median(delays):.2f} ms, "
          f"99th percentile {delays[len(delays) * 99 // 100]:.1f} ms, worst {delays[-1]:.1f} ms; "
          f"{(backend.process.cpu_seconds() - cpu) / SECONDS:.0%} of a CPU, "
          f"{backend.process.memory_mib('VmHWM'):.0f} MiB")
    for path in ("/route_matrix", "/cost_matrix", "/costs", "/metrics", "/relays", "/relay_data",
                 "/api/v1/relays", "/api/v1/costs", "/api/v1/routes?from=r000&to=r999"):
        times = []
        for _ in range(5):
            start = time.monotonic()
            connections[0].send(path, secret=ADMIN, method="GET").receive()
            times.append((time.monotonic() - start) * 1000)
        print(f"GET {path}: {statistics.median(times):.1f} ms")


def rate(backend, requests, **options):
    """Per second of the backend's CPU. Each of 64 connections has one request under way."""
    connections = [Connection(backend.address) for _ in range(64)]
    cpu = backend.process.cpu_seconds()
    for first in range(0, len(requests), len(connections)):
        for connection in [connection.send(*request, **options) for connection, request
                           in zip(connections, requests[first:first + len(connections)])]:
            connection.receive()
    return len(requests) / (backend.process.cpu_seconds() - cpu)


def test_3_game_updates():
    fleet, relays = world_fleet(RELAYS)
    backend = fleet.backend(ROUTE_MATRIX_INTERVAL_MS=20000).start()
    connection = Connection(backend.address)

    def hear_from_relays():
        for relay in relays:
            connection.send("/relay_update", fresh_body(relay)).receive()

    wait_for(lambda: hear_from_relays() or time.sleep(1) or backend.routes("r000", "r001"))
    End(backend.new_session()["server_ticket"]).update(
        backend, {relay.id: 1 + n for n, relay in enumerate(relays[-8:])})
    clients = [End(backend.new_session(label=f"p{n}")["client_ticket"]) for n in range(2000)]
    near = [{relay.id: 10 + 3 * k for k, relay in enumerate(relays[n % 900:][:16])}
            for n in range(len(clients))]
    for title, flags in ("a new route", 0), ("continue", 0), ("continue, with relays to ping", 1):
        time.sleep(2)
        hear_from_relays()
        reports = [client.report(paths, flags=flags) for _ in range(12)
                   for client, paths in zip(clients, near)]
        print(f"game updates, {title}: "
              f"{rate(backend, [('/api/v1/update', body) for body in reports]):.0f} a second")
        for client, paths in zip(clients, near):
            assert client.update(backend, paths).tokens
    order = "/api/v1/sessions", b'{"server_address": "192.0.2.20:50000", "label": "player"}'
    print(f"sessions: {rate(backend, [order] * 40000, secret=API_KEY):.0f} a second")


def test_4_agent():
    mock = MockBackend()
    peers = Peers(mock, 1024)
    agent = mock.relay.start_agent()
    mock.next_update(3)
    cpu, pings = agent.cpu_seconds(), peers.pings
    time.sleep(SECONDS)
    print(f"agent, 1,024 peers: {(agent.cpu_seconds() - cpu) / SECONDS:.1%} of a CPU for "
          f"{(peers.pings - pings) / SECONDS:.0f} pings a second, {agent.memory_mib():.0f} MiB")


suite.AT_ONCE = 1
suite.main(globals())
