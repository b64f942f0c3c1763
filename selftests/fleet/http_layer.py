#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The HTTP layer, through the backend: secrets, listeners, TLS and limits."""
import base64
import os
import pathlib
import resource
import socket
import ssl
import time

from backend import ADMIN, API_KEY, PaperFleet, ask, make_certificate
from games import End
from suite import main, wait_for

READERS = ("/cost_matrix", "/route_matrix", "/relays", "/relay_data", "/costs", "/active_relays",
           "/relay_counters/a", "/relay_history/a/b", "/metrics")
HEALTH = b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n"


def connect(backend, source="127.0.0.1"):
    return socket.create_connection(backend.address, 20, (source, 0))


def status_of(sock, request):
    sock.sendall(request)
    return int(sock.recv(4096).split()[1])


def is_closed(sock):
    sock.setblocking(False)
    try:
        return sock.recv(4096) == b""
    except BlockingIOError:
        return False
    except ConnectionResetError:
        return True


def test_what_needs_which_secret():
    backend = PaperFleet("a", "b").backend(XRELAY_READER_LISTEN="127.0.0.1:8001").start()
    readers = "127.0.0.1", 8001
    basic = {"Authorization": "basic " + base64.b64encode(b"any:" + ADMIN.encode()).decode()}
    for path in READERS:
        assert [backend.ask("GET", path, secret=secret).status
                for secret in (None, API_KEY, ADMIN)] == [401, 403, 200]
        assert backend.ask("GET", path, headers=basic).status == 200
        assert ask(readers, "GET", path).status == 200
    for path in "/health", "/vm_health", "/lb_health", "/ready", "/status":
        assert backend.ask("GET", path).status == ask(readers, "HEAD", path).status == 200
    for method, path in (("POST", "/relay_update"), ("POST", "/api/v1/sessions"), ("GET", "/"),
                         ("GET", "/api/v1/history?label=x")):
        assert ask(readers, method, path, secret=ADMIN).status == 404


def test_without_a_secret_nothing_opens():
    backend = PaperFleet("a").backend(XRELAY_ADMIN_SECRET=None, XRELAY_API_KEY=None).start()
    for header in "", "Bearer", "Bearer ", "Basic Og==", "Basic !":
        answer = backend.ask("GET", "/relays", headers={"Authorization": header})
        assert answer.status == 401 and "XRELAY_ADMIN_SECRET" in answer.json["error"]
    assert backend.ask("POST", "/api/v1/sessions", {}, secret="x").status == 401


def test_a_secret_may_come_from_a_file():
    pathlib.Path("secret").write_bytes(b"\xef\xbb\xbf" + ADMIN.encode() + b"\r\n\r\n")
    backend = PaperFleet("a").backend(XRELAY_ADMIN_SECRET=None, XRELAY_ADMIN_SECRET_FILE="secret")
    assert backend.start().ask("GET", "/relays", secret=ADMIN).status == 200


def test_guessing_is_slowed_and_hurts_nobody_else():
    fleet = PaperFleet("a")
    backend = fleet.backend().start()
    answers = [backend.ask("GET", "/relays", secret=f"guess{n}").status for n in range(60)]
    assert answers[:20] == [401] * 20 and answers.count(429) > 20
    assert backend.ask("GET", "/relays", secret=ADMIN, source="127.0.0.2").status == 200
    fleet.update(backend)
    assert ADMIN not in backend.process.log and "guess" not in backend.process.log


def test_forwarded_addresses_are_believed_only_from_proxies():
    backend = PaperFleet("a").backend(XRELAY_TRUSTED_PROXIES="127.0.0.8/31, 10.0.0.0/8").start()
    client = End(backend.new_session()["client_ticket"])
    for source, forwarded, seen in (("127.0.0.2", "203.0.113.1", "127.0.0.2"),
                                    ("127.0.0.9", "203.0.113.1", "203.0.113.1"),
                                    ("127.0.0.9", "6.6.6.6, 203.0.113.1,10.1.1.1", "203.0.113.1")):
        options = {"source": source, "headers": {"X-Forwarded-For": forwarded}}
        assert client.update(backend, ask=options).outside == (seen, 0)
    answer = backend.ask("POST", "/api/v1/update", client.report(), source="127.0.0.9",
                         headers={"X-Forwarded-For": "6.6.6.6, 2001:db8::1"})
    assert answer.status == 400 and "IPv4" in answer.json["error"]


