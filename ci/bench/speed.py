"""How long whole commands take in real time."""

import functools
import json
import os
import statistics
import time
from pathlib import Path

from clusters import STOCK_TCP, Bench, Json, Words, call, star
from fidelity import steps_a_second
from formula import KIB
from scale import processes_of
from tables import Table, Target, figure, judge

RELEASE = "c550e0e"
MULTIGRID = ["lambdabed-multigrid", "--json", "--class", "A"]
ALL_TO_ALL = ["alltoall", 1, 256 * KIB]
IDLE_SECONDS = 10


def timed(*command: object) -> tuple[float, Json]:
    """The real time of a command, and the JSON that it prints."""
    began = time.monotonic()
    output = call(*command)
    return time.monotonic() - began, json.loads(output)


def timed_run(bench: Bench, topology: Json | str, job: Words) -> tuple[float, Json]:
    return timed(bench.command, "run", "--strict", bench.file_of(topology), "--", "mpirun", *job)


@functools.cache
def built_release(bench: Bench) -> Path:
    tree = bench.folder / "release"
    call("git", "-c", "safe.directory=*", "clone", Path(__file__).parents[2], tree)
    call("git", "-C", tree, "checkout", RELEASE)
    call("make", "-C", tree)
    return tree / "build" / "stage"


def against_release(bench: Bench, title: str, topology: Json | str, job: Words,
                    least: float) -> Table:
    table = Table(title, ["release 0.1.0, s", "now, s", "shorter", "target"])
    release = (bench.baseline or built_release(bench)) / "bin" / "lambdabed"
    now = statistics.median(timed_run(bench, topology, [*STOCK_TCP, *job])[0] for _ in range(3))
    before, _ = timed(release, "run", bench.file_of(topology), "--", "mpirun", *STOCK_TCP, *job)
    table.rows.append([figure(before), figure(now), f"{before / now:.1f}×",
                       judge(table, "the gain", before / now, Target(least))])
    return table


def multigrid(bench: Bench) -> Table:
    return against_release(bench, "Multigrid, class A, on hybrid-64", "hybrid-64", MULTIGRID, 7)


def all_to_all(bench: Bench) -> Table:
    return against_release(bench, "All to all, 256 KiB a pair, on hybrid-64", "hybrid-64",
                           [bench.built("probe.c"), *ALL_TO_ALL], 7)


def pair(bench: Bench) -> Table:
    return against_release(
        bench, "One pair at 32 Gbit/s, 64 round trips of 4 MiB",
        {**star(2, "32Gbit"), "dilation": "auto"},
        ["lambdabed-pingpong", "--json", "--data", "zeros", "--size", "4MiB", "--iterations", 64],
        50)


def cpu_seconds(init: int) -> float:
    return sum(int(thread.read_text().split()[0]) for process in processes_of(init)
               for thread in process.glob("task/*/schedstat")) / 1e9


def idle_share(bench: Bench) -> float:
    with bench.cluster("hybrid-64") as cluster:
        status = json.loads(call(cluster.command, "status", "--json", "--name", cluster.name))
        before = cpu_seconds(status["pids"]["init"])
        time.sleep(IDLE_SECONDS)
        return (cpu_seconds(status["pids"]["init"]) - before) / IDLE_SECONDS


def overheads(bench: Bench) -> Table:
    table = Table("What the emulation adds", ["case", "figure", "target"])
    program = bench.built("probe.c")
    steps = round(steps_a_second(bench, program) / 100)
    real, _ = timed_run(bench, "hybrid-16", [program, "compute", 200, steps])
    _, alone = timed(program, "compute", 200, steps)  # outside any cluster
    cores = len(os.sched_getaffinity(0))
    for case, value, most in [
        ("16 ranks that compute for 200 × 10 ms: real time over CPU time a core",
         real / (16 * alone["seconds"][0] / cores), 1.3),
        ("an idle hybrid-64, % of a core", 100 * idle_share(bench), 2),
    ]:
        table.rows.append([case, figure(value), judge(table, case, value, Target(most, True))])
    return table
