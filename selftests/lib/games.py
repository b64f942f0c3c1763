#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A game's two ends, written apart from the SDK: their messages, and a plain match."""
import base64
import hashlib
import select
import socket
import struct
import threading
import time
import types

import control

DIRECT, ROUTE, CONTINUE = range(3)
WANTS_RELAYS, ROUTE_FAILED = 1, 2
DEAD = None
# It passes the basic filter, whatever the packet.
STAMP = bytes([1, 143, 42, 200, 5, 0, 78, 96, 100, 0x4f, 0x25, 124, 175, 33, 0x61, 210, 17])


def pack_path(path):
    """A round trip in ms, that and a loss in percent, or DEAD."""
    rtt, loss = (0, 100) if path is DEAD else path if isinstance(path, tuple) else (path, 0)
    return struct.pack("<IIH", int(rtt * 1000), int(rtt * 50), int(loss * 100))


def endpoint(address, port):
    return socket.inet_ntoa(address), int.from_bytes(port, "big")


def open_token(sealed, key):
    plain = control.unseal(sealed, key)
    if len(plain) == 17:
        expiry, session_id, version = struct.unpack("<QQB", plain)
        return types.SimpleNamespace(expiry=expiry, session_id=session_id, version=version)
    key, expiry, session_id, up, down, *rest = struct.unpack("<32sQQII4s4s2s2sBBB", plain)
    return types.SimpleNamespace(
        key=key, expiry=expiry, session_id=session_id, kbps=(up, down), version=rest[4],
        next=endpoint(rest[0], rest[2]), prev=endpoint(rest[1], rest[3]), internal=tuple(rest[5:]))


class End:
    def __init__(self, ticket):
        reader = control.Reader(base64.urlsafe_b64decode(ticket + "=="))
        _, self.end, _, self.session_id, _, self.key = reader.values("BBBQI32s")
        self.token_key, self.direct_key = reader.values("32s32s")
        self.server, size = endpoint(*reader.values("4s2s")), reader.value("B")
        self.claims, self.notes, self.sequence = reader.bytes(size), bytes(192), 0

    def report(self, relays=None, direct=DEAD, route=DEAD, flags=WANTS_RELAYS, count=None):
        """@relays maps ids to paths."""
        self.sequence = max(self.sequence + 1, int(time.time() * 1000))
        listed = b"".join(struct.pack("<Q", id) + pack_path(path)
                          for id, path in (relays or {}).items())
        plain = (struct.pack("<BBQ", 1, flags, self.sequence) + pack_path(direct)
                 + pack_path(route) + bytes([count or len(relays or {})])
                 + listed.ljust(16 * 18, b"\0") + self.notes)
        return bytes([1, len(self.claims)]) + self.claims + control.seal(plain, self.key)

    def read(self, body):
        reader = control.Reader(control.unseal(body, self.key))
        update = types.SimpleNamespace(plain=reader.rest)
        message, sequence, _, update.ping_expiry = reader.values("BQQQ")
        assert (message, sequence) == (2, self.sequence)
        update.token_key, *update.magics = reader.values("32s8s8s8s")
        update.outside = endpoint(*reader.values("4s2s"))
        update.kind, relays, tokens, update.route_name, self.notes = reader.values("BBB96s192s")
        update.relays = {id: (endpoint(address, port), token) for id, address, port, token
                         in (reader.values("Q4s2s32s") for _ in range(relays))}
        update.tokens = [reader.bytes(111 if update.kind == ROUTE else 57) for _ in range(tokens)]
        assert not reader.rest
        return update

    def update(self, backend, *arguments, ask=None, **figures):
        answer = backend.ask("POST", "/api/v1/update", self.report(*arguments, **figures),
                             **(ask or {}))
        assert answer.status == 200, answer
        return self.read(answer.body)


def tagged(kind, route, sequence, payload=b""):
    header = struct.pack("<QQB", sequence, route.session_id, route.version)
    return (bytes([kind]) + STAMP + header
            + hashlib.sha256(route.key + bytes([kind]) + header).digest()[:8] + payload)


