#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""The room daemon's page in Chromium, against the real daemon and XDP program."""
import threading

from selenium.webdriver import ActionChains, Keys

from browser import Browser, behind_prefix
from promul import DISCONNECTED, room_of
from rooms import INVALID, RELAY, VALID, EdgegapPeer, Rooms, silent
from suite import main, wait_for
from web import ADMIN, API_KEY

HOST, PLAYER, ABSENT = "192.0.2.10", "192.0.2.11", "2001:db8:aaaa:bbbb::12"
HTTP = RELAY, 3000
HOSTILE = ["<script>alert(1)</script>", "\"'><img src=x onerror=alert(1)>", "a&page=0 %41#+/?",
           "%00", "__proto__", "שלום" * 20, "W" * 300]


def endpoint(peer):
    return "%s:%d" % peer.socket.getsockname()


class Page(Browser):
    def __init__(self, url="http://%s:%d/" % HTTP):
        super().__init__(url)

    def names(self):
        return self.texts(".room > th")

    def cells(self, row):
        return self.texts(f"{row} > *")

    def press(self, *keys):
        ActionChains(self.driver, 0).send_keys(*keys).perform()

    def focused(self):
        return self.driver.switch_to.active_element.text

    def click(self, label):
        self.find(f"[aria-label='{label}']").click()

    def search(self, text):
        self.find("#search").send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)

    def confirm(self, outcome):
        self.find("#confirm").click()
        self.shows(outcome, "#outcome")
        return dict(zip(self.texts("#outcome dt"), self.texts("#outcome dd")))


def test_signing_in_and_promul_rooms_behind_a_proxy():
    rooms = Rooms().start("--quota", 1, "--room-ports", "5000-5009")
    page = Page(behind_prefix(HTTP))
    for secret, words in ("wrong", "is wrong: send XRELAY_ADMIN"), (API_KEY, "needs XRELAY_ADMIN"):
        page.sign_in(secret).shows(words, "#refusal")
        assert page.run("return sessionStorage.length") == 0 and not page.texts("main")
    page.check_layout("rooms-sign-in")
    page.sign_in().shows("There are no rooms.")
    page.find("#new-promul").click()
    facts = page.confirm("The room is ready")
    code = facts["Join code"]
    assert rooms.call("PUT", "/session/join", {"joinCode": code}) == {
        "joinCode": code, "relayAddress": facts["Address"], "relayPort": int(facts["Port"])}
    page.shows("port " + facts["Port"], ".room")
    page.find(".room th button").click()
    page.shows("Nobody is in this room")
    host, player = room_of(code, rooms.add_host(10), rooms.add_host(11), port=int(facts["Port"]))
    page.shows(endpoint(player), ".members")
    assert page.cells(".members tbody tr:first-child")[:3] == [endpoint(host), "host", "0"]
    page.check_layout("rooms-promul")
    page.click("Kick " + endpoint(player))
    page.confirm("Kicked")
    assert host.receive()[:2] == (DISCONNECTED, player.id)

    page.find("#new-promul").click()
    page.find("#confirm").click()
    page.shows(rooms.call("PUT", "/session/create", None, 503, ADMIN)["title"], "#fault")
    page.press(Keys.ESCAPE)
    page.click("Close room " + code)
    rooms.call("DELETE", "/api/v1/rooms/" + code, None, 204, ADMIN)
    page.find("#confirm").click()
    page.shows(rooms.call("DELETE", "/api/v1/rooms/" + code, None, 404, ADMIN)["error"], "#fault")
    page.press(Keys.ESCAPE)
    page.shows("There are no rooms.")
    page.find("#sign-out").click()
    page.shows("Admin secret")
    page.close("status of 401", "status of 403", "status of 404", "status of 503")


