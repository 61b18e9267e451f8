"""The methods of planning at work, against the tree alone."""

import csv
import functools
import json
import sys
from pathlib import Path

from clusters import Bench, Json, Words, call, ours
from tables import Table, Target, count_ok, figure, judge

BUDGETS = [4, 8, 16, 32]
PLAIN = ours(compress="off")
MULTIGRID = [*PLAIN, "lambdabed-multigrid", "--json", "--class", "C", "--exchange-only",
             "--iterations", 1]
FOUR_PORTS = {"tree": [{"fanout": 16, "rate": "1Gbit"}, {"fanout": 4, "rate": "4Gbit"}],
              "optical": {"rate": "32Gbit", "circuits": 32, "ports": 4, "setup": "5ms"}}


def profile(bench: Bench, topology: str, job: Words) -> Path:
    path = bench.folder / "profile.csv"
    with bench.cluster(topology, "--plan", "none") as cluster:
        cluster.job("--profile", path, *job)
    return path


def without_phases(path: Path) -> Path:
    totals = path.with_name("totals.csv")
    with path.open() as file, totals.open("w") as out:
        csv.writer(out).writerows(row[:4] for row in csv.reader(file))
    return totals


def add_gain(table: Table, case: str, base: Json, result: Json, target: Target | None) -> None:
    gain = base["seconds"] / result["seconds"]
    count_ok(table, case, [base, result])
    table.rows.append([case, figure(1000 * result["seconds"]), f"{gain:.2f}×", result["verdict"],
                       judge(table, case, gain, target)])
    print("bench:", *table.rows[-1], file=sys.stderr, flush=True)


def gains(title: str) -> Table:
    return Table(title, ["case", "ms", "gain", "verdict", "target"])


class Multigrid:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.traffic = profile(bench, "hybrid-64", MULTIGRID)
        self.results: dict[str, Json] = {}

    def planned(self, method: str, budget: int, traffic: Path | None = None,
                more: Words = ()) -> Json:
        """Methods that arrive at the same plan share one run."""
        path = self.bench.folder / "plan.json"
        path.write_text(call(self.bench.command, "plan", "hybrid-64", "--json", "--method", method,
                             "--circuits", budget, "--traffic", traffic or self.traffic))
        key = json.dumps({**json.loads(path.read_text()), "method": None, "more": more})
        if key not in self.results:
            with self.bench.cluster("hybrid-64", "--plan-file", path) as cluster:
                self.results[key] = cluster.job(*MULTIGRID, *more)
        return self.results[key]

    def in_step(self, method: str, budget: int, traffic: Path | None = None) -> Json:
        """With barriers around each exchange, which are not timed."""
        result = self.planned(method, budget, traffic, ["--sync"])
        return {**result, "seconds": result["halo_seconds"]}

    def live(self, method: str, budget: int, topology: Json | str = "hybrid-64") -> Json:
        with self.bench.cluster(topology, "--plan", method, "--circuits", budget) as lab:
            return lab.job(*MULTIGRID, "--warmup", 1)


@functools.cache
def multigrid_runs(bench: Bench) -> Multigrid:
    return Multigrid(bench)


def multigrid(bench: Bench) -> Table:
    table = gains("Exchanges of one multigrid cycle, 512³ on hybrid-64")
    runs = multigrid_runs(bench)
    tree, few = runs.planned("none", 0), runs.planned("balanced", 4)
    add_gain(table, "none", tree, tree, None)
    add_gain(table, "balanced, 4 circuits", tree, few, Target(1.1))
    add_gain(table, "balanced, 32 circuits", tree, runs.planned("balanced", 32), Target(1.8))
    add_gain(table, "switch, 4 circuits", tree, runs.planned("switch", 4), None)
    add_gain(table, "balanced against switch, 4 circuits", runs.planned("switch", 4), few,
             Target(1.5))
    totals = runs.planned("balanced", 32, without_phases(runs.traffic))
    online = runs.live("online", 32)
    add_gain(table, "balanced without phases, 32 circuits", tree, totals, None)
    add_gain(table, "online, 32 circuits", tree, online, Target(0.97))
    add_gain(table, "online against balanced without phases", totals, online, Target(0.87))
    return table


def in_step(bench: Bench) -> Table:
    table = gains("The same with the ranks kept in step")
    runs = multigrid_runs(bench)
    tree = runs.in_step("none", 0)
    for case, result in [("none", tree), ("balanced, 4 circuits", runs.in_step("balanced", 4)),
                         ("balanced, 32 circuits", runs.in_step("balanced", 32)),
                         ("balanced without phases, 32 circuits",
                          runs.in_step("balanced", 32, without_phases(runs.traffic)))]:
        add_gain(table, case, tree, result, None)
    return table


def by_budget(bench: Bench, method: str, ports: int = 1) -> Table:
    table = gains(f"The same under {method}, with {ports} optical port{'s' * (ports > 1)} a host")
    runs = multigrid_runs(bench)
    for budget in BUDGETS:
        result = (runs.live(method, budget, FOUR_PORTS if ports == 4 else "hybrid-64")
                  if method in ("online", "on-demand") else runs.planned(method, budget))
        add_gain(table, f"{budget} circuits", runs.planned("none", 0), result, None)
    return table


def patterns(bench: Bench) -> Table:
    table = gains("Other patterns, on hybrid-16 with 8 circuits")
    program = bench.built("patterns.c")
    for words, pattern, rounds in [("all to all", "all", 1), ("random", "random", 3),
                                   ("one hot host", "hot", 3)]:
        job = [*PLAIN, program, pattern, rounds, rounds]
        traffic = profile(bench, "hybrid-16", job)
        results = {}
        for method in "none", "balanced", "online":
            more: Words = ["--traffic", traffic] if method == "balanced" else []
            with bench.cluster("hybrid-16", "--plan", method, *more) as lab:
                results[method] = lab.job(*job)
            add_gain(table, f"{words}, {method}", results["none"], results[method],
                     None if method == "none" else Target(0.97))
    return table


def shifts(bench: Bench) -> Table:
    """These are the shifts whose messages all cross between leaves."""
    table = gains("Ten shifts of 256 KiB under `online`, on hybrid-16")
    program = bench.built("patterns.c")
    with bench.cluster("hybrid-16", "--plan", "none") as tree, \
            bench.cluster("hybrid-16", "--plan", "online") as online:
        for shift in range(4, 13):
            job = [*PLAIN, program, shift, 0, 10]
            add_gain(table, f"by {shift} ranks", tree.job(*job), online.job(*job), Target(2))
    return table
