"""The emulation against what its topology says, and the verdict against both."""

import contextlib
import math
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from clusters import STOCK_TCP, Bench, Cluster, Json, Words, call, ours, pingpong, star
from tables import Comparison, Table, Target, figure, judge
from transport import BOTH, milliseconds, total

KIB, MIB = 1 << 10, 1 << 20
SEGMENT, FRAME, ACK = 1448, 1514, 66  # bytes, with an MTU of 1,500
MPI_HEADERS = 22  # of stock tcp and ob1, on each fragment
FRAGMENT = 128 * KIB
RENDEZVOUS_FROM = 64 * KIB
RENDEZVOUS = 2 * (ACK + 48)  # a request and its answer


def framed(size: float) -> float:
    stream = size + MPI_HEADERS * math.ceil(size / FRAGMENT)
    return stream + (FRAME - SEGMENT) * math.ceil(stream / SEGMENT)


def one_way(size: int, rates: list[float]) -> float:
    """Store and forward: all frames pass the slowest link, and the last passes the others too."""
    per_byte = [8 / rate for rate in rates]
    seconds = framed(size) * max(per_byte)
    seconds += min(framed(size), FRAME) * (sum(per_byte) - max(per_byte))
    return seconds + (RENDEZVOUS * sum(per_byte) if size >= RENDEZVOUS_FROM else 0)


def accuracy(title: str, unit: str) -> Table:
    return Table(title, ["case", "dilation", f"expected, {unit}", f"measured, {unit}", "error",
                         "verdict", "target, %"])


def add_error(table: Table, case: str, result: Json, expected: float, measured: float,
              most: float | None) -> None:
    error = 100 * (measured / expected - 1)
    target = None if most is None else Target(most, at_most=True)
    table.rows.append([case, f"{result['dilation']:g}", figure(expected), figure(measured),
                       f"{error:+.1f}%", result["verdict"], judge(table, case, abs(error), target)])


def tally(results: dict[str, list[Json]]) -> str:
    verdicts = [run["verdict"] for runs in results.values() for run in runs]
    return f"{verdicts.count('ok')} of {len(verdicts)} ok"


def probe(bench: Bench) -> Path:
    program = bench.folder / "probe"
    call("mpicc", "-O2", Path(__file__).with_name("probe.c"), "-o", program)
    return program


def dilated(topology: Json, dilation: object = "auto") -> Json:
    return {**topology, "dilation": dilation}


def rates(bench: Bench) -> Table:
    """From the difference between two sizes, which leaves out what a message costs the hosts."""
    table = accuracy("Bulk rate of a link, after framing", "Mbit/s")
    for rate in 10, 100, 1000, 10_000, 32_000:
        size = MIB // 4 if rate < 100 else MIB
        with bench.cluster(dilated(star(2, f"{rate}Mbit"))) as cluster:
            result = pingpong(cluster, STOCK_TCP, "zeros", f"{size}B,{2 * size}B", 1, warmup=1)
        add_error(table, f"{rate:,} Mbit/s", result, rate * size / framed(size),
                  8 * size / (total("min_us", 1)(result) - total("min_us", 0)(result)), 3)
    return table


def one_way_times(cluster: Cluster, table: Table) -> None:
    for other, path in ("h1", [1e9, 1e9]), ("h63", [1e9, 4e9, 4e9, 1e9]):
        for size in 8, KIB, 16 * KIB, 64 * KIB, 256 * KIB:
            result = pingpong(cluster, [*STOCK_TCP, "--host", f"h0,{other}"], "zeros", f"{size}B",
                              3, warmup=1)
            expected = one_way(size, path)
            slack = 100 * sum(2 * 8 * FRAME / rate for rate in path) / expected
            add_error(table, f"one way, {size:,} B, {len(path)} links", result, 1e6 * expected,
                      total("median_us")(result), 5 if size >= 64 * KIB else round(slack))


