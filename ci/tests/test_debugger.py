"""`debug`, and `submit --debug`."""

import os
import re
import signal
import stat
import subprocess
import termios

import pytest

import harness
from harness import PYTHON
from mpi_programs import SOURCES, built
from submitted import Submitted, line_of, listed, mistakes, shared, wait_until_stopped


@pytest.fixture(scope="module")
def cluster(up_for_module):
    return up_for_module("star-4", "--quantum", "20ms")


@pytest.fixture
def lab(cluster):
    yield cluster
    if left := listed(cluster):
        cluster.verb("cancel", *left, status=None)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def in_c(mark):
    return line_of(mark, "mistakes.c")


def in_python(mark):
    return line_of(mark, "mistakes.py")


def assert_in_order(shown, *parts):
    rest = shown
    for part in parts:
        assert part in rest, (part, shown)
        rest = rest.partition(part)[2]


def batch(*commands):
    return ["--batch", *(word for command in commands for word in ("-ex", command))]


def forever(lab):
    job = Submitted(lab, "-n", 4, shared(), "laps")
    job.wait_for("begun")
    return job


def test_breakpoints_steps_values_and_stacks_on_sets_of_ranks(lab):
    shown = lab.verb("debug", "-n", 4, *batch(
        "start", "break lap if number == 2", "continue", "next", "print parity", "p mode",
        "[0-1] next", "[0-1] next", "stacks", "delete", "focus 0-1", f"[1] b {line_of('count')}",
        "[all] c", "[1] set var laps = 99", "[1] p laps", "[1] finish", "d", "[all] continue",
    ), shared(), "laps", 5).stdout
    for part in ["[0-3] stopped before main\n", f" in main at {line_of('main')}\n",
                 f"[0-3] at breakpoint 2 in lap at {line_of('lap')}\n    int parity = ",
                 "[0,2] parity = 0\n[1,3] parity = 1\n", '"laps"\n',
                 "The ranks that ran cannot go on without the others.\n",
                 f"  [0-1] lap at {line_of('reduce')}\n    [0-1] MPI_Allreduce\n  [2-3] lap at ",
                 f"[1] at breakpoint 3 in lap at {line_of('count')}\n", "[0,2-3] interrupted in ",
                 "[1] laps = 99\n", "[1] stopped in main at ", "[0-3] exited with status 0\n"]:
        assert part in shown


@pytest.mark.parametrize("command, cause", [
    ("brake lap", "did you mean 'break'?"), ("[2] bt", "whose ranks are 0 to 1"),
    ("next", "`start` runs to it"), ("print nothing", 'No symbol "nothing"'),
    ("print", "usage: print EXPRESSION"), ("delete 4", "no such breakpoint"),
    ("break lap if nothing", 'No symbol "nothing"'), ("down", "no frame further down"),
])
def test_a_bad_command_ends_a_batch(lab, command, cause):
    done = lab.verb("debug", "-n", 2, *batch(command, "continue"), shared(), "laps", 1, status=125)
    assert cause in done.stderr and "begun" not in done.stderr


def test_conditions_hold_on_every_rank_and_do_not_cut_a_step_short(lab):
    shown = lab.verb("debug", "-n", 4, *batch(
        "[0-1] b lap if number == 3", "[2-3] b lap if number == 3", "c", "p number", "finish",
        "next", "next", f"[0] b {line_of('count')} if number < 0", "next",
    ), shared(), "laps").stdout
    for part in ["[0-1] at breakpoint 1 in lap", "[2-3] at breakpoint 2 in lap",
                 "[0-3] number = 3\n"]:
        assert part in shown
    steps = re.findall(r"\[0-3] stopped in main at .*\n +(.*)", shown)
    assert steps[-2:] == ["lap(i);", "usleep(1000);"], shown


