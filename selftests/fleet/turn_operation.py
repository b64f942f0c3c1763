#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Running a TURN relay: restarts, reloads, drains, upgrades, metrics and xrelayctl."""
import contextlib
import itertools
import json
import os
import pathlib
import re
import signal
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import stun
from suite import HERE, main, run, wait_for
from turn import RELAY, SECRET, TLS, UNLIMITED, Turn, credentials, make_certificate, write
from turn_client import TRANSPORTS, blocked, carries, closed, endpoint, exchange
from web import ADMIN, ask


def udp_calls(turn):
    """One for each way through XDP."""
    a, b = turn.client().allocate(), turn.client(ipv6=True).allocate()
    a.bind(b.address)
    b.permit(a.address)
    calls = [turn.call(), turn.call(channel=False, ipv6=True, peer=turn.peer(True)), (a, b)]
    for call in calls:
        turn.warm_up(lambda: exchange(*call))
    return calls


@contextlib.contextmanager
def traffic(calls):
    """Numbered datagrams, of which each must arrive, once. Gives a wait for 50 more rounds."""
    rounds, stopping = [], False

    def play():
        while not stopping:
            for call in calls:
                exchange(*call, b"round %d" % len(rounds))
            rounds.append(time.sleep(0.001))

    def goes_on():
        enough = len(rounds) + 50
        wait_for(lambda: len(rounds) > enough or game.done())

    with ThreadPoolExecutor() as pool:
        game = pool.submit(play)
        try:
            goes_on()
            yield goes_on
            goes_on()
        finally:
            stopping = True
        game.result()


def test_udp_traffic_loses_nothing_while_the_daemon_is_killed_and_restarted():
    turn = Turn().start(*UNLIMITED)
    calls, (stream, _), asker = udp_calls(turn), turn.call("tcp"), turn.client()
    with traffic(calls) as goes_on:
        for how, status in (signal.SIGKILL, -9), (signal.SIGTERM, 0), (signal.SIGINT, 0):
            assert turn.daemon.end(how) == status
            goes_on()
            assert asker.ask(stun.encode(stun.BINDING)).code == 200
            turn.start(*UNLIMITED)
            goes_on()
    assert closed(stream)
    assert {row["relayed"] for row in turn.ctl("turn", "list")} == {
        endpoint(end.address) for end in itertools.chain(*calls) if hasattr(end, "refresh")}
    for client, peer in calls:
        client.challenge()
        client.refresh()
        client.bind(peer.address)
        client.bind(peer.address, 0x5000, code=400)
        exchange(client, peer, os.urandom(4096))
        client.refresh(0)
        assert blocked(peer, client)


def test_an_allocation_keeps_its_key_and_its_port_across_a_restart():
    options = "--relay-ports", "50000-50000"
    turn = Turn().start(*options)
    client, peer = turn.call()
    turn.daemon.end()
    turn.start(*options, XRELAY_TURN_SECRET="a-new-secret")
    turn.client(user=credentials(secret="a-new-secret")).allocate(code=508)
    # A client would try again after a 438, and give up after a 401.
    if (answer := client.refresh(code=None)).code == 438:
        client.nonce = answer[stun.NONCE]
    client.refresh()
    exchange(client, peer)


def test_an_upgrade_loses_nothing():
    turn = Turn().start(*TLS, *UNLIMITED)
    calls = udp_calls(turn) + [turn.call("tls")]
    with traffic(calls) as goes_on:
        for _ in range(2):
            turn.loader("upgrade")
            goes_on()
    for client, _ in calls:
        client.refresh()
    call = turn.call()
    turn.warm_up(lambda: exchange(*call))


def test_the_daemon_ends_when_the_relay_is_unloaded():
    turn = Turn().start()
    turn.loader("unload")
    assert turn.daemon.wait(30) == 1


def test_secrets_and_users_are_reloaded_and_calls_go_on():
    turn = Turn().start("--users", write("users", "ada:one\n"), XRELAY_TURN_SECRET=None,
                        XRELAY_TURN_SECRET_FILE=write("new", SECRET + "\n"),
                        XRELAY_TURN_OLD_SECRET_FILE=write("old", "the-oldest-secret\r\n"))
    calls = [turn.call(user=("ada", "one")), turn.call("tcp"),
             turn.call(user=credentials(secret="the-oldest-secret"))]
    with traffic(calls):
        write("old", SECRET)
        write("new", "the-newest-secret")
        write("users", "bob:two\n")
        turn.reload()
    for client, _ in calls:
        client.refresh()
    for _ in range(2):
        for user in ("bob", "two"), credentials(), credentials(secret="the-newest-secret"):
            turn.client(user=user).allocate()
        for user in ("ada", "one"), ("eve", "three"), credentials(secret="the-oldest-secret"):
            turn.client(user=user).allocate(code=401)
        write("users", "eve:three\nno colon\n")
        pathlib.Path("new").unlink(missing_ok=True)
        turn.reload()
    assert "users" in turn.daemon.log
    assert not re.search("-secret|three|" + re.escape(calls[1][0].password), turn.daemon.log)


