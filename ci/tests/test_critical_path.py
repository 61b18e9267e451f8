"""Each job here has one planted cause, which its critical path must name."""

import json

import pytest

import harness
from submitted import Submitted
from traced import BTLS, FREE, on_cluster, on_its_own, scene

TREE = "tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 1Gbit}]\n"
FAR_TREE = "tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 1Gbit, delay: 1ms}]\n"
FAR_LINE = "hosts: 4\nlinks:\n" + "".join(
    f"  - {{between: [h{n}, h{n + 1}], rate: 1Gbit, delay: 1ms}}\n" for n in range(3))
STREAM_BITS = 8 * 8 * 2**20
each_btl = pytest.mark.parametrize("btl", BTLS)


@pytest.fixture(scope="module")
def lab(up_for_module):
    return up_for_module(TREE + FREE)


@each_btl
@pytest.mark.parametrize("link", ["s0-s2", "h3-s1"])
def test_a_slow_link(lab, tmp_path, btl, link):
    lab.verb("link", link, "--rate", "100Mbit")
    try:
        traced = on_cluster(lab, tmp_path, "-np", 4, *BTLS[btl], *scene("stream"))
    finally:
        lab.verb("link", link, "--rate", "1Gbit")
    share = traced.shares()["link", link]
    assert share > 0.95
    assert traced.job["seconds"] == pytest.approx(STREAM_BITS / 100e6 * 1514 / 1448, rel=0.02)
    assert f" s: {share:.0%} waiting for {link}" in traced.errors.splitlines()[-1]


@each_btl
@pytest.mark.parametrize("name", ["late_sender", "late_for_a_poller"])
def test_a_late_sender_and_not_another_that_wakes_the_receiver(lab, tmp_path, btl, name):
    traced = on_cluster(lab, tmp_path, "-np", 4, *BTLS[btl], *scene(name))
    assert traced.seconds("compute", "h1") == pytest.approx(0.05, rel=1e-3)
    assert traced.shares()["compute", "h2"] == 0
    assert "% computing on h1" in traced.errors


@each_btl
def test_a_late_receiver_holds_a_large_message_back(lab, tmp_path, btl):
    traced = on_cluster(lab, tmp_path, "-np", 2, *BTLS[btl], *scene("late_receiver"))
    assert traced.seconds("compute", "h1") == pytest.approx(0.1, rel=1e-3)
    assert traced.seconds("compute", "h0") == pytest.approx(0.02, rel=1e-3)


@each_btl
def test_a_message_that_came_in_time_is_not_on_the_path(lab, tmp_path, btl):
    traced = on_cluster(lab, tmp_path, "-np", 2, *BTLS[btl], *scene("overlap"))
    assert traced.seconds("compute", "h1") == pytest.approx(0.05, rel=1e-3)
    assert traced.shares()["compute", "h0"] == 0


def test_the_path_goes_through_threads(lab, tmp_path):
    traced = on_cluster(lab, tmp_path, "-np", 2, *scene("threads"))
    assert traced.seconds("compute", "h1") == pytest.approx(0.02, rel=1e-3)


def stream_on(run, network, folder, *options, ranks=4):
    return on_its_own(run, network, folder, *options,
                      "--", "mpirun", "-np", ranks, *BTLS["lambda"], *scene("stream"))


def test_a_link_that_loses_frames(run, tmp_path):
    network = "tree: [{fanout: 1, rate: 1Gbit}, {fanout: 2, rate: 1Gbit, loss: 2%}]\n" + FREE
    shares = stream_on(run, network, tmp_path, ranks=2).shares()
    assert shares["retransmission", "s0-s2"] + shares["retransmission", "s1-s2"] > 0.5
    assert shares["retransmission", "h0-s0"] == shares["retransmission", "h1-s1"] == 0


@pytest.mark.parametrize("network, link", [
    (FAR_TREE, "s1-s2"), (FAR_TREE, "h3-s1"), (FAR_LINE, "h2-h3"),
], ids=["uplink", "host_link", "forwarded"])
def test_a_link_that_is_down_for_a_while(run, tmp_path, network, link):
    events = (f"events: [{{at: 10ms, link: {link}, state: down}}, "
              f"{{at: 500ms, link: {link}, state: up}}]")
    traced = on_its_own(run, f"{network}{FREE}{events}", tmp_path,
                        "--", "mpirun", "-np", 4, *scene("ping_pong"))
    assert traced.seconds("retransmission", link) > 0.49


def test_a_shared_uplink_and_not_the_equally_fast_links_that_feed_it(run, tmp_path):
    """The uplinks' own 2 MiB each way take nine tenths of the time, whatever feeds them."""
    network = "tree: [{fanout: 4, rate: 1Gbit}, {fanout: 2, rate: 1Gbit}]\n" + FREE
    shares = on_its_own(run, network, tmp_path, "--", "mpirun", "-np", 8, *BTLS["lambda"],
                        *scene("all_to_all")).shares()
    assert shares["link", "s0-s2"] + shares["link", "s1-s2"] > 0.85


@pytest.mark.parametrize("rate, least, most", [("2Gbit", 0.7, 1), ("20Gbit", 0, 0.05)])
def test_a_faster_uplink_only_if_it_is_oversubscribed(run, tmp_path, rate, least, most):
    network = f"tree: [{{fanout: 4, rate: 1Gbit}}, {{fanout: 3, rate: {rate}}}]\n" + FREE
    shares = on_its_own(run, network, tmp_path, "--", "mpirun", *BTLS["lambda"],
                        *scene("all_to_all")).shares()
    assert least <= sum(shares["link", f"s{leaf}-s3"] for leaf in range(3)) <= most


