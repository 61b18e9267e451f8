"""Messages take the time that the formula gives, and the same in every run."""

import contextlib
import json
import math
import os
import signal
import subprocess

import pytest
from pytest import approx

import harness
from harness import PYTHON
from mpi_programs import built, parameters
from timing import MICROSECOND, MILLISECOND, figures, in_job

HEADERS = {"tcp": 22, "lambda": 24}  # bytes that each BTL puts before a message
PAYLOAD, FRAMING = 1448, 66  # of a full frame
PAIR = ["-np", 2, "--map-by", "node"]


@pytest.fixture(scope="module")
def pair(up_for_module):
    return up_for_module("""
        slots: 2
        cpu: {speed: unlimited, overhead: 2us}
        tree: [{fanout: 2, rate: 1Gbit, delay: 10us}]
    """)


def over(btl):
    return ["--mca", "btl", f"self,{btl}", *parameters(compress="off")]


def one_way(size, btl, gbit=1, delay=10 * MICROSECOND, overhead=2 * MICROSECOND):
    """Over two links, with a switch between them that forwards whole frames."""
    sent = size + HEADERS[btl]
    on_wire = sent + FRAMING * math.ceil(sent / PAYLOAD)
    time = 2 * overhead + 2 * delay + (on_wire + min(on_wire, PAYLOAD + FRAMING)) * 8 / gbit
    return approx(time, abs=2) if sent <= PAYLOAD else approx(time, rel=0.01, abs=500)


@pytest.mark.parametrize("btl", HEADERS)
def test_one_way_times_follow_the_formula(pair, btl):
    sizes = [0, 1000, 30_000, 1 << 20]
    found = in_job(pair, *PAIR, *over(btl), built("messages.c"), "sizes", *sizes)
    assert found == {str(size): one_way(size, btl) for size in sizes}


@pytest.mark.parametrize("btl", HEADERS)
def test_so_they_do_on_the_fastest_links(run, btl):
    done = run("{cpu: {speed: unlimited, overhead: 0us}, tree: [{fanout: 2, rate: 400Gbit}]}",
               "--strict", "--", "mpirun", *PAIR, *over(btl), built("messages.c"), "sizes", 0,
               4 << 20)
    assert figures(done.stdout) == {
        str(size): one_way(size, btl, gbit=400, delay=0, overhead=0) for size in [0, 4 << 20]}


@pytest.mark.parametrize("btl", HEADERS)
def test_on_a_slow_link_no_acknowledgement_holds_up_a_reply(run, btl):
    done = run("{cpu: {speed: unlimited, overhead: 2us}, tree: [{fanout: 2, rate: 10Mbit}]}",
               "--strict", "--", "mpirun", *PAIR, *over(btl), built("messages.c"), "sizes", 0, 1000)
    assert figures(done.stdout) == {
        str(size): one_way(size, btl, gbit=0.01, delay=0) for size in [0, 1000]}


@pytest.mark.parametrize("btl", HEADERS)
def test_a_message_takes_the_same_time_by_any_call(pair, btl):
    calls = ["blocking", "waited", "tested", "probed", "persistent"]
    found = in_job(pair, *PAIR, *over(btl), built("messages.c"), "calls")
    assert found == dict.fromkeys(calls, one_way(1000, btl))


def test_within_a_host_a_short_message_costs_the_overhead_at_both_ends(pair):
    found = in_job(pair, "-np", 2, "--host", "h0:2", built("messages.c"), "calls")
    assert list(found.values()) == [4 * MICROSECOND] * 5


@pytest.mark.parametrize("hosts, address", [
    ("h0:2", "127.0.0.1"), ("h0:2", "127.0.1.1"), ("h0:2", "10.0.0.1"), ("h0:2", "10.1.0.1"),
    ("h0:1,h1:1", "10.1.0.2")])
def test_tcp_that_crosses_no_emulated_link_waits_for_no_real_timer(pair, hosts, address):
    """A round costs the overhead of its four writes and two reads."""
    done = pair.mpirun("--host", hosts, built("plain_tcp.c"), address)
    assert figures(done.stdout) == {"round": 12 * MICROSECOND}


@pytest.mark.parametrize("btl", HEADERS)
def test_a_put_takes_the_time_of_its_bytes(pair, btl):
    found = in_job(pair, *PAIR, *over(btl), built("messages.c"), "window")
    assert found == {"put": one_way(4 << 20, btl)}


def test_a_spawned_rank_is_on_the_clock(pair):
    found = in_job(pair, "-np", 1, *over("tcp"), built("messages.c"), "spawn")
    assert found == {"spawned": one_way(0, "tcp")}


def test_a_message_from_python_takes_the_same_time(pair):
    script = """if True:
        from mpi4py import MPI
        world, data = MPI.COMM_WORLD, bytearray(1000)
        for _ in range(2):
            began = MPI.Wtime()
            for call in [world.Recv, world.Send][::1 if world.rank else -1]:
                call(data, 1 - world.rank)
        if world.rank == 0:
            print("python", round((MPI.Wtime() - began) / 2 * 1e9))
    """
    found = in_job(pair, *PAIR, *over("tcp"), PYTHON, "-c", script)
    assert found == {"python": one_way(1000, "tcp")}


