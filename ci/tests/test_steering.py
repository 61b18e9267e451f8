"""A user's own matchings and routes, and circuits that drain before they go."""

import json

import pytest

import harness
from mpi_programs import SOURCES, Job, built, parameters, scene

LAB = """
tree: [{fanout: 1, rate: 100Mbit}, {fanout: 4, rate: 100Mbit}]
optical: {rate: 1Gbit, circuits: 4, ports: 2, setup: 100us, delay: 5us}
cpu: {speed: unlimited}
"""
MEGABYTE = 1_000_000
CLIENT = """
import os, socket, sys
control = socket.socket(socket.AF_UNIX)
control.connect(os.environ["LAMBDABED_CONTROL"])
control.sendall(sys.argv[1].encode() + b"\\n")
print(control.makefile().readline())
"""


@pytest.fixture(scope="module")
def lab(up_for_module):
    return up_for_module(LAB, "--plan", "none")


@pytest.fixture(autouse=True)
def bare(lab):
    lab.verb("circuit", "set")
    ask(lab, "route-set", routes=[])


def ask(cluster, op, **arguments):
    request = json.dumps({"op": op, **arguments})
    return json.loads(cluster.exec("h0", harness.PYTHON, "-c", CLIENT, request).stdout)


def pairs(cluster):
    return [each["hosts"] for each in cluster.json("circuit", "list")["circuits"]]


def transfer(cluster, source, target, ranks=4):
    return Job(cluster, "-np", ranks, *parameters(compress="off"),
               *scene("transfer", source, target, MEGABYTE, 1))


def test_a_rotor_that_is_driven_by_hand_sends_no_byte_again(lab):
    job = Job(lab, *parameters(compress="off"), harness.PYTHON, "-B", "-m", "mpi4py",
              SOURCES / "rotor_by_hand.py")
    assert int(job.output) > 20 and job.bytes["optical"] > 2 * MEGABYTE
    assert job.total("resent_bytes") == 0 and job.report["fidelity"]["verdict"] == "ok"


IN_FLIGHT = """
import json, os, socket, sys, time
from mpi4py import MPI
data = bytearray(4_000_000)
sending = (MPI.COMM_WORLD.Irecv if MPI.COMM_WORLD.rank else MPI.COMM_WORLD.Isend)(
    data, 1 - MPI.COMM_WORLD.rank)
end = MPI.Wtime() + 0.005
while MPI.Wtime() < end:
    assert not sending.Test()
if MPI.COMM_WORLD.rank == 0:
    control = socket.socket(socket.AF_UNIX)
    control.connect(os.environ["LAMBDABED_CONTROL"])
    control.sendall(b'{"op": "route-set", "routes": []}\\n')
    assert json.loads(control.makefile().readline())["ok"]
sending.Wait()
"""


def test_a_circuit_that_falls_out_of_use_sends_no_byte_again(up):
    """Inside a leaf, only the user's route leads over it."""
    cluster = up("tree: [{fanout: 2, rate: 100Mbit}]\noptical: {rate: 1Gbit, connect: [[h0, h1]]}\n"
                 "cpu: {speed: unlimited}", "--plan", "static")
    ask(cluster, "route-set", routes=[{"hosts": ["h0", "h1"]}])
    job = Job(cluster, *parameters(compress="off"), harness.PYTHON, "-c", IN_FLIGHT)
    assert job.crossed("h0", "o0") > MEGABYTE and job.crossed("h0", "s0") > MEGABYTE / 2
    assert job.total("resent_bytes") == 0


def test_the_amount_of_free_computation_does_not_reorder_a_relays_frames(lab):
    lab.verb("circuit", "add", "h0", "h1")
    little, much = (lab.mpirun("-np", 2, *parameters(compress="off"), built("timed_exchanges.c"),
                               steps).stdout for steps in (0, 2_000_000))
    assert int(little) == int(much) > 0


def test_a_matching_keeps_what_it_shares_with_the_last_and_is_all_or_nothing(lab):
    lab.verb("circuit", "set", "h0", "h1", "h2", "h3")
    lab.verb("circuit", "set", "h0", "h2", "h3", "h2")
    assert pairs(lab) == [["h2", "h3"], ["h0", "h2"]]
    refused = lab.verb("circuit", "set", "h0", "h1", "h0", "h2", "h0", "h3", status=1)
    assert "circuit 3, between h0 and h3: blocked: all 2 optical ports of h0" in refused.stderr
    assert "no host 'h9'" in lab.verb("circuit", "set", "h0", "h9", status=2).stderr
    assert "`set [A B]...`" in lab.verb("circuit", "set", "h0", status=2).stderr
    assert pairs(lab) == [["h2", "h3"], ["h0", "h2"]]


