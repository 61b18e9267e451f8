"""Whether runs repeat, whatever the machine does meanwhile."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

from clusters import FREE_CPU, STOCK_TCP, Bench, Json, Words, ours, star
from formula import MIB
from tables import Table, Target, count_ok, judge
from transport import BOTH, resumed_solver

RELAYS = {"tree": [{"fanout": 4, "rate": "1Gbit"}, {"fanout": 4, "rate": "1Gbit"}],
          "optical": {"rate": "32Gbit", "circuits": 2, "connect": [["h0", "h4"], ["h8", "h12"]]}}
MULTIGRID = ["lambdabed-multigrid", "--json", "--class", "W"]


@contextlib.contextmanager
def busy_processes(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def seconds_of(result: Json) -> float:
    return float(max(result["seconds"]) if isinstance(result["seconds"], list)
                 else result["seconds"])


def spreads(title: str) -> Table:
    return Table(title, ["case", "least, ms", "greatest, ms", "spread", "verdicts", "target, %"])


def add_spread(table: Table, case: str, runs: list[Json], most: float) -> None:
    times = [round(1000 * seconds_of(run), 6) for run in runs]
    spread = 100 * (max(times) / min(times) - 1)
    table.rows.append([case, f"{min(times):,.4f}", f"{max(times):,.4f}", f"{spread:.3f}%",
                       count_ok(table, case, runs), judge(table, case, spread, Target(most, True))])


def in_all_conditions(bench: Bench, topology: Json, job: Words, dilation: int) -> list[Json]:
    """The dilation has to be large enough to slow the job down."""
    conditions: list[tuple[int, Words]] = [
        (0, []), (0, []), (4, []), (0, ["--no-flow-cache"]), (0, ["--dilation", dilation])]
    runs = []
    for busy, options in conditions:
        with bench.cluster({**topology, **FREE_CPU}, *options) as cluster, busy_processes(busy):
            runs.append(cluster.job(*job))
    return runs


def repeats(bench: Bench) -> Table:
    table = spreads("Repeats with `speed: unlimited`")
    lz4, probe = ours(compress="lz4"), bench.built("probe.c")
    cases: dict[str, tuple[Json, Words]] = {
        "multigrid, stock tcp": (RELAYS, [*STOCK_TCP, *MULTIGRID]),
        "multigrid, with relays": (RELAYS, [*lz4, *MULTIGRID]),
        "multigrid, on the ring": ({**star(4, "100Mbit"), "awg": {}}, [*lz4, *MULTIGRID]),
        "all to all, 1% loss": (star(4, "1Gbit", loss="1%"),
                                [*STOCK_TCP, probe, "alltoall", 4, MIB]),
    }
    for case, (topology, job) in cases.items():
        runs = in_all_conditions(bench, topology, job, 3 if "loss" in case else 40)
        directions = [(link["kind"], one) for link in runs[0]["links"]
                      for one in link["directions"]]
        if "loss" in case and not any(one["drops"] for _, one in directions):
            raise SystemExit("bench: nothing was lost")
        if "ring" in case and sum(one["bytes"] for kind, one in directions if kind == "awg") < MIB:
            raise SystemExit("bench: the ring carried next to nothing")
        if "relays" in case and not any(
                rank["relayed_bytes"] for rank in runs[0]["jobs"][0]["ranks"]):
            raise SystemExit("bench: nothing was relayed")
        add_spread(table, case, runs, 0)
    return table


def solver(bench: Bench) -> Table:
    table = spreads("Repeats of the Poisson solver with measured computation, 4 hosts, 100 Mbit/s")
    job = resumed_solver(bench, 30)
    with bench.cluster(star(4, "100Mbit")) as cluster:
        for name, runs in bench.side_by_side(BOTH, lambda btl: cluster.job(*btl, *job)).items():
            add_spread(table, name, runs, 5)
    return table


def outage(bench: Bench) -> Table:
    """A timeout is 200 ms and a round trip, and doubles. The third finds the link up again."""
    table = spreads("All to all on 4 hosts, while one link is down for a second")
    job = [*STOCK_TCP, bench.built("probe.c"), "alltoall", 4, MIB]
    events = [{"at": "20ms", "link": "h1-s0", "state": "down"},
              {"at": "1020ms", "link": "h1-s0", "state": "up"}]
    whole = in_all_conditions(bench, star(4, "1Gbit"), job, 10)
    broken = in_all_conditions(bench, {**star(4, "1Gbit"), "events": events}, job, 3)
    add_spread(table, "without the outage", whole, 0)
    add_spread(table, "with it", broken, 0)
    lost = seconds_of(broken[0]) - seconds_of(whole[0])
    if not 7 * 0.2 < lost < 7 * 0.22:
        table.faults.append("the recovery after three timeouts")
    return table
