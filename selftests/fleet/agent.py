#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The agent on a real relay, against a backend that the test controls."""
import os
import pathlib
import signal
import socket
import struct
import time

import control
from backend import ask, metric
from mock_backend import MockBackend, Peers
from suite import main, run, wait_for


def fingerprint(key):
    pathlib.Path("key").write_text(control.text(key))
    run("xrelay-loader", "--pins", "/sys/fs/bpf/spare", "load", "--sessions", 10, "--reserve", 10)
    run("xrelayctl", "--pins", "/sys/fs/bpf/spare", "config", "set", "secret_key=@key")
    shown = run("xrelayctl", "--pins", "/sys/fs/bpf/spare", "config", "show")
    run("xrelay-loader", "--pins", "/sys/fs/bpf/spare", "unload")
    return shown.split("secret_key_fingerprint")[1].split()[0]


def started(**env):
    mock = MockBackend()
    mock.relay.start_agent(**env).says("is in the fleet")
    return mock, mock.relay


def test_bad_settings_name_the_cause():
    relay = MockBackend().relay
    for name in relay.env:
        relay.start_agent(**{name: None}).refuses(name + " is not set")
    for name, value, reason in (
            ("RELAY_PUBLIC_ADDRESS", "192.0.2.1", "not an IPv4 ADDRESS:PORT"),
            ("RELAY_PUBLIC_ADDRESS", "192.0.2.1:0", "a port other than 0"),
            ("RELAY_PUBLIC_ADDRESS", "192.0.2.9:1", "behind NAT, set RELAY_INTERNAL_ADDRESS"),
            ("RELAY_INTERNAL_ADDRESS", "10.0.0.1:1", "not an address of this host"),
            ("RELAY_PRIVATE_KEY", "c2hvcnQ=", "is not a key"),
            ("RELAY_PUBLIC_KEY", control.text(os.urandom(32)), "does not belong to"),
            ("RELAY_BACKEND_PUBLIC_KEY", control.text(b"\x01" + bytes(31)), "no usable key"),
            ("RELAY_BACKEND_URL", "file:///etc/passwd", "is no URL"),
            ("RELAY_GATEWAY_ETHERNET_ADDRESS", "02:00:00", "six hex bytes"),
            ("RELAY_DEDICATED", "maybe", "not one of"),
            ("XRELAY_DRAIN_SECONDS", "1.5", "not a whole number"),
            ("XRELAY_CA_FILE", "missing.pem", "No such file"),
            ("XRELAY_METRICS_LISTEN", "9100", "not IPV4:PORT")):
        agent = relay.start_agent(**{name: value})
        agent.refuses(reason)
        assert relay.env["RELAY_PRIVATE_KEY"] not in agent.log
    assert relay.ctl("config", "show")["port"] == 0
    relay.loader("unload")
    relay.start_agent().refuses("run 'xrelay-loader attach DEV'")


def test_the_maps_follow_settings_and_backend():
    mock = MockBackend()
    relay = mock.relay
    relay.ctl("config", "set", "advanced_filter=on")
    relay.ctl("peer", "add", "192.0.2.99:1")
    mock.fields = {"clock": 2000000000, "peers": [("192.0.2.7:7", "192.0.2.7:7", 0)]}
    relay.start_agent(**{name: value + " \r" for name, value in relay.env.items()},
                      RELAY_DEDICATED="TRUE", RELAY_INTERNAL_ADDRESS="",
                      RELAY_GATEWAY_ETHERNET_ADDRESS="02:00:00:00:00:01")
    mock.next_update()
    config, state = relay.ctl("config", "show"), relay.ctl("state", "show")
    assert (config["port"], config["dedicated"], config["advanced_filter"]) == (40000, True, True)
    assert config["gateway_mac"] == "02:00:00:00:00:01" and not config["accept_zero_ping_key"]
    assert 0 <= state["now"] - 2000000000 < 4
    assert [bytes.fromhex(state[name + "_magic"]) for name in ("next", "current", "previous")] == [
        b"nextnext", b"current.", b"previous"]
    assert [peer["peer"] for peer in relay.ctl("peer", "list")] == ["192.0.2.7:7"]

    mock.fields["peers"] = [("192.0.2.7:7", "10.0.0.7:7", 1)]
    wait_for(lambda: [peer["peer"] for peer in relay.ctl("peer", "list")] == ["10.0.0.7:7"])
    first = relay.agent
    relay.start_agent().refuses("is another agent or relay running?")
    relay.loader("unload")
    first.says("no relay is pinned")
    wait_for(lambda: mock.updates[-1].flags == 1)
    relay.attach()
    wait_for(lambda: relay.ctl("peer", "list") and mock.updates[-1].flags == 0)
    assert relay.ctl("config", "show")["port"] == 40000


