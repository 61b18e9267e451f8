"""Programs of every kind are on the clock: their waits, their threads and their work."""

import re
from pathlib import Path

import pytest
from pytest import approx

import harness
from harness import PYTHON
from mpi_programs import SOURCES, built
from timing import MICROSECOND, MILLISECOND, in_job, on_host

WAIT = 20 * MILLISECOND  # of programs/waits.c
SHARE = 10 * MILLISECOND  # of programs/work.c
SLOTS = 4


@pytest.fixture(scope="module")
def lab(up_for_module):
    """Computation is free on h0, takes its CPU time on h1, and four times that on h2."""
    return up_for_module(f"""
        slots: {SLOTS}
        cpu: {{speed: 0.25, overhead: 2us, hosts: {{h0: unlimited, h1: 1}}}}
        tree: [{{fanout: 3, rate: 1Gbit, delay: 1ms}}]
    """)


def work():
    return built("work.c", "-fopenmp")


@pytest.mark.parametrize("group, count", [
    ("clocks", 11), ("sleeps", 7), ("polls", 9), ("sockets", 5), ("locks", 11), ("queues", 6),
    ("signals", 13), ("timers", 7), ("cancellations", 3), ("children", 13),
])
def test_every_wait_takes_exactly_its_time(lab, group, count):
    found = in_job(lab, "-np", 1, built("waits.c"), group)
    assert len(found) == count
    assert found == approx(dict.fromkeys(found, WAIT), abs=MICROSECOND)


@pytest.mark.parametrize("host", ["h0", "h1"])
def test_a_loop_of_clock_readings_ends_inside_mpi_too(lab, host):
    [time] = in_job(lab, "--host", host, "-np", 1, built("wait_in_mpi.c")).values()
    assert time == approx(WAIT, rel=0.01)


def test_a_call_that_a_checkpoint_interrupts_is_not_taken_for_a_wait(lab):
    assert in_job(lab, "-np", 1, built("sendfiles.c")) == {"calls": 15000}  # under --strict


def test_time_passes_for_a_thread_that_spins_for_free(lab):
    assert on_host(lab, "h0", built("spins.c")) == {
        "alarm": approx(MILLISECOND, abs=10), "thread": approx(MILLISECOND, rel=1 / 64),
        "sends": approx(50 * 2 * MICROSECOND, abs=2 * MICROSECOND),
        "indirect-later": 0,
        **dict.fromkeys(["getppid", "kill"], approx(11 * MICROSECOND, abs=10)),
        "calls": 10,  # a nanosecond for each reading of the clock
        "sysconf": SLOTS, "get_nprocs": SLOTS}


def test_python_sleeps_and_waits_on_the_clock(lab):
    script = """if True:
        import asyncio, queue, subprocess, threading, time
        def get():
            try:
                queue.Queue().get(timeout=0.02)
            except queue.Empty:
                pass
        for name, wait in dict(
            sleep=lambda: time.sleep(0.02), event=lambda: threading.Event().wait(0.02), queue=get,
            asyncio=lambda: asyncio.run(asyncio.sleep(0.02)),
            child=lambda: subprocess.run(["sleep", "0.02"], env={}),
        ).items():
            began = time.perf_counter_ns()
            wait()
            print(name, time.perf_counter_ns() - began)
    """
    assert on_host(lab, "h0", PYTHON, "-c", script) == approx(
        dict.fromkeys(["sleep", "event", "queue", "asyncio", "child"], WAIT), abs=2 * MICROSECOND)


def test_fortran_reads_the_clock(lab):
    shown = lab.mpirun("--strict", "-np", 1, built("sleeper.f90")).stdout.split()
    assert [float(seconds) for seconds in shown] == approx([0.02] * 3, abs=1e-6)


def test_a_build_with_address_sanitizer_runs_and_finds_its_faults(lab):
    program = built("sanitized.c", "-fsanitize=address", "-Wl,--no-as-needed", "-lgomp")
    assert list(in_job(lab, "-np", 1, program).values()) == approx([WAIT], abs=MICROSECOND)
    assert "heap-buffer-overflow" in lab.exec("h0", program, "overflow", status=1).stderr


@pytest.mark.parametrize("user", [0, harness.STRANGER])
def test_ping_prints_emulated_time(real_root, public_folder, user):
    """For a user other than root it is a program with capabilities, which preloads nothing."""
    command = harness.copy_of_stage(public_folder) / "bin/lambdabed"
    topology = harness.topology_argument(
        "cpu: {speed: unlimited, overhead: 0us}\ntree: [{fanout: 2, rate: unlimited, delay: 1ms}]",
        public_folder)
    shown = harness.call(
        command, "run", topology, "--strict", "--", "mpirun", "-np", 1, "sh", "-c",
        "id -u; ping -c 2 -i 0.01 10.0.0.2", cwd=public_folder,
        env={"SUDO_UID": str(user), "SUDO_GID": str(user)}).stdout
    assert shown.startswith(f"{user}\n") and re.findall(r"time=(\S+) ms", shown) == ["4.00"] * 2


