#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Clients that others wrote: coturn's tools and Chromium. And the demo."""
import http.server
import re
import threading

from browser import Browser
from suite import HERE, main, run, wait_for
from turn import RELAY, RELAY6, SECOND, SECRET, TLS, UNLIMITED, Turn, credentials

COTURN = HERE / "coturn/usr/bin"
MESSAGES = 20


def with_echo():
    turn = Turn().start(*TLS, *UNLIMITED)
    turn.peers.start(COTURN / "turnutils_peer", "-L", turn.peers.address, "-L", turn.peers.address6)
    wait_for(lambda: turn.peers.run("ss", "-Hlun").count(":3480") >= 2)
    return turn


def uclients(turn, *runs):
    """Runs one for each string of flags, all at once, and gives how many messages they sent.

    "6" stands for IPv6 to the relay.
    """
    processes = [turn.clients.start(
        COTURN / "turnutils_uclient", "-u", "ada", "-W", SECRET, "-n", MESSAGES, "-l", 101,
        "-e", turn.peers.address6 if "x" in flags else turn.peers.address,
        *("-" + flag for flag in flags if flag != "6"), RELAY6 if "6" in flags else RELAY)
        for flags in runs]
    total = 0
    for flags, process in zip(runs, processes):
        assert process.wait(120) == 0, flags
        sent, received = map(int, re.findall(r"tot_send_msgs=(\d+), tot_recv_msgs=(\d+)",
                                             process.log)[-1])
        # Over TLS it misses a few that were sent to it, from coturn's own server too.
        assert received > 0.75 * sent if "tS" in flags else received == sent, (flags, received)
        assert sent >= MESSAGES
        total += sent
    return total


def mostly_by_xdp(turn, count, *outcomes):
    """The first packets to a new neighbour may take the slow path."""
    counters = turn.counters()
    assert all(turn.total(outcome) == count and counters[outcome] > 0.8 * count
               for outcome in outcomes), (count, counters)


def test_uclient_over_udp_with_channels():
    turn = with_echo()
    count = uclients(turn, "", "c", "D", "g", "G", "x", "6", "6x")
    mostly_by_xdp(turn, count, "channel_to_peer", "channel_to_client")


def test_uclient_over_udp_with_indications():
    turn = with_echo()
    count = uclients(turn, "s", "sx", "s6", "s6x")
    mostly_by_xdp(turn, count, "send_to_peer", "data_to_client")


def test_uclient_with_indications_that_must_not_be_fragmented():
    turn = with_echo()
    assert uclients(turn, "sg") == turn.total("send_to_peer") == turn.total("data_to_client")


def test_uclient_from_client_to_client():
    turn = Turn().start(*UNLIMITED, allow=())
    mostly_by_xdp(turn, uclients(turn, "y", "ys", "yx6"), "hairpinned")


def test_uclient_over_tcp_tls_and_dtls():
    turn = with_echo()
    count = uclients(turn, *(transport + more for transport in ("t", "tS", "S")
                             for more in ("", "s", "6x")))
    assert turn.by_daemon("channel_to_peer") + turn.by_daemon("send_to_peer") == count
    assert turn.by_daemon("channel_to_client") + turn.by_daemon("data_to_client") == count
    assert uclients(turn, "ty", "tSy", "Sy") == turn.by_daemon("hairpinned")


def test_stunclient():
    turn = Turn().start()
    for server, own in (RELAY, turn.clients.address), (RELAY6, turn.clients.address6):
        assert f"UDP reflexive addr: {own}:" in turn.clients.run(
            COTURN / "turnutils_stunclient", "-L", own, server)
    assert turn.counters()["binding_answered"] == 2


def test_natdiscovery_tells_an_open_host_from_a_filtered_one():
    turn = Turn().start_on_two_addresses()

    def discover(flag):
        return turn.clients.run(COTURN / "turnutils_natdiscovery", flag, RELAY)

    assert "Endpoint Independent Mapping" in (shown := discover("-m")) and SECOND in shown, shown
    assert "Endpoint Independent Filtering" in (shown := discover("-f")), shown
    turn.clients.run("nft", "-f", "-", input="""table ip firewall {
        chain in { type filter hook input priority 0; ip protocol udp ct state new drop; }
    }""")
    assert "Address and Port Dependent Filtering" in (shown := discover("-f")), shown


CALL = """
const [server, count, done] = arguments;
const event = (target, name) => new Promise(resolve => target.addEventListener(name, resolve));
const describe = async peer => {
    await peer.setLocalDescription();
    while (peer.iceGatheringState != "complete")
        await event(peer, "icegatheringstatechange");
    return peer.localDescription;
};
(async () => {
    const peers = [0, 1].map(() => new RTCPeerConnection({
        iceServers: [server], iceTransportPolicy: "relay"}));
    const [near, far] = peers.map(peer => peer.createDataChannel("", {negotiated: true, id: 0}));
    const open = Promise.all([event(near, "open"), event(far, "open")]);
    await peers[1].setRemoteDescription(await describe(peers[0]));
    await peers[0].setRemoteDescription(await describe(peers[1]));
    await open;
    far.onmessage = message => far.send(message.data.toUpperCase());
    const echoes = [];
    for (let number = 0; number < count; number++) {
        near.send("message " + number);
        echoes.push((await event(near, "message")).data);
    }
    window.peers = peers;
    return echoes;
})().then(done, error => done(String(error)));
"""


class EmptyPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_two_chromium_peers_that_may_only_use_the_relay():
    turn = Turn().start(allow=())
    # Without one, Chromium finds no network to use.
    run("ip", "route", "add", "default", "via", turn.peers.address)
    page = http.server.ThreadingHTTPServer(("127.0.0.1", 0), EmptyPage)
    threading.Thread(target=page.serve_forever, daemon=True).start()
    browser = Browser("http://%s:%d/" % page.server_address)
    browser.driver.set_script_timeout(100)
    username, password = credentials()
    for transport in "udp", "tcp":
        in_xdp, in_daemon = turn.counters()["hairpinned"], turn.by_daemon("hairpinned")
        server = {"urls": f"turn:{RELAY}?transport={transport}", "username": username,
                  "credential": password}
        assert browser.driver.execute_async_script(CALL, server, 100) == [
            f"MESSAGE {number}" for number in range(100)]
        assert [row["transport"] for row in turn.ctl("turn", "list")] == [transport] * 2
        if transport == "udp":
            assert turn.counters()["hairpinned"] - in_xdp >= 200
        else:
            assert turn.by_daemon("hairpinned") - in_daemon >= 200
        browser.run("peers.forEach(peer => peer.close())")
        wait_for(lambda: turn.ctl("turn", "list") == [])
    browser.close()


def test_the_demo():
    assert re.search(r"password.*100 round trips.*hairpinned +\d{3}.*killed.*100 more.*refresh"
                     r".*udp", run("turn_demo.py"), re.DOTALL)


main(globals())
