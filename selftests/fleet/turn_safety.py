#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""It is never an open relay: whom it sends to, how much, and what strangers can cost it."""
import contextlib
import ipaddress
import os
import random
import socket
import struct
import time

import stun
from stun import ALLOCATE, BINDING, encode
from suite import main, wait_for
from turn import RELAY, RELAY6, TLS, UNLIMITED, Turn, credentials
from turn_client import TRANSPORTS, Client, Peer, arrivals, blocked, closed, exchange

DENIED = """0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24
    224.0.0.0/4 240.0.0.0/4 ::/3 4000::/2 8000::/1 2001::/32 2001:db8::/32 2002::/16""".split()
SECURE = RELAY, 5349


def within_rate(count, rate, since):
    """A full bucket, and no more than can have been added to it. A slow machine only adds more."""
    return 2 * rate * 0.9 <= count <= rate * (2.1 + time.monotonic() - since) + 1


def test_the_edges_of_the_denied_ranges():
    """Permissions only: no data is sent, and the relay has no route to these addresses."""
    turn = Turn().start(*UNLIMITED, allow=())
    ranges = [ipaddress.ip_network(text) for text in DENIED]
    clients = {4: turn.client().allocate(), 6: turn.client().allocate(stun.IPV6)}
    for network in ranges:
        for number in (int(network[0]) - 1, int(network[0]), int(network[-1]),
                       int(network[-1]) + 1):
            ip = type(network[0])(number % 2**network.max_prefixlen)
            code = 403 if any(ip in denied for denied in ranges) else 200
            assert clients[ip.version].permit((str(ip), 5000), code=None).code == code, ip
            assert clients[ip.version].bind((str(ip), 5000), code=None).code == code, ip
    for ip in "::1", "::ffff:192.0.2.20", "64:ff9b::192.0.2.20", "fd00::1", "fe80::1", "ff02::1":
        assert clients[6].permit((ip, 5000), code=None).code in (403, 443), ip


def test_two_clients_talk_with_no_range_allowed_but_reach_nobody_else():
    turn = Turn().start(allow=())
    for ipv6, family in (False, stun.IPV4), (True, stun.IPV6):
        a, b, peer = turn.client().allocate(family), turn.client().allocate(family), turn.peer(ipv6)
        a.bind(b.address)
        b.permit(a.address)
        exchange(a, b)
        a.permit(peer.address, code=403)
        assert blocked(a, peer) and blocked(peer, a)


def test_the_longest_prefix_wins_and_then_the_denial():
    turn = Turn().start(*"""--deny-peer 192.0.2.16/28 --allow-peer 192.0.2.20 --allow-peer
        192.0.2.64/26 --deny-peer 192.0.2.64/26 --deny-peer 192.0.2.128/26 --allow-peer
        192.0.2.128/26 --deny-peer 2001:db8:20::/48""".split())
    client, peer = turn.call()
    exchange(client, peer)
    for number, code in (15, 200), (16, 403), (21, 403), (32, 200), (64, 403), (128, 403):
        client.permit((f"192.0.2.{number}", 0), code=code)
    client = turn.client().allocate(stun.IPV6)
    client.permit((turn.peers.address6, 0), code=403)
    client.permit((turn.clients.address6, 0))


def test_the_relays_own_services_are_out_of_reach():
    turn = Turn()
    turn.relay.run("ip", "address", "add", "192.0.2.3/24", "dev", "eth0")
    turn.start("--relay-ports", "50000-50100")
    turn.relay.run("ip", "address", "add", "192.0.2.4/24", "dev", "eth0")
    for transport in "udp", "tcp":
        for ip, port in ((RELAY, 5000), (RELAY6, 5000), ("192.0.2.3", 5000), ("192.0.2.4", 5000),
                         ("192.0.2.255", 5000), (RELAY, 50050), ("127.0.0.1", 5000)):
            service = Peer(turn.relay, ip, port)
            client = turn.client(transport).allocate(stun.IPV6 if ":" in ip else stun.IPV4)
            client.permit(service.address, code=None)
            client.send(service.address, b"by indication")
            client.bind(service.address, code=None)
            assert blocked(client, service), (transport, ip, port)
            service.socket.close()
            client.refresh(0)
        # Through itself, a client could nest allocations without end.
        client = turn.client(transport).allocate()
        client.permit(client.address)
        client.send((RELAY, 3478), encode(BINDING))
        assert not arrivals(client.read)
    assert turn.total("peer_forbidden") >= 2


