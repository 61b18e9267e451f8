"""The coll component, and the circuits that it leases."""

import csv
import json

import pytest

import harness
from mpi_programs import Job, built, parameters
from submitted import Submitted, held_until

SETUP = 0.01
LAB = """
tree: [{fanout: 2, rate: 20Mbit}, {fanout: 3, rate: 20Mbit}]
optical: {rate: 1Gbit, circuits: 3, setup: 10ms}
cpu: {speed: unlimited}
"""
PLAIN = parameters(compress="off")
OPEN_MPI = ["--mca", "coll_lambda_circuits", "off"]
FOUR = ["-np", 4]
SIZE = 256 * 1024
WIRE = SIZE * 8 / 1e9 * 1514 / 1448  # seconds for those bytes on a circuit


@pytest.fixture(scope="module")
def lab(up_for_module):
    return up_for_module(LAB)


def shapes(cluster, words, *what):
    return Job(cluster, *words, *PLAIN, built("circuit_collectives.c"), *what)


def timed(cluster, collective, *words, size=SIZE):
    """A job of four ranks, with the seconds of its second call."""
    job = Job(cluster, *FOUR, *PLAIN, *words, "lambdabed-collectives", "--json", "--size", size,
              "--collective", collective, "--iterations", 1)
    job.result = json.loads(job.output)
    job.seconds = job.result["seconds"]
    return job


def origins(cluster):
    return [each["origin"] for each in cluster.json("circuit", "list")["circuits"]
            if each["state"] == "up"]


def assert_same_as_open_mpi(cluster, words, what, on_circuits=0.98):
    ours, theirs = shapes(cluster, words, what), shapes(cluster, [*words, *OPEN_MPI,
                                                                  *parameters(path="tree")], what)
    assert ours.output == theirs.output and ours.output.endswith("passed\n")
    assert ours.total("routed_bytes") > on_circuits * ours.total("wire_bytes")
    assert ours.report["fidelity"]["verdict"] == "ok"
    return ours


@pytest.mark.parametrize("ranks", [pytest.param(4, marks=pytest.mark.long), 5])
def test_results_have_the_bits_of_open_mpis_own(lab, ranks):
    assert assert_same_as_open_mpi(lab, ["-np", ranks], "types").total("resent_bytes") == 0
    for host in range(ranks):  # No connection goes on waiting for a circuit that has gone.
        assert lab.exec(f"h{host}", "ss", "-Htn", "state", "fin-wait-1").stdout == ""


@pytest.mark.long
@pytest.mark.parametrize("what, on_circuits", [("communicators", 0.4), ("threads", 0.98)])
def test_communicators_work_side_by_side(lab, what, on_circuits):
    assert_same_as_open_mpi(lab, ["-np", 6], what, on_circuits)


@pytest.mark.long
@pytest.mark.parametrize("words", [["-np", 7], ["-np", 8, "--map-by", "node"]])
def test_ranks_of_one_host_share_its_circuit(up, words):
    assert_same_as_open_mpi(up(LAB + "slots: 3"), [*words, "--mca", "coll", "^han"], "types")


@pytest.mark.long
@pytest.mark.skipif(not harness.OPEN_MPI_5, reason="Open MPI 4.1 does not use han by default")
def test_han_keeps_only_the_allreduce_of_ranks_that_share_hosts(up):
    cluster = up(LAB + "slots: 2")
    assert_same_as_open_mpi(cluster, ["-np", 4], "communicators", on_circuits=0)

    def is_considered(collective, *words):
        done = cluster.mpirun(*FOUR, "-x", "LAMBDABED_LOG=mpi-plugin/coll=debug", *words,
                              "lambdabed-collectives", "--collective", collective, "--size", SIZE,
                              "--iterations", 1)
        return f"{collective} of " in done.stderr

    assert is_considered("allgather") and not is_considered("allreduce")
    assert is_considered("allreduce", "--mca", "coll", "^han")


@pytest.mark.long
@pytest.mark.parametrize("words, what", [
    (["-np", 1], "spawn"), (["-np", 2], "spawn"),
    (["-np", 2, "--mca", "btl", "self,tcp"], "types")])
def test_spawning_and_stock_tcp_keep_their_results(lab, words, what):
    ours, theirs = (lab.mpirun(*words, *more, built("circuit_collectives.c"), what).stdout
                    for more in ([], OPEN_MPI))
    assert sorted(ours.splitlines()) == sorted(theirs.splitlines()) and "passed" in ours


def test_a_call_takes_its_bytes_and_all_set_ups_but_that_of_the_kept_circuit(lab):
    job = timed(lab, "alltoall")
    assert SETUP + WIRE < job.seconds < 1.5 * SETUP + WIRE
    assert job.bytes["uplink"] < job.bytes["optical"] / 50 and job.total("resent_bytes") == 0
    assert len(job.report["circuit_spans"]) == 3 * 2
    harness.wait_until(lambda: not origins(lab), "the leases have ended with the job")


@pytest.mark.long
def test_a_second_port_sets_up_the_next_circuit_meanwhile(up):
    cluster = up(LAB.replace("circuits: 3", "circuits: 6, ports: 2"))
    job = Job(cluster, *FOUR, *PLAIN, "lambdabed-collectives", "--json", "--size", SIZE,
              "--collective", "allreduce", "--iterations", 1, "--warmup", 0)
    assert SETUP + WIRE < json.loads(job.output)["seconds"] < 2 * SETUP
    assert job.total("resent_bytes") == 0


