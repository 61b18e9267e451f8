"""Large collectives over leased circuits, against Open MPI's own algorithms on the tree."""

import json
from collections.abc import Sequence

from clusters import FREE_CPU, Bench, Cluster, Json, Words, ours
from tables import Table, Target, count_ok, figure, judge

KIB, MIB = 1 << 10, 1 << 20
HYBRID_64: Json = {"tree": [{"fanout": 16, "rate": "1Gbit"}, {"fanout": 4, "rate": "4Gbit"}],
                   "optical": {"rate": "32Gbit", "circuits": 32, "setup": "5ms"}}

# In the order of their numbers in Open MPI's component `tuned`, without those for two ranks.
ALGORITHMS = {
    "allreduce": ["linear", "reduce and broadcast", "recursive doubling", "ring", "segmented ring",
                  "Rabenseifner"],
    "alltoall": ["linear", "pairwise", "Bruck", "linear with sync"],
}
TRIAL_SIZE = MIB
HOPELESS = 2  # times the best algorithm's time at that size
MIN_GAIN = 1.1  # for circuits to count as paying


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


def break_even(bench: Bench) -> Table:
    """Sizes double until circuits pay. A longer set-up begins where the last has stopped."""
    table = Table("The size from which circuits pay on hybrid-64",
                  ["set-up", "collective", "bytes a rank", "ms on the tree", "ms with circuits",
                   "gain"])
    plain = ours(compress="off")
    sizes = dict.fromkeys(ALGORITHMS, 32 * KIB)
    on_tree: dict[tuple[str, int], float] = {}
    with bench.cluster(HYBRID_64 | FREE_CPU, "--plan", "none") as tree:
        def times_of(cluster: Cluster, name: str, size: int) -> tuple[float, float]:
            if (name, size) not in on_tree:
                on_tree[name, size] = timed(table, tree, plain, name, [size], 1)[0]["mean_us"]
            return on_tree[name, size], timed(table, cluster, plain, name, [size], 1)[0]["mean_us"]

        for setup in "0.1 ms", "1 ms", "5 ms":
            optical = HYBRID_64["optical"] | {"setup": setup.replace(" ", "")}
            with bench.cluster(HYBRID_64 | FREE_CPU | {"optical": optical}) as cluster:
                for name in ALGORITHMS:
                    before, after = times_of(cluster, name, sizes[name])
                    while before < MIN_GAIN * after and sizes[name] < 16 * MIB:
                        sizes[name] *= 2
                        before, after = times_of(cluster, name, sizes[name])
                    table.rows.append([setup, name, size_text(sizes[name]), figure(before / 1000),
                                       figure(after / 1000), f"{before / after:.2f}×"])
    return table
