#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A TURN client over UDP, TCP, TLS or DTLS, and the peers that it talks to.

Nothing is sent twice, so a packet that the relay loses fails the test.
"""
import collections
import socket
import ssl
import struct
import subprocess

import stun

TRANSPORTS = "udp", "tcp", "tls", "dtls"
PATIENCE = 10
# All that RNL offers.
DTLS_SUITE = "ECDHE-ECDSA-CHACHA20-POLY1305"


def endpoint(address):
    return ("[%s]:%d" if ":" in address[0] else "%s:%d") % address


class Peer:
    def __init__(self, host, ip, port=0):
        self.socket = host.udp(port, ip)
        self.address = self.socket.getsockname()[:2]

    def send(self, to, data):
        self.socket.sendto(data, to)

    def receive(self, seconds=PATIENCE):
        """The sender's address and the data."""
        self.socket.settimeout(seconds)
        data, source = self.socket.recvfrom(65536)
        return source[:2], data


class Client:
    """Once it has allocated, it has a Peer's interface, and its address is the relayed one."""

    def __init__(self, host, ip, server, username, password, transport="udp", port=0):
        self.username, self.password, self.transport = username, password, transport
        self.algorithm, self.integrity, self.fingerprint = "md5", stun.INTEGRITY, False
        self.realm = self.nonce = self.address = None
        self.channels, self.early, self.stream = {}, collections.deque(), b""
        self.is_stream = transport in ("tcp", "tls")
        if self.is_stream:
            with host.inside():
                self.socket = socket.create_connection(server, PATIENCE, (ip, port))
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            self.socket = host.udp(port, ip)
            self.socket.connect(server)
        self.local = self.socket.getsockname()[:2]
        if transport == "tls":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            self.socket = context.wrap_socket(self.socket)
        elif transport == "dtls":
            self.start_dtls(host, server)

    def start_dtls(self, host, server):
        """Python has no DTLS. OpenSSL's client makes a record of each message that it reads."""
        self.socket.close()
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        # Without an MTU of its own it would forbid IP fragments.
        with theirs:
            subprocess.Popen(
                [*host.prefix, "openssl", "s_client", "-dtls1_2", "-cipher", DTLS_SUITE, "-quiet",
                 "-no_ign_eof", "-nocommands", "-mtu", "1200", "-bind", endpoint(self.local),
                 "-connect", endpoint(server)],
                stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL)

    def write(self, frame):
        self.socket.sendall(frame)

    def read_some(self):
        if not (data := self.socket.recv(65536)):
            raise ConnectionResetError("the relay sent an end of file or an empty datagram")
        return data

    def read(self, seconds=PATIENCE):
        """One frame, without a stream's padding."""
        self.socket.settimeout(seconds)
        if self.transport == "udp":
            return self.read_some()
        # OpenSSL's client hands over a long DTLS record in pieces too.
        while True:
            if len(self.stream) >= 4:
                size = int.from_bytes(self.stream[2:4], "big") + (4 if self.stream[0] >> 6 else 20)
                if len(self.stream) >= (padded := size + -size % 4 * self.is_stream):
                    frame, self.stream = self.stream[:size], self.stream[padded:]
                    return frame
            self.stream += self.read_some()

    def answer_to(self, request, seconds=PATIENCE):
        while (frame := self.read(seconds))[8:20] != request[8:20]:
            self.early.append(frame)
        answer = stun.Message(frame)
        assert answer.kind & ~stun.ERROR == int.from_bytes(request[:2], "big"), answer
        return answer

    def ask(self, request):
        self.write(request)
        return self.answer_to(request)

    @property
    def key(self):
        return stun.key_of(self.username, self.realm, self.password, self.algorithm)

    def challenge(self):
        answer = self.ask(stun.encode(stun.ALLOCATE, stun.UDP))
        assert answer.code == 401, answer
        self.realm, self.nonce = answer[stun.REALM].decode(), answer[stun.NONCE]
        return answer

    def sign(self, method, *attributes, transaction=None):
        if not self.nonce:
            self.challenge()
        return stun.encode(method, *attributes, (stun.USERNAME, self.username),
                           (stun.REALM, self.realm), (stun.NONCE, self.nonce), key=self.key,
                           transaction=transaction, integrity=self.integrity,
                           fingerprint=self.fingerprint)

    def request(self, method, *attributes, code=200, transaction=None):
        """The answer, which must have that code unless it is None, and be signed."""
        answer = self.ask(self.sign(method, *attributes, transaction=transaction))
        assert code in (None, answer.code), f"expected {code}, got {answer.code}: {answer}"
        assert answer.code in (401, 438) or answer.signed(self.key, self.integrity), answer
        assert (stun.FINGERPRINT in answer) == self.fingerprint, answer
        return answer

    def allocate(self, *attributes, **options):
        self.answer = self.request(stun.ALLOCATE, stun.UDP, *attributes, **options)
        if self.answer.code == 200:
            self.address, self.channels = self.answer.address(stun.RELAYED), {}
        return self

    def refresh(self, *lifetime, **options):
        return self.request(stun.REFRESH, *((stun.LIFETIME, n) for n in lifetime), **options)

    def permit(self, *peers, **options):
        return self.request(stun.CREATE_PERMISSION, *((stun.PEER, peer) for peer in peers),
                            **options)

    def bind(self, peer, channel=None, **options):
        if channel is None:
            channel = self.channels.get(peer, 0x4000 + len(self.channels))
        answer = self.request(stun.CHANNEL_BIND, (stun.CHANNEL_NUMBER, channel << 16),
                              (stun.PEER, peer), **options)
        if answer.code == 200:
            self.channels[peer] = channel
        return answer

    def send(self, to, data):
        self.write(stun.channel_data(self.channels[to], data, self.is_stream) if to in self.channels
                   else stun.encode(stun.SEND | stun.INDICATION, (stun.PEER, to),
                                    (stun.DATA, data)))

    def receive_frame(self, seconds=PATIENCE):
        return self.early.popleft() if self.early else self.read(seconds)

    def receive(self, seconds=PATIENCE):
        """What a peer sent, which must come by its channel if it has one."""
        frame = self.receive_frame(seconds)
        if frame[0] >> 6:
            channel, length = struct.unpack_from("!HH", frame)
            assert length == len(frame) - 4, frame.hex()
            return {number: peer for peer, number in self.channels.items()}[channel], frame[4:]
        message = stun.Message(frame)
        assert message.kind == stun.DATA_METHOD | stun.INDICATION, message
        assert message.address(stun.PEER) not in self.channels, message
        return message.address(stun.PEER), message[stun.DATA]


def carries(sender, receiver, data=b"hello"):
    sender.send(receiver.address, data)
    received = receiver.receive()
    assert received == (sender.address, data), f"sent {len(data)} bytes, got {received}"


def exchange(a, b, data=b"hello"):
    carries(a, b, data)
    carries(b, a, data[::-1])


def arrivals(read, seconds=0.4):
    """What @read gives until it has been quiet for so long."""
    received = []
    try:
        while True:
            received.append(read(seconds))
    except TimeoutError:
        return received


def blocked(sender, receiver):
    sender.send(receiver.address, b"in vain")
    return not arrivals(receiver.receive)


def closed(client, seconds=PATIENCE):
    """Whether the relay hangs up, whatever it sends first."""
    try:
        arrivals(client.read, seconds)
    except (ConnectionError, ssl.SSLError):
        return True
    return False
