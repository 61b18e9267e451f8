"""What `--trace` changes and costs, and whether a critical path accounts for its job."""

import json
import statistics
import time

from clusters import FREE_CPU, HYBRID_16, STOCK_TCP, Bench, Json, Words, call, ours
from tables import Table, Target, count_ok, figure, judge

TREE_64 = {"tree": [{"fanout": 8, "rate": "1Gbit"}, {"fanout": 8, "rate": "1Gbit"}]}
SOLVER = ["lambdabed-poisson", "--size", "M", "--verify", "quick", "--iterations", 100]
MULTIGRID = ["lambdabed-multigrid", "--class", "A"]


def timed_run(bench: Bench, topology: Json | str, options: Words, job: Words) -> Json:
    """The job's part of the report, with the verdict and the whole command's real time."""
    path = bench.folder / "traced.json"
    began = time.monotonic()
    call(bench.command, "run", bench.file_of(topology), "--report", path, *options,
         "--", "mpirun", *job)
    real = time.monotonic() - began
    report = json.loads(path.read_text())
    return {**report["jobs"][0], "real": real, "verdict": report["fidelity"]["verdict"]}


def unexplained(job: Json) -> float:
    """The per cent of a job's time that is in no part of its path, or in one of no known kind."""
    known = sum(part["seconds"] for part in job["critical_path"] if part["kind"] != "other")
    return round(100 * abs(float(known / job["seconds"]) - 1), 6)


def overhead(bench: Bench) -> Table:
    table = Table("Runs with `--trace`, against the same without",
                  ["case", "calls", "emulated time", "target, %", "real time, s", "with the trace",
                   "target", "not in the path, %", "target"])
    cases: list[tuple[str, Json, Words]] = [
        ("multigrid on 16 hosts, `online`, free computation", HYBRID_16 | FREE_CPU,
         [*ours(compress="off"), *MULTIGRID]),
        ("multigrid on 64 hosts, stock tcp, free computation", TREE_64 | FREE_CPU,
         [*STOCK_TCP, *MULTIGRID]),
        ("the Poisson solver on 16 hosts, `online`", HYBRID_16, [*ours(), *SOLVER]),
        ("small halos on 64 hosts, stock tcp", TREE_64, [*STOCK_TCP, bench.built("halo.c"), 1000]),
    ]
    for case, topology, job in cases:
        runs = bench.side_by_side(
            {"plain": [], "traced": ["--trace", bench.folder / "trace.json"]},
            lambda options: timed_run(bench, topology, options, job))
        count_ok(table, case, [*runs["plain"], *runs["traced"]])
        change, cost = (statistics.median(b[key] / a[key] for a, b in zip(*runs.values()))
                        for key in ("seconds", "real"))
        change = 100 * (change - 1)
        missing = max(unexplained(run) for run in runs["traced"])
        calls = sum(each["count"] for rank in runs["traced"][0]["ranks"]
                    for each in rank["calls"].values())
        allowed = Target(0 if "cpu" in topology else 2, at_most=True)
        table.rows.append([
            case, figure(calls), f"{change:+.2g}%" if change else "the same",
            judge(table, f"{case}, emulated time", abs(change), allowed),
            figure(statistics.median(run["real"] for run in runs["plain"])), f"{cost:.2f}×",
            judge(table, f"{case}, real time", cost, Target(1.2, at_most=True)),
            figure(missing), judge(table, f"{case}, the path", missing, Target(2, at_most=True))])
    return table
