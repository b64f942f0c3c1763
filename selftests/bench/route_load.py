#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Sessions through the rig's relay, made and fed over the wire alone."""
import contextlib
import hashlib
import ipaddress
import itertools
import os
import socket
import struct

import control
from rig import RELAY

PORT, OWN_PORT = 40000, 10000
FIRST_CLIENT, FIRST_SERVER = map(ipaddress.ip_address, ["198.19.0.1", "198.19.128.1"])
SESSIONS, SERVERS = 1000, 50
MAGIC, PING_KEY = b"current.", b"p" * 32
REQUEST, UP, DOWN, CLIENT_PING, SERVER_PING = 1, 3, 4, 9, 13
# Envelopes are enforced, and this one is never reached.
KBPS, EXPIRY = 10 ** 9, 4 * 10 ** 9
# The pump wants a datagram of even size.
PAYLOAD = bytes(101)
SIZE = 43 + len(PAYLOAD)


def prefix(kind, source, size):
    """The type, and the stamp of a packet to the relay."""
    fields = socket.inet_aton(source) + socket.inet_aton(RELAY) + struct.pack("<H", size)
    pittle = (sum(fields) ^ sum(fields) >> 8 ^ 193) & 0xff | 1
    fnv = 0xcbf29ce484222325
    for byte in MAGIC + fields:
        fnv = (fnv ^ byte) * 0x100000001b3 % 2 ** 64

    def bits(shift, count):
        return fnv >> shift & (1 << count) - 1

    return bytes([kind, pittle, pittle ^ 142, 42 + bits(54, 2), 200 + bits(24, 5), 5 + bits(18, 6),
                  bits(0, 8), 78 + bits(16, 2), 96 + bits(32, 7), 100 + bits(10, 6),
                  b"\x4f\x07"[bits(56, 1)], b"\x25\x53"[bits(39, 1)], 124 + bits(40, 3),
                  175 + bits(13, 3), 33 + bits(48, 6), b"\x61\x05\x2b\x0d"[bits(8, 2)],
                  210 + bits(43, 5), 17 + bits(57, 7)])


def exchange(sender, kind, body, receiver):
    """Sends until something reaches @receiver, since a relay may still be starting."""
    packet = prefix(kind, sender.getsockname()[0], 18 + len(body)) + body
    for _ in range(100):
        sender.sendto(packet, (RELAY, PORT))
        with contextlib.suppress(TimeoutError):
            return receiver.recv(2000)
    raise AssertionError(f"the relay ignores packets of type {kind}")


def ping(sock, kind):
    expiry = struct.pack("<Q", EXPIRY)
    claim = (expiry + socket.inet_aton(sock.getsockname()[0]) + socket.inet_aton(RELAY)
             + struct.pack("!HH", OWN_PORT if kind == SERVER_PING else 0, PORT))
    exchange(sock, kind, bytes(8 if kind == SERVER_PING else 16) + expiry
             + hashlib.sha256(PING_KEY + claim).digest(), sock)


class Session:
    def __init__(self, number):
        self.id, self.key = os.urandom(8), os.urandom(32)
        self.client, self.server = str(FIRST_CLIENT + number), str(FIRST_SERVER + number % SERVERS)

    def token(self, token_key):
        return control.seal(struct.pack(
            "<32sQ8sII4s4s2s2sBBB", self.key, EXPIRY, self.id, KBPS, KBPS,
            socket.inet_aton(self.server), socket.inet_aton(self.client),
            OWN_PORT.to_bytes(2, "big"), bytes(2), 1, 0, 0), token_key)

    def packets(self, kind, source):
        ends, start = ((source, OWN_PORT), (RELAY, PORT)), prefix(kind, source, SIZE)
        keyed, rest = self.key + bytes([kind]), self.id + b"\x01"
        for sequence in itertools.count(1):
            header = sequence.to_bytes(8, "little") + rest
            yield *ends, start + header + hashlib.sha256(keyed + header).digest()[:8] + PAYLOAD


class Load:
    """Each direction of each session sends in turn, and never the same sequence twice."""

    def __init__(self):
        self.sessions = [Session(number) for number in range(SESSIONS)]
        ways = [session.packets(UP, session.client) for session in self.sessions]
        ways += [session.packets(DOWN, session.server) for session in self.sessions]
        self.packets = map(next, itertools.cycle(ways))

    def take(self, count):
        return list(itertools.islice(self.packets, count))

    def connect(self, world, token_key):
        with contextlib.ExitStack() as stack:
            def pinged(address, kind):
                sock = stack.enter_context(world.udp(OWN_PORT, address))
                sock.settimeout(0.1)
                ping(sock, kind)
                return sock

            servers = [pinged(session.server, SERVER_PING) for session in self.sessions[:SERVERS]]
            for session, server in zip(self.sessions, itertools.cycle(servers)):
                exchange(pinged(session.client, CLIENT_PING), REQUEST, session.token(token_key) * 2,
                         server)
