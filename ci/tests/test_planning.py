"""Profiles, and plans at work on a cluster."""

import collections
import contextlib
import csv
import json

import pytest

import harness
from mpi_programs import Job, built, parameters, scene

LAB = """
tree: [{fanout: 2, rate: 100Mbit}, {fanout: 3, rate: 40Mbit}]
optical: {rate: 1Gbit, circuits: 3, setup: 5ms}
"""
MEGABYTE = 1_000_000


def rows_of(path):
    with open(path) as file:
        return [{key: int(value) for key, value in row.items()} for row in csv.DictReader(file)]


def circuits_of(cluster, origin="planned"):
    return {tuple(sorted(each["hosts"])) for each in cluster.json("circuit", "list")["circuits"]
            if each["state"] == "up" and each["origin"] == origin}


def paths(cluster, *words):
    """{the hosts on a path and the networks between them: its share}"""
    return {" ".join(f"{hop['network']} {hop['to']}" for hop in path["hops"]): path["share"]
            for path in cluster.json("explain", *words)["ways"]}


@contextlib.contextmanager
def streaming(cluster, commands, *hosts):
    """A job whose ranks keep sending as the file `commands` says: "0>2 1>3", or "stop"."""
    where = ["--host", ",".join(hosts)] if hosts else []
    with cluster.background("mpirun", *where, *scene("streams", commands)) as job:
        try:
            yield
        finally:
            give(commands, "stop")
        errors = job.communicate(timeout=harness.TIMEOUT)[1]
    assert job.returncode == 0, errors


def give(commands, text):
    commands.with_suffix(".new").write_text(text)
    commands.with_suffix(".new").replace(commands)
    return commands


@pytest.mark.parametrize("btl", ["tcp", "lambda"])
def test_a_profile_has_every_send_under_any_btl(run, tmp_path, btl):
    run("star-4", "--profile", tmp_path / "p.csv", "--", "mpirun", "--mca", "btl", f"self,{btl}",
        built("sends.c"))
    rows = rows_of(tmp_path / "p.csv")
    assert [(r["src"], r["dst"], r["count"]) for r in rows if r["size"] == 100] == [
        (rank, (rank + 1) % 4, 5) for rank in range(4)]
    assert sorted(r["dst"] for r in rows if r["size"] == 777) == [1, 2, 3]  # the broadcast
    assert {((r["dst"] - r["src"]) % 4, r["phase"], r["count"]) for r in rows
            if r["size"] == 10000} == {(1, 1, 5), (3, 2, 5)}


# Two ranks exchange a message. Those that the arguments name then leave without MPI_Finalize.
LEAVER = """
import os, sys, time
from mpi4py import MPI
world = MPI.COMM_WORLD
world.Sendrecv(bytes(9999), world.rank ^ 1, recvbuf=bytearray(9999))
if str(world.rank) in sys.argv[2:]:
    while "ended" not in open(os.environ["LAMBDABED_PROFILE"].split(":")[0]).read():
        time.sleep(0.01)
    os._exit(int(sys.argv[1]))
"""


def leaver(*words):
    return ["-np", 2, "/usr/bin/python3", "-c", LEAVER, *words]


def test_a_profile_that_lacks_a_rank_replaces_nothing_and_is_not_planned_from(up, tmp_path):
    cluster = up(LAB, "--profile", tmp_path / "all.csv")
    profile, partial = tmp_path / "p.csv", tmp_path / "p.partial.csv"
    cluster.mpirun("--profile", profile, *leaver())
    whole = profile.read_text()
    assert {row["src"] for row in rows_of(profile)} == {0, 1} and not partial.exists()

    errors = cluster.mpirun("--profile", profile, *leaver(7, 1), status=7).stderr
    assert "the profile lacks rank 1," in errors and str(partial) in errors
    assert profile.read_text() == whole
    mark, *rest = partial.read_text().splitlines()
    assert rest == [line for line in whole.splitlines() if not line.startswith("1,")]
    refusal = harness.lambdabed("plan", "hybrid-16", "--traffic", partial, status=2).stderr
    assert "p.partial.csv:1: this profile is partial" in refusal
    assert cluster.mpirun("--profile", "-", *leaver(7, 1), status=7).stdout == partial.read_text()

    # The cluster's profile has rank 1 of the first job, but not that of the others.
    assert "lacks rank 1," in cluster.verb("down", status=1).stderr
    assert not (tmp_path / "all.csv").exists()
    assert (tmp_path / "all.partial.csv").read_text().startswith(mark)


def test_a_command_that_succeeds_without_a_job_keeps_the_older_profile(run, tmp_path):
    (tmp_path / "p.csv").write_text("older")
    done = run("star-2", "--profile", tmp_path / "p.csv", "--", "true", status=125)
    assert "there is no profile" in done.stderr and (tmp_path / "p.csv").read_text() == "older"


