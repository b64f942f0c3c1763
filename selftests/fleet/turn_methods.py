#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""TURN's methods and STUN's Binding: what each answers, and why it refuses."""
import os
import time

import stun
from stun import ALLOCATE, BINDING, CHANNEL_BIND, CREATE_PERMISSION, Message, encode
from suite import main, wait_for
from turn import RELAY, RELAY6, SECOND, TLS, UNLIMITED, Turn, credentials
from turn_client import TRANSPORTS, arrivals, blocked, carries, exchange

RESERVE = stun.EVEN_PORT, b"\x80"


def test_a_reservation_that_nobody_claims_ends():
    """The first, since it waits longest."""
    turn = Turn().start("--relay-ports", "50000-50001")
    token = stun.TOKEN, turn.client().allocate(RESERVE).answer[stun.TOKEN]
    client = turn.client().allocate(code=508)
    wait_for(lambda: client.allocate(code=None).address, 60)
    client.refresh(0)
    client.allocate(token, code=508)


def test_xdp_answers_a_plain_binding_and_the_daemon_the_others():
    turn = Turn().start(*TLS)
    for ipv6, size in (False, 32), (True, 44):
        client = turn.client(ipv6=ipv6)
        for fingerprint in False, True:
            answer = client.ask(encode(BINDING, fingerprint=fingerprint))
            assert answer.code == 200 and answer.address(stun.MAPPED) == client.local
            assert len(answer.raw) == size + 8 * fingerprint
            assert (stun.FINGERPRINT in answer) == fingerprint
        for transport in TRANSPORTS:
            client = turn.client(transport, ipv6)
            answer = client.ask(encode(BINDING, (stun.SOFTWARE, "a game"), fingerprint=True))
            assert answer.address(stun.MAPPED) == client.local
            assert answer.values.keys() == {stun.MAPPED, stun.FINGERPRINT}
    assert turn.counters()["binding_answered"] == 4


def test_one_address_refuses_nat_behaviour_discovery():
    client = Turn().start().client()
    for kind, value in ((stun.CHANGE_REQUEST, 2), (stun.CHANGE_REQUEST, 4),
                        (stun.RESPONSE_PORT, 5000 << 16), (stun.PADDING, bytes(64))):
        answer = client.ask(encode(BINDING, (kind, value)))
        assert answer.code == 420 and answer[stun.UNKNOWN_ATTRIBUTES] == kind.to_bytes(2, "big")


def test_two_addresses_answer_from_where_they_are_asked_to():
    turn = Turn().start_on_two_addresses()
    asker, ips, ports = turn.peer(), (RELAY, SECOND), (3478, 3479)
    for ip, port in (0, 0), (0, 1), (1, 0), (1, 1):
        for change in None, 0, 2, 4, 6:
            asked = [] if change is None else [(stun.CHANGE_REQUEST, change)]
            asker.send((ips[ip], ports[port]), encode(BINDING, *asked, fingerprint=port))
            source, raw = asker.receive()
            answer = Message(raw)
            assert source == (ips[ip ^ (change in (4, 6))], ports[port ^ (change in (2, 6))])
            assert answer.address(stun.RESPONSE_ORIGIN) == source
            assert answer.address(stun.OTHER_ADDRESS) == (ips[1 - ip], ports[1 - port])
            assert answer.address(stun.MAPPED) == asker.address
    assert turn.counters()["binding_answered"] == 4
    for address in ips:
        exchange(*turn.call(server=(address, 3478)))

    turn.daemon.end()
    turn.start("--other-port", 0, addresses=ips)
    assert stun.OTHER_ADDRESS not in turn.client().ask(encode(BINDING))
    assert turn.client().ask(encode(BINDING, (stun.CHANGE_REQUEST, 6))).code == 420


def test_unknown_attributes_matter_only_below_0x8000():
    turn = Turn().start()
    client, peer = turn.call(channel=False)
    unknown = (0x7f01, b"x"), (0xff02, b"y"), (0x7f03, b"")
    for answer in (client.ask(encode(BINDING, *unknown)),
                   client.request(stun.REFRESH, *unknown, code=420)):
        assert answer.code == 420 and answer[stun.UNKNOWN_ATTRIBUTES] == b"\x7f\x01\x7f\x03"
    client.request(stun.REFRESH, unknown[1])
    for extra, data in (unknown[0], b"dropped"), (unknown[1], b"relayed"):
        client.write(encode(stun.SEND | stun.INDICATION, extra, (stun.PEER, peer.address),
                            (stun.DATA, data)))
    assert peer.receive()[1] == b"relayed" and not arrivals(peer.receive)


