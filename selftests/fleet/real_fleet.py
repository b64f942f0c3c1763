#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A backend and real relays with agents, carrying a match.

  client ----+---- r1, r2, r3, r4
  server ----+---- the backend
"""
import signal
import ssl
import time

from backend import make_certificate
from fleet import BACKEND, Fleet, read_environment
from games import Match
from network import Switch, Host
from suite import main, run, wait_for


def reach_only(fleet, end, *names):
    for name, relay in fleet.relays.items():
        if name not in names:
            fleet.switch.cut(end.address, relay.address)


def diamond(**env):
    """From r1 to r4 it is 10 ms by r2, 40 by r3 and 120 straight."""
    fleet = Fleet(4)
    for a, b, delay in (1, 2, 2), (2, 4, 3), (1, 3, 10), (3, 4, 10), (1, 4, 60), (2, 3, 50):
        fleet.switch.impair(f"192.0.2.{a}", f"192.0.2.{b}", delay_ms=delay)
    fleet.start(**env).wait_for_links()
    reach_only(fleet, fleet.client, "r1")
    reach_only(fleet, fleet.server, "r4")
    match = Match(fleet.backend, fleet.client, fleet.server)
    assert match.slice() == ["r1", "r2", "r4"]
    return fleet, match


def test_the_issued_route_avoids_a_bad_link():
    fleet, match = diamond()
    assert match.slice() == ["r1", "r2", "r4"]
    assert fleet["r2"].counter("session_continued") >= 1
    assert match.lost() == []
    fleet.switch.impair("192.0.2.2", "192.0.2.4", delay_ms=3, loss=0.3)
    wait_for(lambda: fleet.backend.routes("r1", "r4")[0] == ["r1", "r3", "r4"])
    wait_for(lambda: fleet.backend.metric("relay_backend_uptime_seconds") > 15)
    assert match.slice() == ["r1", "r3", "r4"]
    assert fleet.backend.history("player")[-1]["reason"] == "link_lost"
    assert fleet["r3"].counter("route_request_packet_forward_to_next_hop") >= 1


def test_restarting_every_agent_and_the_backend_loses_nothing():
    fleet, match = diamond()
    for how in signal.SIGINT, signal.SIGKILL:
        for relay in fleet.relays.values():
            relay.agent.end(how)
        fleet.backend.process.end(how)
        time.sleep(1)
        fleet.backend.start()
        assert match.slice() == ["r1", "r2", "r4"]
        for relay in fleet.relays.values():
            relay.start_agent().says("is in the fleet")
        assert match.slice() == ["r1", "r2", "r4"]
        assert set(fleet.backend.statuses().values()) == {"online"}
    assert match.lost() == []


def test_a_restart_of_the_backend_alone_keeps_the_links():
    fleet = Fleet(3).start().wait_for_links()
    fleet.backend.process.end()
    fleet.backend.start()
    fleet.wait_for_links()
    for relay in fleet.relays.values():
        before = relay.counter("relay_ping_packet_unknown_relay")
        fleet.backend.process.end()
        fleet.backend.start()
        fleet.wait_for_links()
        assert relay.counter("relay_ping_packet_unknown_relay") == before


def test_a_restart_of_an_agent_alone_keeps_its_links():
    fleet = Fleet(2).start().wait_for_links()
    fleet["r1"].agent.end(signal.SIGINT)
    fleet["r1"].start_agent()
    for _ in range(40):
        assert fleet.backend.routes("r1", "r2")
        time.sleep(0.1)


def test_routes_leave_a_draining_relay_without_loss():
    fleet, match = diamond(agent={"XRELAY_DRAIN_SECONDS": 8})
    fleet["r2"].agent.send_signal(signal.SIGTERM)
    wait_for(lambda: fleet.backend.statuses()["r2"] == "shutting down")
    wait_for(lambda: fleet.backend.routes("r1", "r4")[0] == ["r1", "r3", "r4"])
    assert match.slice() == ["r1", "r3", "r4"]
    assert fleet.backend.history("player")[-1]["reason"] == "relay_draining"
    assert fleet["r2"].agent.wait(20) == 0
    assert match.lost() == []


def test_a_match_outlives_its_backend_and_an_agent():
    fleet, match = diamond()
    fleet.backend.process.end()
    fleet["r2"].agent.end()
    pings = fleet["r4"].counter("relay_pong_packet_sent")
    # Past the 30 s that a ping token lasts, and the 30 failures that end other agents.
    time.sleep(35)
    assert fleet["r1"].agent.poll() is None
    assert fleet["r4"].counter("relay_pong_packet_sent") > pings + 600
    assert fleet["r4"].counter("relay_ping_packet_expired") == 0
    assert match.lost() == []


def test_over_https_with_both_token_keys():
    make_certificate("backend", BACKEND)
    fleet = Fleet(2, f"https://{BACKEND}:8443")
    fleet.arguments.append("token_key=B")
    fleet.start(ssl.create_default_context(cafile="backend.pem"), {"XRELAY_CA_FILE": "backend.pem"},
                XRELAY_TLS_CERTIFICATE="backend.pem", XRELAY_TLS_KEY="backend.key").wait_for_links()
    reach_only(fleet, fleet.client, "r1")
    reach_only(fleet, fleet.server, "r2")
    match = Match(fleet.backend, fleet.client, fleet.server)
    assert match.slice() == ["r1", "r2"]
    assert match.lost() == []
    for relay in fleet.relays.values():
        assert relay.counter("route_second_token_key") == 0
    fleet["r1"].agent.end()
    fleet["r1"].start_agent(XRELAY_CA_FILE=None).says("certificate")


def test_one_relay_is_a_route_and_can_be_rekeyed():
    fleet = Fleet(1).start()
    match = Match(fleet.backend, fleet.client, fleet.server)
    assert match.slice() == ["r1"]
    run("xrelayctl", "fleet", "rekey", "fleet", "r1")
    fleet.backend.reload()
    fleet["r1"].agent.says("it does not open")
    fleet["r1"].agent.end(signal.SIGINT)
    fleet["r1"].start_agent(**read_environment("fleet/relays/r1.env")).says("is in the fleet")
    assert match.slice() == ["r1"]
    assert match.lost() == []


def add_private_network(fleet, network, numbers):
    """Relays at 10.0.0.1 and 10.0.0.2, behind a router that does 1:1 NAT."""
    router, lan = Host("nat" + network, None), Switch("lan" + network)
    fleet.switch.plug(router, f"192.0.2.{numbers[0]}")
    router.run("ip", "address", "add", f"192.0.2.{numbers[1]}/24", "dev", "eth0")
    fleet.switch.ports[f"192.0.2.{numbers[1]}"] = router.name + "-eth0"
    lan.plug(router, "10.0.0.254", "eth1")
    router.run("sysctl", "-q", "net.ipv4.ip_forward=1")
    for inside, number in enumerate(numbers, 1):
        private, public = f"10.0.0.{inside}", f"192.0.2.{number}"
        host = lan.add_host(f"{network}{inside}", private)
        host.run("ip", "route", "add", "default", "via", "10.0.0.254")
        router.run("nft", "-f", "-", input=f"""table ip nat {{
            chain in {{ type nat hook prerouting priority -100;
                ip daddr {public} dnat to {private}; }}
            chain out {{ type nat hook postrouting priority 100;
                ip saddr {private} snat to {public}; }}
        }}""")
        host.address = public
        fleet.hosts.append(host)
        fleet.arguments += [f"{host.name}={public}:40000", f"internal_address={private}",
                            f"network={network}"]


def test_two_private_networks_with_the_same_range():
    fleet = Fleet()
    add_private_network(fleet, "a", (1, 2))
    add_private_network(fleet, "b", (3, 4))
    fleet.start().wait_for_links()
    assert {peer["peer"] for peer in fleet["a1"].ctl("peer", "list")} == {
        "10.0.0.2:40000", "192.0.2.3:40000", "192.0.2.4:40000"}
    for relay in fleet.relays.values():
        assert relay.ctl("config", "show")["address_mode"] == "nat"
    for a, b in (1, 3), (1, 4), (2, 4):
        fleet.switch.cut(f"192.0.2.{a}", f"192.0.2.{b}")
    reach_only(fleet, fleet.client, "a1")
    reach_only(fleet, fleet.server, "b2")
    wait_for(lambda: fleet.backend.routes("a1", "b2") == [["a1", "a2", "b1", "b2"]])
    match = Match(fleet.backend, fleet.client, fleet.server)
    assert match.slice() == match.slice() == ["a1", "a2", "b1", "b2"]
    assert match.lost() == []


main(globals())
