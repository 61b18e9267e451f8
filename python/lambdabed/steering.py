"""Circuits, routes and schedules, as both a planner and a script hand them to the controller."""

import operator
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Pair = tuple[str, str]
Pairs = Iterable[Sequence[str]]
Matchings = Iterable[Pairs] | Literal["round-robin"]
Forwarding = Literal["direct", "two-hop"]


@dataclass(frozen=True)
class Route:
    """The hosts that a share of one pair's large messages passes, from sender to destination.

    The routes of a pair that have no share divide the rest evenly.
    """

    hosts: list[str]
    share: float | None = None


Routes = Iterable[Route | Sequence[str]]


def _items(value: Any, wanted: str) -> list[Any]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise TypeError(f"{reprlib.repr(value)} is not {wanted}")
    return list(value)


def _names(value: Any, wanted: str, count: int | None = None) -> list[str]:
    names = _items(value, wanted)
    if not all(isinstance(name, str) for name in names) or count not in (None, len(names)):
        raise TypeError(f"{reprlib.repr(value)} is not {wanted}")
    # JSON could not carry what is not printable, and no such name exists.
    return [name if name.isprintable() else ascii(name) for name in names]


def pairs_json(pairs: Pairs) -> list[list[str]]:
    return [_names(pair, "a pair of names, such as ('h0', 'h4')", 2)
            for pair in _items(pairs, "a list of pairs of names, such as [('h0', 'h4')]")]


def _route_json(route: Route | Sequence[str]) -> dict[str, Any]:
    hosts, share = (route.hosts, route.share) if isinstance(route, Route) else (route, None)
    names = _names(hosts, "a route, such as ['h0', 'h1', 'h4']")
    if share is not None and not 0 < share <= 1:
        raise ValueError(f"a route's share is {share}; give one above 0, and 1 at most")
    return {"hosts": names} if share is None else {"hosts": names, "share": float(share)}


def routes_json(routes: Routes) -> list[dict[str, Any]]:
    return [_route_json(route) for route in _items(routes, "a list of routes")]


def schedule_json(matchings: Matchings, slice_seconds: float, forwarding: Forwarding,
                  lengths: Iterable[int] | None, threshold: int | None) -> dict[str, Any]:
    if isinstance(slice_seconds, str) or not 0 <= slice_seconds <= 1:
        raise ValueError(f"the slice is {slice_seconds!r}; give seconds, from 10e-6 to 1")
    listed = matchings if isinstance(matchings, str) else [
        pairs_json(matching) for matching in _items(matchings, "a list of matchings")]
    keys = {"matchings": listed, "slice_ns": round(slice_seconds * 1e9), "forwarding": forwarding,
            "lengths": None if lengths is None else list(map(operator.index, lengths)),
            "threshold": None if threshold is None else operator.index(threshold)}
    return {name: value for name, value in keys.items() if value is not None}
