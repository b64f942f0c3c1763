#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What "make demo-turn" shows."""
import os
import sys

import suite
from turn import SECRET, Turn
from turn_client import endpoint, exchange


def show(*words):
    print(*words, flush=True)


def talk(a, b):
    for number in range(100):
        exchange(a, b, b"message %d" % number)


def show_counters(turn):
    for name, count in turn.counters().items():
        if count:
            show(f"turn_{name:16}{count:5}")


def demo():
    turn = Turn().start(allow=())

    show("== xrelayctl turn credentials")
    users = []
    for name in "ada", "bob":
        minted = turn.ctl("turn", "credentials", name,
                          env={**os.environ, "XRELAY_TURN_SECRET": SECRET})
        users.append((minted["username"], minted["password"]))
        show("username %s, password %s" % users[-1])

    show("== Ada on IPv4 and Bob on IPv6 allocate, and bind channels to each other")
    ada = turn.client(user=users[0]).allocate()
    bob = turn.client(user=users[1], host=turn.peers, ipv6=True).allocate()
    for client, other in (ada, bob), (bob, ada):
        client.bind(other.address)
        show(endpoint(client.local), "is relayed at", endpoint(client.address))
    talk(ada, bob)
    show("100 round trips")

    show("== XDP's counters")
    show_counters(turn)

    show("== The daemon is killed")
    turn.daemon.end()
    talk(ada, bob)
    show("100 more, and none lost")
    show_counters(turn)

    show("== It is back, and both refresh their allocations")
    turn.start(allow=())
    for client in ada, bob:
        client.challenge()
        show(endpoint(client.address), "has another", client.refresh().lifetime, "seconds")

    show("== xrelayctl turn list")
    show(suite.run("xrelayctl", "--pins", turn.pins, "turn", "list").rstrip())


if os.environ.pop("XRELAY_TEST", None):
    suite.run_isolated(demo)
else:
    sys.exit(suite.start_isolated("demo").returncode)