def test_the_certificate_is_reloaded_and_calls_go_on():
    turn = Turn().start(*TLS)

    def served(*options):
        shown = turn.clients.run("openssl", "s_client", *options, "-connect", RELAY + ":5349",
                                 input="")
        return ssl.PEM_cert_to_DER_cert(re.search("-----BEGIN.*END CERTIFICATE-----", shown,
                                                  re.DOTALL)[0])

    def on_file():
        return ssl.PEM_cert_to_DER_cert(pathlib.Path("cert.pem").read_text())

    fingerprint = run("openssl", "x509", "-in", "cert.pem", "-noout", "-fingerprint", "-sha256")
    assert (fingerprint.strip().split("=")[1].replace(":", "")
            in turn.daemon.log.upper().replace(":", ""))
    with traffic([turn.call("tls"), turn.call("dtls")]):
        old_key = pathlib.Path("key.pem").read_text()
        make_certificate()
        good = on_file()
        turn.reload()
        assert served() == served("-dtls1_2") == good
        make_certificate()
        for name, text in ("key.pem", old_key), ("cert.pem", "half a file"):
            write(name, text)
            turn.reload()
            assert served() == served("-dtls1_2") == good


def test_a_drain_refuses_new_allocations_and_ends_with_the_last():
    turn = Turn().start()
    calls = turn.call(), turn.call("tcp")
    for how, health, code in ((signal.SIGUSR1, 503, 508), (signal.SIGUSR2, 200, 200),
                              (signal.SIGUSR1, 503, 508)):
        turn.daemon.send_signal(how)
        wait_for(lambda: turn.get("/health").status == health)
        assert turn.metric("draining") == (health == 503)
        turn.client().allocate(code=code).refresh(0, code=None)
    for client, peer in calls:
        client.refresh()
        client.bind(turn.peer().address)
        exchange(client, peer)
    calls[1][0].socket.close()
    wait_for(lambda: turn.metric("connections") == 0)
    calls[0][0].refresh(0)
    assert turn.daemon.wait(30) == 0


def test_ports_can_be_chosen_and_the_relayed_ones_are_reserved():
    turn = Turn()
    turn.relay.run("sysctl", "-q", "net.ipv4.ip_local_reserved_ports=7000")
    turn.start(*TLS, "--port", 80, "--tls-port", 443, "--relay-ports", "40000-40009")
    for transport in TRANSPORTS:
        client, peer = turn.call(transport, server=(RELAY, 443 if "tls" in transport else 80))
        assert 40000 <= client.address[1] <= 40009
        exchange(client, peer)
    assert turn.relay.run("sysctl", "-n", "net.ipv4.ip_local_reserved_ports") == (
        "7000,40000-40009\n")
    exchange(turn.peer(), turn.peer(host=turn.relay, port=3478))


def test_the_hosts_own_sockets_in_the_relayed_range_are_left_alone():
    turn = Turn()
    own = turn.peer(host=turn.relay, port=50000)
    turn.start("--relay-ports", "50000-50001")
    assert turn.client().allocate().address[1] == 50001
    turn.client().allocate(code=508)
    exchange(turn.peer(), own)


def test_metrics():
    turn = Turn().start(*TLS)
    calls = [turn.call(transport) for transport in TRANSPORTS]
    for call in calls * 5:
        exchange(*call)
    calls[0][0].permit(("10.0.0.1", 0), code=403)
    for transport in TRANSPORTS:
        assert turn.metric(f'allocations{{transport="{transport}"}}') == 1
    assert [turn.metric(f'answers_total{{code="{code}"}}') for code in (200, 401, 403)] == [8, 4, 1]
    assert turn.total("channel_to_peer") == turn.total("channel_to_client") == 20
    assert turn.metric("connections") == 3 and turn.metric("grants") >= 8
    text = turn.get("/metrics").text
    run(HERE / "tools/promtool", "check", "metrics", input=text)
    in_xdp = turn.counters()["channel_to_peer"]
    assert re.search(rf"^xrelay_(?!turn_daemon).*turn_channel_to_peer.* {in_xdp}$", text, re.M)
    assert "alice" not in text and SECRET not in text

    for client, _ in calls:
        client.refresh(0)
    assert turn.metric("grants") == 0 and turn.metric("allocations_total") == 4

    turn.daemon.end()
    turn.start("--http", RELAY + ":9641", XRELAY_ADMIN_SECRET=ADMIN)
    assert [ask((RELAY, 9641), "GET", path, secret=secret).status for path, secret in (
        ("/health", None), ("/metrics", None), ("/metrics", SECRET), ("/metrics", ADMIN))] == [
        200, 401, 401, 200]


