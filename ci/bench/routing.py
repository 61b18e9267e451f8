"""The packet network's routes: how well ECMP spreads, and what a failure costs."""

import sys
from pathlib import Path

from clusters import FREE_CPU, STOCK_TCP, Bench, Json, Words, ours
from tables import Table, Target, count_ok, figure, judge

HOSTS, RATE = 16, 100e6
FAT_TREE: Json = {"shape": {"kind": "fat-tree", "ports": 4, "rate": "100Mbit"}, **FREE_CPU}
PROGRAM = Path(__file__).with_name("connections.py")
SEEDS = 1, 2, 3

DETECTION = 10  # milliseconds, the default
TIMEOUT = 200  # ms, TCP's least for a retransmission
# Either spine alone can carry all that the hosts send.
LEAF_SPINE: Json = {"shape": {"kind": "leaf-spine", "leaves": 4, "spines": 2, "hosts": 2,
                              "rate": "100Mbit", "uplink": "400Mbit"}, **FREE_CPU}
RING: Json = {"shape": {"kind": "torus", "sides": [8], "rate": "100Mbit"}, **FREE_CPU}
ALL_TO_ALL = ["lambdabed-collectives", "--json", "--collective", "alltoall", "--size", "1MiB"]
PING_PONG = ["lambdabed-pingpong", "--json", "--iterations", 5]


def bisection(bench: Bench) -> Table:
    counts = 1, 4, 16
    table = Table("Connections across a fat tree of 16 hosts: their payload, as a share of its "
                  "bisection", ["routing", *(f"{count} a host" for count in counts), "target"])
    for seed in None, *SEEDS:
        case = f"ecmp, seed {seed}" if seed else "destination"
        with bench.cluster({**FAT_TREE, **({"routing": "ecmp", "seed": seed} if seed else {})}
                           ) as cluster:
            runs = [cluster.job(sys.executable, PROGRAM, count, 1) for count in counts]
        count_ok(table, case, runs)
        shares = [100 * run["rate"] / (HOSTS * RATE) for run in runs]
        table.rows.append([case, *(f"{share:.1f}%" for share in shares),
                           judge(table, case, shares[-1], Target(70) if seed else None)])
    return table


def run_on(bench: Bench, topology: Json, job: Words) -> Json:
    with bench.cluster(topology) as cluster:
        return cluster.job(*job)


def milliseconds_of(run: Json) -> float:
    return 1000 * float(run["jobs"][0]["seconds"])


def bytes_on(name: str, run: Json) -> int:
    return sum(link["bytes"] for link in run["links"] if link["name"] == name)


def failover(bench: Bench) -> Table:
    """The busiest link between two switches, or between two hosts, fails for good."""
    table = Table("A failure in the middle of a job, in milliseconds",
                  ["network and job", "what fails", "intact", "late by", "target",
                   "an outage of 10 ms"])
    spread = {"routing": "ecmp"}
    cases: dict[str, tuple[Json, Words, str]] = {
        "leaf-spine, all to all": (LEAF_SPINE, [*ours(), *ALL_TO_ALL], "link"),
        "the same, stock tcp": (LEAF_SPINE, [*STOCK_TCP, *ALL_TO_ALL], "link"),
        "the same, ecmp": ({**LEAF_SPINE, **spread}, [*ours(), *ALL_TO_ALL], "switch"),
        "fat tree, ecmp, one pair": ({**FAT_TREE, **spread},
                                     ["--host", "h0,h15", *ours(), *PING_PONG], "link"),
        "ring, one pair": (RING, ["--host", "h0,h4", *ours(), *PING_PONG], "link"),
    }
    for case, (topology, job, kind) in cases.items():
        intact = run_on(bench, topology, job)
        link = max((link for link in intact["links"] if link["kind"] in ("uplink", "direct")),
                   key=lambda link: int(link["bytes"]))["name"]
        name = link if kind == "link" else link.partition("-")[2]
        half = round(milliseconds_of(intact) / 2)
        down = {"at": f"{half}ms", kind: name, "state": "down"}
        up = {"at": f"{half + DETECTION}ms", kind: name, "state": "up"}
        cut = run_on(bench, {**topology, "events": [down]}, job)
        blink = run_on(bench, {**topology, "detection": "never", "events": [down, up]}, job)
        count_ok(table, case, [intact, cut, blink])
        if bytes_on(link, cut) > 0.75 * bytes_on(link, intact):
            table.faults.append(f"{case}, as the failure came too late")
        late, once = (milliseconds_of(run) - milliseconds_of(intact) for run in (cut, blink))
        table.rows.append([case, f"{kind} {name}", figure(milliseconds_of(intact)), figure(late),
                           judge(table, case, late, Target(DETECTION + TIMEOUT, at_most=True)),
                           figure(once)])
    return table