def test_short_work_between_polls_is_computation(run, tmp_path):
    traced = on_its_own(run, "star-2", tmp_path, "--", "mpirun", "-np", 1, *scene("busy_poller"))
    (rank,) = traced.job["ranks"]
    polls = pytest.approx(100_000 * 100e-9, abs=0.05 * traced.job["seconds"])
    assert rank["mpi_seconds"] == polls and rank["calls"]["MPI_Iprobe"]["seconds"] == polls
    assert traced.seconds("mpi", "h0") == polls


def test_a_slow_host(run, tmp_path):
    traced = on_its_own(run, TREE + "cpu: {hosts: {h2: 0.1}}", tmp_path,
                        "--", "mpirun", "-np", 4, *scene("steps"))
    assert traced.shares()["compute", "h2"] > 0.95


def test_a_host_with_too_many_ranks_computes_slowly_and_does_not_call_slowly(run, tmp_path):
    traced = on_its_own(run, TREE + "slots: 1", tmp_path, "--", "mpirun", "--oversubscribe",
                        "--host", "h1,h1,h1,h1,h1,h1", *scene("steps"))
    assert traced.shares()["compute", "h1"] > 0.9
    longest = max(rank["compute_seconds"] for rank in traced.job["ranks"])
    assert longest > 0.9 * traced.job["seconds"]


def optical(setup, more=""):
    return (f"tree: [{{fanout: 2, rate: 100Mbit}}, {{fanout: 2, rate: 100Mbit}}]\n{FREE}{more}\n"
            f"optical: {{rate: 10Gbit, circuits: 1, setup: {setup}}}\n")


def test_a_long_set_up_under_a_live_planner(run, tmp_path):
    traced = stream_on(run, optical("100ms"), tmp_path, "--plan", "on-demand")
    assert traced.seconds("setup", "h0-h3") == pytest.approx(0.3, rel=0.1)  # two periods before it
    assert traced.shares().most_common(1)[0][0] == ("setup", "h0-h3")
    assert "% waiting for the circuit h0-h3 to come up" in traced.errors
    setup, circuit = traced.spans_of("circuits")
    assert (setup["name"], setup["dur"], circuit["name"]) == ("set-up", 100_000, "circuit")


def test_a_set_up_that_outlasts_the_job(run, tmp_path):
    network = optical("5s", "events: [{at: 0, circuit-add: [h0, h3]}]")
    traced = stream_on(run, network, tmp_path)
    assert traced.shares()["setup", "h0-h3"] > 0.95
    assert [span["name"] for span in traced.spans_of("circuits")] == ["set-up"]


def test_a_program_that_waits_for_its_own_circuit(run, tmp_path):
    program = "from mpi4py import MPI; import os; os.system('lambdabed circuit add h1 h2')"
    traced = on_its_own(run, optical("300ms"), tmp_path,
                        "--", "mpirun", "-np", 1, harness.PYTHON, "-c", program)
    assert traced.seconds("setup", "h1-h2") == pytest.approx(0.3, rel=0.01)


def test_the_path_follows_a_relayed_message_over_its_circuit(run, tmp_path):
    network = TREE + FREE + "optical: {rate: 100Mbit, circuits: 1, connect: [[h1, h2]]}"
    traced = stream_on(run, network, tmp_path)
    shares = traced.shares()
    assert shares["link", "h1-o0"] + shares["link", "h2-o0"] > 0.9
    relays = traced.named("relay", "i")
    assert {traced.processes[e["pid"]] for e in relays} == {"rank 1 on h1", "rank 2 on h2"}
    relayed = sum(rank["relayed_bytes"] for rank in traced.job["ranks"])
    assert sum(e["args"]["bytes"] for e in relays) == relayed


def test_the_ring(run, tmp_path):
    traced = stream_on(run, "tree: [{fanout: 2, rate: 10Mbit}]\nawg: {}\n" + FREE, tmp_path,
                       ranks=2)
    assert traced.shares()["ring", "ring"] > 0.95


def test_time_in_which_the_scheduler_ran_another_job(up, tmp_path):
    lab = up("tree: [{fanout: 2, rate: 100Mbit}]\n" + FREE, "--quantum", "20ms")
    other = Submitted(lab, "-n", 2, "sleep", 100000)
    try:
        other.wait_until_it_is("running")
        traced = on_cluster(lab, tmp_path, "-n", 2, *BTLS["lambda"], *scene("stream"),
                            verb="submit")
    finally:
        other.kill()
    paused = traced.job["ranks"][0]["paused_seconds"]
    assert paused > 0.1
    assert traced.seconds("scheduler", "scheduler") == pytest.approx(paused, rel=0.1)
    assert traced.shares()["other", "daemons"] == 0
    slices = traced.spans_of("scheduler")
    assert len({e["tid"] for e in slices}) == 2 and max(e["dur"] for e in slices[-5:]) == 20_000


def test_each_job_of_a_cluster_has_its_own_path(up, tmp_path):
    report = tmp_path / "life.json"
    lab = up(TREE + FREE, "--trace", tmp_path / "trace.json", "--report", report)
    lab.mpirun("-np", 4, *scene("late_sender"))
    lab.mpirun("-np", 2, "--host", "h2,h3", *scene("overlap"))
    errors = lab.verb("down").stderr
    assert "of job 1" in errors and "of job 2" in errors
    jobs = json.loads(report.read_text())["jobs"]
    assert [job["critical_path"][0]["name"] for job in jobs] == ["h1", "h3"]