def test_allocate_gives_the_family_and_the_lifetime_asked_for():
    turn = Turn().start(*TLS, *UNLIMITED)
    ports = []
    for transport in TRANSPORTS:
        for ipv6 in False, True:
            for family, ip in ([], RELAY), ([stun.IPV4], RELAY), ([stun.IPV6], RELAY6):
                client = turn.client(transport, ipv6).allocate(*family)
                assert client.address[0] == ip and client.address[1] >= 49152
                assert client.answer.address(stun.MAPPED) == client.local
                assert client.answer.lifetime == 600
                ports.append(client.address[1])
    assert ports != sorted(ports) and max(ports) - min(ports) > 1000
    for asked, given in (1, 600), (601, 601), (3600, 3600), (2**32 - 1, 3600):
        client = turn.client().allocate((stun.LIFETIME, asked), (stun.DONT_FRAGMENT, b""))
        assert client.answer.lifetime == client.refresh(asked).lifetime == given
    assert client.refresh().lifetime == 600


def test_allocate_refuses():
    turn = Turn().start("--relay-ports", "50000-50001", addresses=[RELAY])
    client, token = turn.client(), (stun.TOKEN, os.urandom(8))
    for code, *attributes in ((400,), (442, (stun.TRANSPORT, 6 << 24)),
                              (400, (stun.TRANSPORT, b"\x11")), (400, stun.UDP, token, RESERVE),
                              (400, stun.UDP, token, stun.IPV4), (508, stun.UDP, token),
                              (440, stun.UDP, stun.IPV6), (440, stun.UDP, (stun.FAMILY, 3 << 24))):
        client.request(ALLOCATE, *attributes, code=code)
    assert turn.ctl("turn", "list") == []
    holders = [turn.client().allocate() for _ in range(2)]
    assert {holder.address[1] for holder in holders} == {50000, 50001}
    client.allocate(code=508)
    holders[0].refresh(0)
    assert client.allocate().address == holders[0].address


def test_a_repeated_allocate_gets_the_same_answer_and_another_437():
    turn = Turn().start(*TLS)
    for transport in TRANSPORTS:
        client = turn.client(transport).allocate(RESERVE)
        first = client.answer
        again = client.allocate(RESERVE, transaction=first.transaction).answer
        assert (again[stun.RELAYED], again[stun.TOKEN]) == (first[stun.RELAYED], first[stun.TOKEN])
        client.allocate(code=437)
    assert turn.metric("allocations_total") == 4


def restarted(turn, client):
    """A new client on the same port, late enough for its nonce to be newer."""
    client.socket.close()
    time.sleep(2.1)
    return turn.client(port=client.local[1], user=(client.username, client.password))


def test_a_restarted_client_replaces_its_allocation():
    turn = Turn().start("--user-quota", 1)
    old, peer = turn.call()
    exchange(old, peer)
    new = restarted(turn, old).allocate()
    assert len(turn.ctl("turn", "list")) == 1
    assert blocked(peer, new) and blocked(new, peer)
    new.bind(peer.address, 0x5000)
    exchange(new, peer)


def test_a_replacement_that_is_refused_loses_nothing():
    turn = Turn().start(*TLS, "--user-quota", 1, "--relay-ports", "50001-50001")
    turn.client(user=credentials("bob")).allocate(stun.IPV6)
    for transport in TRANSPORTS:
        client, peer = turn.call(transport)
        ours = client.username, client.password
        client.challenge()
        for user, code, *attributes in (
                (credentials("bob"), 486), (ours, 508, stun.IPV6), (ours, 508, RESERVE),
                (ours, 508, (stun.EVEN_PORT, b"\0")), (ours, 508, (stun.TOKEN, os.urandom(8))),
                (ours, 440, (stun.FAMILY, 3 << 24)), (ours, 400, (stun.LIFETIME, b"\0")),
                (ours, 420, (0x7f01, b""))):
            client.username, client.password = user
            client.allocate(*attributes, code=code)
            exchange(client, peer)
        client.refresh(0)


def test_a_replacement_may_have_the_old_ones_quota_and_port():
    turn = Turn().start(*TLS, "--user-quota", 1, "--address-quota", 1, "--total-quota", 1,
                        "--relay-ports", "50000-50000")
    for transport in TRANSPORTS:
        client, peer = turn.call(transport)
        client.challenge()
        assert blocked(peer, client.allocate())
        client.bind(peer.address)
        # In fragments, which need the port's socket.
        exchange(client, peer, os.urandom(2000))
        client.refresh(0)


def test_a_replacement_on_the_old_port_can_reserve_the_next():
    turn = Turn().start("--relay-ports", "50000-50001")
    client, peer = turn.client().allocate((stun.EVEN_PORT, b"\0")), turn.peer()
    client.bind(peer.address)
    client.challenge()
    stranger = turn.peer(host=turn.relay, port=50001)
    exchange(client.allocate(RESERVE, code=508), peer, os.urandom(2000))
    stranger.socket.close()
    token = stun.TOKEN, client.allocate(RESERVE).answer[stun.TOKEN]
    assert (client.address[1], turn.client().allocate(token).address[1]) == (50000, 50001)


def test_strict_allocate_keeps_the_old_allocation():
    turn = Turn().start("--strict-allocate")
    old, peer = turn.call()
    new = restarted(turn, old).allocate(code=437)
    new.address, new.channels = old.address, old.channels
    exchange(new, peer)


