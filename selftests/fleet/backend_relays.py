#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What the backend takes from relays, and what it serves in relay-xdp's formats."""
import csv
import io
import os
import pathlib
import random
import subprocess
import time

import control
from backend import PaperFleet, ask
from suite import HERE, main, run, wait_for

HOSTILE = '<b>"a,b"</b> \\%/é'


def post(backend, body):
    answer = backend.ask("POST", "/relay_update", body)
    assert answer.status == 200 or answer.body == b""
    return answer.status


def test_bad_settings_stop_it():
    fleet = PaperFleet("a")
    for name, value, reason in (
            ("RELAY_BACKEND_PRIVATE_KEY", None, "RELAY_BACKEND_PRIVATE_KEY is not set"),
            ("RELAY_BACKEND_PRIVATE_KEY", "mistyped", "is not a key"),
            ("RELAY_BACKEND_PUBLIC_KEY", control.text(os.urandom(32)), "does not belong"),
            ("HTTP_PORT", "65536", "not a number"), ("MAX_PACKET_LOSS", "nan", "not a number"),
            ("MAX_JITTER", "-1", "not a number"), ("ENABLE_RELAY_HISTORY", "2", "not one of"),
            ("RELAY_DATA_FILE", "missing.json", "missing.json"),
            ("REDIS_HOSTNAME", "redis://host", "not HOST:PORT"),
            ("XRELAY_HTTP_ADDRESS", "everywhere", "no IP address"),
            ("XRELAY_API_KEY", "short", "cannot be guessed"),
            ("XRELAY_API_KEY", "the-secret-of-the-admin", "another value"),
            ("XRELAY_TRUSTED_PROXIES", "10.0.0.0/33", "ADDRESS/BITS"),
            ("XRELAY_TLS_KEY", "key.pem", "set both")):
        fleet.backend(**{name: value}).launch().refuses(reason)
    del fleet["a"].entry["public_key"]
    fleet.save()
    fleet.backend().launch().refuses("public_key")


def test_a_response_is_complete_and_signed():
    fleet = PaperFleet("a", "b", "c", b={"token_key": "B", "internal_address": "10.0.0.2:5"})
    backend, a, b = fleet.backend().start(), fleet["a"], fleet["b"]
    assert a.update(backend).peers == []
    body = b.body()
    answer = backend.ask("POST", "/relay_update", body).body
    response = control.read_response(answer)
    assert response.signature == control.signature(b.digest, body[-24:], answer[:-32])
    assert response.peers == [(a.id, a.address, 0)] and abs(response.clock - time.time()) < 3
    assert (response.address, response.internal) == (b.address, "10.0.0.2:5")
    assert (response.relay_key, response.backend_key) == (b.public_key, fleet.public_key)
    assert control.unseal(response.test_token, b.digest[32:])
    assert control.unseal(a.update(backend).test_token, a.digest[:32])
    b.update(backend, flags=1)
    assert a.update(backend).peers == [(b.id, b.address, 0)]


def test_only_relays_of_one_network_use_internal_addresses():
    fleet = PaperFleet("a", "b", "c", "d", **{
        name: {"internal_address": f"10.0.0.{n}:1", "network": network}
        for name, n, network in (("a", 1, "x"), ("b", 2, "x"), ("c", 2, "y"), ("d", 3, None))})
    backend = fleet.backend().start()
    fleet.update(backend)
    assert [peer[1:] for peer in fleet["a"].update(backend).peers] == [
        ("10.0.0.2:40000", 1), (fleet["c"].address, 0), (fleet["d"].address, 0)]


def test_bad_stale_and_replayed_updates_are_refused():
    fleet = PaperFleet("a", "b")
    backend, relay = fleet.backend().start(), fleet["a"]
    body, rng = relay.body(), random.Random(1)
    for place in [*range(40), *rng.sample(range(len(body)), 60)]:
        assert post(backend, body[:place]) == 400
        assert post(backend, body[:place] + bytes([body[place] ^ 1]) + body[place + 1:]) == 400
    for plain in (relay.plain()[:-1], relay.plain(version=b"v" * 33),
                  relay.plain(samples=bytes(12 * 1001)), relay.plain(clock=time.time() - 12),
                  relay.plain(clock=time.time() + 13), fleet["b"].plain()):
        assert post(backend, control.seal_update(plain, relay.box_key)) == 400
    assert post(backend, relay.plain()) == post(backend, fleet.add("stranger").body()) == 400
    assert set(backend.statuses().values()) == {"offline"}

    now = time.time()
    body = relay.body(clock=now)
    assert [post(backend, body), post(backend, body)] == [200, 400]
    assert post(backend, relay.body(clock=now - 1)) == 400
    assert [post(backend, relay.body(clock=now + 1)) for _ in range(65)] == [200] * 64 + [429]
    assert post(backend, control.seal_update(relay.plain(clock=now + 2) + b"more",
                                             relay.box_key)) == 200