def test_multigrids_axes_are_its_phases_in_a_jobs_and_a_clusters_profile(up, tmp_path):
    cluster = up("tree: [{fanout: 8, rate: unlimited}]", "--profile", tmp_path / "all.csv")
    job = ["lambdabed-multigrid", "--grid", 128, "--exchange-only", "--iterations", 1]
    cluster.mpirun("--profile", tmp_path / "one.csv", *job)
    cluster.mpirun(*job)
    cluster.verb("down")
    one, both = rows_of(tmp_path / "one.csv"), rows_of(tmp_path / "all.csv")
    assert both == [{**row, "count": 2 * row["count"]} for row in one]
    axes = collections.defaultdict(set)
    for row in one:
        if row["size"] >= 8192:
            axes[row["phase"]].add(row["src"] ^ row["dst"])
    assert axes == {1: {1}, 2: {2}, 3: {4}}


@pytest.mark.parametrize("slots", [1, 2])
def test_mpirun_uses_the_placement_of_communication(up, tmp_path, slots):
    (tmp_path / "t.csv").write_text("src,dst,size,count\n" + "".join(
        f"{r},{(r + 3) % (6 * slots)},99999,9\n" for r in range(6 * slots)))
    topology = harness.topology_argument(f"{LAB}slots: {slots}", tmp_path)
    planned = json.loads(harness.lambdabed("plan", topology, "--traffic", tmp_path / "t.csv",
                                           "--method", "communication", "--json").stdout)
    cluster = up(topology, "--plan", "communication", "--traffic", tmp_path / "t.csv")
    job = Job(cluster, *scene("transfer", 1, 4, MEGABYTE, 1))
    assert [rank["host"] for rank in job.ranks] == planned["placement"]
    assert job.bytes["uplink"] < MEGABYTE / 20 and job.report["plan"] == "communication"
    assert cluster.json("explain", 1, 4)["to"] == planned["placement"][4]


def test_shares_split_the_bytes_and_a_failed_port_gives_its_share_to_the_uplink(up, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({
        "format": 1, "circuits": [["h0", "h2"], ["h1", "h3"]],
        "shares": [{"from": "h0", "to": "h3", "relay": "h0", "share": 0.5},
                   {"from": "h0", "to": "h3", "relay": "h1", "share": 0.25}]}))
    cluster = up(LAB, "--plan-file", tmp_path / "p.json")
    expected = {"circuit h2 leaf h3": 0.5, "leaf h1 circuit h3": 0.25, "uplink h3": 0.25}
    assert paths(cluster, "h0", "h3") == expected
    assert "below 8 KiB takes no relay" in cluster.verb("explain", 0, 3, "--size", 8191).stdout
    job = Job(cluster, *parameters(compress="off"), *scene("transfer", 0, 3, MEGABYTE, 2))
    for hop, share in zip([("o0", "h2"), ("o0", "h3"), ("s0", "s3")], expected.values()):
        assert job.crossed(*hop) == pytest.approx(2.1 * MEGABYTE * share, rel=0.08)

    cluster.verb("link", "h2-o0", "down")
    cluster.kill_controller()
    degraded = {"leaf h1 circuit h3": 0.25, "uplink h3": 0.75}
    harness.wait_until(lambda: paths(cluster, "h0", "h3") == degraded, "the port is avoided")
    cluster.verb("link", "h2-o0", "up")
    harness.wait_until(lambda: paths(cluster, "h0", "h3") == expected, "the port is used again")


def test_the_users_circuit_goes_before_a_planned_one(up, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps({
        "format": 1, "circuits": [["h0", "h2"]], "placement": ["h3", "h0"],
        "shares": [{"from": "h0", "to": "h3", "relay": "h0", "share": 1}]}))
    cluster = up(LAB.replace("setup", "ports: 2, setup"), "--plan-file", tmp_path / "p.json")
    cluster.verb("circuit", "add", "h0", "h3")
    assert paths(cluster, 1, 0) == {"circuit h3": 1}
    assert cluster.json("explain", 0, 2)["to"] == "h1"


# Two circuits cannot join three leaves pair by pair, but a path over both spares the uplinks.
TRIANGLE = [(0, 2), (3, 4), (1, 5)]
NARROW_UPLINKS = LAB.replace("40Mbit", "10Mbit").replace("circuits: 3", "circuits: 2")


def test_balanced_takes_a_path_over_two_circuits_where_that_is_quicker(up, tmp_path):
    (tmp_path / "t.csv").write_text("src,dst,size,count\n" + "".join(
        f"{a},{b},{MEGABYTE},1\n" for a, b in TRIANGLE))
    cluster = up(NARROW_UPLINKS, "--traffic", tmp_path / "t.csv")
    assert cluster.status()["plan"] == "balanced"
    assert paths(cluster, "h3", "h4") == {
        "leaf h2 circuit h0 leaf h1 circuit h5 leaf h4": 1}
    job = Job(cluster, *parameters(compress="off"), *scene("transfer", 3, 4, MEGABYTE, 1))
    assert job.crossed("o0", "h5") > MEGABYTE and job.bytes["uplink"] < MEGABYTE / 10


