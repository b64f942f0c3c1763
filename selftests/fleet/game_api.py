#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Sessions, tickets and the choice of routes. Every answer is held against the OpenAPI file."""
import hashlib
import json
import random
import socket
import struct
import time

from backend import ADMIN, API_KEY, Backend, PaperFleet
from games import CONTINUE, DEAD, DIRECT, ROUTE, ROUTE_FAILED, End, open_token
from openapi import Contract
from suite import main, wait_for

CONTRACT = Contract("backend.yaml", Backend)
API = CONTRACT.api


class Game:
    """a to d is 20 ms by b, 40 by c and 100 straight. The client is near a, the server near d."""

    def __init__(self, entries=None, env=None, **order):
        self.fleet = PaperFleet(*"abcd", **(entries or {}))
        for a, b, rtt in ("a", "b", 10), ("b", "d", 10), ("a", "c", 20), ("c", "d", 20), (
                "a", "d", 100):
            self.fleet.link(a, b, rtt)
        self.backend = self.fleet.backend(**(env or {})).start()
        self.fleet.keep_alive(self.backend)
        self.expect("a", "d", "abd")
        self.tickets = self.backend.new_session(label="player one", **order)
        self.client, self.server = (End(self.tickets[end + "_ticket"])
                                    for end in ("client", "server"))
        self.near = {"a": 5}
        self.server_update = self.serve(d=1)

    def expect(self, first, last, route):
        wait_for(lambda: self.backend.routes(first, last)[:1] == [list(route)])

    def paths(self, by_name):
        return {self.fleet[name].id: path for name, path in by_name.items()}

    def serve(self, **paths):
        return self.server.update(self.backend, self.paths(paths))

    def slice(self, **figures):
        """What it is told, the route and the reason."""
        self.update = self.client.update(self.backend, self.paths(self.near), **figures)
        last = self.backend.history("player one")[-1]
        assert ["direct", "route", "continue"][self.update.kind] == last["update"]
        return self.update.kind, "".join(last["route"]), last["reason"]


def test_every_documented_answer_can_be_had():
    game = Game(lifetime_seconds=3)
    backend = game.backend
    game.slice(direct=100, route=30)
    game.backend.get("/api/v1/relays"), game.backend.get("/api/v1/costs")
    backend.ask("GET", "/api/v1/routes?from=a&to=a", secret=ADMIN)
    backend.ask("GET", "/api/v1/history", secret=ADMIN)
    backend.ask("POST", "/api/v1/sessions", "{", secret=API_KEY)
    for body in [b"", game.client.report()[:-1] + b"?"] + [game.client.report()] * 60:
        backend.ask("POST", "/api/v1/update", body)
    wait_for(lambda: backend.ask("POST", "/api/v1/update", game.server.report()).status == 410)
    for secret in [None, API_KEY] + ["wrong"] * 10:
        for path, methods in API["paths"].items():
            backend.ask(list(methods)[0].upper(), path, secret=secret)
    assert not CONTRACT.unseen(), CONTRACT.unseen()


def test_orders_are_taken_exactly_as_the_schema_says():
    backend, rng = PaperFleet("a").backend().start(), random.Random(1)
    schema = CONTRACT.validator(API["components"]["schemas"]["Order"])
    values = [None, True, 0, 1, -1, 1.5, 604800, 604801, 10 ** 7 + 1, "", "x" * 128, "x" * 129,
              "192.0.2.1", "192.0.2.1:5", [], ["a"], ["a"] * 9, [1], {}, {"latitude": 1},
              {"latitude": -90, "longitude": 1.5}, {"latitude": 91, "longitude": 0},
              {"latitude": 0, "longitude": 0, "height": 0}]
    names = [*API["components"]["schemas"]["Order"]["properties"], "Relays_only"]
    orders = [{name: value} for name in names for value in values]
    orders += [{name: rng.choice(values) for name in rng.sample(names, 2)} for _ in range(200)]
    for order in orders:
        order = {"server_address": "192.0.2.20:1", **order}
        answer = backend.ask("POST", "/api/v1/sessions", order, secret=API_KEY)
        assert answer.status == (201 if schema.is_valid(order) else 400), (order, answer.text)
    for order in ({"server_address": "192.0.2.20:0"},
                  {"server_address": "192.0.2.20:1", "server_relays": ["nobody"]}):
        assert backend.ask("POST", "/api/v1/sessions", order, secret=API_KEY).status == 400
    marked = b"\xef\xbb\xbf" + json.dumps({"server_address": "0.0.0.0:7"}).encode() + b"\r\n"
    ticket = backend.ask("POST", "/api/v1/sessions", marked, secret=API_KEY).json["server_ticket"]
    assert End(ticket).update(backend).outside == ("127.0.0.1", 7)


