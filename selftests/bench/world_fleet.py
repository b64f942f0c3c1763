#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A fleet on paper, in which every relay reports every other."""
import struct
import subprocess
import time

import control
from backend import PaperFleet


def world_fleet(count):
    """Its relays measure the costs of World(@count, 1)."""
    matrix = subprocess.run(["world", str(count), "1"], capture_output=True, check=True).stdout
    pairs = count * (count - 1) // 2
    costs = matrix[-(pairs + count + count // 8):][:pairs]
    fleet = PaperFleet(*(f"r{n:03}" for n in range(count)))
    relays = list(fleet.relays.values())
    for i, relay in enumerate(relays):
        relay.fields = {"counters": dict.fromkeys(range(0, 186, 4), 123456), "samples": b"".join(
            struct.pack("<QBBH", peer.id, costs[max(i, j) * (max(i, j) - 1) // 2 + min(i, j)], 1, 0)
            for j, peer in enumerate(relays) if j != i)}
        relay.template = relay.plain()
    return fleet, relays


def fresh_body(relay):
    return control.seal_update(relay.template[:8] + struct.pack("<Q", int(time.time()))
                               + relay.template[16:], relay.box_key)
