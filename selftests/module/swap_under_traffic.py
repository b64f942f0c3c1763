#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Swapping the module under numbered traffic on every protocol. Only for a guest."""
import os

from scene import Scene
from suite import main, run


def loads():
    return run("dmesg").count("ping tokens use")


def test_no_protocol_loses_a_packet():
    scene, before = Scene(pause=0.1).with_stored_key("keys"), loads()
    scene.relay.ctl("module", "swap", "file=" + os.environ["XRELAY_MODULE"], "keys=keys")
    assert loads() == before + 1 and scene.relay.ctl("stats")["crypto"] == "module"
    scene.remove("route")
    scene.join_route()
    scene.is_whole()
    scene.relay.ctl("key", "delete", 1)


main(globals())
