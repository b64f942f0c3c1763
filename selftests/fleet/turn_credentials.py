#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Who may allocate, and how the daemon is told."""
import os
import time

import stun
from stun import ALLOCATE, INTEGRITY, INTEGRITY_SHA256, Message, encode
from suite import main, wait_for
from turn import REALM, RELAY, SECRET, TLS, Turn, credentials, write
from turn_client import exchange

# RNL's Allocate with its SHA-256 option, for the user "u" with the password "p".
RNL_REQUEST = bytes.fromhex(
    "000300682112a4420b3b34a97ab0fa3af1506e610019000411000000000d0004000002580006000175000000"
    "001400097475726e2e746573740000000015001039333731323665306534346461313530001c00209f1310c4"
    "8e18e57c3ad59a942a4dd81ace7e5e8503769dcef02a67c88206426b802800044a314d8c")
MD5, SHA256 = b"\0\1\0\0", b"\0\2\0\0"


def is_challenge(answer, code=401):
    return answer.code == code and answer[stun.REALM] == REALM.encode() and answer[stun.NONCE]


def test_the_tests_own_arithmetic_matches_known_values():
    password = stun.password_of(SECRET, "1900000000:alice")
    assert password == "expXp/TchYCp2GZDve5XVzgk2K0="
    assert stun.key_of("1900000000:alice", REALM, password).hex() == (
        "a2e3fd1443d35fed6e3713c35e69e532")
    assert Message(RNL_REQUEST).signed(stun.key_of("u", REALM, "p", "sha256"), INTEGRITY_SHA256)


def test_the_checks_come_in_order():
    turn = Turn().start()
    client = turn.client()
    assert client.challenge().values.keys() == {stun.ERROR_CODE, stun.REALM, stun.NONCE}
    assert len(client.nonce) < 128 and not client.nonce.startswith(b"obMatJos2")
    whole = {stun.USERNAME: client.username, stun.REALM: REALM, stun.NONCE: client.nonce}

    def ask(method, fields, key):
        return client.ask(encode(method, stun.UDP, *fields.items(), key=key))

    for method in ALLOCATE, stun.REFRESH, stun.CREATE_PERMISSION, stun.CHANNEL_BIND:
        assert is_challenge(ask(method, whole, None))
        for missing in whole:
            answer = ask(method, {k: v for k, v in whole.items() if k != missing}, b"wrong")
            assert answer.code == 400 and INTEGRITY not in answer
        forged = {**whole, stun.NONCE: "not ours"}
        assert is_challenge(ask(method, whole, b"wrong"))
        assert is_challenge(ask(method, forged, b"wrong"))
        assert is_challenge(ask(method, {**whole, stun.USERNAME: "nobody"}, client.key))
        assert is_challenge(ask(method, forged, client.key), 438)
    assert turn.ctl("turn", "list") == []

    client.allocate()
    client.username, client.password = credentials("mallory")
    client.refresh(0, code=441)
    client.permit(turn.peer().address, code=441)
    client.bind(turn.peer().address, code=441)
    assert len(turn.ctl("turn", "list")) == 1


def test_what_follows_the_integrity_is_not_obeyed():
    turn = Turn().start()
    client, peer = turn.call()
    client.write(stun.extended(client.sign(stun.REFRESH), stun.LIFETIME, 0))
    client.refresh()
    client.early.clear()
    exchange(client, peer)


def test_a_nonce_is_for_one_address_and_port_and_cannot_be_changed():
    turn = Turn().start()
    first, neighbour, stranger = turn.client(), turn.client(), turn.client(host=turn.peers)
    nonce = first.challenge()[stun.NONCE]
    for client in neighbour, stranger:
        client.realm, client.nonce = REALM, nonce
        client.allocate(code=438)
    for first.nonce in nonce[:-1], nonce + b"0", *(
            nonce[:at] + (b"1" if nonce[at] == ord("0") else b"0") + nonce[at + 1:]
            for at in range(0, len(nonce), 3)):
        first.allocate(code=438)


def test_a_stale_nonce_is_retried_with_the_same_transaction_id():
    turn = Turn().start("--nonce-lifetime", 4)
    late = turn.client()
    late.challenge()
    client, peer = turn.call()
    wait_for(lambda: client.refresh(code=None).code == 438)
    for each, method, *attributes in (client, stun.REFRESH), (late, ALLOCATE, stun.UDP):
        stale = each.request(method, *attributes, code=438)
        assert is_challenge(stale, 438) != each.nonce
        each.nonce = stale[stun.NONCE]
        each.request(method, *attributes, transaction=stale.transaction)
    exchange(client, peer)


def test_time_limited_credentials_expire_for_allocate_only():
    turn = Turn().start()
    user = credentials(seconds=5)
    client, peer = turn.call(user=user)
    for name in None, "a:b", "zoë", "n" * 497:
        turn.client(user=credentials(name)).allocate().refresh()
    turn.client(user=credentials(seconds=2**32)).allocate()
    for username in "alice", ":alice", "-1:alice", "9999999999x:alice", "1:alice":
        turn.client(user=(username, stun.password_of(SECRET, username))).allocate(code=401)
    turn.client(user=credentials(secret="another")).allocate(code=401)
    turn.client(user=credentials(secret="")).allocate(code=401)
    time.sleep(6)
    turn.client(user=user).allocate(code=401)
    client.refresh()
    client.bind(peer.address)
    exchange(client, peer)


