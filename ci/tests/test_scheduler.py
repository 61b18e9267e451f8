"""`submit`, `jobs`, `cancel` and `scheduler`."""

import json
import os
import re
import select
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import chromium
import harness
from harness import PYTHON
from mpi_programs import built, parameters, scene
from submitted import (
    Submitted, held_until, line_of, listed, mistakes, schedule_in, shared, wait_until_stopped,
)

RANK_AGENT = "odls_base_exec_agent" if harness.OPEN_MPI_5 else "orte_fork_agent"
LAB = """
tree: [{fanout: 2, rate: 100Mbit}, {fanout: 2, rate: 100Mbit}]
optical: {rate: 1Gbit, circuits: 1, connect: [[h1, h2]]}
"""
TCP = ["--mca", "btl", "self,tcp"]
DEADLOCK = 122


@pytest.fixture(scope="module")
def cluster(up_for_module):
    return up_for_module(LAB)


@pytest.fixture
def lab(cluster):
    yield cluster
    if left := listed(cluster):
        cluster.verb("cancel", *left, status=None)
    cluster.verb("scheduler", "--policy", "gang", "--quantum", "100ms")


@pytest.fixture(scope="module")
def exact(up_for_module):
    """Computation is free, and a job that sends nothing takes every other time slice."""
    cluster = up_for_module("{cpu: {speed: unlimited}, tree: [{fanout: 2, rate: 100Mbit}]}",
                            "--quantum", "10ms")
    other = Submitted(cluster, "-n", 2, "sleep", 100000)
    other.wait_until_it_is("running")
    yield cluster
    other.kill()


def services():
    return built("services.c", library="lambdabed-gang")


def forever(lab, ranks, **options):
    job = Submitted(lab, "-n", ranks, shared(), "laps", **options)
    job.wait_for("begun")
    return job


def test_an_endless_computation_that_is_free_can_be_ended(up):
    cluster = up("{cpu: {speed: unlimited}, tree: [{fanout: 2, rate: 100Mbit}]}")
    done = cluster.verb("submit", "-n", 1, "--timeout", "1s", "sh", "-c", "while :; do :; done",
                        status=124)
    assert "timed out" in done.stderr
    assert cluster.verb("submit", "-n", 1, "echo", "next").stdout == "next\n"


def test_the_front_end_has_the_input_the_output_and_the_status(lab):
    script = 'echo "$OMPI_COMM_WORLD_RANK $(hostname) $1 $(wc -c)"'
    done = lab.verb("submit", "-np", 3, "sh", "-c", script, "-", "a b", input="x" * 300000)
    assert sorted(done.stdout.splitlines()) == ["0 h0 a b 300000", "1 h1 a b 0", "2 h2 a b 0"]
    lab.verb("submit", "-n", 2, "--", "sh", "-c", "exit 9", status=9)
    lab.verb("submit", "-n", 2, "--timeout", "300ms", "sleep", 100, status=124)
    assert listed(lab) == {}


@pytest.mark.parametrize("words, cause", [
    (["-n", 5, "true"], "a job of 5 ranks does not fit"),
    (["-n", 0, "true"], "-n: '0'"),
    (["true"], "-n N"),
    (["-n", 1, "--host", "h1", "true"], "leave out --host"),
    (["-n", 1, "--mca", RANK_AGENT, "env", "true"], f"leave out {RANK_AGENT}"),
    (["-n", 1, "true", ":", "true"], "has one program"),
    (["-n", 1, "--mca", "btl", "tcp"], "name the program"),
    (["-n", 1, "-ex", "bt", "true"], "add --debug"),
])
def test_a_bad_job_is_refused(lab, words, cause):
    assert cause in lab.verb("submit", *words, status=125).stderr