@pytest.mark.parametrize("btl", HEADERS)
def test_packing_and_reductions_are_charged(run, btl):
    """Nothing else takes time here, and no core goes through 4 MiB in 40 microseconds."""
    done = run("{cpu: {overhead: 0us}, tree: [{fanout: 2, rate: unlimited}]}", "--strict", "--",
               "mpirun", *PAIR, *over(btl), built("messages.c"), "inner-work")
    found = figures(done.stdout)
    assert len(found) == 4 and min(found.values()) > 40 * MICROSECOND, found


@pytest.mark.parametrize("btl", HEADERS)
def test_a_message_after_a_short_computation_leaves_at_its_senders_time(run, btl):
    """One that left when it was written would be 10 to 30 microseconds early."""
    done = run("{cpu: {overhead: 2us}, tree: [{fanout: 4, rate: 1Gbit, delay: 10us}]}", "--strict",
               "--", "mpirun", *over(btl), built("messages.c"), "staggered")
    least, found = one_way(8, btl).expected, figures(done.stdout)
    assert len(found) == 3 and all(0 <= time - least < 3000 for time in found.values()), found


@contextlib.contextmanager
def busy_processes():
    processes = [subprocess.Popen(["timeout", "60", "sh", "-c", "while :; do :; done"])
                 for _ in range(2)]
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
            process.wait()


@pytest.fixture
def exchange(run, tmp_path):
    """Gives each rank's time for an all-to-all, and the bytes that were relayed."""

    def times_on(topology, btl, *options):
        report = tmp_path / "report.json"
        done = run("cpu: {speed: unlimited}\n" + topology, "--strict", "--report", report, *options,
                   "--", "mpirun", *over(btl), built("messages.c"), "exchange")
        ranks = json.loads(report.read_text())["jobs"][0]["ranks"]
        return figures(done.stdout), sum(rank["relayed_bytes"] or 0 for rank in ranks)

    return times_on


@pytest.mark.parametrize("btl, topology", [
    ("tcp", "slots: 2\ntree: [{fanout: 2, rate: 1Gbit}]"),
    ("lambda", "tree: [{fanout: 2, rate: 1Gbit}, {fanout: 2, rate: 100Mbit}]\n"
               "optical: {rate: 10Gbit, circuits: 1, connect: [[h1, h2]]}"),
], ids=["neighbours", "relays"])
def test_a_run_repeats_exactly_under_load_and_at_any_speed_limit(exchange, btl, topology):
    times, relayed = alone = exchange(topology, btl)
    assert len(times) == 4 and min(times.values()) > MILLISECOND
    assert (relayed > 0) == (btl == "lambda")
    with busy_processes():
        assert exchange(topology, btl) == alone
    assert exchange(topology, btl, "--dilation", 2.5) == alone


def test_messages_that_wait_together_are_read_in_the_same_order_in_every_run(up):
    script = """if True:
        import time
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        for _ in range(20):
            if world.rank:
                world.send(world.rank, 0)
            else:
                time.sleep(0.001)
                print(*[world.recv() for _ in range(3)])
            world.Barrier()
    """
    cluster = up("{cpu: {speed: unlimited}, tree: [{fanout: 4, rate: 1Gbit}]}")
    first, second = (cluster.mpirun(*over("tcp"), PYTHON, "-c", script).stdout for _ in range(2))
    assert len(first.split()) == 60 and first == second


def test_the_seed_decides_the_jitter(exchange):
    def times_with(seed):
        return exchange(f"seed: {seed}\n"
                        "tree: [{fanout: 2, rate: 1Gbit, delay: 100us, jitter: 50us}]", "tcp")

    assert times_with(7) == times_with(7) != times_with(8)


def test_a_process_that_is_stopped_from_outside_does_not_hold_the_clock(pair):
    """Its computation is free, so the clock stands still for as long as it runs."""
    mark = f"SPINNER={harness.unique_name()}"
    spinner = pair.background("exec", "h0", "--", "env", mark, "sh", "-c",
                              "echo started; while :; do :; done")
    assert spinner.stdout.readline() == "started\n"
    [pid] = harness.processes_with(mark)
    try:
        os.kill(pid, signal.SIGSTOP)
        for host in "h0", "h1":
            pair.exec(host, "sleep", 0.02)
    finally:
        os.kill(pid, signal.SIGKILL)
        spinner.communicate(timeout=harness.TIMEOUT)


def end_timekeeper_under(command, cluster):
    """Returns what the command wrote to standard error."""
    assert command.stdout.readline() == "started\n"
    os.kill(cluster.status()["pids"]["timekeeper"], signal.SIGKILL)
    stderr = command.communicate(timeout=harness.TIMEOUT)[1]
    assert command.returncode == 125, stderr
    return stderr


SLEEPER = ["-np", 1, "sh", "-c", "echo started; sleep 100"]
NO_CLOCK = "cannot go on without its clock"


def test_a_killed_timekeeper_ends_a_run(root):
    cluster = harness.Cluster()
    command = cluster.background("run", "star-2", "--", "mpirun", *SLEEPER)
    assert NO_CLOCK in end_timekeeper_under(command, cluster)


def test_a_killed_timekeeper_ends_a_job_and_its_cluster(up):
    cluster = up("star-2")
    init = cluster.status()["pids"]["init"]
    assert NO_CLOCK in end_timekeeper_under(cluster.background("mpirun", *SLEEPER), cluster)
    harness.wait_until(lambda: not os.path.exists(f"/proc/{init}"), "the cluster has ended")
    assert NO_CLOCK in cluster.verb("status", status=1).stderr
    cluster.verb("down")
    assert "no cluster named" in cluster.verb("status", status=1).stderr