def test_a_rule_that_names_the_relay_alone_opens_its_services():
    turn = Turn().start("--allow-peer", RELAY + "/32")
    for transport in "udp", "tcp":
        exchange(*turn.call(transport, peer=turn.peer(host=turn.relay)))


def test_low_ports_are_out_of_reach():
    turn = Turn().start()
    low, lowest = turn.peer(port=1023), turn.peer(port=1024)
    for transport in "udp", "tcp":
        client, _ = turn.call(transport, False, lowest)
        exchange(client, lowest)
        client.bind(low.address, code=403)
        assert blocked(client, low)
    assert turn.total("peer_forbidden") == 2
    turn.daemon.end()
    exchange(*turn.start("--lowest-peer-port", 1023).call(peer=low))


def test_the_default_quotas():
    turn = Turn().start("--answer-rate", 1000)
    held = [turn.client(user=credentials("ada", seconds=100 + n)).allocate() for n in range(16)]
    turn.client(user=credentials("ada"), host=turn.peers).allocate(code=486)
    held += [turn.client(user=credentials(f"user{n}")).allocate() for n in range(48)]
    turn.client(user=credentials("bob")).allocate(code=486)
    turn.client(user=credentials("bob"), host=turn.peers).allocate()
    held[0].refresh(0)
    turn.client(user=credentials("ada")).allocate()


def test_quotas_by_prefix_and_in_all_hold_across_a_restart():
    options = "--address-quota", 2, "--total-quota", 4, "--user-quota", 3
    turn = Turn().start(*options)
    for ip in "2001:db8:10::11", "2001:db8:10:1::10":
        turn.clients.run("ip", "address", "add", ip + "/32", "dev", "eth0", "nodad")

    def client(ip, name):
        return Client(turn.clients, ip, (RELAY6, 3478), *credentials(name))

    held = [client(ip, "ada").allocate()
            for ip in ("2001:db8:10::10", "2001:db8:10::11", "2001:db8:10:1::10")]
    turn.daemon.end()
    turn.start(*options)
    client("2001:db8:10::11", "bob").allocate(code=486)
    turn.client(user=credentials("ada")).allocate(code=486)
    held.append(turn.client(user=credentials("bob")).allocate())
    assert turn.client(user=credentials("eve")).allocate(code=None).answer.code in (486, 508)


def rate_limited(option, setting, rate, size):
    turn = Turn().start(option, setting)
    for transport in "udp", "tcp":
        (client, peer), calm = turn.call(transport), turn.call(transport)
        for sender, receiver in (client, peer), (peer, client):
            since, dropped = time.monotonic(), turn.total("rate")
            for _ in range(8 * rate):
                sender.send(receiver.address, bytes(size))
                time.sleep(0.0005)
            count = len(arrivals(receiver.receive))
            assert within_rate(count, rate, since), (transport, count)
            wait_for(lambda: turn.total("rate") - dropped == 8 * rate - count)
            exchange(*calm)
        exchange(client, peer)


def test_the_packet_rate_is_for_each_allocation_and_direction():
    rate_limited("--packet-rate", 20, 20, 10)


def test_the_bit_rate_is_for_each_allocation_and_direction():
    rate_limited("--kbps", 160, 20, 1000)


def test_allocating_again_and_again_earns_no_more_bursts():
    turn = Turn().start("--packet-rate", 20, "--user-quota", 1)
    client, peer = turn.client(), turn.peer()
    since = time.monotonic()
    for _ in range(12):
        client.allocate()
        client.bind(peer.address)
        for _ in range(40):
            client.send(peer.address, b"data")
        client.refresh(0)
    # Two bursts at first, and one more a second.
    assert 40 <= len(arrivals(peer.receive)) <= 2 * 40 + 60 * (time.monotonic() - since)


