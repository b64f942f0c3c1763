#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""TURN on a live link, beside the coturn that TURNSERVER names. "make bench" runs it."""
import pathlib
import statistics
import time

import cpu
import stun
from rig import PINS, RELAY
from suite import run
from turn_client import Client, Peer
from turn_servers import (FIRST_CLIENT, FIRST_PEER, PASSWORD, PORT, SERVERS, TLS_PORT, USER,
                          Clients, Xrelay)

# As in turn_clients.c. A peer's next port has a permission, but no channel.
OWN_PORT, PEER_CHANNEL, PAIR_CHANNEL = 40000, 0x4000, 0x4001
SENDERS = {"raw": "", "socket": ", by a socket", 50000: ", 50,000 a second"}
RUNS, MOST = 3, 16000
STREAMS, STREAM_ROUNDS = 100, 100


def datagram(kind, index, relayed_port, size):
    client, server = (str(FIRST_CLIENT + index), OWN_PORT), (RELAY, PORT)
    peer, stranger = ((str(FIRST_PEER + index), OWN_PORT + step) for step in (0, 1))
    relayed, data = (RELAY, relayed_port), bytes(size)
    indication = stun.encode(stun.SEND | stun.INDICATION, (stun.PEER, stranger), (stun.DATA, data))
    return {"ChannelData to a peer": (client, server, stun.channel_data(PEER_CHANNEL, data)),
            "ChannelData from a peer": (peer, relayed, data),
            "Send": (client, server, indication),
            "Data": (stranger, relayed, data),
            "client to client": (client, server, stun.channel_data(PAIR_CHANNEL, data))}[kind]


def compare(unit, measure, starts=1):
    """@measure yields titles with the figures of some runs, of which the median is shown."""
    rows = {}
    for kind in SERVERS * starts:
        with kind() as server:
            for title, figures in measure(server):
                rows.setdefault(title, {}).setdefault(kind, []).extend(figures)
    print(f"{unit:<52}", *(f"{kind.name:>15}" for kind in SERVERS), "  ratio")
    for title, columns in rows.items():
        middles = [statistics.median(figures) for figures in columns.values()]
        cells = [f"{middle:9,.0f} ±{50 * (max(figures) - min(figures)) / middle:3.0f}%"
                 for middle, figures in zip(middles, columns.values())]
        print(f"{title:<52}", *cells, f"{middles[0] / middles[-1]:7.1f}")


def relay_packets(count, loads):
    def measure(server):
        with Clients(count) as clients:
            ports = clients.all("allocate")["ports"]
            clients.all("bind")
            clients.all("pair")
        for kind, size, sender in loads:
            load = [datagram(kind, index, port, size) for index, port in enumerate(ports)]
            flows = [server.pump(load, size, sender) for _ in range(RUNS)]
            for flow in flows:
                assert flow.sent * 0.99 <= flow.received <= flow.sent, (server.name, kind, flow)
                assert sender != "raw" or flow.raw > flow.sent * 0.95, (server.name, kind, flow)
            yield f"{kind}, {size} B{SENDERS[sender]}", [
                1e6 * flow.received / flow.cpu_ns for flow in flows]

    compare(f"Thousands of packets a CPU second, {count} allocations", measure)


CHANNELS = "ChannelData to a peer", "ChannelData from a peer"


def test_1_packets_of_few_allocations():
    relay_packets(10, [(kind, size, "raw") for kind in CHANNELS for size in (100, 1100)])


def test_2_packets_of_many_allocations():
    relay_packets(1000, [(kind, size, "raw") for size in (100, 1100)
                         for kind in (*CHANNELS, "Send", "Data", "client to client")])


def test_3_packets_sent_in_other_ways():
    relay_packets(1000, [(kind, size, sender) for sender in ("socket", 50000)
                         for kind, size in zip(CHANNELS, (100, 1100))])


def slab_mib():
    return int(pathlib.Path("/proc/meminfo").read_text().split("SUnreclaim:")[1].split()[0]) / 1024


def test_4_allocations():
    def measure(server):
        with Clients(MOST) as clients:
            start, slab = server.cpu_ns(), slab_mib()
            seconds = clients.all("allocate")["ns"] / 1e9
            made = server.cpu_ns()
            memory, slab = server.daemon.memory_mib(), slab_mib() - slab
            clients.all("release")
            # coturn frees an allocation a second after its release.
            time.sleep(2.5)
        yield "401 and Allocate, a second", [MOST / seconds]
        yield "... a CPU second", [MOST * 1e9 / (made - start)]
        yield "... with the release, a CPU second", [MOST * 1e9 / (server.cpu_ns() - start)]
        yield "MiB of the daemon", [memory]
        yield "MiB more of the kernel's slab", [slab]

    compare(f"Up to {MOST:,} allocations", measure, RUNS)


def test_5_commands_at_full_size():
    with Xrelay() as server, Clients(MOST) as clients:
        clients.all("allocate")
        clients.all("bind")
        cpu.timed("xrelayctl turn list", run, "xrelayctl", "--pins", PINS, "turn", "list")
        cpu.timed("the daemon's end", server.daemon.end)
        cpu.timed("its restart", server.launch)
        clients.all("release")


def carry_rounds(server, pairs, size):
    """Thousands of packets a CPU second. In a round, each sender sends one."""
    before, data = server.cpu_ns(), bytes(size)
    for _ in range(STREAM_ROUNDS):
        for sender, receiver in pairs:
            sender.send(receiver.address, data)
        for _, receiver in pairs:
            assert receiver.receive()[1] == data
    return 1e6 * STREAM_ROUNDS * len(pairs) / (server.cpu_ns() - before)


def test_6_streams():
    def measure(server):
        for transport, port in ("tcp", PORT), ("tls", TLS_PORT):
            pairs = [(Client(server.world, str(FIRST_CLIENT + index), (RELAY, port), USER, PASSWORD,
                             transport).allocate(), Peer(server.world, str(FIRST_PEER + index)))
                     for index in range(STREAMS)]
            for client, peer in pairs:
                client.bind(peer.address)
            for way, ends in ("to", pairs), ("from", [pair[::-1] for pair in pairs]):
                for size in 100, 1100:
                    yield f"{transport.upper()}, {way} a peer, {size} B", [
                        carry_rounds(server, ends, size) for _ in range(RUNS)]

    compare(f"Thousands of packets a CPU second, {STREAMS} streams", measure)


cpu.main(globals())
