"""What `lambdabed plan` calculates, and what that costs."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path

from clusters import Bench, call
from tables import Table, Target, figure, judge

NPB_MG = Path(__file__).resolve().parents[2] / "workloads/traffic/npb-mg-c-64.csv"


def distances(bench: Bench) -> Table:
    table = Table("Distances in NPB MG on hybrid-64, as mean / greatest",
                  ["circuits", "switch, partners", "switch, all", "communication, partners",
                   "communication, all"])
    for budget in range(33):
        found = [json.loads(call(bench.command, "plan", "hybrid-64", "--json", "--traffic", NPB_MG,
                                 "--method", method, "--circuits", budget))["distance"]
                 for method in ("switch", "communication")]
        table.rows.append([str(budget), *(f"{each[whom]['mean']:.1f} / {each[whom]['max']:g}"
                                          for each in found for whom in ("partners", "all"))])
    return table


def write_torus(path: Path, side: int) -> None:
    rows = ["src,dst,size,count,phase"]
    for rank in range(side ** 3):
        for stride in 1, side, side * side:
            place = rank // stride % side
            rows += [f"{rank},{rank + ((place + step) % side - place) * stride},131072,10,{stride}"
                     for step in (-1, 1)]
    path.write_text("\n".join(rows))


def cost_of(bench: Bench, side: int, circuits: int, method: str) -> tuple[float, float]:
    """The median seconds of several runs for each rank, and the MiB."""
    topology, traffic = bench.folder / "large.yaml", bench.folder / "torus.csv"
    topology.write_text(json.dumps({
        "tree": [{"fanout": 16, "rate": "1Gbit"}, {"fanout": side ** 3 // 16, "rate": "4Gbit"}],
        "optical": {"rate": "32Gbit", "circuits": circuits}}))
    write_torus(traffic, side)
    seconds = []
    for _ in range(bench.repeats):
        began = time.monotonic()
        process = subprocess.Popen([bench.command, "plan", topology, "--traffic", traffic,
                                    "--method", method, "--json"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.monotonic() - began)
        if status != 0:
            raise SystemExit(f"bench: planning {side ** 3} ranks by {method} failed")
    return statistics.median(seconds) / side ** 3, usage.ru_maxrss / 1024


def large(bench: Bench) -> Table:
    table = Table("Planning a torus with six partners a rank",
                  ["method", "circuits", "µs a rank at 512", "at 4,096", "ratio", "target", "MiB",
                   "target"])
    for method in "switch", "communication", "balanced":
        for few, many in (32, 32), (128, 1024):
            (small, _), (big, memory) = (cost_of(bench, side, circuits, method)
                                         for side, circuits in ((8, few), (16, many)))
            case = f"{method} with {many} circuits"
            table.rows.append([method, f"{few} and {many}", figure(1e6 * small), figure(1e6 * big),
                               f"{big / small:.2f}×",
                               judge(table, case, big / small, Target(2, at_most=True)),
                               figure(memory),
                               judge(table, f"{case}, memory", memory, Target(512, True))])
    return table
