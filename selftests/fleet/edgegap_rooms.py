#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Edgegap's API and clients, on real sockets."""
import concurrent.futures
import os
import re
import resource
import signal
import threading
import time

from openapi import Contract
from rooms import (CHECKING, INVALID, RELAY, RELAY6, SESSIONS, VALID, EdgegapPeer, Rooms,
                   edgegap_peers, silent)
from suite import HERE, main, run, wait_for
from web import ADMIN, API_KEY

CONTRACT = Contract("rooms.yaml", Rooms)
KCP_HELLO = b"\x01" + bytes(8) + b"\x51"


def pair(*options):
    rooms = Rooms().start(*options)
    rooms.a, rooms.b = rooms.add_host(10), rooms.add_host(20)
    rooms.made = rooms.session(rooms.a.address, rooms.b.address)
    return rooms, *edgegap_peers(rooms.made, rooms.a, rooms.b)


def test_players_of_both_families_share_a_room_at_every_size():
    rooms = Rooms().start()
    a, b, c = (rooms.add_host(number) for number in (10, 20, 30))
    for offload in "on", "off":
        for host in a, b, c:
            host.run("ethtool", "-K", "eth0", "tx", offload)
        for address in a.address, a.address6:
            host, *players = edgegap_peers(rooms.session(address, b.address, c.address6), a, b, c)
            for size in *range(1, 40), 1186, 1187:
                assert [player.reaches(host, os.urandom(size)) for player in players] == [1, 2]
    assert rooms.counter("edgegap_forwarded") == 4 * 41 * 4


def test_a_session_names_the_relay_as_its_users_can_reach_it():
    rooms = Rooms()
    rooms.launch("--address", RELAY + "=203.0.113.7", "--address", RELAY6)
    session = wait_for(lambda: rooms.session("198.51.100.1", "198.51.100.1", filters=[]))
    assert session["relay"]["ports"]["client"]["link"] == "203.0.113.7:9999"
    assert len({user["authorization_token"] for user in session["session_users"]}) == 2
    assert rooms.call("GET", f"{SESSIONS}/{session['session_id']}") == session
    assert rooms.session("2001:db8:5::5")["relay"]["ports"]["server"]["link"] == f"[{RELAY6}]:8888"
    assert rooms.call("GET", "/v1/ip") == {"public_ip": "192.0.2.254"}
    assert rooms.ask("GET", "/v1/ip", headers={"Authorization": API_KEY}).status == 200


def test_rebinding_keeps_the_id_and_a_restart_gets_a_new_one():
    rooms, host, player = pair()
    assert player.reaches(host) == 1
    player.rebind()
    assert player.ping() == CHECKING
    wait_for(lambda: player.ping() == VALID)
    assert player.reaches(host) == 1
    player.rebind()
    time.sleep(1.7)
    assert player.reaches(host, KCP_HELLO) == 2
    host.send(b"to the old one", 1)
    assert silent(player)


def test_users_are_authorised_and_revoked():
    rooms, host, player = pair()
    name, token = rooms.made["session_id"], rooms.made["authorization_token"]
    user = rooms.call("POST", SESSIONS + "%3Aauthorize-user",
                      {"session_id": name, "user_ip": rooms.b.address})["session_user"]
    assert EdgegapPeer(rooms.a, token, user["authorization_token"]).ping() == INVALID
    late = EdgegapPeer(rooms.b, token, user["authorization_token"])
    connection = late.reaches(host)
    left = rooms.call("POST", SESSIONS + ":revoke-user", {"session_id": name, **user})
    assert left["session_users"] == rooms.made["session_users"]
    host.send(b"too late", connection)
    assert late.ping() == INVALID and silent(late) and player.reaches(host)
    rooms.call("DELETE", f"{SESSIONS}/{name}", status=204)
    assert host.ping() == player.ping() == INVALID
    for table in "room_map", "room_book_map", "room_member_map", "room_seat_map":
        assert run("bpftool", "-j", "map", "dump", "pinned", f"{rooms.pins}/{table}") == "[]\n"

    roaming = rooms.session("198.51.100.1", "198.51.100.2", any_address=True)
    host, player = edgegap_peers(roaming, rooms.a, rooms.b)
    assert player.reaches(host)


def test_the_host_seat_can_be_reserved():
    rooms = Rooms().start("--reserve-host")
    a = rooms.add_host(10)
    session = rooms.session(a.address, a.address)
    assert [EdgegapPeer(a, session["authorization_token"], user["authorization_token"], 8888).ping()
            for user in session["session_users"][::-1]] == [INVALID, VALID]


