"""The AWG ring against its model, and MPI over it."""

import functools
import sys

from clusters import Bench, Json, call, ours, star
from tables import Table, Target, count_ok, figure, judge
from transport import SPLITS, resumed_solver

WRITE, READ = 64e6, 80e6  # bytes a second
PAPERS = ours(path="awg", awg_layout="fixed", compress="off")
FULL_SPEED = 0.95
MEBIBYTE = 2**20


def ring(hosts: int, **settings: object) -> Json:
    """Computation is free, so every figure from it is exact."""
    return {**star(hosts, "100Mbit"), "cpu": {"speed": "unlimited"}, "awg": settings}


def lap(hosts: int, size: int) -> float:
    """From the manual's formula and the paper's numbers, not from the product."""
    return hosts * ((size + 16) * 8 / 2.152e9 + 500e-9 + 10 / 2e8)


def model(bench: Bench) -> Table:
    table = Table("A board against the model", ["case", "model", "measured", "error", "verdict",
                                                "target, %"])
    flags = call("pkg-config", "--cflags", "--libs",
                 bench.stage / "lib/pkgconfig/lambdabed-awg.pc").split()
    program, size = bench.built("board.c", *flags), MEBIBYTE
    for hosts in 2, 4, 16:
        with bench.cluster(ring(hosts)) as cluster:
            result = cluster.job("-np", 1, program, size)
        for words, expected, measured in [
            ("write, MB/s", WRITE / 1e6, size / result["write"] / 1e6),
            ("read, MB/s", READ / 1e6, size / result["read"] / 1e6),
            ("ring latency, µs", 1e6 * (lap(hosts, 0) / 2 + lap(hosts, 1024)),
             1e6 * result["latency"]),
        ]:
            case, error = f"{hosts} hosts, {words}", 100 * (measured / expected - 1)
            count_ok(table, case, [result])
            table.rows.append([case, figure(expected), figure(measured), f"{error:+.1f}%",
                               result["verdict"],
                               judge(table, case, abs(error), Target(1, at_most=True))])
    return table


def stream(bench: Bench) -> Table:
    table = Table("Incompressible messages of 1 MiB, streamed on awg-4",
                  ["case", "MB/s", "of the write rate", "verdict", "target"])
    program, rounds = bench.built("neighbours.c"), 4
    with bench.cluster("awg-4") as cluster:
        for case, btl in ("our defaults", ours()), ("the paper's layout", PAPERS):
            result = cluster.job("-np", 2, *btl, program, MEBIBYTE, rounds)
            count_ok(table, case, [result])
            rate = rounds * MEBIBYTE / result["seconds"]
            table.rows.append([
                case, figure(rate / 1e6), f"{rate / WRITE:.2f}", result["verdict"],
                judge(table, case, rate / WRITE, Target(0.85))])
    return table


def compression(bench: Bench) -> Table:
    table = Table("Communication of the Poisson solver, size M, on awg-4, 4 iterations from the "
                  "500th", ["case", "the paper's layout, ms", "our defaults, ms", "gain",
                            "verdicts", "target"])
    with bench.cluster("awg-4") as cluster:
        for split in SPLITS:
            solver = resumed_solver(bench, 4, "--sync", "--split", split)
            runs = [cluster.job("-np", 4, *btl, *solver) for btl in (PAPERS, ours())]
            if runs[0]["checksum"] != runs[1]["checksum"]:
                raise SystemExit("bench: the solver's results differ between runs")
            theirs, own = (1000 * run["communication_seconds"] for run in runs)
            case = f"split {split}"
            table.rows.append([case, figure(theirs), figure(own), f"{theirs / own:.2f}×",
                               count_ok(table, case, runs),
                               judge(table, case, theirs / own, Target(2))])
    return table


def memory(bench: Bench) -> Table:
    table = Table("Memory with which 16 ranks exchange 64 KiB with two partners at full speed",
                  ["layout", "KiB", "speed there", "with a sixth less", "verdicts", "target"])
    program = bench.built("neighbours.c")

    @functools.cache
    def run(layout: str, step: int) -> Json:
        """A step is a fourth root of two, from the least that any layout takes."""
        with bench.cluster(ring(16, memory=f"{kibibytes(step)}KiB")) as cluster:
            result = cluster.job("-np", 16, *ours(path="awg", awg_layout=layout, compress="off"),
                                 program, 65536, 2)
        print("bench:", layout, kibibytes(step), result["seconds"], result["verdict"],
              file=sys.stderr, flush=True)
        return result

    def kibibytes(step: int) -> int:
        return round(128 * 2 ** (step / 4))

    ample, needs = 36, {}
    best = min(run(layout, ample)["seconds"] for layout in ("fixed", "on-demand"))
    for layout in "fixed", "on-demand":
        low, high = 0, ample
        while high - low > 1:
            middle = (low + high) // 2
            fast = best / run(layout, middle)["seconds"] >= FULL_SPEED
            low, high = (low, middle) if fast else (middle, high)
        needs[layout], runs = kibibytes(high), [run(layout, high), run(layout, low)]
        ratio = needs[layout] / needs["fixed"]
        table.rows.append([
            layout, figure(needs[layout]), *(f"{best / each['seconds']:.2f}" for each in runs),
            count_ok(table, layout, runs), "" if layout == "fixed" else
            f"{ratio:.2f}×: " + judge(table, layout, ratio, Target(0.25, at_most=True))])
    return table