class Player(End):
    """An end with a socket, in a host."""

    def __init__(self, ticket, host, backend, port=0):
        super().__init__(ticket)
        self.host, self.backend, self.socket = host, backend, host.udp(port)
        self.pongs, self.routes, self.numbers, self.received = {}, {}, iter(range(1, 10 ** 9)), []
        self.fetch()
        threading.Thread(target=self.listen, daemon=True).start()

    def fetch(self, *arguments, **figures):
        with self.host.inside():
            self.latest = self.update(self.backend, *arguments, **figures)
        return self.latest

    def measure(self):
        sent, self.pongs = {}, {}
        for id, (address, token) in self.latest.relays.items():
            head = (b"\x0d" + STAMP + struct.pack("<Q", id) if self.end
                    else b"\x09" + STAMP + struct.pack("<QQ", id, self.session_id))
            sent[id] = time.monotonic()
            self.socket.sendto(head + struct.pack("<Q", self.latest.ping_expiry) + token, address)
        time.sleep(0.4)
        return {id: (self.pongs[id] - sent[id]) * 1000 if id in self.pongs else DEAD for id in sent}

    def listen(self):
        while select.select([self.socket], [], []):
            packet, sender = self.socket.recvfrom(2000)
            if packet[0] in (10, 14):
                self.pongs[struct.unpack_from("<Q", packet, 18)[0]] = time.monotonic()
            elif packet[0] in (1, 7):
                token = open_token(packet[18:], self.latest.token_key)
                route = self.routes.setdefault(token.version, token)
                self.socket.sendto(tagged(packet[0] + 1, route, next(self.numbers)), sender)
            elif packet[18:] == tagged(packet[0], self.routes[packet[34]],
                                       struct.unpack_from("<Q", packet, 18)[0], packet[43:])[18:]:
                self.take(packet, self.routes[packet[34]], sender)

    def take(self, packet, route, sender):
        if packet[0] == 3:
            self.socket.sendto(tagged(4, route, next(self.numbers), packet[43:]), sender)
        elif packet[0] == 4:
            self.received.append(int(packet[43:]))
        else:
            self.confirmed = route


class Match:
    """The client sends numbered packets along its latest route, and the server echoes them."""

    def __init__(self, backend, client, server, **order):
        tickets = backend.new_session(server_address=server.address + ":50000", relays_only=True,
                                      label="player", **order)
        self.backend, self.route, self.sent, self.playing = backend, None, 0, True
        self.server = Player(tickets["server_ticket"], server, backend, 50000)
        self.client = Player(tickets["client_ticket"], client, backend)
        self.sender = threading.Thread(target=self.play, daemon=True)
        self.sender.start()

    def play(self):
        while self.playing:
            if route := self.route:
                self.client.socket.sendto(
                    tagged(3, route, next(self.client.numbers), b"%d" % self.sent), route.next)
                self.sent += 1
            time.sleep(0.01)

    def slice(self):
        """Returns the names of the relays that the match now runs through."""
        self.server.fetch(self.server.measure())
        update = self.client.fetch(self.client.measure())
        if update.kind != DIRECT:
            token = open_token(update.tokens[0], update.token_key)
            route, self.client.confirmed = self.client.routes.setdefault(token.version, token), None
            for _ in range(20):
                self.client.socket.sendto(bytes([1 if update.kind == ROUTE else 7]) + STAMP
                                          + b"".join(update.tokens[1:]), route.next)
                time.sleep(0.25)
                if self.client.confirmed is route:
                    break
            assert self.client.confirmed is route, "the route was not confirmed"
            self.route = route
        return self.backend.history("player")[-1]["route"]

    def lost(self):
        time.sleep(0.5)
        self.playing = False
        self.sender.join()
        time.sleep(1)
        assert self.sent > 10
        return sorted(set(range(self.sent)) - set(self.client.received))
