#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Traffic on all protocols for MINUTES, while sessions, rooms and allocations come and go.

Nothing may be lost, and nothing may grow once the first of what was abandoned has expired.
"""
import contextlib
import json
import os
import pathlib
import socket
import sys
import time

import control
import suite
from games import ROUTE, STAMP, End, open_token, tagged
from promul import DATA, room_of
from rooms import SESSIONS, edgegap_peers
from scene import ROUTE_PORT, Route, Scene
from suite import run, wait_for
from turn import credentials
from turn_client import exchange
from web import API_KEY, Connection

SECONDS = float(os.environ.get("MINUTES", 20)) * 60
# Of all that is abandoned.
LIFETIME = 60
WARM_UP = 4 * LIFETIME
ROUND_SECONDS, SAMPLE_SECONDS = 0.25, 10


def churn_route(scene, ends, number):
    tickets = scene.backend.new_session(server_address="%s:%d" % ends.server.getsockname(),
                                        relays_only=True, label=f"player {number}")
    for host, ticket in (scene.server, "server_ticket"), (scene.client, "client_ticket"):
        with host.inside():
            update = End(tickets[ticket]).update(scene.backend,
                                                 {control.relay_id("%s:%d" % ROUTE_PORT): 1})
    assert update.kind == ROUTE
    ends.client.send(b"\x01" + STAMP + b"".join(update.tokens[1:]))
    assert ends.read(ends.server)[0] == 1
    session = open_token(update.tokens[0], update.token_key)
    # An end that never sent would leave the whitelist.
    for kind, source, target in (3, ends.client, ends.server), (4, ends.server, ends.client):
        source.send(tagged(kind, session, 1, b"hello"))
        assert ends.read(target)[43:] == b"hello"


def churn_edgegap(scene, abandon):
    session = scene.rooms.session(scene.server.address, scene.client.address)
    host, player = edgegap_peers(session, scene.server, scene.client)
    player.reaches(host)
    for peer in host, player:
        sock, peer.socket = peer.socket, None
        sock.shutdown(socket.SHUT_RDWR)
    if not abandon:
        scene.rooms.call("DELETE", f"{SESSIONS}/{session['session_id']}", status=204)


def churn_promul(scene, abandon):
    code = scene.rooms.ask("PUT", "/session/create", secret=API_KEY).json["joinCode"]
    host, player = room_of(code, scene.server, scene.client)
    player.send(0, bytes(3000))
    assert host.receive() == (DATA, 1, bytes(3000))
    for member in player, host:
        if abandon:
            member.closed = "abandoned"
        else:
            member.leave()


def churn_turn(scene, number, abandon):
    transport = ("udp", "udp", "tcp")[number % 3]
    # An abandoned allocation keeps its client's port.
    client, peer = scene.turn.call(transport, user=credentials(f"user{number}"),
                                   port=10000 + number % 20000)
    with contextlib.closing(client.socket), contextlib.closing(peer.socket):
        exchange(client, peer)
        if not abandon:
            client.refresh(0)


def map_figures(pins):
    figures = {"maps KiB": 0}
    for pin in sorted(pathlib.Path(pins).iterdir()):
        if pin.name not in ("prog", "link"):
            about = json.loads(run("bpftool", "-j", "map", "show", "pinned", pin))
            figures["maps KiB"] += about["bytes_memlock"] // 1024
            if "hash" in about["type"]:
                figures[pin.name + " entries"] = len(json.loads(
                    run("bpftool", "-j", "map", "dump", "pinned", pin)))
    return figures


def sample(scene):
    figures = map_figures(scene.relay.pins)
    for name, process in {"agent": scene.relay.agent, "backend": scene.backend.process,
                          "rooms": scene.rooms.daemon, "turn": scene.turn.daemon,
                          "redis": scene.redis}.items():
        figures[name + " RSS KiB"] = int(process.memory_mib() * 1024)
        figures[name + " data KiB"] = int(process.memory_mib("VmData") * 1024)
        figures[name + " descriptors"] = len(os.listdir(f"/proc/{process.pid}/fd"))
    return figures


def allowance(name, early):
    """What is alive at a time follows the machine's pace, so the end checks counts exactly."""
    return 512 if name.endswith("KiB") else early // 2


def keep_alive(scene):
    scene.renew_call()
    assert scene.match.slice() == ["r1"]
    scene.is_whole()


def warm_up_backend(scene):
    """Its table of tickets has 4,096 pages, and each becomes resident as one first lands there."""
    order = b'{"server_address": "192.0.2.20:50002"}'
    for _ in range(12):
        connection = Connection(scene.backend.address)
        for _ in range(1000):
            tickets = json.loads(connection.send("/api/v1/sessions", order, API_KEY).receive())
            for end in "client_ticket", "server_ticket":
                connection.send("/api/v1/update", End(tickets[end]).report()).receive()
        keep_alive(scene)


def churn(scene, ends):
    """Returns the samples from after the warm-up."""
    start, samples, number = time.monotonic(), [], 0
    while (now := time.monotonic()) < start + SECONDS:
        while (began := time.monotonic()) < now + SAMPLE_SECONDS:
            number += 1
            abandon = number % 10 == 0
            churn_route(scene, ends, number)
            churn_edgegap(scene, abandon)
            churn_promul(scene, abandon)
            churn_turn(scene, number, abandon)
            time.sleep(max(0, began + ROUND_SECONDS - time.monotonic()))
        keep_alive(scene)
        if now > start + WARM_UP:
            samples.append(sample(scene))
    print(f"{number} each of sessions, Edgegap's rooms, Promul's rooms and allocations")
    return samples


def test_nothing_is_lost_and_nothing_grows():
    scene = Scene(rooms=("--idle-seconds", LIFETIME),
                  turn=("--max-lifetime", LIFETIME, "--permission-lifetime", LIFETIME,
                        "--channel-lifetime", LIFETIME)).with_backend(
        XRELAY_TOKEN_SECONDS=LIFETIME, XRELAY_HISTORY_SECONDS=LIFETIME, XRELAY_HISTORY_SLICES=1000)
    ends = Route(scene.client, scene.server, scene.key)
    idle = sample(scene)
    warm_up_backend(scene)
    samples = churn(scene, ends)

    def left_over():
        keep_alive(scene)
        return {name: count for name, count in sample(scene).items()
                if count > idle[name] and not name.endswith("KiB")}

    with contextlib.suppress(AssertionError):
        wait_for(lambda: not left_over(), 3 * LIFETIME)
    end, third, grown = sample(scene), len(samples) // 3, []
    print(f"{sum(len(flow.arrivals) for flow in scene.flows.values())} numbered datagrams")
    print(f"{'':28}{'at first':>10}{'early peak':>12}{'late peak':>12}{'at last':>10}")
    for name in idle:
        early, late = (max(figures[name] for figures in part)
                       for part in (samples[:third], samples[-third:]))
        print(f"{name:28}{idle[name]:10}{early:12}{late:12}{end[name]:10}")
        if late > early + allowance(name, early):
            grown.append(name)
    assert not grown, grown
    assert not (left := left_over()), left


if SECONDS < WARM_UP + LIFETIME:
    sys.exit("give MINUTES=5 or more: the first four are a warm-up")
suite.TEST_SECONDS += int(SECONDS) + 600
suite.main(globals())
