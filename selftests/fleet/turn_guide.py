#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The commands of the manual's page on TURN, as they stand there."""
import os
import re
import textwrap

from network import Switch
from suite import HERE, main, run
from turn import RELAY, RELAY6, make_certificate
from turn_client import Client, exchange


def blocks():
    """The trial, the making of a secret, and turn.env. The test's folder stands for /etc/xrelay."""
    text = (HERE / "turn.rst").read_text().replace("/etc/xrelay", os.getcwd())
    return [textwrap.dedent(block) for block in re.findall(r"::(?: sh)?\n\n((?:   .*\n)+)", text)]


def hosts():
    switch = Switch()
    return [switch.add_host(f"h{n}", f"192.0.2.{n}") for n in (1, 10, 20)]


def follow(relay, script):
    shell = relay.start("bash", "-ec", script)
    assert shell.wait(60) == 0
    return shell


def call(minted, players, port, transport):
    """Between two relayed addresses, since peers in the documentation's range are refused."""
    user = re.search(r"username +(\S+).*password +(\S+)", minted, re.DOTALL).groups()
    a, b = (Client(host, host.address, (RELAY, port), *user, transport).allocate()
            for host in players)
    a.bind(b.address)
    b.bind(a.address)
    exchange(a, b)


def test_the_trial():
    relay, *players = hosts()
    shell = follow(relay, blocks()[0])
    shell.says("ready", 120)
    call(shell.log, players, 3478, "udp")


def test_from_the_trial_to_production():
    trial, secret, settings = blocks()
    relay, *players = hosts()
    relay.run("ip", "address", "add", RELAY6 + "/64", "dev", "eth0", "nodad")
    make_certificate()
    run("install", "-D", "cert.pem", "tls/certificate.pem")
    run("install", "key.pem", "tls/")
    end = re.search(r"End the trial with ``(.*?)``", (HERE / "turn.rst").read_text())[1]
    shell = follow(relay, f"{{ {trial} }} >/dev/null\n{end}\nwait\n{secret}")
    assert os.stat("turn.secret").st_mode & 0o077 == 0

    # What the two units do.
    env = dict(line.split("=", 1) for line in settings.replace("\\\n", "").splitlines())
    relay.run("xrelay-loader", "attach", "eth0")
    daemon = relay.start("xrelay-turn", *env["XRELAY_TURN_OPTIONS"].split(), env=env)
    daemon.says("ready", 120)
    call(shell.log, players, 5349, "tls")


main(globals())