def test_even_ports_and_their_reserved_neighbours():
    turn = Turn().start("--relay-ports", "50001-50004")
    for _ in range(8):
        client = turn.client().allocate((stun.EVEN_PORT, b"\0"))
        assert client.address[1] in (50002, 50004) and stun.TOKEN not in client.answer
        client.refresh(0)
    even = turn.client().allocate(RESERVE)
    token = stun.TOKEN, even.answer[stun.TOKEN]
    assert even.address[1] == 50002
    turn.client().allocate(RESERVE, code=508)
    assert {turn.client().allocate().address[1] for _ in range(2)} == {50001, 50004}
    turn.client().allocate(code=508)
    odd, peer = turn.client().allocate(token), turn.peer()
    assert odd.address == (RELAY, 50003)
    odd.bind(peer.address)
    exchange(odd, peer)
    odd.refresh(0)
    turn.client().allocate(token, code=508)


def test_other_requests_need_an_allocation_and_refresh_deletes_it():
    turn = Turn().start(*TLS)
    for transport in TRANSPORTS:
        client, peer = turn.call(transport)
        exchange(client, peer)
        stranger = turn.client(transport)
        stranger.refresh(code=437)
        stranger.permit(peer.address, code=437)
        stranger.bind(peer.address, code=437)
        assert client.refresh(0).lifetime == 0
        assert blocked(client, peer) and blocked(peer, client)
        client.refresh(code=437)
    assert turn.ctl("turn", "list") == []


def test_a_permission_is_for_an_ip_and_granted_to_all_or_none():
    turn = Turn().start()
    client, peer, other = turn.client().allocate(), turn.peer(), turn.peer(host=turn.add_host(30))
    client.request(CREATE_PERMISSION, code=400)
    client.request(CREATE_PERMISSION, (stun.PEER, peer.address), (stun.PEER, b"\0\1\0"), code=400)
    client.permit(peer.address, ("10.0.0.1", 5000), code=403)
    client.permit(peer.address, turn.peer(ipv6=True).address, code=443)
    turn.client().allocate(stun.IPV6).permit(peer.address, code=443)
    assert blocked(client, peer) and blocked(peer, client)
    client.permit((peer.address[0], 0), (other.address[0], 1))
    for each in peer, turn.peer(), other:
        exchange(client, each)


def test_a_channel_has_one_peer_and_a_peer_one_channel():
    turn = Turn().start()
    client, peer, other = turn.client().allocate(), turn.peer(), turn.peer()
    client.request(CHANNEL_BIND, (stun.PEER, peer.address), code=400)
    client.request(CHANNEL_BIND, (stun.CHANNEL_NUMBER, 0x4000 << 16), code=400)
    for channel in 0, 0x3fff, 0x8000, 0xffff:
        client.bind(peer.address, channel, code=400)
    client.bind(("10.0.0.1", 5000), code=403)
    client.bind(turn.peer(ipv6=True).address, code=443)
    assert blocked(peer, client)
    for _ in range(2):
        client.bind(peer.address, 0x7fff)
    client.bind(peer.address, 0x4000, code=400)
    client.bind(other.address, 0x7fff, code=400)
    exchange(client, peer)
    exchange(client, other)
    client.bind(other.address, 0x4000)
    exchange(client, other)


def test_an_allocation_holds_128_permissions_and_128_channels():
    turn = Turn().start(*UNLIMITED)
    client, peer = turn.call(channel=False)
    ips = [(f"192.0.2.{number}", 5000) for number in range(100, 229)]
    for start in range(0, 126, 9):
        client.permit(*ips[start:start + 9])
    client.permit(*ips[126:128], code=508)
    client.permit(ips[128])
    client.permit(ips[126], code=508)
    client.bind(ips[126], code=508)
    client.permit(ips[0], peer.address)

    for port in range(2000, 2127):
        client.bind((peer.address[0], port))
    client.bind(peer.address)
    client.bind((peer.address[0], 2127), code=508)
    client.bind(peer.address)
    exchange(client, peer)


def test_frames_may_be_split_and_joined_on_a_stream_whose_end_ends_the_allocation():
    turn = Turn().start(*TLS)
    for transport in "tcp", "tls":
        client, peer = turn.call(transport)
        payloads = [bytes([size]) * size for size in range(9)]
        request = client.sign(stun.REFRESH)
        stream = b"".join(stun.channel_data(0x4000, data, True) for data in payloads) + request
        for step in 1, 7, len(stream):
            for offset in range(0, len(stream), step):
                client.write(stream[offset:offset + step])
                time.sleep(0.001)
            assert client.answer_to(request).code == 200
            assert [peer.receive()[1] for _ in payloads] == payloads
        client.socket.close()
        wait_for(lambda: turn.ctl("turn", "list") == [])


def test_udp_and_tcp_from_one_port_are_two_clients():
    turn = Turn().start()
    calls = [turn.call(transport, port=4000, user=credentials(transport))
             for transport in ("udp", "tcp")]
    for client, peer in calls:
        exchange(client, peer)
    calls[1][0].refresh(0)
    carries(*calls[0])


main(globals())
