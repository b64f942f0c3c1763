#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Promul's clients, on real sockets."""
import os
import random
import select
import signal
import socket
import struct
import time

from promul import (CONNECTED, DATA, DISCONNECTED, KICK, LATEST, ORDERED, RELIABLE, SEQUENCED,
                    UNRELIABLE, Client, connect_request, room_of)
from rooms import RELAY, Rooms, connected_socket
from suite import main, wait_for
from web import ADMIN


def room(count, *options, **more):
    rooms = Rooms().start(*options)
    rooms.hosts = [rooms.add_host(10 + n) for n in range(count)]
    rooms.name = rooms.code()["joinCode"]
    return rooms, *room_of(rooms.name, *rooms.hosts, **more)


def answers(sock, seconds=0.5):
    return [sock.recv(2000) for _ in iter(lambda: select.select([sock], [], [], seconds)[0], [])]


def test_every_method_between_both_families():
    rooms, *members = room(3, ipv6=[1])
    for channel in UNRELIABLE, SEQUENCED, RELIABLE, ORDERED, LATEST:
        for author in members:
            for target in members:
                for size in 0, 1, 1000, *([5000, 200000] if channel in (RELIABLE, ORDERED) else []):
                    data = os.urandom(size)
                    author.send(target.id, data, channel)
                    assert target.receive() == (DATA, author.id, data)
    assert rooms.counter("promul_forwarded") >= 2 * 9 * 3 - 2
    assert rooms.counter("promul_ping_answered") > 0


def test_sequences_wrap():
    # On two CPUs the switch itself reorders a burst, and the client drops what comes late.
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    rooms, host, player = room(2, "--packet-rate", 1000000)
    # A reliable message waits until both are seated, which the sequenced ones must not race.
    player.send(0, b"seated")
    assert host.receive()[2] == b"seated"
    for first in range(0, 34000, 500):
        for number in range(first, first + 500):
            player.send(0, b"%d" % number, ORDERED)
            host.send(1, b"%d" % number, SEQUENCED)
        for member in host, player:
            assert [int(member.receive()[2]) for _ in range(500)] == list(range(first, first + 500))


def test_reliable_messages_survive_loss_duplication_and_reordering():
    rooms, host, *players = room(3)
    for member in rooms.hosts:
        rooms.switch.impair(member.address, RELAY, jitter_ms=10, loss=0.1, duplication=0.1)
    rng = random.Random(1)
    sent = [rng.randbytes(rng.choice([10, 500, 3000])) for _ in range(300)]
    for data in sent:
        for player in players:
            player.send(0, data, ORDERED)
            host.send(player.id, data, RELIABLE)
    arrived = [host.receive() for _ in range(600)]
    for player in players:
        assert [data for _, author, data in arrived if author == player.id] == sent
        assert sorted(player.receive()[2] for _ in sent) == sorted(sent)
    assert rooms.metric("xrelay_promul_resends_total") > 0


def test_nothing_overtakes_the_notice_of_a_joiner():
    rooms, host, other = room(2)
    host.acknowledges = False
    joiner = Client(rooms.hosts[0], rooms.name)
    assert joiner.receive()[0] == host.receive()[0] == CONNECTED
    for channel in UNRELIABLE, SEQUENCED, RELIABLE:
        joiner.send(0, b"early", channel)
        host.send(2, b"welcome", channel)
    host.send(1, b"later, to another", SEQUENCED)
    assert other.receive()[2] == b"later, to another"
    time.sleep(0.5)
    assert host.messages.empty() and joiner.messages.empty()
    host.acknowledges = True
    assert [host.receive()[2] for _ in range(3)] == [b"early"] * 3
    assert [joiner.receive()[2] for _ in range(3)] == [b"welcome"] * 3


def test_leaving_kicking_and_timing_out():
    rooms, host, leaver, kicked, quiet, last = room(5)
    leaver.leave()
    assert host.receive() == (DISCONNECTED, 1, b"")
    last.send(2, b"", RELIABLE, KICK)
    last.send(2, b"still here", RELIABLE)
    assert kicked.receive()[2] == b"still here"
    host.send(2, b"", RELIABLE, KICK)
    wait_for(lambda: kicked.closed == "disconnect")
    quiet.paused = True
    assert host.receive() == (DISCONNECTED, 3, b"")
    assert Client(rooms.hosts[1], rooms.name).id == 5
    host.leave()
    wait_for(lambda: last.closed == "disconnect")
    assert rooms.ask("PUT", "/session/join", {"joinCode": rooms.name}).status == 404
    wait_for(lambda: rooms.metric("xrelay_promul_connections") == 0)