def test_a_host_with_both_addresses_uses_both():
    mock = MockBackend()
    mock.relay.host.run("ip", "address", "add", "10.0.0.1/24", "dev", "eth0")
    mock.relay.start_agent(RELAY_INTERNAL_ADDRESS="10.0.0.1:1").says("is in the fleet")
    assert mock.relay.ctl("config", "show")["address_mode"] == "dual"


def test_both_token_keys_are_tried_and_the_test_token_orders_them():
    mock, relay = started()
    a, b = fingerprint(mock.digest[:32]), fingerprint(mock.digest[32:])

    def keys():
        config = relay.ctl("config", "show")
        return config["secret_key_fingerprint"], config["second_secret_key_fingerprint"]

    assert keys() == (b, a)
    mock.fields["test_token"] = control.seal(bytes(71), mock.digest[:32])
    wait_for(lambda: keys() == (a, b))
    relay.agent.end()
    relay.start_agent(XRELAY_TOKEN_KEY="b").says("seals tokens with the other key")
    assert keys() == (b, None)


def test_a_bad_response_changes_nothing():
    mock, relay = started()
    before = relay.ctl("state", "show")["ping_key_fingerprint"]
    good = {"clock": 1000, "ping_key": b"q" * 32, "peers": [("192.0.2.7:7", "192.0.2.7:7", 0)]}
    for fields, spoil in (
            ({"address": "192.0.2.1:1"}, None), ({"internal": "10.0.0.1:1"}, None),
            ({"relay_key": bytes(32)}, None), ({"peers": good["peers"] * 1025}, None),
            ({}, lambda body, _: body[:-1]), ({}, lambda body, _: b"\x02" + body[1:]),
            ({}, lambda body, _: body[:21] + b"\x02" + body[22:]), ({}, lambda *_: b""),
            ({}, lambda body, _: body + bytes(10 << 20))):
        mock.spoil = lambda *_: b""
        mock.fields, mock.spoil = {**good, **fields}, spoil or (lambda body, _: body)
        mock.next_update(1)
    mock.spoil, mock.status = lambda *_: b"", 500
    mock.next_update()
    state = relay.ctl("state", "show")
    assert state["ping_key_fingerprint"] == before and abs(state["now"] - time.time()) < 3
    assert relay.ctl("peer", "list") == []
    mock.status, mock.spoil = 200, lambda body, _: body + b"more"
    wait_for(lambda: relay.ctl("peer", "list"))


def test_a_signature_can_be_required():
    mock = MockBackend()
    agent = mock.relay.start_agent(XRELAY_REQUIRE_SIGNATURE=1)
    agent.says("is not signed")
    old = mock.updates[0].nonce
    mock.spoil = lambda body, _: body + control.signature(mock.digest, old, body)
    mock.next_update()
    assert mock.relay.ctl("state", "show")["now"] == 0
    mock.spoil = lambda body, update: body + control.signature(mock.digest, update.nonce, body)
    agent.says("is in the fleet")


def test_it_gives_up_only_if_told_to():
    mock = MockBackend()
    mock.status = 503
    mock.relay.start_agent(XRELAY_GIVE_UP_AFTER=3).refuses("giving up after 3")


def test_sigterm_and_sighup_drain_and_sigint_does_not():
    mock = MockBackend()
    for how in signal.SIGTERM, signal.SIGHUP:
        agent = mock.relay.start_agent(XRELAY_DRAIN_SECONDS=3)
        agent.says("is in the fleet")
        mock.updates.clear()
        assert agent.end(how) == 0
        assert sum(update.flags for update in mock.updates) >= 3 and mock.updates[-1].flags
    agent = mock.relay.start_agent()
    agent.says("is in the fleet")
    mock.updates.clear()
    assert agent.end(signal.SIGINT) == 0
    assert not any(update.flags for update in mock.updates)
    assert mock.relay.ctl("config", "show")["port"] == 40000


