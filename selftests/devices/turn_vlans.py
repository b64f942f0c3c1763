#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""TURN between VLANs, which need a guest."""
import os

from suite import main, run
from turn import RELAY, Turn
from turn_client import exchange

# Offloads would hide the tags from XDP.
NO_OFFLOAD = "rxvlan off txvlan off rx-vlan-stag-hw-parse off tx-vlan-stag-hw-insert off".split()


def add_vlan(host, parent, name, protocol, number):
    host.run("ip", "link", "add", "link", parent, "name", name, "up", "type", "vlan",
             "protocol", protocol, "id", number)


def test_a_client_with_one_tag_and_peers_with_two_and_none():
    turn = Turn()
    untagged = turn.add_host(30)
    for host in turn.relay, turn.clients, turn.peers:
        run("ethtool", "-K", host.name + "-eth0", *NO_OFFLOAD)
        host.run("ethtool", "-K", "eth0", *NO_OFFLOAD)
    for host in turn.relay, turn.clients:
        add_vlan(host, "eth0", "single", "802.1Q", 10)
    for host in turn.relay, turn.peers:
        add_vlan(host, "eth0", "outer", "802.1ad", 20)
        add_vlan(host, "outer", "inner", "802.1Q", 30)
    for host, device in (turn.clients, "single"), (turn.peers, "inner"):
        host.run("ip", "address", "flush", "dev", "eth0")
        host.run("ip", "address", "add", host.address + "/24", "dev", device)
        turn.relay.run("ip", "address", "add", RELAY, "peer", host.address, "dev", device)
    turn.start()

    pairs = [turn.call(channel=channel, peer=turn.peer(host=host))
             for channel in (False, True) for host in (turn.peers, untagged)]
    a, b = turn.client().allocate(), turn.client(host=turn.peers).allocate()
    a.bind(b.address)
    b.permit(a.address)
    for pair in *pairs, (a, b):
        turn.warm_up(lambda: exchange(*pair))
        counted = turn.counted(lambda: [exchange(*pair, os.urandom(size)) for size in range(5)])
        assert sum(counted.values()) == 10 and "data_passed" not in counted, counted


main(globals())
