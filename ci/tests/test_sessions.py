"""MPI 4's sessions, for which Open MPI 5 calls no hook, and its other new calls."""

import csv

import pytest

import harness
from mpi_programs import Job, built, parameters
from traced import BTLS, FREE, on_cluster

pytestmark = pytest.mark.skipif(not harness.OPEN_MPI_5, reason="Open MPI 4.1 has no sessions")
each_btl = pytest.mark.parametrize("btl", BTLS)

RELAYS = FREE + """
tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
optical: {rate: 1Gbit, circuits: 1, connect: [[h1, h2]]}
"""
PAUSE = 0.01
EXCHANGED = 400004  # bytes
DEADLOCK = 122


@pytest.fixture(scope="module")
def lab(up_for_module):
    return up_for_module(RELAYS)


def scene(name):
    return [built("sessions.c"), name]


def passed(lab, *words):
    job = Job(lab, *words)
    assert job.output == "passed\n" and job.report["fidelity"]["verdict"] == "ok"
    assert len(job.report["jobs"]) == 1
    return job


def counts(rank):
    return {name: call["count"] for name, call in rank["calls"].items()}


@each_btl
def test_a_program_of_sessions_alone_is_timed_and_repeats(lab, btl):
    first, second = (passed(lab, *BTLS[btl], *scene("alone")) for _ in range(2))
    assert first.report["jobs"][0]["seconds"] == pytest.approx(
        second.report["jobs"][0]["seconds"], rel=0.001)
    for rank in first.ranks:
        assert rank["compute_seconds"] == pytest.approx(PAUSE, rel=1e-3)
        assert "MPI_Session_init" not in rank["calls"]
        assert rank["sent_to"][str(3 - rank["rank"])] == pytest.approx(EXCHANGED, abs=100)
    assert first.ranks[0]["calls"]["MPI_Waitall"]["seconds"] > EXCHANGED * 8 / 100e6


def test_their_messages_are_compressed_and_relayed(lab):
    job = passed(lab, *parameters(compress="zstd"), *scene("alone"))
    assert job.total("payload_bytes") > 2 * job.total("wire_bytes")
    assert job.total("relayed_bytes") > 0


@each_btl
def test_they_are_profiled_and_traced(lab, tmp_path, btl):
    traced = on_cluster(lab, tmp_path, "--profile", tmp_path / "p.csv", *BTLS[btl], *scene("alone"))
    with open(tmp_path / "p.csv") as file:
        rows = list(csv.DictReader(line for line in file if not line.startswith("#")))
    assert sorted((row["src"], row["dst"]) for row in rows if row["size"] == "400000") == [
        ("0", "3"), ("1", "2"), ("2", "1"), ("3", "0")]
    spans = traced.spans_of("rank 0 on h0")
    assert (spans[0]["name"], spans[-1]["name"]) == ("MPI_Session_init", "MPI_Session_finalize")
    assert len(traced.named("message", "f")) == sum(int(row["count"]) for row in rows)
    assert traced.shares()


def test_a_window_works_in_a_session(lab):
    passed(lab, *scene("window"))


def test_a_rank_that_has_ended_its_session_still_relays(lab):
    job = passed(lab, *BTLS["lambda"], *scene("early"))
    assert job.ranks[1]["relayed_bytes"] > 2 * EXCHANGED * 0.8 and job.total("resent_bytes") == 0


@each_btl
def test_a_job_lasts_as_long_as_a_session_around_mpi_init(lab, btl):
    for rank in passed(lab, *BTLS[btl], *scene("around")).ranks:
        assert rank["compute_seconds"] == pytest.approx(2 * PAUSE, rel=1e-3)
        assert counts(rank).items() >= {"MPI_Init": 1, "MPI_Finalize": 1, "MPI_Waitall": 2}.items()


def test_sessions_within_mpi_init_add_no_time(lab):
    job = passed(lab, *scene("within"))
    assert job.report["jobs"][0]["seconds"] == pytest.approx(3 * PAUSE, rel=1e-3)
    assert counts(job.ranks[0]) == {"MPI_Session_init": 3, "MPI_Session_finalize": 3}


@each_btl
def test_a_job_whose_mpi_starts_again_is_counted_whole(lab, btl):
    for rank in passed(lab, *BTLS[btl], *scene("again")).ranks:
        assert counts(rank)["MPI_Waitall"] == 2
        assert rank["sent_to"][str(3 - rank["rank"])] == pytest.approx(2 * EXCHANGED, abs=200)


def test_a_deadlock_in_a_session_is_reported(lab):
    errors = lab.verb("submit", "-n", 4, *scene("deadlock"), status=DEADLOCK).stderr
    assert ("[0] waits in MPI_Recv for a message from rank 3 (tag 2) on ends\n"
            "    unmatched: 4 bytes from rank 3 (tag 1) on ends; only the tag differs\n") in errors


@each_btl
def test_the_new_calls_of_mpi_4_are_timed_and_traced(lab, tmp_path, btl):
    traced = on_cluster(lab, tmp_path, "-np", 2, *BTLS[btl], *scene("calls"))
    sender, receiver = traced.job["ranks"]
    assert counts(sender) == {"MPI_Psend_init": 1, "MPI_Pready": 4, "MPI_Isendrecv": 1,
                              "MPI_Allreduce_init": 1, "MPI_Start": 4, "MPI_Wait": 5,
                              "MPI_Request_free": 2}
    assert sender["compute_seconds"] == pytest.approx(4 * PAUSE, rel=1e-3)
    assert receiver["calls"]["MPI_Parrived"]["seconds"] > PAUSE
    assert sender["sent_to"]["1"] == pytest.approx(400000, abs=200)
    sends = traced.named("message", "s")
    assert sum(send["args"]["bytes"] == 100000 for send in sends) == 4
    assert traced.report["fidelity"]["verdict"] == "ok"
