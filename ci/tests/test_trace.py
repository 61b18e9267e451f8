"""`--trace` and each rank's time by call. test_critical_path.py has the critical path."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from subprocess import CompletedProcess

import pytest

import harness
from mpi_programs import Job, built
from traced import BTLS, FREE, Traced, nanoseconds, on_cluster, scene

STAR = "tree: [{fanout: 4, rate: 100Mbit}]\n" + FREE
each_btl = pytest.mark.parametrize("btl", BTLS)


@pytest.fixture(scope="module")
def lab(up_for_module):
    return up_for_module(STAR)


@each_btl
def test_every_report_has_each_rank_s_time_by_call(lab, btl):
    job = Job(lab, "-np", 4, *BTLS[btl], *scene("late_sender"))
    receiver, late = job.ranks[:2]
    assert {name: call["count"] for name, call in receiver["calls"].items()} == {
        "MPI_Irecv": 10, "MPI_Wait": 10, "MPI_Recv": 10, "MPI_Barrier": 10}
    assert receiver["calls"]["MPI_Wait"]["seconds"] == pytest.approx(0.05, rel=0.02)
    assert late["compute_seconds"] == pytest.approx(0.05, rel=1e-3)
    for rank in job.ranks:
        in_calls = sum(call["seconds"] for call in rank["calls"].values())
        assert rank["mpi_seconds"] == pytest.approx(in_calls)
    assert max(r["compute_seconds"] + r["mpi_seconds"] for r in job.ranks) == pytest.approx(
        job.report["jobs"][0]["seconds"])
    assert "timeline" not in job.report and "critical_path" not in job.report["jobs"][0]


def test_threads_that_wait_side_by_side_count_once_in_the_rank_s_time(lab):
    rank = Job(lab, "-np", 2, *scene("threads")).ranks[0]
    assert rank["calls"]["MPI_Recv"]["seconds"] == pytest.approx(0.03, rel=0.01)
    assert rank["mpi_seconds"] == pytest.approx(0.02, rel=0.01)


def test_fortran_s_calls_are_timed(lab):
    assert Job(lab, "-np", 2, built("fortran.f90")).ranks[0]["calls"]["MPI_Allreduce"]["count"] == 1


def test_stock_tcp_has_a_traffic_matrix(lab):
    ranks = Job(lab, "-np", 3, *BTLS["tcp"], *scene("stream")).ranks
    assert [rank["sent_to"] for rank in ranks] == [{"2": 8 * 2**20}, {}, {"0": 8}]


@each_btl
def test_tracing_changes_no_time(lab, tmp_path, btl):
    words = ["-np", 4, *BTLS[btl], "lambdabed-poisson"]
    plain = Job(lab, *words).report["jobs"][0]
    traced = on_cluster(lab, tmp_path, *words).job
    assert traced["seconds"] == plain["seconds"]
    assert [r["calls"] for r in traced["ranks"]] == [r["calls"] for r in plain["ranks"]]


@each_btl
def test_the_trace_has_the_report_s_calls_and_bytes(lab, tmp_path, btl):
    traced = on_cluster(lab, tmp_path, "-np", 4, *BTLS[btl], "lambdabed-poisson")
    for rank in traced.job["ranks"]:
        spans = traced.spans_of(f"rank {rank['rank']} on {rank['host']}")
        assert (spans[0]["name"], spans[-1]["name"]) == ("MPI_Init", "MPI_Finalize")
        for span, following in zip(spans, spans[1:]):
            assert nanoseconds(span["ts"] + span["dur"]) == nanoseconds(following["ts"])
        for name, call in rank["calls"].items():
            own = [span["dur"] for span in spans if span["name"] == name]
            assert (len(own), sum(own) / 1e6) == (call["count"], pytest.approx(call["seconds"]))
    sends, receives = traced.named("message", "s"), traced.named("message", "f")
    assert [e["id"] for e in sends] == [e["id"] for e in receives]
    assert sum(e["args"]["bytes"] for e in sends) == sum(
        sum(rank["sent_to"].values()) for rank in traced.job["ranks"])
    assert traced.named("message never received", "i") == []


def test_a_link_s_load_adds_up_to_its_bytes_and_shows_its_bursts(lab, tmp_path):
    traced = on_cluster(lab, tmp_path, "-np", 2, *BTLS["lambda"], *scene("late_receiver"))
    samples = [(e["ts"], e["args"]["load to s0 (%)"], e["args"]["queue to s0 (bytes)"])
               for e in traced.named("h0-s0", "C") if "load to s0 (%)" in e["args"]]
    spans = [(after[0] - time, load) for (time, load, _), after in zip(samples, samples[1:])]
    busy = sum(length * load / 100 for length, load in spans)
    carried = traced.report["links"][0]["directions"][0]["bytes"]
    assert busy * 100 / 8 == pytest.approx(carried, rel=0.002)
    full = sum(length for length, load in spans if load > 99)
    assert full > 0.95 * busy and busy / 1e6 < 0.5 * traced.job["seconds"]
    assert max(queue for _, _, queue in samples) > 200_000


@each_btl
def test_each_message_goes_from_its_send_to_the_call_that_completes_its_receive(lab, tmp_path, btl):
    traced = on_cluster(lab, tmp_path, "-np", 2, *BTLS[btl], *scene("receives"))
    sends = {e["id"]: e for e in traced.named("message", "s")}
    assert {traced.call_around(send) for send in sends.values()} == {"MPI_Send"}
    assert [(sends[e["id"]]["args"]["bytes"], traced.call_around(e))
            for e in traced.named("message", "f")] == [
        (3, "MPI_Recv"), (2, "MPI_Waitany"), (1, "MPI_Wait"), (4, "MPI_Waitall"),
        (5, "MPI_Waitsome"), (7, "MPI_Sendrecv"), (6, "MPI_Mrecv"), (9, "MPI_Recv"),
        (8, "MPI_Wait")]


def test_a_polling_loop_is_a_few_events_with_their_count(lab, tmp_path):
    traced = on_cluster(lab, tmp_path, "-np", 3, *scene("late_for_a_poller"))
    tests = traced.named("MPI_Test")
    assert len(tests) <= 100
    count = sum(e.get("args", {}).get("calls", 1) for e in tests)
    assert count == traced.job["ranks"][0]["calls"]["MPI_Test"]["count"] > 100_000


def test_the_choice_of_codec_is_traced_when_it_changes(lab, tmp_path):
    traced = on_cluster(lab, tmp_path, "-np", 2, "--mca", "btl_lambda_compress", "lz4",
                        "--mca", "btl_lambda_filter", "delta8", *scene("stream"))
    (choice,) = [e["args"] for e in traced.named("codec", "i")]
    assert (choice["codec"], choice["to"]) == ("lz4+delta8", 1)
    assert choice["packed"] < choice["bytes"] / 10


def found_by_the_scheduler(lab, *options):
    return lab.verb("submit", *options, "-n", 2, *scene("deadlock"), status=122)


def ended_by_the_user(lab, *options):
    """--timeout sends the same signal, but on a busy machine it may do so during the launch."""
    job = lab.background("mpirun", *options, "-np", 2, *scene("deadlock"))
    assert [job.stdout.readline() for _ in range(2)] == ["receiving\n"] * 2
    lab.exec("h2", "sleep", 0.2)
    job.terminate()
    output, errors = job.communicate(timeout=harness.TIMEOUT)
    assert "verdict: failed" in errors
    return CompletedProcess(job.args, job.returncode, output, errors)


@pytest.mark.parametrize("end", [found_by_the_scheduler, ended_by_the_user])
def test_a_deadlocked_job_leaves_a_trace_that_shows_why(lab, tmp_path, end):
    traced = Traced(tmp_path, lambda *options: end(lab, *options))
    assert [e["args"] for e in traced.named("MPI_Recv")] == [{"unfinished": True}] * 2
    assert min(e["dur"] for e in traced.named("MPI_Recv")) > 100_000
    (lost,) = traced.named("message never received", "i")
    assert lost["args"] == {"to": 1, "tag": 7, "bytes": 8}
    assert "critical_path" not in traced.job and len(traced.report["timeline"]["threads"]) == 2


def test_a_command_that_times_out_leaves_a_trace(lab, tmp_path):
    lab.mpirun("--trace", tmp_path / "trace.json", "--timeout", "100ms", "sleep", 1000, status=124)
    assert "traceEvents" in json.loads((tmp_path / "trace.json").read_text())


def test_a_killed_rank_s_last_moments_are_in_the_trace(lab, tmp_path):
    traced = on_cluster(lab, tmp_path, "-np", 2, *scene("killed"), status=137)
    *_, barrier, last = traced.spans_of("rank 1 on h1")
    assert (barrier["name"], last["name"]) == ("MPI_Barrier", "compute")
    assert last["dur"] == pytest.approx(10_000, abs=10)
    assert traced.spans_of("rank 0 on h0")[-1]["args"] == {"unfinished": True}


def test_two_commands_trace_at_once_and_each_gets_its_own_job(lab, tmp_path):
    first = lab.background("mpirun", "--trace", tmp_path / "first.json", "--host", "h2,h3",
                           "sh", "-c", f"echo; read line || true; exec {built('causes.c')} overlap",
                           stdin=-1)
    assert first.stdout.readline() == "\n"
    second = on_cluster(lab, tmp_path, "--host", "h0,h1", *scene("overlap"))
    errors = first.communicate("\n", timeout=harness.TIMEOUT)[1]
    assert "computing on h1" in second.errors and "computing on h3" in errors
    assert "on h0" not in (tmp_path / "first.json").read_text()


def otf2_events(path):
    printed = harness.call("otf2-print", "-Werror", path)
    assert printed.stderr == ""
    return [line for line in printed.stdout.splitlines() if re.match(r"[A-Z_]+ +\d+ +\d+", line)]


def test_otf2_has_the_same_calls_and_messages(lab, tmp_path):
    words = ["-np", 4, "--mca", "btl_lambda_compress", "lz4", "lambdabed-poisson"]
    chrome = on_cluster(lab, tmp_path, *words)
    lab.mpirun("--trace", tmp_path / "out.otf2", "-np", 2, *scene("killed"), status=137)
    assert otf2_events(tmp_path / "out.otf2")
    lab.mpirun("--trace", tmp_path / "out.otf2", *words)  # It replaces the older one.
    events = otf2_events(tmp_path / "out.otf2")
    kinds = Counter(line.split()[0] for line in events)
    assert kinds["MPI_SEND"] == kinds["MPI_RECV"] == len(chrome.named("message", "s"))
    assert kinds["ENTER"] == kinds["LEAVE"] and kinds["METRIC"] and kinds["PARAMETER_STRING"]
    entered = Counter(re.findall(r'^ENTER .*Region: "(MPI_\w+)"', "\n".join(events), re.M))
    assert entered == Counter(e["name"] for e in chrome.events if e["name"].startswith("MPI_"))
    pairs = [Counter((line.split()[1], re.search(r'"thread 0" <(\d+)>', line)[1])[::step]
                     for line in events if line.startswith(kind))
             for kind, step in (("MPI_SEND", 1), ("MPI_RECV", -1))]
    assert pairs[0] == pairs[1]
    assert set(os.listdir(tmp_path)) == {"out", "out.def", "out.otf2", "report.json", "trace.json"}


def test_a_run_without_a_job_has_a_valid_trace(run, tmp_path):
    run("star-2", "--trace", tmp_path / "idle.otf2", "--", "true")
    assert otf2_events(tmp_path / "idle.otf2") == []


@pytest.mark.parametrize("words, complaint", [
    (["--trace", "solver"], "end it in .json"),
    (["--trace", "solver.otf2"], "would replace 'solver'"),
    (["--trace", "results.otf2"], "would replace 'results'"),
    (["--trace", "missing/t.json"], "cannot write the trace"),
    (["--trace", "t.json", "--report", "./t.json"], "give each a file of its own"),
])
def test_a_bad_path_is_refused_before_anything_starts(run, tmp_path, words, complaint):
    (tmp_path / "solver").write_text("precious")
    (tmp_path / "results").mkdir()
    (tmp_path / "results/notes.txt").write_text("precious")
    (tmp_path / "results.otf2").touch()
    refused = run("star-2", *words, "--", "echo", "started", cwd=tmp_path, status=125)
    assert complaint in refused.stderr and refused.stdout == ""
    for name in "solver", "results/notes.txt":
        assert (tmp_path / name).read_text() == "precious"


def test_a_trace_that_outgrows_its_room_ends_early_and_harms_no_job(real_root, tmp_path):
    small = tmp_path / "small"
    small.mkdir()
    mounted = ["unshare", "--mount", "sh", "-c",
               'mount -t tmpfs -o size=16m none "$TMPDIR" && exec "$@"', "sh"]
    cut = Traced(tmp_path, lambda *asks: harness.call(
        *mounted, harness.COMMAND, "run", "star-2", *asks, "--", "mpirun", "-np", 1,
        *scene("flood"), env={"TMPDIR": str(small)}, status=125))
    assert "the trace ends early" in cut.errors and "verdict: ok" in cut.errors
    assert cut.job["ranks"][0]["calls"]["MPI_Send"]["count"] == 1_000_000
    assert "critical_path" not in cut.job


def test_a_rank_with_a_limit_on_files_is_not_killed_by_its_trace(lab, tmp_path):
    cut = on_cluster(lab, tmp_path, "-np", 1, *scene("flood_with_small_files"), status=125)
    assert "the trace ends early" in cut.errors
    assert cut.job["ranks"][0]["calls"]["MPI_Send"]["count"] == 1_000_000


def test_a_reader_that_leaves_early_costs_neither_the_trace_nor_the_report(lab, tmp_path):
    done = harness.call("sh", "-c", '"$@" | true', "sh", harness.COMMAND, "mpirun", "--name",
                        lab.name, "--trace", "-", "--report", tmp_path / "report.json",
                        "-np", 2, *scene("overlap"))
    copy = Path(re.search(r"Broken pipe; it is in (\S+) instead", done.stderr)[1])
    events = json.loads(copy.read_text())["traceEvents"]
    copy.unlink()
    assert events and json.loads((tmp_path / "report.json").read_text())["jobs"][0]["critical_path"]


def test_memory_does_not_grow_with_the_trace(lab, tmp_path):
    """Two million calls make a recording of 160 MB, and more rows than a timeline holds."""
    report = tmp_path / "report.json"
    peak = ["/usr/bin/time", "-f", "peak %M"]
    done = harness.call(*peak, harness.COMMAND, "mpirun", "--name", lab.name, "--report", report,
                        "--trace", "/dev/null", "-np", 2, *peak, *scene("flood"))
    peaks = [int(kib) for kib in re.findall(r"peak (\d+)", done.stderr)]
    assert len(peaks) == 3 and max(peaks) < 60_000
    assert report.stat().st_size < 10e6 and json.loads(report.read_text())["timeline"]["threads"]