def test_jobs_that_overlap_alternate_and_others_run_side_by_side(lab, tmp_path):
    lab.verb("scheduler", "--quantum", "30ms")
    left, right = forever(lab, 2), forever(lab, 2)
    assert [job.facts()["partition"] for job in (left, right)] == [["h0", "h1"], ["h2", "h3"]]
    assert [job.facts()["turns"] for job in (left, right)] == [1, 1]
    row = rf"(?m)^ *{right.id}  running +2  h2-h3 +1 +\d+\.\d{{3}}  \S+shared laps$"
    assert re.search(row, lab.verb("jobs").stdout)
    assert list(right.facts()) == [
        "id", "user", "command", "ranks", "partition", "policy", "quantum_seconds", "submitted",
        "started", "ended", "exit_status", "state", "turns", "run_seconds"]
    assert "wait until" in lab.verb("scheduler", "--policy", "fcfs", status=1).stderr
    lab.verb("submit", "-n", 3, "--report", tmp_path / "r.json", shared(), "laps", 200)
    schedule = schedule_in(tmp_path / "r.json")
    whole = schedule["jobs"][-1]
    assert whole["exit_status"] == 0 and whole["turns"] > 3 and len(whole["partition"]) == 4
    assert json.loads((tmp_path / "r.json").read_text())["jobs"][0]["id"] == whole["id"]

    def overlap(one, other):
        spans = [[(turn["from"], turn["drained"] or 1e9) for turn in schedule["turns"]
                  if turn["job"] == job] for job in (one, other)]
        return any(a < d and c < b for a, b in spans[0] for c, d in spans[1])

    assert overlap(left.id, right.id)
    assert not overlap(left.id, whole["id"]) and not overlap(right.id, whole["id"])
    harness.lambdabed("report", tmp_path / "r.json")
    assert f"job {right.id}, h2-h3" in chromium.text_of_page(tmp_path / "r.html")
    lab.verb("cancel", left.id, right.id)
    assert left.processes("shared") == {}
    for job in left, right:
        assert f"job {job.id} was cancelled" in job.finish(143)[1]
    assert "has ended" in lab.verb("cancel", left.id, status=1).stderr
    assert "there is no job 999" in lab.verb("cancel", 999, status=2).stderr


def test_ranks_really_run_in_their_own_time_slices_alone(lab, tmp_path):
    """By their own clocks, the owner of the hosts changes once a slice, and not once a tick."""
    go = tmp_path / "go"
    jobs = [Submitted(lab, "-n", 3, *held_until(go), shared(), "trace", 0.3) for _ in range(2)]
    go.touch()
    ticks = sorted((float(tick), job.id) for job in jobs for tick in job.finish(0)[0].split())
    changes = sum(a[1] != b[1] for a, b in zip(ticks, ticks[1:]))
    assert 2 <= changes <= 4 + (ticks[-1][0] - ticks[0][0]) / 0.1


def test_under_fcfs_a_job_waits_for_the_one_before(lab):
    assert lab.json("scheduler", "--policy", "FCFS")["policy"] == "fcfs"
    first = forever(lab, 4)
    second, third = (Submitted(lab, "-n", 1, "echo", "ran") for _ in range(2))
    assert second.facts()["state"] == "queued"
    lab.verb("cancel", third.id)
    assert third.finish(143)[0] == ""
    first.kill()
    assert second.finish(0)[0] == "ran\n"


@pytest.mark.parametrize("btl", [[], TCP])
def test_the_incoming_job_has_the_network_to_itself(lab, btl):
    """Without a drain, 250 kB would arrive in 20 ms."""
    lab.verb("scheduler", "--quantum", "50ms")
    flood = Submitted(lab, "-n", 3, *btl, *scene("transfer", 0, 1, 500000, 1000))
    harness.wait_until(lambda: flood.facts()["turns"], "it runs")
    before = lab.links()["h1-s0"]["bytes"]
    harness.wait_until(lambda: lab.links()["h1-s0"]["bytes"] > before + 1e6, "it sends")
    lines = lab.verb("submit", "-n", 3, services(), "listen").stdout.splitlines()
    heard = [[int(word) for word in line.split()] for line in lines]
    assert len(heard) == 7 and all(between > 100000 and not during for between, during in heard)
    flood.kill()


