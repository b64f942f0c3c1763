#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The exchange between relay and backend, written apart from the programs that it tests."""
import base64
import hashlib
import os
import socket
import struct
import time
import types

from nacl import bindings as sodium

ALL_LOST = 0xffff


def text(key):
    return base64.b64encode(key).decode()


def relay_id(address):
    value = 0xcbf29ce484222325
    for byte in address.encode():
        value = (value ^ byte) * 0x100000001b3 % 2 ** 64
    return value


def pack_address(address):
    host, port = address.split(":")
    return b"\x01" + socket.inet_aton(host) + struct.pack("<H", int(port))


def shared_digest(private_key, other_key, relay_key, backend_key):
    """Key A, then key B."""
    return hashlib.blake2b(sodium.crypto_scalarmult(private_key, other_key) + relay_key
                           + backend_key).digest()


def signature(digest, nonce, body):
    return hashlib.blake2b(nonce + body, key=digest, digest_size=32).digest()


def seal(plain, key):
    nonce = os.urandom(24)
    return nonce + sodium.crypto_aead_xchacha20poly1305_ietf_encrypt(plain, None, nonce, key)


def unseal(sealed, key):
    return sodium.crypto_aead_xchacha20poly1305_ietf_decrypt(sealed[24:], None, sealed[:24], key)


class Reader:
    def __init__(self, data):
        self.rest = data

    def bytes(self, size):
        assert size <= len(self.rest)
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def values(self, layout):
        return struct.unpack("<" + layout, self.bytes(struct.calcsize("<" + layout)))

    def value(self, layout):
        return self.values(layout)[0]

    def address(self):
        kind, host, port = self.values("B4sH")
        assert kind == 1
        return f"{socket.inet_ntoa(host)}:{port}"


def write_update(address, samples=(), clock=None, sessions=0, flags=0, version=b"test",
                 counters=None, rates=(0,) * 7):
    """The plain form. A sample is an address, round trip, jitter and loss."""
    counters = [(counters or {}).get(index, 0) for index in range(200)]
    further = b"XRLC" + struct.pack("<I50Q", 50, *counters[150:]) if any(counters[150:]) else b""
    if not isinstance(samples, bytes):
        samples = b"".join(struct.pack("<QBBH", relay_id(peer), *rest) for peer, *rest in samples)
    return (b"\x01" + pack_address(address)
            + struct.pack("<QQI", int(clock or time.time()), 1, len(samples) // 12) + samples
            + struct.pack("<3I7fQI", sessions, 0, 0, *rates, flags, len(version)) + version
            + struct.pack("<I150Q", 150, *counters[:150]) + further)


def seal_update(plain, box_key):
    nonce = os.urandom(24)
    return plain[:8] + sodium.crypto_box_afternm(plain[8:], nonce, box_key) + nonce


def read_update(body, box_key):
    reader = Reader(body[:8] + sodium.crypto_box_open_afternm(body[8:-24], body[-24:], box_key))
    assert reader.value("B") == 1
    update = types.SimpleNamespace(address=reader.address(), nonce=body[-24:])
    update.clock, update.start_time, count = reader.values("QQI")
    update.samples = {id: rest for id, *rest in (reader.values("QBBH") for _ in range(count))}
    update.sessions, _, _, *update.rates, update.flags = reader.values("3I7fQ")
    update.version = reader.bytes(reader.value("I"))
    assert reader.value("I") == 150
    update.counters, update.further = reader.values("150Q"), reader.rest
    return update


def write_response(address, relay_key, backend_key, peers=(), clock=None, internal=None,
                   test_token=bytes(111), ping_key=b"p" * 32, magics=b"nextnextcurrent.previous"):
    """A peer is its public address, where to ping it, and the internal flag."""
    return (struct.pack("<BQI", 1, int(clock or time.time()), len(peers))
            + b"".join(struct.pack("<Q", relay_id(public)) + pack_address(where) + bytes([flag])
                       for public, where, flag in peers)
            + bytes(4) + magics + pack_address(address)
            + (b"\x01" + pack_address(internal) if internal else b"\x00")
            + relay_key + backend_key + test_token + ping_key)


def read_response(body):
    reader = Reader(body)
    version, clock, count = reader.values("BQI")
    assert version == 1
    peers = [(reader.value("Q"), reader.address(), reader.value("B")) for _ in range(count)]
    reader.bytes(reader.value("I"))
    return types.SimpleNamespace(
        clock=clock, peers=peers, magics=reader.values("8s8s8s"), address=reader.address(),
        internal=reader.address() if reader.value("B") else None, relay_key=reader.bytes(32),
        backend_key=reader.bytes(32), test_token=reader.bytes(111), ping_key=reader.bytes(32),
        signature=reader.rest)
