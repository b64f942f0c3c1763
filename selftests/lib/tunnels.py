#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Tunnels on a real fleet, and a game that counts what becomes of its datagrams."""
import itertools
import os
import random
import re
import threading
import time

from backend import API_KEY
from suite import wait_for

GAME = "127.0.0.1", 7777


def start_server_tunnel(fleet, *options):
    return fleet.server.start("xrelay-tunnel", "server", "--backend", fleet.url, "--listen",
                              "0.0.0.0:50000", "--game", "%s:%d" % GAME, "--tickets", "tickets",
                              *options, env={"XRELAY_API_KEY": API_KEY})


class Tunnel:
    """A player's."""

    def __init__(self, fleet, name, *options, port=GAME[1]):
        wait_for(lambda: os.path.exists(f"tickets/{name}.ticket"))
        self.process = fleet.client.start(
            "xrelay-tunnel", "client", "--backend", fleet.url, "--listen", f"127.0.0.1:{port}",
            "--ticket", f"tickets/{name}.ticket", *options)
        self.process.says("point the game at")

    @property
    def way(self):
        """As it last showed it, with a round trip: "direct", or the names of the relays."""
        shown = re.findall(r" (?:route )?(direct|[\w >]+): [\d.]+ ms(?: \(.*)?$", self.process.log,
                           re.MULTILINE)
        return shown[-1] if shown else None

    def takes(self, way, seconds=30):
        wait_for(lambda: self.way == way, seconds)


class Echo(threading.Thread):
    def __init__(self, host):
        super().__init__(daemon=True)
        self.socket, self.senders = host.udp(GAME[1], GAME[0]), set()
        self.start()

    def run(self):
        while True:
            datagram, sender = self.socket.recvfrom(2000)
            self.senders.add(sender)
            self.socket.sendto(datagram, sender)


class Game:
    """Sends a numbered datagram every 10 ms, small and large in turn, and checks the echoes."""

    def __init__(self, host, port=GAME[1]):
        self.socket, self.target = host.udp(), (GAME[0], port)
        self.sent, self.echoes, self.playing = 0, [], True
        self.sender = threading.Thread(target=self.send, daemon=True)
        self.sender.start()
        threading.Thread(target=self.receive, daemon=True).start()
        wait_for(lambda: len(self.echoes) > 20)

    @staticmethod
    def datagram(number):
        size = (100, 1199, 1200, 1472)[number % 4]
        return number.to_bytes(4, "big") + random.Random(number).randbytes(size - 4)

    def send(self):
        while self.playing:
            self.socket.sendto(self.datagram(self.sent), self.target)
            self.sent += 1
            time.sleep(0.01)

    def receive(self):
        while True:
            datagram = self.socket.recv(2000)
            number = int.from_bytes(datagram[:4], "big")
            self.echoes.append((number if datagram == self.datagram(number) else None, self.sent))

    def goes_on(self):
        wanted = self.sent + 100
        wait_for(lambda: self.echoes[-1][0] > wanted)

    def lost(self):
        self.goes_on()
        self.playing = False
        self.sender.join()
        time.sleep(1)
        numbers = [number for number, _ in self.echoes]
        assert None not in numbers and len(set(numbers)) == len(numbers), "damaged or doubled"
        return sorted(set(range(self.sent)) - set(numbers))

    def longest_gap(self):
        """In seconds of the game's own pace, which a busy machine slows as it does the rest."""
        if self.playing:
            self.lost()
        return max(b[1] - a[1] for a, b in itertools.pairwise(self.echoes)) / 100
