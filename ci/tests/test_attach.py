"""Circuits between leaf switches, and HFAST."""

import json

import pytest

import harness
from mpi_programs import Job, parameters, scene

TREE = "tree: [{fanout: 2, rate: 400Mbit}, {fanout: 2, rate: 50Mbit}]\ncpu: {speed: unlimited}\n"
LEAVES = TREE + "optical: {attach: leaves, rate: 200Mbit, ports: 2, setup: 1ms, delay: 5us}"
HFAST = TREE + "optical: {attach: hfast, rate: 1Gbit, blocks: {count: 2, ports: 3}, setup: 1ms}"
BYTES = 4_000_000
ON_THE_TREE = BYTES * 8 / 50e6  # seconds
STOCK = ("--mca", "btl", "tcp,self")
OURS = parameters(compress="off")
# Rank 0 swaps the circuits while its messages are on their way.
SWAPPER = """
import json, os, socket, sys
from mpi4py import MPI
world, size = MPI.COMM_WORLD, 300_000
control = socket.socket(socket.AF_UNIX)
control.connect(os.environ["LAMBDABED_CONTROL"])
replies = control.makefile()
for turn, circuits in enumerate(json.loads(sys.argv[1]) * 2):
    got = bytearray(size * world.size)
    request = world.Ialltoall(bytes([turn + world.rank]) * len(got), got)
    start = MPI.Wtime()
    while MPI.Wtime() < start + 0.003 and not request.Test():
        pass
    if world.rank == 0:
        control.sendall(json.dumps({"op": "circuit-set", "circuits": circuits}).encode() + b"\\n")
    request.Wait()
    assert got == b"".join(bytes([turn + rank]) * size for rank in range(world.size))
    assert world.rank != 0 or json.loads(replies.readline())["ok"]
"""


@pytest.fixture(scope="module")
def leaves(up_for_module):
    return up_for_module(LEAVES)


@pytest.fixture(scope="module")
def hfast(up_for_module):
    return up_for_module(HFAST)


def transfer(cluster, btl):
    return Job(cluster, *btl, *scene("transfer", 0, 3, BYTES, 1))


def seconds(job):
    return job.report["jobs"][0]["seconds"]


def swap(cluster, btl, *matchings):
    job = Job(cluster, *btl, harness.PYTHON, "-c", SWAPPER, json.dumps(matchings))
    assert job.report["fidelity"]["verdict"] == "ok" and job.bytes["optical"] > BYTES
    assert not any(way["drops"] for link in job.report["links"] for way in link["directions"])
    return job


def lost_in_optical_switch(job):
    ways = [link["directions"] for link in job.report["links"] if link["kind"] == "optical"]
    return sum(there["bytes"] - back["bytes"] for there, back in ways)


def test_online_gives_stock_tcp_a_circuit_between_leaves(leaves):
    job = transfer(leaves, STOCK)
    assert seconds(job) < 0.4 * ON_THE_TREE and job.report["fidelity"]["verdict"] == "ok"
    assert job.report["circuit_spans"][0]["hosts"] == ["s0", "s1"]


def test_a_job_between_leaves_repeats_exactly(leaves):
    first, second, third = (transfer(leaves, OURS) for _ in range(3))
    assert seconds(second) == seconds(third) < 0.4 * ON_THE_TREE
    assert leaves.json("circuit", "list")["circuits"] == [] and first.bytes["optical"] > BYTES


def test_leaves_drop_nothing_while_their_circuits_change(leaves):
    job = swap(leaves, STOCK, [["s0", "s1"]] * 2, [["s0", "s1"]], [])
    assert lost_in_optical_switch(job) == 0


def test_a_leaf_falls_back_when_its_port_fails(leaves):
    def links():
        return leaves.json("explain", "h0", "h3")["ways"][0]["hops"][0]["links"]

    leaves.verb("circuit", "set", "s0", "s1", "s0", "s1")
    assert links() == ["h0-s0", "s0-o0.1", "s1-o0.1", "h3-s1"]
    for link in "s0-o0", "s1-o0.1":
        leaves.verb("link", link, "down")
    assert links() == ["h0-s0", "s0-s2", "s1-s2", "h3-s1"]
    leaves.exec("h0", "ping", "-c", 1, "-W", 1, "h3")
    for link in "s0-o0", "s1-o0.1":
        leaves.verb("link", link, "up")
    leaves.verb("circuit", "set")
    assert "such as s0 and s1" in leaves.verb("circuit", "add", "h0", "h3", status=2).stderr


def test_online_takes_large_messages_through_hfast(hfast):
    job = transfer(hfast, OURS)
    assert seconds(job) < 0.4 * ON_THE_TREE and job.total("relayed_bytes") == 0


def test_hfast_is_rewired_without_sending_a_byte_again(hfast):
    job = swap(hfast, OURS,
               [["h0", "b0"], ["h1", "b0"], ["h2", "b1"], ["h3", "b1"], ["b0", "b1"]],
               [["h0", "b0"], ["h2", "b0"], ["h1", "b1"], ["h3", "b1"], ["b0", "b1"]],
               [["h0", "b0"], ["h2", "b0"], ["h1", "h3"]])
    assert job.total("resent_bytes") == 0
    assert "from h0 to b0, from b0 to h2" in hfast.verb("explain", "h0", "h2").stdout
    assert "below the threshold" in hfast.verb("explain", "h0", "h2", "--size", 100).stdout
    hfast.verb("circuit", "set")


@pytest.mark.parametrize("network", ["leaves", "hfast"])
def test_check_measures_the_circuits(request, network):
    cases = request.getfixturevalue(network).json("check")["suites"][0]["cases"]
    groups = {case["group"] for case in cases if case["outcome"] == "passed"}
    assert groups >= {"circuits' set-up", "circuits' delays", "circuits' rates"}


@pytest.mark.parametrize("network, end", [("leaves-16", "s0"), ("hfast-16", "b0")])
def test_a_plan_names_switches(lambdabed, tmp_path, network, end):
    traffic = tmp_path / "traffic.csv"
    traffic.write_text("src,dst,size,count\n" + "".join(
        f"{a},{b},1000000,1\n" for a in range(16) for b in range(16) if a != b))
    plan = json.loads(lambdabed("plan", network, "--traffic", traffic, "--json").stdout)
    assert any(end in circuit for circuit in plan["circuits"])
    assert plan["phased_seconds"] == pytest.approx(1.2 if end == "s0" else 0.128)
    assert f">{end}</text>" in lambdabed("graph", network).stdout