def test_an_edgegap_room_from_creation_to_closing():
    rooms = Rooms().start()
    page = Page().sign_in()
    page.shows("There are no rooms.")
    page.find("#new-edgegap").click()
    page.press(f"{HOST}\n{PLAYER}, {ABSENT}x", Keys.TAB, Keys.TAB, Keys.ENTER)
    page.shows("each user's ip must be its IPv4 or IPv6 address", "#fault")
    page.check_layout("rooms-refused")
    page.find("#users").send_keys(Keys.BACKSPACE)
    facts = page.confirm("The room is ready")
    name = facts["Session id"]
    page.shows("+3 invited")
    page.check_layout("rooms-edgegap")
    host_token, token = facts["User token for " + HOST], facts["User token for " + PLAYER]
    host, player = (
        EdgegapPeer(rooms.add_host(n), int(facts["Session token"]), int(user), int(facts[port]))
        for n, user, port in ((10, host_token, "Server port (host)"),
                              (11, token, "Client port (players)")))
    assert facts["Address"] == RELAY and host.ping() == player.ping() == VALID
    connection = player.reaches(host)

    page.press(Keys.TAB, Keys.ENTER)
    page.find(".room th button").send_keys(Keys.ENTER)
    page.shows(endpoint(player), ".members")
    rows = [f".members tbody tr:nth-child({n})" for n in (1, 2, 3)]
    assert [page.cells(row)[:2] for row in rows] == [
        [endpoint(host), "host"], [endpoint(player), "player"], [ABSENT, "invited"]]
    assert page.cells(rows[2])[3] == "never heard"
    assert host_token not in page.driver.page_source
    page.find(rows[1] + " .plain").click()
    assert token in page.cells(rows[1])[2] and host_token not in page.driver.page_source

    def play():
        player.reaches(host, bytes(500))
        return all(page.cells(row)[column] not in ("0", "–")
                   for row, column in ((rows[1], 4), (rows[1], 5), (".room", 5), (".room", 6)))

    wait_for(play)
    page.check_layout("rooms-members")
    room, = rooms.call("GET", "/api/v1/rooms", secret=ADMIN)["rooms"]
    wait_for(lambda: page.cells(".room")[5:8] == ["0", "0", f"{room['packets']:,}"])

    # Enter alone must not do what cannot be undone.
    page.click("Kick " + endpoint(player))
    page.check_layout("rooms-kick")
    page.press(Keys.ENTER)
    assert page.focused() == "Kick"
    player.reaches(host)
    page.press(Keys.ENTER, Keys.TAB, Keys.ENTER)
    page.shows(f"Kicked {endpoint(player)}", "#outcome")
    wait_for(lambda: len(page.texts(".members tbody tr")) == 2)
    assert page.focused() == name
    player.send(b"still here")
    host.send(b"still there", connection)
    assert player.ping() == INVALID and host.ping() == VALID and silent(host) and silent(player)

    page.click("Close room " + name)
    page.shows("cuts off 2 members", "dialog")
    page.confirm("Closed " + name)
    page.shows("There are no rooms.")
    assert host.ping() == INVALID
    page.close("status of 400")


def test_thousands_of_rooms_and_hostile_searches():
    rooms = Rooms(4000).start()
    names = [rooms.call("PUT", "/session/create")["joinCode"] if n % 2 else
             rooms.session(HOST)["session_id"] for n in range(3001)]
    page = Page().sign_in()
    page.shows("1–100 of 3,001")
    assert page.names() == names[:100]
    page.check_layout("rooms-many")
    page.follow("Next")
    wait_for(lambda: page.names() == names[100:200])
    page.follow("Last")
    wait_for(lambda: page.names() == names[3000:])
    page.click("Close room " + names[3000])
    page.confirm("Closed")
    page.shows("2,901–3,000 of 3,000")

    page.search(f" {names[777][1:].lower()} ")
    wait_for(lambda: page.names() == [names[777]])
    page.driver.refresh()
    wait_for(lambda: page.names() == [names[777]])
    page.search("-s")
    page.shows("1–100 of 1,500")
    page.follow("Last")
    page.shows("1,401–1,500 of 1,500")
    for text in HOSTILE:
        page.search(text)
        page.shows(f"There are no rooms with “{text}”")
    page.check_layout("rooms-hostile")
    page.run("location.hash = '__proto__?search=%00%E2%80%AE%E0&page=-1e99'")
    page.shows("[U+202E]")
    assert page.run("return document.querySelectorAll('img, body script').length") == 0
    page.close()


def test_a_daemon_that_is_busy_or_away():
    rooms = Rooms().start()
    code = rooms.code()["joinCode"]
    page = Page().sign_in()
    page.shows(code)
    limited = threading.Event()

    def use_up_the_lists():
        while not limited.is_set():
            rooms.ask("GET", "/api/v1/rooms", secret=ADMIN)

    def is_limited():
        page.run("return import('./session.js').then(session => session.refresh())")
        return any("status of 429" in line for line in page.log())

    rival = threading.Thread(target=use_up_the_lists, daemon=True)
    rival.start()
    wait_for(is_limited, 120)
    limited.set()
    rival.join()
    assert page.names() == [code] and not page.texts(".stale, #unreachable")
    other = rooms.code()["joinCode"]
    page.shows(other)

    rooms.daemon.end()
    page.shows("The daemon is unreachable. What you see is stale")
    page.check_layout("rooms-unreachable")
    page.click("Close room " + code)
    page.find("#confirm").click()
    page.shows("did not answer", "#fault")
    rooms.start(XRELAY_ADMIN_SECRET="another-secret-of-the-admin")
    page.shows("refused the secret")
    page.sign_in("another-secret-of-the-admin").shows(code)
    assert not page.texts(".stale, #unreachable, dialog")
    page.close("net::ERR_", "status of 401", "status of 429")


main(globals())
