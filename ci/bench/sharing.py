"""The gang scheduler and the debugger."""

import contextlib
import json
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clusters import STOCK_TCP, Bench, Cluster, Json, Words, call, star
from tables import Table, Target, count_ok, figure, judge

DEADLOCK = 122
SIXTEEN = {"tree": [{"fanout": 4, "rate": "1Gbit"}, {"fanout": 4, "rate": "4Gbit"}]}


def program(bench: Bench) -> Path:
    return bench.built("../tests/programs/shared.c", "-g")


def submit(lab: Cluster, *words: object) -> list[str]:
    return [str(word) for word in (lab.command, "submit", "--name", lab.name, *words)]


@contextlib.contextmanager
def begun(lab: Cluster, *words: object) -> Iterator["subprocess.Popen[str]"]:
    """A job that has left MPI_Init. It is killed afterwards."""
    with subprocess.Popen(submit(lab, *words), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                          text=True) as job:
        try:
            if not job.stderr or "begun\n" not in job.stderr:
                raise SystemExit("bench: a submitted job did not begin")
            yield job
        finally:
            job.kill()


def two_jobs(bench: Bench, topology: Json, ranks: int, iterations: int, options: Words) -> Json:
    """`seconds` is the time in which either job ran; `idle` the share of it between turns."""
    path, report_path = bench.folder / "two.yaml", bench.folder / "two.json"
    path.write_text(json.dumps(topology))
    call(bench.command, "run", path, *options, "--report", report_path, "--", "sh", "-c",
         '"$@" & "$@" && wait $!', "-", "lambdabed", "submit", "-n", ranks, "lambdabed-poisson",
         "--size", "M", "--verify", "quick", "--load", bench.checkpoint, "--iterations", iterations)
    report = json.loads(report_path.read_text())
    (a, b), (c, d) = sorted((job["began"], job["began"] + job["seconds"]) for job in report["jobs"])
    seconds = b - a + max(d - max(b, c), 0)
    turns = report["schedule"]["turns"]
    gaps = sum(after["from"] - before["to"] for before, after in zip(turns, turns[1:-1]))
    return {"seconds": seconds, "idle": gaps / seconds, "verdict": report["fidelity"]["verdict"]}


def turns(bench: Bench) -> Table:
    table = Table("Two solvers on the same hosts, in turns against one after the other",
                  ["case", "in sequence, s", "longer by", "range", "between turns", "verdicts",
                   "target, %"])
    for topology, ranks, iterations, most, targets in [
        (star(2, "1Gbit"), 2, 200, 3, {"100ms": 3, "10ms": 15}),
        (SIXTEEN, 16, 300, 1, {"100ms": 5}),
    ]:
        variants = {"fcfs": ["--policy", "fcfs"], **{q: ["--quantum", q] for q in targets}}
        runs = bench.side_by_side(variants, lambda options: two_jobs(
            bench, topology, ranks, iterations, options), most=most)
        for quantum, bound in targets.items():
            case = f"{ranks} hosts, {quantum}"
            changes = [100 * (b["seconds"] / a["seconds"] - 1)
                       for a, b in zip(runs["fcfs"], runs[quantum])]
            both = runs["fcfs"] + runs[quantum]
            table.rows.append([
                case, figure(statistics.median(run["seconds"] for run in runs["fcfs"])),
                f"{statistics.median(changes):+.1f}%",
                f"{min(changes):+.0f}% to {max(changes):+.0f}%",
                f"{100 * statistics.median(run['idle'] for run in runs[quantum]):.1f}%",
                count_ok(table, case, both),
                judge(table, case, statistics.median(changes), Target(bound, at_most=True))])
    return table


def response(bench: Bench) -> Table:
    """In emulated time, from the short job's submission to its end."""
    table = Table("A job of 0.2 s behind one of 12 s", ["fcfs, s", "gang, s", "sooner", "target"])
    shared, path, seconds = program(bench), bench.folder / "response.json", []
    for policy in "fcfs", "gang":
        with bench.cluster(star(2, "1Gbit"), "--policy", policy) as lab:
            with begun(lab, "-n", 2, shared, "sleeps", 12):
                call(*submit(lab, "-n", 2, "--report", path, shared, "long", 0.2))
        short = json.loads(path.read_text())["schedule"]["jobs"][-1]
        seconds.append(short["ended"] - short["submitted"])
    ratio = seconds[0] / seconds[1]
    table.rows.append([*map(figure, seconds), f"{ratio:.1f}×",
                       judge(table, "response", ratio, Target(10))])
    return table