def test_it_steps_aside_for_small_calls_chosen_algorithms_and_the_users_circuits(lab):
    assert timed(lab, "allreduce", size=16384).report["circuit_spans"] == []
    rules = ["--mca", "coll_tuned_use_dynamic_rules", 1]
    chosen = timed(lab, "allreduce", *rules)
    assert chosen.seconds == pytest.approx(timed(lab, "allreduce", *rules, *OPEN_MPI).seconds)
    lab.verb("circuit", "add", "h0", "h5")
    try:
        blocked = timed(lab, "allreduce")
    finally:
        lab.verb("circuit", "del", "h0", "h5")
    assert blocked.seconds > SIZE * 8 / 20e6
    assert chosen.result["checksum"] == blocked.result["checksum"]


@pytest.mark.parametrize("name, value, text", [
    ("circiuts", "off", "did you mean coll_lambda_circuits?"), ("circuits", "no", "auto, off")])
def test_a_bad_parameter_is_refused(lab, name, value, text):
    done = lab.mpirun("-np", 1, "--mca", f"coll_lambda_{name}", value, "lambdabed-collectives",
                      status=1)
    assert text in done.stderr and done.stdout == ""


def test_on_demand_keeps_collectives_off_circuits(up):
    cluster = up(LAB, "--plan", "on-demand")
    assert timed(cluster, "all").report["circuit_spans"] == []
    cluster.verb("circuit", "add", "h0", "h2")
    assert timed(cluster, "all").total("routed_bytes") == 0


@pytest.mark.long
def test_faults_cost_only_time(up, tmp_path):
    cluster = up(LAB)
    stop = tmp_path / "stop"

    def carries_more():
        before = cluster.links()["h1-o0"]["bytes"]
        harness.wait_until(lambda: cluster.links()["h1-o0"]["bytes"] > before + 4 * SIZE,
                           "circuits carry the collectives", seconds=90)

    with cluster.background("mpirun", *FOUR, *PLAIN, built("circuit_collectives.c"), "repeat",
                            stop) as job:
        try:
            carries_more()
            assert "leased" in harness.wait_until(lambda: origins(cluster), "a circuit is up")
            cluster.kill_controller()
            cluster.wait_until_ready()
            carries_more()
            for fault, cure in [(["circuit", "add", "h1", "h5"], ["circuit", "del", "h1", "h5"]),
                                (["link", "h2-o0", "down"], ["link", "h2-o0", "up"])]:
                cluster.verb(*fault)
                before = cluster.links()["s0-s3"]["bytes"]
                harness.wait_until(lambda: cluster.links()["s0-s3"]["bytes"] > before + 2 * SIZE,
                                   "the tree carries them")
                cluster.verb(*cure)
                carries_more()
        finally:
            stop.touch()
        output, errors = job.communicate(timeout=harness.TIMEOUT)
    assert job.returncode == 0 and output.endswith("passed\n"), errors


@pytest.mark.long
def test_leased_traffic_is_no_demand(up):
    cluster = up(LAB)
    cluster.mpirun(*FOUR, *PLAIN, "lambdabed-training", "--width", 256, "--iterations", 10)
    assert cluster.status()["plan_changes"] == 0
    cluster.mpirun(*FOUR, *PLAIN, *OPEN_MPI, "lambdabed-training", "--width", 256)
    assert cluster.status()["plan_changes"] > 0


@pytest.mark.long
def test_a_profile_and_a_trace_show_the_steps(run, tmp_path):
    done = run(LAB, "--profile", tmp_path / "p.csv", "--trace", tmp_path / "t.json", "--strict",
               "--", "mpirun", *FOUR, *PLAIN, "lambdabed-collectives", "--collective", "alltoall",
               "--size", SIZE, "--iterations", 1, "--warmup", 0)
    with open(tmp_path / "p.csv") as file:
        large = {(int(row["src"]), int(row["dst"])) for row in csv.DictReader(file)
                 if int(row["size"]) == SIZE // 2}
    assert large == {(rank, rank ^ bit) for rank in range(4) for bit in (1, 2)}, done.stderr
    assert "circuit" in (tmp_path / "t.json").read_text()


@pytest.mark.long
def test_waiting_for_a_slow_circuit_is_no_deadlock(up):
    cluster = up(LAB.replace("10ms", "600ms").replace("20Mbit", "2Mbit"))
    done = cluster.verb("submit", "-n", 2, *PLAIN, "lambdabed-collectives", "--json", "--size",
                        SIZE, "--collective", "allreduce", "--iterations", 1, "--warmup", 0)
    assert 0.6 < json.loads(done.stdout)["seconds"] < 0.7


@pytest.mark.long
def test_jobs_that_take_turns_both_get_circuits(up, tmp_path):
    cluster = up(LAB, "--quantum", "30ms")
    words = ["-n", 4, *PLAIN, *held_until(tmp_path / "go"), "lambdabed-collectives", "--json",
             "--size", SIZE, "--collective", "alltoall", "--iterations", 20]
    jobs = [Submitted(cluster, "--report", tmp_path / name, *words) for name in "ab"]
    (tmp_path / "go").touch()
    for job in jobs:
        output, errors = job.finish(0)
        assert json.loads(output)["verified"], errors
    for name in "ab":
        report = json.loads((tmp_path / name).read_text())
        ranks = [rank for job in report["jobs"] for rank in job["ranks"]]
        assert sum(r["routed_bytes"] for r in ranks) > 0.9 * sum(r["wire_bytes"] for r in ranks)
        assert max(job["turns"] or 0 for job in report["schedule"]["jobs"]) > 2
