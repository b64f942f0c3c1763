#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""XDP and the daemon's slow path make the same datagrams of the same random input."""
import collections
import itertools
import random
import select

import stun
from suite import main
from turn import RELAY, RELAY6, UNLIMITED, Turn
from turn_client import Peer

CASES = 3000
RELAYED = "channel_to_peer", "send_to_peer", "channel_to_client", "data_to_client", "hairpinned"


class World:
    """Allocations of every pair of families, with some of the channels and permissions possible."""

    def __init__(self, seed):
        self.turn = turn = Turn().start(*UNLIMITED)
        self.random = random.Random(seed)
        strangers = turn.add_host(30)
        self.peers = [turn.peer(ipv6, host, port) for ipv6 in (False, True) for host, port in (
            (turn.peers, 5000), (turn.peers, 5001), (turn.peers, 1000), (strangers, 5000))]
        self.peers += [Peer(turn.relay, ip, 5000) for ip in (RELAY, RELAY6)]
        self.clients = [turn.client(ipv6=ipv6).allocate(family) for ipv6, family, _ in
                        itertools.product((False, True), (stun.IPV4, stun.IPV6), range(2))]
        for number, client in enumerate(self.clients):
            client.bind(self.targets(client, self.peers)[0].address)
            for other in self.targets(client, self.clients)[:number % 4]:
                client.bind(other.address, self.random.randrange(0x4001, 0x8000))
        self.sockets = [end.socket for end in self.peers + self.clients]

    @staticmethod
    def targets(client, ends):
        return [end for end in ends if (":" in end.address[0]) == (":" in client.address[0])]

    def payload(self):
        choice = self.random.choice
        return self.random.randbytes(choice([choice(range(9)), choice(range(200)),
                                             choice(range(1380, 1430))]))

    def channel_data(self, client):
        channel = self.random.choice([*client.channels.values(), 0x4001])
        return (stun.channel_data(channel, self.payload())
                + self.random.randbytes(self.random.choice([0, 0, 0, 1, 2, 3, 4, 9])))

    def send_indication(self, client):
        ends = self.peers + self.clients
        target = self.random.choice(self.targets(client, ends) * 3 + ends)
        extras = [(stun.DONT_FRAGMENT, b""), (stun.SOFTWARE, "x"), (0x7f01, b""), (0xff01, b"abc"),
                  (stun.DATA, b"twice"), (stun.PEER, self.peers[1].address)]
        attributes = [(stun.PEER, target.address), (stun.DATA, self.payload()),
                      *self.random.sample(extras, self.random.choice([0, 0, 0, 1, 2, 4]))]
        self.random.shuffle(attributes)
        return stun.encode(stun.SEND | stun.INDICATION, *attributes,
                           transaction=self.random.randbytes(12),
                           fingerprint=self.random.random() < 0.3)

    def binding(self, _):
        return stun.encode(stun.BINDING, transaction=self.random.randbytes(12),
                           fingerprint=self.random.random() < 0.5)

    def damaged(self, frame):
        """Never in a peer's address, so that data goes only to sockets of this test."""
        if self.random.random() < 0.5:
            return frame[:self.random.randrange(len(frame))]
        at = self.random.choice([0, 1, 2, 3, 4, 7]) % len(frame)
        return frame[:at] + bytes([frame[at] ^ 1 << self.random.randrange(8)]) + frame[at + 1:]

    def case(self):
        """A socket, what it sends, and to where."""
        client = self.random.choice(self.clients)
        if self.random.random() < 0.3:
            peer = self.random.choice(self.targets(client, self.peers[:8]))
            return peer.socket, self.payload(), client.address
        frame = self.random.choice([self.channel_data, self.send_indication] * 4
                                   + [self.binding])(client)
        return (client.socket, self.damaged(frame) if self.random.random() < 0.15 else frame,
                client.socket.getpeername())

    def collect(self, received, seconds):
        while ready := select.select(self.sockets, [], [], seconds)[0]:
            for sock in ready:
                data, source = sock.recvfrom(65536)
                received[sock.getsockname()[:2], source[:2], comparable(data)] += 1

    def play(self, cases):
        received, barrier = collections.Counter(), self.turn.client()
        for number, (sock, data, to) in enumerate(cases):
            sock.sendto(data, to)
            # So that the daemon's sockets never overflow.
            if number % 16 == 0:
                barrier.challenge()
                self.collect(received, 0)
        barrier.challenge()
        self.collect(received, 1)
        return received


def comparable(data):
    """Without a challenge's nonce, or a Data indication's random id and what that masks."""
    if data[4:8] != stun.COOKIE:
        return data
    message = stun.Message(data)
    if stun.NONCE in message:
        return message.kind, message.transaction, message.code
    if message.kind != stun.DATA_METHOD | stun.INDICATION:
        return data
    return tuple((kind, message.address(kind) if kind == stun.PEER else value)
                 for kind, value in message.values.items())


def compare(seed):
    world = World(seed)
    turn, cases = world.turn, [world.case() for _ in range(CASES)]
    world.play(cases[:300])
    before = turn.counters()
    fast = world.play(cases)
    after = turn.counters()
    assert all(after[name] - before[name] > 20 for name in RELAYED), after
    assert after["data_passed"] - before["data_passed"] < CASES / 3, after

    turn.loader("detach")
    after = turn.counters()
    slow = world.play(cases)
    assert turn.counters() == after
    assert fast == slow, (f"only with XDP: {list(fast - slow)[:3]}"[:2000],
                          f"only without: {list(slow - fast)[:3]}"[:2000])
    assert not {to for to, *_ in fast} & {world.peers[n].address for n in (2, 3, 6, 7, 8, 9)}


def test_seed_1():
    compare(1)


def test_seed_2():
    compare(2)


main(globals())