def test_https_and_a_new_certificate():
    for name in "old", "new":
        make_certificate(name, "127.0.0.1")
    old, new = (ssl.create_default_context(cafile=name + ".pem") for name in ("old", "new"))
    fleet = PaperFleet("a")
    fleet.backend(XRELAY_TLS_CERTIFICATE="old.pem", XRELAY_TLS_KEY="new.key").launch().refuses(
        "PEM chain and its key")
    for plain, odd, reason in (b"\n", b"\r", "CR alone"), (b" ", b"\xc2\xa0", "no-break space"):
        pathlib.Path("odd").write_bytes(pathlib.Path("old.key").read_bytes().replace(plain, odd))
        fleet.backend(XRELAY_TLS_CERTIFICATE="old.pem", XRELAY_TLS_KEY="odd").launch().refuses(
            reason)
    backend = fleet.backend(tls=old, XRELAY_TLS_CERTIFICATE="old.pem", XRELAY_TLS_KEY="old.key")
    fleet.update(backend.start())
    kept = old.wrap_socket(connect(backend), server_hostname="127.0.0.1")
    plain = connect(backend)
    plain.sendall(HEALTH)
    wait_for(lambda: is_closed(plain))
    os.rename("new.pem", "old.pem")
    backend.reload("the old certificate stays")
    fleet.update(backend)
    os.rename("new.key", "old.key")
    backend.reload()
    backend.tls = new
    fleet.update(backend)
    assert status_of(kept, HEALTH) == 200


def test_oversized_requests_are_refused_before_they_are_read():
    backend = PaperFleet("a").backend().start()
    head = b"POST /relay_update HTTP/1.1\r\nHost: x\r\n"
    assert status_of(connect(backend), head + b"Content-Length: 65537\r\n\r\n") == 413
    assert status_of(connect(backend), head + b"Transfer-Encoding: chunked\r\n\r\n20000\r\n") == 413
    assert status_of(connect(backend), head + b"X: " + b"x" * 9000 + b"\r\n") == 400
    assert status_of(connect(backend), b"\x00nonsense\r\n\r\n") == 400
    assert backend.ask("POST", "/api/v1/sessions", "[" * 60000, secret=API_KEY).status == 400


def test_a_slow_client_is_sent_away_and_blocks_nobody():
    fleet = PaperFleet("a")
    backend = fleet.backend().start()
    idle, dripping, busy, deaf = (connect(backend) for _ in range(4))
    deaf.setblocking(False)
    memory, start = backend.process.memory_mib(), time.monotonic()
    dripping.sendall(b"GET /health HTTP/1.1\r\nX: ")
    while not is_closed(dripping):
        assert time.monotonic() < start + 45
        dripping.send(b"x")
        try:
            while deaf.send(HEALTH * 1000):
                pass
        except (BlockingIOError, ConnectionError):
            pass
        assert status_of(busy, HEALTH) == 200
        fleet.update(backend)
        time.sleep(0.7)
    assert is_closed(idle) and status_of(busy, HEALTH) == 200
    assert "ASAN_OPTIONS" in os.environ or backend.process.memory_mib() < memory + 10


def test_one_address_has_a_share_of_the_connections():
    backend = PaperFleet("a").backend().start()
    held = [connect(backend, "127.0.0.2") for _ in range(2048)]
    assert status_of(held[-1], HEALTH) == 200
    assert status_of(connect(backend, "127.0.0.2"), HEALTH) == 429
    assert status_of(connect(backend, "127.0.0.3"), HEALTH) == 200
    held.pop().close()
    wait_for(lambda: status_of(connect(backend, "127.0.0.2"), HEALTH) == 200)


def test_when_connections_run_out_the_idlest_goes():
    backend = PaperFleet("a").backend()
    backend.launch(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (600, 600)))
    busy = wait_for(lambda: connect(backend))
    held = []
    for _ in range(20):
        held += [connect(backend) for _ in range(100)]
        assert status_of(held[-1], HEALTH) == status_of(busy, HEALTH) == 200
    assert is_closed(held[0]) and not is_closed(held[-1])


def test_slow_readers_cannot_pile_up_matrices():
    names = [f"r{n:03}" for n in range(300)]
    fleet = PaperFleet(*names)
    for i, a in enumerate(names):
        fleet[a].links = {fleet[b]: (10 + i * j % 200, 0, 0) for j, b in enumerate(names)}
    backend = fleet.backend().start()
    fleet.update(backend)
    wait_for(lambda: len(backend.get("/route_matrix").body) > 8e6)
    request = f"GET /route_matrix HTTP/1.1\r\nAuthorization: Bearer {ADMIN}\r\n\r\n".encode()
    held = []
    wait_for(lambda: held.append(connect(backend)) or status_of(held[-1], request) == 429)
    held.clear()
    wait_for(lambda: backend.ask("GET", "/route_matrix", secret=ADMIN).status == 200)


main(globals())