def test_the_requests_of_an_allocation_are_limited():
    turn = Turn().start("--request-rate", 10)
    (client, peer), (calm, _) = turn.call(), turn.call()
    since = time.monotonic()
    for request in [client.sign(stun.REFRESH) for _ in range(100)]:
        client.write(request)
    count = sum(stun.Message(frame).code == 200 for frame in arrivals(client.read))
    assert within_rate(count + 2, 10, since), count
    calm.refresh()
    exchange(client, peer)
    client.refresh()


def turn_entries(turn):
    return len(turn.ctl("turn", "list")), turn.metric("grants"), turn.metric("connections")


def client_hello(turn):
    """What OpenSSL sends first, caught by a socket that never answers."""
    catcher = turn.peer()
    client = turn.client("dtls", server=catcher.address)
    hello = catcher.receive()[1]
    client.socket.close()
    return hello


def test_strangers_draw_few_answers_and_leave_nothing_behind():
    turn = Turn().start(*TLS, "--answer-rate", 20)
    call, hello = turn.call(), client_hello(turn)
    before = turn_entries(turn), len(os.listdir(f"/proc/{turn.daemon.pid}/fd"))
    wrong = encode(ALLOCATE, stun.UDP, (stun.USERNAME, call[0].username), (stun.REALM, "turn.test"),
                   (stun.NONCE, call[0].nonce), key=b"wrong")
    for number, (port, packet) in enumerate((
            (3478, encode(BINDING)), (3478, encode(BINDING, (stun.SOFTWARE, "x"))),
            (3478, encode(ALLOCATE, stun.UDP)), (3478, wrong), (5349, hello)), 30):
        host = turn.add_host(number)
        ports, since = [turn.peer(host=host) for _ in range(4)], time.monotonic()
        for count in range(400):
            ports[count % 4].send((RELAY, port), packet)
            time.sleep(0.0002)
        answers = [data for peer in ports for _, data in arrivals(peer.receive, 0.15)]
        assert within_rate(len(answers), 20, since), (number, len(answers))
        assert max(map(len, answers)) <= 128
        call[0].refresh()
        exchange(*call)
    assert turn.counters()["stranger_limited"] > 500
    assert turn_entries(turn) == before[0]
    wait_for(lambda: len(os.listdir(f"/proc/{turn.daemon.pid}/fd")) <= before[1])


def test_strangers_together_draw_few_answers_and_hold_up_no_client():
    turn = Turn().start("--total-answer-rate", 50)
    client, peer = turn.call()
    ips = [f"192.0.2.{number}" for number in range(100, 120)]
    turn.peers.run("ip", "-batch", "-", input="".join(f"address add {ip}/24 dev eth0\n"
                                                      for ip in ips))
    strangers, since = [Peer(turn.peers, ip) for ip in ips], time.monotonic()
    for stranger in strangers * 50:
        stranger.send((RELAY, 3478), encode(BINDING))
    client.refresh()
    exchange(client, peer)
    count = sum(len(arrivals(stranger.receive, 0.03)) for stranger in strangers)
    assert 0 < count <= 50 * (2.1 + time.monotonic() - since), count
    assert turn.counters()["stranger_limited"] == 1000 - count


def test_data_without_an_allocation_goes_nowhere():
    turn = Turn().start()
    (client, peer), stranger = turn.call(), turn.client()
    stranger.channels = client.channels
    assert blocked(stranger, peer)
    stranger.channels = {}
    assert blocked(stranger, peer) and not arrivals(stranger.read)
    assert turn.total("no_allocation") == 2


