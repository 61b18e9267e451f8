"""One cluster on several of Slurm's nodes: whether its times change, and when it ends sooner."""

import json
import os
import shlex
import statistics
import time
from pathlib import Path

from clusters import FREE_CPU, HYBRID_16, HYBRID_64, Bench, Json, Words, call, star
from comparisons import SLURM
from tables import Table, Target, count_ok, figure, judge

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
OURS = ["mpirun", "--mca", "btl_lambda_compress", "off"]
TCP = ["mpirun", "--mca", "btl", "self,vader,tcp"]
LAMMPS = ["lmp", "-log", "none", "-screen", "none", "-in"]
# `status` fails while a circuit is being set up.
THEN_STATUS = '"$@"; lambdabed status --json >s.json || true'
RECEIVED = "srun --nodelist=n2 cat /sys/class/net/eth0/statistics/rx_packets"


def timed(bench: Bench, topology: Json, nodes: int, command: Words) -> Json:
    """In a new Slurm with nodes of one core, whose own start is not timed."""
    home = bench.folder / f"home-{time.monotonic_ns()}"
    home.mkdir()
    (home / "t.yaml").write_text(json.dumps(topology))
    (home / "large.melt").write_text(MELT.read_text().replace("0 10", "0 40"))
    cores = 2 * sorted(os.sched_getaffinity(0))[:2]
    layout = [word for core in cores[:max(nodes, 2)] for word in ("--node", core)]
    run = ["lambdabed", "run", "../t.yaml", "--on", "slurm", f"--sbatch=--nodes={nodes}",
           "--report", "r.json", "--", "sh", "-ec", THEN_STATUS, "sh", *map(str, command)]
    before, began, ended, after = map(float, call(
        SLURM, *layout, "--stage", bench.stage, home, "sh", "-ec",
        f"{RECEIVED}; date +%s.%N; {shlex.join(run)} >&2; date +%s.%N; {RECEIVED}").split())
    report = json.loads((home / "user/r.json").read_text())
    return {"real": ended - began, "seconds": report["jobs"][0]["seconds"],
            "verdict": report["fidelity"]["verdict"], "exchanges": after - before,
            "turns": json.loads((home / "user/s.json").read_text())["clock"]["turns"]}


def on_nodes(bench: Bench, topology: Json, command: Words, *counts: int,
             most: int = 3) -> dict[int, list[Json]]:
    results = bench.side_by_side({str(count): [count] for count in counts},
                                 lambda given: timed(bench, topology, int(str(given[0])), command),
                                 most=most)
    return {count: results[str(count)] for count in counts}


def all_runs(results: dict[int, list[Json]]) -> list[Json]:
    return [run for runs in results.values() for run in runs]


def median(runs: list[Json], key: str) -> float:
    return statistics.median(float(run[key]) for run in runs)


def real_seconds(results: dict[int, list[Json]]) -> list[str]:
    return [figure(median(runs, "real")) for runs in results.values()]


def same_times(bench: Bench) -> Table:
    table = Table("One cluster on 1, 2 and 4 nodes, with free computation",
                  ["case", "emulated, s", "greatest difference", "target, %", "real on 1, s",
                   "on 2", "on 4", "verdicts"])
    cases: list[tuple[str, Json, Words]] = [
        ("multigrid's exchanges on 64 hosts, `online`", HYBRID_64,
         [*OURS, "lambdabed-multigrid", "--class", "C", "--exchange-only", "--iterations", 1]),
        ("LAMMPS on 16 hosts, `online`", HYBRID_16, [*OURS, *LAMMPS, MELT]),
        ("multigrid on 16 hosts, stock tcp", HYBRID_16, [*TCP, "lambdabed-multigrid"]),
    ]
    for case, topology, command in cases:
        results = on_nodes(bench, {**topology, **FREE_CPU}, command, 1, 2, 4, most=1)
        alone = results[1][0]["seconds"]
        difference = 100 * max(abs(run["seconds"] / alone - 1) for run in all_runs(results))
        table.rows.append([case, f"{alone:.9f}", f"{difference:.4f}%",
                           judge(table, case, difference, Target(0.1, True)),
                           *real_seconds(results), count_ok(table, case, all_runs(results))])
    return table


def sooner(bench: Bench) -> Table:
    table = Table("Jobs of 4 hosts that mostly compute, on Slurm's nodes of one core",
                  ["case", "one node, s", "two nodes, s", "sooner", "range", "target",
                   "emulated time, two to one", "verdicts"])
    cases: list[tuple[str, Words]] = [
        ("LAMMPS's melt, 256,000 atoms", [*OURS, *LAMMPS, "../large.melt"]),
        ("training, 2,048 samples a rank",
         [*OURS, "lambdabed-training", "--width", 512, "--batch", 2048, "--iterations", 20]),
        ("multigrid, 10 cycles of class C",
         [*OURS, "lambdabed-multigrid", "--class", "C", "--iterations", 10]),
    ]
    for case, command in cases:
        results = on_nodes(bench, star(4, "10Gbit"), command, 1, 2)
        pairs = list(zip(results[1], results[2]))
        gains = [one["real"] / two["real"] for one, two in pairs]
        gain = statistics.median(gains)
        emulated = statistics.median(two["seconds"] / one["seconds"] for one, two in pairs)
        table.rows.append([case, *real_seconds(results), f"{gain:.2f}×",
                           f"{min(gains):.2f}–{max(gains):.2f}",
                           judge(table, case, gain, Target(1.6)), f"{emulated:.3f}",
                           count_ok(table, case, all_runs(results))])
    return table


def costs(bench: Bench) -> Table:
    """The difference between a long and a short run leaves out the start and the end."""
    table = Table("What a message between two hosts costs in real time",
                  ["size", "turns", "on one node, µs", "a turn, µs", "exchanges",
                   "on two nodes, µs", "an exchange adds, µs", "verdicts"])
    for size, iterations in ("8", 30000), ("1MiB", 1500):
        pingpong = [*OURS, "lambdabed-pingpong", "--size", size, "--iterations"]
        short, long = (on_nodes(bench, {**star(2, "10Gbit"), **FREE_CPU}, [*pingpong, count], 1, 2)
                       for count in (1, 1 + iterations))

        def a_message(nodes: int, key: str) -> float:
            return (median(long[nodes], key) - median(short[nodes], key)) / (2 * iterations)

        alone, spread = (1e6 * a_message(nodes, "real") for nodes in (1, 2))
        turns, exchanges = a_message(1, "turns"), a_message(2, "exchanges")
        table.rows.append([size if size != "8" else "8B", *map(figure, (
            turns, alone, alone / turns, exchanges, spread, (spread - alone) / exchanges)),
            count_ok(table, size, all_runs(short) + all_runs(long))])
    return table
