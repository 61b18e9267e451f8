"""The BTL's defaults against stock tcp outside the testbed: two ranks, loopback and real time."""

import functools
import json

from clusters import Bench, Json, Words, call
from tables import Comparison, Table, Target

BOTH = {btl: ["--mca", "btl", f"self,{btl}", "--mca", f"btl_{btl}_if_include", "lo"]
        for btl in ("tcp", "lambda")}
# The sizes of one job, and its round trips for each.
JOBS = [(["0", "8", "256", "1KiB", "4KiB", "16KiB"], 3000),
        (["32KiB", "64KiB", "128KiB", "256KiB"], 400),
        (["1MiB", "4MiB", "16MiB"], 30)]


def pingpong(bench: Bench, data: str, sizes: list[str], iterations: int, btl: Words) -> Json:
    """A run outside the testbed has no verdict, but fails if a byte is wrong."""
    plugins = bench.stage / "lib" / "lambdabed" / "openmpi"
    own = call("ompi_info", "--path", "pkglibdir", "--parsable").strip().rpartition(":")[2]
    output = call("mpirun", "--allow-run-as-root", "-np", 2, "--bind-to", "core", "--mca", "pml",
                  "ob1", "--mca", "mca_base_component_path", f"{plugins}:{own}", *btl,
                  bench.stage / "bin" / "lambdabed-pingpong", "--json", "--data", data, "--size",
                  ",".join(sizes), "--iterations", iterations, "--warmup", iterations // 10 + 2)
    return {**json.loads(output), "verdict": "ok"}


def mean_time(row: int, result: Json) -> float:
    return float(result["totals"][row]["mean_us"])


def plain(bench: Bench) -> Table:
    table = Comparison("Ping-pong over loopback, outside the testbed, one way", "µs")
    for data in "random", "digits", "zeros":
        for sizes, iterations in JOBS:
            results = bench.side_by_side(
                BOTH, functools.partial(pingpong, bench, data, sizes, iterations), effort=3)
            for row, size in enumerate(sizes):
                table.add(f"{data}, {size if size.endswith('B') else size + ' B'}", results,
                          functools.partial(mean_time, row), Target(0.95), inverse=True)
    return table
