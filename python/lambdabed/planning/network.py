"""The two arguments of a planner's `plan(network, demand)`."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from .. import steering
from ..model import Model
from ..steering import Forwarding, Matchings, Pair, Routes

Demand = Counter[Pair]  # bytes by sender and destination


class Network:
    """What a planner may use at this call. Rates are in bit/s, and None if they are unlimited."""

    def __init__(self, model: Model, question: dict[str, Any],
                 set_part: Callable[[str, Any], None]) -> None:
        assert model.optical
        self._set_part = set_part
        self.model = model
        self.hosts = [host.name for host in model.hosts]
        self.leaf_of = {host.name: host.leaf or host.name for host in model.hosts}
        self.leaves: dict[str, list[str]] = {}
        for host, leaf in self.leaf_of.items():
            self.leaves.setdefault(leaf, []).append(host)
        self.rates = {link.name: link.rate for link in model.links}
        self.circuit_rate = model.optical.rate
        self.setup_seconds = model.optical.setup_seconds
        self.wavelengths = model.optical.wavelengths
        self.ports: dict[str, int] = question["ports"]
        self.budget: int = question["budget"]
        self.circuits: list[Pair] = [(a, b) for a, b in question["circuits"]]
        self.seconds: float = question["now_ns"] / 1e9
        self.period_seconds: float | None = question["period_ns"] / 1e9 or None
        self.host_demand: Demand = Counter()
        for sender, destination, size in question["demand"]:
            self.host_demand[sender, destination] += round(size)

    def demand(self) -> Demand:
        """The bytes between the nodes that circuits attach to: the hosts, or else their leaves."""
        end = {host: host if host in self.ports else self.leaf_of[host] for host in self.hosts}
        demand: Demand = Counter()
        for (sender, destination), size in self.host_demand.items():
            if end[sender] != end[destination]:
                demand[end[sender], end[destination]] += size
        return demand

    def set_routes(self, routes: Routes) -> None:
        """Replaces all routes, once `plan` has returned."""
        self._set_part("routes", steering.routes_json(routes))

    def set_schedule(self, matchings: Matchings, slice_seconds: float = 0,
                     forwarding: Forwarding = "direct", *, lengths: Iterable[int] | None = None,
                     threshold: int | None = None) -> None:
        """Runs the matchings in a cycle, once `plan` has returned. With none, the schedule ends."""
        schedule = steering.schedule_json(matchings, slice_seconds, forwarding, lengths, threshold)
        self._set_part("schedule", schedule)
