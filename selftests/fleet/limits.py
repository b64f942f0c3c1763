#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Limits that the manual states, at and just past each, with a cap on the address space."""
import json
import os
import pathlib
import resource
import socket
import struct
import subprocess

from backend import PaperFleet
from promul import DATA, ORDERED, room_of
from rooms import SESSIONS, Rooms
from suite import main, run, wait_for
from turn import REALM, RELAY, Turn, credentials, write
from turn_client import exchange

MIB = 1 << 20


def cap_memory():
    """For this test and all that it starts. A sanitizer reserves terabytes."""
    if "ASAN_OPTIONS" not in os.environ:
        resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB,) * 2)
    os.environ["MALLOC_ARENA_MAX"] = "2"


def refused(reason, *command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert done.returncode in (1, 2) and reason in done.stderr, done


def test_secrets_and_proxies():
    cap_memory()
    fleet = PaperFleet("a")
    secrets = ["s" * 16] + [f"{n:01024}" for n in range(31)]
    proxies = [f"10.0.{n}.0/24" for n in range(64)]
    for name, values, reason in (("XRELAY_ADMIN_SECRET", ["s" * 15], "16 to 1024"),
                                 ("XRELAY_ADMIN_SECRET", ["s" * 1025], "16 to 1024"),
                                 ("XRELAY_ADMIN_SECRET", [*secrets, "t" * 16], "up to 32"),
                                 ("XRELAY_TRUSTED_PROXIES", [*proxies, "::1"], "64"),
                                 ("XRELAY_TOKEN_SECONDS", ["24"], "from 25")):
        fleet.backend(**{name: ",".join(values)}).launch().refuses(reason)
    backend = fleet.backend(XRELAY_ADMIN_SECRET=",".join(secrets), XRELAY_TOKEN_SECONDS=25,
                            XRELAY_TRUSTED_PROXIES=",".join(proxies)).start()
    for secret in secrets:
        assert backend.ask("GET", "/metrics", secret=secret).status == 200
    assert backend.ask("GET", "/metrics", secret=secrets[-1][:-1]).status == 401


def test_bodies_and_headers():
    cap_memory()
    backend = PaperFleet("a").backend().start()
    order = '{"server_address": "192.0.2.20:50000"}'
    assert backend.ask("POST", "/api/v1/sessions", order.ljust(65536),
                       secret=backend.env["XRELAY_API_KEY"]).status == 201
    # Line ends do not count.
    for size, status in (8192, b"200"), (8193, b"400"):
        line = b"GET /health HTTP/1.1"
        with socket.create_connection(backend.address, 20) as sock:
            sock.sendall(line + b"\r\n" + b"X: ".ljust(size - len(line), b"x") + b"\r\n\r\n")
            assert sock.recv(4096)[9:12] == status


def test_turns_options_and_files():
    cap_memory()
    turn = Turn()
    addresses = [f"192.0.2.{n}" for n in range(1, 9)]
    for address in addresses[1:]:
        turn.relay.run("ip", "address", "add", address + "/24", "dev", "eth0")
    rules = [word for n in range(255) for word in ("--deny-peer", f"198.18.{n}.0/24")]
    rules += "--allow-peer", turn.peers.address
    longest = "n" * 508, "password"
    users = "".join(f"{n:x}:p\n" for n in range(500000)) + "%s:%s" % longest
    for options, status, reason in (
            ((*rules, "--deny-peer", "::1"), 2, "at most 256"),
            (("--relay-ports", "49151-65535"), 2, "up to 16384"),
            (("--users", write("name", "n" * 509 + ":password")), 1, "508 bytes"),
            (("--users", write("large", users.rjust(4 * MIB + 1))), 1, "over 4 MiB")):
        daemon = turn.launch("--address", RELAY, "--realm", REALM, *options)
        assert daemon.wait(20) == status and reason in daemon.log
    turn.start("--realm", "r" * 127, "--users", write("users", users.rjust(4 * MIB)),
               addresses=addresses, allow=rules)
    turn.reload()
    for user in longest, credentials("n" * (508 - len(credentials("")[0]) - 1)):
        client, peer = turn.call(user=user, server=(addresses[-1], 3478))
        assert client.realm == "r" * 127
        exchange(client, peer)


def test_the_options_and_users_of_rooms():
    cap_memory()
    rooms = Rooms()
    # Rooms.start() gives two more.
    more = [f"192.0.2.{n}" for n in range(2, 8)]
    for address in more:
        rooms.relay.run("ip", "address", "add", address + "/24", "dev", "eth0")
    addresses = [word for address in more for word in ("--address", address)]
    refused("at most 8", "xrelay-rooms", *addresses, *addresses[:6])
    refused("up to 4096", "xrelay-rooms", *addresses, "--room-ports", "10000-14096")
    rooms.start(*addresses).daemon.end()
    refused("raise 'ulimit -Hn'", *rooms.relay.prefix, "prlimit", "--nofile=4096", "xrelay-rooms",
            "--pins", rooms.pins, "--address", RELAY, "--room-ports", "10000-14095")
    rooms.start("--room-ports", "10000-14095")
    made = rooms.code()
    assert 10000 <= made["relayPort"] <= 14095
    room_of("TEST", rooms.add_host(10), rooms.add_host(20), port=made["relayPort"])
    assert len(rooms.session(*["198.51.100.1"] * 100)["session_users"]) == 100
    rooms.call("POST", SESSIONS, {"users": [{"ip": "198.51.100.1"}] * 101}, 400)


def test_promuls_fragments():
    cap_memory()
    rooms = Rooms().start()
    a = rooms.add_host(10)
    host, large, many = room_of(rooms.code()["joinCode"], a, a, a)

    def begin(member, id, size, parts):
        with member.lock:
            member.channels[ORDERED].waiting.append(
                (0x82, struct.pack("<BHHHBQ", ORDERED, id, 0, parts, DATA, 0) + bytes(size - 9)))

    def stays(member):
        member.send(0, b"still here")
        assert host.receive() == (DATA, member.id, b"still here")

    begin(large, 1, 512, 2048)
    stays(large)
    begin(large, 2, 512, 2049)
    for id in range(64):
        begin(many, id, 512, 2)
    wait_for(lambda: large.closed)
    assert host.receive()[1] == large.id
    stays(many)
    begin(many, 64, 512, 2)
    wait_for(lambda: many.closed)
    assert not host.closed


def test_the_loaders_and_the_tunnels_numbers():
    cap_memory()
    refused("to 10000000", "xrelay-loader", "load", "--sessions", 10000001)
    refused("to 168", "xrelay-tunnel", "server", "--hours", 169)


def test_the_services_file():
    cap_memory()
    for folder in "upper", "work":
        os.mkdir(folder)
    run("mount", "-t", "overlay", "-o", "lowerdir=/etc,upperdir=upper,workdir=work", "overlay",
        "/etc")
    os.makedirs("/etc/xrelay", exist_ok=True)
    run("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "peer")
    file, start = pathlib.Path("/etc/xrelay/eth0.conf"), ("xrelayctl", "service", "start", "eth0")
    full = "sessions=10\nreserve=10\nrooms=10\n" + "".join(
        f"peer=192.0.2.2:{port}\nallow=tcp local_port={port}\n" for port in range(1, 1025))
    for text, reason in ((full + "peer=192.0.2.3:1", "more than 1024"),
                         (full + "allow=udp", "more than 1024"), (full.ljust(MIB + 1), "1 MiB")):
        file.write_text(text)
        refused(reason, *start)
    file.write_text(full.ljust(MIB))
    run(*start)
    assert run("xrelayctl", "allow", "list").count("tcp") == 1024
    file.write_text(full.replace("192.0.2.2", "192.0.2.3"))
    run("xrelayctl", "service", "reload", "eth0")
    # Without a ping key the file leaves the old peers to an agent, so the map is now full.
    assert len(json.loads(run("xrelayctl", "--json", "peer", "list"))) == 2048
    refused("full", "xrelayctl", "peer", "add", "192.0.2.4:1")


main(globals())
