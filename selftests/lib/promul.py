#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A Promul client, written apart from the daemon that it tests."""
import collections
import queue
import select
import struct
import threading
import time

from rooms import connected_socket
from suite import wait_for

UNRELIABLE, RELIABLE, SEQUENCED, ORDERED, LATEST = None, 0, 1, 2, 3
DATA, KICK, CONNECTED, DISCONNECTED = 0, 1, 0x10, 0x12
MTU = 1024


def diff(a, b):
    return (a - b + 49152) % 32768 - 16384


def connect_request(code, connect_time, protocol=13):
    return (struct.pack("<BiqiB", 6, protocol, connect_time, 0, 16) + bytes(16)
            + bytes([len(code)]) + code.encode())


class Channel:
    def __init__(self):
        self.waiting, self.flying, self.next = collections.deque(), {}, 0
        self.window, self.bits, self.expected, self.early = 0, 0, 0, {}

    def due(self, now):
        while self.waiting and (not self.flying or diff(self.next, next(iter(self.flying))) < 64):
            flag, rest = self.waiting.popleft()
            self.flying[self.next] = [0, flag, rest]
            self.next = (self.next + 1) % 32768
        for sequence, entry in self.flying.items():
            if now > entry[0] + 0.06:
                entry[0] = now
                yield entry[1], struct.pack("<H", sequence) + entry[2]

    def acknowledged(self, window, bits):
        if self.flying and 0 <= diff(next(iter(self.flying)), window) < 64:
            for sequence in list(self.flying):
                if diff(sequence, window) < 64 and bits >> sequence % 64 & 1:
                    del self.flying[sequence]

    def take(self, sequence, packet):
        """What can now be delivered, in order."""
        if diff(sequence, self.expected) > 64 or not 0 <= diff(sequence, self.window) < 128:
            return
        while diff(sequence, self.window) >= 64:
            self.bits &= ~(1 << self.window % 64)
            self.window = (self.window + 1) % 32768
        if not self.bits >> sequence % 64 & 1:
            self.bits |= 1 << sequence % 64
            self.early[sequence] = packet
        while self.expected in self.early:
            yield self.early.pop(self.expected)
            self.expected = (self.expected + 1) % 32768


class Client(threading.Thread):
    """Once it is closed, @closed says why: disconnect, unknown or timeout."""

    def __init__(self, host, code, port=4098, ipv6=False):
        super().__init__(daemon=True)
        self.socket, self.lock = connected_socket(host, ipv6, port), threading.RLock()
        self.request = connect_request(code, time.time_ns() // 100)
        self.id, self.number, self.closed, self.heard = None, 0, None, time.monotonic()
        self.messages, self.channels = queue.Queue(), {0: Channel(), 2: Channel()}
        self.counters, self.parts = collections.Counter(), collections.defaultdict(dict)
        self.acknowledges, self.paused = True, False
        self.start()
        wait_for(lambda: self.id is not None or self.closed)

    def raw(self, first, rest=b""):
        try:
            self.socket.send(bytes([first | self.number << 5]) + rest)
        except ConnectionRefusedError:
            pass

    def count(self, name):
        self.counters[name] += 1
        return self.counters[name] % 32768

    def send(self, target, data, channel=ORDERED, kind=DATA):
        message = struct.pack("<BQ", kind, target) + data
        with self.lock:
            if channel is UNRELIABLE:
                self.raw(1, message)
            elif channel in (SEQUENCED, LATEST):
                self.raw(2, struct.pack("<HB", self.count(channel), channel) + message)
            elif len(message) <= MTU - 4:
                self.channels[channel].waiting.append((2, bytes([channel]) + message))
            else:
                starts, id = range(0, len(message), MTU - 10), self.count("fragments")
                self.channels[channel].waiting.extend(
                    (0x82, struct.pack("<BHHH", channel, id, part, len(starts))
                     + message[start:start + MTU - 10]) for part, start in enumerate(starts))

    def receive(self):
        """Its type, its author and its data."""
        return self.messages.get(timeout=30)

    def leave(self):
        self.raw(8, self.request[5:13])
        self.closed = "left"

    def deliver(self, message):
        self.messages.put((*struct.unpack_from("<BQ", message), message[9:]))

    def take_channeled(self, packet):
        sequence, number = struct.unpack_from("<HB", packet, 1)
        if number in (SEQUENCED, LATEST):
            if diff(sequence, self.counters["got", number]) > 0:
                self.counters["got", number] = sequence
                self.deliver(packet[4:])
            return number == LATEST and self.raw(3, packet[1:4])
        channel = self.channels[number]
        for whole in list(channel.take(sequence, packet)):
            if not whole[0] & 0x80:
                self.deliver(whole[4:])
                continue
            id, part, total = struct.unpack_from("<HHH", whole, 4)
            self.parts[id][part] = whole[10:]
            if len(self.parts[id]) == total:
                self.deliver(b"".join(piece for _, piece in sorted(self.parts.pop(id).items())))
        if self.acknowledges:
            self.raw(3, struct.pack("<HBQx", channel.window, number, channel.bits))

    def take(self, packet):
        kind, self.heard = packet[0] & 0x1f, time.monotonic()
        if kind == 7 and packet[1:9] == self.request[5:13]:
            self.number, self.id = struct.unpack_from("<Bxi", packet, 9)
        elif kind == 15 and len(packet) == 1:
            self.socket.send(b"\x0f" + self.request[5:13] + bytes([self.number, 1]) + bytes(4))
        elif kind == 15:
            self.closed = "unknown"
        elif packet[0] >> 5 & 3 != self.number:
            return
        elif kind == 8 and packet[1:9] == self.request[5:13]:
            self.socket.send(b"\x0e")
            self.closed = "disconnect"
        elif kind == 4 and self.id is not None:
            self.raw(5, packet[1:3] + bytes(8))
        elif kind == 1:
            self.deliver(packet[1:])
        elif kind == 2:
            self.take_channeled(packet)
        elif kind == 3 and len(packet) == 13:
            window, number, bits = struct.unpack_from("<HBQ", packet, 1)
            self.channels[number].acknowledged(window, bits)

    def step(self, now):
        if now > self.counters["ticked"] + 0.5:
            self.counters["ticked"] = now
            if self.id is None:
                self.raw(6, self.request[1:])
            else:
                self.raw(4, struct.pack("<H", self.count("pings") + 1))
        for channel in self.channels.values():
            for first, rest in channel.due(now):
                self.raw(first, rest)
        if now > self.heard + 6:
            self.closed = "timeout"

    def run(self):
        while not self.closed:
            with self.lock:
                if not self.paused:
                    self.step(time.monotonic())
            select.select([self.socket], [], [], 0.005)
            for _ in range(64):
                if self.closed or not select.select([self.socket], [], [], 0)[0]:
                    break
                try:
                    self.take(self.socket.recv(1432))
                except ConnectionRefusedError:
                    pass


def room_of(code, *hosts, port=4098, ipv6=()):
    """The host and its players, who have all heard of each other."""
    clients = []
    for index, host in enumerate(hosts):
        clients.append(Client(host, code, port, index in ipv6))
        assert clients[-1].id == index
        if index:
            assert clients[0].receive() == (CONNECTED, index, b"")
            assert clients[-1].receive() == (CONNECTED, 0, b"")
    return clients