def test_connections_without_an_allocation_are_closed():
    turn = Turn().start(*TLS)
    calls = [turn.call(transport) for transport in TRANSPORTS[1:]]
    idle = [turn.client(transport) for transport in TRANSPORTS[1:]]
    idle.append(turn.client("tcp", server=(RELAY, 5349)))
    for client in idle[:3]:
        client.challenge()
    idle[0].write(encode(BINDING)[:10])
    chatty = turn.client("tcp")
    assert chatty.ask(encode(BINDING)).code == 200 and turn.metric("connections") == 8
    with contextlib.suppress(ConnectionError):
        for _ in range(120):
            chatty.ask(encode(BINDING))
            time.sleep(0.5)
    assert all(closed(client, 30) for client in (chatty, idle[0], idle[1], idle[3]))
    wait_for(lambda: turn.metric("connections") == 3)
    for call in calls:
        exchange(*call)


def test_connections_are_capped_for_each_address_and_in_all():
    turn = Turn().start("--address-quota", 2, "--max-connections", 6)
    held = [turn.client("tcp") for _ in range(4)]
    assert closed(turn.client("tcp"), 5)
    assert all(client.ask(encode(BINDING)).code == 200 for client in held)
    # Those who only hold a place give way, and those with allocations do not.
    calls = [turn.call("tcp", host=host) for host in [turn.peers, turn.add_host(30),
                                                      turn.add_host(31)] * 2]
    assert all(closed(client, 5) for client in held)
    assert closed(turn.client("tcp"), 5) and turn.metric("connections") == 6
    calls.pop()[0].socket.close()
    wait_for(lambda: turn.metric("connections") == 5)
    for call in *calls, turn.call("tcp"):
        exchange(*call)


def dtls_record(epoch, number, body):
    return struct.pack("!BHHHIH", 22, 0xfefd, epoch, 0, number, len(body)) + body


def begin_handshake(peer, hello):
    """Returns the cookie and goes no further. Gives that datagram's size."""
    peer.send(SECURE, hello)
    cookie = peer.receive()[1][27:]
    # After the version, the random and an empty session id.
    body = hello[25:60] + cookie + hello[61:]
    size = len(body).to_bytes(3, "big")
    hello = dtls_record(0, 1, b"\1" + size + b"\0\1" + bytes(3) + size + body)
    peer.send(SECURE, hello)
    return len(hello)


def test_a_dtls_handshake_may_take_32_datagrams_and_16_kib():
    turn = Turn().start(*TLS)
    hello, (client, peer) = client_hello(turn), turn.call("dtls")

    def connections():
        # The daemon reads its socket in order.
        client.refresh()
        return turn.metric("connections")

    for count, total in (31, None), (16, 16384):
        stranger = turn.peer()
        used = begin_handshake(stranger, hello)
        sizes = [(total - used + n) // count if total else 60 for n in range(count)]
        # Of the next epoch, which OpenSSL keeps for later.
        for number, size in enumerate(sizes):
            stranger.send(SECURE, dtls_record(1, number, bytes(size - 13)))
        assert connections() == 2
        stranger.send(SECURE, b"\0")
        assert connections() == 1
    for _ in range(40):
        exchange(client, peer, bytes(1000))


def test_unfinished_dtls_handshakes_are_capped_give_way_and_end():
    turn = Turn().start(*TLS, "--address-quota", 2, "--max-connections", 6)
    hello, call = client_hello(turn), turn.call("dtls")
    for host, connections in (turn.peers, 5), (turn.add_host(30), 6):
        for port in range(2000, 2006):
            begin_handshake(turn.peer(host=host, port=port), hello)
        call[0].refresh()
        assert turn.metric("connections") == connections
    assert turn.by_daemon("stranger_limited") == 4
    late = turn.call("dtls")
    wait_for(lambda: turn.metric("connections") == 2, 20)
    exchange(*call)
    exchange(*late)


def test_a_client_that_does_not_read_loses_whole_frames_and_costs_little():
    turn = Turn().start(*TLS, *UNLIMITED)
    calm = turn.call("tcp")
    for transport in "tcp", "tls":
        client, peer = turn.call(transport)
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 17)
        memory = turn.daemon.memory_mib()
        for number in range(20000):
            peer.send(client.address, number.to_bytes(3, "big") * 467)
            if number % 50 == 0:
                exchange(*calm)
        assert turn.daemon.memory_mib() < memory + 8
        received = [data for _, data in arrivals(client.receive, 1)]
        assert 0 < len(received) < 10000 and received == sorted(set(received))
        assert all(data == data[:3] * 467 for data in received)
        exchange(client, peer)