def test_relayed_traffic_survives_short_time_slices(lab, tmp_path):
    lab.verb("scheduler", "--quantum", "5ms")
    other = forever(lab, 4)
    lab.verb("submit", "-n", 4, "--report", tmp_path / "r.json",
             *scene("transfer", 0, 3, 400000, 12))
    ranks = json.loads((tmp_path / "r.json").read_text())["jobs"][0]["ranks"]
    assert ranks[1]["relayed_bytes"] > 12 * 400000 and ranks[0]["resent_bytes"] == 0
    assert ranks[0]["paused_seconds"] > 0
    other.kill()


@pytest.mark.parametrize("has_connected", [True, False])
def test_a_cut_link_is_no_deadlock_and_holds_up_no_other_job(lab, tmp_path, has_connected):
    if has_connected:
        before, job = lab.links()["h0-s0"]["bytes"], forever(lab, 3)
        harness.wait_until(lambda: lab.links()["h0-s0"]["bytes"] > before + 5000, "it sends")
    lab.verb("link", "h0-s0", "down")
    try:
        if not has_connected:
            job = Submitted(lab, "-n", 3, *TCP, shared(), "laps")
            job.wait_for("begun")
        lab.verb("submit", "-n", 4, "--report", tmp_path / "r.json", "sleep", 1)
    finally:
        lab.verb("link", "h0-s0", "up")
    assert False in [turn["clean"] for turn in schedule_in(tmp_path / "r.json")["turns"]]
    assert job.facts()["state"] in ("running", "waiting")
    job.kill()


def test_services_serve_many_threads_and_survive_a_scribbled_page(lab):
    daemons = lab.json("scheduler")["pids"]
    assert lab.verb("submit", "-n", 1, services(), "scribble").stdout == "sealed\n"
    crowd = sorted(lab.verb("submit", "-n", 2, services(), "crowd").stdout.splitlines())
    assert re.fullmatch(r"(job [1-9]\d*), rank 0;\1, rank 1", ";".join(crowd))
    assert daemons["head"] and lab.json("scheduler")["pids"] == daemons
    assert "not supported" in lab.exec("h0", services(), "crowd", status=3).stderr


def test_describing_a_job_into_null_is_an_error(lab):
    lab.verb("submit", "-n", 1, services(), "null")


def test_a_job_that_waits_for_input_gives_up_its_time_slices(lab):
    job = Submitted(lab, "-n", 4, shared(), "input", stdin=subprocess.PIPE)
    for word in "one", "two":
        job.wait_until_it_is("input")
        before = job.facts()
        lab.verb("submit", "-n", 4, "sleep", 0.3)
        assert job.facts() == before and set(job.processes("shared").values()) == {"T"}
        print(word, file=job.front.stdin, flush=True)
        job.wait_for(f"rank 3 got {word}", "stdout")
    job.wait_until_it_is("input")
    job.finish(0)


def test_a_signal_is_handled_during_a_wait_for_input(lab):
    job = Submitted(lab, "-n", 2, shared(), "alarm", stdin=subprocess.PIPE)
    assert select.select([job.front.stdout], [], [], 30)[0]
    assert job.finish(0)[0] == "too late\n"


def test_a_rank_may_ask_to_wait_for_input_while_others_work(lab):
    job = Submitted(lab, "-n", 2, services(), "input", stdin=subprocess.PIPE)
    job.wait_until_it_is("input")
    job.finish(7, input="x")


def test_ctrl_z_suspends_and_ctrl_c_ends(lab):
    with harness.Terminal("submit", "--name", lab.name, "-n", 2, shared(), "input") as terminal:
        terminal.expect("begun")
        terminal.type("\x1a")
        harness.wait_until(lambda: [job["state"] for job in listed(lab).values()] == ["suspended"],
                           "it is suspended")
        wait_until_stopped(terminal.process)
        terminal.type("late\n")
        terminal.process.send_signal(signal.SIGCONT)
        terminal.expect("rank 1 got late")
        terminal.type("\x03")
        assert terminal.status() == 130
    assert listed(lab) == {}


