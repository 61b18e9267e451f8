"""Large collectives over leased circuits, against Open MPI's own algorithms on the tree."""

import json
from collections.abc import Sequence

from clusters import FREE_CPU, HYBRID_64, Bench, Cluster, Json, Words, ours
from tables import Table, Target, count_ok, figure, judge

KIB, MIB = 1 << 10, 1 << 20

# In the order of their numbers in Open MPI's component `tuned`, without those for two ranks.
ALGORITHMS = {
    "allreduce": ["linear", "reduce and broadcast", "recursive doubling", "ring", "segmented ring",
                  "Rabenseifner"],
    "alltoall": ["linear", "pairwise", "Bruck", "linear with sync"],
}
TRIAL_SIZE = MIB
HOPELESS = 2  # times the best algorithm's time at that size

PLAIN = ours(compress="off")
SETUPS = 100, 1000, 5000  # microseconds
# Microseconds for each byte of a rank's result, on the tree's busiest link: a host's, an uplink.
BOUND = {"allreduce": 2 * 63 / 64 * 8 / 1000, "alltoall": 16 * 48 / 64 * 8 / 4000}


def size_text(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"


def timed(table: Table, cluster: Cluster, words: Words, collective: str, sizes: Sequence[int],
          warmup: int) -> list[Json]:
    """The workload's row for each size, from one timed call."""
    job = cluster.job(*words, "lambdabed-collectives", "--json", "--collective", collective,
                      "--size", ",".join(map(str, sizes)), "--iterations", 1, "--warmup", warmup)
    count_ok(table, f"{collective} with {json.dumps(list(words))}", [job])
    rows: list[Json] = job["times"]
    return rows


def best_on_tree(table: Table, cluster: Cluster, collective: str) -> tuple[str, float]:
    """Its name and microseconds. A first small call opens the connections."""
    def time_of(name: str, size: int) -> float:
        forced = ["--mca", "coll_tuned_use_dynamic_rules", 1, "--mca",
                  f"coll_tuned_{collective}_algorithm", ALGORITHMS[collective].index(name) + 1]
        return float(timed(table, cluster, forced, collective, [4 * KIB, size], 0)[1]["mean_us"])

    trials = {name: time_of(name, TRIAL_SIZE) for name in ALGORITHMS[collective]}
    times = {name: time_of(name, 16 * MIB) for name, trial in trials.items()
             if trial < HOPELESS * min(trials.values())}
    return min(times.items(), key=lambda item: item[1])


def large(bench: Bench) -> Table:
    table = Table("Collectives of 16 MiB a rank on hybrid-64",
                  ["collective", "Open MPI's best on the tree", "ms", "ms with circuits", "gain",
                   "target", "ms of a job's first call"])
    with bench.cluster(HYBRID_64 | FREE_CPU, "--plan", "none") as cluster:
        best = {name: best_on_tree(table, cluster, name) for name in ALGORITHMS}
    with bench.cluster("hybrid-64") as cluster:
        for name, (algorithm, tree) in best.items():
            row = timed(table, cluster, [], name, [16 * MIB], 1)[0]
            gain = tree / row["mean_us"]
            table.rows.append([name, algorithm, figure(tree / 1000), figure(row["mean_us"] / 1000),
                               f"{gain:.2f}×", judge(table, name, gain, Target(4)),
                               figure(row["first_us"] / 1000)])
    return table


def first_that_pays(table: Table, cluster: Cluster, name: str, size: int) -> tuple[int, float]:
    """Doubles the size until a call beats the tree's bound. Returns it and its microseconds."""
    while True:
        time = timed(table, cluster, PLAIN, name, [size], 1)[0]["mean_us"]
        if time < BOUND[name] * size or size == 16 * MIB:
            return size, time
        size *= 2


def break_even(bench: Bench) -> Table:
    table = Table("The size from which circuits pay on hybrid-64",
                  ["collective", "set-up", "bytes a rank", "ms with circuits",
                   "least ms on the tree", "ms of Open MPI's default", "gain"])
    found: dict[str, list[tuple[int, float]]] = {name: [] for name in BOUND}
    for setup in SETUPS:
        optical = HYBRID_64["optical"] | {"setup": f"{setup}us"}
        with bench.cluster(HYBRID_64 | FREE_CPU | {"optical": optical}) as cluster:
            for name, earlier in found.items():
                size = earlier[-1][0] if earlier else 32 * KIB
                while BOUND[name] * size < setup:
                    size *= 2
                earlier.append(first_that_pays(table, cluster, name, size))
    with bench.cluster(HYBRID_64 | FREE_CPU, "--plan", "none") as tree:
        for name, firsts in found.items():
            defaults = timed(table, tree, PLAIN, name, [size for size, _ in firsts], 1)
            for setup, (size, time), row in zip(SETUPS, firsts, defaults):
                table.rows.append([
                    name, f"{setup / 1000:g} ms", size_text(size),
                    *(figure(each / 1000) for each in (time, BOUND[name] * size, row["mean_us"])),
                    f"{row['mean_us'] / time:.2f}×"])
    return table
