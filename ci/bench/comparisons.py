"""How much sooner `compare` ends with `--jobs`, and on more of Slurm's nodes."""

import json
import os
import shutil
import statistics
import time
from pathlib import Path

from clusters import FREE_CPU, Bench, Json, Words, call, star
from tables import Table, Target, count_ok, figure, judge

SLURM = Path(__file__).parents[1] / "slurm/cluster"
MULTIGRID = "mpirun --mca btl_lambda_compress off lambdabed-multigrid --class W"
SWEEP = {"tree.*.rate": ["100Mbit", "1Gbit"], "tree.*.delay": ["10us", "100us"]}


def cpu_time_of_children() -> float:
    return os.times().children_user + os.times().children_system


def timed(bench: Bench, experiment: Json, options: Words) -> Json:
    """On two processors, however many the machine has."""
    folder = bench.folder / f"comparison-{time.monotonic_ns()}"
    folder.mkdir()
    (folder / "e.yaml").write_text(json.dumps(experiment))
    two = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    began, used = time.monotonic(), cpu_time_of_children()
    results = json.loads(call("env", "--chdir", folder, "taskset", "--cpu-list", two,
                              bench.command.resolve(), "compare", "e.yaml", "--json", *options))
    return {"seconds": time.monotonic() - began, "cpu": cpu_time_of_children() - used,
            "runs": results["runs"],
            "medians": [row["median"] for row in results["summary"]]}


def add_case(table: Table, bench: Bench, case: str, experiment: Json, tolerance: float) -> None:
    results = bench.side_by_side({"alone": ["--jobs", 1], "together": ["--jobs", 2]},
                                 lambda options: timed(bench, experiment, options), most=3)
    alone, together = results["alone"], results["together"]
    gain = statistics.median(a["seconds"] / b["seconds"] for a, b in zip(alone, together))
    medians = [[statistics.median(values) for values in zip(*(one["medians"] for one in side))]
               for side in (alone, together)]
    difference = 100 * max(abs(b / a - 1) for a, b in zip(*medians))
    table.rows.append([
        case, *(figure(statistics.median(one["seconds"] for one in side))
                for side in (alone, together)),
        f"{statistics.median(one['cpu'] / one['seconds'] for one in alone):.2f}",
        f"{gain:.2f}×", judge(table, case, gain, Target(1.6)), f"{difference:.2f}%",
        judge(table, f"{case}, the results", difference, Target(tolerance, True)),
        count_ok(table, case, [run for one in alone + together for run in one["runs"]])])


def side_by_side(bench: Bench) -> Table:
    table = Table("A comparison of 8 runs on two processors",
                  ["case", "`--jobs 1`, s", "`--jobs 2`, s", "cores that `--jobs 1` uses",
                   "sooner", "target", "greatest difference of a median", "target, %", "verdicts"])
    experiment = {"vary": SWEEP, "repeats": 2, "run": MULTIGRID}
    add_case(table, bench, "multigrid on 8 hosts, free computation",
             {**experiment, "topology": {**star(8, "1Gbit"), **FREE_CPU}}, 0)
    add_case(table, bench, "multigrid on 4 hosts, measured computation",
             {**experiment, "topology": star(4, "1Gbit")}, 5)
    halos = ["mpirun", str(bench.built("halo.c")), "3000"]
    add_case(table, bench, "small halos on 8 hosts, free computation",
             {**experiment, "topology": {**star(8, "1Gbit"), **FREE_CPU}, "run": halos}, 0)
    return table


def timed_on_slurm(bench: Bench, experiment: Json, nodes: Words) -> Json:
    """In a new Slurm, whose own start is not timed."""
    home = bench.folder / f"home-{time.monotonic_ns()}"
    home.mkdir()
    (home / "e.yaml").write_text(json.dumps(experiment))
    shutil.copy(bench.built("halo.c"), home)
    began, *results, ended = call(
        SLURM, *nodes, "--stage", bench.stage, home, "sh", "-ec",
        "date +%s.%N; lambdabed compare ../e.yaml --on slurm --json; date +%s.%N").splitlines()
    return {"seconds": float(ended) - float(began), "runs": json.loads("".join(results))["runs"]}


def on_slurm(bench: Bench) -> Table:
    table = Table("A comparison of 8 runs on Slurm's nodes of one core",
                  ["case", "tasks", "one node, s", "two nodes, s", "sooner", "range", "target",
                   "verdicts"])
    first, second = sorted(os.sched_getaffinity(0))[:2]
    nodes: dict[str, Words] = {"one": ["--node", first], "two": ["--node", first, "--node", second]}
    experiment: Json = {"vary": SWEEP, "repeats": 2}
    halos = "mpirun --mca btl_lambda_compress off /home/halo 3000"
    cases: list[tuple[str, int, Json, str]] = [
        ("small halos on 8 hosts, free computation", 8, {**star(8, "1Gbit"), **FREE_CPU}, halos),
        ("multigrid on 4 hosts, measured computation", 2, star(4, "1Gbit"), MULTIGRID),
    ]
    for case, tasks, topology, run in cases:
        whole = {**experiment, "topology": topology, "run": run}
        results = bench.side_by_side(nodes, lambda given: timed_on_slurm(bench, whole, given),
                                     most=3)
        gains = [a["seconds"] / b["seconds"] for a, b in zip(results["one"], results["two"])]
        gain = statistics.median(gains)
        table.rows.append([
            case, str(tasks),
            *(figure(statistics.median(one["seconds"] for one in results[side])) for side in nodes),
            f"{gain:.2f}×", f"{min(gains):.2f}–{max(gains):.2f}",
            judge(table, case, gain, Target(1.7)),
            count_ok(table, case, [run for side in nodes for one in results[side]
                                   for run in one["runs"]])])
    return table