def test_the_admin_and_xrelayctl_kick_and_close():
    rooms, host, one, two = room(3)
    wait_for(lambda: rooms.ctl("room", "show", rooms.name)["member_count"] == 3)
    rooms.call("POST", "/api/v1/kick", {"room": rooms.name, "member": 1}, 404)
    rooms.call("POST", "/api/v1/kick", {"room": rooms.name, "member": 1}, 204, ADMIN)
    rooms.ctl("room", "kick", rooms.name, 2)
    assert [host.receive()[:2] for _ in range(2)] == [(DISCONNECTED, 1), (DISCONNECTED, 2)]
    wait_for(lambda: one.closed and two.closed)
    rooms.ctl("room", "close", rooms.name)
    wait_for(lambda: host.closed in ("disconnect", "unknown"))


def test_the_stock_code_finds_a_room_by_its_port():
    rooms = Rooms().start("--room-ports", "7777-7779")
    a = rooms.add_host(10)
    ports = [rooms.code()["relayPort"] for _ in range(3)]
    assert sorted(ports) == [7777, 7778, 7779] and rooms.ask("PUT", "/session/create").status == 503
    rooms.daemon.end()
    rooms.start("--room-ports", "7777-7779")
    all_rooms = [room_of("TEST", a, a, port=port) for port in ports]
    for port, (_, player) in zip(ports, all_rooms):
        for channel in UNRELIABLE, ORDERED:
            player.send(0, b"%d" % port, channel)
    for port, (host, _) in zip(ports, all_rooms):
        assert [host.receive() for _ in range(2)] == [(DATA, 1, b"%d" % port)] * 2
    assert Client(a, "TEST").closed == "disconnect"
    all_rooms[0][0].leave()
    assert wait_for(lambda: rooms.ask("PUT", "/session/create").json.get("relayPort")) == ports[0]


def test_a_room_of_xrelayctls_gets_its_port_when_it_is_joined():
    rooms = Rooms().start("--room-ports", "7777-7777")
    a = rooms.add_host(10)
    first, second = [{"joinCode": rooms.ctl("room", "create", "promul")["name"]} for _ in range(2)]
    for _ in range(2):
        assert rooms.call("PUT", "/session/join", first)["relayPort"] == 7777
    assert rooms.ctl("room", "show", first["joinCode"])["port"] == 7777
    assert "port is taken" in rooms.call("PUT", "/session/join", second, 503)["title"]
    host, player = room_of("TEST", a, a, port=7777)
    player.send(0, b"hello")
    assert host.receive() == (DATA, 1, b"hello")


def test_one_stranger_cannot_take_every_port():
    rooms = Rooms().start("--room-ports", "10000-10999")
    codes = [rooms.code()["joinCode"] for _ in range(16)]
    assert "16 rooms" in rooms.ask("PUT", "/session/create").json["title"]
    rooms.call("PUT", "/session/create")
    rooms.call("DELETE", "/api/v1/rooms/" + codes[0], status=204, secret=ADMIN)
    assert rooms.code()["relayPort"] in range(10000, 11000)


def test_an_extension_header_is_no_way_round_the_limits():
    rooms = Rooms().start()
    sock, request = connected_socket(rooms.add_host(10), True, 4098), connect_request("NONE", 1)
    sock.send(request)
    assert len(answers(sock)) == 1
    sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_DSTOPTS, bytes([0, 0, 1, 4, 0, 0, 0, 0]))
    sock.send(request)
    assert not answers(sock)


def test_a_restart_sends_everyone_away_and_keeps_the_rooms():
    rooms, *members = room(2)
    for how in signal.SIGKILL, signal.SIGTERM:
        rooms.daemon.end(how)
        rooms.start()
        wait_for(lambda: all(member.closed in ("disconnect", "unknown") for member in members))
        members = room_of(rooms.name, *rooms.hosts)
    rooms.daemon.end()
    members[1].send(0, b"by XDP alone", UNRELIABLE)
    wait_for(lambda: all(member.closed == "timeout" for member in members))


