#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""A daemon's page in headless Chromium.

Screenshots are saved if XRELAY_SCREENSHOTS names a folder, by its absolute path.
"""
import http.server
import os
import shutil
import threading
import time
import urllib.parse

from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from suite import wait_for
from web import ADMIN, ask


class Browser:
    def __init__(self, url):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("headless disable-gpu disable-quic no-first-run disable-sync "
                     "disable-background-networking disable-component-update").split():
            options.add_argument("--" + flag)
        options.add_argument("--user-data-dir=" + os.path.abspath("profile"))
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        # The browser is killed with the test's namespace, and would leave files in /tmp.
        os.environ["TMPDIR"] = os.getcwd()
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.run = self.driver.execute_script
        self.look()
        self.driver.get(url)

    def look(self, width=1280, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def follow(self, text):
        self.driver.find_element(By.LINK_TEXT, text).click()

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".filter(e => e.checkVisibility()).map(e => e.innerText)", selector)

    def shows(self, text, selector="body"):
        try:
            wait_for(lambda: any(text in shown for shown in self.texts(selector)))
        except AssertionError:
            raise AssertionError(f"no '{text}' in {self.texts(selector)}: {self.log()}") from None

    def sign_in(self, secret=ADMIN):
        self.find("#secret").send_keys(secret, Keys.ENTER)
        return self

    def params(self):
        return dict(urllib.parse.parse_qsl(self.driver.current_url.partition("?")[2]))

    def requests(self):
        return self.run("return performance.getEntriesByType('resource')"
                        ".filter(entry => entry.name.includes('/api/')).length")

    def stays_silent(self):
        time.sleep(0.5)
        before = self.requests()
        time.sleep(3)
        assert self.requests() == before

    def check_layout(self, name):
        for suffix, width, scheme in ("-phone", 375, "light"), ("-dark", 1280, "dark"), (
                "", 1280, "light"):
            self.look(width, scheme)
            self.driver.execute_async_script(
                "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
            if folder := os.environ.get("XRELAY_SCREENSHOTS"):
                os.makedirs(folder, exist_ok=True)
                self.driver.save_screenshot(f"{folder}/{name}{suffix}.png")
            assert self.run("return document.documentElement.scrollWidth") <= width, name + suffix

    def log(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def close(self, *expected):
        """Chromium itself logs each request that fails."""
        errors = [line for line in self.log() if not any(text in line for text in expected)]
        assert not errors, errors
        self.driver.quit()


def behind_prefix(address):
    """The URL of a proxy that serves a daemon under a path."""
    class Proxy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/fleet/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = ask(address, self.command, self.path[len("/fleet"):], body or None,
                         headers=dict(self.headers))
            self.send_response_only(answer.status)
            for header in answer.headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.body)

        do_POST = do_PUT = do_DELETE = do_GET

    proxy = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    return "http://%s:%d/fleet/" % proxy.server_address
