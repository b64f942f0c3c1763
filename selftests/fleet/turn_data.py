#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Data through TURN allocations: every framing and family, and how long a path stays open."""
import itertools
import os
import time

import stun
from suite import main, wait_for
from turn import TLS, UNLIMITED, Turn
from turn_client import TRANSPORTS, arrivals, blocked, carries, exchange

BOTH = False, True
SIZES = *range(10), 63, 100, 899, 1200, 1399, 1400


def at_every_size(a, b, sizes=SIZES):
    for size in sizes:
        exchange(a, b, os.urandom(size))


def xdp_carries_every_kind(turn):
    for ipv6, peer6, channel in itertools.product(BOTH, repeat=3):
        pair = turn.call(channel=channel, ipv6=ipv6, peer=turn.peer(peer6))
        turn.warm_up(lambda: exchange(*pair))
        names = ("channel_to_peer", "channel_to_client") if channel else (
            "send_to_peer", "data_to_client")
        counted = turn.counted(lambda: at_every_size(*pair))
        assert counted == dict.fromkeys(names, len(SIZES)), (ipv6, peer6, channel, counted)


def xdp_hairpins_every_kind(turn):
    for a6, b6, relayed6, a_channel, b_channel in itertools.product(BOTH, repeat=5):
        family = stun.IPV6 if relayed6 else stun.IPV4
        a = turn.client(ipv6=a6).allocate(family)
        b = turn.client(ipv6=b6, host=turn.peers).allocate(family)
        (a.bind if a_channel else a.permit)(b.address)
        (b.bind if b_channel else b.permit)(a.address)
        turn.warm_up(lambda: exchange(a, b))
        counted = turn.counted(lambda: at_every_size(a, b))
        assert counted == {"hairpinned": 2 * len(SIZES)}, (a6, b6, relayed6, counted)


def test_xdp_carries_channels_and_indications_between_all_families():
    xdp_carries_every_kind(Turn().start())


def test_xdp_carries_data_between_two_allocations():
    xdp_hairpins_every_kind(Turn().start(*UNLIMITED))


def test_senders_that_leave_their_checksums_to_the_device():
    turn = Turn().start()
    for host in turn.clients, turn.peers:
        host.run("ethtool", "-K", "eth0", "tx", "on")
    xdp_carries_every_kind(turn)


def test_a_driver_without_headroom():
    turn = Turn().start(*UNLIMITED)
    turn.ctl("config", "set", "assume_no_headroom=1")
    xdp_carries_every_kind(turn)
    xdp_hairpins_every_kind(turn)
    for ipv6 in BOTH:
        client = turn.client(ipv6=ipv6)
        assert client.ask(stun.encode(stun.BINDING)).address(stun.MAPPED) == client.local
    assert turn.counters()["binding_answered"] == 2


def test_dedicated_mode_lets_turn_through_and_nothing_else():
    turn = Turn().start(*TLS)
    turn.ctl("config", "set", "dedicated=1")
    xdp_carries_every_kind(turn)
    for transport, ipv6 in itertools.product(TRANSPORTS, BOTH):
        at_every_size(*turn.call(transport, ipv6=ipv6, peer=turn.peer(ipv6)), (100, 4096))
    assert blocked(turn.peer(), turn.peer(host=turn.relay))


def test_the_daemon_carries_streams_and_dtls():
    turn = Turn().start(*TLS, *UNLIMITED)
    kinds = list(itertools.product(TRANSPORTS[1:], BOTH, BOTH, BOTH))
    for transport, ipv6, peer6, channel in kinds:
        at_every_size(*turn.call(transport, channel, turn.peer(peer6), ipv6=ipv6))
    for outcome in "channel_to_peer", "channel_to_client", "send_to_peer", "data_to_client":
        assert turn.by_daemon(outcome) == len(kinds) * len(SIZES) / 2
        assert turn.counters()[outcome] == 0


def test_a_hairpin_needs_the_permission_of_both_on_every_transport():
    turn = Turn().start(*TLS, *UNLIMITED)
    for first, second in itertools.combinations_with_replacement(TRANSPORTS, 2):
        a, b = turn.client(first).allocate(), turn.client(second, host=turn.peers).allocate()
        a.bind(b.address)
        # A client's own address is not the one that its data comes from.
        b.permit(a.local)
        refused = turn.total("no_permission")
        a.send(b.address, b"not let in")
        b.send(a.address, b"not let out")
        wait_for(lambda: turn.total("no_permission") == refused + 2)
        b.permit(a.address)
        at_every_size(a, b)


def test_datagrams_around_the_mtu_and_in_fragments():
    turn = Turn().start(*TLS, *UNLIMITED)
    sizes = *range(1396, 1480), 2000, 4096, 9000
    for ipv6, peer6, channel in itertools.product(BOTH, repeat=3):
        at_every_size(*turn.call("udp", channel, turn.peer(peer6), ipv6=ipv6), sizes)
    a, b = turn.client().allocate(), turn.client(ipv6=True).allocate()
    a.bind(b.address)
    b.permit(a.address)
    at_every_size(a, b, sizes)
    for transport in TRANSPORTS[1:]:
        at_every_size(*turn.call(transport), (1473, 4096))
    at_every_size(*turn.call("tcp"), [65000])


