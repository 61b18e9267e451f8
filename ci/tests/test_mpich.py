"""Programs that are built with MPICH: their launch, their times and what is recorded of them."""

import csv
import functools
import json
import math
import shutil
from pathlib import Path

import pytest
from pytest import approx

from harness import AS_USER, PYTHON, before_verdict, call, copy_of_stage, lambdabed
from mpi_programs import FOLDER, SOURCES, Job, built
from timing import MICROSECOND, figures, in_job
from traced import FREE, nanoseconds, on_cluster

pytestmark = pytest.mark.skipif(not shutil.which("mpicc.mpich"),
                                reason="needs MPICH, from the package libmpich-dev")

LAB = """
    slots: 2
    cpu: {speed: unlimited, overhead: 2us}
    tree: [{fanout: 4, rate: 1Gbit, delay: 10us}]
"""
APART = ["--map-by", "node"]
EAGER_HEADERS = 13  # bytes: those of UCX's TCP, and the tag
PAYLOAD, FRAMING = 1448, 66  # of a full frame
SCALAPACK = next(Path("/usr/lib").glob("*/scalapack/mpich-tests"), None)


@functools.cache
def of_mpich(source, *flags):
    program = Path(FOLDER.name) / f"{Path(source).stem}{''.join(flags)}.mpich"
    compiler = ["mpicc.mpich", "-D_GNU_SOURCE"] if source.endswith(".c") else ["mpifort.mpich"]
    call(*compiler, "-O2", "-pthread", SOURCES / source, "-o", program, *flags)
    return program


def scene(name):
    return [of_mpich("causes.c"), name]


@pytest.fixture(scope="module")
def lab(up_for_module):
    return up_for_module(LAB)


def hosts_of(job):
    return " ".join(rank["host"] for rank in job.ranks)


def assert_refused(done, *words):
    for word in words:
        assert word in before_verdict(done.stderr)
    assert "verdict: failed\nlambdabed:   a job was refused: " in done.stderr


def eager(size):
    """Over two links, with a switch between them that forwards whole frames."""
    sent = size + EAGER_HEADERS
    on_wire = sent + FRAMING * math.ceil(sent / PAYLOAD)
    return (2 * 2 + 2 * 10) * MICROSECOND + (on_wire + min(on_wire, PAYLOAD + FRAMING)) * 8


def test_mpirun_runs_it_as_one_job_on_the_hosts_and_the_report_names_the_mpi(lab):
    job = Job(lab, "--strict", "-np", 5, of_mpich("size.c"))
    assert job.output == "5\n" and hosts_of(job) == "h0 h0 h1 h1 h2"
    assert job.report["jobs"][0]["mpi"].startswith("MPICH 4.")
    assert Job(lab, "-np", 1, built("size.c")).report["jobs"][0]["mpi"].startswith("Open MPI ")


@pytest.mark.parametrize("before", [["env", "A=1"], ["sh", "-c", '"$0"; true']])
def test_it_is_recognised_behind_another_program(lab, before):
    assert lab.mpirun("--strict", "-np", 2, *before, of_mpich("size.c")).stdout == "2\n"


def test_it_is_recognised_in_a_script(lab, tmp_path):
    (tmp_path / "job.sh").write_text(f"# not {built('size.c')}\nexec {of_mpich('size.c')}\n")
    assert lab.mpirun("--strict", "-np", 2, "sh", "job.sh", cwd=tmp_path).stdout == "2\n"


def test_where_it_is_hidden_the_refusal_names_a_command_that_works(lab):
    words, env = ["-np", 2, "sh", "-c", "$HIDDEN"], {"HIDDEN": str(of_mpich("size.c"))}
    assert_refused(lab.mpirun(*words, env=env, status=125), "another MPI", "mpirun.mpich")
    assert lab.exec("head", "mpirun.mpich", *words, env=env).stdout == "2\n"


@pytest.mark.long
@pytest.mark.parametrize("start", [["mpirun", "-np", 1], ["lambdabed", "exec", "h0", "--"]])
def test_a_lone_rank_without_job_times_is_named_in_the_verdict(run, start):
    done = run("star-2", "--strict", "--", *start, "sh", "-c", "$HIDDEN", status=123,
               env={"HIDDEN": str(of_mpich("size.c"))})
    assert done.stdout == "1\n" and "verdict: degraded" in done.stderr
    assert "has no job times; start it with mpirun.mpich" in done.stderr