def test_malformed_messages_are_counted_and_not_answered():
    turn = Turn().start()
    client, peer = turn.call()
    binding = encode(BINDING)
    send = encode(stun.SEND | stun.INDICATION, (stun.PEER, peer.address), (stun.DATA, b"data"))
    malformed = [b"", b"\0", b"\x40\0\0", binding[:19], binding + bytes(4), stun.grown(binding, 4),
                 stun.grown(binding, 1) + b"\0", binding[:4] + bytes(16), b"\x80" + binding[1:],
                 stun.channel_data(0x4000, b"data")[:-1], stun.grown(send[:-4], 0),
                 stun.grown(send[:-8], 0), stun.grown(binding, 4) + b"\x80\x22\0\1"]
    damaged = [stun.extended(message, stun.FINGERPRINT, 1)
               for message in (binding, send, client.sign(stun.REFRESH))]
    for attached in True, False:
        for outcome, frames in ("malformed", malformed), ("bad_fingerprint", damaged):
            for frame in frames:
                before = turn.total(outcome)
                client.write(frame)
                client.refresh()
                assert turn.total(outcome) == before + 1, (attached, outcome, frame.hex())
        assert not client.early and not arrivals(peer.receive)
        if attached:
            turn.loader("detach")
    stream = turn.client("tcp")
    stream.write(b"GET / HTTP/1.1\r\nHost: turn.test\r\n\r\n")
    assert closed(stream, 5)


def random_request(chance, client, peer):
    """Signed, so that its attributes are looked at. Its only well-formed address is the peer's."""
    kinds = [*range(0x28), 0x8002, 0x8022, 0x8028]
    attributes = [chance.choice([
        (chance.choice(kinds), chance.randbytes(chance.choice([0, 1, 3, 4, 4, 7, 9, 32, 600]))),
        (stun.PEER, peer.address), (stun.CHANNEL_NUMBER, chance.getrandbits(32)), stun.UDP,
    ]) for _ in range(chance.randrange(6))]
    method = chance.choice([1, 2, 3, 3, 4, 6, 8, 9, 9, 10, 0x11, 0x16, 0x17, 0x103, 0x113])
    return client.sign(method, *attributes, transaction=chance.randbytes(12))


def mutated(chance, frame):
    frame = bytearray(frame[:chance.randrange(len(frame))] if chance.random() < 0.3 else frame)
    for _ in range(chance.randrange(4) if frame else 0):
        frame[chance.randrange(len(frame))] = chance.choice([0, 255, chance.randrange(256)])
    return bytes(frame)


def test_random_messages_do_no_harm():
    turn = Turn().start(*TLS, *UNLIMITED, "--negotiate-sha256")
    chance, hello = random.Random(1), client_hello(turn)
    calm, (client, peer), stranger = turn.call("tcp"), turn.call(), turn.peer()
    for count in range(6000):
        request = random_request(chance, client, peer)
        client.write(request if count % 2 else mutated(chance, request))
        stranger.send((RELAY, 5349), mutated(chance, hello))
        if count % 20 == 0:
            exchange(*calm)
    answers = [stun.Message(frame) for frame in arrivals(client.read)]
    assert {answer.code for answer in answers} >= {200, 400, 401, 420, 437}
    assert turn.total("malformed") > 500
    for count in range(300):
        stream = turn.client("tcp" if count % 5 else "tls").allocate()
        with stream.socket, contextlib.suppress(OSError):
            stream.write(b"".join(mutated(chance, random_request(chance, stream, peer))
                                  for _ in range(3)))
    wait_for(lambda: turn.metric("connections") == 1)
    exchange(*calm)
    exchange(*turn.call())


main(globals())
