#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A backend that a test controls, and peers that only answer pings."""
import hashlib
import http.server
import select
import socket
import struct
import threading

from nacl import bindings as sodium

import control
from fleet import BACKEND, Relay
from games import STAMP
from network import Switch
from suite import wait_for

PING_KEY = b"p" * 32


class MockBackend:
    """With one real relay, whose agent it hears from."""

    def __init__(self):
        self.switch = Switch(address=BACKEND)
        self.public_key, private_key = sodium.crypto_box_keypair()
        self.relay_key, relay_private_key = sodium.crypto_box_keypair()
        self.box_key = sodium.crypto_box_beforenm(self.relay_key, private_key)
        self.digest = control.shared_digest(private_key, self.relay_key, self.relay_key,
                                            self.public_key)
        self.relay = Relay(self.switch.add_host("r1", "192.0.2.1"), {
            "RELAY_NAME": "r1", "RELAY_PUBLIC_ADDRESS": "192.0.2.1:40000",
            "RELAY_PUBLIC_KEY": control.text(self.relay_key),
            "RELAY_PRIVATE_KEY": control.text(relay_private_key),
            "RELAY_BACKEND_PUBLIC_KEY": control.text(self.public_key),
            "RELAY_BACKEND_URL": f"http://{BACKEND}:8000"})
        self.updates, self.fields, self.status = [], {}, 200
        self.spoil = lambda body, update: body
        mock = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                assert self.path == "/relay_update"
                assert self.headers["Content-Type"] == "application/octet-stream"
                body = mock.answer(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response_only(mock.status)
                self.send_header("Content-Length", len(body))
                self.end_headers()
                self.wfile.write(body)

        server = http.server.ThreadingHTTPServer((BACKEND, 8000), Handler)
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def answer(self, body):
        update = control.read_update(body, self.box_key)
        response = self.spoil(control.write_response(**{
            "address": update.address, "relay_key": self.relay_key, "ping_key": PING_KEY,
            "backend_key": self.public_key, **self.fields}), update)
        self.updates.append(update)
        return response

    def next_update(self, count=2):
        """By the second, the agent has acted on a response to the first."""
        wanted = len(self.updates) + count
        wait_for(lambda: len(self.updates) >= wanted)
        return self.updates[-1]


class Peers(threading.Thread):
    """Ports 41000 and up of 192.0.2.2, which ping the relay until it lets their pongs in."""

    def __init__(self, mock, count):
        super().__init__(daemon=True)
        host = mock.switch.add_host("peers", "192.0.2.2")
        self.addresses = [f"192.0.2.2:{41000 + i}" for i in range(count)]
        self.sockets = {sock.fileno(): sock for sock in map(host.udp, range(41000, 41000 + count))}
        self.known, self.pings, self.forged = set(), 0, 0
        mock.fields["peers"] = [(address, address, 0) for address in self.addresses]
        self.start()

    @staticmethod
    def token(expiry, source, target):
        return hashlib.sha256(PING_KEY + expiry + socket.inet_aton(source[0])
                              + socket.inet_aton(target[0])
                              + struct.pack(">HH", source[1], target[1])).digest()

    def answer(self, sock):
        packet, relay = sock.recvfrom(100)
        own, expiry = ("192.0.2.2", sock.getsockname()[1]), packet[26:34]
        if packet[0] == 12:
            return self.known.add(sock)
        self.pings += 1
        self.forged += packet[35:] != self.token(expiry, relay, own)
        if sock not in self.known:
            sock.sendto(b"\x0b" + STAMP + packet[18:35] + self.token(expiry, own, relay), relay)
        sock.sendto(b"\x0c" + STAMP + packet[18:26], relay)

    def run(self):
        poller = select.epoll()
        for number in self.sockets:
            poller.register(number, select.EPOLLIN)
        while True:
            for number, _ in poller.poll():
                self.answer(self.sockets[number])
