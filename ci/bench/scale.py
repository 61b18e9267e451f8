"""What a cluster costs to start, to keep and to cross, in real time."""

import json
import os
import re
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
    with bench.cluster("hybrid-64") as cluster:
        up = time.monotonic() - began
        # Without the library, ping keeps real time.
        shown = call(cluster.command, "exec", "--name", cluster.name, "h0", "--", "env", "-u",
                     "LD_PRELOAD", "ping", "-c", 200, "-i", 0.01, "h63")
        began = time.monotonic()
    return {"seconds": up + time.monotonic() - began,
            "round_trips": [float(ms) for ms in re.findall(r"time=([\d.]+)", shown)]}


def against_mininet(bench: Bench) -> Table:
    table = Table("hybrid-64 against stock Mininet with the tree alone",
                  ["case", "stock", "lambdabed", "ratio", "target"])
    runs = [(stock_run(bench), our_run(bench)) for _ in range(min(bench.repeats, 3))]
    for case, key, most in [("up and down, s", "seconds", 0.5),
                            ("round trip, ms", "round_trips", 0.33)]:
        stock, own = (statistics.median(statistics.median(run[key]) if key == "round_trips"
                                        else run[key] for run in side) for side in zip(*runs))
        table.rows.append([case, figure(stock), figure(own), f"{own / stock:.2f}×",
                           judge(table, case, own / stock, Target(most, at_most=True))])
    return table


def memory_of(init: int) -> float:
    """MiB of all processes in its PID namespace, with shared pages divided among their users."""
    namespace, kib = os.readlink(f"/proc/{init}/ns/pid"), 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "ns" / "pid") == namespace:
                kib += int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
        except OSError:
            pass  # It has just ended.
    return kib / 1024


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