def usage(row):
    return [row[name] for name in ("packets_up", "bytes_up", "packets_down", "bytes_down")]


def test_allocations_are_listed_and_logged_with_their_usage():
    turn = Turn().start(*TLS, "--log-allocations")
    odd = 'b"o\\b'
    turn.client(user=credentials("\x1b[2J")).allocate(code=401)
    calls = [turn.call(transport, ipv6=transport == "tls",
                       user=credentials(odd if transport == "dtls" else "ada"))
             for transport in TRANSPORTS]
    for client, peer in calls:
        for size in 100, 200, 3000:
            carries(client, peer, bytes(size))
        carries(peer, client, bytes(50))
    rows = {row["transport"]: row for row in turn.ctl("turn", "list")}
    for client, _ in calls:
        row = rows[client.transport]
        assert (row["relayed"], row["client"]) == (endpoint(client.address), endpoint(client.local))
        assert usage(row) == [3, 3300, 1, 50] and abs(row["expires_in"] + row["age"] - 600) <= 2
    assert rows["udp"]["user"] == "ada"
    assert sorted((row["allocations"], *usage(row)) for row in turn.ctl("turn", "usage")) == [
        (1, 3, 3300, 1, 50), (3, 9, 9900, 3, 150)]
    for table in "list", "usage":
        assert "ada" in run("xrelayctl", "--pins", turn.pins, "turn", table)

    for client, _ in calls:
        client.refresh(0)
    wait_for(lambda: turn.daemon.log.count("packets_up") == 4)
    for line in re.findall("^{.*", turn.daemon.log, re.M):
        assert usage(json.loads(line)) == [3, 3300, 1, 50]


def status_of(turn, *arguments, **env):
    return subprocess.run(["xrelayctl", "--pins", turn.pins, "turn", *arguments],
                          capture_output=True, env={**os.environ, **env}).returncode


def test_allocations_are_revoked_by_user_or_address_with_or_without_the_daemon():
    turn = Turn().start()
    ada = [turn.call(transport, user=credentials("ada")) for transport in ("udp", "tcp")]
    bob, eve, kept = (turn.call(user=credentials(name), peer=turn.peer(name == "bob"))
                      for name in ("bob", "eve", "adam"))
    for call in *ada, bob, eve, kept:
        exchange(*call)
    turn.warm_up(lambda: exchange(*kept))
    assert turn.ctl("turn", "revoke", "ada") == {"revoked": 2}
    assert turn.ctl("turn", "revoke", endpoint(bob[0].address)) == {"revoked": 1}
    for client, peer in ada[0], bob:
        assert blocked(client, peer) and blocked(peer, client)
        client.refresh(code=437)
    with contextlib.suppress(ConnectionError):
        assert blocked(*ada[1])
    wait_for(lambda: turn.metric('allocations{transport="tcp"}') == 0)
    assert status_of(turn, "revoke", "ada") == status_of(turn, "revoke", RELAY + ":9") == 3
    assert status_of(turn, "revoke") == 2

    turn.daemon.end()
    assert turn.ctl("turn", "revoke", "eve") == {"revoked": 1}
    assert blocked(*eve) and blocked(*eve[::-1])
    turn.start()
    assert [row["user"] for row in turn.ctl("turn", "list")] == ["adam"] and blocked(*eve)
    exchange(*kept)


def test_minted_credentials_allocate():
    turn = Turn().start()
    write("secret", SECRET + "\n")
    for env in {"XRELAY_TURN_SECRET": SECRET}, {"XRELAY_TURN_SECRET_FILE": "secret"}:
        before = int(time.time())
        minted = turn.ctl("turn", "credentials", "ada", "lifetime=500", env={**os.environ, **env})
        assert before <= minted["expires"] - 500 <= time.time()
        assert minted["username"] == f"{minted['expires']}:ada"
        turn.client(user=(minted["username"], minted["password"])).allocate()
    assert status_of(turn, "credentials", "ada") in (1, 2)
    for wrong in [], ["ada", "lifetime=soon"], ["ada", "lifetime=0"], ["a" * 600]:
        assert status_of(turn, "credentials", *wrong, XRELAY_TURN_SECRET=SECRET) == 2, wrong
    turn.loader("unload")
    assert status_of(turn, "credentials", "ada", XRELAY_TURN_SECRET=SECRET) == 0


def test_off_gives_the_ports_back_to_the_host():
    turn = Turn().start()
    client, peer = turn.call()
    turn.warm_up(lambda: exchange(client, peer))
    turn.daemon.end()
    turn.ctl("turn", "off")
    assert blocked(peer, client) and blocked(client, peer) and turn.ctl("turn", "list") == []
    for port in 3478, client.address[1]:
        exchange(peer, own := turn.peer(host=turn.relay, port=port), stun.encode(stun.BINDING))
        own.socket.close()
    exchange(*turn.start().call())


main(globals())