@pytest.mark.parametrize("step", ["next", "finish"])
def test_a_rank_steps_out_of_mpi_and_past_main(lab, step):
    shown = lab.verb("debug", "-n", 2, *batch(
        "b MPI_Allreduce", "c", step, "p/x sum + 16", "list", *["next"] * 12,
    ), shared(), "laps", 1).stdout
    assert re.search(r"MPI_Allreduce, from .*\n.*\n\[0-1] stopped in lap at ", shown), shown
    assert "[0-1] 0x11\n" in shown and len(re.findall(r"(?m)^\[0-1] \d+\t", shown)) == 1
    assert shown.endswith("[0-1] exited with status 0\n")


def test_the_clock_library_is_hidden(lab):
    """It has an MPI_Allreduce and a `start` of its own, and serves `sleep` in a handler."""
    shown = lab.verb("debug", "-n", 2, *batch(
        "b start", "delete", "b MPI_Allreduce", "c", "stacks full", "c", "p number", "delete",
        f"b {line_of('reduce')}", "c", "step", "delete", "patience 50ms",
        f"[0] b {line_of('finalize')}", "c", "stacks full",
    ), shared(), "rest", 4).stdout
    assert "breakpoint 1 at start, which nothing that is loaded so far has\n" in shown
    assert f"[0-1] lap at {line_of('reduce')}\n      [0-1] MPI_Allreduce\n[0-1] at break" in shown
    assert "[0-1] number = 1\n" in shown and f"[0-1] stopped in lap at {line_of('count')}" in shown
    assert re.search(r"\[1] interrupted in \w*nanosleep, from rest_after_laps", shown)
    assert not re.search("signal handler|lb_|clock.so", shown), shown


def test_a_breakpoint_waits_for_an_mpi_that_is_loaded_later(lab):
    script = "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()"
    shown = lab.verb("debug", "-n", 1, *batch("b MPI_Barrier", "c", "c"), PYTHON, "-c",
                     script).stdout
    assert shown.count("at breakpoint 1 in MPI_Barrier") == 1 and "exited with status 0" in shown


def test_a_function_that_needs_the_clock_can_be_called(lab):
    other = forever(lab)
    shown = lab.verb("debug", "-n", 3, *batch("b lap", "c", "[0] p (int)usleep(1000)"), shared(),
                     "laps").stdout
    assert "[0] (int)usleep(1000) = 0\n" in shown
    other.kill()


def test_a_plain_gdb_on_a_host_runs_its_program_on_the_clock(lab):
    gdb = ["gdb", "-batch", "-ex", "break lap", "-ex", "run", "-ex", "continue", "--args"]
    done = lab.mpirun("-np", 2, *gdb, shared(), "laps", 1)
    assert done.stdout.count("Breakpoint 1, lap") == done.stdout.count("exited normally") == 2
    assert "verdict: degraded" in done.stderr and "gdb stops programs by real time" in done.stderr
    script = "import os; print('sees', len(os.sched_getaffinity(0)), 'core')"
    shown = lab.exec("h0", "gdb", "-batch", "-ex", "run", "--args", PYTHON, "-c", script).stdout
    assert "sees 1 core" in shown and "SIGSYS" not in shown


def test_signals_and_subprocesses_pass(lab):
    other = forever(lab)
    shown = lab.verb("debug", "-n", 3, *batch("c"), shared(), "bother").stdout
    assert shown.endswith("[0-2] exited with status 0\n")
    other.kill()


def test_a_deadlock_that_is_let_go_ends_the_job(lab):
    done = lab.verb("submit", "-n", 2, "--debug", *batch("detach"), shared(), "deadlock",
                    status=122)
    assert done.stdout.count("Attached") == 1


def test_a_crash_holds_the_whole_job(lab):
    job = Submitted(lab, "-n", 3, "--debug", shared(), "crash", stdin=subprocess.PIPE)
    job.wait_for(f"[1] got SIGSEGV (Segmentation fault) in crash at {line_of('crash')}", "stdout")
    assert job.facts()["state"] == "debugged"
    assert list(job.processes("shared").values()) == ["t"] * 3
    assert "[1] nowhere = 0x0" in job.finish(139, input="[1] print nowhere\nquit\n")[0]


