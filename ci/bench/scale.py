"""What a cluster costs to start and to keep, in real time."""

import contextlib
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from clusters import Bench, Json, call
from tables import Table, Target, figure, judge

STOCK = Path(__file__).with_name("stock_mininet.py")


def stock_run(bench: Bench) -> Json:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        result: Json = json.loads(call("unshare", "--pid", "--kill-child", "--net", "--mount-proc",
                                       sys.executable, "-B", STOCK, folder))
    return result


def our_run(bench: Bench) -> Json:
    began = time.monotonic()
    with bench.cluster("hybrid-64"):
        pass
    return {"seconds": time.monotonic() - began}


def against_mininet(bench: Bench) -> Table:
    table = Table("hybrid-64 against stock Mininet with the tree alone",
                  ["case", "stock", "lambdabed", "ratio", "target"])
    runs = [(stock_run(bench), our_run(bench)) for _ in range(min(bench.repeats, 3))]
    stock, own = (statistics.median(run["seconds"] for run in side) for side in zip(*runs))
    table.rows.append(["up and down, s", figure(stock), figure(own), f"{own / stock:.2f}×",
                       judge(table, "up and down", own / stock, Target(0.5, at_most=True))])
    return table


def processes_of(init: int) -> list[Path]:
    """The folders of all processes in its PID namespace."""
    namespace, found = os.readlink(f"/proc/{init}/ns/pid"), []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It has just ended.
            if os.readlink(process / "ns" / "pid") == namespace:
                found.append(process)
    return found


def memory_of(init: int) -> float:
    """In MiB, with shared pages divided among their users."""
    return sum(int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
               for process in processes_of(init)) / 1024


def growth(bench: Bench) -> Table:
    table = Table("An idle cluster like hybrid-64, with more or fewer leaves",
                  ["hosts", "start-up, s", "ms a host", "MiB a host", "target, MiB"])
    for leaves in 2, 4, 8, 16:
        hosts, began = 16 * leaves, time.monotonic()
        with bench.cluster({"tree": [{"fanout": 16, "rate": "1Gbit"},
                                     {"fanout": leaves, "rate": "4Gbit"}],
                            "optical": {"rate": "32Gbit", "circuits": 8}}) as cluster:
            seconds = time.monotonic() - began
            status = json.loads(call(cluster.command, "status", "--json", "--name", cluster.name))
            memory = memory_of(status["pids"]["init"]) / hosts
        table.rows.append([str(hosts), figure(seconds), figure(1000 * seconds / hosts),
                           figure(memory), judge(table, f"{hosts} hosts", memory, Target(8, True))])
    return table
