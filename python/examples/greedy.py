"""A planner that gives circuits to the heaviest pairs: lambdabed run FILE --plan greedy.py"""
from lambdabed import Demand, Network, Pair

seen = Demand()  # A live planner keeps its state from call to call.


def plan(network: Network, demand: Demand) -> list[Pair]:
    for (a, b), size in demand.items():
        seen[min(a, b), max(a, b)] += size
    free, chosen = dict(network.ports), []
    for (a, b), _ in seen.most_common():
        if free[a] and free[b]:
            free[a], free[b] = free[a] - 1, free[b] - 1
            chosen.append((a, b))
    return chosen[:network.budget]
