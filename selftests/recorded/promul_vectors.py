#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Replays an exchange recorded between Promul's server and its Unity transport.

The file that XRELAY_PROMUL_VECTORS names is not part of this tree.
"""
import collections
import json
import os
import select
import threading
import time

from rooms import Rooms, connected_socket
from suite import main, wait_for

ACK, PING, PONG, CONNECT_ACCEPT, DISCONNECT = 3, 4, 5, 7, 8


class Actor(threading.Thread):
    """Pings and answers pings, as the recording's clients did between its packets."""

    def __init__(self, host, port):
        super().__init__(daemon=True)
        self.socket, self.received, self.connected = connected_socket(host, False, port), [], False
        self.start()

    def run(self):
        pinged = 0
        while True:
            if self.connected and time.monotonic() > pinged + 0.5:
                pinged = time.monotonic()
                self.socket.send(b"\x04\x09\x00")
            if select.select([self.socket], [], [], 0.1)[0]:
                packet = self.socket.recv(2000)
                self.connected |= packet[0] == CONNECT_ACCEPT
                if packet[0] == PING:
                    self.socket.send(b"\x05" + packet[1:] + bytes(8))
                else:
                    self.received.append(packet)

    def expect(self, packet):
        size = 3 if packet[0] == PONG else len(packet)
        wait_for(lambda: any(got[:size] == packet[:size] and len(got) == len(packet)
                             for got in self.received), 60)


def test_the_recorded_exchange():
    with open(os.environ["XRELAY_PROMUL_VECTORS"]) as file:
        packets = json.load(file)["packets"]
    rooms = Rooms().start("--room-ports", "7777-7777")
    host, port = rooms.add_host(10), rooms.code()["relayPort"]
    actors = collections.defaultdict(lambda: Actor(host, port))
    recorded = collections.defaultdict(set)
    for entry in packets:
        (sender, receiver), packet = entry["direction"].split("->"), bytes.fromhex(entry["hex"])
        if sender != "relay":
            actors[sender].connected &= packet[0] != DISCONNECT
            actors[sender].socket.send(packet)
        # Our own pings only prove an address.
        elif packet[0] != PING:
            actors[receiver].expect(packet)
            recorded[receiver].add(packet)
    for name, actor in actors.items():
        assert {packet for packet in actor.received if packet[0] not in (ACK, PONG)
                and packet != b"\x0f"} <= recorded[name]
    assert len(actors) == 3


main(globals())
