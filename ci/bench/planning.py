"""The methods of planning at work, against the tree alone."""

import csv
import functools
import json
import sys
from pathlib import Path

from clusters import FREE_CPU, HYBRID_16, HYBRID_64, Bench, Json, Words, call, ours
from tables import Table, Target, count_ok, figure, judge

BUDGETS = [4, 8, 16, 32]
PLAIN = ours(compress="off")
MULTIGRID = [*PLAIN, "lambdabed-multigrid", "--json", "--class", "C", "--exchange-only",
             "--iterations", 1]
FOUR_PORTS = HYBRID_64 | {"optical": HYBRID_64["optical"] | {"ports": 4}}
PATTERNS = {"all to all": "all", "random": "random", "one hot host": "hot"}


def profile(bench: Bench, topology: str, job: Words) -> Path:
    path = bench.folder / "profile.csv"
    with bench.cluster(topology, "--plan", "none") as cluster:
        cluster.job("--profile", path, *job)
    return path


def plan_of(bench: Bench, topology: str, traffic: Path, method: str, budget: int) -> Json:
    plan: Json = json.loads(call(bench.command, "plan", topology, "--json", "--method", method,
                                 "--circuits", budget, "--traffic", traffic))
    return plan


def run_under(bench: Bench, topology: Json | str, plan: Json, job: Words) -> Json:
    path = bench.folder / "plan.json"
    path.write_text(json.dumps(plan))
    with bench.cluster(topology, "--plan-file", path) as cluster:
        return cluster.job(*job)


def without_relays(plan: Json) -> Json:
    """The same circuits, each of which carries all that its own two hosts exchange."""
    return {**plan, "shortest_paths": False,
            "shares": [{"from": a, "to": b, "relay": a, "share": 1}
                       for pair in plan["circuits"] for a, b in (pair, pair[::-1])]}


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
        self.traffic = profile(bench, "hybrid-64", MULTIGRID).rename(bench.folder / "mg.csv")
        self.results: dict[str, Json] = {}

    def planned(self, method: str, budget: int, traffic: Path | None = None,
                more: Words = ()) -> Json:
        return self.run(self.plan(method, budget, traffic), more)

    def plan(self, method: str, budget: int, traffic: Path | None = None) -> Json:
        return plan_of(self.bench, "hybrid-64", traffic or self.traffic, method, budget)

    def run(self, plan: Json, more: Words = ()) -> Json:
        """Methods that arrive at the same plan share one run."""
        key = json.dumps({**plan, "method": None, "more": more})
        if key not in self.results:
            self.results[key] = run_under(self.bench, "hybrid-64", plan, [*MULTIGRID, *more])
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
    add_gain(table, "balanced, 4 circuits", tree, few, Target(1.15))
    add_gain(table, "balanced, 32 circuits", tree, runs.planned("balanced", 32), Target(1.8))
    add_gain(table, "switch, 4 circuits", tree, runs.planned("switch", 4), None)
    add_gain(table, "balanced against switch, 4 circuits", runs.planned("switch", 4), few,
             Target(1.5))
    totals = runs.planned("balanced", 32, without_phases(runs.traffic))
    online = runs.live("online", 32)
    add_gain(table, "balanced without phases, 32 circuits", tree, totals, None)
    add_gain(table, "online, 32 circuits", tree, online, None)
    phased = runs.planned("balanced", 32)
    add_gain(table, "balanced with phases against without", totals, phased, Target(0.98))
    add_gain(table, "online against the better of those",
             totals if totals["seconds"] < phased["seconds"] else phased, online, Target(0.9))
    return table


def relays(bench: Bench) -> Table:
    table = Table("The same under balanced, against its circuits without relays",
                  ["circuits", "direct alone, ms", "with relays, ms", "gain", "target"])
    runs = multigrid_runs(bench)
    found = []
    for budget in BUDGETS:
        plan = runs.plan("balanced", budget)
        pair = [runs.run(without_relays(plan)), runs.run(plan)]
        count_ok(table, f"{budget} circuits", pair)
        found.append(pair[0]["seconds"] / pair[1]["seconds"])
        table.rows.append([str(budget), *(figure(1000 * run["seconds"]) for run in pair),
                           f"{found[-1]:.2f}×",
                           judge(table, f"{budget} circuits", found[-1], Target(0.98))])
    table.rows.append(["at best", "", "", f"{max(found):.2f}×",
                       judge(table, "at best", max(found), Target(1.2))])
    return table


def add_estimate(table: Table, case: str, plan: Json, result: Json) -> None:
    estimate, seconds = plan["estimated_seconds"], result["jobs"][0]["seconds"]
    error = 100 * (estimate / seconds - 1)
    count_ok(table, case, [result])
    table.rows.append([case, figure(1000 * estimate), figure(1000 * seconds), f"{error:+.1f}%",
                       judge(table, case, abs(error), Target(15, at_most=True))])


def estimates(bench: Bench) -> Table:
    table = Table("A plan's estimate against the whole job, with free computation",
                  ["case", "estimated, ms", "run, ms", "error", "target, %"])
    runs = multigrid_runs(bench)
    for method, budget in [("none", 0), ("switch", 4), ("switch", 32), ("balanced", 4),
                           ("balanced", 32)]:
        plan = runs.plan(method, budget)
        add_estimate(table, f"multigrid, {method}, {budget} circuits", plan,
                     run_under(bench, HYBRID_64 | FREE_CPU, plan, MULTIGRID))
    program = bench.built("patterns.c")
    for words, pattern in [*PATTERNS.items(), ("shift by 4", "4"), ("shift by 5", "5")]:
        job = [*PLAIN, program, pattern, 0, 10]
        plan = plan_of(bench, "hybrid-16", profile(bench, "hybrid-16", job), "balanced", 8)
        add_estimate(table, f"{words}, balanced, 10 rounds on hybrid-16", plan,
                     run_under(bench, HYBRID_16 | FREE_CPU, plan, job))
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
    for (words, pattern), rounds in zip(PATTERNS.items(), [1, 3, 3]):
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
