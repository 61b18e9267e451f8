"""What looking at a cluster costs."""

import json
import statistics
import subprocess
import threading
import urllib.request

from clusters import STOCK_TCP, Bench, Cluster, Json, Words, call, ours
from tables import Table, Target, figure, judge

SOLVER = ["lambdabed-poisson", "--json", "--size", "M", "--verify", "quick"]


def while_watched(cluster: Cluster, job: Words) -> Json:
    """Asks twice a second, which is more often than any page does."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    done = threading.Event()
    with subprocess.Popen([cluster.command, "dashboard", "--name", cluster.name, "--port", "0"],
                          stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        url = server.stdout.readline().strip()
        pages = set()

        def watch() -> None:
            while not done.wait(0.5):
                pages.add(opener.open(url).read())

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            result = cluster.job(*job)
        finally:
            done.set()
            watcher.join()
            server.terminate()
    if len(pages) < 2:
        raise SystemExit("bench: the dashboard's page was never renewed")
    return result


def dashboard(bench: Bench) -> Table:
    table = Table("The Poisson solver while its dashboard is watched",
                  ["case", "alone, ms", "watched, ms", "change", "range", "target, %"])
    for topology, btl, iterations in [("star-4", STOCK_TCP, 150), ("hybrid-16", ours(), 50)]:
        job = [*btl, *SOLVER, "--iterations", iterations, "--load", bench.checkpoint]
        with bench.cluster(topology) as lab:
            runs = bench.side_by_side({"alone": [], "watched": [1]}, lambda watched: (
                while_watched(lab, job) if watched else lab.job(*job)))
        alone, watched = ([1000 * run["seconds"] for run in each] for each in runs.values())
        changes = [100 * (b / a - 1) for a, b in zip(alone, watched)]
        change = statistics.median(changes)
        table.rows.append([topology, figure(statistics.median(alone)),
                           figure(statistics.median(watched)), f"{change:+.1f}%",
                           f"{min(changes):+.0f}% to {max(changes):+.0f}%",
                           judge(table, topology, abs(change), Target(3, at_most=True))])
    return table


def page(bench: Bench) -> Table:
    table = Table("The page of an all-to-all job on 256 hosts", ["file", "MB", "target"])
    topology = {"tree": [{"fanout": 16, "rate": "1Gbit"}, {"fanout": 16, "rate": "4Gbit"}]}
    report = bench.folder / "large.json"
    with bench.cluster(topology) as lab:
        call(lab.command, "mpirun", "--name", lab.name, "--report", report, "--mca",
             "coll_tuned_use_dynamic_rules", 1, "--mca", "coll_tuned_alltoall_algorithm", 2,
             "/usr/bin/python3", "-c",
             "from mpi4py import MPI; MPI.COMM_WORLD.Alltoall(bytes(256), bytearray(256))")
    call(bench.command, "report", report)
    ranks = json.loads(report.read_text())["jobs"][0]["ranks"]
    if any(len(rank["sent_to"]) < 255 for rank in ranks):
        raise SystemExit("bench: the traffic matrix is not full")
    for path, target in (report, None), (report.with_suffix(".html"), Target(5, at_most=True)):
        size = path.stat().st_size / 1e6
        table.rows.append([path.suffix, figure(size), judge(table, "the page", size, target)])
    return table
