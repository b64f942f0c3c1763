#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The dashboard in Chromium, against a real backend."""
import math
import random
import struct
import time
import urllib.parse

import yaml
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from backend import ADMIN, API_KEY, PaperFleet
from browser import Browser, behind_prefix
from games import DEAD, ROUTE_FAILED, End
from suite import HERE, Process, main, wait_for

SHUTTING_DOWN = 1
BASIC_FILTER, ADVANCED_FILTER, PING_EXPIRED = 4, 5, 13
GREY, RED = [128, 128, 128, 255], [190, 20, 35, 255]
HOSTILE = ["<script>alert(1)</script>", "\"'><img src=x onerror=alert(1)>", "a&to=b %41#+/?",
           "__proto__", "constructor", "\u202eevil\u200f", "שלום", "W" * 62, " two  spaces "]


class Page(Browser):
    def rows(self):
        return self.run("return [...document.querySelectorAll('section:not([hidden]) tbody tr')]"
                        ".map(row => [...row.cells].map(cell => cell.innerText))")

    def names(self):
        return self.texts("#relays tbody th bdi")

    def go(self, view, **params):
        self.run("location.hash = arguments[0]", f"{view}?{urllib.parse.urlencode(params)}")
        wait_for(lambda: self.texts(f"#{view} .output") not in ([], ["Loading…"]))

    def cell(self, row, column, count):
        """Its place in the canvas, if the map is small enough for cells of the full size."""
        side = self.find("canvas").size["width"]
        return [int(side - 64 * (count - index - 0.5)) for index in (column, row)]

    def pixel(self, x, y):
        return self.run("""const copy = new OffscreenCanvas(1, 1).getContext('2d');
            copy.drawImage(document.querySelector('canvas'), -arguments[0], -arguments[1]);
            return [...copy.getImageData(0, 0, 1, 1).data]""", x, y)

    def point(self, x, y):
        canvas = self.find("canvas")
        half = canvas.size["width"] // 2
        return ActionChains(self.driver, 0).move_to_element_with_offset(canvas, x - half, y - half)

    def time_drawing(self, name):
        """Script and layout, for a view that starts empty and for a refresh."""
        first, again = self.run("""return [true, false].map(empty => [1, 2, 3, 4, 5].map(() => {
              if (empty) document.querySelector('section:not([hidden]) .output').replaceChildren();
              const start = performance.now();
              dispatchEvent(new Event('resize'));
              document.body.offsetHeight;
              return performance.now() - start;
            }).sort((a, b) => a - b)[2])""")
        print(f"{name}: drawn in {first:.0f} ms, refreshed in {again:.0f} ms")


def serve(fleet, **env):
    backend = fleet.backend(**env).start()
    fleet.update(backend)
    fleet.keep_alive(backend)
    return backend


def open_page(backend):
    return Page("http://%s:%d/" % backend.address)


def small_fleet():
    """From london to tokyo it is 100 ms by paris, 130 by oslo and 160 straight."""
    fleet = PaperFleet("lima", "london", "oslo", "paris", "tokyo", london={"dest": False},
                       oslo={"dest": False}, paris={"price": 3})
    for link in (("london", "paris", 10), ("paris", "tokyo", 90), ("london", "oslo", 30),
                 ("oslo", "tokyo", 100), ("london", "tokyo", 160)):
        fleet.link(*link)
    fleet["lima"].silent = True
    return fleet


def start_match(backend, fleet, label, last):
    tickets = backend.new_session(label=label)
    End(tickets["server_ticket"]).update(backend, {fleet[last].id: 1})
    return End(tickets["client_ticket"])


def test_signing_in_behind_a_proxy():
    backend = serve(PaperFleet(), INITIAL_DELAY=600, XRELAY_ADMIN_SECRET=ADMIN + "-é€")
    page = Page(behind_prefix(backend.address))
    for secret in "wrong", API_KEY:
        page.sign_in(secret)
        page.shows(backend.ask("GET", "/api/v1/relays", secret=secret).json["error"], "#refusal")
        assert page.run("return sessionStorage.length") == 0 and not page.texts("main")
    page.stays_silent()
    page.check_layout("sign-in")
    page.sign_in(ADMIN + "-é€").shows("There are no relays")
    page.shows("The backend is not ready")
    page.driver.refresh()
    page.shows("There are no relays")
    assert page.run("return [localStorage.length, document.cookie]") == [0, ""]
    page.follow("Costs")
    page.shows("the fleet has 0")
    page.find("#sign-out").click()
    page.shows("Admin secret")
    assert page.run("return sessionStorage.length") == 0
    page.close("status of 401", "status of 403")