def test_sha256_without_negotiation():
    turn = Turn().start("--users", write("users", "u:p\n"))
    # Its nonce is another server's, which is only looked at once the HMAC is right.
    assert is_challenge(turn.client().ask(RNL_REQUEST), 438)
    damaged = RNL_REQUEST[:-9] + b"\0"
    assert is_challenge(turn.client().ask(stun.grown(damaged, 0)))
    for user in ("u", "p"), credentials():
        for algorithm in "sha256", "md5":
            client, peer = turn.client(user=user), turn.peer()
            client.algorithm, client.integrity = algorithm, INTEGRITY_SHA256
            client.fingerprint = True
            assert INTEGRITY not in client.allocate().answer
            client.bind(peer.address)
            client.permit(("10.0.0.1", 0), code=403)
            exchange(client, peer)
            client.password += "x"
            client.refresh(code=401)


def test_sha256_with_negotiation():
    turn = Turn().start("--negotiate-sha256")
    for choice, algorithm in (SHA256, "sha256"), (MD5, "md5"):
        client = turn.client()
        challenge = client.challenge()
        offered = challenge[stun.ALGORITHMS]
        assert client.nonce.startswith(b"obMatJos2gAAA") and stun.ALGORITHM not in challenge
        assert offered == SHA256 + MD5
        client.algorithm, client.integrity = algorithm, INTEGRITY_SHA256
        # A list that differs from the offer is how a downgrade would look.
        for wrong in ([(stun.ALGORITHMS, choice), (stun.ALGORITHM, choice)],
                      [(stun.ALGORITHMS, offered)], [(stun.ALGORITHM, choice)],
                      [(stun.ALGORITHMS, offered), (stun.ALGORITHM, 3 << 16)]):
            assert client.ask(client.sign(ALLOCATE, stun.UDP, *wrong)).code == 400, wrong
        chosen = (stun.ALGORITHMS, offered), (stun.ALGORITHM, choice)
        client.allocate(*chosen).request(stun.REFRESH, *chosen)
    exchange(*turn.call())
    rnl = turn.client()
    rnl.algorithm, rnl.integrity = "sha256", INTEGRITY_SHA256
    rnl.allocate()


def test_two_secrets_are_accepted_during_a_rotation():
    turn = Turn().start(XRELAY_TURN_SECRET="the-new-secret", XRELAY_TURN_OLD_SECRET=SECRET)
    for secret in "the-new-secret", SECRET:
        exchange(*turn.call(user=credentials(secret=secret)))
    turn.client(user=credentials(secret="a-third-secret")).allocate(code=401)


def test_the_users_file_as_people_save_it():
    users = ("\ufeffada:first\r\n\r\n# bob:commented\r\n  \t\r\n  Cy d \t:  two words \r\n"
             "eve:a:b#c\n1900000000:digits\nzoë:pässword\nlast:no newline")
    turn = Turn().start("--users", write("users", users), XRELAY_TURN_SECRET=None)
    for user in (("ada", "first"), ("Cy d", "two words"), ("eve", "a:b#c"), ("zoë", "pässword"),
                 ("1900000000", "digits"), ("last", "no newline")):
        turn.client(user=user).allocate()
    for user in (("Ada", "first"), ("ada", "First"), ("ada", ""), ("ad", "first"),
                 ("bob", "commented"), ("# bob", "commented"), credentials(),
                 credentials(secret="")):
        turn.client(user=user).allocate(code=401)


def test_a_wrong_users_file_is_named_with_its_line_and_no_password():
    turn = Turn()
    for line in "hunter2", ":hunter2", "bob:", "ada:hunter2":
        daemon = turn.launch("--address", RELAY, "--realm", REALM,
                             "--users", write("people", f"ada:first\n\n{line}\n"))
        daemon.refuses("people")
        assert "3" in daemon.log and "hunter2" not in daemon.log


def test_without_a_secret_or_users_nobody_allocates():
    turn = Turn()
    for secret in None, "":
        client = turn.start(XRELAY_TURN_SECRET=secret).client(user=credentials(secret=""))
        assert client.ask(encode(stun.BINDING)).code == 200
        client.allocate(code=401)
        turn.daemon.end()


def test_wrong_options_are_refused():
    turn = Turn()
    needed = "--address", RELAY, "--realm", REALM
    nine = [word for number in range(2, 10) for word in ("--address", f"192.0.2.{number}")]
    for options in (needed[:2], needed[2:], *((*needed, *more) for more in (
            ["--address", "relay.test"], ["--address", "192.0.2.2=2001:db8::2"], nine,
            ["--realm", "r" * 128], ["--realm", ""], ["--port", 0], ["--port", 65536],
            ["--port", "80x"], ["--relay-ports", "50001-50000"], ["--relay-ports", "50000"],
            ["--relay-ports", "2000-60000"], ["--relay-ports", "3000-4000"],
            ["--allow-peer", "10.0.0.0/33"], ["--deny-peer", "::/129"], ["--allow-peer", "all"],
            ["--user-quota", -1], ["--max-lifetime", 0], TLS[:2], TLS[2:], ["--http", "9641x"],
            ["--secret", SECRET], ["stray"]))):
        daemon = turn.launch(*options)
        wait_for(lambda: daemon.poll() is not None or "ready" in daemon.log)
        assert daemon.poll() == 2 and daemon.log, options

    turn.launch(*needed, "--users", "absent").refuses("absent")
    turn.launch(*needed, "--cert", write("junk", "junk"), *TLS[2:]).refuses("junk")
    turn.launch(*needed, XRELAY_TURN_SECRET=None, XRELAY_TURN_SECRET_FILE="lost").refuses("lost")
    turn.launch("--address", "192.0.2.99", *needed[2:]).refuses("192.0.2.99")
    os.mkdir("/sys/fs/bpf/empty")
    turn.launch(*needed, "--pins", "/sys/fs/bpf/empty").refuses("/sys/fs/bpf/empty")

    client, peer = turn.start().call()
    assert turn.launch(*needed, "--http", "127.0.0.1:9642").wait(20) == 1
    exchange(client, peer)


main(globals())