def test_it_notifies_systemd():
    manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    manager.bind("/run/notify")
    manager.settimeout(20)
    _, relay = started(NOTIFY_SOCKET="/run/notify")
    assert manager.recv(999).startswith(b"READY=1")
    wait_for(lambda: manager.recv(999) == b"WATCHDOG=1")
    relay.agent.send_signal(signal.SIGTERM)
    relay.agent.says("draining for 60 s")
    wait_for(lambda: manager.recv(999).startswith(b"STOPPING=1"))


def test_samples_counters_and_rates_are_reported():
    mock = MockBackend()
    peers = Peers(mock, 2)
    mock.switch.impair("192.0.2.1", "192.0.2.2", delay_ms=10)
    mock.fields["peers"].append(("192.0.2.3:1", "192.0.2.3:1", 0))
    mock.relay.start_agent()
    update = mock.next_update(5)
    for address in peers.addresses:
        rtt, _, loss = update.samples[control.relay_id(address)]
        assert 20 <= rtt < 40 and loss == 0
    assert update.samples[control.relay_id("192.0.2.3:1")] == [0, 0, control.ALL_LOST]
    assert peers.forged == 0 and abs(update.clock - time.time()) < 5
    assert update.version.startswith(b"xrelay-") and 20 < update.rates[0] < 45
    assert update.counters[2] >= 95 * update.counters[10] > 0
    assert update.counters[15] == 0 < update.counters[16] and update.counters[17] > 40
    mark, _, *further = struct.unpack_from("<4sI23Q", update.further)
    assert mark == b"XRLC" and further[172 - 150] > 40

    # Key B and no signature is how Network Next's backend answers.
    mock.fields["test_token"] = control.seal(bytes(71), mock.digest[32:])
    update = mock.next_update()
    assert update.counters[17] == 0 < update.counters[15] and update.counters[16] > 40


def test_1024_peers_beside_dead_neighbours():
    mock = MockBackend()
    peers = Peers(mock, 924)
    mock.fields["peers"] += [(f"192.0.2.{n}:1",) * 2 + (0,) for n in range(100, 200)]
    mock.relay.start_agent()
    update = mock.next_update(8)
    assert len(update.samples) == 1000 and len(mock.relay.ctl("peer", "list")) == 1024
    assert all(update.samples[control.relay_id(address)][0] for address in peers.addresses)
    assert peers.forged == 0


def test_health_and_metrics():
    mock, relay = started(XRELAY_METRICS_LISTEN="127.0.0.1:9100")
    with relay.host.inside():
        assert ask(("127.0.0.1", 9100), "GET", "/health").text == "OK"
        text = ask(("127.0.0.1", 9100), "GET", "/metrics").text
        relay.agent.send_signal(signal.SIGTERM)
        wait_for(lambda: ask(("127.0.0.1", 9100), "GET", "/health").status == 503)
    run(pathlib.Path(__file__).parent / "tools/promtool", "check", "metrics", input=text)
    assert metric(text, "xrelay_agent_in_fleet") == 1
    assert metric(text, "xrelay_host_passed_total") > 0
    relay.agent.end()

    secret, address = "a-secret-for-metrics", ("192.0.2.1", 9100)
    relay.start_agent(XRELAY_METRICS_LISTEN="0.0.0.0:9100", XRELAY_ADMIN_SECRET=secret)
    wait_for(lambda: ask(address, "GET", "/health").status == 200)
    assert ask(address, "GET", "/metrics").status == 401
    assert ask(address, "GET", "/metrics", secret=secret).status == 200


def test_it_runs_without_a_data_plane():
    mock = MockBackend()
    peers = Peers(mock, 1)
    mock.relay.loader("unload")
    mock.relay.start_agent(RELAY_NO_BPF=1)
    assert mock.next_update(4).samples[control.relay_id(peers.addresses[0])][2] == 0


main(globals())
