#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""TURN on a relay that is behind NAT, behind a gateway, or on two networks."""
import itertools
import os

import stun
from network import Host, Switch
from suite import main, wait_for
from turn import RELAY, TLS, Turn
from turn_client import TRANSPORTS, Peer, arrivals, blocked, carries, exchange

PUBLIC = "198.51.100.1"
ALLOW = "--allow-peer", "198.51.100.0/24", "--allow-peer", "2001:db8::/32"


def add_gateway(turn, number, outside):
    gateway = turn.add_host(number)
    outside.plug(gateway, f"198.51.100.{number}", "eth1")
    gateway.run("sysctl", "-q", "net.ipv4.ip_forward=1")
    return gateway


def behind_a_gateway():
    """Clients and peers are on 198.51.100.0/24, a hop away."""
    turn = Turn()
    turn.outside = Switch("outside")
    turn.gateway = add_gateway(turn, 100, turn.outside)
    turn.relay.run("ip", "route", "add", "default", "via", turn.gateway.address)
    turn.clients, turn.peers = (turn.outside.add_host(f"far{n}", f"198.51.100.{n}")
                                for n in (10, 20))
    for host in turn.clients, turn.peers:
        host.run("ip", "route", "add", "default", "via", "198.51.100.100")
    return turn


def xdp_carries(turn, a, b):
    turn.warm_up(lambda: exchange(a, b))
    counted = turn.counted(lambda: [exchange(a, b, os.urandom(size)) for size in range(10)])
    assert sum(counted.values()) == 20 and "data_passed" not in counted, counted


def passes(sender, receiver):
    sender.send(receiver.address, b"still there?")
    return arrivals(receiver.receive)


def test_behind_one_to_one_nat():
    turn = behind_a_gateway()
    turn.gateway.run("ip", "address", "add", PUBLIC + "/24", "dev", "eth1")
    turn.gateway.run("nft", "-f", "-", input=f"""table ip nat {{
        chain in {{ type nat hook prerouting priority -100;
            iif eth1 ip daddr {PUBLIC} dnat to {RELAY}; }}
        chain out {{ type nat hook postrouting priority 100; ip saddr {RELAY} snat to {PUBLIC}; }}
    }}""")
    turn.start(*TLS, "--allow-peer", "192.0.2.0/24", addresses=[f"{RELAY}={PUBLIC}"], allow=ALLOW)

    def server(transport):
        return PUBLIC, 5349 if "tls" in transport else 3478

    for channel in False, True:
        client, peer = turn.call(channel=channel, server=server("udp"))
        assert client.address[0] == PUBLIC
        assert client.ask(stun.encode(stun.BINDING)).address(stun.MAPPED) == client.local
        xdp_carries(turn, client, peer)
        exchange(client, peer, os.urandom(4096))

    # This NAT, like many, does not send the relay's own packets back to it.
    for transport in TRANSPORTS:
        other = turn.client(transport, host=turn.peers, server=server(transport)).allocate()
        client.bind(other.address)
        other.permit(client.address)
        exchange(client, other)
        exchange(client, other, os.urandom(4096))
        if transport == "udp":
            xdp_carries(turn, client, other)

    service = Peer(turn.relay, "0.0.0.0", 5000)
    for ip in PUBLIC, RELAY:
        service.address = ip, 5000
        client.permit(service.address, code=None)
        assert blocked(client, service)


def test_a_gateway_whose_mac_address_changes():
    turn = behind_a_gateway().start(allow=ALLOW)
    client, peer = turn.call()
    xdp_carries(turn, client, peer)
    turn.gateway.run("sysctl", "-q", "net.ipv4.conf.eth0.arp_notify=1")
    turn.gateway.run("ip", "link", "set", "eth0", "address", "02:00:00:00:01:00")
    # One way only, so that nothing can be learnt from the receiver's packets.
    wait_for(lambda: passes(client, peer))
    wait_for(lambda: passes(peer, client))
    xdp_carries(turn, client, peer)


def test_a_route_that_moves_to_another_gateway():
    turn = behind_a_gateway().start(allow=ALLOW)
    client, peer = turn.call()
    xdp_carries(turn, client, peer)
    second = add_gateway(turn, 101, turn.outside)
    turn.relay.run("ip", "route", "replace", "default", "via", second.address)
    for host in turn.clients, turn.peers:
        host.run("ip", "route", "replace", "default", "via", "198.51.100.101")
    turn.gateway.run("sysctl", "-q", "net.ipv4.ip_forward=0")
    wait_for(lambda: passes(client, peer))
    wait_for(lambda: passes(peer, client))
    xdp_carries(turn, client, peer)


def test_neighbours_whose_mac_addresses_change():
    turn = Turn().start()
    calls = [turn.call(ipv6=ipv6, peer=turn.peer(ipv6)) for ipv6 in (False, True)]
    for call in calls:
        xdp_carries(turn, *call)
    for number, host in enumerate((turn.clients, turn.peers)):
        host.run("sysctl", "-q", "net.ipv4.conf.eth0.arp_notify=1",
                 "net.ipv6.conf.eth0.ndisc_notify=1")
        host.run("ip", "link", "set", "eth0", "address", f"02:00:00:00:01:0{number}")
    for client, peer in calls:
        wait_for(lambda: passes(client, peer))
        wait_for(lambda: passes(peer, client))
        xdp_carries(turn, client, peer)


def permit_absent_peers(turn):
    """300 on the relay's own link, where nobody has these addresses."""
    clients = [turn.client().allocate(stun.IPV6) for _ in range(3)]
    for number, client in enumerate(clients):
        for group in range(4):
            client.permit(*((f"2001:db8:dead:{number}::{group}:{n}", 0) for n in range(25)),
                          code=200 if number * 4 + group < 10 else 508)
    return clients


def test_only_256_neighbours_that_never_answer_are_asked_for():
    turn = Turn().start()
    call = turn.call()
    xdp_carries(turn, *call)
    clients = permit_absent_peers(turn)
    assert turn.relay.run("ip", "-6", "neighbour").count("2001:db8:dead:") == 256
    xdp_carries(turn, *call)
    client = turn.client().allocate()
    client.bind(("192.0.2.30", 5000), code=508)
    client.permit(("192.0.2.30", 0), code=508)
    assert "192.0.2.30" not in turn.relay.run("ip", "neighbour")

    for each in clients:
        each.refresh(0)
    wait_for(lambda: client.bind(("192.0.2.30", 5000), code=None).code == 200)
    assert "192.0.2.30" in turn.relay.run("ip", "neighbour")


def test_neighbours_that_never_answer_keep_no_known_one_from_xdp():
    turn = behind_a_gateway().start(allow=ALLOW)
    far = turn.clients
    turn.clients = turn.add_host(30)
    permit_absent_peers(turn)
    xdp_carries(turn, *turn.call(host=far))


def test_a_peer_or_a_client_behind_another_device():
    turn = Turn()
    lan = Switch("lan")
    lan.plug(turn.relay, "198.51.100.1", "eth1")
    inside = lan.plug(Host("inside", "198.51.100.20"), "198.51.100.20")
    inside.run("ip", "route", "add", "default", "via", "198.51.100.1")
    turn.start(*ALLOW)
    for channel, far in itertools.product((False, True), ("peer", "client")):
        pair = (turn.call(channel=channel, peer=turn.peer(host=inside)) if far == "peer"
                else turn.call(channel=channel, host=inside))
        assert turn.counted(lambda: [exchange(*pair) for _ in range(10)]) == {"data_passed": 10}
    carries(*pair)
    assert turn.by_daemon("channel_to_peer") == 21


main(globals())
