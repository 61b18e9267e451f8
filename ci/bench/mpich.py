"""MPICH's messages against the formula for UCX's protocol over TCP."""

import math
from pathlib import Path

from clusters import Bench, call, star
from fidelity import add_error, accuracy
from formula import ACK, FRAME, KIB, MIB, OVERHEAD, SEGMENT, crossing
from tables import Table, count_ok

SIZES = [64 * KIB, 256 * KIB, MIB, 4 * MIB]

# UCX's packed headers, in bytes. Its TCP puts the first before each of the others.
TCP_HEADER = 5
READY_TO_SEND, READY_TO_RECEIVE, PUT, PUT_ACKNOWLEDGEMENT, PUT_DONE = 41, 40, 20, 4, 17


def one_way(size: int, rates: list[float], delay: float) -> float:
    """A rendezvous by put: two short messages before the data, and two after it."""
    short = [READY_TO_SEND, READY_TO_RECEIVE, PUT_ACKNOWLEDGEMENT, PUT_DONE]
    stream = TCP_HEADER + PUT + size
    framed = stream + (FRAME - SEGMENT) * math.ceil(stream / SEGMENT)
    return 2 * OVERHEAD + crossing(framed, rates, delay) + sum(
        crossing(ACK + TCP_HEADER + header, rates, delay) for header in short)


def one_way_times(bench: Bench) -> Table:
    table = accuracy("MPICH, one way through a switch, 64 KiB to 4 MiB: the worst size", "µs")
    program = bench.folder / "one_way.mpich"
    call("mpicc.mpich", "-O2", Path(__file__).with_name("one_way.c"), "-o", program)
    for mbit in 10, 1000, 32_000, 400_000:
        for delay in 0, 10, 10_000:
            case = f"{mbit:,} Mbit/s, {delay:,} µs"
            rounds = 1 if mbit == 10 or delay == 10_000 else 15
            with bench.cluster(star(2, f"{mbit}Mbit", delay=f"{delay}us")) as cluster:
                result = cluster.job("-np", 2, program, rounds, *SIZES)
            count_ok(table, case, [result])
            rows = [(1e6 * one_way(size, [1e6 * mbit] * 2, delay / 1e6), 1e6 * float(seconds))
                    for size, seconds in zip(SIZES, result["seconds"])]
            add_error(table, case, *max(rows, key=lambda row: abs(row[1] / row[0] - 1)), 5)
    return table
