"""The comparisons of Imoto, Taniguchi, Baba and Murata, with their layout and no compression."""

from clusters import STOCK_TCP, Bench, Cluster, Json, Words
from dilated import tally
from ring import PAPERS, ring
from tables import Table, figure

GRIDS = {"33x33x65": 20, "65x65x129": 6, "129x129x257": 3}  # and their iterations
DILATION = 50
ACCESSES_US = [1, 30, 100, 300, 1000, 3000]


def solve(cluster: Cluster, btl: Words, grid: str, split: str) -> Json:
    ranks = max(map(int, split.split("x")))
    return cluster.job("-np", ranks, *btl, "lambdabed-poisson", "--json", "--verify", "quick",
                       "--grid", grid, "--split", split, "--iterations", GRIDS[grid])


def add(table: Table, case: str, runs: list[Json]) -> None:
    first, second = (run["mflops"] for run in runs)
    table.rows.append([case, figure(first), figure(second), f"{first / second:.2f}×",
                       tally(table, case, runs)])


def against_ethernet(bench: Bench) -> Table:
    table = Table("The solver's MFLOPS on the ring and on Ethernet",
                  ["case", "ring", "stock tcp", "ratio", "verdicts"])
    with bench.cluster(ring(4, DILATION)) as cluster:
        for grid in GRIDS:
            for ranks in 1, 2, 4:
                add(table, f"{grid}, {ranks} rank{'s' * (ranks > 1)}",
                    [solve(cluster, btl, grid, f"1x1x{ranks}") for btl in (PAPERS, STOCK_TCP)])
    return table


def splits(bench: Bench) -> Table:
    table = Table("The solver's MFLOPS on the ring, by split",
                  ["grid", "1x1x4", "1x4x1", "ratio", "verdicts"])
    with bench.cluster(ring(4, DILATION)) as cluster:
        for grid in GRIDS:
            add(table, grid, [solve(cluster, PAPERS, grid, split) for split in ("1x1x4", "1x4x1")])
    return table


def access(bench: Bench) -> Table:
    """Ends each grid's row once the ring has lost, and finds the cost between the last two."""
    table = Table("The ring's speed over Ethernet's on 4 ranks, by the cost of an access",
                  ["grid", *(f"{cost:,} µs" for cost in ACCESSES_US), "equal at, µs", "verdicts"])
    for grid in GRIDS:
        runs: list[Json] = []
        for cost in ACCESSES_US:
            with bench.cluster(ring(4, DILATION, access=f"{cost}us")) as cluster:
                runs += [solve(cluster, btl, grid, "1x1x4")
                         for btl in ([PAPERS] if runs else [STOCK_TCP, PAPERS])]
            if runs[-1]["seconds"] > runs[0]["seconds"]:
                break
        ethernet, *times = (run["seconds"] for run in runs)
        equal = "none of these"
        if len(times) > 1 and times[-1] > ethernet:
            low, high = ACCESSES_US[len(times) - 2:len(times)]
            equal = figure(low + (high - low) * (ethernet - times[-2]) / (times[-1] - times[-2]))
        cells = [f"{ethernet / time:.2f}×" for time in times]
        table.rows.append([grid, *cells, *[""] * (len(ACCESSES_US) - len(cells)), equal,
                           tally(table, grid, runs)])
    return table
