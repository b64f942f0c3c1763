#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The commands of the manual's pages on rooms, as they stand there, and the demo."""
import json
import re
import textwrap

from network import Switch
from promul import DATA, room_of
from rooms import EdgegapPeer, VALID, edgegap_peers
from suite import HERE, main, run


def commands(page, heading):
    text = (HERE / page).read_text().split(heading + "\n=")[1]
    return textwrap.dedent(re.search(r"code-block:: sh\n\n((?:(?:   .*)?\n)+)", text)[1])


def follow(script):
    switch = Switch()
    relay, *players = (switch.add_host(f"h{n}", f"192.0.2.{n}") for n in (1, 10, 20))
    shell = relay.start("bash", "-ec", script, cwd=HERE)
    assert shell.wait(60) == 0
    return shell.log, players


def follow_guide(heading):
    script = commands("rooms.rst", heading)
    assert len(script.replace("\\\n", "").strip().splitlines()) <= 5
    log, players = follow(script)
    return json.loads(re.search(r'^\{".*', log, re.MULTILINE)[0]), players


def test_for_edgegap():
    session, players = follow_guide("For Edgegap's clients")
    host, player = edgegap_peers(session, *players)
    assert player.reaches(host) == 1


def test_for_promul():
    answer, players = follow_guide("For Promul's clients")
    host, player = room_of("TEST", *players, port=answer["relayPort"])
    player.send(0, b"hello")
    assert host.receive() == (DATA, 1, b"hello")


def test_a_room_with_bpftool_alone():
    sections = [commands("bpftool.rst", heading)
                for heading in ("Load and attach", "Configure", "A room")]
    helpers = "".join(re.findall(r"^\w+\(\).*\n", sections[1], re.MULTILINE))
    log, (a, b) = follow(sections[0] + helpers + sections[2])
    session, first, second = map(int, log.split()[-3:])
    host = EdgegapPeer(a, session, first, 8888)
    assert host.ping() == VALID and EdgegapPeer(b, session, second).reaches(host) == 1
    assert json.loads(run("xrelayctl", "--json", "room", "show", session))["member_count"] == 2


def test_the_demo():
    assert re.search(r"100 more.*by XDP.*by the daemon.*edgegap.*promul", run("rooms_demo.py"),
                     re.DOTALL)


main(globals())
