#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Routes on a live link, counted at the receiver. "make bench" runs it.

ROUTE_RELAY may name a command that starts a socket relay of the protocol, to measure that too.
"""
import os
import statistics

import cpu
from rig import PINS
from route_load import PAYLOAD, SESSIONS
from route_relays import Bare, SocketRelay, Xrelay
from suite import run, wait_for

KINDS = [Bare, Xrelay] + [SocketRelay] * ("ROUTE_RELAY" in os.environ)
RUNS, RATE = 3, 50_000
IDLE = 1_000_000
# Longer than the sessions of "bench fill" live.
TWO_DAYS = 2 * 86400


def spread(figures):
    middle = statistics.median(figures)
    return f"{middle:14,.0f} ±{50 * (max(figures) - min(figures)) / middle:3.0f}%"


def test_1_packets():
    print(f"{f'Thousands of packets of {len(PAYLOAD)} B, {SESSIONS:,} sessions':<48}"
          f"{'a second':>20}{'a CPU second':>20}")
    for kind in KINDS:
        with kind(timing=False) as relay:
            flows = [relay.carry(kind.burst, "raw") for _ in range(RUNS)]
        print(f"{kind.name:<48}" + spread([1e6 * flow.received / flow.ns for flow in flows])
              + spread([1e6 * flow.received / flow.cpu_ns for flow in flows]))


class Delays:
    """A table of round trips, and of what each row adds to the first."""

    def __init__(self):
        self.base = None
        print(f"{f'Microseconds at {RATE:,} a second':<34}",
              *(f"{title:>8}" for title in ["median", "99th", "99.9th"]), "   added:",
              *(f"{title:>8}" for title in ["median", "99th", "99.9th"]), "  99.9th of each run")

    def measure(self, title, relay):
        runs = [[ns / 1000 for ns in relay.carry(RATE, RATE).delays_ns] for _ in range(RUNS)]
        middles = [statistics.median(column) for column in zip(*runs)]
        self.base = self.base or middles
        print(f"{title:<34}", *(f"{us:8.1f}" for us in middles), " " * 9,
              *(f"{us - base:8.1f}" for us, base in zip(middles, self.base)), " ",
              *(f"{delays[-1]:.1f}" for delays in runs))


def test_2_delays():
    table = Delays()
    for kind in KINDS:
        with kind(timing=True) as relay:
            table.measure(kind.name, relay)


def test_3_delays_under_the_sweep():
    table, room = Delays(), IDLE + 2 * SESSIONS
    with Xrelay(True, "--sessions", room, "--whitelist", room) as relay:
        def expired():
            return relay.ctl("stats")["counters"]["session_destroyed"]

        table.measure("no idle session", relay)
        # That replaces the settings and the clock.
        run("bench", "fill", PINS, "basic", IDLE)
        now = relay.ctl("state", "show")["timestamp"]
        relay.connect(now)
        table.measure(f"{IDLE:,} idle", relay)
        assert not expired()

        relay.connect(now + TWO_DAYS)
        before = wait_for(expired)
        table.measure(f"{IDLE:,} expiring", relay)
        after = expired()
        print(f"{after - before:,} expired meanwhile"
              + (", and the sweep was done early: that row is too low" if after >= IDLE else ""))


cpu.main(globals())