@pytest.mark.parametrize("count", [1, SLOTS, 3 * SLOTS // 2])
def test_threads_and_processes_share_the_slots(lab, count):
    found = on_host(lab, "h1", work(), "workers", count)
    assert len(found) == 4
    assert found == approx(dict.fromkeys(found, SHARE * max(count / SLOTS, 1)), rel=0.15)


def test_openmp_has_a_thread_for_each_slot_and_waits_for_the_slowest(lab):
    found = on_host(lab, "h1", work(), "openmp")
    assert found.pop("team") == SLOTS
    assert found == approx({"short_regions()": SHARE, "uneven_barriers()": SHARE}, rel=0.14)


@pytest.mark.parametrize("compiler, count", [("gcc", 13), ("clang", 12)])
def test_short_sections_exclude_and_short_loops_are_shared(lab, tmp_path, compiler, count):
    """Threads that ran ahead of each other would read 0.3 times as long, or 1.5 times."""
    program = tmp_path / "synchronisation"
    harness.call(compiler, "-O2", "-fopenmp", SOURCES / "synchronisation.c", "-o", program)
    found = on_host(lab, "h1", "env", "OMP_WAIT_POLICY=active", program)
    assert len(found) == count and found == approx(dict.fromkeys(found, SHARE), rel=0.2)


def test_each_private_copy_of_openmp_serves_its_own_users(lab, tmp_path):
    """As in Python's packages. The last is loaded globally, after the others have been bound."""
    runtime = Path(harness.call("gcc", "-print-file-name=libgomp.so.1").stdout.strip()).read_bytes()
    (tmp_path / "sum.c").write_text("""
        int sum(void) {
            int total = 0;
            _Pragma("omp parallel for schedule(dynamic)") for (int i = 1; i <= 100; i++)
                _Pragma("omp critical") total += i;
            return total;
        }
        __attribute__((constructor)) static void while_loading(void) { sum(); }""")
    for name in "abc":
        copy = tmp_path / f"libgom{name}.so.1"
        copy.write_bytes(runtime.replace(b"libgomp.so.1", copy.name.encode()))
        harness.call("gcc", "-O2", "-fopenmp", "-fPIC", "-c", "sum.c", cwd=tmp_path)
        harness.call("gcc", "-shared", "sum.o", copy, f"-Wl,-rpath,{tmp_path}", "-o", name,
                     cwd=tmp_path)
    script = f"""if True:
        import ctypes
        users = [ctypes.CDLL(f"{tmp_path}/{{name}}", ctypes.RTLD_GLOBAL * (name == "c"))
                 for name in "abc"]
        print(*[user.sum() for user in 2 * users])
    """
    assert lab.exec("h1", PYTHON, "-c", script).stdout.split() == ["5050"] * 6


def test_clocks_of_cpu_time_count_work_and_not_sleep(lab):
    assert on_host(lab, "h2", work(), "cpu-clocks") == approx(
        dict.fromkeys(["clock", "process", "getrusage"], SHARE), rel=0.1)


def test_an_alarm_interrupts_computation(lab):
    """At the next checkpoint, which on a busy machine is a time slice away."""
    assert SHARE <= on_host(lab, "h1", work(), "alarm")["compute_until_alarm()"] < 3 * SHARE


@pytest.mark.parametrize("host, cost", [("h0", 0), ("h1", 1), ("h2", 4)])
def test_computation_costs_its_cpu_time_at_the_hosts_speed(lab, host, cost):
    found = on_host(lab, host, work(), "computation")
    assert found["computation"] / found["real computation"] == approx(cost, rel=0.15, abs=1e-6)


def test_writing_a_file_costs_its_cpu_time_whichever_call_does_it(lab):
    found = on_host(lab, "h1", work(), "files")
    calls = ["write", "pwrite", "writev", "fwrite", "mmap"]
    assert {call: found[call] / found[f"real {call}"] for call in calls} == approx(
        dict.fromkeys(calls, 1), rel=0.2)


def test_ranks_share_their_hosts_slots(lab):
    found = in_job(lab, "-np", 6, "--host", "h1:6", "--oversubscribe", built("messages.c"),
                   "compute")
    assert found["all"] == approx(SHARE * 6 / SLOTS, rel=0.1)
