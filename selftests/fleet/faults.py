#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Faults, while one relay carries numbered traffic on every protocol."""
import glob
import os
import pathlib
import random
import struct
import time

import stun
from games import STAMP, tagged
from rooms import RELAY, SESSIONS
from scene import DAY, ROUTE_PORT, Flow, Route, Scene, start_redis
from suite import main, run, wait_for
from turn import credentials
from turn_client import exchange
from web import API_KEY

# Far fewer frames than a veth's ring holds.
BURST = 32


def serves_newcomers(scene):
    """It asks each daemon for something new."""
    assert scene.match.slice() == ["r1"]
    scene.renew_call()
    exchange(*scene.turn.call())
    for protocol, join in ("edgegap", scene.join_edgegap), ("promul", scene.join_promul):
        scene.remove(protocol)
        join()
    scene.is_whole()


def restart_rooms(scene, meanwhile):
    """Promul's connections end with the daemon, but their room does not."""
    scene.remove("promul")
    scene.rooms.daemon.end()
    meanwhile()
    scene.start_rooms()
    wait_for(lambda: all(member.closed for member in scene.promul))
    scene.join_promul(scene.code)


def test_each_daemon_is_killed_and_then_all_of_them():
    scene = Scene().with_backend()

    def start_redis_again():
        scene.redis = start_redis()

    daemons = [(lambda: scene.redis, start_redis_again),
               (lambda: scene.backend.process, scene.backend.start),
               (lambda: scene.relay.agent,
                lambda: scene.relay.start_agent().says("is in the fleet")),
               (lambda: scene.turn.daemon, scene.start_turn)]
    for process, start in daemons:
        process().end()
        scene.is_whole()
        start()
        scene.is_whole()
    restart_rooms(scene, scene.is_whole)
    scene.is_whole()

    for process, _ in daemons:
        process().end()
    restart_rooms(scene, scene.is_whole)
    for _, start in daemons:
        start()
    wait_for(lambda: scene.backend.metric("xrelay_backend_redis_connected"))
    serves_newcomers(scene)


def test_the_program_is_upgraded():
    scene = Scene().with_backend()

    def attached():
        return scene.relay.host.run("ip", "link", "show", "eth0").split("prog/xdp id")[1].split()[0]

    for _ in range(2):
        before = attached()
        scene.relay.loader("upgrade")
        assert attached() != before
        scene.is_whole()
    serves_newcomers(scene)


def test_the_link_flaps():
    scene = Scene().with_backend()
    # The cable is pulled, and then the device itself is taken down.
    for command, device in (run, scene.fleet.switch.ports[RELAY]), (scene.relay.host.run, "eth0"):
        with scene.lock:
            scene.check()
            command("ip", "link", "set", device, "down")
        scene.goes_on(5)
        assert scene.unchecked().keys() == scene.flows.keys()
        command("ip", "link", "set", device, "up")
        scene.wait_for_link()
        scene.excuse(*scene.flows)
        scene.is_whole()
    serves_newcomers(scene)


class WallClock:
    """Of the programs that are started with @env. Their monotonic clock stays true."""

    def __init__(self, name):
        self.path = pathlib.Path(name).absolute()
        self.env = {"LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")[0],
                    "FAKETIME_TIMESTAMP_FILE": self.path, "FAKETIME_NO_CACHE": 1,
                    "FAKETIME_DONT_FAKE_MONOTONIC": 1, "FAKETIME_FORCE_MONOTONIC_FIX": 0}
        self.step(0)

    def step(self, offset):
        pathlib.Path("next").write_text(f"{offset:+d}\n")
        os.rename("next", self.path)


def scene_with_clocks():
    # libfaketime names its shared memory after the process id.
    run("mount", "-t", "tmpfs", "tmpfs", "/dev/shm")
    relays, backends = WallClock("relay-clock"), WallClock("backend-clock")
    return Scene(env=relays.env).with_backend(**backends.env), relays, backends


def relay_follows(scene, offset):
    def relays_offset():
        return scene.relay.ctl("state", "show")["timestamp"] - time.time()

    wait_for(lambda: abs(relays_offset() - offset) < 100)