def time_to_report(lab: Cluster, *words: object) -> tuple[float, float]:
    """From the end of MPI_Init to the report's first line, and to the last of its stacks."""
    with begun(lab, *words) as job:
        began = time.monotonic()
        assert job.stderr
        times = [time.monotonic() - began for line in job.stderr
                 if "deadlocked" in line or re.match(r" *\[\d", line)]
        if job.wait() != DEADLOCK:
            raise SystemExit("bench: a deadlock was not reported")
    return times[0], times[-1]


def deadlocks(bench: Bench) -> Table:
    table = Table("Deadlocks, in real time", ["case", "first line, s", "with stacks, s", "target"])
    shared = program(bench)
    with bench.cluster("hybrid-16") as lab:
        for ranks in 4, 16:
            runs = [time_to_report(lab, "-n", ranks, shared, "deadlock") for _ in range(3)]
            first, last = (max(each) for each in zip(*runs))
            table.rows.append([f"{ranks} ranks, the slowest of 3", figure(first), figure(last),
                               judge(table, f"{ranks} ranks", last, Target(2, at_most=True))])
        healthy: list[Words] = [
            ["-n", 4, shared, "sleeps", 1], ["-n", 2, shared, "polls", 1],
            ["-n", 2, shared, "computes", 1], ["-n", 4, shared, "thread", 1],
            ["-n", 2, "lambdabed-pingpong", "--size", "8MiB", "--iterations", 1, "--warmup", 0]]
        jobs = [submit(lab, *(STOCK_TCP if number % 2 else []), *healthy[number % len(healthy)])
                for number in range(20)]
        with ThreadPoolExecutor(6) as pool:
            statuses = list(pool.map(lambda words: subprocess.run(
                words, stdin=subprocess.DEVNULL, capture_output=True, check=False,
            ).returncode, jobs))
    if set(statuses) - {0, DEADLOCK}:
        raise SystemExit(f"bench: healthy jobs failed: {statuses}")
    false = statuses.count(DEADLOCK)
    table.rows.append(["false reports in 20 healthy runs", "", str(false),
                       judge(table, "false reports", false, Target(0, at_most=True))])
    return table


def timed(*words: object) -> Json:
    began = time.monotonic()
    output = call(*words)
    return {"seconds": time.monotonic() - began, "output": output}


def greatest_daemon(lab: Cluster) -> float:
    """The most that the scheduler or a host's daemon has had resident, in MiB."""
    pids = json.loads(call(lab.command, "scheduler", "--name", lab.name, "--json"))["pids"]
    texts = [Path(f"/proc/{pid}/status").read_text() for pid in pids.values()]
    return max(int(text.split("VmHWM:")[1].split()[0]) for text in texts) / 1024


def stacks(bench: Bench) -> Table:
    """The job is suspended, so that its ranks take no time from either. GDB alone gets the same
    setting as ours, which spares it the C library's debugging symbols."""
    table = Table("The stacks of 64 ranks", ["case", "figure", "target"])
    one_by_one = ("for p in $(pgrep -x shared); do gdb -nx -batch -iex 'set sysroot /' "
                  "-iex 'set debug-file-directory /none' -p $p -ex bt; done")
    with bench.cluster("hybrid-64") as lab:
        with begun(lab, "-n", 64, program(bench), "sleeps", 2000) as job:
            time.sleep(2)
            job.send_signal(signal.SIGTSTP)
            runs = bench.side_by_side({
                "gdb": ["exec", "--name", lab.name, "head", "--", "sh", "-c", one_by_one],
                "ours": ["debug", "--name", lab.name, 1, "--batch", "-ex", "stacks"],
            }, lambda words: timed(lab.command, *words), most=3)
        memory = greatest_daemon(lab)
    if (any(run["output"].count(" main (") != 64 for run in runs["gdb"])
            or any("[0-63] main" not in run["output"] for run in runs["ours"])):
        raise SystemExit("bench: some stacks are missing")
    alone, merged = (statistics.median(run["seconds"] for run in each) for each in runs.values())
    table.rows += [
        [f"merged in {merged:.1f} s, against {alone:.1f} s for GDB on each in turn",
         f"{alone / merged:.1f}×", judge(table, "stacks", alone / merged, Target(2))],
        ["the largest daemon", f"{memory:.1f} MiB",
         judge(table, "memory", memory, Target(4, at_most=True))]]
    return table