def test_a_crash_before_mpi_init_and_one_under_the_debugger_are_caught(lab):
    early = lab.verb("submit", "-n", 2, "--debug", *batch("bt"), shared(), "abort", status=134)
    assert "got SIGABRT" in early.stdout and f"main at {line_of('early')}" in early.stdout
    traced = lab.verb("debug", "-n", 2, *batch("continue"), shared(), "crash", status=139)
    assert f"[1] got SIGSEGV (Segmentation fault) in crash at {line_of('crash')}" in traced.stdout


def test_a_deadlock_comes_back_to_the_prompt(lab):
    done = lab.verb("debug", "-n", 2, *batch("run", "[0] p tag"), shared(), "deadlock", status=122)
    assert "is deadlocked" in done.stdout and "[0] tag = 7" in done.stdout


def test_a_job_at_a_breakpoint_uses_no_time_slices_and_is_never_resumed(lab):
    job, other = forever(lab), forever(lab)
    with lab.background("debug", job.id, "-ex", "b lap", "-ex", "c", "-ex", "p laps",
                        stdin=subprocess.PIPE) as debugger:
        laps = next(line for line in debugger.stdout if "] laps = " in line)
        job.wait_until_it_is("debugged")
        before, third = job.facts(), forever(lab)
        other.wait_for_slices(10)
        assert job.facts() == before and list(job.processes("shared").values()) == ["t"] * 4
        assert "has a debugger already" in lab.verb("debug", job.id, status=125).stderr
        assert laps in debugger.communicate("p laps\n")[0] and debugger.returncode == 0
    job.wait_for_slices(10)
    assert lab.verb("debug", job.id, *batch("p laps")).stdout.count(laps) == 0
    lab.verb("debug", job.id, *batch("kill"))
    assert "was cancelled" in job.finish(143)[1]
    other.kill()
    third.kill()


