#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Games through tunnels, and so through the library, across real relays.

  client ---+--- r1 ---+--- r3 --- server
            +--- r2 ---+
"""
import itertools
import json
import os
import pathlib
import select
import signal
import socket
import subprocess
import threading
import time

from backend import API_KEY
from fleet import Fleet
from suite import Process, main, wait_for
from tunnels import GAME, Echo, Game, Tunnel, start_server_tunnel


def network(direct_ms=None):
    """By r1 it takes 4 ms, and by r2 20. Without a delay, the direct path is blocked."""
    fleet = Fleet(3)
    impair, client, server = fleet.switch.impair, fleet.client.address, fleet.server.address
    impair(client, "192.0.2.1", delay_ms=2)
    impair(client, "192.0.2.2", delay_ms=10)
    impair("192.0.2.1", "192.0.2.2", delay_ms=30)
    for a, b in (client, "192.0.2.3"), (server, "192.0.2.1"), (server, "192.0.2.2"):
        fleet.switch.cut(a, b)
    impair(client, server, delay_ms=direct_ms or 0, loss=direct_ms is None)
    return fleet


def match(fleet=None, *options):
    fleet = (fleet or network()).start().wait_for_links()
    fleet.echo, fleet.far_end = Echo(fleet.server), start_server_tunnel(fleet, "--invite", "ada")
    tunnel = Tunnel(fleet, "ada", *options)
    tunnel.takes("r1 > r3")
    return fleet, tunnel, Game(fleet.client)


def test_a_route_switch_loses_nothing():
    fleet, tunnel, game = match()
    fleet.switch.impair(fleet.client.address, "192.0.2.1", delay_ms=40)
    tunnel.takes("r2 > r3", 60)
    assert game.lost() == []
    assert fleet.backend.history("ada")[-1]["route"] == ["r2", "r3"]
    assert "better_route" in [entry["reason"] for entry in fleet.backend.history("ada")]


def test_a_draining_relay_loses_nothing():
    fleet, tunnel, game = match()
    fleet["r1"].agent.send_signal(signal.SIGTERM)
    tunnel.takes("r2 > r3")
    game.goes_on()
    fleet["r1"].loader("unload")
    assert game.lost() == []


def test_traffic_resumes_within_two_seconds_of_a_relay_dying():
    fleet, tunnel, game = match()
    fleet["r1"].host.run("ip", "link", "set", "eth0", "down")
    tunnel.takes("r2 > r3")
    gap = game.longest_gap()
    print(f"resumed after {gap} s")
    assert gap < 2


def test_the_last_relay_dying_is_survived_too():
    fleet = network()
    fleet.switch.impair(fleet.server.address, "192.0.2.2", delay_ms=20)
    fleet, tunnel, game = match(fleet)
    fleet["r3"].host.run("ip", "link", "set", "eth0", "down")
    tunnel.takes("r2")
    gap = game.longest_gap()
    print(f"resumed after {gap} s")
    assert gap < 2


def test_with_multipath_even_a_dying_relay_loses_nothing():
    fleet, tunnel, game = match(network(direct_ms=40), "--multipath")
    game.goes_on()
    fleet["r1"].host.run("ip", "link", "set", "eth0", "down")
    tunnel.takes("r2 > r3")
    assert game.lost() == []


def test_between_route_and_direct_nothing_is_lost():
    fleet, tunnel, game = match(network(direct_ms=40))
    carried = fleet["r3"].counter("client_to_server_packet_forward_to_next_hop")
    sent = game.sent
    game.goes_on()
    # Half of the datagrams travel as two packets, and none of them directly.
    assert fleet["r3"].counter("client_to_server_packet_forward_to_next_hop") - carried >= 145
    assert game.sent > sent
    for relay in fleet.relays.values():
        relay.agent.send_signal(signal.SIGTERM)
    tunnel.takes("direct")
    game.goes_on()
    fleet["r3"].loader("unload")
    assert game.lost() == []


def test_the_backend_away_for_two_slices_loses_nothing():
    fleet, tunnel, game = match()
    fleet.backend.process.end()
    time.sleep(21)
    continued = fleet["r3"].counter("session_continued")
    fleet.backend.start()
    wait_for(lambda: fleet["r3"].counter("session_continued") > continued)
    assert game.lost() == [] and tunnel.way == "r1 > r3"


def test_a_match_can_begin_without_a_backend():
    fleet = network(direct_ms=5).start()
    Echo(fleet.server)
    start_server_tunnel(fleet, "--invite", "ada").says("give them")
    fleet.backend.process.end()
    Tunnel(fleet, "ada").takes("direct")
    assert Game(fleet.client).lost() == []


def test_a_clients_nat_rebinding():
    fleet = network()

    def rebind(port):
        """Without connection tracking, so that the old mapping is gone at once."""
        fleet.client.run("nft", "-f", "-", input=f"""flush ruleset
            table ip nat {{
                chain out {{ type filter hook output priority 0;
                    oif eth0 udp sport {own} udp sport set {port}; }}
                chain in {{ type filter hook prerouting priority 0;
                    iif eth0 udp dport {own} drop;
                    iif eth0 udp dport {port} udp dport set {own}; }}
            }}""")

    fleet, tunnel, game = match(fleet)
    own = next(line.split()[3].split(":")[1]
               for line in fleet.client.run("ss", "-Huanp").splitlines()
               if "xrelay-tunnel" in line and "0.0.0.0:" in line.split()[3])
    for port in 1111, 2222:
        rebind(port)
        game.goes_on()
    gap = game.longest_gap()
    print(f"resumed after {gap} s")
    assert 0.1 < gap < 2.5 and len(fleet.echo.senders) == 1


def test_loss_duplication_and_reordering():
    fleet, tunnel, game = match()
    for address in "192.0.2.1", "192.0.2.2":
        fleet.switch.impair(fleet.client.address, address, delay_ms=2, jitter_ms=40, loss=0.05,
                            duplication=0.2)
    time.sleep(22)
    numbers = [number for number, _ in game.echoes]
    # A datagram crosses the bad link twice, as one packet or two.
    assert 0.05 < len(game.lost()) / game.sent < 0.25 and numbers != sorted(numbers)
    assert game.longest_gap() < 1


def test_either_tunnel_can_start_again():
    fleet, tunnel, game = match()
    tunnel.process.end()
    Tunnel(fleet, "ada").takes("r1 > r3")
    game.goes_on()
    fleet.far_end.end()
    start_server_tunnel(fleet)
    game.goes_on()
    assert len(fleet.echo.senders) == 1


def test_players_come_and_go_each_with_an_address_of_its_own():
    fleet = Fleet(1).start()
    echo = Echo(fleet.server)
    far_end = start_server_tunnel(fleet, "--relays-only", "--invite", "ada", "--invite", "é b")
    far_end.says("give them")
    pathlib.Path("tickets/late.server").touch()
    tickets = fleet.backend.new_session()
    pathlib.Path("tickets/made.server").write_text("\ufeff" + tickets["server_ticket"] + "\r\n\r\n")
    pathlib.Path("tickets/made.ticket").write_text(" " + tickets["client_ticket"] + "\r\n")
    games = []
    for port, name in enumerate(("ada", "é b", "late", "made"), 8000):
        tunnel = Tunnel(fleet, name, port=port)
        games.append(Game(fleet.client, port))
        assert pathlib.Path(f"tickets/{name}.ticket").read_text().strip() not in (
            far_end.log + tunnel.process.log)
    assert [len(set(column)) for column in zip(*echo.senders)] == [4, 4]
    assert os.stat("tickets/ada.ticket").st_mode & 0o77 == 0 and API_KEY not in far_end.log

    os.remove("tickets/ada.server")
    far_end.says("ada: dismissed")
    time.sleep(0.5)
    echoes = len(games[0].echoes)
    assert games[1].lost() == games[2].lost() == []
    assert len(games[0].echoes) == echoes
    pathlib.Path("tickets/made.server").write_text("revoked")
    far_end.says("made: dismissed")


def test_tickets_may_be_links_and_their_folder_may_be_replaced():
    fleet = Fleet(1).start()
    Echo(fleet.server)
    far_end = start_server_tunnel(fleet, "--invite", "own")
    far_end.says("give them")
    ports = itertools.count(8000)

    def issue(folder, name):
        os.makedirs(folder, exist_ok=True)
        tickets = fleet.backend.new_session()
        pathlib.Path(f"{folder}/{name}.server").write_text(tickets["server_ticket"])
        pathlib.Path(f"tickets/{name}.ticket").write_text(tickets["client_ticket"])

    def play(name):
        port = next(ports)
        Tunnel(fleet, name, port=port)
        return Game(fleet.client, port)

    issue("store", "hard")
    os.link("store/hard.server", "tickets/hard.server")
    game = play("hard")
    # As Kubernetes lays out and updates a secret.
    os.symlink("..data/soft.server", "tickets/soft.server")
    for version in "..1", "..2":
        issue("tickets/" + version, "soft")
        os.symlink(version, "tickets/..next")
        os.rename("tickets/..next", "tickets/..data")
        play("soft")

    issue("next", "new")
    os.link("store/hard.server", "next/hard.server")
    os.rename("tickets/new.ticket", "next/new.ticket")
    os.rename("tickets", "old")
    os.rename("next", "tickets")
    far_end.says("own: dismissed")
    play("new")
    assert game.lost() == [] and "hard: dismissed" not in far_end.log
    pathlib.Path("store/hard.server").write_text("revoked")
    far_end.says("hard: dismissed")
    os.rename("tickets", "gone")
    far_end.says("new: dismissed")
    assert far_end.log.count("hard.server") == 1


def test_every_size_arrives_whole_and_a_larger_one_is_named():
    fleet = Fleet(1).start()
    Echo(fleet.server)
    start_server_tunnel(fleet, "--relays-only", "--invite", "ada", "--kbps", 1000000)
    tunnel, sock = Tunnel(fleet, "ada"), fleet.client.udp()
    sock.settimeout(20)
    for size in range(1473):
        datagram = os.urandom(size)
        sock.sendto(datagram, GAME)
        assert sock.recv(2000) == datagram
    sock.sendto(bytes(1473), GAME)
    tunnel.process.says("set the game's MTU to 1472")


def test_an_expired_ticket_ends_the_client_and_is_replaced():
    fleet = Fleet(1).start()
    tickets = fleet.backend.new_session(lifetime_seconds=4)
    os.mkdir("tickets")
    pathlib.Path("tickets/ada.server").write_text(tickets["server_ticket"])
    pathlib.Path("tickets/ada.ticket").write_text(tickets["client_ticket"])
    far_end = start_server_tunnel(fleet)
    Tunnel(fleet, "ada").process.refuses("get a new one")
    far_end.says("ada: give them")
    Tunnel(fleet, "ada").takes("direct")


def test_tickets_that_expired_while_the_server_was_away_are_replaced():
    fleet = Fleet(1).start()
    os.mkdir("tickets")
    pathlib.Path("tickets/ada.server").write_text(
        fleet.backend.new_session(lifetime_seconds=1)["server_ticket"])
    time.sleep(2)
    start_server_tunnel(fleet, "--invite", "ada").says("ada: give them")
    Tunnel(fleet, "ada").takes("direct")


def test_mistakes_are_explained():
    fleet = Fleet(1).start()
    tickets = fleet.backend.new_session()
    client = f"client --backend {fleet.url} --listen 127.0.0.1:7777"
    server = f"server --backend {fleet.url} --listen 0.0.0.0:50000 --game 127.0.0.1:7777"
    for arguments, ticket, status, reason in (
            ("", None, 2, "'client' or 'server'"), ("client", None, 2, "give --backend"),
            (client, None, 2, "give --ticket"), (client + " --kbps 5", None, 2, "other end"),
            (client + " --listen 7777", None, 2, "not an IPv4"),
            (client + " --backend nowhere", None, 1, "is no URL"),
            (client, "nonsense", 1, "no ticket"),
            (client, tickets["server_ticket"], 1, "other end"),
            (client, tickets["client_ticket"][:200] + "AAAAAAAA" + tickets["client_ticket"][208:],
             1, "refuses the ticket"),
            (client + " --ticket " + tickets["client_ticket"], None, 1, "name of a file"),
            (server, None, 2, "give --tickets"), (server, tickets["client_ticket"], 1, "other end"),
            (server + " --tickets t --invite a", None, 2, "XRELAY_API_KEY"),
            (server + " --tickets t --game 203.0.113.1:7", None, 1, "not on this host")):
        process = Process("xrelay-tunnel", *arguments.split(), env={"XRELAY_TICKET": ticket})
        assert process.wait(20) == status and reason in process.log, process.log
        assert tickets["client_ticket"] not in process.log


def test_an_enet_game_across_a_switch():
    fleet = network().start().wait_for_links()
    fleet.server.start("enet_game", "server", *GAME)
    start_server_tunnel(fleet, "--invite", "ada")
    tunnel = Tunnel(fleet, "ada")
    game = fleet.client.start("enet_game", "client", *GAME)
    game.says("playing")
    fleet[tunnel.way.split()[0]].agent.send_signal(signal.SIGTERM)
    first = tunnel.way
    wait_for(lambda: tunnel.way != first)
    assert game.end(signal.SIGTERM) == 0, game.log


def carry_tcp(fleet):
    """iperf3 talks over TCP beside its test."""
    with fleet.client.inside():
        listener = socket.create_server(GAME)

    def carry():
        near = listener.accept()[0]
        with fleet.server.inside():
            far = socket.create_connection(GAME)
        while data := (source := select.select([near, far], [], [])[0][0]).recv(65536):
            (far if source is near else near).sendall(data)
        near.close(), far.close()

    threading.Thread(target=carry, daemon=True).start()


def test_iperf3_both_ways():
    fleet = Fleet(1).start()
    start_server_tunnel(fleet, "--relays-only", "--invite", "ada", "--kbps", 50000)
    Tunnel(fleet, "ada").takes("r1")
    for direction in [], ["--reverse"]:
        fleet.server.start("iperf3", "-s1", "--forceflush", "-B", GAME[0], "-p", GAME[1]).says(
            "listening")
        carry_tcp(fleet)
        total = json.loads(fleet.client.run(
            "iperf3", "-u", "-c", GAME[0], "-p", GAME[1], "-b", "10M", "-l", 1472, "-t", 3,
            "-w", "1M", "-J", *direction))["end"]
        assert total["sum"]["packets"] > 2000 and total["sum"]["lost_packets"] == 0, total["sum"]


def test_the_guides_examples():
    fleet = Fleet(1).start()
    tickets = fleet.backend.new_session(relays_only=True)
    for host, end, *arguments in [(fleet.server, "server", "0.0.0.0:50000"),
                                  (fleet.client, "client")]:
        process = host.start("example-" + end, fleet.url, *arguments, stdin=subprocess.PIPE)
        process.stdin.write(tickets[end + "_ticket"].encode() + b"\n")
        process.stdin.close()
    assert process.wait(30) == 0 and "hello by r1" in process.log


main(globals())
