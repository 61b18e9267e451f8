"""A planner for hosts with two optical ports: a ring of circuits, with routes the shorter way."""
from lambdabed import Demand, Network, Pair


def way(hosts: list[str], a: str, b: str) -> list[str]:
    ring = hosts[hosts.index(a):] + hosts[:hosts.index(a)]
    ahead = ring.index(b)
    return ring[:ahead + 1] if ahead <= len(ring) / 2 else [a, *reversed(ring[ahead:])]


def plan(network: Network, demand: Demand) -> list[Pair]:
    hosts = network.hosts
    network.set_routes(way(hosts, a, b) for a in hosts for b in hosts if a != b)
    return list(zip(hosts, hosts[1:] + hosts[:1]))
