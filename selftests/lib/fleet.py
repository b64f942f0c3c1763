#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A real fleet: a backend, and relays with agents in hosts on one switch."""
import json
import os
import pathlib

from backend import API_KEY, Backend
from network import Switch
from suite import run, wait_for

BACKEND = "192.0.2.254"
CAPACITIES = "--sessions", 20000, "--reserve", 2000


def read_environment(path):
    lines = pathlib.Path(path).read_text().splitlines()
    return dict(line.split("=", 1) for line in lines if line and not line.startswith("#"))


class Relay:
    def __init__(self, host, env, capacities=CAPACITIES):
        self.host, self.env, self.pins = host, env, f"/sys/fs/bpf/{host.name}"
        self.address, self.capacities = host.address, capacities
        self.attach()

    def attach(self):
        self.loader("attach", "eth0", *self.capacities)

    def loader(self, *arguments):
        return self.host.run("xrelay-loader", "--pins", self.pins, *arguments)

    def ctl(self, *arguments):
        return json.loads(self.host.run("xrelayctl", "--pins", self.pins, "--json", *arguments)
                          or "null")

    def counter(self, name):
        stats = self.ctl("stats")
        return {**stats["counters"], **stats["drops"], **stats["gauges"]}[name]

    def start_agent(self, **env):
        self.agent = self.host.start("xrelay-agent", "--pins", self.pins, env={**self.env, **env})
        return self.agent


class Fleet:
    """Relay n is r<n>, at 192.0.2.<n>, unless the test gives hosts and arguments of its own."""

    def __init__(self, count=0, url=f"http://{BACKEND}:8000"):
        self.url, self.switch = url, Switch(address=BACKEND)
        self.client = self.switch.add_host("client", "192.0.2.10")
        self.server = self.switch.add_host("server", "192.0.2.20")
        self.hosts = [self.switch.add_host(f"r{n}", f"192.0.2.{n}") for n in range(1, count + 1)]
        self.arguments = [f"{host.name}={host.address}:40000" for host in self.hosts]

    def __getitem__(self, name):
        return self.relays[name]

    def start(self, tls=None, agent=None, capacities=CAPACITIES, **env):
        run("xrelayctl", "fleet", "init", "fleet", self.url, *self.arguments)
        self.backend = Backend({**read_environment("fleet/backend.env"), **env,
                                "XRELAY_API_KEY": API_KEY,
                                "RELAY_DATA_FILE": os.path.abspath("fleet/relays.json")},
                               BACKEND, tls).start()
        self.relays = {host.name: Relay(host, {**read_environment(f"fleet/relays/{host.name}.env"),
                                               **(agent or {})}, capacities)
                       for host in self.hosts}
        for relay in self.relays.values():
            relay.start_agent()
        wait_for(lambda: set(self.backend.statuses().values()) == {"online"})
        return self

    def wait_for_links(self):
        wait_for(lambda: "255" not in self.backend.get("/costs").text
                 and self.backend.get("/costs").text.count("\n") == len(self.relays), 40)
        return self
