#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Hosts in namespaces on a switch, with links that can be made slow or bad."""
import contextlib
import ctypes
import heapq
import os
import random
import select
import socket
import threading
import time

from suite import Process, run

CLONE_NEWNET = 0x40000000
ETH_P_ALL = 3
SO_RCVBUFFORCE = 33


def enter(path):
    with open(path) as namespace:
        assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0


class Host:
    def __init__(self, name, address):
        self.name, self.address = name, address
        self.prefix = ["nsenter", f"--net=/run/netns/{name}"]
        run("ip", "netns", "add", name)
        self.run("ip", "link", "set", "lo", "up")

    def run(self, *command, **options):
        return run(*self.prefix, *command, **options)

    def start(self, *command, **options):
        return Process(*self.prefix, *command, **options)

    @contextlib.contextmanager
    def inside(self):
        """Sockets that this thread makes meanwhile belong to the host."""
        with open("/proc/thread-self/ns/net") as home:
            enter(f"/run/netns/{self.name}")
            try:
                yield
            finally:
                enter(f"/proc/thread-self/fd/{home.fileno()}")

    def udp(self, port=0, address="0.0.0.0"):
        with self.inside():
            sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET,
                                 socket.SOCK_DGRAM)
        sock.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 22)
        sock.bind((address, port))
        return sock


class Switch:
    """A bridge in the test's own namespace, which has @address on it."""

    def __init__(self, name="switch", address=None):
        self.name, self.ports, self.wire = name, {}, None
        run("ip", "link", "add", name, "address", "02:00:00:00:00:01", "type", "bridge")
        run("ip", "link", "set", name, "up")
        # A switch does not run the host's firewall on what it forwards.
        run("sysctl", "-q", "-e", "net.bridge.bridge-nf-call-iptables=0")
        if address:
            run("ip", "address", "add", address + "/24", "dev", name)

    def plug(self, host, address, device="eth0"):
        port = self.ports[address] = f"{host.name}-{device}"
        run("ip", "link", "add", port, "type", "veth", "peer", "name", device, "netns", host.name)
        # Without GRO on its peer, a veth drops what XDP sends back.
        run("ethtool", "-K", port, "gro", "on")
        run("ip", "link", "set", port, "master", self.name, "up")
        host.run("ip", "link", "set", device, "up")
        host.run("ip", "address", "add", address + "/24", "dev", device)
        # Neither NAT nor the wire below can tell a partial checksum from a whole one.
        host.run("ethtool", "-K", device, "tx", "off")
        return host

    def add_host(self, name, address):
        return self.plug(Host(name, address), address)

    def impair(self, a, b, **faults):
        """For UDP between two addresses, both ways: see Wire.carry()."""
        self.wire = self.wire or Wire(self.ports)
        self.wire.impair(a, b, faults)

    def cut(self, a, b):
        self.impair(a, b, loss=1)


class Wire(threading.Thread):
    """Takes frames from the bridge and delivers them itself, since netem may be absent."""

    def __init__(self, ports):
        super().__init__(daemon=True)
        self.ports, self.faults, self.queue, self.count = ports, {}, [], 0
        self.random = random.Random(1)
        self.tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        self.tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        run("nft", "-f", "-", input="""table bridge wire {
            set taken { type ipv4_addr . ipv4_addr; }
            chain forward { type filter hook forward priority 0;
                ip protocol udp ip saddr . ip daddr @taken drop; }
        }""")
        self.start()

    def impair(self, a, b, faults):
        for source, target in (a, b), (b, a):
            self.faults[socket.inet_aton(source) + socket.inet_aton(target)] = target, faults
        run("nft", f"add element bridge wire taken {{ {a} . {b}, {b} . {a} }}")

    def carry(self, frame, port, delay_ms=0, jitter_ms=0, loss=0, duplication=0):
        """Jitter above the gap between packets reorders them."""
        for _ in range(1 + (self.random.random() < duplication)):
            if self.random.random() >= loss:
                self.count += 1
                delay = (delay_ms + jitter_ms * self.random.random()) / 1000
                heapq.heappush(self.queue, (time.monotonic() + delay, self.count, port, frame))

    def run(self):
        with contextlib.suppress(PermissionError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), -10)
        while True:
            pause = max(0, self.queue[0][0] - time.monotonic()) if self.queue else None
            if select.select([self.tap], [], [], pause)[0]:
                frame, (_, _, kind, *_) = self.tap.recvfrom(2048)
                taken = self.faults.get(frame[26:34])
                if (taken and kind != socket.PACKET_OUTGOING and frame[12:14] == b"\x08\x00"
                        and frame[23] == socket.IPPROTO_UDP):
                    self.carry(frame, self.ports[taken[0]], **taken[1])
            while self.queue and self.queue[0][0] <= time.monotonic():
                _, _, port, frame = heapq.heappop(self.queue)
                with contextlib.suppress(OSError):
                    self.tap.sendto(frame, (port, 0))