def test_relays_and_a_backend_that_goes_away():
    fleet = small_fleet()
    drops = {BASIC_FILTER: 5000, ADVANCED_FILTER: 70, PING_EXPIRED: 3}
    fleet["paris"].fields = {"sessions": 1200, "counters": drops,
                             "rates": (0, 90000, 720000, 710000, 0, 0, 0)}
    fleet["tokyo"].fields = {"sessions": 34}
    fleet["oslo"].fields = {"flags": SHUTTING_DOWN}
    redis = Process("redis-server", "--bind", "127.0.0.1", "--save", "")
    redis.says("Ready to accept")
    backend = serve(fleet, REDIS_HOSTNAME="127.0.0.1:6379")
    page = open_page(backend).sign_in()
    page.shows("never heard")
    assert page.texts("#summary dd") == ["3", "1", "1", "1,234", "90,000"]
    assert page.rows()[3][1:8] == ["● online", "test", "1,200", "90,000", "710,000", "720,000",
                                   "5,073"]
    assert len(page.texts(".drops li")) == 2 and not page.texts(".drops b")
    page.follow("Show all 3")
    page.shows("relay ping packet expired: 3")
    page.follow("Sessions")
    wait_for(lambda: page.names()[:2] == ["paris", "tokyo"])

    # Tokyo's row has focus and the selection as it overtakes another.
    page.run("""const link = document.querySelector('[data-key=tokyo] a');
        link.focus(); getSelection().selectAllChildren(link)""")
    fleet["tokyo"].fields["sessions"], drops[PING_EXPIRED] = 2000, 4
    page.shows("expired: 4 ▲", ".drops li:first-child")
    wait_for(lambda: page.names()[:2] == ["tokyo", "paris"])
    assert page.run("return [document.activeElement.innerText, String(getSelection())]") == [
        "tokyo", "tokyo"]
    assert len(page.texts(".drops b")) == 1
    page.check_layout("relays")
    page.find("#relays input").send_keys("SHUT")
    assert page.names() == ["oslo"]
    page.driver.refresh()
    wait_for(lambda: page.names() == ["oslo"])
    page.follow("Relays")

    first_tab = page.driver.current_window_handle
    page.run("""document.addEventListener('visibilitychange',
        () => (window.changes ??= []).push(performance.now()))""")
    page.driver.switch_to.new_window("tab")
    time.sleep(3)
    page.driver.switch_to.window(first_tab)
    hidden, shown = wait_for(lambda: page.run("return window.changes?.length == 2 && changes"))
    assert not [entry for entry in page.run("return performance.getEntriesByType('resource')")
                if hidden < entry["startTime"] < shown - 100]

    backend.process.end()
    page.shows("unreachable. What you see is stale")
    assert len(page.names()) == 5 and page.texts(".stale")
    page.check_layout("unreachable")
    redis.end()
    fleet["paris"].fields["flags"] = fleet["tokyo"].fields["flags"] = SHUTTING_DOWN
    backend.start()
    page.shows("Redis is lost")
    page.shows("No dest relay is online")
    page.shows("5,074")
    assert not page.texts(".stale, #unreachable, .drops b")

    backend.process.end()
    backend.env["XRELAY_ADMIN_SECRET"] = "another-secret-of-the-admin"
    backend.start()
    page.shows("refused the secret")
    page.close("net::ERR_", "status of 401")


