"""Verdicts against known errors, from an idle machine to an overloaded one."""

import contextlib
import math
import subprocess
import sys
from collections.abc import Iterator

from clusters import STOCK_TCP, Bench, Json, ours, pingpong, star
from dilated import solver
from formula import KIB, one_way
from tables import Table, Target, judge
from transport import total

Outcome = tuple[str, float, Json]  # the case, its error and its result

NEIGHBOURS = 4
REFERENCE_DILATION = 50
LINKS = [(10, 1), (30, 1), (100, 1), (300, 1), (1000, 1), (3000, 1), (100, 3), (100, 10), (1000, 2),
         (1000, 5), (1000, 20), (1000, 50), (10_000, 5), (10_000, 20), (10_000, 300)]


@contextlib.contextmanager
def neighbours(count: int) -> Iterator[None]:
    busy = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def against_the_formula(bench: Bench) -> Iterator[Outcome]:
    for rate, dilation in LINKS:
        size = max(512, rate // 5) * KIB
        expected = one_way(size, [1e6 * rate] * 2)
        trips = min(max(round(0.7 / dilation / expected), 2 if rate < 1000 else 8), 50)
        with bench.cluster(star(2, f"{rate}Mbit", dilation=dilation)) as cluster:
            for name, btl, busy in [("tcp", STOCK_TCP, 0), ("lambda", ours(compress="off"), 0),
                                    ("lambda", ours(compress="off"), NEIGHBOURS)]:
                with neighbours(busy):
                    result = pingpong(cluster, btl, "zeros", f"{size}B", trips,
                                      warmup=1 if rate < 1000 else 3)
                yield (f"{rate} Mbit/s, {name}, {busy} neighbours",
                       total("mean_us")(result) / 1e6 / expected - 1, result)


def against_more_dilation(bench: Bench) -> Iterator[Outcome]:
    job = ["-np", 8, *ours(), *solver(bench, 10, "--split", "2x2x2")]
    with bench.cluster(star(8, "100Mbit", dilation=REFERENCE_DILATION)) as cluster:
        expected = cluster.job(*job)["seconds"]
    for dilation in 1, 2, 5, 20:
        with bench.cluster(star(8, "100Mbit", dilation=dilation)) as cluster:
            for busy in 0, NEIGHBOURS:
                with neighbours(busy):
                    result = cluster.job(*job)
                yield f"solver, {busy} neighbours", result["seconds"] / expected - 1, result


def verdicts(bench: Bench) -> Table:
    runs = []
    for case, error, result in [*against_the_formula(bench), *against_more_dilation(bench)]:
        print(f"bench: {case}, dilation {result['dilation']:g}: {error:+.1%}, {result['verdict']}",
              *(f"{key} {share:.0%}" for key, share in result["time_lost"].items()),
              file=sys.stderr)
        runs.append((abs(error), result["verdict"] == "ok"))
    table = Table(f"Verdicts of {len(runs)} runs", ["error", "runs", "ok", "target, share ok"])
    for case, least, most, target in [("up to 5%", 0, 0.05, Target(0.9)),
                                      ("5% to 15%", 0.05, 0.15, None),
                                      ("over 15%", 0.15, math.inf, Target(0, at_most=True))]:
        found = [ok for error, ok in runs if least <= error < most]
        table.rows.append([case, str(len(found)), str(sum(found)),
                           judge(table, case, sum(found) / max(len(found), 1), target)])
    return table
