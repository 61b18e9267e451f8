"""The run report: its numbers, and that it is written whatever becomes of the command."""

import json
import re
import signal
from pathlib import Path

import pytest

from harness import COMMAND, OPEN_MPI_5, TIMEOUT, PYTHON, STRANGER, Cluster, bytes_by_kind, call
from mpi_programs import scene

JOB = "lambdabed-pingpong --size 100kB --iterations 5 --warmup 0".split()
PAYLOAD = 5 * 100_000  # each way
EXACT_STAR = "name: star-2\ntree: [{fanout: 2, rate: 100Mbit}]\ncpu: {speed: unlimited}"
FRAME, SEGMENT = 1514, 1448


@pytest.fixture
def path(tmp_path):
    return tmp_path / "r.json"


def read(path):
    return json.loads(path.read_text())


def test_a_run_reports_its_jobs_and_links(run, path):
    script = 'mpirun --mca btl_lambda_compress off "$@" && mpirun --mca btl self,tcp "$@"'
    run(EXACT_STAR, "--report", path, "--", "sh", "-c", script, "sh", *JOB)
    report = read(path)
    assert (report["format"], report["exit_status"], report["dilation"]) == (1, 0, 1)
    assert report["fidelity"] == {"verdict": "ok", "reasons": []}
    assert report["topology"]["name"] == "star-2"
    assert list(report) == [
        "format", "exit_status", "wall_seconds", "seconds", "dilation", "fidelity", "plan",
        "datapath", "topology", "links", "link_changes", "events", "circuit_spans", "provenance",
        "schedule", "jobs"]
    assert [report[key] for key in ("link_changes", "events", "circuit_spans", "schedule")] == [
        [], [], [], None]
    assert report["provenance"]["command"][-len(JOB):] == JOB

    ours, stock = report["jobs"]
    # Each of the ten messages waits a frame's time in the switch. The rest is for handshakes.
    line_time = (2 * PAYLOAD * FRAME / SEGMENT + 10 * FRAME) * 8 / 100e6
    assert all(line_time < job["seconds"] < 1.03 * line_time for job in (ours, stock))
    assert ours["seconds"] + stock["seconds"] < report["seconds"] <= report["wall_seconds"]
    assert [(rank["rank"], rank["host"]) for rank in stock["ranks"]] == [(0, "h0"), (1, "h1")]
    assert ours["ranks"][0]["payload_bytes"] >= PAYLOAD and stock["ranks"][0]["wire_bytes"] is None

    links = {link["name"]: link for link in report["links"]}
    assert list(links) == ["h0-s0", "h1-s0", "h0-head", "h1-head"]
    sent, received = links["h0-s0"]["directions"]
    assert (sent["from"], sent["to"], received["from"]) == ("h0", "s0", "s0")
    assert sent["bytes"] == pytest.approx(2 * PAYLOAD * FRAME / SEGMENT, 0.02) and not sent["drops"]
    assert links["h0-s0"]["bytes"] == sent["bytes"] + received["bytes"]
    assert 0 < bytes_by_kind(report["links"])["management"] < PAYLOAD


def test_mpirun_reports_its_own_share_and_down_the_whole(up, tmp_path, path):
    cluster = up(EXACT_STAR, "--report", "whole.json", cwd=tmp_path)
    cluster.mpirun(*JOB)
    done = cluster.mpirun("--report", path, "--report-bindings", *JOB)
    assert ("Rank 0 is not bound" if OPEN_MPI_5 else "MCW rank") in done.stderr
    assert "cannot write" in cluster.mpirun("--report", tmp_path, "true", status=125).stderr
    assert not (tmp_path / "whole.json").exists()
    cluster.verb("down", cwd="/")
    share, whole = read(path), read(tmp_path / "whole.json")
    assert (len(share["jobs"]), len(whole["jobs"])) == (1, 2) and whole["exit_status"] is None
    assert share["jobs"][0] == whole["jobs"][1]
    assert (whole["provenance"]["command"], whole["provenance"]["environment"]) == (None, None)
    assert share["links"][0]["bytes"] / whole["links"][0]["bytes"] == pytest.approx(0.5, 0.01)


@pytest.mark.parametrize("topology, options", [
    ("tree: [{fanout: 2, rate: 1Gbit, delay: 50ms}]", []),
    ("tree: [{fanout: 3, rate: 100Mbit}]\nawg: {}", ["--mca", "btl_lambda_path", "awg"]),
    ("tree: [{fanout: 2, rate: 100Mbit, loss: 10%}]\nseed: 3\ncpu: {speed: unlimited}",
     ["--mca", "btl_lambda_compress", "off"])],
    ids=["tree", "ring", "loss"])
def test_the_frames_that_follow_a_jobs_end_are_in_its_report(up, path, topology, options):
    def emulated(links):
        return {link["name"]: link["bytes"] for link in links if link["kind"] != "management"}

    def counters():
        return emulated(json.loads(cluster.verb("counters", "--json").stdout)["links"])

    cluster = up(topology)
    before = counters()
    cluster.mpirun("--report", path, "-np", 2, *options, "lambdabed-pingpong", "--size", 8,
                   "--iterations", 1, "--warmup", 0)
    cluster.exec("h0", "sleep", 0.5)
    carried = {name: total - before[name] for name, total in counters().items()}
    assert emulated(json.loads(path.read_text())["links"]) == carried