@pytest.mark.long
def test_it_is_recognised_behind_mpi4py(lab, tmp_path):
    """A stand-in for the module, which is linked with MPICH as the real one would be."""
    (tmp_path / "mpi4py").mkdir()
    (tmp_path / "mpi4py/__init__.py").touch()
    shutil.copy(of_mpich("size.c", "-shared", "-fPIC"), tmp_path / "mpi4py/MPI.so")
    script = "import ctypes; ctypes.CDLL('mpi4' 'py/MPI' '.so').main(0, None)"
    job = Job(lab, "--strict", "-np", 3, PYTHON, "-B", "-c", script, cwd=tmp_path)
    assert job.output == "3\n" and len(job.ranks) == 3


def test_several_programs_have_their_own_hosts_and_variables(lab):
    show = ["sh", "-c", 'echo $PMI_RANK $(hostname) $A; exec "$0" >/dev/null', of_mpich("size.c")]
    done = lab.mpirun("--strict", "-np", 1, "--host", "h3", "-x", "A=a=b", *show, ":",
                      "-np", 2, "-x", "A=c", *show)
    assert sorted(done.stdout.splitlines()) == ["0 h3 a=b", "1 h0 c", "2 h0 c"]


@pytest.mark.long
def test_mpirun_on_a_host_keeps_its_own_traffic_off_the_links(run, tmp_path):
    done = run("star-2", "--strict", "--", "lambdabed", "exec", "h1", "--", "mpirun",
               of_mpich("size.c"))
    assert done.stdout.split() == ["2"]


def test_a_message_takes_the_formulas_time_by_any_call(lab):
    found = in_job(lab, "-np", 2, *APART, of_mpich("messages.c"), "calls")
    calls = ["blocking", "waited", "tested", "probed", "persistent"]
    assert found == dict.fromkeys(calls, approx(eager(1000), abs=2))


def test_within_a_host_a_short_message_costs_the_overhead_at_both_ends(lab):
    found = in_job(lab, "-np", 2, of_mpich("messages.c"), "calls")
    assert list(found.values()) == [4 * MICROSECOND] * 5


def test_a_long_wait_takes_few_turns_and_counts_for_its_call(lab):
    before = lab.status()["clock"]["turns"]
    receiver, late = Job(lab, "-np", 3, *APART, *scene("late_sender")).ranks[:2]
    assert lab.status()["clock"]["turns"] - before < 5000
    assert {name: call["count"] for name, call in receiver["calls"].items()} == {
        "MPI_Irecv": 10, "MPI_Wait": 10, "MPI_Recv": 10, "MPI_Barrier": 10}
    assert receiver["calls"]["MPI_Wait"]["seconds"] == approx(0.05, rel=0.02)
    assert late["compute_seconds"] == approx(0.05, rel=1e-3)


def test_threads_wait_side_by_side(lab):
    rank = Job(lab, "--strict", "-np", 2, *APART, *scene("threads")).ranks[0]
    assert rank["calls"]["MPI_Recv"]["seconds"] == approx(0.03, rel=0.01)
    assert rank["mpi_seconds"] == approx(0.02, rel=0.01)


def test_a_trace_has_the_messages_of_collectives_and_changes_no_time(lab, tmp_path):
    words = ["--strict", "-np", 4, *APART, of_mpich("sends.c")]
    plain, traced = Job(lab, *words).report["jobs"][0], on_cluster(lab, tmp_path, *words)
    assert traced.job["seconds"] == plain["seconds"]
    sends, receives = traced.named("message", "s"), traced.named("message", "f")
    assert [e["id"] for e in sends] == [e["id"] for e in receives]
    assert traced.named("message never received", "i") == []
    assert sum(e["args"]["bytes"] for e in sends) == sum(
        sum(rank["sent_to"].values()) for rank in traced.job["ranks"])
    assert [traced.call_around(e) for e in sends if e["args"]["bytes"] == 777] == ["MPI_Bcast"] * 3
    for rank in traced.job["ranks"]:
        spans = traced.spans_of(f"rank {rank['rank']} on {rank['host']}")
        assert (spans[0]["name"], spans[-1]["name"]) == ("MPI_Init", "MPI_Finalize")
        for span, following in zip(spans, spans[1:]):
            assert nanoseconds(span["ts"] + span["dur"]) == nanoseconds(following["ts"])


def test_the_critical_path_finds_the_late_rank(lab, tmp_path):
    traced = on_cluster(lab, tmp_path, "-np", 3, *APART, *scene("late_sender"))
    (kind, name), share = traced.shares().most_common(1)[0]
    assert name == "h1" and share > 0.95, kind