def test_costs_routes_and_a_match():
    fleet = small_fleet()
    backend = serve(fleet)
    wait_for(lambda: len(backend.routes("london", "tokyo")) == 3)
    page = open_page(backend).sign_in()
    page.go("costs")
    page.shows("5 relays, with 5 links among 10 pairs")
    assert page.pixel(*page.cell(1, 4, 5)) == page.pixel(*page.cell(4, 1, 5)) == RED
    assert page.pixel(*page.cell(0, 2, 5)) == GREY
    assert page.pixel(*page.cell(2, 2, 5))[3] == 0
    red, _, blue, _ = page.pixel(*page.cell(1, 3, 5))
    assert blue > 2 * red
    page.point(*page.cell(0, 2, 5)).perform()
    page.shows("no link lima → oslo", "#readout")
    page.check_layout("costs")
    page.point(*page.cell(1, 4, 5)).click().perform()
    page.shows("The direct link takes 160 ms. The best route saves 60 ms.")
    assert page.rows() == [["london → paris → tokyo", "100 ms", "60 ms", "3"],
                           ["london → oslo → tokyo", "130 ms", "30 ms", "0"],
                           ["london → tokyo", "160 ms", "direct link", "0"]]
    page.check_layout("routes")
    for name, text in (("oslo", "not optimised"), ("lima", "No route joins"),
                       ("paris", "No route is faster"), ("london", "two different relays")):
        Select(page.find("[name=to]")).select_by_value(name)
        page.shows(text)
    page.go("routes", to="atlantis")
    page.shows("no relay named atlantis")
    page.go("costs", filter="PAR tok")
    page.shows("2 relays")
    page.find("canvas").send_keys(Keys.UP, Keys.RIGHT)
    page.shows("90 ms paris → tokyo", "#readout")
    page.find("canvas").send_keys(Keys.ENTER)
    assert page.params() == {"from": "paris", "to": "tokyo"}

    client, near = start_match(backend, fleet, "ada", "tokyo"), {fleet["london"].id: 5}
    for relays, direct, route, flags in (
            ({}, 108, DEAD, 0), (near, 109, DEAD, 0), (near, 180, DEAD, 0),
            (near, 175, (107, 1.5), 0), (near, DEAD, DEAD, ROUTE_FAILED), (near, 170, 137, 0),
            (near, 95, 138, 0), (near, 96, DEAD, 0)):
        client.update(backend, relays, direct, route, flags)
        time.sleep(0.1)
    page.follow("Player")
    page.shows("Enter the label")
    page.find("[name=label]").send_keys("ada", Keys.ENTER)
    page.shows("8 slices, 3 switches")
    rows = page.rows()
    assert rows[3][1:8] == [f"{client.session_id:016x}", "175.0 ms", "8.8 ms", "0.0%",
                            "107.0 ms", "5.3 ms", "1.5%"], rows[3]
    assert page.find(".switch").get_attribute("d").count("M") == 3
    assert page.find(".line.direct").get_attribute("d").count("L") == 5
    assert page.find(".line.relayed").get_attribute("d").count("L") == 1
    assert page.find(".dots.relayed").get_attribute("d").count("M") == 1
    page.check_layout("player")
    Select(page.find("[name=rows]")).select_by_value("switches")
    assert [(row[8].split("\n")[0], row[9]) for row in page.rows()] == [
        ("london → paris → tokyo", "Switched. The route is at least 10 ms faster than direct"),
        ("london → oslo → tokyo", "Switched. The client's route stopped working"),
        ("direct", "Switched. The direct path has proved faster")], page.rows()
    page.go("player", label="nobody")
    page.shows("There are no slices for nobody")
    page.go("player", label="x" * 129)
    page.shows("give a label of 1 to 128 bytes")

    schemas = yaml.safe_load((HERE / "backend.yaml").read_text())["components"]["schemas"]
    assert page.run("return import('./player.js').then(player => player.REASONS)") == {
        reason["const"]: reason["description"]
        for reason in schemas["Slice"]["properties"]["reason"]["oneOf"]}
    page.close("status of 400")


