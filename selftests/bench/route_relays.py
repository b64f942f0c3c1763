#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""What can stand in the rig to forward routes: nothing, our program, or a socket relay."""
import http.server
import json
import os
import pathlib
import shlex
import threading

from nacl import bindings as sodium

import control
from rig import GATEWAY, PINS, RELAY, Rig
from route_load import MAGIC, PING_KEY, PORT, SIZE, Load, Session
from suite import HERE, Process, run


class Relay(Rig):
    def __init__(self, timing):
        """For @timing its CPU never idles: waking it takes long, and timers leave an idle CPU."""
        super().__init__(poll_us=0 if timing else 50)
        self.load = Load()
        self.spinner = timing and Process("taskset", "-c", self.relay_cpu, "chrt", "--idle", 0,
                                          "sh", "-c", "while :; do :; done")

    def __exit__(self, *_):
        if self.spinner:
            self.spinner.end()
        super().__exit__()

    def outrank_spinner(self):
        """Even an idle task gets a tick of the CPU now and then, which would be all of the tail."""
        tasks = os.listdir(f"/proc/{self.daemon.pid}/task") if self.daemon else []
        for thread in self.kernel, *tasks:
            os.sched_setscheduler(int(thread), os.SCHED_FIFO, os.sched_param(1))

    def carry(self, count, sender):
        if self.spinner:
            self.outrank_spinner()
        flow = self.pump(self.load.take(count), SIZE, sender, ms=3000, once=True)
        assert 0 < flow.sent * 0.99 <= flow.received <= flow.sent, (self.name, flow)
        assert sender != "raw" or flow.raw > flow.sent * 0.95, (self.name, flow)
        return flow


class Bare(Relay):
    name, burst = "bare XDP_TX", 500_000

    def __enter__(self):
        self.relay.run("ip", "link", "set", self.device, "xdpdrv", "object", HERE / "bounce.bpf.o",
                       "section", "xdp")
        return self


class Xrelay(Relay):
    name, burst = "xrelay", 500_000

    def __init__(self, timing, *options):
        super().__init__(timing)
        self.options, self.token_key = options, os.urandom(32)

    def __enter__(self):
        self.attach("--crypto", "portable", *self.options)
        self.connect("now")
        return self

    def ctl(self, *arguments):
        return json.loads(run("xrelayctl", "--pins", PINS, "--json", *arguments) or "null")

    def connect(self, timestamp):
        pathlib.Path("token.key").write_text(control.text(self.token_key))
        pathlib.Path("ping.key").write_text(control.text(PING_KEY))
        # A socket relay checks stamps in full too.
        self.ctl("config", "set", f"public_address={RELAY}", f"internal_address={RELAY}",
                 f"port={PORT}", "secret_key=@token.key", "advanced_filter=on")
        self.ctl("state", "set", f"timestamp={timestamp}", "ping_key=@ping.key",
                 f"current_magic={MAGIC.hex()}")
        self.load.connect(self.world, self.token_key)


class SocketRelay(Relay):
    """It takes the usual RELAY_* variables, and opens tokens with key B."""
    name, burst = "socket relay", 100_000

    def __enter__(self):
        backend_key, backend_private_key = sodium.crypto_box_keypair()
        relay_key, relay_private_key = sodium.crypto_box_keypair()
        token_key = control.shared_digest(backend_private_key, relay_key, relay_key,
                                          backend_key)[32:]
        self.serve(control.write_response(
            f"{RELAY}:{PORT}", relay_key, backend_key, test_token=Session(0).token(token_key),
            ping_key=PING_KEY, magics=MAGIC * 3))
        self.start(*shlex.split(os.environ["ROUTE_RELAY"]), env={
            "RELAY_NAME": "bench", "RELAY_PUBLIC_ADDRESS": f"{RELAY}:{PORT}",
            "RELAY_PUBLIC_KEY": control.text(relay_key),
            "RELAY_PRIVATE_KEY": control.text(relay_private_key),
            "RELAY_BACKEND_PUBLIC_KEY": control.text(backend_key),
            "RELAY_BACKEND_URL": f"http://{GATEWAY}:{self.backend.server_port}",
            "RELAY_NUM_THREADS": 1})
        self.load.connect(self.world, token_key)
        return self

    def serve(self, response):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response_only(200)
                self.end_headers()
                self.wfile.write(response)

        self.backend = http.server.HTTPServer((GATEWAY, 0), Handler)
        threading.Thread(target=self.backend.serve_forever, args=[None], daemon=True).start()