def test_tokens_name_the_whole_route():
    private = {"network": "x", "token_key": "B"}
    game = Game({"b": {**private, "internal_address": "10.0.0.2:1"},
                 "d": {**private, "internal_address": "10.0.0.4:1"}}, kbps_up=256)
    assert game.slice(direct=100) == (ROUTE, "abd", "faster")
    update, fleet = game.update, game.fleet
    keys = [update.token_key, fleet["a"].digest[:32], fleet["b"].digest[32:],
            fleet["d"].digest[32:], game.server_update.token_key]
    tokens = [open_token(*pair) for pair in zip(update.tokens, keys, strict=True)]
    a, b, d = (("198.18.0." + n, 40000) for n in "124")
    assert [(token.prev, token.next, token.internal) for token in tokens] == [
        (("0.0.0.0", 0), a, (0, 0)), (("127.0.0.1", 0), b, (0, 0)),
        (a, ("10.0.0.4", 40000), (1, 0)), (("10.0.0.2", 40000), ("192.0.2.20", 50000), (0, 1)),
        (d, ("0.0.0.0", 0), (0, 0))]
    assert len({(token.key, token.version, token.expiry) for token in tokens}) == 1
    assert tokens[0].kbps == (256, 1024) and 3600 < tokens[0].expiry - time.time() <= 3900
    assert f"{tokens[0].session_id:016x}" == game.tickets["session_id"]
    assert update.tokens[-1][:8] == struct.pack("<Q", tokens[0].session_id)
    assert game.client.direct_key == game.server.direct_key != bytes(32)
    assert game.client.token_key == update.token_key != game.server.token_key == keys[-1]
    assert game.client.server == ("192.0.2.20", 50000)
    assert update.route_name.rstrip(b"\0") == b"a > b > d"

    response = fleet["a"].update(game.backend)
    assert set(update.magics) & set(response.magics)
    for end in update, game.server_update:
        assert end.relays[fleet["a"].id] == (a, hashlib.sha256(
            response.ping_key + struct.pack("<Q", end.ping_expiry)
            + socket.inet_aton(end.outside[0]) + socket.inet_aton(a[0])
            + struct.pack(">HH", end.outside[1], a[1])).digest())

    assert game.slice(direct=100, route=26) == (CONTINUE, "abd", "steady")
    assert {open_token(*pair).version for pair in zip(game.update.tokens, keys)} == {
        tokens[0].version}


def test_a_ticket_serves_only_its_session_and_end():
    game = Game()
    backend, client = game.backend, game.client
    other = End(backend.new_session()["client_ticket"])
    assert other.update(backend).token_key != client.update(backend).token_key
    for claims in other.claims, game.server.claims, client.claims[:-1]:
        thief = End(game.tickets["client_ticket"])
        thief.claims = claims
        assert backend.ask("POST", "/api/v1/update", thief.report()).status == 403
    stranger = PaperFleet("a").backend(HTTP_PORT=8001).start()
    assert stranger.ask("POST", "/api/v1/update", client.report()).status == 403
    assert game.slice(direct=100)[0] == ROUTE
    other.notes = client.notes
    assert other.update(backend, game.paths({"a": 5}), direct=100).kind == ROUTE
    assert game.server.update(backend, game.paths({"d": 1}), direct=100).tokens == []
    assert backend.ask("POST", "/api/v1/update", client.report(count=17)).status == 400
    assert backend.ask("POST", "/api/v1/update", game.server.report(count=9)).status == 400