@pytest.mark.parametrize(
    "words, status, reason", [
        (["--", "false"], 1, "ended with exit status 1"),
        (["--timeout", "0.1", "--", "sleep", "1000"], 124, "timed out"),
        (["--", "no-such-program"], 127, "could not be started"),
    ]
)
def test_a_failed_command_is_reported(run, path, words, status, reason):
    done = run("star-2", "--report", path, *words, status=status)
    assert (read(path)["exit_status"], read(path)["jobs"]) == (status, [])
    assert read(path)["fidelity"]["verdict"] == "failed"
    assert f"verdict: failed\nlambdabed:   the command {reason}" in done.stderr


@pytest.mark.parametrize("words, reason", [
    (["mpirun", "-np", 3, "true"], "an mpirun ended with exit status 1"),
    (["mpirun", "--no-such-option", "true"],
     f"an mpirun ended with exit status {213 if OPEN_MPI_5 else 1}"),
    (["/usr/bin/mpirun", "no-such-program"], "an mpirun ended with exit status"),
    (["mpirun", *scene("die")], "in 1 of 1 MPI jobs, a rank did not reach MPI_Finalize"),
])
def test_a_failed_job_shows_through_a_pipe(run, path, words, reason):
    run("star-2", "--strict", "--report", path, "--", "sh", "-c", '"$@" | cat', "sh", *words,
        status=123)
    fidelity = read(path)["fidelity"]
    assert fidelity["verdict"] == "failed" and reason in "\n".join(fidelity["reasons"])


def test_a_deadlocked_job_has_failed(up, path):
    wait = "from mpi4py import MPI; MPI.COMM_WORLD.recv()"
    up("star-2").verb("submit", "--report", path, "-n", 2, PYTHON, "-c", wait, status=122)
    fidelity = read(path)["fidelity"]
    assert fidelity["verdict"] == "failed" and "deadlocked" in fidelity["reasons"][0]


def test_one_jobs_failure_is_not_held_against_the_next(up):
    cluster = up("star-2")
    assert "verdict: failed" in cluster.mpirun("false", status=1).stderr
    assert "verdict: ok" in cluster.mpirun("true").stderr
    assert "verdict: ok" in cluster.mpirun("--version").stderr


@pytest.mark.parametrize("ending, number", [("signal", signal.SIGINT), ("down", signal.SIGTERM)])
def test_an_interrupted_command_is_reported(lambdabed, root, path, ending, number):
    cluster = Cluster()
    command = ["sh", "-c", "echo; exec sleep 1000"]
    starter = cluster.background("run", "star-2", "--report", path, "--", *command)
    starter.stdout.readline()
    starter.send_signal(number) if ending == "signal" else cluster.verb("down")
    assert starter.wait(TIMEOUT) == read(path)["exit_status"] == 128 + number


def test_an_older_report_outlives_a_failed_start(up, path):
    path.write_text("older")
    up("star-2").verb("run", "star-2", "--report", path, "--", "true", status=125)
    assert path.read_text() == "older" and list(path.parent.iterdir()) == [path]


def test_a_report_is_written_with_the_users_rights_only(real_root, run, public_folder):
    roots = public_folder / "roots"
    roots.write_text("older")
    (public_folder / "r.json").symlink_to(roots)
    words = ["--report", public_folder / "r.json", "--", "true"]
    assert "denied" in run("star-2", *words, env={"SUDO_UID": str(STRANGER)}, status=125).stderr
    assert roots.read_text() == "older"
    run("star-2", *words)
    assert read(roots)["format"] == 1


def test_a_users_report_may_go_to_roots_pipe(real_root, run):
    done = run("star-2", "--report", "/dev/stdout", "--", "true", env={"SUDO_UID": str(STRANGER)})
    assert json.loads(done.stdout)["format"] == 1


def test_a_report_takes_its_place_in_redirected_output(up, path):
    cluster = up("star-2", "--report", "-")
    script = '{ "$@" -np 1 echo first; echo last; } >r.json'
    for name in ("-", "/dev/stdout", "/dev/fd/1"):
        words = [COMMAND, "mpirun", "--name", cluster.name, "--report", name]
        call("sh", "-c", script, "sh", *words, cwd=path.parent)
        first, *report, last = path.read_text().splitlines()
        assert (first, json.loads("".join(report))["format"], last) == ("first", 1, "last")
    assert json.loads(cluster.verb("down").stdout)["exit_status"] is None


def test_a_report_whose_folder_has_gone_is_rescued(run, tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    done = run("star-2", "--report", folder / "r.json", "--", "rmdir", folder, status=125)
    rescued = Path(re.search(r"it is in (\S+) instead", done.stderr)[1])
    assert read(rescued)["exit_status"] == 0
    rescued.unlink()
