#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Our TURN server and coturn on the rig, with one user and no limit that a load reaches."""
import ipaddress
import json
import os
import pathlib
import subprocess
import time

from rig import PINS, RELAY, Rig
from suite import wait_for
from turn import REALM, TLS, make_certificate

USER, PASSWORD = "bench", "password"
PORT, TLS_PORT = 3478, 5349
FIRST_CLIENT, FIRST_PEER = map(ipaddress.ip_address, ["198.19.0.1", "198.19.128.1"])


class Clients(subprocess.Popen):
    def __init__(self, count):
        super().__init__(["turn_clients", RELAY, str(FIRST_CLIENT), str(FIRST_PEER), str(count),
                          USER, REALM, PASSWORD], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                         text=True)

    def all(self, stage):
        print(stage, file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())


class Server(Rig):
    def __init__(self):
        super().__init__()
        make_certificate()


class Xrelay(Server):
    name = "xrelay"
    LIMITS = {"user-quota": 16384, "address-quota": 16384, "packet-rate": 10_000_000,
              "kbps": 10_000_000, "total-answer-rate": 10_000_000}

    def __enter__(self):
        pathlib.Path("users").write_text(f"{USER}:{PASSWORD}\n")
        self.attach("--crypto", "portable")
        self.launch()
        return self

    def launch(self):
        self.start("xrelay-turn", "--pins", PINS, "--address", RELAY, "--realm", REALM, "--users",
                   "users", *TLS, "--allow-peer", "198.18.0.0/15",
                   *[f"--{name}={limit}" for name, limit in self.LIMITS.items()])
        self.daemon.says("ready", 10)


class Coturn(Server):
    name = "coturn"

    def __enter__(self):
        # It has no limits unless asked, and on one CPU it gains nothing by threads.
        self.start(os.environ["TURNSERVER"], "-n", "--listening-ip", RELAY, "--relay-ip", RELAY,
                   "--realm", REALM, "--lt-cred-mech", "--user", f"{USER}:{PASSWORD}", "--cert",
                   "cert.pem", "--pkey", "key.pem", "--relay-threads", 0, "--no-cli", "--no-dtls",
                   "--no-rfc5780", "--no-software-attribute", "--no-stdout-log", "--simple-log",
                   "--log-file", "/dev/null", "--pidfile", "pid", "--userdb", "turndb")
        wait_for(lambda: f":{TLS_PORT}" in self.relay.run("ss", "-ltn"))
        # Its other threads start later.
        time.sleep(1)
        return self


SERVERS = Xrelay, Coturn
