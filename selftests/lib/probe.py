#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Plain traffic for the network tests. Every wait is bounded.

probe.py serve tcp|udp PORT              echo, for a minute
probe.py ask tcp|udp ADDRESS PORT [FROM-PORT [SIZE]]
probe.py send ADDRESS PORT HEX [COUNT]   datagrams that expect no answer
probe.py exchange ADDRESS PORT FROM-PORT HEX...
                                         send each; print the answers
probe.py repeat-padded DEVICE PORT       send the next frame for PORT again, padded
"""
import socket
import sys

KINDS = {"tcp": socket.SOCK_STREAM, "udp": socket.SOCK_DGRAM}


def bound(kind, port, timeout):
    sock = socket.socket(socket.AF_INET, KINDS[kind])
    sock.settimeout(timeout)
    sock.bind(("0.0.0.0", int(port)))
    return sock


def serve(kind, port):
    sock = bound(kind, port, 60)
    if kind == "tcp":
        sock.listen()
    print("ready", flush=True)
    for _ in range(100):
        if kind == "tcp":
            peer = sock.accept()[0]
            peer.sendall(peer.recv(65536))
        else:
            sock.sendto(*sock.recvfrom(65536))


def ask(kind, address, port, from_port="0", size="10"):
    sock = bound(kind, from_port, 3)
    question = bytes(int(size))
    if kind == "tcp":
        sock.connect((address, int(port)))
    sock.sendto(question, (address, int(port)))
    assert sock.recv(65536) == question


def send(address, port, data, count="1"):
    sock = bound("udp", 0, 3)
    for _ in range(int(count)):
        sock.sendto(bytes.fromhex(data), (address, int(port)))


def exchange(address, port, from_port, *packets):
    sock = bound("udp", from_port, 3)
    for packet in packets:
        sock.sendto(bytes.fromhex(packet), (address, int(port)))
        print(sock.recv(65536).hex())


def repeat_padded(device, port):
    sock = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
    sock.settimeout(20)
    sock.bind((device, 0))
    print("ready", flush=True)

    def next_frame(port_offset):
        while (frame := sock.recv(65536))[port_offset:][:2] != int(port).to_bytes(2, "big"):
            pass
        return frame

    question, answer = next_frame(36), next_frame(34)
    sock.send(question + bytes(7))
    assert next_frame(34) == answer


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
