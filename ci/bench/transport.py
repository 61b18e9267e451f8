"""The BTL's defaults against stock tcp, on the same emulated links."""

from collections.abc import Callable

from clusters import STOCK_TCP, Bench, Cluster, Json, Words, ours, pingpong, star
from tables import Comparison, Table, Target, figure, judge

BOTH = {"tcp": STOCK_TCP, "lambda": ours()}
JUMBO = 9000
SPLITS = ["4x1x1", "1x4x1", "1x1x4"]


def compare(bench: Bench, cluster: Cluster, data: str, sizes: str, iterations: int,
            ranks: int = 2) -> dict[str, list[Json]]:
    return bench.side_by_side(
        BOTH, lambda btl: pingpong(cluster, btl, data, sizes, iterations, ranks))


def total(key: str, row: int = 0) -> Callable[[Json], float]:
    return lambda result: float(result["totals"][row][key])


def milliseconds(key: str) -> Callable[[Json], float]:
    return lambda result: 1000 * float(result[key])


def shaped(bench: Bench) -> Table:
    table = Comparison("512 KiB ping-pong on shaped links", "Mbit/s")
    cases = [
        ("digits", "100Mbit", 1, 2.0),
        ("digits", "100Mbit", 2, 2.0),
        ("digits", "1Gbit", 1, 1.7),
        ("keys", "100Mbit", 1, 2.7),
        ("random", "100Mbit", 1, 0.97),
        ("random", "1Gbit", 1, 0.97),
    ]
    for data, rate, slots, least in cases:
        with bench.cluster(star(2, rate, slots=slots)) as cluster:
            results = compare(bench, cluster, data, "512KiB", 16, 2 * slots)
        case = f"{data}, {rate}/s" + (", two ranks a host" if slots == 2 else "")
        table.add(case, results, total("mbit_per_second"), Target(least))
    return table


def fast(bench: Bench) -> Table:
    """Where the link outruns any codec, so that the BTL can only lose."""
    table = Comparison("Ping-pong at 100 Gbit/s", "Mbit/s")
    sizes = ["4KiB", "64KiB", "512KiB"]
    with bench.cluster(star(2, "100Gbit")) as cluster:
        for data in "zeros", "digits", "floats", "random":
            results = compare(bench, cluster, data, ",".join(sizes), 96)
            for row, size in enumerate(sizes):
                table.add(f"{data}, {size}", results, total("mbit_per_second", row), Target(0.95))
        results = bench.side_by_side(
            {**BOTH, "lambda": ours(checksum="all")},
            lambda btl: pingpong(cluster, btl, "random", ",".join(sizes), 96))
        for row, size in enumerate(sizes):
            table.add(f"random, {size}, `checksum all`", results, total("mbit_per_second", row),
                      None)
    return table


def latency(bench: Bench) -> Table:
    table = Comparison("Latency of 8 bytes, one way", "µs")
    for rate in "100Mbit", "1Gbit", "100Gbit":
        with bench.cluster(star(2, rate)) as cluster:
            results = compare(bench, cluster, "random", "8", 2000)
        table.add(rate, results, total("median_us"), Target(0.95), inverse=True)
    return table


def resumed_solver(bench: Bench, iterations: int, *more: object) -> Words:
    return ["lambdabed-poisson", "--json", "--size", "M", "--verify", "quick", "--load",
            bench.checkpoint, "--iterations", iterations, *more]


def solver(bench: Bench) -> Table:
    table = Comparison("Poisson solver, size M, 4 hosts, 100 Mbit/s, 30 iterations from the 500th",
                       "ms")
    program = resumed_solver(bench, 30)
    with bench.cluster(star(4, "100Mbit")) as cluster:

        def run(*more: object) -> dict[str, list[Json]]:
            results = bench.side_by_side(BOTH, lambda btl: cluster.job("-np", 4, *btl, *program,
                                                                       *more))
            if len({result["checksum"] for runs in results.values() for result in runs}) != 1:
                raise SystemExit("bench: the solver's results differ between runs")
            return results

        for split in SPLITS:
            table.add(f"halo exchange, split {split}", run("--split", split, "--sync"),
                      milliseconds("halo_seconds"), Target(2.5), inverse=True)
            table.add(f"whole run, split {split}", run("--split", split),
                      milliseconds("seconds"), None, inverse=True)
    return table


def memory(bench: Bench) -> Table:
    """Counts all that a rank comes to hold beyond its own arrays and a started stock Open MPI."""
    table = Table("Memory of 64 ranks, all to all with 256 KiB a pair",
                  ["case", "largest rank, MiB", "target"])
    program = bench.built("all_to_all.c")
    topology = {
        "mtu": JUMBO,
        "tree": [{"fanout": 16, "rate": "1Gbit"}, {"fanout": 4, "rate": "4Gbit"}],
        "optical": {"rate": "32Gbit", "circuits": 3,
                    "connect": [["h0", "h16"], ["h17", "h32"], ["h33", "h48"]]},
    }
    cases: dict[str, Words] = {"on the tree": ours(path="tree"), "through relays": ours()}
    with bench.cluster(topology) as cluster:
        stock = cluster.job("-np", 64, *STOCK_TCP, program)
        table.rows.append(["stock tcp", figure((stock["peak"] - stock["start"]) / 1024), ""])
        for case, btl in cases.items():
            result = cluster.job("-np", 64, *btl, program)
            peak, ranks = result["peak"], result["jobs"][0]["ranks"]
            if any(rank["relayed_bytes"] for rank in ranks) != (case == "through relays"):
                raise SystemExit(f"bench: the messages did not go {case}")
            used = (peak - stock["start"]) / 1024
            table.rows.append([case, figure(used), judge(table, case, used, Target(32, True))])
    return table
