"""The distributed shared memory."""

import shlex
import statistics

from clusters import Bench, Json, call
from dilated import tally
from tables import Table, Target, figure, judge

MODELS = {model: ["-x", f"LAMBDABED_DSM_MODEL={model}"] for model in ("sc", "pso")}


def add(table: Table, case: str, pairs: list[tuple[float, float]], target: Target,
        runs: list[Json]) -> None:
    ratios = [a / b for a, b in pairs]
    ratio = statistics.median(ratios)
    table.rows.append([case, *(figure(statistics.median(each)) for each in zip(*pairs)),
                       f"{figure(ratio)}×", f"{figure(min(ratios))}–{figure(max(ratios))}",
                       tally(table, case, runs) if runs else "", judge(table, case, ratio, target)])


def costs(bench: Bench) -> Table:
    """A hit uses no network, so it is timed undilated."""
    table = Table("Accesses on staff-ring-4", ["case", "first", "second", "ratio", "range",
                                               "verdicts", "target"])
    flags = call("pkg-config", "--cflags", "--libs", bench.stage / "lib/pkgconfig/lambdabed-dsm.pc")
    program = bench.built("dsm_costs.c", *shlex.split(flags))
    with bench.cluster("staff-ring-4", "--dilation", 20) as lab:
        runs = bench.side_by_side(MODELS, lambda words: lab.job(*words, program))
    add(table, "a write miss under SC and under PSO, µs",
        [(1e6 * a["miss"], 1e6 * b["miss"]) for a, b in zip(runs["sc"], runs["pso"])], Target(50),
        runs["sc"] + runs["pso"])
    with bench.cluster("staff-ring-4", "--dilation", 1) as lab:
        hits = [lab.job(program) for _ in range(bench.repeats)]
    add(table, "a read hit and a plain load, ns", [(1e9 * r["hit"], 1e9 * r["load"]) for r in hits],
        Target(5, at_most=True), [])
    share = 100 * hits[0]["overhead"]
    table.rows.append(["directory and tags, of the default 16 MiB a rank", "", "",
                       f"{share:.0f}%", "", "",
                       judge(table, "directory", share, Target(50, at_most=True))])
    return table


def sort(bench: Bench) -> Table:
    table = Table("The radix sort of 32,768 keys a host",
                  ["case", "SC, s", "PSO, s", "ratio", "range", "verdicts", "target"])
    for topology, dilation in ("staff-ring-4", 40), ("staff-ring-16", 80):
        with bench.cluster(topology, "--dilation", dilation) as lab:
            runs = bench.side_by_side(
                MODELS, lambda words: lab.job(*words, "lambdabed-dsm-sort", "--json"), most=3)
        add(table, f"{topology}, dilation {dilation}",
            [(a["seconds"], b["seconds"]) for a, b in zip(runs["sc"], runs["pso"])], Target(3),
            runs["sc"] + runs["pso"])
    return table
