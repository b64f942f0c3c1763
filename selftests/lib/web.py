#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Asking a daemon over HTTP."""
import http.client
import json
import socket
import types

ADMIN, API_KEY = "the-secret-of-the-admin", "the-key-of-the-matchmaker"


def ask(address, method, path, body=None, secret=None, headers=None, source=None, tls=None):
    options = {"timeout": 20, "source_address": (source, 0) if source else None}
    connection = (http.client.HTTPSConnection(*address, context=tls, **options) if tls
                  else http.client.HTTPConnection(*address, **options))
    headers = {**({"Authorization": "Bearer " + secret} if secret else {}), **(headers or {})}
    try:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                           headers)
        response = connection.getresponse()
        data = response.read()
    finally:
        connection.close()
    is_json = response.headers.get_content_type().endswith("json") and data
    return types.SimpleNamespace(status=response.status, headers=response.headers, body=data,
                                 text=data.decode(errors="replace"),
                                 json=json.loads(data) if is_json else None)


def metric(text, name):
    return float(next(line for line in text.splitlines() if line.startswith(name)).split()[-1])


class Connection:
    """One that is kept, and quick enough to put a daemon under load."""

    def __init__(self, address):
        self.socket = socket.create_connection(address)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, path, body=b"", secret=None, method="POST"):
        self.socket.sendall((f"{method} {path} HTTP/1.1\r\nHost: x\r\n"
                             f"Content-Length: {len(body)}\r\n"
                             + (f"Authorization: Bearer {secret}\r\n" if secret else "")
                             + "\r\n").encode() + body)
        return self

    def receive(self):
        head, _, body = self.socket.recv(65536).partition(b"\r\n\r\n")
        assert head[9:11] == b"20", head + body
        left = int(head.split(b"Content-Length: ")[1].split()[0]) - len(body)
        while left:
            left -= self.socket.recv_into(bytearray(min(left, 1 << 16)))
        return body
