#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A real backend, and a fleet of relays that exist only as updates."""
import http.client
import json
import os
import pathlib
import signal
import threading
import time
import urllib.parse

from nacl import bindings as sodium

import control
from suite import Process, run, wait_for
from web import ADMIN, API_KEY, ask, metric


def make_certificate(name, address):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-keyout", name + ".key", "-out", name + ".pem", "-subj", "/CN=" + name,
        "-addext", "subjectAltName=IP:" + address)


class Backend:
    def __init__(self, env, host="127.0.0.1", tls=None):
        self.env = {"HTTP_PORT": 8000, "INITIAL_DELAY": 0, "ROUTE_MATRIX_INTERVAL_MS": 100,
                    **env, "XRELAY_ADMIN_SECRET": env.get("XRELAY_ADMIN_SECRET", ADMIN),
                    "XRELAY_API_KEY": env.get("XRELAY_API_KEY", API_KEY)}
        self.address, self.tls = (host, int(self.env["HTTP_PORT"])), tls

    def launch(self, **options):
        self.process = Process("xrelay-backend", env=self.env, **options)
        return self.process

    def start(self):
        self.launch()
        wait_for(lambda: self.ask("GET", "/health").status == 200)
        return self

    def ask(self, method, path, body=None, **options):
        return ask(self.address, method, path, body, **{"tls": self.tls, **options})

    def get(self, path, **query):
        answer = self.ask("GET", path + ("?" + urllib.parse.urlencode(query) if query else ""),
                          secret=self.env["XRELAY_ADMIN_SECRET"])
        assert answer.status == 200, (path, answer)
        return answer

    def metric(self, name):
        return metric(self.get("/metrics").text, name)

    def statuses(self):
        return {relay["name"]: relay["status"]
                for relay in self.get("/api/v1/relays").json["relays"]}

    def routes(self, first, last):
        found = self.get("/api/v1/routes", **{"from": first, "to": last}).json["routes"]
        return [route["relays"] for route in found]

    def history(self, label):
        return self.get("/api/v1/history", label=label).json["slices"]

    def new_session(self, **order):
        answer = self.ask("POST", "/api/v1/sessions",
                          {"server_address": "192.0.2.20:50000", **order},
                          secret=self.env["XRELAY_API_KEY"])
        assert answer.status == 201, answer
        return answer.json

    def reload(self, expected="the fleet has"):
        before = self.process.log.count(expected)
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.process.log.count(expected) > before)


class PaperRelay:
    def __init__(self, name, address, backend_key, **entry):
        self.name, self.address, self.id = name, address, control.relay_id(address)
        self.public_key, private_key = sodium.crypto_box_keypair()
        self.box_key = sodium.crypto_box_beforenm(backend_key, private_key)
        self.digest = control.shared_digest(private_key, backend_key, self.public_key, backend_key)
        self.entry = {"name": name, "address": address, "dest": True,
                      "public_key": control.text(self.public_key), **entry}
        # By peer: round trip, jitter and loss. And what else its updates say.
        self.links, self.fields, self.silent = {}, {}, False

    def plain(self, **fields):
        samples = [(peer.address, *figures) for peer, figures in list(self.links.items())]
        return control.write_update(self.address, **{"samples": samples, **self.fields, **fields})

    def body(self, **fields):
        return control.seal_update(self.plain(**fields), self.box_key)

    def update(self, backend, **fields):
        answer = backend.ask("POST", "/relay_update", self.body(**fields))
        assert answer.status == 200, answer.headers
        return control.read_response(answer.body)


class PaperFleet:
    def __init__(self, *names, **entries):
        self.public_key, self.private_key = sodium.crypto_box_keypair()
        self.relays = {}
        for name in names:
            self.add(name, **entries.get(name, {}))
        self.save()

    def __getitem__(self, name):
        return self.relays[name]

    def add(self, name, **entry):
        number = len(self.relays)
        address = f"198.18.{number // 250}.{number % 250 + 1}:40000"
        self.relays[name] = PaperRelay(name, address, self.public_key, **entry)
        return self[name]

    def save(self):
        pathlib.Path("relays.json").write_text(
            json.dumps({"relays": [relay.entry for relay in self.relays.values()]}, indent=1))

    def link(self, a, b, rtt, jitter=0, loss=0):
        self[a].links[self[b]] = self[b].links[self[a]] = rtt, jitter, loss

    def backend(self, host="127.0.0.1", tls=None, **env):
        return Backend({"RELAY_DATA_FILE": os.path.abspath("relays.json"),
                        "RELAY_BACKEND_PUBLIC_KEY": control.text(self.public_key),
                        "RELAY_BACKEND_PRIVATE_KEY": control.text(self.private_key), **env},
                       host, tls)

    def update(self, backend):
        for relay in list(self.relays.values()):
            if not relay.silent:
                relay.update(backend)

    def keep_alive(self, backend):
        def beat():
            while True:
                try:
                    self.update(backend)
                except (OSError, AssertionError, http.client.HTTPException):
                    pass
                time.sleep(0.3)
        threading.Thread(target=beat, daemon=True).start()
