"""Whole runs by an ordinary user, in a user namespace, against the same by root."""

import json
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from clusters import FREE_CPU, STOCK_TCP, Bench, Json, Words, call, ours, star
from repeats import MULTIGRID, RELAYS
from tables import Table, Target, count_ok, figure, judge

AS_USER = Path(__file__).parents[1] / "as-user"
USERS: dict[str, Words] = {"root": [], "user": [AS_USER]}
LZ4 = ours(compress="lz4")
CASES: dict[str, tuple[Json, Words]] = {
    "stock tcp on 4 hosts, 1% loss": (star(4, "1Gbit", loss="1%"), [*STOCK_TCP, *MULTIGRID]),
    "relays over circuits, 16 hosts": (RELAYS, [*LZ4, *MULTIGRID]),
    "the AWG ring, 4 hosts": ({**star(4, "100Mbit"), "awg": {}}, [*LZ4, *MULTIGRID]),
}


def whole_run(user: Words, folder: Path, job: Words) -> Json:
    report = folder / "report.json"
    began = time.monotonic()
    call("env", "--chdir", folder, *user, folder / "stage/bin/lambdabed", "run", "topology.yaml",
         "--report", report, "--", "mpirun", *job)
    real = time.monotonic() - began
    content = json.loads(report.read_text())
    report.unlink()
    return {"real": real, "seconds": content["jobs"][0]["seconds"],
            "verdict": content["fidelity"]["verdict"]}


def against_root(bench: Bench) -> Table:
    table = Table("Multigrid, class W, without root against root",
                  ["case", "emulated, ms", "greatest difference, ns", "target", "root, real s",
                   "user, real s", "ratio", "range", "target", "verdicts"])
    with tempfile.TemporaryDirectory(prefix="lambdabed-bench-") as name:
        folder = Path(name)
        os.chmod(folder, 0o777)
        shutil.copytree(bench.stage, folder / "stage")  # to where the user can reach it
        for case, (topology, job) in CASES.items():
            (folder / "topology.yaml").write_text(json.dumps({**topology, **FREE_CPU}))
            runs = bench.side_by_side(USERS, lambda user: whole_run(user, folder, job))
            both = runs["root"] + runs["user"]
            times = [round(1e9 * run["seconds"]) for run in both]
            difference = max(times) - min(times)
            ratios = [user["real"] / root["real"] for root, user in zip(runs["root"], runs["user"])]
            ratio = statistics.median(ratios)
            table.rows.append([
                case, f"{times[0] / 1e6:,.6f}", f"{difference:,}",
                judge(table, f"{case}, emulated", difference, Target(0, True)),
                *(figure(statistics.median(run["real"] for run in runs[who])) for who in USERS),
                f"{ratio:.2f}×", f"{min(ratios):.2f}–{max(ratios):.2f}",
                judge(table, f"{case}, real", ratio, Target(1.1, True)),
                count_ok(table, case, both)])
    return table