def test_the_plain_form_needs_its_setting():
    fleet = PaperFleet("a", a={"public_key": None})
    backend = fleet.backend(XRELAY_PLAIN_UPDATES=1, RELAY_BACKEND_PRIVATE_KEY=None).start()
    assert post(backend, fleet["a"].plain()) == 200
    assert post(backend, fleet.add("stranger").plain()) == 404


def test_magics_rotate_and_every_instance_agrees():
    fleet = PaperFleet("a")
    one, other = (fleet.backend(HTTP_PORT=port, XRELAY_MAGIC_SECONDS=2).start()
                  for port in (8000, 8001))
    first = fleet["a"].update(one)
    wait_for(lambda: fleet["a"].update(other).magics != first.magics)
    later = fleet["a"].update(other)
    assert later.magics[1:] == first.magics[:2] and later.ping_key == first.ping_key
    stranger = PaperFleet("a")
    theirs = stranger["a"].update(stranger.backend(HTTP_PORT=8002, XRELAY_MAGIC_SECONDS=2).start())
    assert theirs.ping_key != first.ping_key and not set(theirs.magics) & set(later.magics)


def test_the_readers_routes():
    fleet = PaperFleet("a", "b", "c", "d", a={"latitude": 1.5, "datacenter_id": 2 ** 64 - 1},
                       b={"dest": False, "price": 7})
    backend = fleet.backend().start()
    for a, b, rtt in ("a", "b", 10), ("b", "c", 20), ("a", "c", 100):
        fleet.link(a, b, rtt)
    fleet["d"].silent = True
    fleet["a"].fields = {"sessions": 5, "counters": {4: 3, 133: 9, 176: 2}}
    fleet.update(backend)
    wait_for(lambda: backend.get("/costs").text == "a: 10,100,\nb: 10,20,\nc: 100,20,\n")
    assert backend.get("/active_relays").text == "a, b, c, \n"
    lines = backend.get("/relays").text.split("\n")
    assert lines[:2] == ["name,address,id,status,sessions,version",
                         f"a,198.18.0.1:40000,{fleet['a'].id:016x},online,5,test"]
    assert lines[4:] == [f"d,198.18.0.4:40000,{fleet['d'].id:016x},offline,0,", ""]
    data = backend.get("/relay_data").json
    assert data["relay_datacenter_ids"][0] == "f" * 16 and data["relay_latitudes"][0] == 1.5
    assert data["relay_id_to_index"][1] == f"{fleet['b'].id:016x} - 1"
    assert (data["dest_relays"], data["dest_relay_names"]) == (list("1011"), list("acd"))
    assert "RELAY_COUNTER_PROFILE_PARSE_NS</td><td>9<" in backend.get("/relay_counters/a").text
    assert backend.get("/api/v1/routes", **{"from": "c", "to": "a"}).json["routes"][0] == {
        "relays": list("cba"), "cost_ms": 30, "saves_ms": 70, "price": 7}

    served = backend.get("/route_matrix").body
    piped = subprocess.run(["xrelay-backend", "optimize"], input=backend.get("/cost_matrix").body,
                           capture_output=True, check=True).stdout
    # Apart from when they were made, and how long that took.
    assert served[9:-16] == piped[9:-16] and served[-10:] == piped[-10:]

    text = backend.get("/metrics").text
    label = f'{{relay_name="a",relay_id="{fleet["a"].id:016x}"}}'
    for line in (f"relay_counter_basic_packet_filter_dropped_packet{label} 3",
                 f"relay_counter_route_envelope_dropped{label} 2", "relay_backend_active_relays 3",
                 "relay_backend_total_relays 4", "relay_backend_leader 1"):
        assert line in text.splitlines()
    assert "relay_counter_packets_sent" not in text
    for path in "/relay_counters/x", "/relay_history/a/a", "/relay_history/a", "/nothing":
        assert backend.ask("GET", path, secret=backend.env["XRELAY_ADMIN_SECRET"]).status == 404
    assert backend.ask("GET", "/relay_update").status == backend.ask("PUT", "/ready").status == 405


def test_nothing_is_served_as_ready_before_the_delay():
    backend = PaperFleet("a", "b").backend(INITIAL_DELAY=3).start()
    assert [backend.ask("GET", path).status for path in ("/ready", "/lb_health")] == [503, 503]
    assert backend.get("/route_matrix").body == b""
    assert backend.get("/costs").text == "no cost matrix\n"
    wait_for(lambda: backend.ask("GET", "/lb_health").text == "OK")
    assert backend.get("/route_matrix").body[0] == 4 and backend.get("/vm_health").text == "OK"


