"""Runs the benchmarks and prints their tables. It fails on a regression against the stored
figures, and only lists the targets that are not met."""

import argparse
import functools
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import collectives
import comparisons
import compression
import fidelity
import large_clusters
import mpich
import networks
import open_mpi_5
import paper
import plain_hosts
import planning
import plans
import programs
import repeats
import ring
import ring_paper
import rootless
import routing
import scale
import schedules
import shared_memory
import sharing
import simgrid
import speed
import spread
import stored
import timeline
import tracing
import transport
import views
from clusters import Bench, call
from tables import Table

TRANSPORT: dict[str, Callable[[Bench], Table]] = {
    "shaped": transport.shaped,
    "latency": transport.latency,
    "solver": transport.solver,
    "fast": transport.fast,
    "plain": plain_hosts.plain,
    "memory": transport.memory,
    "methods": paper.methods,
    "sweep-one": paper.sweep_one,
    "sweep-two": paper.sweep_two,
}
DEFAULTS: dict[str, Callable[[Bench], Table]] = {
    "codec-choice": compression.choice,
    "programs": programs.against_stock,
    "open-mpi-5": open_mpi_5.gains,
}
EMULATION: dict[str, Callable[[Bench], Table]] = {
    "one-way": fidelity.one_way_times,
    "mpich": mpich.one_way_times,
    "shares": fidelity.fair_shares,
    "first-packet": fidelity.first_packet,
    "computation": fidelity.computation,
    "openmp": fidelity.openmp,
    "repeats": repeats.repeats,
    "solver-repeats": repeats.solver,
    "outage": repeats.outage,
}
ROUTING: dict[str, Callable[[Bench], Table]] = {
    "bisection": routing.bisection,
    "failover": routing.failover,
}
SPEED: dict[str, Callable[[Bench], Table]] = {
    "real-multigrid": speed.multigrid,
    "real-all-to-all": speed.all_to_all,
    "real-pair": speed.pair,
    "overheads": speed.overheads,
    "simgrid": simgrid.against_simgrid,
    "mininet": scale.against_mininet,
    "growth": scale.growth,
    "rootless": rootless.against_root,
}
PLANNING: dict[str, Callable[[Bench], Table]] = {
    "distances": plans.distances,
    "large": plans.large,
    "multigrid": planning.multigrid,
    "relays": planning.relays,
    "estimates": planning.estimates,
    "in-step": planning.in_step,
    "patterns": planning.patterns,
    "shifts": planning.shifts,
}
BUDGETS: dict[str, Callable[[Bench], Table]] = {
    **{method: functools.partial(planning.by_budget, method=method)
       for method in ("switch", "communication", "balanced", "online", "on-demand")},
    "on-demand-4": functools.partial(planning.by_budget, method="on-demand", ports=4),
}
COLLECTIVES: dict[str, Callable[[Bench], Table]] = {
    "large-collectives": collectives.large,
    "break-even": collectives.break_even,
}
SCHEDULES: dict[str, Callable[[Bench], Table]] = {
    "rotor-uniform": schedules.uniform,
    "rotor-pair": schedules.one_pair,
    "planned-schedules": schedules.planned,
    "real-rotor": schedules.real_time,
}
AWG: dict[str, Callable[[Bench], Table]] = {
    "ring-model": ring.model,
    "ring-stream": ring.stream,
    "ring-solver": ring.compression,
    "ring-memory": ring.memory,
    "ring-ethernet": ring_paper.against_ethernet,
    "ring-splits": ring_paper.splits,
    "ring-access": ring_paper.access,
}
VIEWS: dict[str, Callable[[Bench], Table]] = {"dashboard": views.dashboard, "page": views.page}
TRACING: dict[str, Callable[[Bench], Table]] = {
    "trace-overhead": tracing.overhead,
    "large-page": timeline.large_page,
}
COMPARISONS: dict[str, Callable[[Bench], Table]] = {
    "side-by-side": comparisons.side_by_side,
    "slurm-comparison": comparisons.on_slurm,
}
SPREAD: dict[str, Callable[[Bench], Table]] = {
    "spread-times": spread.same_times,
    "spread-sooner": spread.sooner,
    "spread-costs": spread.costs,
}
SHARING: dict[str, Callable[[Bench], Table]] = {
    "turns": sharing.turns,
    "response": sharing.response,
    "deadlocks": sharing.deadlocks,
    "stacks": sharing.stacks,
}
DSM: dict[str, Callable[[Bench], Table]] = {
    "dsm-costs": shared_memory.costs,
    "dsm-sort": shared_memory.sort,
}
NETWORKS: dict[str, Callable[[Bench], Table]] = {"rivals": networks.rivals}
SCALE: dict[str, Callable[[Bench], Table]] = {
    "short-job": large_clusters.short_job,
    "multigrid-1024": large_clusters.multigrid,
}
SUITES = {"transport": TRANSPORT, "emulation": EMULATION, "routing": ROUTING, "speed": SPEED,
          "planning": PLANNING, "budgets": BUDGETS, "schedules": SCHEDULES,
          "networks": NETWORKS, "awg": AWG, "views": VIEWS, "tracing": TRACING,
          "sharing": SHARING, "dsm": DSM, "comparisons": COMPARISONS, "spread": SPREAD,
          "defaults": DEFAULTS,
          "collectives": COLLECTIVES, "scale": SCALE}
PARTS = {name: part for suite in SUITES.values() for name, part in suite.items()}


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--stage", type=Path, required=True, help="an installed tree")
    parser.add_argument("--output", type=Path, required=True, help="the file for all tables' JSON")
    parser.add_argument("--baseline", type=Path,
                        help="an installed tree of the release 0.1.0 (default: build it from git)")
    parser.add_argument("--store", action="store_true",
                        help="make these the stored figures, and write them into the manual")
    parser.add_argument("--repeats", type=int, default=5, choices=range(1, 100), metavar="N",
                        help="runs of each variant (default 5)")
    parser.add_argument("--only", nargs="+", choices=[*SUITES, *PARTS], default=["transport"],
                        metavar="PART",
                        help=f"a suite ({', '.join(SUITES)}), or {', '.join(PARTS)}")
    return parser.parse_args()


def processor() -> str:
    description = call("env", "LC_ALL=C", "lscpu")
    return description.partition("Model name:")[2].partition("\n")[0].strip()


def main() -> int:
    options = read_options()
    for name in "SUDO_UID", "SUDO_GID":  # jobs run as root, who owns the temporary folder
        os.environ.pop(name, None)
    tables: dict[str, Table] = {}
    before = stored.read(stored.FIGURES)
    with tempfile.TemporaryDirectory(prefix="lambdabed-bench-") as folder:
        bench = Bench(options.stage.resolve(), Path(folder), options.repeats, options.baseline)
        for part in [part for name in options.only for part in SUITES.get(name, [name])]:
            print(f"bench: measuring {part}", file=sys.stderr, flush=True)
            tables[part] = PARTS[part](bench)
            tables[part].processor = processor()
            print(tables[part].markdown(), flush=True)
            stored.write(options.output, tables)
            if options.store and not tables[part].faults:
                stored.replace(part, tables[part])
    failures = []
    for part, table in tables.items():
        for score in table.scores:
            if not score.is_met:
                print(f"bench: {part}: the target is not met for {score.case}", file=sys.stderr)
        failures += [f"{part}: {what}" for what in stored.failures(table, before.get(part))]
    for failure in failures:
        print(f"bench: FAILED: {failure}", file=sys.stderr)
    return 1 if failures else 0


sys.exit(main())
