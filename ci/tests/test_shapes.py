"""Networks of any shape."""

import json
import re

import harness
import pytest
from mpi_programs import Job, built, parameters, scene

LOOP = """
hosts: 3
switches: [Left, right, node]
links:
  - {between: [left, h0], rate: 100Mbit}
  - {between: [left, right], rate: 100Mbit, delay: 1ms}
  - {between: [left, node], rate: 100Mbit}
  - {between: [node, right], rate: 100Mbit}
  - {between: [right, h1], rate: 100Mbit}
  - {between: [h2, h1], rate: 50Mbit, delay: 1ms}
expect:
  - {name: short, from: h0, to: h2, path: [h0, Left, right, h1, h2]}
  - {name: long, from: h0, to: h1, path: [h0, left, node, right, h1]}
"""


def carrying(job):
    return {link["name"] for link in job.report["links"]
            if link["kind"] != "management" and link["bytes"] > 500000}


def test_hosts_without_a_rank_forward_under_any_btl(up):
    cluster = up("ring-8")
    for btl in "self,lambda", "self,tcp":
        job = Job(cluster, "--host", "h0,h3", "--mca", "btl", btl,
                  *scene("transfer", 0, 1, 500000, 1))
        assert carrying(job) == {"h0-h1", "h1-h2", "h2-h3"} and job.crossed("h1", "h2") > 500000
    assert cluster.mpirun("-np", 8, built("collectives.c")).stdout == "passed\n"
    for state, status in ("down", 1), ("up", 0):
        cluster.verb("link", "h2", "h1", state)
        cluster.verb("link", "h0", "h7", state)  # or the route would go the other way round
        cluster.exec("h0", "ping", "-c", 1, "-W", 0.01, "h3", status=status)
    assert "has no link" in cluster.verb("link", "h1", "down", status=2).stderr


def test_a_direct_link_that_is_down_counts_drops_and_no_bytes(up):
    cluster = up("hosts: 2\nlinks: [{between: [h0, h1], rate: 10Mbit}]")
    cluster.verb("link", "h0-h1", "down")
    cluster.exec("h0", "ping", "-c", 1, "-W", 0.01, "h1", status=1)
    link = cluster.links()["h0-h1"]
    assert (link["bytes"], link["directions"][0]["drops"]) == (0, 1)


def test_a_loop_of_switches_takes_its_shortest_path(up):
    cluster = up(LOOP)
    job = Job(cluster, "--host", "h0,h2", *scene("transfer", 0, 1, 500000, 1))
    assert carrying(job) == {"h0-left", "left-right", "h1-right", "h2-h1"}
    [path] = cluster.json("explain", "h0", "h2")["ways"]
    assert [(hop["to"], hop["network"]) for hop in path["hops"]] == [("h1", "switches"),
                                                                     ("h2", "direct")]
    assert path["hops"][0]["reason"].endswith("through left, right")
    cases = json.loads(cluster.verb("check", "--json", status=1).stdout)["suites"][0]["cases"]
    assert [(case["name"], case["observed"]) for case in cases if case["outcome"] == "failed"] == [
        ("long: path from h0 to h1", "h0, left, right, h1")]


def test_links_beside_a_tree_serve_the_path_direct(up):
    cluster = up("""
        tree: [{fanout: 3, rate: 100Mbit}]
        optical: {rate: 100Mbit, circuits: 1}
        links: [{between: [h0, h1], rate: 50Mbit}, {between: [h1, h2], rate: 50Mbit}]""")
    for path, links in ("direct", {"h0-h1", "h1-h2"}), ("auto", {"h0-s0", "h2-s0"}):
        assert carrying(Job(cluster, "--host", "h0,h2", *parameters(path=path),
                            *scene("transfer", 0, 1, 500000, 1))) == links
    cases = cluster.json("check")["suites"][0]["cases"]
    assert {"h1-h2, towards h1", "h2 to h0, direct"} <= {case["name"] for case in cases}
    assert {case["outcome"] for case in cases} == {"passed"}


def test_parallel_links_share_the_load_and_each_direction_has_its_own_settings(up, tmp_path):
    cluster = up("""
        cpu: {speed: unlimited}
        hosts: 4
        switches: [a, b]
        links:
          - {between: [h0, a], rate: 100Mbit, back: {rate: 10Mbit, delay: 1ms}}
          - {between: [h1, a], rate: 100Mbit, count: 2}
          - {between: [b, h2], rate: 100Mbit, back: {rate: 80Mbit}}
          - {between: [h3, b], rate: 100Mbit}
          - {between: [a, b], rate: 50Mbit}
          - {between: [b, a], rate: 40Mbit, back: {rate: 50Mbit}}
        events: [{at: 0, link: a-b.1, from: B, delay: 2ms}]""")
    cases = {case["name"]: case for case in cluster.json("check")["suites"][0]["cases"]}
    for name, rate in (("h0-a, towards h0", 10), ("h0-a, towards a", 100), ("h2-b, towards b", 80),
                       ("a-b.1, towards a", 40), ("a-b.1, towards b", 50)):
        assert (cases[name]["outcome"], cases[name]["observed"]) == ("passed", f"{rate} Mbit/s")
    jobs = [Job(cluster, "--host", f"h1,{to}", *scene("transfer", 0, 1, 500000, 1))
            for to in ("h2", "h3")]
    assert carrying(jobs[0]) ^ carrying(jobs[1]) == {"a-b", "a-b.1", "h1-a", "h1-a.1", "h2-b",
                                                     "h3-b"}
    [link] = cluster.json("link", "a-b.1", "--from", "a", "--rate", "1Mbit")["links"]
    assert link["description"] == "1 Mbit/s; back 40 Mbit/s, delay 2 ms"
    assert "back" not in cluster.json("link", "a-b.1", "--rate", "1G", "--delay", "0")["links"][0]
    assert "write a or b" in cluster.verb("link", "a-b", "--from", "h0", "--rate", "1G",
                                          status=2).stderr

    job = Job(cluster, "--host", "h3,h0", *scene("transfer", 0, 1, 500000, 1))
    assert 0.4 < job.report["jobs"][0]["seconds"] < 0.45
    (tmp_path / "r.json").write_text(json.dumps(job.report))
    harness.lambdabed("report", tmp_path / "r.json", "--output", tmp_path / "r.html")
    assert re.search(r"9\d% of h0-a: 100 Mbit/s; back 10 Mbit/s", (tmp_path / "r.html").read_text())