def test_messages_follow_a_route_that_is_not_the_shortest_and_outlasts_the_controller(lab):
    lab.verb("circuit", "set", "h0", "h1", "h1", "h2", "h2", "h3", "h3", "h0")
    assert ask(lab, "route-set", routes=[{"hosts": ["h0", "h1", "h2", "h3"]}])["ok"]
    lab.kill_controller()
    job = transfer(lab, 0, 3)
    wire = job.ranks[0]["routed_bytes"]
    assert wire > MEGABYTE and [rank["relayed_bytes"] for rank in job.ranks] == [0, wire, wire, 0]
    assert job.bytes["uplink"] < MEGABYTE / 20
    hops = lab.json("explain", "h0", "h3")["ways"][0]["hops"]
    assert [(hop["to"], hop["network"]) for hop in hops] == [
        ("h1", "circuit"), ("h2", "circuit"), ("h3", "circuit")]
    assert "your route" in hops[1]["reason"]
    assert transfer(lab, 3, 0).total("relayed_bytes") == 0


def test_shares_divide_a_pair_and_the_rest_takes_the_packet_network(lab):
    lab.verb("circuit", "set", "h0", "h1", "h1", "h3", "h0", "h2")
    ask(lab, "route-set", routes=[{"hosts": ["h0", "h1", "h3"], "share": 0.5},
                                  {"hosts": ["h0", "h2", "h3"], "share": 0.25}])
    job = transfer(lab, 0, 3)
    assert [rank["relayed_bytes"] / MEGABYTE for rank in job.ranks] == pytest.approx(
        [0, 0.5, 0.25, 0], abs=0.02)
    for sender in "h0", "h2":
        assert job.crossed(sender, f"s{sender[1]}") == pytest.approx(0.26 * MEGABYTE, rel=0.1)


def test_a_job_without_a_rank_on_a_relay_leaves_the_route_alone(lab):
    ask(lab, "route-set", routes=[{"hosts": ["h0", "h3", "h1"]}])
    assert transfer(lab, 0, 1, ranks=2).total("routed_bytes") == 0


@pytest.mark.parametrize("routes, words", [
    ({"hosts": ["h0", "h1"]}, "routes are a list"),
    ([["h0", "h1"]], "route 1: write it like"),
    ([{"hosts": ["h0"]}], "list from 2 to 251 hosts"),
    ([{"hosts": ["h0", "h1"]}, {"hosts": ["h0", "s0"]}], "route 2: there is no host 's0'"),
    ([{"hosts": ["h0", "h1", "h0", "h2"]}], "passes h0 twice"),
    ([{"hosts": ["h0", "h1"], "share": 2}], "its share is 2"),
    ([{"hosts": ["h0", "h1"], "share": 1}, {"hosts": ["h0", "h2", "h1"]}], "leave nothing"),
    ([{"hosts": ["h0", "h2", "h1"]}, {"hosts": ["h0", "h3", "h2", "h1"]}], "two of them pass h2"),
])
def test_bad_routes_are_refused_and_the_old_ones_stay(lab, routes, words):
    kept = ask(lab, "route-set", routes=[{"hosts": ["h1", "h2", "h3"]}])["routes"]
    reply = ask(lab, "route-set", routes=routes)
    assert words in reply["error"] and reply["bad_input"]
    assert ask(lab, "route-list")["routes"] == kept == [{"hosts": ["h1", "h2", "h3"], "share": 1}]


def test_the_demand_is_from_end_to_end_and_complete_when_a_job_has_ended(lab):
    assert ask(lab, "demand-list")["demand"] == []
    ask(lab, "route-set", routes=[{"hosts": ["h0", "h1", "h3"]}])
    transfer(lab, 0, 3)
    assert ask(lab, "demand-list")["demand"] == [
        {"from": "h0", "to": "h3", "bytes": pytest.approx(MEGABYTE, rel=0.002)}]
