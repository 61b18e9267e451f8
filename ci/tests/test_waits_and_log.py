"""The two aids to finding a fault in a cluster: LAMBDABED_LOG, and `lambdabed waits`."""

import contextlib
import re
import socket
import time
from pathlib import Path

from harness import (
    STATE, TIMEOUT, PYTHON, STRANGER, as_user, call, copy_of_stage, unique_name, wait_until,
)


def environment_of(pid):
    return Path(f"/proc/{pid}/environ").read_text().split("\0")


def test_the_log_levels_reach_init_the_daemons_and_the_ranks(up):
    levels = "info,transport=off"
    cluster = up("tree: [{fanout: 2, rate: 1Gbit}]\nevents: [{at: 0s, link: h1, delay: 1us}]",
                 env={"LAMBDABED_LOG": levels})
    logs = STATE / cluster.name / "logs"
    show = ["printenv", "LAMBDABED_LOG"]
    assert cluster.mpirun(*show).stdout.split() == [levels] * 2
    assert cluster.mpirun(*show, env={"LAMBDABED_LOG": "off"}).stdout.split() == ["off"] * 2
    status = cluster.status()
    for pid in [*status["pids"].values(), status["switches"][0]["pid"]]:
        assert f"LAMBDABED_LOG={levels}" in environment_of(pid)

    cluster.mpirun("lambdabed-pingpong", "--size", 8, "--iterations", 1)
    line = wait_until((logs / "events.log").read_text, "the event is logged")
    assert re.fullmatch(r"lambdabed-events: real \d+\.\d{6} emulated \d+\.\d{9} "
                        r"info testbed/init/events_main: link on line 2: done\n", line)
    of_init = (logs / "init.log").read_text()
    assert "info testbed/init/link_settings: link h1-s0 is up" in of_init
    assert " debug " not in of_init


def test_without_log_levels_init_logs_nothing(up):
    assert (STATE / up("star-2").name / "logs/init.log").read_text() == ""


def test_waits_prints_each_answer_and_names_the_silent(up, tmp_path):
    cluster = up("star-2")
    folder = STATE / cluster.name / "waits"
    (folder / "clock").unlink()
    with contextlib.ExitStack() as stack:
        def listen(path):
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.settimeout(TIMEOUT)
            listener.bind(str(path))
            listener.listen()
            return listener

        answers = {listen(folder / "clock"): b"one\ntwo\n",
                   listen(folder / "a-board"): b"no \x1b[2J line feed"}
        for name in "h0-relay-7", "h0-relay-10", "h1-relay-8":
            listen(folder / name)
        listen(folder / "h1-relay-9").close()
        listen(tmp_path / "outside")
        (folder / "link").symlink_to(tmp_path / "outside")
        began = time.monotonic()
        asking = cluster.background("waits")
        for listener, answer in answers.items():
            with listener.accept()[0] as connection:
                connection.sendall(answer)
        output, errors = asking.communicate(timeout=TIMEOUT)
    silent = "  no answer within 2 seconds; the process may be stopped or busy"
    assert output.splitlines() == [
        "clock:", "  one", "  two", "a-board:", "  no ?[2J line feed",
        "h0-relay-7:", silent, "h0-relay-10:", silent, "h1-relay-8:", silent]
    assert (asking.returncode, errors) == (0, "")
    assert 2 <= time.monotonic() - began < 3 * 2


def test_a_stalled_job_says_what_its_threads_relays_and_boards_wait_for(up):
    cluster = up("awg-4")
    job = cluster.background("mpirun", "-np", 2, PYTHON, "-c", """if True:
        import time
        from mpi4py import MPI
        MPI.COMM_WORLD.Recv(bytearray(1), 1) if MPI.COMM_WORLD.rank == 0 else time.sleep(100)
    """)
    expected = [r"h0 python3 \(thread \d+\) in MPI_Recv waits for a message\n",
                r"h1 python3 \(thread \d+\) sleeps, in system call 230, for up to 9\d\.",
                r"\nh1-relay-\d+:\n  \w", r"\nh3-board:\n  \w"]
    try:
        wait_until(lambda: all(re.search(each, cluster.verb("waits").stdout) for each in expected),
                   "the stall is described")
    finally:
        job.terminate()
        job.communicate(timeout=TIMEOUT)


def test_the_users_ranks_may_listen_for_waits_and_others_cannot_look(real_root, public_folder):
    command = copy_of_stage(public_folder) / "bin/lambdabed"
    name = unique_name()
    folder = STATE / name / "waits"
    bind = ("import os, socket; "
            "socket.socket(socket.AF_UNIX).bind(os.environ['LAMBDABED_WAITS'] + '/mine')")
    call(command, "up", "awg-4", "--name", name, env={"SUDO_UID": str(STRANGER)})
    try:
        owner = [*as_user(STRANGER), command]
        call(*owner, "mpirun", "--name", name, "-np", 1, PYTHON, "-c", bind, cwd="/",
             env={"HOME": str(public_folder)})
        assert (folder / "mine").stat().st_uid == STRANGER
        shown = call(*owner, "waits", "--name", name, cwd="/").stdout
        assert "mine" not in shown and "cannot read" not in shown
        call(*as_user(STRANGER + 1, STRANGER), "ls", folder, status=2)
    finally:
        call(command, "down", "--name", name)