def test_padding_and_the_order_of_attributes_are_free():
    turn = Turn().start()
    client, peer = turn.call()
    turn.warm_up(lambda: exchange(client, peer))
    attributes = (stun.DATA, b"odd"), (stun.PEER, peer.address), (stun.DONT_FRAGMENT, b"")
    frames = [stun.channel_data(0x4000, b"odd") + b"\xff"] + [
        stun.encode(stun.SEND | stun.INDICATION, *order, fingerprint=fingerprint)
        for count in (2, 3) for order in itertools.permutations(attributes[:count])
        for fingerprint in BOTH]
    for frame in frames:
        client.write(frame)
        assert peer.receive() == (client.address, b"odd"), frame.hex()
    # As turnutils_uclient sends it.
    assert turn.counted(lambda: (client.write(frames[2]), peer.receive())) == {"send_to_peer": 1}


def test_data_right_behind_its_requests_is_not_lost():
    """RNL does not wait for the answers."""
    turn = Turn().start(*UNLIMITED)
    peer = turn.peer()
    for _ in range(50):
        client = turn.client().allocate()
        requests = (client.sign(stun.CREATE_PERMISSION, (stun.PEER, (peer.address[0], 0))),
                    client.sign(stun.CHANNEL_BIND, (stun.CHANNEL_NUMBER, 0x7ffe << 16),
                                (stun.PEER, peer.address)))
        for frame in (*requests, stun.encode(stun.SEND | stun.INDICATION, (stun.PEER, peer.address),
                                             (stun.DATA, b"first")),
                      stun.channel_data(0x7ffe, b"second")):
            client.write(frame)
        assert {peer.receive()[1], peer.receive()[1]} == {b"first", b"second"}
        assert [client.answer_to(request).code for request in requests] == [200, 200]


def test_a_reused_port_inherits_nothing():
    turn = Turn().start("--relay-ports", "50000-50000")
    old, peer = turn.call()
    turn.warm_up(lambda: exchange(old, peer))
    old.refresh(0)
    new = turn.client().allocate()
    new.channels = old.channels
    assert new.address == old.address
    assert blocked(peer, new) and blocked(new, peer) and blocked(old, peer)
    assert not arrivals(old.read)


def expires(option, daemon_lives, transport="udp"):
    """A call whose traffic, which renews nothing, has gone on until it was stopped."""
    turn = Turn().start(option, 5)
    client, peer = turn.call(transport)
    exchange(client, peer)
    if not daemon_lives:
        turn.warm_up(lambda: exchange(client, peer))
        turn.daemon.end()
        exchange(client, peer)
    wait_for(lambda: blocked(client, peer))
    return turn, client, peer


def test_a_permission_expires_under_its_channel():
    _, client, peer = expires("--permission-lifetime", True)
    assert blocked(peer, client)
    client.permit(peer.address)
    exchange(client, peer)


def test_a_permission_of_a_tcp_client_expires():
    _, client, peer = expires("--permission-lifetime", True, "tcp")
    assert blocked(peer, client)


def test_a_permission_expires_without_the_daemon():
    _, client, peer = expires("--permission-lifetime", False)
    assert blocked(peer, client)


def test_a_channel_expires_and_its_number_is_free_again():
    turn, client, peer = expires("--channel-lifetime", True)
    client.channels.clear()
    exchange(client, peer)
    other = turn.peer()
    client.bind(other.address, 0x4000)
    client.bind(peer.address, 0x4001)
    exchange(client, other)
    exchange(client, peer)


def test_a_channel_expires_without_the_daemon():
    _, client, peer = expires("--channel-lifetime", False)
    client.channels.clear()
    exchange(client, peer)


def test_an_allocation_expires():
    turn, client, peer = expires("--max-lifetime", True)
    assert client.answer.lifetime == 5 and blocked(peer, client)
    client.refresh(code=437)
    wait_for(lambda: turn.metric('allocations{transport="udp"}') == turn.metric("grants") == 0)


def test_an_allocation_expires_without_the_daemon():
    turn, client, peer = expires("--max-lifetime", False)
    assert blocked(peer, client) and turn.ctl("turn", "list") == []
    turn.start()
    client.challenge()
    client.refresh(code=437)
    assert turn.metric("grants") == 0


def test_requests_renew_everything():
    turn = Turn().start("--max-lifetime", 4, "--permission-lifetime", 4, "--channel-lifetime", 4)
    client, peer = turn.call()
    other = turn.peer(host=turn.clients)
    for _ in range(14):
        client.refresh()
        client.bind(peer.address)
        client.permit(other.address)
        time.sleep(0.5)
        exchange(client, peer)
        carries(other, client)


main(globals())