def test_online_takes_such_a_path_too_and_still_follows_a_change(up, tmp_path):
    cluster = up(NARROW_UPLINKS)
    commands = give(tmp_path / "commands", " ".join(f"{a}>{b}" for a, b in TRIANGLE))
    with streaming(cluster, commands):
        harness.wait_until(lambda: any(path.count("circuit") == 2 for a, b in TRIANGLE
                                       for path in paths(cluster, a, b)), "a path has two circuits")
        give(commands, "2>5")
        harness.wait_until(lambda: ("h2", "h5") in circuits_of(cluster), "the plan has followed")


def test_online_follows_a_change_of_phase_and_then_holds_still(up, tmp_path):
    cluster = up(LAB, "--circuits", 1)
    commands = give(tmp_path / "commands", "0>2")
    with streaming(cluster, commands):
        harness.wait_until(lambda: circuits_of(cluster) == {("h0", "h2")}, "the first circuit")
        give(commands, "3>5")
        harness.wait_until(lambda: circuits_of(cluster) == {("h3", "h5")}, "the second circuit")
        changes, before = cluster.status()["plan_changes"], cluster.links()["h5-o0"]["bytes"]
        harness.wait_until(lambda: cluster.links()["h5-o0"]["bytes"] > before + 10 * MEGABYTE,
                           "the circuit has carried a lot")
        assert cluster.status()["plan_changes"] <= changes + 1
    harness.wait_until(lambda: not circuits_of(cluster), "the circuit has gone with its job")


def test_online_settles_when_a_round_is_longer_than_its_period(up):
    """A shift by 5 ranks takes 88 ms on the tree alone, and the period is 5 ms."""
    cluster = up((harness.ROOT / "topologies/hybrid-16.yaml").read_text()
                 + "cpu: {speed: unlimited}", "--plan", "online")
    job = Job(cluster, "--mca", "btl_lambda_compress", "off", built("../../bench/patterns.c"),
              5, 0, 10)
    assert len(job.report["circuit_spans"]) <= 4 * 8
    assert json.loads(job.output)["seconds"] < 10 * 0.088 / 2


def test_jobs_share_the_budget_and_the_users_circuit_comes_first_and_stays(up, tmp_path):
    cluster = up(LAB, "--circuits", 2)
    with streaming(cluster, give(tmp_path / "a", "0>1"), "h0", "h2"), \
            streaming(cluster, give(tmp_path / "b", "0>1"), "h3", "h5"):
        harness.wait_until(lambda: circuits_of(cluster) == {("h0", "h2"), ("h3", "h5")},
                           "each job has a circuit")
        cluster.verb("circuit", "add", "h0", "h4")
        before = cluster.links()["s0-s3"]["bytes"]
        harness.wait_until(lambda: cluster.links()["s0-s3"]["bytes"] > before + MEGABYTE,
                           "the blocked job uses the tree")
        assert circuits_of(cluster) == {("h3", "h5")}
    assert circuits_of(cluster, "user") == {("h0", "h4")}


def test_on_demand_releases_the_least_recently_used_and_never_relays(up, tmp_path):
    cluster = up(LAB.replace("setup", "ports: 2, setup"), "--plan", "on-demand")
    commands = give(tmp_path / "commands", "")
    with streaming(cluster, commands):
        for peer, expected in [(2, "2"), (3, "23"), (4, "34")]:
            give(commands, f"0>{peer}")
            harness.wait_until(lambda: circuits_of(cluster) == {("h0", f"h{n}") for n in expected},
                               f"h0 has circuits to {expected}")
        assert paths(cluster, "h0", "h4") == {"circuit h4": 1}
        assert paths(cluster, "h1", "h4") == {"uplink h4": 1}


@pytest.mark.parametrize("plan", ["online", "on-demand"])
def test_a_plan_that_follows_the_job_repeats_exactly(up, plan):
    cluster = up(LAB + "cpu: {speed: unlimited}", "--plan", plan)
    jobs = [Job(cluster, "-np", 4, *parameters(compress="off"), "lambdabed-poisson", "--size", "S",
                "--iterations", 15, "--json") for _ in range(2)]
    first, second = (json.loads(job.output)["seconds"] for job in jobs)
    assert first == pytest.approx(second, abs=1e-12)
    assert jobs[0].total("routed_bytes") == jobs[1].total("routed_bytes") > 0
    assert [job.report["fidelity"]["verdict"] for job in jobs] == ["ok", "ok"]


def test_explain_gives_a_reason_for_each_hop_of_a_shortest_path(up):
    cluster = up("hybrid-16")
    assert cluster.verb("explain", "h3", "h7").stdout.splitlines()[1:] == [
        "  h3   -> h0    leaf     h0 is on the same leaf, and has a circuit on the shortest path",
        "  h0   -> h4    circuit  h0 has a circuit to the leaf of h7",
        "  h4   -> h7    leaf     both are on the leaf switch s1"]
    assert "no rank 16" in cluster.verb("explain", 0, 16, status=2).stderr


def test_nothing_is_lost_in_a_short_soak(root):
    done = harness.call(harness.ROOT / "ci" / "soak", harness.COMMAND, "--changes", 50, timeout=300)
    counts = json.loads(done.stdout)
    assert all(counts[key] > 0 for key in ("add", "cut", "fail_port", "kill_controller",
                                           "relayed_bytes"))
