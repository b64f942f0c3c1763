#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A real relay with the TURN daemon, and a host each for clients and peers."""
import json
import pathlib
import signal
import time

import stun
from network import Switch
from suite import run, wait_for
from turn_client import Client, Peer
from web import ask, metric

RELAY, RELAY6, SECOND = "192.0.2.1", "2001:db8::1", "192.0.2.2"
REALM, SECRET = "turn.test", "example-secret"
# The ranges for documentation are denied by default.
ALLOW = "--allow-peer", "192.0.2.0/24", "--allow-peer", "2001:db8::/32"
TLS = "--cert", "cert.pem", "--key", "key.pem"
UNLIMITED = ("--answer-rate", 20000, "--request-rate", 20000, "--user-quota", 1000,
             "--address-quota", 1000, "--packet-rate", 100000, "--kbps", 1000000)


def credentials(name="alice", secret=SECRET, seconds=3600):
    username = f"{int(time.time()) + seconds}" + (f":{name}" if name else "")
    return username, stun.password_of(secret, username)


def make_certificate():
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=" + REALM, "-keyout", "key.pem", "-out", "cert.pem")


def write(name, text):
    pathlib.Path(name).write_bytes(text.encode())
    return name


class Turn:
    """Hosts have 192.0.2.N and 2001:db8:N::N: clients 10, peers 20 and the test itself 254."""

    def __init__(self):
        self.switch, self.pins = Switch(address="192.0.2.254"), "/sys/fs/bpf/relay"
        self.relay, self.clients, self.peers = (self.add_host(number) for number in (1, 10, 20))
        self.loader("attach", "eth0", "--sessions", 10, "--reserve", 10, "--rooms", 10)

    def add_host(self, number):
        host = self.switch.add_host(f"h{number}", f"192.0.2.{number}")
        host.address6 = RELAY6 if number == 1 else f"2001:db8:{number}::{number}"
        host.run("ip", "address", "add", host.address6 + "/32", "dev", "eth0", "nodad")
        return host

    def loader(self, *arguments):
        self.relay.run("xrelay-loader", "--pins", self.pins, *arguments)

    def launch(self, *options, **env):
        if "key.pem" in options and not pathlib.Path("key.pem").exists():
            make_certificate()
        return self.relay.start("xrelay-turn", "--pins", self.pins, *options,
                                env={"XRELAY_TURN_SECRET": SECRET, **env})

    def start(self, *options, addresses=(RELAY, RELAY6), allow=ALLOW, **env):
        self.daemon = self.launch(*(word for ip in addresses for word in ("--address", ip)),
                                  "--realm", REALM, *allow, *options, **env)
        wait_for(lambda: "ready" in self.daemon.log or self.daemon.poll() is not None, 120)
        assert self.daemon.poll() is None
        return self

    def start_on_two_addresses(self, *options):
        self.relay.run("ip", "address", "add", SECOND + "/24", "dev", "eth0")
        return self.start(*options, addresses=(RELAY, SECOND))

    def reload(self):
        before = self.daemon.log.count("reloaded")
        self.daemon.send_signal(signal.SIGHUP)
        wait_for(lambda: self.daemon.log.count("reloaded") > before)

    def client(self, transport="udp", ipv6=False, user=None, host=None, server=None, port=0):
        host = host or self.clients
        server = server or (RELAY6 if ipv6 else RELAY, 5349 if "tls" in transport else 3478)
        return Client(host, host.address6 if ipv6 else host.address, server,
                      *(user or credentials()), transport, port)

    def peer(self, ipv6=False, host=None, port=0):
        host = host or self.peers
        return Peer(host, host.address6 if ipv6 else host.address, port)

    def call(self, transport="udp", channel=True, peer=None, **options):
        """A client and a peer that may talk."""
        peer = peer or self.peer()
        client = self.client(transport, **options)
        client.allocate(stun.IPV6 if ":" in peer.address[0] else stun.IPV4)
        (client.bind if channel else client.permit)(peer.address)
        return client, peer

    def ctl(self, *arguments, **options):
        return json.loads(run("xrelayctl", "--pins", self.pins, "--json", *arguments, **options)
                          or "null")

    def counters(self):
        """XDP's, without their prefix."""
        stats = self.ctl("stats")
        return {name[5:]: count for name, count in {**stats["counters"], **stats["drops"]}.items()
                if name.startswith("turn_")}

    def counted(self, action):
        """XDP's counters that @action moves, and by how much."""
        before = self.counters()
        action()
        return {name: count - before[name] for name, count in self.counters().items()
                if count != before[name]}

    def warm_up(self, action):
        """Repeats @action until the daemon has found the next hops, and XDP does it all."""
        wait_for(lambda: not self.counted(action).keys() & {"data_passed", "request_passed"}, 15)

    def get(self, path):
        with self.relay.inside():
            return ask(("127.0.0.1", 9641), "GET", path)

    def metric(self, name):
        return metric(self.get("/metrics").text, f"xrelay_turn_{name} ")

    def by_daemon(self, outcome):
        return self.metric(f'daemon_packets_total{{outcome="turn_{outcome}"}}')

    def total(self, outcome):
        return self.counters()[outcome] + self.by_daemon(outcome)