def test_a_profile_has_every_send_and_its_phase(lab, tmp_path):
    lab.mpirun("--profile", tmp_path / "p.csv", "-np", 4, *APART, of_mpich("sends.c"))
    lines = [line for line in (tmp_path / "p.csv").read_text().splitlines() if line[0] != "#"]
    rows = [{key: int(value) for key, value in row.items()} for row in csv.DictReader(lines)]
    assert [(r["src"], r["dst"], r["count"]) for r in rows if r["size"] == 100] == [
        (rank, (rank + 1) % 4, 5) for rank in range(4)]
    assert sorted(r["dst"] for r in rows if r["size"] == 777) == [1, 2, 3]  # the broadcast
    assert {((r["dst"] - r["src"]) % 4, r["phase"], r["count"]) for r in rows
            if r["size"] == 10000} == {(1, 1, 5), (3, 2, 5)}


@pytest.mark.long
def test_fortrans_calls_are_timed(lab):
    job = Job(lab, "--strict", "-np", 3, of_mpich("fortran.f90"))
    assert job.output == "passed\n" and job.ranks[0]["calls"]["MPI_Allreduce"]["count"] == 1
    assert job.ranks[1]["sent_to"]["2"] >= 400_000


@pytest.mark.long
@pytest.mark.parametrize("source", ["point_to_point.c", "collectives.c"])
def test_programs_get_the_right_data(lab, source):
    lab.mpirun("--strict", "-np", 4, of_mpich(source))


@pytest.mark.long
def test_a_put_takes_the_time_of_its_bytes(lab):
    found = in_job(lab, "-np", 2, *APART, of_mpich("messages.c"), "window")
    assert found == {"put": approx(eager(4 << 20), rel=0.01)}


@pytest.mark.long
def test_a_thread_sends_at_once_while_another_waits(lab):
    found = in_job(lab, "-np", 2, *APART, of_mpich("mpich.c"), "threads")
    assert found == {"round trip": approx(2 * eager(8), abs=4)}


@pytest.mark.long
def test_a_session_with_large_counts_is_timed(lab):
    job = Job(lab, "--strict", "-np", 2, *APART, of_mpich("mpich.c"), "session")
    assert job.ranks[1]["calls"]["MPI_Recv"] == {"count": 1, "seconds": approx(0.01, rel=0.02)}
    assert job.report["jobs"][0]["seconds"] > 0.01


@pytest.mark.long
def test_a_hosts_ranks_share_memory_and_accumulate_to_other_hosts(lab):
    assert in_job(lab, "-np", 6, of_mpich("mpich.c"), "windows") == {"neighbours": 2, "sum": 15}


@pytest.mark.long
@pytest.mark.skipif(not SCALAPACK, reason="needs the package scalapack-mpi-test")
def test_scalapacks_own_test_passes(lab, tmp_path):
    lines = ["'LU'", "'lab'", "'LU.out'", 6, 1, 60, 60, 1, 8, 1, 3, 1, 3, 1, 2, 2, 1.0, "F"]
    (tmp_path / "LU.dat").write_text("".join(f"{line}\n" for line in lines))  # one case, on 2 by 2
    job = Job(lab, "--strict", "-np", 4, *APART, SCALAPACK / "xdlu", cwd=tmp_path)
    assert " 0 tests completed and failed" in job.output and "PASSED" in job.output
    assert all(rank["sent_to"] for rank in job.ranks)


@pytest.mark.long
def test_runs_with_free_computation_repeat_exactly(run):
    links = "rate: 1Gbit, jitter: 5us, delay: 9us, loss: 1%"
    topology = FREE + f"slots: 2\ntree: [{{fanout: 4, {links}}}]"
    outputs = {run(topology, "--strict", "--", "mpirun", of_mpich("messages.c"), "exchange").stdout
               for _ in range(3)}
    assert len(outputs) == 1 and len(figures(outputs.pop())) == 8


@pytest.mark.long
def test_an_ordinary_user_gets_roots_times_on_a_torus(real_root, public_folder):
    (public_folder / "t.yaml").write_text(FREE + "shape: {kind: torus, sides: [3, 3], rate: 1Gbit}")
    words = [copy_of_stage(public_folder) / "bin/lambdabed", "run", "t.yaml", "--strict", "--",
             "mpirun", shutil.copy(of_mpich("messages.c"), public_folder), "exchange"]
    roots, users = (figures(call(*user, *words, cwd=public_folder).stdout)
                    for user in ([], [AS_USER]))
    assert roots == users and len(users) == 9


