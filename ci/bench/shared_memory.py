"""The distributed shared memory."""

import shlex
import statistics

from clusters import Bench, Json, call
from tables import Table, Target, count_ok, figure, judge

MODELS = {model: ["-x", f"LAMBDABED_DSM_MODEL={model}"] for model in ("sc", "pso")}


def add(table: Table, case: str, pairs: list[tuple[float, float]], target: Target,
        runs: list[Json]) -> None:
    ratios = [a / b for a, b in pairs]
    ratio = statistics.median(ratios)
    table.rows.append([case, *(figure(statistics.median(each)) for each in zip(*pairs)),
                       f"{figure(ratio)}×", f"{figure(min(ratios))}–{figure(max(ratios))}",
                       count_ok(table, case, runs), judge(table, case, ratio, target)])


def costs(bench: Bench) -> Table:
    table = Table("Accesses on staff-ring-4", ["case", "first", "second", "ratio", "range",
                                               "verdicts", "target"])
    flags = call("pkg-config", "--cflags", "--libs", bench.stage / "lib/pkgconfig/lambdabed-dsm.pc")
    program = bench.built("dsm_costs.c", *shlex.split(flags))
    with bench.cluster("staff-ring-4") as lab:
        runs = bench.side_by_side(MODELS, lambda words: lab.job(*words, program))
    add(table, "a write miss under SC and under PSO, µs",
        [(1e6 * a["miss"], 1e6 * b["miss"]) for a, b in zip(runs["sc"], runs["pso"])], Target(50),
        runs["sc"] + runs["pso"])
    hits = runs["pso"]
    add(table, "a read hit and a plain load, ns", [(1e9 * r["hit"], 1e9 * r["load"]) for r in hits],
        Target(5, at_most=True), hits)
    share = 100 * hits[0]["overhead"]
    table.rows.append(["directory and tags, of the default 16 MiB a rank", "", "",
                       f"{share:.0f}%", "", "",
                       judge(table, "directory", share, Target(50, at_most=True))])
    return table


def sort(bench: Bench) -> Table:
    table = Table("One pass of the radix sort, with 2,048 keys a host",
                  ["case", "SC, s", "PSO, s", "ratio", "range", "verdicts", "target"])
    for topology in "staff-ring-4", "staff-ring-16":
        with bench.cluster(topology) as lab:
            runs = bench.side_by_side(MODELS, lambda words: lab.job(
                *words, "lambdabed-dsm-sort", "--json", "--keys", 2048, "--bits", 8), most=1)
        add(table, topology,
            [(a["seconds"], b["seconds"]) for a, b in zip(runs["sc"], runs["pso"])], Target(3),
            runs["sc"] + runs["pso"])
    return table