def fair_shares(cluster: Cluster, table: Table, program: Path) -> None:
    """Each link also carries the acknowledgements of the other direction: one for two frames."""
    for case, shift, share, size in [("inside leaves", 4, 1e9, 2 * MIB),
                                     ("across uplinks", 16, 4e9 / 16, MIB)]:
        order = ["--map-by", "seq", "--hostfile", cluster.folder / "order"] if shift == 4 else []
        (cluster.folder / "order").write_text(
            "".join(f"h{16 * (rank % 4) + rank // 4}\n" for rank in range(64)))
        result = cluster.job("-np", 64, *order, *STOCK_TCP, program, "stream", shift, size)
        expected = 8e6 * framed(size) * (1 + ACK / FRAME / 2) / share
        add_error(table, f"64 streams, {case}, mean", result, expected,
                  1e6 * statistics.mean(result["seconds"]), 5)
        add_error(table, f"64 streams, {case}, slowest", result, expected,
                  1e6 * max(result["seconds"]), 5)


def hybrid_64(bench: Bench) -> Table:
    table = accuracy("hybrid-64 under stock tcp", "µs")
    with bench.cluster("hybrid-64") as cluster:
        one_way_times(cluster, table)
        fair_shares(cluster, table, probe(bench))
    return table


def computation(bench: Bench) -> Table:
    table = accuracy("Computation, against one rank alone and undilated", "ms")
    program, steps = probe(bench), 50_000_000

    def phase(cluster: Cluster, ranks: int, count: int) -> Json:
        result = cluster.job("-np", ranks, *ours(), program, "compute", count)
        return {**result, "ms": 1000 * statistics.median(result["seconds"])}

    with bench.cluster(star(2, "1Gbit")) as alone:
        steps = round(steps * 100 / phase(alone, 1, steps)["ms"])
        for ranks in 16, 64:
            small = dilated(star(16, "1Gbit"))
            with bench.cluster(small if ranks == 16 else "hybrid-64") as cluster:
                for part in 1, 10, 100:
                    expected = statistics.median(
                        phase(alone, 1, steps // part)["ms"] for _ in range(3))
                    result = phase(cluster, ranks, steps // part)
                    add_error(table, f"{100 // part} ms on {ranks} ranks", result, expected,
                              result["ms"], 10 if part == 1 else None)
    return table


def halos(bench: Bench) -> Table:
    table = Comparison("Halo exchanges of the Poisson solver at dilation 20, 12 iterations", "ms")
    program: Words = ["lambdabed-poisson", "--json", "--size", "M", "--verify", "quick", "--load",
                      bench.checkpoint, "--iterations", 12, "--sync", "--split"]
    with bench.cluster(dilated(star(4, "100Mbit"), 20)) as cluster:
        for split in "4x1x1", "1x4x1", "1x1x4":
            results = {name: [cluster.job("-np", 4, *btl, *program, split)]
                       for name, btl in BOTH.items()}
            table.add(f"split {split}, {tally(results)}", results, milliseconds("halo_seconds"),
                      Target(2.5), inverse=True)
    return table


@contextlib.contextmanager
def neighbours(count: int) -> Iterator[None]:
    busy = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def verdicts(bench: Bench) -> Table:
    runs = []
    for rate, dilation in [(100, 1), (300, 1), (1000, 1), (3000, 1), (1000, 2), (1000, 5),
                           (1000, 20), (10_000, 5), (10_000, 20), (10_000, 100)]:
        with bench.cluster(dilated(star(2, f"{rate}Mbit"), dilation)) as cluster:
            for busy, btl in (0, STOCK_TCP), (0, ours(compress="off")), (4, ours(compress="off")):
                with neighbours(busy):
                    result = pingpong(cluster, btl, "random", "512KiB",
                                      max(8, rate // dilation // 10), warmup=2)
                seconds = 8 * 512 * KIB / 1e6 / total("mbit_per_second")(result)
                runs.append((abs(seconds / one_way(512 * KIB, [1e6 * rate] * 2) - 1),
                             result["verdict"] == "ok"))
    table = Table(f"Verdicts of {len(runs)} ping-pongs, a third beside four busy processes",
                  ["error against the formula", "runs", "ok", "target, share ok"])
    for case, least, most, target in [("up to 5%", 0, 0.05, Target(0.9)),
                                      ("5% to 15%", 0.05, 0.15, None),
                                      ("over 15%", 0.15, math.inf, Target(0, at_most=True))]:
        found = [ok for error, ok in runs if least <= error < most]
        table.rows.append([case, str(len(found)), str(sum(found)),
                           judge(table, case, sum(found) / max(len(found), 1), target)])
    return table