@pytest.mark.long
def test_packing_reductions_and_copies_within_a_host_are_charged(up):
    """Nothing else takes time here, and no core goes through 4 MiB in 40 microseconds."""
    cluster = up("{slots: 2, cpu: {overhead: 0us}, tree: [{fanout: 2, rate: unlimited}]}")
    found = in_job(cluster, "-np", 2, *APART, of_mpich("messages.c"), "inner-work")
    assert min(found["MPI_Send"], found["MPI_Allreduce"]) > 40 * MICROSECOND
    size = 4 << 20
    assert in_job(cluster, "-np", 2, of_mpich("messages.c"), "sizes", size)[
        str(size)] > 40 * MICROSECOND
    found = in_job(cluster, "-np", 2, *APART, of_mpich("mpich.c"), "large-counts")
    assert min(found["MPI_Allreduce_c"], found["MPI_Alltoall_c"]) > 40 * MICROSECOND
    assert found["MPI_Op_create_c"] > 900 * MICROSECOND  # Its function works for 1 ms.


@pytest.mark.long
def test_the_planner_gives_it_a_circuit_between_leaves(up):
    cluster = up(FREE + "tree: [{fanout: 2, rate: 400Mbit}, {fanout: 2, rate: 50Mbit}]\n"
                 "optical: {attach: leaves, rate: 400Mbit, setup: 1ms}")
    job = Job(cluster, "--strict", *scene("stream"))
    sent = 8 << 20
    assert job.bytes["optical"] > sent and job.report["jobs"][0]["seconds"] < sent * 8 / 50e6 / 2


@pytest.mark.long
def test_it_is_told_what_needs_our_btl(run):
    done = run("hybrid-16", "--", "mpirun", "-np", 2, of_mpich("size.c"),
               env={"OMPI_MCA_btl_lambda_compress": "zstd"})
    assert "circuits at hosts need our BTL" in done.stderr
    assert "btl_lambda_compress has no effect on MPICH" in done.stderr


@pytest.mark.parametrize("verb, words, cause", [
    ("mpirun", ["--mca", "btl_lambda_compress", "off"], "btl_lambda_compress is a parameter"),
    ("mpirun", ["-np", 1, "-x", "UCX_TLS=sm,tcp"], "UCX_TLS is 'sm,tcp'"),
    ("mpirun", ["-np", 1, "env", "LD_PRELOAD="], "has lost mpich.so"),
    ("submit", ["-n", 2], "the scheduler and the debugger need"),
])
def test_what_would_give_a_wrong_time_is_refused(lab, verb, words, cause):
    assert_refused(lab.verb(verb, *words, of_mpich("size.c"), status=125), cause)


def test_open_mpis_program_is_refused_by_hydra(run):
    assert_refused(run("star-2", "--", "mpirun.mpich", built("size.c"), status=None),
                   "mpirun.openmpi")


@pytest.mark.long
def test_the_verdict_sees_other_networks_and_hidden_failures(run):
    done = run("star-2", "--strict", "--", "mpirun", "-x", "UCX_NET_DEVICES=mgmt0",
               *scene("ping_pong"), status=123)
    assert "over the management network" in done.stderr
    done = run("star-2", "--strict", "--", "sh", "-c", 'mpirun "$@" | cat', "-", *scene("killed"),
               status=123)
    assert "an mpirun ended with exit status" in done.stderr and "MPI_Finalize" in done.stderr


@pytest.mark.long
def test_compare_sets_the_two_mpis_side_by_side(root, tmp_path):
    shutil.copy(built("causes.c"), tmp_path / "causes.openmpi")
    shutil.copy(of_mpich("causes.c"), tmp_path / "causes.mpich")
    lambdabed("compare", "star-2", "env.MPI=openmpi,mpich", "cpu.speed=unlimited", "--repeats", 1,
              "--output", "both", "--", "sh", "-c", "mpirun ./causes.$MPI ping_pong", cwd=tmp_path)
    runs = json.loads((tmp_path / "both.json").read_text())["runs"]
    assert [run["verdict"] for run in runs] == ["ok", "ok"]
    assert runs[1]["value"] == approx(runs[0]["value"], rel=0.3)
    reports = [json.loads(path.read_text()) for path in (tmp_path / "both.runs").rglob("*.json")]
    assert {report["jobs"][0]["mpi"].split()[0] for report in reports} == {"Open", "MPICH"}