def test_traffic_never_pauses_while_the_daemon_is_killed_and_the_program_upgraded():
    rooms, host, player = pair()
    code, rounds, playing = rooms.code()["joinCode"], [], True

    def play():
        while playing:
            rounds.append(player.reaches(host))

    game = threading.Thread(target=play)
    game.start()
    for how in signal.SIGKILL, signal.SIGTERM:
        rooms.daemon.end(how)
        rooms.relay.run("xrelay-loader", "--pins", rooms.pins, "upgrade")
        time.sleep(0.5)
        rooms.start()
    assert game.is_alive()
    playing = False
    game.join()
    assert set(rounds) == {1} and len(rounds) > 100
    assert rooms.call("GET", f"{SESSIONS}/{rooms.made['session_id']}") == rooms.made
    assert rooms.ask("PUT", "/session/join", {"joinCode": code}).status == 200


def test_silent_rooms_are_deleted():
    rooms, host, _ = pair("--idle-seconds", 2)
    rooms.session("198.51.100.1"), rooms.code()
    wait_for(lambda: host.ping() == VALID and len(rooms.ctl("room", "list")) == 1)
    wait_for(lambda: rooms.ctl("room", "list") == [])
    assert rooms.metric("xrelay_rooms_expired_total") == 3 and host.ping() == INVALID


def test_each_secret_has_its_own_sessions_and_quota():
    other = "the-secret-of-another-game"
    rooms = Rooms().start("--quota", 120, XRELAY_API_SECRET=f"{API_KEY}, {other}")
    names = [rooms.session("198.51.100.1")["session_id"] for _ in range(120)]
    order = {"users": [{"ip": "198.51.100.1"}]}
    assert "quota" in rooms.call("POST", SESSIONS, order, 503)["message"]
    rooms.call("POST", SESSIONS, order, secret=other)
    pages = [rooms.call("GET", f"{SESSIONS}?page={page}") for page in (1, 2)]
    assert [session["session_id"] for page in pages for session in page["sessions"]] == names
    assert [page["pagination"]["next_page_number"] for page in pages] == [2, None]
    for query in "page=123456789", "search=" + "a" * 64, "search=%00":
        rooms.call("GET", "/api/v1/rooms?" + query, status=400)
    assert [rooms.call("GET", SESSIONS, secret=secret)["total_count"]
            for secret in (other, ADMIN)] == [1, 121]
    rooms.call("DELETE", f"{SESSIONS}/{names[0]}", status=404, secret=other)
    rooms.call("DELETE", f"{SESSIONS}/{names[0]}", status=204)
    wait_for(lambda: rooms.ask("POST", SESSIONS, order, secret=API_KEY).status == 200)


def test_every_documented_answer_can_be_had():
    rooms = Rooms(rooms=30).start("--closed")
    name = rooms.session(*["198.51.100.1"] * 99)["session_id"]
    invitation = {"session_id": name, "user_ip": "::ffff:198.51.100.2"}
    user = rooms.call("POST", SESSIONS + ":authorize-user", invitation)["session_user"]
    rooms.call("POST", SESSIONS + ":authorize-user", invitation, 409)
    rooms.call("POST", SESSIONS + ":revoke-user", {"session_id": name, **user})
    member = rooms.call("GET", "/api/v1/rooms")["rooms"][0]["members"][0]["id"]
    rooms.call("POST", "/api/v1/kick", {"room": name, "member": member}, 204)
    code = rooms.call("PUT", "/session/create")["joinCode"]
    assert rooms.ask("PUT", "/SESSION/Join", {"JOINCODE": code}).json["joinCode"] == code
    rooms.call("PUT", "/session/join", {"joinCode": code})
    rooms.call("DELETE", "/api/v1/rooms/" + code, status=204)
    assert rooms.ask("GET", "/session/create").json["status"] == 405
    for path in f"{SESSIONS}/{name}", SESSIONS, "/v1/ip":
        rooms.call("GET", path)
    rooms.call("POST", SESSIONS, {"users": [{"ip": "0.0.0.0"}]}, 400)
    rooms.call("DELETE", f"{SESSIONS}/{rooms.session('198.51.100.1')['session_id']}", status=204)

    rooms.call("POST", SESSIONS, {"users": [{"ip": "198.51.100.1"}] * 23}, 503)
    rooms.session(*["198.51.100.1"] * 22)
    rooms.call("POST", SESSIONS + ":authorize-user", invitation, 503)
    wait_for(lambda: rooms.ask("PUT", "/session/create", secret=API_KEY).status == 503)
    unknown = {"session_id": "0", "authorization_token": 1, "user_ip": "192.0.2.9", "room": "0",
               "member": 1, "joinCode": code.lower(), "users": [{"ip": "::"}]}
    rooms.ask("PUT", "/session/join", "{}", {"Content-Type": "text/plain"})
    for secret, body, rounds in [(API_KEY, unknown, 1), (API_KEY, "{", 1), (None, "", 1),
                                 ("x", "", 70)]:
        for _ in range(rounds):
            for path, methods in CONTRACT.api["paths"].items():
                for method in methods:
                    rooms.ask(method.upper(), re.sub("{.*}", "0", path) + "?page=0", body,
                              secret=secret)
    rooms.daemon.end()
    rooms.start("--room-ports", "7777-7777")
    codes = [room["name"] for room in rooms.ctl("room", "list") if room["protocol"] == "promul"]
    for code, status in (codes[0], 200), (codes[1], 503):
        rooms.call("PUT", "/session/join", {"joinCode": code}, status)
    assert not CONTRACT.unseen(), CONTRACT.unseen()