@pytest.mark.parametrize("btl", [[], TCP])
def test_a_deadlock_is_reported_with_what_each_rank_waits_for(lab, btl):
    other = forever(lab, 4)
    errors = lab.verb("submit", "-n", 4, *btl, shared(), "deadlock", status=DEADLOCK).stderr
    for line in ["[0] waits in MPI_Recv for a message from rank 3 (tag 7)\n",
                 "[1] waits in MPI_Waitall for rank 0 to receive (tag 8), for a message from any",
                 "[2] waits in MPI_Barrier", "[3] waits in MPI_Finalize\n",
                 f"    [0] await_message at {line_of('receive')}\n      [0] MPI_Recv\n",
                 f"[3] main at {line_of('finalize')}\n  [3] MPI_Finalize\n"]:
        assert line in errors
    other.kill()


@pytest.mark.parametrize("btl", [[], TCP])
def test_a_deadlock_is_reported_with_the_unmatched_messages(lab, btl):
    errors = lab.verb("submit", "-n", 4, *btl, mistakes(), "mismatch", status=DEADLOCK).stderr
    world = "on MPI_COMM_WORLD"
    assert "\n".join([
        "[0] waits in MPI_Recv for a message from rank 2 (tag 7)",
        f"    unmatched: 1048576 bytes from rank 2 (tag 8) {world}; only the tag differs",
        "[1] waits in MPI_Recv for a message from rank 0 (tag 5)",
        "    unmatched: 12 bytes from rank 0 (tag 5) on reversed; only the communicator differs",
        "[2] waits in MPI_Waitall for rank 0 to receive (tag 8), "
        "for a message from rank 3 (tag 20)",
        f"    unmatched: 24 bytes in 3 messages from rank 3 (tag 21) {world}; only the tag differs",
        *(f"    unmatched: 0 bytes from rank 0 (tag {tag}) {world}" for tag in range(5)),
        "    unmatched: 5 more",
        "[3] waits in MPI_Finalize",
        f"    unmatched: 1 byte from rank 0 (tag 1) {world}\n",
    ]) in errors


def test_a_deadlock_in_python_is_found(lab):
    script = "from mpi4py import MPI; w = MPI.COMM_WORLD; w.recv(source=1 - w.rank)"
    errors = lab.verb("submit", "-n", 2, PYTHON, "-c", script, status=DEADLOCK).stderr
    assert "[1] waits in MPI_M" in errors and "from rank 0" in errors
    assert "\n[0-1] <module> at <string>:1\n  [0-1] MPI_M" in errors


def test_a_deadlock_in_collective_file_access_is_found(lab, tmp_path):
    script = ("from mpi4py import MPI; w = MPI.COMM_WORLD; "
              f"f = MPI.File.Open(w, '{tmp_path}/f', MPI.MODE_CREATE | MPI.MODE_WRONLY); "
              "w.Barrier() if w.rank else f.Set_view()")
    errors = lab.verb("submit", "-n", 2, PYTHON, "-c", script, status=DEADLOCK).stderr
    assert "[0] waits in MPI_File_set_view" in errors


def test_a_rank_that_computes_sleeps_or_polls_is_not_deadlocked(lab):
    jobs = [Submitted(lab, "-n", 2, shared(), how, seconds) for how, seconds in
            [("computes", 1), ("sleeps", 2), ("polls", 2), ("thread", 2)]]
    for job in jobs:
        job.finish(0)


def test_a_job_is_deadlocked_only_if_nothing_can_wake_it(up):
    """Each job has hosts of its own, for one that shares them is not probed often enough."""
    expected = {(who, how): status for who, ways, status in [
        ("thread", ["alarm", "setitimer", "timer", "timer-thread", "timerfd", "timed-wait", "child",
                    "stranger", "semaphore"], 0),
        ("handler", ["alarm", "setitimer", "timer", "child"], 7),
        ("thread", ["nothing", "unhandled-alarm", "only-ends"], DEADLOCK),
        ("handler", ["vain-alarm", "vain-child"], DEADLOCK),
    ] for how in ways}
    wide, program = up("tree: [{fanout: 12, rate: 100Mbit}]"), built("woken.c")

    def status_of(case):
        return wide.verb("submit", "-n", 2, "--mca", "odls_base_sigkill_timeout", 0, program, *case,
                         status=None).returncode

    with ThreadPoolExecutor(6) as pool:
        assert dict(zip(expected, pool.map(status_of, expected))) == expected