def test_relays_only_hides_each_end_from_the_other():
    game = Game(relays_only=True, client_address="203.0.113.77", lifetime_seconds=30)
    assert game.slice(direct=1) == (ROUTE, "abd", "relays_only")
    assert game.client.server == ("0.0.0.0", 0) and game.client.direct_key == bytes(32)
    own = open_token(game.update.tokens[0], game.update.token_key)
    last = open_token(game.update.tokens[-1], game.server_update.token_key)
    assert own.next == ("198.18.0.1", 40000) and last.prev == ("198.18.0.4", 40000)
    assert own.expiry == game.tickets["expires_at"]
    assert socket.inet_aton("192.0.2.20") not in game.update.plain + game.client.claims
    assert socket.inet_aton("203.0.113.77") not in game.server_update.plain + game.server.claims


def test_when_the_direct_path_is_left_and_taken_again():
    game = Game()
    assert game.slice(direct=38) == (DIRECT, "", "direct_is_good")
    assert game.slice(direct=(8, 1)) == (DIRECT, "", "direct_is_good")
    assert game.slice(direct=(9, 1)) == (ROUTE, "abd", "direct_loses")
    assert [game.slice(direct=20, route=26)[0] for _ in range(3)] == [CONTINUE, CONTINUE, DIRECT]
    assert game.slice(direct=39) == (ROUTE, "abd", "faster")
    assert game.slice(direct=39, route=90) == (DIRECT, "", "direct_is_faster")
    # What looked good and was not is not tried again at once.
    assert game.slice(direct=39) == (DIRECT, "", "direct_is_good")
    game.near = {"a": (5, 2)}
    assert game.slice(direct=250) == (DIRECT, "", "no_route")
    game.near = {}
    assert game.slice(direct=250) == (DIRECT, "", "measuring")


def test_a_better_route_must_be_worth_the_switch():
    game = Game()
    game.slice()
    game.near = {"a": 5, "d": 15}
    assert game.slice(route=26) == (CONTINUE, "abd", "steady")
    game.near = {"a": 5, "d": 14}
    assert game.slice(route=26) == (ROUTE, "d", "better_route")
    assert len(game.update.tokens) == 3


def test_routes_leave_a_draining_removed_or_dead_relay():
    game = Game()
    game.slice()
    game.fleet["b"].fields["flags"] = 1
    game.expect("a", "d", "acd")
    assert game.slice(route=26) == (ROUTE, "acd", "relay_draining")
    assert game.fleet["b"].id not in game.update.relays
    game.fleet["c"].silent = True
    wait_for(lambda: game.backend.statuses()["c"] == "offline", 40)
    assert game.slice(route=46) == (ROUTE, "ad", "relay_offline")
    game.fleet["a"].fields["flags"] = 1
    wait_for(lambda: game.backend.statuses()["a"] == "shutting down")
    assert game.slice(route=106) == (CONTINUE, "ad", "no_alternative")
    removed = game.fleet.relays.pop("a")
    game.fleet.save()
    game.backend.reload()
    assert game.client.update(game.backend, {removed.id: 5}, route=106).kind == DIRECT


def test_a_route_that_fails_or_loses_is_avoided():
    game = Game()
    game.slice()
    first = open_token(game.update.tokens[0], game.update.token_key)
    assert game.slice(flags=ROUTE_FAILED) == (ROUTE, "acd", "route_failed")
    second = open_token(game.update.tokens[0], game.update.token_key)
    assert second.version == (first.version + 1) % 256 and second.key != first.key
    assert game.slice(route=46) == (CONTINUE, "acd", "steady")
    assert game.slice(route=(46, 10), direct=(200, 8))[0] == CONTINUE
    assert game.slice(route=(46, 10)) == (ROUTE, "ad", "route_loses")
    assert game.slice(flags=ROUTE_FAILED, direct=200) == (DIRECT, "", "route_failed")


def test_a_client_that_moves_gets_a_new_route_and_tokens():
    game = Game()
    game.slice()
    assert game.slice(flags=0, route=26)[0] == CONTINUE and not game.update.relays
    assert game.slice(flags=0, route=26, ask={"source": "127.0.0.7"}) == (
        ROUTE, "abd", "new_address")
    assert game.update.outside == ("127.0.0.7", 0) and game.update.relays


def test_a_servers_old_report_is_not_believed():
    game = Game()
    recording = game.server.report(game.paths({"d": 1}))
    game.serve(d=DEAD)
    assert game.backend.ask("POST", "/api/v1/update", recording).status == 200
    assert game.slice() == (DIRECT, "", "no_route")
    game.client = End(game.backend.new_session(server_address="192.0.2.21:1",
                                               label="player one")["client_ticket"])
    assert game.slice() == (DIRECT, "", "no_server_report")
    assert game.backend.metric("xrelay_backend_game_updates_without_route_total") == 2


