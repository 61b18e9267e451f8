"""Open vSwitch decides every path, although the timekeeper keeps its answers."""

import json

import pytest

from harness import TIMEOUT, PYTHON, call
from mpi_programs import parameters

STAR = "tree: [{fanout: 3, rate: 100Mbit}]\ncpu: {speed: unlimited}"
TO_H1 = "priority=1000,ip,nw_dst=10.0.0.2,actions="
FRAME = 98  # bytes of a ping


def ofctl(cluster, command, *words):
    [switch] = cluster.status()["switches"]
    call("ovs-ofctl", "-O", "OpenFlow13", command, "unix:" + switch["management_socket"], *words)


@pytest.fixture(scope="module")
def shared(up_for_module):
    return up_for_module(STAR)


@pytest.fixture
def star(shared):
    """The usual answers are in the cache, and are right again after the test."""
    assert ping_h1(shared) == {"h0": 3, "h1": 3, "h2": 0}
    yield shared
    ofctl(shared, "del-flows", "cookie=1/-1")
    assert ping_h1(shared) == {"h0": 3, "h1": 3, "h2": 0}


def add_flow(cluster, flow):
    ofctl(cluster, "add-flow", "cookie=1," + flow)


def ping_h1(cluster):
    """How many frames each host gets while h0 pings three times."""
    def received():
        links = cluster.links()
        return {host: links[f"{host}-s0"]["directions"][1]["bytes"] for host in ("h0", "h1", "h2")}

    before = received()
    cluster.exec("h0", "ping", "-c3", "-i0.02", "-W0.02", "h1", status=None)
    return {host: (size - before[host]) / FRAME for host, size in received().items()}


@pytest.mark.parametrize("actions, h0, h1, h2", [
    pytest.param("drop", 0, 0, 0, id="drop"),
    pytest.param("output:3", 0, 0, 3, id="redirect"),
    pytest.param("output:2,output:3", 3, 3, 3, id="copy"),
])
def test_a_flow_added_by_hand_takes_effect_at_once(star, actions, h0, h1, h2):
    add_flow(star, TO_H1 + actions)
    assert ping_h1(star) == {"h0": h0, "h1": h1, "h2": h2}


def test_a_flow_may_match_what_the_controllers_do_not(star):
    add_flow(star, "priority=1000,udp,tp_dst=9,actions=drop")
    before = star.links()["h1-s0"]["directions"][1]["packets"]
    star.exec("h0", "bash", "-c", "for p in 8 9 8 9 9; do echo >/dev/udp/h1/$p; done; sleep 0.01")
    assert star.links()["h1-s0"]["directions"][1]["packets"] - before == 2


def test_rewritten_headers_hold_for_every_frame_of_a_train(star):
    add_flow(star, TO_H1 + "set_field:10.0.0.3->ip_dst,output:3")
    add_flow(star, "priority=1000,ip,nw_src=10.0.0.3,actions=set_field:10.0.0.2->ip_src,output:1")
    data = "random.Random(1).randbytes(300_000)"
    take = ("import random, socket; s = socket.create_server(('', 5000)); print(flush=True); "
            f"print(s.accept()[0].makefile('rb').read() == {data})")
    send = f"import random, socket; socket.create_connection(('h1', 5000)).sendall({data})"
    with star.background("exec", "h2", "--", PYTHON, "-c", take) as receiver:
        receiver.stdout.readline()
        star.exec("h0", PYTHON, "-c", send)
        assert receiver.communicate(timeout=TIMEOUT)[0] == "True\n"


def test_nothing_passes_without_flows_until_a_new_controller_writes_them(up):
    cluster = up(STAR)
    assert ping_h1(cluster)["h1"] == 3
    ofctl(cluster, "del-flows")
    assert ping_h1(cluster) == {"h0": 0, "h1": 0, "h2": 0}
    cluster.kill_controller()
    cluster.wait_until_ready()
    assert ping_h1(cluster) == {"h0": 3, "h1": 3, "h2": 0}


def test_without_the_cache_the_switch_is_asked_more_and_the_times_are_the_same(up):
    results, questions = [], []
    for options in [], ["--no-flow-cache"]:
        cluster = up(STAR, *options)
        done = cluster.mpirun("-np", 2, *parameters(compress="off"), "lambdabed-pingpong", "--json",
                              "--size", "100kB", "--iterations", 10)
        results.append(json.loads(done.stdout)["totals"])
        questions.append(cluster.status()["clock"]["switch_questions"])
    assert results[0] == results[1]
    assert questions[0] == 2 and questions[1] > 2 * 10 * 2  # one for each address, or train
