#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A real relay with the room daemon, and Edgegap's clients."""
import json
import queue
import struct
import threading

from network import Switch
from suite import run, wait_for
from web import ADMIN, API_KEY, ask, metric

RELAY, RELAY6 = "192.0.2.1", "2001:db8::1"
SESSIONS = "/v1/relays/sessions"
CHECKING, VALID, INVALID, SESSION_TIMEOUT = 1, 2, 3, 4


class Rooms:
    """Hosts have 192.0.2.N and 2001:db8:N::N, and the test itself is 254."""

    def __init__(self, rooms=1000):
        self.switch, self.pins = Switch(address="192.0.2.254"), "/sys/fs/bpf/relay"
        self.relay = self.add_host(1)
        self.relay.run("xrelay-loader", "--pins", self.pins, "attach", "eth0", "--sessions", 10,
                       "--reserve", 10, "--rooms", rooms)

    def add_host(self, number):
        host = self.switch.add_host(f"h{number}", f"192.0.2.{number}")
        host.address6 = RELAY6 if number == 1 else f"2001:db8:{number}::{number}"
        host.run("ip", "address", "add", host.address6 + "/32", "dev", "eth0", "nodad")
        return host

    def launch(self, *options, **env):
        self.daemon = self.relay.start(
            "xrelay-rooms", "--pins", self.pins, "--http", RELAY + ":3000", *options,
            env={"XRELAY_API_SECRET": API_KEY, "XRELAY_ADMIN_SECRET": ADMIN, **env})
        return self.daemon

    def start(self, *options, **env):
        self.launch("--address", RELAY, "--address", RELAY6, *options, **env)
        wait_for(lambda: self.ask("GET", "/health").status == 200, 120)
        return self

    def ask(self, method, path, body=None, headers=None, **options):
        return ask((RELAY, 3000), method, path, body,
                   headers={"Content-Type": "application/json", **(headers or {})}, **options)

    def call(self, method, path, body=None, status=200, secret=API_KEY):
        answer = self.ask(method, path, body, {"Authorization": "token " + secret})
        assert answer.status == status, answer
        return answer.json

    def ctl(self, *arguments):
        return json.loads(run("xrelayctl", "--pins", self.pins, "--json", *arguments) or "null")

    def counter(self, name):
        stats = self.ctl("stats")
        return {**stats["counters"], **stats["drops"]}[name]

    def metric(self, name):
        return metric(self.ask("GET", "/metrics", secret=ADMIN).text, name)

    def session(self, *addresses, **more):
        return self.call("POST", SESSIONS, {"users": [{"ip": ip} for ip in addresses], **more})

    def code(self):
        answer = self.ask("PUT", "/session/create")
        assert answer.status == 200, answer
        return answer.json


def connected_socket(host, ipv6, port):
    """Like the real clients', it takes only what comes from where it sends to."""
    sock = host.udp(address="::" if ipv6 else "0.0.0.0")
    sock.connect((RELAY6 if ipv6 else RELAY, port))
    return sock


class EdgegapPeer:
    def __init__(self, host, session, user, port=9999, ipv6=False):
        self.host, self.port, self.ipv6 = host, port, ipv6
        self.tokens = struct.pack("<II", user, session)
        self.data, self.states = queue.Queue(), queue.Queue()
        self.rebind()

    def rebind(self):
        self.socket = connected_socket(self.host, self.ipv6, self.port)
        threading.Thread(target=self.listen, args=[self.socket], daemon=True).start()

    def listen(self, sock):
        while sock is self.socket:
            packet = sock.recv(2000)
            if sock is self.socket:
                (self.states if packet[0] == 1 else self.data).put(packet[1:])

    def ping(self):
        self.socket.send(self.tokens + b"\x01")
        return self.states.get(timeout=10)[0]

    def send(self, payload, to=None):
        self.socket.send(self.tokens + b"\x02" + (struct.pack("<I", to) if to else b"") + payload)

    def receive(self):
        """For a host: the connection's id and the payload."""
        packet = self.data.get(timeout=10)
        return (int.from_bytes(packet[:4], "little"), packet[4:]) if self.port == 8888 else packet

    def reaches(self, host, payload=b"hello"):
        """Returns its id, once the payload has gone there and back."""
        self.send(payload)
        connection, received = host.receive()
        host.send(received[::-1], connection)
        assert self.receive() == payload[::-1]
        return connection


def edgegap_peers(session, *hosts):
    """The host, who has pinged, and then the players."""
    peers = [EdgegapPeer(host, session["authorization_token"], user["authorization_token"],
                         9999 if index else 8888, ":" in user["ip_address"])
             for index, (host, user) in enumerate(zip(hosts, session["session_users"]))]
    assert peers[0].ping() == VALID
    return peers


def silent(peer):
    try:
        peer.data.get(timeout=0.5)
    except queue.Empty:
        return True