def test_names_and_versions_stay_text():
    fleet = PaperFleet(HOSTILE, "=SUM(1)")
    backend = fleet.backend().start()
    fleet[HOSTILE].update(backend, version=b'=1,"\n\xff', counters={0: 1}, rates=[float("nan")] * 7)
    rows = list(csv.reader(io.StringIO(backend.get("/relays").text)))
    assert [row[0] for row in rows[1:]] == [HOSTILE, "'=SUM(1)"] and rows[1][5] == "'=1____"
    page = backend.get("/relay_counters/" + "".join(f"%{byte:02x}" for byte in HOSTILE.encode()))
    assert "&lt;b&gt;" in page.text and "<b>" not in page.text
    assert backend.statuses()[HOSTILE] == "online"
    # It dislikes relay-xdp's names, and says so with status 3.
    checked = subprocess.run([HERE / "tools/promtool", "check", "metrics"], capture_output=True,
                             input=backend.get("/metrics").body)
    assert checked.returncode in (0, 3) and b"error" not in checked.stderr


def test_limits_on_links_and_a_dead_direction():
    fleet = PaperFleet(*"abcde")
    backend = fleet.backend(MAX_JITTER=10, MAX_PACKET_LOSS=1).start()
    fleet.link("a", "b", 10, jitter=10, loss=655)
    fleet.link("a", "c", 10, jitter=11)
    fleet.link("a", "d", 10, loss=656)
    fleet.update(backend)
    wait_for(lambda: backend.get("/costs").text.startswith("a: 10,255,255,255,"))

    lenient = fleet.backend(HTTP_PORT=8001).start()
    fleet.link("a", "e", 10)
    fleet["e"].links[fleet["a"]] = 0, 0, control.ALL_LOST
    fleet.update(lenient)
    wait_for(lambda: lenient.get("/costs").text.startswith("a: 10,10,10,255,"))


def test_history_keeps_the_worst_round_trip():
    fleet = PaperFleet("a", "b")
    backend = fleet.backend(ENABLE_RELAY_HISTORY="true").start()
    for rtt in 12, 50, 13:
        fleet.link("a", "b", rtt, jitter=1)
        fleet.update(backend)
    backend.reload()
    wait_for(lambda: backend.get("/costs").text == "a: 50,\nb: 50,\n")
    lines = backend.get("/relay_history/a/b").text.splitlines()
    assert lines[:2] == ["history: a -> b", str([12.0, 50.0, 13.0] + [0.0] * 297)]


def test_sighup_rereads_the_relays_file():
    fleet = PaperFleet("b", "c", "d")
    backend = fleet.backend().start()
    fleet.link("b", "d", 10)
    fleet.update(backend)
    fleet.add("a")
    del fleet.relays["c"]
    fleet.save()
    backend.reload()
    assert backend.statuses() == {"a": "offline", "b": "online", "d": "online"}
    wait_for(lambda: backend.get("/api/v1/costs").json["relays"] == list("abd"))
    assert backend.routes("b", "d") == [["b", "d"]]

    pathlib.Path("relays.json").write_text('{"relays": [\n{"name": }]}')
    backend.reload("the old list stays in force")
    assert "relays.json:2" in backend.process.log or "line 2" in backend.process.log
    fleet["a"].entry["address"] = "nowhere"
    fleet["a"].entry["name"] = "broken"
    fleet.save()
    backend.reload("broken")
    fleet.update(backend)
    assert backend.statuses() == dict.fromkeys("abd", "online")


def test_a_silent_relay_goes_offline():
    fleet = PaperFleet("a", "b")
    backend = fleet.backend().start()
    fleet.link("a", "b", 10)
    fleet.update(backend)
    fleet["b"].silent = True
    fleet.keep_alive(backend)
    wait_for(lambda: backend.routes("a", "b"))
    wait_for(lambda: backend.statuses()["b"] == "offline" and not backend.routes("a", "b"), 40)
    assert fleet["a"].update(backend).peers == []


def test_it_listens_on_loopback_unless_told_otherwise():
    run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    fleet = PaperFleet("a")
    fleet.backend().start()
    assert run("ss", "-Hltn").split()[3] == "127.0.0.1:8000"
    fleet.backend(HTTP_PORT=8001, XRELAY_HTTP_ADDRESS="::").start()
    for host in "192.0.2.1", "::1":
        assert ask((host, 8001), "GET", "/status").text.startswith("xrelay-backend")


main(globals())
