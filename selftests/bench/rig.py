#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A relay with a CPU to itself, and one veth to the rest of the world, which has another.

The world is the test's own namespace. It holds every address of 198.19.0.0/16.
"""
import collections
import contextlib
import json
import os
import socket
import struct
import tempfile

from cpu import cpu_ns, poll_in_thread, tune
from network import Host
from suite import run

RELAY, GATEWAY, WORLD = "198.18.0.1", "198.18.0.2", "198.19.0.0/16"
RELAY_MAC, GATEWAY_MAC = "02:00:c6:12:00:01", "02:00:c6:12:00:02"
PINS = "/sys/fs/bpf/xrelay"

# @ns: until the last came back. @delays_ns: the median, and the 99th and 99.9th percentiles.
Flow = collections.namedtuple("Flow", "sent raw received ns delays_ns cpu_ns")


class World(Host):
    def __init__(self):
        self.prefix, self.inside = [], contextlib.nullcontext


class Rig:
    def __init__(self, poll_us=50):
        """With @poll_us the world polls its link, so that the relay never pays for waking it.

        That adds up to as much to every delay: measure those with 0.
        """
        self.relay, self.world, self.daemon = Host("relay", RELAY), World(), None
        # Unique on the machine, since the threads are found by these names.
        self.device, self.link = f"r{os.getpid()}", f"w{os.getpid()}"
        # The first and the last are the least likely to be one core.
        self.cpus = sorted(os.sched_getaffinity(0))
        world_cpu, self.relay_cpu = self.cpus[0], self.cpus[-1]
        run("ip", "link", "add", self.link, "address", GATEWAY_MAC, "type", "veth", "peer", "name",
            self.device, "address", RELAY_MAC, "netns", self.relay.name)
        self.kernel = self.set_up(self.relay.prefix, self.device, RELAY, self.relay_cpu)
        receiver = self.set_up([], self.link, GATEWAY, world_cpu)
        # It shares a CPU with a sender that may never sleep.
        os.sched_setscheduler(receiver, os.SCHED_FIFO, os.sched_param(1))
        tune([], self.link, gro_flush_timeout=poll_us * 1000, napi_defer_hard_irqs=poll_us and 100)
        run("ip", "route", "replace", "local", WORLD, "dev", "lo")
        self.relay.run("ip", "route", "add", "default", "via", GATEWAY)
        os.sched_setaffinity(0, [world_cpu])

    @staticmethod
    def set_up(prefix, device, address, cpu):
        # A veth is polled if it has GRO, and gets sockets' packets that way if its peer has no TSO.
        run(*prefix, "ethtool", "-K", device, "gro", "on", "tso", "off")
        run(*prefix, "ip", "address", "add", address + "/24", "dev", device)
        run(*prefix, "ip", "link", "set", device, "up")
        thread = poll_in_thread(prefix, device)
        os.sched_setaffinity(thread, [cpu])
        return thread

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.daemon:
            self.daemon.end()
        run("ip", "link", "delete", self.link)
        run("ip", "netns", "delete", self.relay.name)
        if os.path.exists(PINS):
            run("xrelay-loader", "--pins", PINS, "unload")
        os.sched_setaffinity(0, self.cpus)

    def attach(self, *options):
        # The sweep's timer starts on the loader's CPU.
        self.relay.run("taskset", "-c", self.relay_cpu, "xrelay-loader", "--pins", PINS, "attach",
                       self.device, "--mode", "native", *options)

    def start(self, *command, **options):
        self.daemon = self.relay.start("taskset", "-c", self.relay_cpu, *command, **options)

    def cpu_ns(self):
        return cpu_ns(self.kernel, *([self.daemon.pid] if self.daemon else []))

    def pump(self, datagrams, least, sender="raw", ms=500, once=False):
        """Sends (from, to, bytes) of one size in turn, with the time in their last 16 bytes.

        Whatever comes back with @least bytes is counted. See pump.c for the rest.
        """
        with tempfile.TemporaryFile() as load:
            load.write(bytes.fromhex((RELAY_MAC + GATEWAY_MAC).replace(":", "")))
            load.write(struct.pack("=III", len(datagrams), len(datagrams[0][2]), once))
            for (source, source_port), (target, target_port), data in datagrams:
                load.write(socket.inet_aton(source) + socket.inet_aton(target)
                           + struct.pack("!HH", source_port, target_port) + data)
            load.seek(0)
            before = self.cpu_ns()
            result = json.loads(run("pump", self.link, sender, ms, least, stdin=load))
        return Flow(**result, cpu_ns=self.cpu_ns() - before)