def test_guessing_a_code_is_slowed_and_learns_nothing():
    rooms = Rooms().start()
    code = rooms.code()["joinCode"]
    answers = [rooms.ask("PUT", "/session/join", {"joinCode": f"G{n}"}).status for n in range(90)]
    assert answers[:60] == [404] * 60 and answers.count(429) > 10
    assert 429 in [rooms.ask("PUT", "/session/join", {"joinCode": guess}).status
                   for guess in ("wrong", code, "wrong", code)][1::2]
    assert [rooms.ask("PUT", "/session/create").status for _ in range(60)].count(429) > 10


def test_xrelayctl_edits_rooms_without_a_daemon():
    rooms = Rooms().start()
    a = rooms.add_host(10)
    rooms.daemon.end()
    name = rooms.ctl("room", "create", "edgegap")["name"]
    first, second = (rooms.ctl("room", "authorize", name, ip) for ip in (a.address, "any"))
    host = EdgegapPeer(a, first["session_token"], first["user_token"], 8888)
    player = EdgegapPeer(a, second["session_token"], second["user_token"], ipv6=True)
    assert host.ping() == VALID and player.reaches(host)
    assert [(member["role"], member["address"], member["packets"])
            for member in rooms.ctl("room", "show", name)["members"]] == [
        ("host", a.address, 2), ("player", a.address6, 1)]
    rooms.start()
    assert rooms.call("GET", "/api/v1/rooms", secret=ADMIN)["rooms"][0]["name"] == name
    rooms.ctl("room", "kick", name, second["user_token"])
    assert player.ping() == INVALID
    rooms.ctl("room", "close", name)
    assert host.ping() == INVALID and rooms.ctl("room", "list") == []


def test_running_out_of_descriptors_does_not_end_the_daemon():
    rooms = Rooms().start()
    limits = resource.prlimit(rooms.daemon.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(rooms.daemon.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    time.sleep(1.5)
    assert "was unloaded" not in rooms.daemon.log
    resource.prlimit(rooms.daemon.pid, resource.RLIMIT_NOFILE, limits)
    assert rooms.code()


def test_managers_that_edit_one_room_at_once_lose_no_member():
    rooms = Rooms().start()
    name = rooms.session("198.51.100.1")["session_id"]
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: rooms.ctl("room", "authorize", name, "any"), range(96)))
    assert len(rooms.call("GET", f"{SESSIONS}/{name}")["session_users"]) == 97


def test_metrics_and_mistakes():
    rooms, host, player = pair()
    player.reaches(host)
    text = rooms.ask("GET", "/metrics", secret=ADMIN).text
    run(HERE / "tools/promtool", "check", "metrics", input=text)
    assert 'xrelay_rooms{protocol="edgegap"} 1' in text and "edgegap_forwarded_total 2" in text
    assert str(rooms.made["authorization_token"]) not in text + rooms.daemon.log
    first = rooms.daemon
    for options, status, reason in (
            ("", 2, "give --address"), ("--address 0.0.0.0", 2, "device's own address"),
            ("--address 192.0.2.9", 1, "behind NAT"), (f"--address {RELAY}", 1, "stop what has it"),
            (f"--address {RELAY} --edgegap-ports 8888", 2, "--edgegap-ports"),
            (f"--address {RELAY} --room-ports 9-1", 2, "lowest first"),
            (f"--address {RELAY} --pins /sys/fs/bpf/none", 1, "xrelay-loader attach")):
        daemon = rooms.launch(*options.split())
        assert daemon.wait(20) == status and reason in daemon.log, daemon.log
    assert player.reaches(host)
    rooms.relay.run("xrelay-loader", "--pins", rooms.pins, "unload")
    first.refuses("was unloaded")


main(globals())
