"""Rotors and planned schedules. All but the last table are in emulated time, which is exact."""

import json
import random
import statistics
import time

from clusters import FREE_CPU, HYBRID_16, Bench, Cluster, Json, Words, call, ours
from tables import Table, Target, count_ok, figure, judge

HOSTS = 16
RATE = 1e9  # bits a second, of an optical port
MIB = 2**20
Matrix = dict[tuple[int, int], int]


def rotor(forwarding: str, slice_us: int = 200, setup_us: int = 20) -> Json:
    """The shipped rotor-16, to be varied."""
    return {"tree": HYBRID_16["tree"], **FREE_CPU,
            "optical": {"rate": "1Gbit", "setup": f"{setup_us}us", "forwarding": forwarding,
                        "schedule": {"kind": "round-robin", "slice": f"{slice_us}us"}}}


def replay(bench: Bench, cluster: Cluster, matrix: Matrix, rounds: int = 1) -> Json:
    return cluster.job("-np", HOSTS, *ours(compress="off"), bench.built("replay.c"), rounds,
                       *(f"{a},{b},{size}" for (a, b), size in matrix.items()))


def sent_again(run: Json) -> int:
    """By the transport. TCP sends a frame again only if a link has dropped it."""
    return int(sum(rank["resent_bytes"] for rank in run["jobs"][0]["ranks"])
               + sum(way["drops"] for link in run["links"] for way in link["directions"]))


def uniform(bench: Bench) -> Table:
    size, duty = 2 * MIB, 200 / 220
    table = Table("A rotor under uniform all-to-all",
                  ["forwarding", "payload, Mbit/s a host", "of the duty cycle's rate", "target",
                   "lost or sent again", "target", "verdict"])
    for forwarding in "direct", "two-hop":
        with bench.cluster(rotor(forwarding)) as cluster:
            run = replay(bench, cluster, {(-1, -1): size})
        rate = 8 * size * (HOSTS - 1) / run["seconds"]
        share = rate / (duty * RATE)
        table.rows.append([
            forwarding, figure(rate / 1e6), f"{share:.1%}",
            judge(table, forwarding, share, Target(0.9)), str(sent_again(run)),
            judge(table, f"{forwarding}, sent again", sent_again(run), Target(0, at_most=True)),
            count_ok(table, forwarding, [run])])
    return table


def one_pair(bench: Bench) -> Table:
    sizes = [MIB, 16 * MIB]
    table = Table("One pair on a rotor",
                  ["message", "direct, Mbit/s", "two-hop, Mbit/s", "ratio", "target", "verdict"])
    runs = {}
    for forwarding in "direct", "two-hop":
        with bench.cluster(rotor(forwarding)) as cluster:
            runs[forwarding] = [replay(bench, cluster, {(0, 9): size}) for size in sizes]
    for size, direct, relayed in zip(sizes, runs["direct"], runs["two-hop"]):
        case, ratio = f"{size // MIB} MiB", direct["seconds"] / relayed["seconds"]
        rates = (figure(8e-6 * size / run["seconds"]) for run in (direct, relayed))
        table.rows.append([case, *rates, f"{ratio:.2f}×", judge(table, case, ratio, Target(4)),
                           count_ok(table, case, [direct, relayed])])
    return table


def skewed_matrices() -> dict[str, Matrix]:
    draw = random.Random(1)
    pairs = [(a, b) for a in range(HOSTS) for b in range(HOSTS) if a != b]
    few_large: Matrix = {}
    for count, size in (12, 128 * 1024), (3, 2 * MIB):
        for _ in range(count):
            partners = draw.sample(range(HOSTS), HOSTS)
            for a, b in enumerate(partners):
                if a != b:
                    few_large[a, b] = few_large.get((a, b), 0) + size
    draw.shuffle(pairs)
    return {
        "3 large and 12 small flows a host": few_large,
        "Zipf's law over all pairs": {pair: 16 * MIB // place // 4 * 4
                                      for place, pair in enumerate(pairs, 1)},
        "a ring, and all to one host": {**{(a, (a + 1) % HOSTS): 4 * MIB for a in range(HOSTS)},
                                        **{(a, 0): MIB // 2 for a in range(2, HOSTS - 1)}},
    }


def planned(bench: Bench) -> Table:
    table = Table("Planned schedules for skewed traffic",
                  ["matrix", "slices", "lower bound, ms", "estimate, ms", "run, ms",
                   "over the bound", "target", "verdict"])
    traffic, topology = bench.folder / "skewed.csv", rotor("direct")
    for case, matrix in skewed_matrices().items():
        traffic.write_text("src,dst,size,count\n"
                           + "".join(f"{a},{b},{size},1\n" for (a, b), size in matrix.items()))
        plan = json.loads(call(bench.command, "plan", bench.file_of(topology), "--json",
                               "--method", "schedule", "--traffic", traffic))
        with bench.cluster(topology, "--plan", "schedule", "--traffic", traffic) as cluster:
            run = replay(bench, cluster, matrix)
        times = plan["lower_bound_seconds"], plan["estimated_seconds"], run["seconds"]
        ratio = run["seconds"] / plan["lower_bound_seconds"]
        table.rows.append([case, str(len(plan["schedule"]["matchings"])),
                           *(figure(1e3 * seconds) for seconds in times), f"{ratio:.3f}×",
                           judge(table, case, ratio, Target(1.15, at_most=True)),
                           count_ok(table, case, [run])])
    return table


def real_time(bench: Bench) -> Table:
    """Both networks carry the same messages, all of them optically."""
    table = Table("Real time with slices of 20 µs",
                  ["forwarding", "fixed circuits, s", "rotor, s", "ratio", "target", "verdict"])
    pairs = [(a, a + HOSTS // 2) for a in range(HOSTS // 2)]
    matrix = {pair: 4 * MIB for a, b in pairs for pair in ((a, b), (b, a))}
    fixed = {"tree": HYBRID_16["tree"], **FREE_CPU, "optical": HYBRID_16["optical"] | {
        "connect": [[f"h{a}", f"h{b}"] for a, b in pairs]}}
    words = ["-np", HOSTS, *ours(compress="off"), bench.built("replay.c"), 2,
             *(f"{a},{b},{size}" for (a, b), size in matrix.items())]
    for forwarding in "direct", "two-hop":
        with bench.cluster(fixed) as circuits, bench.cluster(rotor(forwarding, 20, 2)) as slices:
            def measure(which: Words) -> Json:
                began = time.monotonic()
                run = (slices if which else circuits).job(*words)
                return run | {"real": time.monotonic() - began}

            runs = bench.side_by_side({"fixed": [], "rotor": ["rotor"]}, measure)
        before, after = ([run["real"] for run in runs[name]] for name in ("fixed", "rotor"))
        ratio = statistics.median(b / a for a, b in zip(before, after))
        table.rows.append([forwarding, figure(statistics.median(before)),
                           figure(statistics.median(after)), f"{ratio:.2f}×",
                           judge(table, forwarding, ratio, Target(2, at_most=True)),
                           count_ok(table, forwarding, runs["fixed"] + runs["rotor"])])
    return table
