#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""One relay that carries numbered traffic on every protocol at once.

  client ---+--- r1 ---+--- server
  stranger -+          +--- the backend and Redis
"""
import base64
import contextlib
import hashlib
import itertools
import os
import queue
import socket
import struct
import threading
import time
import types

import control
from fleet import Fleet, Relay
from games import STAMP, Match, tagged
from promul import DATA, UNRELIABLE, room_of
from rooms import RELAY, Rooms, edgegap_peers
from suite import Process, wait_for
from turn import Turn
from turn_client import PATIENCE, exchange

ROUTE_PORT = RELAY, 40000
PING_KEY = b"the ping key of the test's fleet"
CAPACITIES = "--sessions", 1000, "--reserve", 10, "--rooms", 1000
DAY = 86400


class Flow:
    """Numbered datagrams of many sizes. @receive must raise, not wait, if there is none."""

    def __init__(self, send, receive):
        self.send, self.receive = send, receive
        self.arrivals, self.checked = [], 0

    @staticmethod
    def payload(number):
        return b"%0*d" % (8 + number * 37 % 900, number)

    def send_next(self):
        self.arrivals.append(0)
        self.send(self.payload(len(self.arrivals) - 1))

    def collect(self):
        with contextlib.suppress(BlockingIOError, queue.Empty):
            while True:
                payload = self.receive()
                assert payload == self.payload(int(payload)), payload
                self.arrivals[int(payload)] += 1

    def unchecked(self):
        """Numbers that have not arrived exactly once, with how often they have."""
        return {number: count for number, count in
                enumerate(self.arrivals[self.checked:], self.checked) if count != 1}


class Route:
    """Two ends on the whitelist, with tokens that no backend has to renew."""

    def __init__(self, client, server, key):
        self.key, self.sequences = key, itertools.count(1)
        self.client, self.server = (host.udp(0, host.address) for host in (client, server))
        for sock, is_server in (self.client, False), (self.server, True):
            sock.connect(ROUTE_PORT)
            self.ping(sock, is_server)
            assert self.read(sock)[0] == (14 if is_server else 10)

    @staticmethod
    def read(sock, seconds=PATIENCE):
        sock.settimeout(seconds)
        return sock.recv(2000)

    @staticmethod
    def ping(sock, is_server=False):
        address, port = sock.getsockname()
        expiry = struct.pack("<Q", int(time.time()) + DAY)
        claim = socket.inet_aton(address) + socket.inet_aton(RELAY) + struct.pack(
            "!HH", port if is_server else 0, ROUTE_PORT[1])
        head = b"\x0d" + STAMP + bytes(8) if is_server else b"\x09" + STAMP + bytes(16)
        sock.sendto(head + expiry + hashlib.sha256(PING_KEY + expiry + claim).digest(), ROUTE_PORT)

    def request(self):
        """For a new session, which it returns."""
        session = types.SimpleNamespace(key=os.urandom(32), version=0,
                                        session_id=int.from_bytes(os.urandom(8), "little"))
        address, port = self.server.getsockname()
        token = struct.pack("<32sQQ8x4s4s2s5x", session.key, int(time.time()) + DAY,
                            session.session_id, socket.inet_aton(address),
                            socket.inet_aton(self.client.getsockname()[0]), port.to_bytes(2, "big"))
        session.request = b"\x01" + STAMP + control.seal(token, self.key) + bytes(111)
        self.client.send(session.request)
        return session

    def open(self):
        self.session = self.request()
        assert self.read(self.server)[0] == 1
        return self

    def flow(self, kind, source, target):
        return Flow(
            lambda data: source.send(tagged(kind, self.session, next(self.sequences), data)),
            lambda: self.read(target, 0)[43:])


class SharedRooms(Rooms):
    def __init__(self, relay):
        self.relay, self.pins = relay.host, relay.pins


class SharedTurn(Turn):
    def __init__(self, relay, clients, peers):
        self.relay, self.pins, self.clients, self.peers = relay.host, relay.pins, clients, peers


def start_redis():
    server = Process("redis-server", "--save", "", "--bind", "127.0.0.1")
    server.says("Ready to accept")
    return server


class Scene:
    """Flows are named PROTOCOL up and PROTOCOL down; "match" goes both ways by a backend's route.

    One thread sends and receives them all, and stands still while @lock is held.
    """

    def __init__(self, rooms=(), turn=(), env=None, pause=0.02):
        self.options, self.env, self.pause = {"rooms": rooms, "turn": turn}, env or {}, pause
        self.flows, self.lock, self.rounds = {}, threading.RLock(), 0
        self.fleet = Fleet(1)
        self.client, self.server = self.fleet.client, self.fleet.server

    def with_backend(self, capacities=CAPACITIES, **backend_env):
        self.redis = start_redis()
        self.fleet.start(agent=self.env, capacities=capacities, REDIS_HOSTNAME="127.0.0.1:6379",
                         PING_KEY=control.text(PING_KEY), **backend_env)
        self.relay, self.backend = self.fleet["r1"], self.fleet.backend
        self.relay.agent.says("is in the fleet")
        private, public, backend = (base64.b64decode(self.relay.env[f"RELAY_{name}_KEY"])
                                    for name in ("PRIVATE", "PUBLIC", "BACKEND_PUBLIC"))
        self.key = control.shared_digest(private, backend, public, backend)[:32]
        self.join_match()
        return self.start()

    def with_stored_key(self, folder):
        self.relay, self.key = Relay(self.fleet.hosts[0], {}, CAPACITIES), os.urandom(32)
        os.mkdir(folder, 0o700)
        for name, key in ("1", self.key), ("ping", PING_KEY):
            with open(os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                file.write(key.hex())
        self.relay.ctl("key", "add", 1, folder + "/1")
        self.relay.ctl("config", "set", "public_address=" + RELAY, "port=40000", "key_id=1")
        self.relay.ctl("state", "set", "timestamp=now", f"ping_key=@{folder}/ping")
        return self.start()

    def start(self):
        self.rooms = SharedRooms(self.relay)
        self.turn = SharedTurn(self.relay, self.client, self.server)
        self.start_rooms()
        self.start_turn()
        for join in self.join_route, self.join_edgegap, self.join_turn, self.join_promul:
            join()
        self.pump = threading.Thread(target=self.play, daemon=True)
        self.pump.start()
        self.is_whole()
        return self

    def start_rooms(self):
        self.rooms.launch("--address", RELAY, *self.options["rooms"], **self.env)
        wait_for(lambda: self.rooms.ask("GET", "/health").status == 200, 120)

    def start_turn(self):
        self.turn.start(*self.options["turn"], addresses=[RELAY], **self.env)

    def add(self, protocol, up, down):
        with self.lock:
            self.flows.update({protocol + " up": up, protocol + " down": down})

    def remove(self, protocol):
        with self.lock:
            self.check()
            del self.flows[protocol + " up"], self.flows[protocol + " down"]

    def join_match(self):
        self.match = match = Match(self.backend, self.client, self.server)
        match.playing = False
        assert match.slice() == ["r1"]

        def receive():
            if not match.client.received:
                raise queue.Empty
            return Flow.payload(match.client.received.pop(0))

        self.flows["match"] = Flow(lambda data: match.client.socket.sendto(
            tagged(3, match.route, next(match.client.numbers), data), ROUTE_PORT), receive)

    def join_route(self):
        self.route = route = Route(self.client, self.server, self.key).open()
        self.add("route", route.flow(3, route.client, route.server),
                 route.flow(4, route.server, route.client))

    def join_edgegap(self):
        session = self.rooms.session(self.server.address, self.client.address)
        self.edgegap = host, player = edgegap_peers(session, self.server, self.client)
        seat = player.reaches(host)
        self.add("edgegap", Flow(player.send, lambda: host.data.get_nowait()[4:]),
                 Flow(lambda data: host.send(data, seat), player.data.get_nowait))

    def join_promul(self, code=None):
        self.code = code or self.rooms.code()["joinCode"]
        self.promul = host, player = room_of(self.code, self.server, self.client)

        def flow(source, target):
            def by_xdp():
                before = self.relay.counter("promul_forwarded")
                source.send(target.id, b"hello", UNRELIABLE)
                assert target.receive() == (DATA, source.id, b"hello")
                return self.relay.counter("promul_forwarded") > before

            wait_for(by_xdp)
            return Flow(lambda data: source.send(target.id, data, UNRELIABLE),
                        lambda: target.messages.get_nowait()[2])

        self.add("promul", flow(player, host), flow(host, player))

    def join_turn(self):
        self.call = client, peer = self.turn.call()
        self.turn.warm_up(lambda: exchange(client, peer))
        self.add("turn",
                 Flow(lambda data: client.send(peer.address, data), lambda: peer.receive(0)[1]),
                 Flow(lambda data: peer.send(client.address, data), lambda: client.receive(0)[1]))

    def renew_call(self):
        client, peer = self.call
        with self.lock:
            client.challenge()
            client.refresh()
            client.bind(peer.address)

    def play(self):
        while True:
            with self.lock:
                for flow in self.flows.values():
                    flow.send_next()
                    flow.collect()
                self.rounds += 1
            time.sleep(self.pause)

    def goes_on(self, rounds=20):
        enough = self.rounds + rounds
        wait_for(lambda: self.rounds >= enough or not self.pump.is_alive(), 120)
        assert self.pump.is_alive()

    def unchecked(self):
        with self.lock:
            for flow in self.flows.values():
                flow.collect()
            return {name: odd for name, flow in self.flows.items() if (odd := flow.unchecked())}

    def check(self, expected=None):
        """All that was sent since the last check has arrived once, or as often as @expected."""
        with self.lock:
            with contextlib.suppress(AssertionError):
                wait_for(lambda: self.unchecked() == (expected or {}), PATIENCE)
            assert self.unchecked() == (expected or {}), f"arrivals by number: {self.unchecked()}"
            self.excuse(*self.flows)

    def excuse(self, *names):
        with self.lock:
            for name in names:
                self.flows[name].checked = len(self.flows[name].arrivals)

    def is_whole(self):
        self.goes_on()
        self.check()

    def wait_for_link(self):
        """Asks the relay's host, so that the program has no say in when its link counts as up."""
        def answers():
            with socket.socket() as sock:
                sock.settimeout(0.2)
                return sock.connect_ex((RELAY, 3000)) == 0

        wait_for(answers)
