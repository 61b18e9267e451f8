"""The emulation against what its topology says."""

import statistics
from pathlib import Path

from clusters import STOCK_TCP, Bench, Cluster, Json, Words, ours, pingpong, star
from formula import FRAME, KIB, MIB, SEGMENT, both_ways, one_way
from tables import Table, Target, figure, judge
from transport import total


def accuracy(title: str, unit: str) -> Table:
    return Table(title, ["case", "dilation", f"expected, {unit}", f"measured, {unit}", "error",
                         "verdict", "target, %"])


def add_error(table: Table, case: str, result: Json, expected: float, measured: float,
              most: float | None) -> None:
    error = 100 * (measured / expected - 1)
    target = None if most is None else Target(most, at_most=True)
    table.rows.append([case, f"{result['dilation']:g}", figure(expected), figure(measured),
                       f"{error:+.1f}%", result["verdict"], judge(table, case, abs(error), target)])


def rates(bench: Bench) -> Table:
    table = accuracy("Bulk rate of a link, after framing", "Mbit/s")
    program = bench.built("probe.c")
    for rate in 10, 100, 1000, 10_000, 32_000:
        size = 2 * MIB if rate < 100 else 16 * MIB
        with bench.cluster(star(2, f"{rate}Mbit", dilation="auto")) as cluster:
            result = cluster.job("-np", 2, *ours(), program, "bulk", size)
        add_error(table, f"{rate:,} Mbit/s", result, rate * SEGMENT / FRAME,
                  8 * size / 1e6 / result["seconds"][1], 3)
    return table


def one_way_times(cluster: Cluster, table: Table) -> None:
    sizes = [8, KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB]
    for other, path in ("h1", [1e9, 1e9]), ("h63", [1e9, 4e9, 4e9, 1e9]):
        for some, trips in (sizes[:4], 15), (sizes[4:], 2):
            result = pingpong(cluster, [*STOCK_TCP, "--host", f"h0,{other}"], "zeros",
                              ",".join(f"{size}B" for size in some), trips, warmup=1)
            for row, size in enumerate(some):
                expected = one_way(size, path)
                slack = 100 * sum(2 * 8 * FRAME / rate for rate in path) / expected
                add_error(table, f"one way, {size:,} B, {len(path)} links", result, 1e6 * expected,
                          total("median_us", row)(result), 5 if size >= 64 * KIB else round(slack))


def fair_shares(cluster: Cluster, table: Table, program: Path) -> None:
    hosts = cluster.folder / "round-the-leaves"
    hosts.write_text("".join(f"h{16 * (rank % 4) + rank // 4}\n" for rank in range(64)))
    for case, shift, share in ("inside leaves", 4, 1e9), ("across uplinks", 16, 4e9 / 16):
        order: Words = ["--map-by", "seq", "--hostfile", hosts] if shift == 4 else []
        result = cluster.job("-np", 64, *order, *STOCK_TCP, program, "stream", shift, 2 * MIB)
        times = result["seconds"]
        for which, seconds in [("fastest", min(times)), ("mean", statistics.mean(times)),
                               ("slowest", max(times))]:
            add_error(table, f"64 streams, {case}, {which}", result,
                      1e6 * both_ways(2 * MIB, share), 1e6 * seconds, 5)


def hybrid_64(bench: Bench) -> Table:
    table = accuracy("hybrid-64 under stock tcp", "µs")
    with bench.cluster("hybrid-64") as cluster:
        one_way_times(cluster, table)
        fair_shares(cluster, table, bench.built("probe.c"))
    return table


def computation(bench: Bench) -> Table:
    table = accuracy("Computation, against one rank alone and undilated", "ms")
    program, steps = bench.built("probe.c"), 50_000_000

    def phase(cluster: Cluster, ranks: int, count: int) -> Json:
        result = cluster.job("-np", ranks, *ours(), program, "compute", count)
        return {**result, "ms": 1000 * statistics.median(result["seconds"])}

    with bench.cluster(star(2, "1Gbit")) as alone:
        steps = round(steps * 100 / phase(alone, 1, steps)["ms"])
        for ranks in 16, 64:
            small = star(16, "1Gbit", dilation="auto")
            with bench.cluster(small if ranks == 16 else "hybrid-64") as cluster:
                for part in 1, 10, 100:
                    expected = statistics.median(
                        phase(alone, 1, steps // part)["ms"] for _ in range(3))
                    result = phase(cluster, ranks, steps // part)
                    add_error(table, f"{100 // part} ms on {ranks} ranks", result, expected,
                              result["ms"], 10 if part == 1 else None)
    return table
