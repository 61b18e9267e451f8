"""The emulation against what its topology says."""

import statistics
import sys
from pathlib import Path

from clusters import STOCK_TCP, Bench, Cluster, Words, pingpong, star
from formula import FRAME, KIB, MIB, framed, one_way
from tables import Table, Target, count_ok, figure, judge
from transport import total

SIZES = [0, 8, KIB, 16 * KIB, 64 * KIB, 256 * KIB, MIB, 4 * MIB]


def accuracy(title: str, unit: str) -> Table:
    return Table(title, ["case", f"expected, {unit}", f"measured, {unit}", "error", "target, %"])


def add_error(table: Table, case: str, expected: float, measured: float, most: float) -> None:
    error = 100 * (measured / expected - 1)
    table.rows.append([case, figure(expected), figure(measured), f"{error:+.1f}%",
                       judge(table, case, abs(error), Target(most, at_most=True))])


def one_way_times(bench: Bench) -> Table:
    table = Table("One way through a switch, 0 B to 4 MiB",
                  ["each link", "the worst size, B", "expected, µs", "measured, µs",
                   "error over 1% or 0.5 µs", "target"])
    for mbit in 10, 1000, 32_000, 400_000:
        for delay in 0, 10, 10_000:
            case = f"{mbit:,} Mbit/s, {delay:,} µs"
            with bench.cluster(star(2, f"{mbit}Mbit", delay=f"{delay}us")) as cluster:
                result = pingpong(cluster, STOCK_TCP, "zeros",
                                  ",".join(f"{size}B" for size in SIZES),
                                  1 if mbit == 10 else 15, warmup=1)
            count_ok(table, case, [result])
            rows = [(size, 1e6 * one_way(size, [1e6 * mbit] * 2, delay / 1e6),
                     total("median_us", row)(result)) for row, size in enumerate(SIZES)]
            error, size, expected, measured = max(
                (abs(got - due) / max(due / 100, 0.5), size, due, got) for size, due, got in rows)
            table.rows.append([case, f"{size:,}", f"{expected:,.2f}", f"{measured:,.2f}",
                               f"{error:.2f}", judge(table, case, error, Target(1, at_most=True))])
    return table


def fair_shares(bench: Bench) -> Table:
    table = accuracy("64 streams of 2 MiB at once on hybrid-64", "µs")
    program, hosts = bench.built("probe.c"), bench.folder / "round-the-leaves"
    hosts.write_text("".join(f"h{16 * (rank % 4) + rank // 4}\n" for rank in range(64)))
    with bench.cluster("hybrid-64") as cluster:
        for case, shift, share in ("inside leaves", 4, 1e9), ("across uplinks", 16, 4e9 / 16):
            order: Words = ["--map-by", "seq", "--hostfile", hosts] if shift == 4 else []
            result = cluster.job("-np", 64, *order, *STOCK_TCP, program, "stream", shift, 2 * MIB)
            count_ok(table, case, [result])
            for which, choose in ("fastest", min), ("slowest", max):
                add_error(table, f"{case}, the {which}", 8e6 * framed(2 * MIB) / share,
                          1e6 * choose(result["seconds"]), 3)
    return table


def first_packet(bench: Bench) -> Table:
    table = Table("A circuit's first packet at 32 Gbit/s",
                  ["set-up", "late by, in frame times", "target"])
    frame, cpu = 8 * FRAME / 32e9, {"speed": "unlimited", "overhead": "0us"}
    for microseconds in 20, 5000, 1_000_000:
        optical = {"rate": "32Gbit", "circuits": 1, "setup": f"{microseconds}us"}
        with bench.cluster({**star(2, "1Gbit"), "cpu": cpu, "optical": optical},
                           "--plan", "none") as cluster:
            result = cluster.job("-np", 2, *STOCK_TCP, sys.executable,
                                 Path(__file__).with_name("circuit.py"), "10.16.0.2",
                                 microseconds / 1e6, frame)
        late = (result["seconds"] - microseconds / 1e6) / frame - 1  # less the second link
        case = f"{microseconds:,} µs"
        count_ok(table, case, [result])
        table.rows.append([case, f"{late:.2f}", judge(table, case, abs(late), Target(1, True))])
    return table


def computing_time(cluster: Cluster, ranks: int, *load: object) -> float:
    return float(statistics.median(cluster.job("--strict", "-np", ranks, *load)["seconds"]))


def steps_a_second(bench: Bench, program: Path) -> float:
    with bench.cluster(star(1, "1Gbit")) as cluster:
        return 1e8 / computing_time(cluster, 1, program, "compute", 1, 10**8)


def computation(bench: Bench) -> Table:
    table = accuracy("A dependent computation on 64 ranks, against one rank alone", "ms")
    program = bench.built("probe.c")
    rate = steps_a_second(bench, program)
    with bench.cluster("hybrid-64") as cluster:
        for ms, rounds in (0.1, 50), (1, 20), (10, 4), (100, 1):
            alone, together = (
                1000 / rounds * computing_time(cluster, ranks, program, "compute", rounds,
                                               round(rate * ms / 1000)) for ranks in (1, 64))
            add_error(table, f"{ms} ms", alone, together, 5)
    return table


def openmp(bench: Bench) -> Table:
    table = Table("OpenMP on 4 slots, in 400 regions of 0.25 ms a thread",
                  ["one thread, ms", "the default team, ms", "gain", "target"])
    program = bench.built("probe.c", "-fopenmp")
    load = [program, "regions", 400, round(steps_a_second(bench, program) / 4000)]
    with bench.cluster(star(1, "1Gbit", slots=4)) as cluster:
        one = computing_time(cluster, 1, "-x", "OMP_NUM_THREADS=1", *load)
        team = computing_time(cluster, 1, *load)
    table.rows.append([figure(1000 * one), figure(1000 * team), f"{one / team:.2f}×",
                       judge(table, "the gain", one / team, Target(3.5))])
    return table