def test_a_forged_request_takes_no_seat_and_draws_no_stream():
    rooms = Rooms().start()
    a, code = rooms.add_host(10), rooms.code()["joinCode"]
    forger, request = connected_socket(a, False, 4098), connect_request(code, 5)
    forger.send(request)
    assert sum(map(len, answers(forger, 1))) < len(request)
    host, _ = room_of(code, a, a)
    for packet, expected in ((connect_request("NOSUCHROOM", 7), [b"\x08" + struct.pack("<q", 7)]),
                             (connect_request(code, 7, protocol=12), [b"\x10"]),
                             (request[:-3], [b"\x08" + request[5:13]]), (request[:20], []),
                             (b"\x08" + bytes(8), [b"\x0e"]), (b"\x01" + bytes(20), [b"\x0f"])):
        sock = connected_socket(a, False, 4098)
        sock.send(packet)
        assert answers(sock, 0.3) == expected
    forger.send(connect_request(code, 6))
    challenge = answers(forger)[1]
    forger.send(b"\x05" + bytes([challenge[1], challenge[2] ^ 0x40]) + bytes(8))
    forger.send(b"\x05" + challenge[1:] + bytes(8))
    time.sleep(0.5)
    assert host.messages.empty()


def test_a_new_connection_from_the_same_address_replaces_the_old():
    rooms, host, player = room(2)
    player.closed = "crashed"
    player.join()
    then = struct.unpack_from("<q", player.request, 5)[0]
    answers(player.socket, 0.1)
    player.socket.send(connect_request(rooms.name, then - 1))
    assert answers(player.socket) == []
    player.socket.send(connect_request(rooms.name, then + 1))
    assert answers(player.socket)[0] == struct.pack("<BqBxi", 7, then + 1, 1, 2)
    assert host.receive() == (DISCONNECTED, 1, b"")


def test_the_host_seat_can_be_reserved_and_a_room_fills_up():
    rooms = Rooms().start("--reserve-host")
    a, b = rooms.add_host(10), rooms.add_host(20)
    with a.inside():
        code = rooms.code()["joinCode"]
    early = connected_socket(b, False, 4098)
    early.send(connect_request(code, 1))
    assert answers(early) == []
    room_of(code, a, b)
    sockets = [connected_socket(b, False, 4098) for _ in range(99)]
    for sock in sockets:
        sock.send(connect_request(code, 1))
    assert [sock.recv(99)[0] for sock in sockets] == [7] * 98 + [8]


def test_a_slow_player_goes_and_a_flood_does_not_drive_the_host_out():
    rooms, host, slow, flooder = room(3, "--kbps", 10000000)
    slow.acknowledges = False
    for _ in range(12):
        host.send(1, bytes(100000))
    assert host.receive() == (DISCONNECTED, 1, b"")
    host.acknowledges = False
    for _ in range(30):
        flooder.send(0, bytes(100000))
    time.sleep(2)
    assert flooder.channels[ORDERED].waiting and not host.closed
    host.acknowledges = True
    assert [len(host.receive()[2]) for _ in range(30)] == [100000] * 30
    flooder.send(0, bytes(1100000))
    assert host.receive() == (DISCONNECTED, 2, b"")


def test_merged_packets_share_the_sequence_with_the_programs():
    rooms, host, player = room(2)
    for number in range(1, 30, 3):
        packets = [struct.pack("<BHBBQB", 2, number + n, SEQUENCED, DATA, 0, number + n)
                   for n in range(3)]
        player.raw(13, b"".join(struct.pack("<H", len(packet)) + packet for packet in packets[:2]))
        assert [host.receive()[2][0] for _ in range(2)] == [number, number + 1]
        player.raw(2, packets[1][1:])
        player.raw(2, packets[2][1:])
        assert host.receive()[2][0] == number + 2


def test_a_members_junk_harms_no_other_room():
    rooms, host, player = room(2, "--packet-rate", 1000000)
    other_host, other_player = room_of(rooms.code()["joinCode"], *rooms.hosts)
    player.closed, rng = "taken over", random.Random(2)
    player.join()
    for count in range(20000):
        packet = bytearray(rng.choice([0, 0, 0, 1, 2, 3, 255]) for _ in range(rng.randrange(3, 40)))
        packet[0] = rng.choice([1, 2, 2, 0x82, 0x82, 3, 5, 13, 15, rng.randrange(256)])
        packet[1:3] = struct.pack("<H", rng.choice([count // 50, rng.randrange(40)]))
        player.socket.send(packet)
        time.sleep(0.001 * (count % 100 == 0))
    other_player.send(0, b"undisturbed")
    assert other_host.receive() == (DATA, 1, b"undisturbed") and not host.closed


main(globals())
