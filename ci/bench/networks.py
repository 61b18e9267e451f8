"""The shipped experiment `networks`: three programs on five optical networks."""

import json

from clusters import Bench, Json, call
from tables import Table, count_ok, figure


def ports_of(bench: Bench, topology: Json) -> list[str]:
    ports = json.loads(call(bench.command, "validate", "--json", bench.file_of(topology)))["ports"]
    return [str(ports["electrical"]), str(ports["optical"])]


def rivals(bench: Bench) -> Table:
    results = bench.compare("networks")
    experiment = results["experiment"]
    times: dict[str, dict[str, float]] = {}
    rows: dict[str, list[str]] = {}
    for variant, row in zip(experiment["variants"], results["summary"]):
        program, network, _ = variant["name"].split(", ")
        times.setdefault(program, {})[network] = row["median"]
        rows[network] = [network,
                         *ports_of(bench, experiment["topologies"][variant["set"]["topology"]])]
    for by_network in times.values():
        tree = next(iter(by_network.values()))
        for network, seconds in by_network.items():
            cell = f"{figure(1000 * seconds)} ({tree / seconds:.1f}×)"
            rows[network].append(f"**{cell}**" if seconds == min(by_network.values()) else cell)
    table = Table("Five optical networks beside one tree of 16 hosts",
                  ["network", "electrical ports", "optical ports",
                   *(f"{program}, ms" for program in times)], list(rows.values()))
    count_ok(table, "all runs", results["runs"])
    return table
