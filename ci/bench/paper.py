"""The experiments of Aoki, Hori and Ishibashi, "An Efficient Remote Memory Operations with Data
Compression": 512 KiB of random digits, back and forth between two hosts."""

import dataclasses

from clusters import STOCK_TCP, Bench, Json, Words, median_of, ours, pingpong, star
from tables import Table, figure

BUFFERS = ["128B", "2KiB", "16KiB", "64KiB", "512KiB"]


def rate(result: Json) -> float:
    return float(result["totals"][0]["mbit_per_second"])


def sweep(bench: Bench, slots: int) -> Table:
    table = Table(f"Streaming zlib at 100 Mbit/s with {slots} rank{'s' * (slots > 1)} a host, "
                  "Mbit/s in all", ["compression \\ communication buffer", *BUFFERS])
    with bench.cluster(star(2, "100Mbit", slots=slots)) as cluster:
        cells = {f"{a} {b}": ours(method="stream", compression_buffer=a, communication_buffer=b)
                 for a in BUFFERS for b in BUFFERS}
        results = dataclasses.replace(bench, repeats=min(bench.repeats, 3)).side_by_side(
            cells, lambda btl: pingpong(cluster, btl, "digits", "512KiB", 8, 2 * slots))
    for a in BUFFERS:
        table.rows.append([a, *(figure(median_of(results[f"{a} {b}"], rate)) for b in BUFFERS)])
    return table


def sweep_one(bench: Bench) -> Table:
    return sweep(bench, 1)


def sweep_two(bench: Bench) -> Table:
    return sweep(bench, 2)


def methods(bench: Bench) -> Table:
    variants: dict[str, Words] = {
        "stock tcp": STOCK_TCP,
        "compress, then send": ours(method="whole"),
        "stream, 16 KiB buffers": ours(method="stream"),
        "stream, 2 KiB buffers": ours(method="stream", compression_buffer="2KiB",
                                      communication_buffer="2KiB"),
        "zlib in blocks": ours(compress="zlib"),
        "auto": ours(),
    }
    table = Table("Methods at 100 Mbit/s, Mbit/s in all", ["method", "one rank a host", "two"],
                  [[name] for name in variants])
    for slots in 1, 2:
        with bench.cluster(star(2, "100Mbit", slots=slots)) as cluster:
            results = bench.side_by_side(
                variants, lambda btl: pingpong(cluster, btl, "digits", "512KiB", 8, 2 * slots))
        for row in table.rows:
            row.append(figure(median_of(results[row[0]], rate)))
    return table