def test_kill_ends_a_job_and_leaves_no_core_of_gdb(lab, tmp_path):
    for _ in range(3):
        job = forever(lab)
        done = lab.verb("debug", job.id, *batch("kill"), cwd=tmp_path)
        assert "was cancelled" in job.finish(143)[1]
        assert (done.stderr, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.long
def test_a_step_goes_on_across_many_time_slices(lab):
    other = forever(lab)
    turns = other.facts()["turns"]
    shown = lab.verb("debug", "-n", 3, *batch(f"b {line_of('long')}", "c", "next", "ranks"),
                     shared(), "long", 0.2).stdout
    assert f"[0-2] stopped in main at {line_of('finalize')}" in shown
    assert other.facts()["turns"] > turns + 8
    other.kill()


def test_a_killed_debugger_takes_its_breakpoints_with_it(lab):
    job, other = forever(lab), forever(lab)
    with lab.background("debug", job.id, "-ex", "b lap if number < 0", "-ex", "c",
                        stdin=subprocess.PIPE) as debugger:
        assert any("breakpoint 1" in line for line in debugger.stdout)
        job.wait_for_slices(5)
        os.kill(debugger.pid, signal.SIGKILL)
    harness.wait_until(lambda: "t" not in job.processes("shared").values(), "GDB has let go")
    job.wait_for_slices(20)
    assert len(job.processes("shared")) == 4
    job.kill()
    other.kill()


def test_at_a_terminal_ctrl_c_interrupts_and_a_mistake_is_forgiven(lab, home):
    with harness.Terminal("debug", "--name", lab.name, "-n", 2, shared(), "laps") as terminal:
        terminal.expect("(debug 0-1) ")
        terminal.type("nonsense\ncontinue\n")
        terminal.expect("there is no command 'nonsense'")
        terminal.expect("begun")
        terminal.type("\x03")
        terminal.expect("] interrupted in ")
        terminal.type("quit\n")
        assert terminal.status() == 0
    assert listed(lab) == {}


def test_a_fortran_program_starts_in_its_own_code(lab):
    shown = lab.verb("debug", "-n", 3, *batch("[1] start", "[1] bt"),
                     built("fortran.f90", "-g", "-O0")).stdout
    assert "[1] at breakpoint 1 in ring" in shown and "_start" not in shown


def test_lines_are_edited_completed_and_kept_for_the_next_session(lab, home):
    def answer_to(keys):
        terminal.expect("(debug 0) ")
        terminal.type(keys)
        terminal.expect("\n[0] ")
        return terminal.expect("\r")

    up, left, words = "\x1b[A", "\x1b[D", ("debug", "--name", lab.name, "-n", 1, shared(), "laps")
    history = home / ".lambdabed_history"
    history.touch(0o644)
    with harness.Terminal(*words) as terminal:
        assert answer_to(f"rint 1 + 3{left}2\x01p\r") == "1 + 23 = 24"
        assert answer_to(f"{up}\x7f\x7f5\r") == "1 + 5 = 6"
        assert answer_to('[0] pr\tsizeof "é"\r') == 'sizeof "é" = 3'
        terminal.expect("(debug 0) ")
        terminal.type("sta\t")
        terminal.expect("start  stacks")
        terminal.expect("(debug 0) sta")
        terminal.type("\x03")
        assert answer_to("p 7\r") == "7 = 7"
        terminal.expect("(debug 0) ")
        terminal.type("\x04")
        assert terminal.status() == 0
    assert stat.S_IMODE(history.stat().st_mode) == 0o600
    lab.verb("debug", "-n", 1, "-ex", "p 8", shared(), "laps", input="p 9\n")
    with harness.Terminal(*words) as terminal:
        assert answer_to(f"{up}{up}\r") == 'sizeof "é" = 3'
        assert answer_to("\x12+ 2\x05\r") == "1 + 23 = 24"


def test_the_terminal_is_given_back_on_ctrl_z_and_at_the_end(lab, home):
    def modes():
        return termios.tcgetattr(terminal.fd)

    fresh = os.openpty()
    before = termios.tcgetattr(fresh[0])
    for end in fresh:
        os.close(end)
    with harness.Terminal("debug", "--name", lab.name, "-n", 1, shared(), "laps") as terminal:
        terminal.expect("(debug 0) ")
        assert modes() != before
        terminal.type("p 1")
        terminal.expect("p 1")
        terminal.type("\x1a")
        wait_until_stopped(terminal.process)
        assert modes() == before
        terminal.process.send_signal(signal.SIGCONT)
        harness.wait_until(lambda: modes() != before, "it reads keys again")
        terminal.type("2\rcontinue\r")
        terminal.expect("[0] 12 = 12")
        terminal.expect("begun\r\n")
        terminal.type("\x03")
        terminal.expect("(debug 0) ")
        terminal.type("quit\r")
        assert terminal.status() == 0 and modes() == before


def test_up_and_down_select_the_frame_of_each_rank(lab):
    shown = lab.verb("debug", "-n", 2, *batch(
        "b add", "c", "d", "up", "p i", "[1] up 99", "frame", "[1] down", "info locals", "down 9",
        "up", "finish", "frame",
    ), mistakes(), "variables").stdout
    assert_in_order(
        shown, f"[0-1] sum_up at {in_c('call')}\n    add(i * ", "[0-1] i = 1\n",
        f"[0] sum_up at {in_c('call')}\n", f"[1] main at {in_c('variables')}\n",
        f"[1] change_variables at {in_c('sum')}\n", "[0] i = 1\nsum = 0\n[1] thread = ",
        f"[0-1] add at {in_c('add')}\n", f"[0-1] stopped in change_variables at {in_c('sum')}\n",
        f"[0-1] change_variables at {in_c('sum')}\n")


def test_watchpoints_see_the_program_its_threads_mpi_and_the_clock_write(lab):
    other = forever(lab)
    shown = lab.verb("debug", "-n", 3, *batch(
        "watch total if total > 2", "c", "up", "watch sum", "d 1", "c", "c", "break",
        "[1] watch inbox", "[0-1] c", "d", "[1] watch total", "[1] c", "d", "[2] watch words[0]",
        "[2] c",
    ), mistakes(), "variables").stdout
    assert_in_order(
        shown, "[0-2] watchpoint 1 on total if total > 2\n",
        f"[0,2] at watchpoint 1 (total: 1 -> 3) in add at {in_c('added')}\n",
        "[1] at watchpoint 1 (total: 2 -> 6) in add",
        f"[0-2] at watchpoint 2 (sum: 1 -> 3) in sum_up at {in_c('loop')}\n",
        "[0-2] left the scope of watchpoint 2 (sum) in change_variables",
        "[1] at watchpoint 3 (inbox: 0 -> 42) in MPI_Recv, from change_variables at ",
        f"{in_c('inbox')}\n",
        "[1] at watchpoint 4 (total: 6 -> 106) in add", "(words[0]: 0 -> ",
        f" in change_variables at {in_c('time')}\n")
    assert shown.count("watchpoint 2 on sum") == 1
    other.kill()


@pytest.mark.parametrize("watched", [["field"], [f"words[{i}]" for i in range(5)]])
def test_what_the_processor_cannot_watch_is_refused_at_once(lab, watched):
    done = lab.verb("debug", "-n", 1, *batch(*(f"watch {each}" for each in watched)), mistakes(),
                    "variables", status=125)
    assert f"cannot watch {watched[-1]} in rank 0" in done.stderr


@pytest.mark.parametrize("verb, mode, status, stop", [
    ("debug", "nowhere", 6, "MPI_ERR_RANK (invalid rank) in MPI_Send, from send_nowhere"),
    ("submit", "truncate", 15,
     "MPI_ERR_TRUNCATE (message truncated) in MPI_Wait, from truncate_message"),
    ("submit", "put", 6, "MPI_ERR_RANK (invalid rank) in MPI_Put, from put_nowhere"),
])
def test_a_fatal_mpi_error_stops_the_job_at_its_line(lab, verb, mode, status, stop):
    words = batch("c", "[1] p rank") if verb == "debug" else ["--debug", *batch("[1] p rank")]
    done = lab.verb(verb, "-n", 2, *words, mistakes(), mode, status=status)
    assert_in_order(done.stdout, f"[1] got {stop} at {in_c(mode)}\n    MPI_", "[1] rank = 1\n")
    assert "MPI_ERRORS_ARE_FATAL" not in done.stderr


def test_an_mpi_error_takes_its_course_without_a_debugger_and_after_continue(lab):
    lab.verb("submit", "-n", 2, mistakes(), "nowhere", status=6)
    shown = lab.verb("submit", "-n", 2, "--debug", *batch("c"),
                     built("invalid_rank.f90", "-g", "-O0"), status=6).stdout
    assert_in_order(shown, "[1] got MPI_ERR_RANK (invalid rank) in mpi_send",
                    f"from invalid_rank at {line_of('nowhere', 'invalid_rank.f90')}\n")
    assert shown.count("MPI_ERR_RANK") == 1


def test_an_mpi_error_in_python_has_its_line(lab):
    shown = lab.verb("submit", "-n", 2, "--debug", *batch("focus 1", "list", "up"), PYTHON,
                     SOURCES / "mistakes.py", "nowhere", env={"MPI4PY_RC_ERRORS": "fatal"},
                     status=6).stdout
    assert_in_order(
        shown, f"[1] got MPI_ERR_RANK (invalid rank) in MPI_Send, from nowhere at "
        f"{in_python('nowhere')}\n    world.Send(", "\tdef nowhere():\n",
        f"[1] <module> at {in_python('module')}\n")


def test_stacks_have_the_python_frames_of_each_thread(lab):
    shown = lab.verb("debug", "-n", 2, *batch("c", "stacks threads", "stacks full"), PYTHON,
                     SOURCES / "mistakes.py", "deadlock", status=122).stdout
    assert_in_order(
        shown, "from rank 1 (tag 1) on MPI_COMM_WORLD; only the tag differs\n",
        f"\n[0-1] <module> at {in_python('module')}\n  [0-1] deadlock at {in_python('map')}\n"
        f"    [0-1] Halo.échange at {in_python('receive')}\n      [0-1] MPI_Mprobe\n",
        "\n[0-1] Thread._bootstrap at threading.py:", f"[0-1] rest at {in_python('rest')}\n",
        "Py_BytesMain", "deadlock at", "_PyEval_EvalFrameDefault", "Halo.échange at")