def test_nobody_speaks_for_a_server_that_speaks_for_itself():
    game = Game(server_address="127.0.0.1:50000")
    stranger = End(game.backend.new_session(server_address="127.0.0.1:50000")["server_ticket"])
    stranger.sequence = int(time.time() * 1000) + 9000
    stranger.update(game.backend, game.paths({"d": DEAD}), ask={"source": "127.0.0.2"})
    assert game.slice()[:2] == (ROUTE, "abd")


def test_a_recorded_report_costs_its_author_nothing():
    game = Game()
    recording = game.client.report()
    for _ in range(60):
        game.backend.ask("POST", "/api/v1/update", recording)
    assert game.slice()[0] == ROUTE and len(game.backend.history("player one")) == 2


def test_a_route_far_slower_than_foreseen_is_left():
    game = Game()
    game.slice()
    assert game.slice(route=100)[0] == CONTINUE
    assert game.slice(route=190) == (ROUTE, "acd", "better_route")


def test_a_fleet_without_a_dest_relay_still_gives_routes():
    game = Game({name: {"dest": False} for name in "abcd"})
    assert 'no relay is marked "dest"' in game.backend.process.log
    assert game.slice()[:2] == (ROUTE, "abd")


def test_which_relays_an_end_pings():
    names = [f"r{n:02}" for n in range(60)]
    fleet = PaperFleet(*names, **{name: {"longitude": 3 * n, "dest": n % 2 == 0}
                                  for n, name in enumerate(names)})
    backend = fleet.backend().start()
    fleet.update(backend)

    def pinged(end, measured=None, **order):
        update = End(backend.new_session(**order)[end + "_ticket"]).update(backend, measured)
        return sorted(n for n, name in enumerate(names) if fleet[name].id in update.relays)

    here = {"latitude": 0, "longitude": -1}
    assert pinged("client", client_location=here) == list(range(16))
    assert pinged("server", server_location=here) == list(range(0, 16, 2))
    assert pinged("server", server_relays=["r41", "r07"]) == [7, 41]
    measured = {fleet[names[n]].id: n for n in range(44, 60)}
    assert pinged("client", measured, client_location=here) == [*range(8), *range(44, 52)]
    dead = {fleet[name].id: DEAD for name in names[:4]}
    assert pinged("client", dead, client_location=here) == list(range(4, 20))
    assert len(pinged("client")) == 16 and pinged("client") != pinged("client")


def test_history_is_bounded_in_time_and_size():
    game = Game(env={"XRELAY_HISTORY_SLICES": 5, "XRELAY_HISTORY_SECONDS": 3})
    for rtt in range(100, 108):
        game.slice(direct=(rtt, 0.05))
    End(game.backend.new_session()["client_ticket"]).update(game.backend)
    assert [entry["direct"] for entry in game.backend.history("player one")] == [
        {"rtt_ms": rtt, "jitter_ms": rtt / 20, "loss_percent": 0.05} for rtt in range(103, 108)]
    assert game.backend.history("player two") == []
    wait_for(lambda: game.backend.history("player one") == [])


def test_any_sequence_of_reports_gives_a_sound_route():
    game, rng = Game(), random.Random(5)

    def path():
        return rng.choice([DEAD, (4294967, 99), 0, (rng.randrange(300), rng.choice([0, 0, 9]))])

    for _ in range(20):
        game.client, route = End(game.backend.new_session(
            label="player one", relays_only=rng.random() < 0.3)["client_ticket"]), ""
        game.serve(**{name: path() for name in "abcd"})
        for _ in range(20):
            game.near = {name: path() for name in rng.sample("abcd", rng.randrange(5))}
            kind, relays, _ = game.slice(direct=path(), route=path(), flags=rng.randrange(3))
            assert len(game.update.tokens) == (0 if kind == DIRECT else len(relays) + 2)
            assert kind != CONTINUE or relays == route
            assert len(set(relays)) == len(relays) and "bc" not in relays and "cb" not in relays
            route = relays


main(globals())
