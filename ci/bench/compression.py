"""The automatic choice of codec against the best fixed one, on each kind of path."""

import functools
import statistics
from dataclasses import dataclass

from clusters import Bench, Cluster, Json, Words, median_of, ours, star
from tables import Table, Target, count_ok, judge

FIXED = ["off", "zlib", "lz4", "zstd", "bits"]
DATA = ["zeros", "digits", "keys", "floats", "random"]
SIZES = {4096: 8, 32768: 3, 262144: 1}  # Short messages are measured more often.
CONTENDER = 0.85  # of the best speed in a first run, from which a fixed choice is run again


@dataclass(frozen=True)
class Path:
    topology: Json | str
    iterations: int
    counter: str = "wire_bytes"  # that shows the path in use
    ranks: int = 2


def with_circuit(tree: str, ends: list[str]) -> Json:
    return {"tree": [{"fanout": 2, "rate": tree}, {"fanout": 2, "rate": "1Gbit"}],
            "optical": {"rate": "32Gbit", "circuits": 1, "threshold": "1KiB", "connect": [ends]}}


PATHS = {
    "tree, 100 Mbit/s": Path(star(2, "100Mbit"), 12),
    "tree, 1 Gbit/s": Path(star(2, "1Gbit"), 40),
    "tree, 10 Gbit/s": Path(star(2, "10Gbit"), 80),
    "tree, 100 Gbit/s": Path(star(2, "100Gbit"), 80),
    "circuit, 32 Gbit/s": Path(with_circuit("1Gbit", ["h0", "h3"]), 80, "routed_bytes", 4),
    "two relays, 4 Gbit/s": Path(with_circuit("4Gbit", ["h1", "h2"]), 40, "relayed_bytes", 4),
    "AWG ring": Path("awg-4", 12, "ring_bytes"),
}


def run(cluster: Cluster, path: Path, data: str, btl: Words) -> Json:
    sizes = ",".join(str(size) for size, times in SIZES.items() for _ in range(times))
    result = cluster.job("-np", path.ranks, *btl, "lambdabed-pingpong", "--json", "--data", data,
                         "--size", sizes, "--pair", f"0,{path.ranks - 1}",
                         "--iterations", path.iterations, "--warmup", path.iterations // 2)
    if not any(rank[path.counter] for rank in result["jobs"][0]["ranks"]):
        raise SystemExit(f"bench: the messages did not take the path that {path.counter} counts")
    return result


def speed(size: int, result: Json) -> float:
    return float(statistics.harmonic_mean(
        [row["mbit_per_second"] for row in result["totals"] if row["size"] == size]))


def contenders(cluster: Cluster, path: Path, data: str) -> list[str]:
    runs = {name: run(cluster, path, data, ours(compress=name)) for name in FIXED}
    best = {size: max(speed(size, each) for each in runs.values()) for size in SIZES}
    return [name for name in FIXED
            if any(speed(size, runs[name]) >= CONTENDER * top for size, top in best.items())]


def add_row(bench: Bench, table: Table, cluster: Cluster, name: str, data: str) -> None:
    fixed = contenders(cluster, PATHS[name], data)
    runs = bench.side_by_side({each: ours(compress=each) for each in ["auto", *fixed]},
                              functools.partial(run, cluster, PATHS[name], data), most=3)
    cells, ratios = [], []
    for size in SIZES:
        speeds = {each: median_of(runs[each], functools.partial(speed, size)) for each in runs}
        best = max(fixed, key=speeds.__getitem__)
        ratios.append(speeds["auto"] / speeds[best])
        cells.append(f"{ratios[-1]:.2f}× {best}")
    case = f"{name}, {data}"
    count_ok(table, case, [result for results in runs.values() for result in results])
    table.rows.append([name, data, *cells, judge(table, case, min(ratios), Target(0.97))])


def choice(bench: Bench) -> Table:
    table = Table("The speed of `auto` over that of the best fixed choice",
                  ["path", "data", *(f"{size // 1024} KiB" for size in SIZES), "target"])
    for name, path in PATHS.items():
        with bench.cluster(path.topology) as cluster:
            for data in DATA:
                add_row(bench, table, cluster, name, data)
    return table
