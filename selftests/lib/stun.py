#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The wire format of STUN and TURN (RFC 8489, 8656 and 5780), and their credentials."""
import base64
import hashlib
import hmac
import ipaddress
import os
import struct
import zlib

COOKIE = bytes.fromhex("2112a442")
BINDING, ALLOCATE, REFRESH, SEND, DATA_METHOD, CREATE_PERMISSION, CHANNEL_BIND = 1, 3, 4, 6, 7, 8, 9
INDICATION, SUCCESS, ERROR = 0x10, 0x100, 0x110

CHANGE_REQUEST, USERNAME, INTEGRITY, ERROR_CODE, UNKNOWN_ATTRIBUTES = 0x03, 0x06, 0x08, 0x09, 0x0a
CHANNEL_NUMBER, LIFETIME, PEER, DATA, REALM, NONCE = 0x0c, 0x0d, 0x12, 0x13, 0x14, 0x15
RELAYED, FAMILY, EVEN_PORT, TRANSPORT, DONT_FRAGMENT = 0x16, 0x17, 0x18, 0x19, 0x1a
INTEGRITY_SHA256, ALGORITHM, MAPPED, TOKEN = 0x1c, 0x1d, 0x20, 0x22
PADDING, RESPONSE_PORT, ALGORITHMS, SOFTWARE, FINGERPRINT = 0x26, 0x27, 0x8002, 0x8022, 0x8028
RESPONSE_ORIGIN, OTHER_ADDRESS = 0x802b, 0x802c

HASHES = {INTEGRITY: "sha1", INTEGRITY_SHA256: "sha256"}
UDP = TRANSPORT, b"\x11\0\0\0"
IPV4, IPV6 = (FAMILY, b"\1\0\0\0"), (FAMILY, b"\2\0\0\0")


def password_of(secret, username):
    return base64.b64encode(hmac.digest(secret.encode(), username.encode(), "sha1")).decode()


def key_of(username, realm, password, algorithm="md5"):
    return hashlib.new(algorithm, f"{username}:{realm}:{password}".encode()).digest()


def xor(value, mask):
    return bytes(a ^ b for a, b in zip(value, mask))


def address_mask(transaction):
    return b"\0\0" + COOKIE[:2] + COOKIE + transaction


def attribute(kind, value, transaction=b""):
    """A number becomes 32 bits, and a pair of IP and port an address in XOR form."""
    if isinstance(value, int):
        value = struct.pack("!I", value)
    elif isinstance(value, str):
        value = value.encode()
    elif isinstance(value, tuple):
        ip = ipaddress.ip_address(value[0])
        value = xor(struct.pack("!HH", 1 if ip.version == 4 else 2, value[1]) + ip.packed,
                    address_mask(transaction))
    return struct.pack("!HH", kind, len(value)) + value + bytes(-len(value) % 4)


def grown(message, extra):
    """With the length that it will have after @extra more bytes."""
    return message[:2] + struct.pack("!H", len(message) - 20 + extra) + message[4:]


def extended(message, kind, value):
    tail = attribute(kind, value, message[8:20])
    return grown(message, len(tail)) + tail


def signature(message, kind, key):
    return hmac.digest(key, grown(message, 4 + hashlib.new(HASHES[kind]).digest_size), HASHES[kind])


def checksum(message):
    return struct.pack("!I", zlib.crc32(grown(message, 8)) ^ 0x5354554e)


def encode(kind, *attributes, transaction=None, key=None, integrity=INTEGRITY, fingerprint=False):
    message = struct.pack("!HH", kind, 0) + COOKIE + (transaction or os.urandom(12))
    for pair in attributes:
        message = extended(message, *pair)
    if key:
        message = extended(message, integrity, signature(message, integrity, key))
    return extended(message, FINGERPRINT, checksum(message)) if fingerprint else message


def channel_data(channel, data, padded=False):
    return struct.pack("!HH", channel, len(data)) + data + bytes(-len(data) % 4 * padded)


class Message:
    """One that is well formed, or the test fails."""

    def __init__(self, raw):
        self.raw, self.transaction, self.values, self.offsets = raw, raw[8:20], {}, {}
        self.kind, length = struct.unpack_from("!HH", raw)
        assert raw[4:8] == COOKIE and length == len(raw) - 20, raw.hex()
        offset = 20
        while offset < len(raw):
            kind, length = struct.unpack_from("!HH", raw, offset)
            assert kind not in self and FINGERPRINT not in self, raw.hex()
            assert kind == FINGERPRINT or not self.values.keys() & HASHES, raw.hex()
            self.values[kind], self.offsets[kind] = raw[offset + 4:offset + 4 + length], offset
            offset += 4 + length + -length % 4
        assert offset == len(raw), raw.hex()
        assert FINGERPRINT not in self or self[FINGERPRINT] == checksum(raw[:-8]), raw.hex()

    def __contains__(self, kind):
        return kind in self.values

    def __getitem__(self, kind):
        assert kind in self, f"no attribute {kind:#x} in {self}"
        return self.values[kind]

    def __repr__(self):
        return f"{self.values.get(ERROR_CODE, b'')[4:]} {self.raw.hex()}"

    @property
    def code(self):
        """200 for a success."""
        if self.kind & ERROR == SUCCESS:
            return 200
        assert self.kind & ERROR == ERROR, self
        return self[ERROR_CODE][2] * 100 + self[ERROR_CODE][3]

    @property
    def lifetime(self):
        return int.from_bytes(self[LIFETIME], "big")

    def address(self, kind):
        value = self[kind]
        if kind not in (RESPONSE_ORIGIN, OTHER_ADDRESS):
            value = xor(value, address_mask(self.transaction))
        assert (value[:2], len(self[kind])) in ((b"\0\1", 8), (b"\0\2", 20)), self
        return str(ipaddress.ip_address(value[4:])), int.from_bytes(value[2:4], "big")

    def signed(self, key, kind=INTEGRITY):
        return kind in self and self[kind] == signature(self.raw[:self.offsets[kind]], kind, key)