def test_the_wall_clock_of_the_relays_host_steps():
    scene, clock, _ = scene_with_clocks()
    clock.step(400 * DAY)
    scene.relay.agent.says("its clock is over 10 s from the backend's")
    scene.turn.client().allocate(code=401)
    for offset in 400 * DAY, -400 * DAY, 0:
        clock.step(offset)
        # Long enough for what the daemons do once a second.
        scene.goes_on(75)
        scene.check()
        scene.renew_call()
        relay_follows(scene, 0)
    wait_for(lambda: scene.relay.agent.log.count("is in the fleet") > 1)
    serves_newcomers(scene)


def test_the_wall_clock_of_the_whole_fleet_steps():
    scene, *clocks = scene_with_clocks()

    def step(offset):
        for clock in clocks:
            clock.step(offset)
        relay_follows(scene, offset)

    # No step forward is as long as the 1,000 s that a whitelist entry lasts.
    for offset in 900, 0, -900, 0:
        step(offset)
        scene.is_whole()
        assert scene.match.slice() == ["r1"]
    serves_newcomers(scene)

    # One that is longer cuts a route's ends off until they ping again, and touches nothing else.
    scene.remove("route")
    with scene.lock:
        scene.check()
        step(2000)
        scene.flows["match"].send_next()
        wait_for(lambda: scene.relay.counter("whitelist_entry_expired"))
        scene.excuse("match")
        match = scene.flows.pop("match")
    scene.is_whole()
    for end in scene.match.server, scene.match.client:
        end.fetch()
    assert scene.match.slice() == ["r1"]
    with scene.lock:
        scene.flows["match"] = match
    scene.is_whole()


def test_every_table_is_filled():
    scene = Scene(turn=("--relay-ports", "50000-50007")).with_backend(
        ("--sessions", 16, "--whitelist", 16, "--reserve", 4, "--rooms", 8))
    relay, rooms = scene.relay, scene.rooms

    # The match and the route each hold a session and two places in the whitelist.
    ends = Route(scene.client, scene.server, scene.key)
    for _ in range(40):
        ends.request()
    wait_for(lambda: relay.counter("route_session_table_full") == 40 - 14)
    sockets = [scene.client.udp(0, scene.client.address) for _ in range(60)]
    for sock in sockets[:40]:
        Route.ping(sock)
    wait_for(lambda: relay.counter("route_whitelist_full") == 40 - 10)
    for sock in sockets[40:]:
        Route.ping(sock, is_server=True)
    wait_for(lambda: relay.counter("route_whitelist_full") == 40 - 10 + 20 - 4)
    scene.is_whole()

    def order(path, **body):
        return rooms.ask("POST", path, body, {"Authorization": "token " + API_KEY})

    user = {"ip": scene.client.address}
    made = [order(SESSIONS, users=[user]) for _ in range(10)]
    assert [answer.status for answer in made] == [200] * 6 + [503] * 4
    assert rooms.ask("PUT", "/session/create").status == 503
    # Of 32 members, the two rooms in use have four and the new ones six.
    assert [order(SESSIONS + ":authorize-user", session_id=made[0].json["session_id"],
                  user_ip=user["ip"]).status for _ in range(30)] == [200] * 22 + [503] * 8
    scene.is_whole()

    clients = [scene.turn.client(user=credentials(f"user{n}")).allocate(code=200 if n < 7 else 508)
               for n in range(12)]
    scene.is_whole()
    # Those who have a place can renew it in a full table.
    assert scene.match.slice() == ["r1"]
    scene.renew_call()

    clients[0].refresh(0)
    for answer in made[:2]:
        rooms.call("DELETE", f"{SESSIONS}/{answer.json['session_id']}", status=204)
    serves_newcomers(scene)


def flood(scene, send, count):
    """Waits for the relay after each burst, so that no queue of the test's network overflows."""
    for number in range(count):
        send()
        if number % BURST == BURST - 1 or number == count - 1:
            Route.ping(scene.fence.client)
            Route.read(scene.fence.client)


def scene_with_stranger(**options):
    scene = Scene(**options).with_backend()
    scene.stranger = scene.fleet.switch.add_host("stranger", "192.0.2.66")
    scene.fence = Route(scene.stranger, scene.server, scene.key)
    return scene


