"""The gains from compression and from circuits under Open MPI 5, against those under 4.1."""

import functools
import json
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from clusters import HYBRID_16, Bench, Json, Words, call, star
from tables import Table, Target, count_ok, judge

CHECKOUT = Path(__file__).resolve().parents[2]
IN_DEBIAN_13 = CHECKOUT / "ci" / "in-debian-13"
PLAIN = ["--mca", "btl_lambda_compress", "off"]


@dataclass(frozen=True)
class Case:
    topology: Json
    without: Words  # what follows the topology in `lambdabed run`, up to the program
    with_it: Words
    program: Words
    time: Callable[[Json], float]
    effort: int = 1
    most: int = 3  # repeats, before the effort multiplies them


def compression(hosts: int, program: Words, time: Callable[[Json], float]) -> Case:
    return Case(star(hosts, "100Mbit"), ["--", "mpirun", "--mca", "btl", "self,tcp"],
                ["--", "mpirun"], program, time)


def circuits(program: Words, time: Callable[[Json], float]) -> Case:
    return Case(HYBRID_16, ["--plan", "none", "--", "mpirun", *PLAIN],
                ["--plan", "online", "--", "mpirun", *PLAIN], program, time)


MULTIGRID = circuits(
    ["lambdabed-multigrid", "--class", "A", "--exchange-only", "--iterations", 2, "--warmup", 1],
    lambda result: float(result["seconds"]))
CASES = {
    "compression, ping-pong of digits": compression(
        2, ["lambdabed-pingpong", "--data", "digits", "--size", "512KiB", "--iterations", 16],
        lambda result: 1 / float(result["totals"][0]["mbit_per_second"])),
    "compression, Poisson solver": compression(
        4, ["lambdabed-poisson", "--size", "S", "--iterations", 30],
        lambda result: float(result["seconds"])),
    "circuits, multigrid's exchanges": replace(MULTIGRID, effort=3),
    "circuits, allreduce of 1 MiB": circuits(
        ["lambdabed-collectives", "--collective", "allreduce", "--size", "1MiB", "--iterations", 2,
         "--warmup", 1], lambda result: float(result["times"][0]["mean_us"])),
    "circuits, multigrid's exchanges, free computation": replace(
        MULTIGRID, topology={**HYBRID_16, "cpu": {"speed": "unlimited"}}, most=1),
}


def gain(bench: Bench, case: Case, command: Words) -> Json:
    report = bench.folder / "report.json"
    times, verdicts = [], set()
    for words in case.without, case.with_it:
        times.append(case.time(json.loads(call(
            *command, "run", bench.file_of(case.topology), "--report", report, *words,
            *case.program, "--json"))))
        verdicts.add(json.loads(report.read_text())["fidelity"]["verdict"])
    return {"gain": times[0] / times[1], "verdict": " and ".join(sorted(verdicts))}


def gains(bench: Bench) -> Table:
    if "(Open MPI) 4.1." not in call("mpirun", "--version"):
        raise SystemExit("bench: open-mpi-5 starts from Open MPI 4.1; run it on Debian 12")
    call(IN_DEBIAN_13, "make", "-C", CHECKOUT, timeout=None)
    commands: dict[str, Words] = {"4.1": [bench.command],
                                  "5": [IN_DEBIAN_13, CHECKOUT / "build/stage/bin/lambdabed"]}
    table = Table("Gains under Open MPI 5.0, against those under 4.1",
                  ["case", "4.1", "5.0", "difference", "range", "target, %"])
    for name, case in CASES.items():
        runs = bench.side_by_side(commands, functools.partial(gain, bench, case), case.effort,
                                  case.most)
        count_ok(table, name, [*runs["4.1"], *runs["5"]])
        old, new = ([run["gain"] for run in runs[version]] for version in commands)
        differences = [100 * (b / a - 1) for a, b in zip(old, new)]
        difference = statistics.median(differences)
        table.rows.append([name, f"{statistics.median(old):.2f}×", f"{statistics.median(new):.2f}×",
                           f"{difference:+.1f}%",
                           f"{min(differences):+.1f} to {max(differences):+.1f}%",
                           judge(table, name, abs(difference), Target(10, at_most=True))])
    return table
