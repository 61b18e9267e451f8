"""A thousand hosts on one machine."""

import json
import secrets
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from clusters import HYBRID_64, Bench, Json, call
from planning import MULTIGRID
from scale import memory_of
from tables import Table, Target, count_ok, figure, judge

TIMEOUT = 3600  # seconds


def hybrid(hosts: int) -> Json:
    """hybrid-1024, with another number of leaves."""
    leaf, root = HYBRID_64["tree"]
    return {"tree": [leaf, root | {"fanout": hosts // leaf["fanout"]}],
            "optical": HYBRID_64["optical"] | {"circuits": hosts // 2}}


def available_memory() -> float:
    """In MiB."""
    return int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]) / 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    of_processes: float  # MiB
    of_machine: float  # MiB, with the kernel's memory and the files in memory


def cost_of_short_job(bench: Bench, hosts: int, program: Path) -> Cost:
    """The time that it takes to measure the memory is left out."""
    name = f"bench-{secrets.token_hex(4)}"
    topology = bench.file_of(hybrid(hosts))
    before, began = available_memory(), time.monotonic()
    with subprocess.Popen([bench.command, "run", "--strict", "--name", name, topology, "--",
                           "mpirun", program],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        if run.stdout.readline() != f"{hosts}\n":
            run.terminate()
            raise SystemExit(f"bench: the short job has failed on {hosts} hosts")
        paused = time.monotonic()
        of_machine = before - available_memory()
        status = json.loads(call(bench.command, "status", "--json", "--name", name))
        of_processes = memory_of(status["pids"]["init"])
        began += time.monotonic() - paused
        run.communicate(timeout=TIMEOUT)
    if run.returncode != 0:
        raise SystemExit(f"bench: the run on {hosts} hosts has ended with {run.returncode}")
    return Cost(time.monotonic() - began, of_processes, of_machine)


def short_job(bench: Bench) -> Table:
    table = Table("Start, a short MPI job and end",
                  ["hosts", "real time, s", "ms a host", "against 128", "target",
                   "processes, MiB a host", "with the kernel", "target, MiB"])
    program = bench.built("short_job.c")
    small = sorted((cost_of_short_job(bench, 128, program) for _ in range(3)),
                   key=lambda cost: cost.seconds)[1]
    large = cost_of_short_job(bench, 1024, program)
    for hosts, cost, target in (128, small, None), (1024, large, Target(2, at_most=True)):
        ratio = (cost.seconds / hosts) / (small.seconds / 128)
        memory = cost.of_machine / hosts
        in_all = ["", ""] if cost is small else [figure(memory), judge(
            table, f"the memory of {hosts} hosts", memory, Target(10, at_most=True))]
        table.rows.append([
            f"{hosts:,}", figure(cost.seconds), figure(1000 * cost.seconds / hosts),
            f"{ratio:.2f}×", judge(table, "the time for each host", ratio, target),
            figure(cost.of_processes / hosts), *in_all])
    return table


def multigrid(bench: Bench) -> Table:
    table = Table("Exchanges of one multigrid cycle, 512³ on hybrid-1024",
                  ["plan", "ms", "gain", "verified", "verdict", "real time, s"])
    report, tree = bench.folder / "report.json", None
    for method in "none", "online":
        began = time.monotonic()
        result = json.loads(call(bench.command, "run", "hybrid-1024", "--plan", method, "--report",
                                 report, "--", "mpirun", *MULTIGRID, "--warmup", 1,
                                 timeout=TIMEOUT))
        seconds = time.monotonic() - began
        result["verdict"] = json.loads(report.read_text())["fidelity"]["verdict"]
        tree = tree or result
        count_ok(table, method, [result])
        table.rows.append([method, figure(1000 * result["seconds"]),
                           f"{tree['seconds'] / result['seconds']:.2f}×",
                           "yes" if result["verified"] else "**no**", result["verdict"],
                           figure(seconds)])
    return table
