"""How much sooner `compare --jobs` ends."""

import json
import os
import statistics
import time

from clusters import FREE_CPU, Bench, Json, Words, call, star
from tables import Table, Target, count_ok, figure, judge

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
