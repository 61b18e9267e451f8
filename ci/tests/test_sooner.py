"""Under our planners, circuits and relays are taken where they are sooner, and do win."""

import json

import pytest

import harness
from mpi_programs import Job, built, parameters, scene

LAB = """
tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
optical: {rate: 1Gbit, circuits: 2, setup: 5ms}
cpu: {speed: unlimited}
"""
PLAIN = parameters(compress="off")


def networks(cluster, source, target, size):
    ways = cluster.json("explain", source, target, "--size", size)["ways"]
    return [hop["network"] for hop in max(ways, key=lambda way: way["share"])["hops"]]


def plan_for(topology, tmp_path, *options):
    return json.loads(harness.lambdabed("plan", harness.topology_argument(topology, tmp_path),
                                        "--traffic", tmp_path / "t.csv", "--json", *options).stdout)


@pytest.mark.parametrize("more, method, small, inside", [
    ("", "online", "circuit", "circuit"),
    (", threshold: 8KiB", "online", "uplink", "circuit"),
    (", delay: 10ms", "online", "uplink", "leaf"),
    ("", "on-demand", "uplink", "leaf"),
    ("", "static", "uplink", "leaf")])
def test_a_threshold_and_the_papers_planners_keep_their_rule(up, more, method, small, inside):
    cluster = up(LAB.replace("5ms", f"5ms, ports: 2{more}"), "--plan", method)
    cluster.verb("circuit", "add", "h0", "h2")
    cluster.verb("circuit", "add", "h0", "h1")
    assert networks(cluster, "h0", "h2", 8) == [small]
    assert networks(cluster, "h0", "h1", "200kB") == [inside]
    assert networks(cluster, "h1", "h2", 8) == ["uplink"]


def test_a_short_message_and_its_acknowledgement_leave_the_tree_alone(up):
    cluster = up(LAB)
    pingpong = ["--host", "h0,h2", "lambdabed-pingpong", "--json", "--size", 8, "--iterations", 200]
    on_tree = Job(cluster, *pingpong)
    cluster.verb("circuit", "add", "h0", "h2")
    on_circuit = Job(cluster, *pingpong)
    before, after = (json.loads(job.output)["totals"][0]["mean_us"]
                     for job in (on_tree, on_circuit))
    assert after < before / 4 and on_circuit.bytes["uplink"] < on_tree.bytes["uplink"] / 10


@pytest.mark.parametrize("target, size", [(1, 1_000_000), (2, 4096)])
def test_planners_give_circuits_inside_a_leaf_and_for_small_messages(up, tmp_path, target, size):
    count = 2_000_000 // size
    (tmp_path / "t.csv").write_text(f"src,dst,size,count\n0,{target},{size},{count}\n")
    assert plan_for(LAB, tmp_path)["circuits"] == [["h0", f"h{target}"]]
    assert plan_for(LAB, tmp_path, "--method", "switch")["circuits"] == []
    job = Job(up(LAB), "--host", f"h0,h{target}", *PLAIN, "lambdabed-pingpong", "--size", size,
              "--iterations", count)
    assert job.total("routed_bytes") > 0.6 * job.total("wire_bytes")


HALO = """
tree: [{fanout: 4, rate: 1Gbit}, {fanout: 4, rate: 1Gbit}]
optical: {rate: 32Gbit, circuits: 8}
cpu: {speed: unlimited}
"""


def test_relays_beat_direct_circuits_on_free_ranks_as_the_planner_estimates(up, tmp_path):
    """Each rank has two partners on its leaf in one step, and two on other leaves in the next."""
    (tmp_path / "t.csv").write_text("src,dst,size,count,phase\n" + "".join(
        f"{rank},{rank // 4 * 4 + (rank + side) % 4},131072,8,near\n"
        f"{rank},{(rank + 4 * side) % 16},131072,8,far\n"
        for rank in range(16) for side in (1, -1)))
    relayed = plan_for(HALO, tmp_path)
    relays = {(share["from"], share["relay"]) for share in relayed["shares"]}
    assert all((relay, host) in relays for host, relay in relays)
    direct = {**relayed, "shares": [share for share in relayed["shares"]
                                    if share["from"] == share["relay"]]}

    def seconds(plan):
        (tmp_path / "p.json").write_text(json.dumps(plan))
        job = Job(up(HALO, "--plan-file", tmp_path / "p.json"), *PLAIN, built("rings.c"), 131072, 8)
        return float(job.output)

    with_relays = seconds(relayed)
    assert seconds(direct) > 1.3 * with_relays
    assert relayed["estimated_seconds"] == pytest.approx(with_relays, rel=0.1)


def test_a_message_that_is_sent_whole_still_waits_for_its_receiver(up, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({
        "format": 1, "circuits": [["h1", "h3"]],
        "shares": [{"from": "h0", "to": "h2", "relay": "h1", "share": 1}]}))
    cluster = up(LAB, "--plan-file", tmp_path / "p.json")
    job = Job(cluster, *PLAIN, *scene("late_receiver", 0, 2, 200_000, 0.5))
    assert float(job.output) == pytest.approx(0.5, abs=0.002)
    assert job.ranks[1]["relayed_bytes"] > 200_000


def test_a_new_connection_does_not_wait_for_the_end_of_a_stream(up):
    cluster = up(LAB.replace("5ms", "5ms, connect: [[h0, h2]]"))
    stream = 2**24 * 8 / 100e6
    for source, target in (3, 0), (0, 3):
        job = Job(cluster, *PLAIN, *scene("past_a_stream", source, target))
        assert float(job.output) < stream / 2


def test_a_relays_own_messages_do_not_wait_for_the_end_of_what_it_passes_on(up):
    cluster = up(LAB.replace("fanout: 2", "fanout: 3", 1)
                 .replace("5ms", "5ms, connect: [[h0, h3]]"))
    job = Job(cluster, *PLAIN, *scene("beside_relaying", 0, 4, 3, 5))
    assert job.ranks[3]["relayed_bytes"] > 6e6 and float(job.output) < 6e6 * 8 / 100e6 / 4