def test_a_flood_of_junk():
    scene, chance = scene_with_stranger(), random.Random(1)
    sockets = [scene.stranger.udp() for _ in range(16)]
    # Half of it begins as a packet of that port's protocol would.
    heads = {40000: lambda: bytes([chance.randrange(16)]) + STAMP,
             8888: lambda: chance.randbytes(8) + bytes([chance.randrange(3)]),
             9999: lambda: chance.randbytes(8) + bytes([chance.randrange(3)]),
             4098: lambda: bytes([chance.randrange(18)]),
             3478: lambda: chance.choice([b"\x40\x00", stun.encode(stun.ALLOCATE, stun.UDP)[:8]]),
             scene.call[0].address[1]: lambda: b""}

    def send():
        port = chance.choice(list(heads))
        size = chance.choice([chance.randrange(64), chance.randrange(1400)])
        chance.choice(sockets).sendto(heads[port]() * chance.randrange(2) + chance.randbytes(size),
                                      (RELAY, port))

    flood(scene, send, 60000)
    scene.is_whole()
    drops = scene.relay.ctl("stats")["drops"]
    for reason in ("basic_packet_filter_dropped_packet", "not_in_whitelist", "edgegap_unauthorised",
                   "edgegap_malformed", "turn_malformed", "turn_no_permission"):
        assert drops[reason], drops
    assert scene.relay.counter("promul_peer_unknown")
    serves_newcomers(scene)


def first_packets(scene):
    """For each protocol, the socket of its upward flow and that flow's first packet."""
    data, player, member = Flow.payload(0), scene.edgegap[1], scene.promul[1]
    client, peer = scene.call
    return {"route": (scene.route.client, tagged(3, scene.route.session, 1, data)),
            "edgegap": (player.socket, player.tokens + b"\x02" + data),
            "promul": (member.socket, struct.pack("<BBQ", 1 | member.number << 5, 0, 0) + data),
            "turn": (client.socket, stun.channel_data(client.channels[peer.address], data, False))}


def test_a_flood_of_replays():
    scene = scene_with_stranger()
    packets, thief = first_packets(scene), scene.stranger.udp()

    # From another address, nothing is delivered.
    for sock, packet in *packets.values(), (scene.route.client, scene.route.session.request):
        flood(scene, lambda: thief.sendto(packet, sock.getpeername()), 2000)
    scene.is_whole()
    assert {flow.arrivals[0] for flow in scene.flows.values()} == {1}

    # From the sender's own, only a route can tell. These stay within every burst allowance.
    for sock, packet in packets.values():
        flood(scene, lambda: sock.send(packet), 2000)
    scene.is_whole()
    assert {name: scene.flows[name + " up"].arrivals[0] for name in packets} == {
        "route": 1, "edgegap": 2001, "promul": 2001, "turn": 2001}
    assert scene.relay.counter("client_to_server_packet_already_received") == 2000

    # A request is passed on again, but must not reopen the session's windows.
    down, up = scene.flows["route down"], scene.flows["route up"]
    scene.remove("route")
    for packet in scene.route.session.request, packets["route"][1]:
        scene.route.client.sendto(packet, ROUTE_PORT)
    assert Route.read(scene.route.server)[0] == 1
    wait_for(lambda: scene.relay.counter("client_to_server_packet_already_received") == 2001)
    scene.add("route", up, down)
    serves_newcomers(scene)


def test_replays_take_from_the_rate_of_their_sender_alone():
    scene = scene_with_stranger(rooms=("--packet-rate", 200), turn=("--packet-rate", 200))
    packets = first_packets(scene)

    def over_rate():
        drops = scene.relay.ctl("stats")["drops"]
        return drops["room_sender_rate"] + drops["turn_rate"]

    for protocol in "edgegap", "turn", "promul":
        (sock, packet), before = packets[protocol], over_rate()
        flow = scene.flows[protocol + " up"]
        with scene.lock:
            scene.check()
            del scene.flows[protocol + " up"]
        wait_for(lambda: flood(scene, lambda: sock.send(packet), 1000) or over_rate() > before)
        scene.is_whole()
        flow.collect()
        assert flow.arrivals[0] > 200


main(globals())
