"""The transport's gains in dilated time."""

import functools

from clusters import Bench, Json, Words, pingpong, star
from tables import Comparison, Table, Target, figure, judge
from transport import BOTH, JUMBO, milliseconds, total

SPLITS = ["4x1x1", "1x4x1", "1x1x4"]
DILATIONS = [20, 40]


def solver(bench: Bench, iterations: int, *more: object) -> Words:
    return ["lambdabed-poisson", "--json", "--size", "M", "--verify", "quick", "--load",
            bench.checkpoint, "--iterations", iterations, *more]


def tally(table: Table, case: str, runs: list[Json]) -> str:
    """A figure from a degraded run meets no target."""
    good = sum(run["verdict"] == "ok" for run in runs)
    if good < len(runs):
        table.missed.append(f"{case}, the verdict")
    return f"{good} of {len(runs)} ok"


def gigabit(bench: Bench) -> Table:
    table = Comparison("512 KiB ping-pong at 1 Gbit/s, dilated by `auto`", "Mbit/s")
    for mtu in 1500, JUMBO:
        with bench.cluster(star(2, "1Gbit", mtu, dilation="auto")) as cluster:
            for data, least in ("digits", 1.7), ("random", 0.97):
                results = bench.side_by_side(BOTH, functools.partial(
                    pingpong, cluster, data=data, sizes="512KiB", iterations=8), most=3)
                runs = results["tcp"] + results["lambda"]
                case = f"{data}, MTU {mtu}, dilation {runs[0]['dilation']:g}"
                table.add(f"{case}, {tally(table, case, runs)}", results, total("mbit_per_second"),
                          Target(least))
    return table


def doubled(bench: Bench) -> Table:
    table = Table("The Poisson solver on 4 hosts at 100 Mbit/s, 8 iterations from the 500th",
                  ["case", *(f"dilation {k}" for k in DILATIONS), "difference", "target, %"])
    runs: dict[tuple[str, str], list[Json]] = {}
    for dilation in DILATIONS:
        with bench.cluster(star(4, "100Mbit", dilation=dilation)) as cluster:
            for split in SPLITS:
                for name, btl in BOTH.items():
                    runs.setdefault((split, name), []).append(cluster.job(
                        "-np", 4, *btl, *solver(bench, 8, "--sync", "--split", split)))

    def add(case: str, low: float, high: float) -> None:
        change = 100 * (high / low - 1)
        table.rows.append([case, figure(low), figure(high), f"{change:+.1f}%",
                           judge(table, case, abs(change), Target(10, at_most=True))])

    for split in SPLITS:
        for name in BOTH:
            add(f"split {split}, {name}, ms", *map(milliseconds("seconds"), runs[split, name]))
        for words, key in ("the whole run", "seconds"), ("halo exchanges", "halo_seconds"):
            add(f"split {split}, gain in {words}", *(
                tcp[key] / own[key] for tcp, own in zip(runs[split, "tcp"], runs[split, "lambda"])))
    table.title += f" ({tally(table, 'the solver', sum(runs.values(), []))})"
    return table