@pytest.mark.parametrize("sizes, hops", [
    ("leaf-spine, leaves: 2, spines: 2, hosts: 2", ["leaf", "circuit", "leaf"]),
    ("torus, sides: [4]", ["direct", "direct"])])
def test_circuits_work_beside_a_shape(up, sizes, hops):
    cluster = up(f"""
        cpu: {{speed: unlimited}}
        shape: {{kind: {sizes}, rate: 100Mbit}}
        optical: {{rate: 1Gbit, circuits: 2, connect: [[h0, h2]]}}""")
    job = Job(cluster, *scene("transfer", 0, 2, 500000, 1))
    assert carrying(job) == {"h0-o0", "h2-o0"}
    [way] = cluster.json("explain", "h1", "h3")["ways"]
    assert [hop["network"] for hop in way["hops"]] == hops
    assert way["hops"][-1]["reason"].endswith("leaf switch leaf1") or way["hops"][0][
        "reason"].endswith("leads from h1 to h3")
    job = Job(cluster, *scene("transfer", 1, 3, 500000, 1))
    assert carrying(job) == {link for hop in way["hops"] for link in hop["links"]}
    assert {case["outcome"] for case in cluster.json("check")["suites"][0]["cases"]} == {"passed"}


@pytest.mark.long
@pytest.mark.parametrize("sizes", [
    "dragonfly, groups: 2, routers: 2, hosts: 2", "torus, sides: [4, 2]"])
def test_collectives_lease_circuits_beside_a_shape(up, sizes):
    cluster = up(f"""
        cpu: {{speed: unlimited}}
        shape: {{kind: {sizes}, rate: 100Mbit}}
        optical: {{rate: 1Gbit, circuits: 4, setup: 1ms}}""")
    ours, theirs = (
        json.loads(Job(cluster, *parameters(compress="off"), *words, "lambdabed-collectives",
                       "--json", "--size", 1000000, "--collective", "allreduce",
                       "--iterations", 1, "--warmup", 0).output)
        for words in ([], ["--mca", "coll_lambda_circuits", "off", *parameters(path="tree")]))
    assert ours["checksum"] == theirs["checksum"] and ours["seconds"] < theirs["seconds"] / 3


@pytest.mark.long
def test_nothing_is_lost_in_a_short_soak_beside_a_shape(root):
    done = harness.call(harness.ROOT / "ci" / "soak", harness.COMMAND, "--changes", 50,
                        "--network", "leaf-spine", timeout=300)
    assert json.loads(done.stdout)["relayed_bytes"] > 0


@pytest.mark.parametrize("sizes, caption", [
    ("leaf-spine, leaves: 4, spines: 2, hosts: 4", "4 × 2 leaf-spine"),
    ("fat-tree, ports: 6", "3 tiers of switches, with 6 pods"),
    ("torus, sides: [5, 4, 3]", "5 × 4 × 3 torus"),
    ("torus, sides: [5, 3], hosts: 2", "5 × 3 torus"),
    ("dragonfly, groups: 5, routers: 4, hosts: 2", "dragonfly of 5 groups"),
    ("dragonfly, groups: 3, routers: 2, hosts: 1", "dragonfly of 3 groups")])
def test_each_shape_is_recognised(lambdabed, tmp_path, sizes, caption):
    path = harness.topology_argument(f"shape: {{kind: {sizes}, rate: 1G}}", tmp_path)
    assert f">{caption}<" in lambdabed("graph", path).stdout


@pytest.mark.parametrize("method", ["none", "switch", "communication", "balanced"])
def test_a_tree_gets_the_same_plan_when_it_is_written_as_a_shape(lambdabed, tmp_path, method):
    path = harness.topology_argument("""
        shape: {kind: leaf-spine, leaves: 4, spines: 1, hosts: 16, rate: 1Gbit, uplink: 4Gbit}
        optical: {rate: 32Gbit, circuits: 32, setup: 5ms}""", tmp_path)
    traffic = harness.ROOT / "workloads/traffic/npb-mg-c-64.csv"
    shape, tree = (
        json.loads(lambdabed("plan", each, "--traffic", traffic, "--method", method,
                             "--json").stdout, parse_float=lambda text: f"{float(text):.9g}")
        for each in (path, "hybrid-64"))
    assert shape == tree


def test_a_shape_is_drawn(lambdabed, tmp_path):
    path = harness.topology_argument(LOOP, tmp_path)
    assert "h2-h1: 50 Mbit/s, delay 1 ms" in lambdabed("graph", path).stdout
    harness.call("dot", "-Tsvg", input=lambdabed("graph", path, "--format", "dot").stdout)