@pytest.mark.parametrize("victim", ["rank", "front end", "h1", "head"])
def test_a_death_leaves_nothing_frozen(lab, victim):
    apart, whole = forever(lab, 1), forever(lab, 4)
    whole.front.send_signal(signal.SIGTSTP)
    whole.wait_until_it_is("suspended")
    wait_until_stopped(whole.front)
    pids = {"rank": min(whole.processes("shared")), "front end": whole.front.pid,
            **lab.json("scheduler")["pids"]}
    os.kill(pids[victim], signal.SIGKILL)
    harness.wait_until(lambda: not whole.processes("shared"), "its ranks are gone")
    whole.front.send_signal(signal.SIGCONT)
    errors = whole.finish({"rank": 137, "front end": -9}.get(victim, 125))[1]
    assert {"rank": "signal 9", "front end": "", "h1": "daemon on h1 has died",
            "head": "the scheduler has gone"}[victim] in errors
    if victim == "head":
        assert "the scheduler has gone" in apart.finish(125)[1]
    else:
        apart.wait_until_it_is("running")
        apart.kill()
    done = lab.verb("submit", "-n", 4, "sh", "-c", "echo $LAMBDABED_JOB")
    assert done.stdout.split() == [str(whole.id + 1)] * 4


def test_no_work_is_done_in_another_jobs_time_slice(lab, tmp_path):
    """However far its threads have run ahead of the clock, 0.2 s of work take ten slices."""
    lab.verb("scheduler", "--quantum", "20ms")
    other = Submitted(lab, "-n", 4, "sleep", 1000)
    other.wait_until_it_is("running")
    lab.verb("submit", "-n", 2, "--report", tmp_path / "r.json", shared(), "long", 0.21)
    job = json.loads((tmp_path / "r.json").read_text())["jobs"][0]
    assert job["ranks"][0]["paused_seconds"] == pytest.approx(10 * 0.02, abs=1e-9)
    assert job["seconds"] == pytest.approx(0.21 + 10 * 0.02, abs=0.005)
    other.kill()


@pytest.mark.parametrize("btl", [parameters(compress="off"), TCP])
def test_quanta_are_exact_and_switches_repeat(exact, tmp_path, btl):
    def measure():
        exact.verb("submit", "-n", 2, "--report", tmp_path / "r.json", *btl,
                   *scene("transfer", 0, 1, 500000, 2))
        report = json.loads((tmp_path / "r.json").read_text())
        job, turns = report["jobs"][0], report["schedule"]["turns"]
        own = [number for number, turn in enumerate(turns) if turn["job"] == job["id"]]
        # The end of MPI_Init cuts one turn short, and the end of the job the last.
        begun = next(n for n in own if round(turns[n]["to"] - turns[n]["from"], 9) < 0.01)
        assert begun == own[0] or harness.OPEN_MPI_5  # whose MPI_Init lasts several turns
        assert all(round(turn["to"] - turn["from"], 9) == 0.01 for turn in turns[own[0]:begun])
        turns = turns[begun + 1:own[-1]]
        assert report["fidelity"]["verdict"] == "ok" and all(turn["clean"] for turn in turns)
        assert {round(turn["to"] - turn["from"], 9) for turn in turns} == {0.01}
        assert all(one["drained"] == after["from"] for one, after in zip(turns, turns[1:]))
        drains = [round(turn["drained"] - turn["to"], 9) for turn in turns]
        assert set(drains[0::2]) == {0} and min(drains[1:4:2]) > 0
        return job["seconds"], drains[:4]

    assert measure() == measure()


def test_an_ordinary_user_submits_and_is_told_of_a_deadlock(real_root, public_folder):
    user = {"SUDO_UID": str(harness.STRANGER), "SUDO_GID": str(harness.STRANGER)}
    command = harness.copy_of_stage(public_folder) / "bin/lambdabed"
    harness.call("cp", shared(), public_folder)
    done = harness.call(command, "run", "awg-4", "--", "lambdabed", "submit", "-n", 3,
                        "./shared", "deadlock", env=user, cwd=public_folder, status=DEADLOCK)
    assert f"await_message at {line_of('receive')}" in done.stderr
