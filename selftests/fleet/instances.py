#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR MIT
"""Several backends on a real Redis."""
import signal
import struct
import subprocess
import time

from backend import PaperFleet
from games import CONTINUE, ROUTE, End
from suite import Process, main, run, wait_for


def redis(*command):
    return run("redis-cli", *command).split()


def start_redis(*options):
    server = Process("redis-server", "--save", "", "--bind", "127.0.0.1", *options)
    server.says("Ready to accept")
    return server


def start_instances(fleet, count, **env):
    env = {"REDIS_HOSTNAME": "localhost:6379", **env}
    return [fleet.backend(**{"HTTP_PORT": 8000 + n, **env}).start() for n in range(count)]


def leaders(instances):
    return [instance.metric("relay_backend_leader") for instance in instances]


def connected(instances):
    return [instance.metric("xrelay_backend_redis_connected") for instance in instances]


def chain():
    fleet = PaperFleet(*"abc")
    fleet.link("a", "b", 10)
    fleet.link("b", "c", 10)
    return fleet


def test_killing_the_leader_and_then_redis():
    server, fleet = start_redis(), chain()
    instances = start_instances(fleet, 3)
    wait_for(lambda: leaders(instances) == [1, 0, 0])
    responses = [fleet[name].update(instance) for name, instance in zip("abc", instances)]
    assert len({response.ping_key for response in responses}) == 1
    assert set.intersection(*(set(response.magics) for response in responses))
    for instance in instances:
        wait_for(lambda: instance.routes("a", "c") == [list("abc")])
        assert instance.get("/cost_matrix").body == instances[0].get("/cost_matrix").body
    body = fleet["a"].body()
    assert instances[0].ask("POST", "/relay_update", body).status == 200
    time.sleep(1)
    assert instances[1].ask("POST", "/relay_update", body).status == 400
    assert all(int(redis("ttl", key)[0]) != -1 for key in redis("keys", "*"))
    assert "127.0.0.1:8002" in [field for key in redis("keys", "relay-backends-*")
                                for field in redis("hkeys", key)]

    instances.pop(0).process.end()
    fleet.keep_alive(instances[1])
    wait_for(lambda: leaders(instances) == [1, 0])
    fleet.link("a", "c", 5)
    for instance in instances:
        wait_for(lambda: instance.routes("a", "c") == [list("ac")])

    server.end()
    wait_for(lambda: leaders(instances) == [1, 1] and connected(instances) == [0, 0])
    fleet.link("a", "c", 50)
    wait_for(lambda: instances[1].routes("a", "c")[0] == list("abc"))
    assert instances[1].get("/ready").text == "OK"

    start_redis()
    wait_for(lambda: leaders(instances) == [1, 0])
    wait_for(lambda: instances[0].routes("a", "c")[0] == list("abc"))


def test_followers_serve_the_leaders_costs():
    start_redis()
    fleet = chain()
    leader = start_instances(fleet, 1, MAX_JITTER=0)[0]
    follower = start_instances(fleet, 1, HTTP_PORT=8001)[0]
    fleet.link("a", "c", 5, jitter=1)
    wait_for(lambda: leaders([leader, follower]) == [1, 0])
    fleet.update(follower)
    wait_for(lambda: follower.routes("a", "c") == [list("abc")])


def test_any_instance_serves_any_request():
    start_redis()
    fleet = chain()
    one, two, three = start_instances(fleet, 3)
    fleet.keep_alive(two)
    wait_for(lambda: three.routes("a", "c") and one.routes("a", "c"))
    tickets = one.new_session(label="player")
    client, near = End(tickets["client_ticket"]), {fleet["a"].id: 5}
    End(tickets["server_ticket"]).update(two, {fleet["c"].id: 1})
    wait_for(lambda: client.update(three, near).kind == ROUTE)
    assert client.update(one, near, route=26).kind == CONTINUE
    wait_for(lambda: two.history("player") == one.history("player") == three.history("player"))

    latecomer = start_instances(fleet, 1, HTTP_PORT=8003)[0]
    wait_for(lambda: latecomer.history("player") == one.history("player"))
    wait_for(lambda: latecomer.routes("a", "c"))
    assert End(latecomer.new_session()["client_ticket"]).update(latecomer, near).kind == ROUTE


def test_slices_as_the_first_release_stored_them():
    start_redis()
    backend = start_instances(chain(), 1)[0]
    End(backend.new_session(label="player")["client_ticket"]).update(backend)
    stored = wait_for(lambda: subprocess.run(["redis-cli", "xrange", "xrelay-1-slices", "-", "+"],
                                             capture_output=True).stdout.strip(b"\n"))
    label = stored.split(b"\n", 2)[2][:8]
    record = label + struct.pack("<QQIIHIIHHBBB5Q", 7, int(time.time() * 1000), 50000, 0, 100, 0, 0,
                                 10000, 29, 1, 3, 1, 0xabc, 0, 0, 0, 0)
    for value in b"short", record + b"what a later release adds":
        subprocess.run(["redis-cli", "-x", "xadd", "xrelay-1-slices", "*", "other"], input=value,
                       check=True, capture_output=True)
    entry = wait_for(lambda: backend.history("player")[1:])[0]
    assert (entry["update"], entry["reason"], entry["route"], entry["foreseen_ms"]) == (
        "route", "faster", ["0000000000000abc"], 29)
    assert entry["direct"] == {"rtt_ms": 50, "jitter_ms": 0, "loss_percent": 1}


def test_a_redis_that_hangs_holds_nothing_up():
    server, fleet = start_redis(), chain()
    instances = start_instances(fleet, 2)
    wait_for(lambda: leaders(instances) == [1, 0])
    server.send_signal(signal.SIGSTOP)
    fleet.keep_alive(instances[1])
    wait_for(lambda: leaders(instances) == [1, 1] and instances[1].routes("a", "c"))
    server.send_signal(signal.SIGCONT)
    wait_for(lambda: leaders(instances) == [1, 0])


def test_a_password_and_a_redis_that_is_not_there():
    start_redis("--requirepass", "two words")
    fleet = chain()
    right = start_instances(fleet, 1, XRELAY_REDIS_PASSWORD="two words")
    wait_for(lambda: connected(right) == [1])
    for port, env in (8001, {}), (8002, {"REDIS_HOSTNAME": "127.0.0.1:1"}):
        alone = start_instances(fleet, 1, HTTP_PORT=port, **env)
        alone[0].process.says("running alone")
        wait_for(lambda: leaders(alone) == [1] and connected(alone) == [0])


main(globals())