def test_hostile_text_stays_text():
    def spelt(name):
        return name.replace("\u202e", "[U+202E]").replace("\u200f", "[U+200F]")

    fleet, label = PaperFleet("hub", *HOSTILE), "<b>&label=%41#+/\u202e" + "W" * 100
    for number, name in enumerate(HOSTILE, 1):
        fleet.link("hub", name, 10 * number)
        fleet[name].fields = {"version": b"<img src=x>&amp;" + b"W" * 15}
    backend = serve(fleet)
    wait_for(lambda: backend.routes("hub", HOSTILE[-1]))
    page = open_page(backend).sign_in()
    page.shows("<img src=x>&amp;")
    assert sorted(page.names()) == sorted(map(spelt, fleet.relays))
    page.check_layout("hostile-relays")
    for number, name in enumerate(HOSTILE, 1):
        page.go("relays", filter=name, sort=name, page=name)
        wait_for(lambda: page.names() == [spelt(name)])
        page.find("#relays tbody a").click()
        page.shows("Choose two different relays")
        Select(page.find("[name=to]")).select_by_value("hub")
        page.shows(f"The direct link takes {10 * number} ms")
        assert page.rows()[0][0] == f"{spelt(name)} → hub"
        assert page.params()["from"] == page.find("[name=from]").get_property("value") == name
    page.go("routes", **{"from": "W" * 62, "to": "שלום"})
    page.shows("There is no direct link. The best route takes 150 ms.")
    page.check_layout("hostile-routes")
    page.go("costs")
    page.find("canvas").send_keys(Keys.DOWN, Keys.DOWN, Keys.RIGHT * 3)
    page.check_layout("hostile-costs")
    client = start_match(backend, fleet, label, "W" * 62)
    client.update(backend, {fleet[HOSTILE[0]].id: 5}, 200)
    page.go("player")
    page.find("[name=label]").send_keys(label, Keys.ENTER)
    page.shows(spelt(label), "h2")
    page.shows(f"{HOSTILE[0]} → hub → {'W' * 62}")
    page.check_layout("hostile-player")
    assert page.run("return document.querySelectorAll('img, body script').length") == 0
    page.run("location.hash = '__proto__?%=%E0'")
    page.shows("sessions on relays")
    page.close()


def test_a_thousand_relays_and_two_thousand_slices():
    chance = random.Random(1)
    fleet = PaperFleet(*(f"region{n // 25:02}-{n % 25:02}" for n in range(1000)))
    relays = list(fleet.relays.values())
    for relay in relays[:-25]:
        relay.entry["dest"] = False
    fleet.save()
    backend = fleet.backend(ROUTE_MATRIX_INTERVAL_MS=3000).start()
    page = open_page(backend)
    for i, relay in enumerate(relays):
        relay.update(backend, sessions=i, counters={n: chance.randrange(9999) for n in range(150)},
                     samples=b"".join(
                         struct.pack("<QBBH", peer.id, 2 + abs(i // 25 - j // 25) * 5, 0, 0)
                         for j, peer in enumerate(relays) if i != j and (i // 25 + j // 25) % 17))
    page.sign_in().go("costs")
    wait_for(lambda: page.pixel(880, 20)[0] > 150)
    page.shows("Zoom in to see names")
    page.time_drawing("1,000 relays' costs")
    page.check_layout("large-costs")
    page.find("#costs input").send_keys("region07 region39")
    page.shows("50 relays")
    page.check_layout("large-costs-zoomed")
    page.go("routes", **{"from": "region00-00", "to": "region39-24"})
    page.time_drawing("1,000 relays' routes")
    page.go("relays", sort="drops")
    page.shows("1–100 of 1,000")
    page.time_drawing("1,000 relays")
    page.check_layout("large-relays")
    page.follow("Last")
    page.shows("901–1,000 of 1,000")
    page.run("window.row = document.querySelectorAll('#relays tr')[50]; row.scrollIntoView()")
    updated = page.texts("#updated")
    wait_for(lambda: page.texts("#updated") != updated)
    assert page.run("return row.isConnected && Math.abs(row.getBoundingClientRect().top) < 2")

    relays[900].update(backend)
    relays[-1].update(backend)
    # A ticket may report only 30 times at once.
    for step in range(2000):
        if step % 25 == 0:
            client = start_match(backend, fleet, "marathon", relays[-1].name)
        client.update(backend, {relays[900].id: 5}, 80 + 20 * math.sin(step / 70),
                      chance.uniform(24, 28) if step % 25 else DEAD, 0)
    page.go("player", label="marathon")
    page.shows("2,000 slices")
    page.time_drawing("2,000 slices")
    page.check_layout("large-player")
    Select(page.find("[name=session]")).select_by_value(f"{client.session_id:016x}")
    page.shows("25 slices")
    page.close()


main(globals())
