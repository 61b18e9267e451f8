"""Each cause of a `degraded` verdict, provoked on a real cluster."""

import json

import pytest

import harness
from harness import PYTHON
from mpi_programs import built

DEGRADED = 123  # the exit status under --strict


@pytest.fixture(scope="module")
def lab(up_for_module):
    return up_for_module("tree: [{fanout: 2, rate: 1Gbit}]")


@pytest.fixture
def reason_for(tmp_path):
    """The one reason for which a job is degraded."""

    def reason(cluster, *words):
        report = tmp_path / "report.json"
        done = cluster.mpirun("--strict", "--report", report, *words, status=DEGRADED)
        fidelity = json.loads(report.read_text())["fidelity"]
        assert fidelity["verdict"] == "degraded" and len(fidelity["reasons"]) == 1, fidelity
        assert fidelity["reasons"][0] in done.stderr
        return fidelity["reasons"][0]

    return reason


def test_an_idle_run_is_ok_and_strict_keeps_a_commands_own_failure(run):
    assert run("star-2", "--strict", "--", "sleep", 0.1).stderr == "lambdabed: verdict: ok\n"
    run("star-2", "--strict", "--", "false", status=1)


def test_a_program_that_sleeps_without_the_clock_library_is_named(lab, reason_for, tmp_path):
    """The loader executes a static program by itself, and the clock library does not see that."""
    static = tmp_path / "static"
    harness.call("cc", "-static", "-x", "c", "-", "-o", static,
                 input="#include <unistd.h>\nint main(void) { sleep(10); }")
    reason = reason_for(lab, "-np", 1, "/lib64/ld-linux-x86-64.so.2", static)
    assert "did not load the clock library" in reason


def test_a_program_that_is_slow_to_load_degrades_nothing(lab):
    lab.mpirun("--strict", "-np", 1, built("slow_loading.c"))


def test_a_static_program_runs_and_is_named(lab, reason_for, tmp_path):
    static = tmp_path / "static"
    harness.call("cc", "-static", "-x", "c", "-", "-o", static, input="int main(void) {}")
    by_spawn = "import os, sys; os.waitpid(os.posix_spawn(sys.argv[1], ['x'], {}), 0)"
    for starter in [], ["sh", "-c", '"$0"; true'], [PYTHON, "-c", by_spawn]:
        assert f"{static} is linked statically" in reason_for(lab, "-np", 1, *starter, static)
    lab.mpirun("--strict", "-np", 1, "env", "-i", "/bin/true")


def test_a_program_of_another_user_runs_and_is_named(real_root, lab, reason_for):
    assert "true cannot read the clock library" in reason_for(
        lab, "-np", 1, *harness.as_user(harness.STRANGER), "true")


def test_a_wait_that_the_clock_cannot_follow_ends_and_is_named(lab, reason_for, tmp_path):
    """Opening a FIFO sleeps in the kernel until its other end is opened."""
    script = 'mkfifo "$0"; (sleep 0.02; echo > "$0") & cat "$0"'
    assert "cat waited in system call 257" in reason_for(
        lab, "-np", 1, "sh", "-c", script, tmp_path / "fifo")


@pytest.mark.parametrize("obstacle, cause", [
    ("""resource.setrlimit(resource.RLIMIT_NOFILE, (reader, reader))""", "raise `ulimit -n`"),
    ("""for depth in range(4):
            sets.append(select.epoll())
            sets[-1].register(reader)
            reader = sets[-1].fileno()""", "epoll sets are nested too deeply"),
], ids=["descriptors", "nesting"])
def test_a_wait_that_has_to_poll_in_real_time_ends_and_is_named(lab, reason_for, obstacle, cause):
    """The thread that waits is new, so the clock library has no epoll set for it yet."""
    script = f"""if True:
        import concurrent.futures, os, resource, select, time
        pool, sets, (reader, writer) = concurrent.futures.ThreadPoolExecutor(), [], os.pipe()
        {obstacle}
        ready = pool.submit(select.select, [reader], [], [])
        time.sleep(0.05)
        os.write(writer, b"x")
        assert ready.result()[0] == [reader]"""
    reason = reason_for(lab, "-np", 1, PYTHON, "-c", script)
    assert "python3 polled in real time" in reason and cause in reason


@pytest.mark.parametrize("request_signal", [
    "fcntl.fcntl(os.pipe()[0], fcntl.F_SETFL, os.O_ASYNC)",
    "fcntl.ioctl(os.pipe()[0], termios.FIOASYNC, struct.pack('i', 1))",
    "c = ctypes.CDLL(None); queue = c.mq_open(b'/signals', os.O_CREAT, 0o600, None); "
    "c.mq_unlink(b'/signals'); c.mq_notify(queue, struct.pack('Pii48x', 0, signal.SIGUSR1, 0))",
], ids=["fcntl", "ioctl", "mq_notify"])
def test_signals_that_the_kernel_sends_for_input_are_named(lab, reason_for, request_signal):
    script = f"import ctypes, fcntl, os, signal, struct, termios; {request_signal}"
    assert "uses signal-driven I/O" in reason_for(lab, "-np", 1, PYTHON, "-c", script)


def test_charged_spinning_is_named(lab, reason_for, tmp_path):
    harness.call("cc", "-O2", "-x", "c", "-", "-o", tmp_path / "spinner", input="""
        int main(void) { for (int i = 0; i < 5000000; i++) __builtin_ia32_pause(); }""")
    assert "spinner spins on memory" in reason_for(lab, "-np", 1, tmp_path / "spinner")


def test_traffic_on_the_management_network_is_named(lab, reason_for):
    assert "over the management network" in reason_for(
        lab, "-np", 1, "ping", "-c", 5, "-i", 0.002, "10.1.0.2")


def test_a_retransmission_by_real_time_is_named(real_root, up, reason_for):
    """The kernel's timeout fits the handshake, but the data takes half a second."""
    cluster = up("tree: [{fanout: 2, rate: 1Mbit}]")
    script = """if True:
        import os, socket, subprocess, time
        if os.environ["OMPI_COMM_WORLD_RANK"] == "1":
            socket.create_server(("10.0.0.2", 7000)).accept()[0].makefile("rb").read()
        else:
            route = subprocess.getoutput("ip route show 10.0.0.0/16").replace("lock 120s", "1ms")
            subprocess.run(["ip", "route", "change", *route.split()], check=True)
            time.sleep(0.3)
            with socket.create_connection(("10.0.0.2", 7000)) as connection:
                connection.sendall(bytes(60_000))
    """
    assert "again by real time" in reason_for(cluster, "-np", 2, PYTHON, "-c", script)


def test_packets_that_the_emulator_drops_are_named(real_root, up, reason_for):
    """Each datagram is 41 fragments at once, and the TAP has room for one."""
    cluster = up("tree: [{fanout: 2, rate: 1Gbit}]")
    cluster.exec("h0", "ip", "link", "set", "eth0", "txqueuelen", 1)
    script = """if True:
        import socket
        for _ in range(20):
            socket.socket(type=socket.SOCK_DGRAM).sendto(bytes(60_000), ("10.0.0.2", 9))
    """
    assert "the emulator dropped" in reason_for(cluster, "-np", 1, PYTHON, "-c", script)
