"""The comparisons of Imoto, Taniguchi, Baba and Murata, with their layout and no compression."""

from clusters import Bench, Json
from tables import Table, count_ok, figure

GRIDS = {"33x33x65": 10, "65x65x129": 4, "129x129x257": 2}  # and their iterations
ACCESSES_US = [1, 100, 300, 1000]
RING = {"btl_lambda_path": "awg", "btl_lambda_awg_layout": "fixed", "btl_lambda_compress": "off"}
ETHERNET = {"btl": "self,tcp"}


def solve(bench: Bench, grid: str, ranks: int, variants: list[Json]) -> list[Json]:
    """A run for each variant, whose value is its MFLOPS."""
    runs: list[Json] = bench.compare({
        "topology": "awg-4", "repeats": 1, "measure": "mflops", "better": "higher",
        "run": f"mpirun -np {ranks} lambdabed-poisson --json --verify quick --grid {grid} "
               f"--iterations {GRIDS[grid]} --split ${{SPLIT:-1x1x{ranks}}}",
        "variants": [{"name": str(number), "set": each} for number, each in enumerate(variants)],
    })["runs"]
    return runs


def add(table: Table, case: str, runs: list[Json]) -> None:
    first, second = (run["value"] for run in runs)
    table.rows.append([case, figure(first), figure(second), f"{first / second:.2f}×",
                       count_ok(table, case, runs)])


def against_ethernet(bench: Bench) -> Table:
    table = Table("The solver's MFLOPS on the ring and on Ethernet",
                  ["case", "ring", "stock tcp", "ratio", "verdicts"])
    for grid in GRIDS:
        for ranks in 1, 2, 4:
            add(table, f"{grid}, {ranks} rank{'s' * (ranks > 1)}",
                solve(bench, grid, ranks, [RING, ETHERNET]))
    return table


def splits(bench: Bench) -> Table:
    table = Table("The solver's MFLOPS on the ring, by split",
                  ["grid", "1x1x4", "1x4x1", "ratio", "verdicts"])
    for grid in GRIDS:
        add(table, grid, solve(bench, grid, 4, [RING, RING | {"env.SPLIT": "1x4x1"}]))
    return table


def break_even(ethernet: float, rings: list[float]) -> str:
    """The time is linear in the cost between two that were measured."""
    for low, high, before, after in zip(ACCESSES_US, ACCESSES_US[1:], rings, rings[1:]):
        if before > ethernet >= after:
            share = (1 / ethernet - 1 / before) / (1 / after - 1 / before)
            return figure(low + (high - low) * share)
    return "none of these"


def access(bench: Bench) -> Table:
    table = Table("The ring's speed over Ethernet's on 4 ranks, by the cost of an access",
                  ["grid", *(f"{cost:,} µs" for cost in ACCESSES_US), "equal at, µs", "verdicts"])
    for grid in GRIDS:
        runs = solve(bench, grid, 4, [ETHERNET, *(RING | {"awg.access": f"{cost}us"}
                                                  for cost in ACCESSES_US)])
        ethernet, *rings = (run["value"] for run in runs)
        table.rows.append([grid, *(f"{ring / ethernet:.2f}×" for ring in rings),
                           break_even(ethernet, rings), count_ok(table, grid, runs)])
    return table
